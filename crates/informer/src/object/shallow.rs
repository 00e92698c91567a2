//! Makes JSON of any depth fit the parser.

use flotilla_api::nesting;

/// Between the limit on objects and the parser's, with room on both sides for what wraps an object.
const LEVELS: usize = 120;

/// `json` with spaces for the content of each map and list at level [`LEVELS`]. All offsets stay the same.
pub(super) fn blank_deepest(json: &str) -> Box<str> {
    let (mut shallow, mut level) = (String::with_capacity(json.len()), 0_usize);
    for (offset, byte) in nesting::punctuation(json) {
        match byte {
            b'[' | b'{' => {
                level += 1;
                if level == LEVELS {
                    shallow.push_str(&json[shallow.len()..=offset]);
                }
            }
            b']' | b'}' => {
                if level == LEVELS {
                    shallow.extend(std::iter::repeat_n(' ', offset - shallow.len()));
                }
                level = level.saturating_sub(1);
            }
            _ => {}
        }
    }
    shallow.push_str(&json[shallow.len()..]);
    shallow.into()
}
