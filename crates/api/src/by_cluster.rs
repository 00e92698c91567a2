//! A condition whose message has a text for each cluster, in lines such as `east, west: text`. It is a stored format.

use std::collections::BTreeMap;

use crate::Condition;

const MAX_TEXT_BYTES: usize = 700;
/// Half of what API servers accept. The clusters that do not fit get no text.
const MAX_MESSAGE_BYTES: usize = 16_000;

/// A true condition with each cluster's text, or `None` if there are no texts.
pub fn condition<'a>(
    type_: &str,
    reason: &str,
    texts: impl IntoIterator<Item = (&'a str, &'a str)>,
) -> Option<Condition> {
    let (mut clusters_by_text, mut bytes) = (BTreeMap::<String, Vec<&str>>::new(), 0);
    for (cluster, text) in texts {
        let text = one_line(text, MAX_TEXT_BYTES);
        let more = cluster.len() + ", ".len() + if clusters_by_text.contains_key(&text) { 0 } else { text.len() + 1 };
        if bytes + more <= MAX_MESSAGE_BYTES {
            bytes += more;
            clusters_by_text.entry(text).or_default().push(cluster);
        }
    }
    let lines: Vec<_> = clusters_by_text.iter().map(|(text, names)| format!("{}: {text}", names.join(", "))).collect();
    (!lines.is_empty()).then(|| Condition { message: lines.join("\n"), ..Condition::new(type_, true, reason, "") })
}

/// The text that `condition` has for `cluster`.
pub fn text_for<'a>(condition: &'a Condition, cluster: &str) -> Option<&'a str> {
    let mut lines = condition.message.lines().filter_map(|line| line.split_once(": "));
    lines.find(|(names, _)| names.split(", ").any(|name| name == cluster)).map(|(_, text)| text)
}

/// `text` with spaces for its control characters, and cut to `most` bytes.
pub fn one_line(text: &str, most: usize) -> String {
    let mut line = text.trim().replace(char::is_control, " ");
    if line.len() > most {
        line.truncate(line.floor_char_boundary(most.saturating_sub("...".len())));
        line.push_str("...");
    }
    line
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn one_members_text_cannot_speak_for_another() {
        let written = condition("T", "R", [("a", "x: y"), ("b", "z\nd: forged"), ("c", "x: y")]).unwrap();
        assert_eq!(written.message, "a, c: x: y\nb: z d: forged");
        assert_eq!(["c", "b", "d"].map(|name| text_for(&written, name)), [Some("x: y"), Some("z d: forged"), None]);
    }

    #[test]
    fn a_message_is_bounded_in_a_fleet_of_any_size() {
        let texts: Vec<_> =
            (0..1000).map(|index| (format!("c{index}"), format!("{index}{}", "é".repeat(900)))).collect();
        let written = condition("T", "R", texts.iter().map(|(name, text)| (name.as_str(), text.as_str()))).unwrap();
        assert!(written.message.len() <= MAX_MESSAGE_BYTES && text_for(&written, "c0").unwrap().ends_with("é..."));
    }
}
