//! Keeps users' text from driving a terminal, faking a line, or changing the order in which a line is shown.

/// `text` with each control or bidirectional character spelt out, as in `\u{1b}`. Line feeds stay.
pub fn printable(text: &str) -> String {
    escaped(text, |character| if character == '\n' { "\n".into() } else { character.escape_default().to_string() })
}

/// Like [`printable`], but for JSON: a parser reads the same values as before.
pub fn printable_json(text: &str) -> String {
    escaped(text, |character| if character == '\n' { "\n".into() } else { json_escape(character) })
}

/// All characters that [`escaped`] replaces fit into four digits.
pub(crate) fn json_escape(character: char) -> String {
    format!("\\u{:04x}", u32::from(character))
}

/// `text` with `escape` applied to controls, line and paragraph separators, and Unicode's `Bidi_Control` characters.
pub(crate) fn escaped(text: &str, escape: impl Fn(char) -> String) -> String {
    let mut safe = String::with_capacity(text.len());
    for character in text.chars() {
        match character {
            '\0'..='\x1f'
            | '\x7f'..='\u{9f}'
            | '\u{61c}'
            | '\u{200e}'
            | '\u{200f}'
            | '\u{2028}'..='\u{202e}'
            | '\u{2066}'..='\u{2069}' => safe.push_str(&escape(character)),
            _ => safe.push(character),
        }
    }
    safe
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn controls_are_spelt_out_and_letters_of_any_script_stay() {
        let text = "é שלום\n\x1b[2J\u{9b}\u{202e}\u{2066}";
        assert_eq!(printable(text), "é שלום\n\\u{1b}[2J\\u{9b}\\u{202e}\\u{2066}");
        let document = printable_json(&serde_json::to_string_pretty(&[text]).unwrap());
        assert_eq!(printable(&document), document);
        assert_eq!(serde_json::from_str::<[String; 1]>(&document).unwrap(), [text]);
    }
}
