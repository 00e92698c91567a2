//! The order of keys in printed YAML: numbers inside keys count by value, and letters come after everything else.

/// Sorts by insertion into halves, which, unlike the standard sorts, tolerates that the order has rare cycles.
pub(super) fn sorted<'a, T>(entries: impl Iterator<Item = (&'a String, T)>) -> Vec<(&'a String, T)> {
    let mut sorted: Vec<(&String, T)> = Vec::new();
    for entry in entries {
        let place = sorted.partition_point(|(key, _)| precedes(key, entry.0));
        sorted.insert(place, entry);
    }
    sorted
}

fn precedes(left: &str, right: &str) -> bool {
    let difference = left.char_indices().zip(right.chars()).find(|((_, ours), theirs)| ours != theirs);
    let Some(((at, ours), theirs)) = difference else {
        return left.len() < right.len();
    };
    match (ours.is_alphabetic(), theirs.is_alphabetic()) {
        (true, true) => ours < theirs,
        (false, true) => true,
        (true, false) => false,
        (false, false) => {
            let shared_digits = left.get(..at).unwrap_or("").chars().rev().take_while(char::is_ascii_digit);
            let inside_number = (ours == '0' || theirs == '0') && shared_digits.into_iter().any(|digit| digit != '0');
            let number = |key: &str| leading_number(key.get(at..).unwrap_or(""), inside_number.into());
            (number(left), ours) < (number(right), theirs)
        }
    }
}

/// The value and the length of the digits that `text` starts with, continuing from `value`.
fn leading_number(text: &str, value: i64) -> (i64, usize) {
    text.chars()
        .map_while(|character| character.to_digit(10))
        .fold((value, 0), |(value, length), digit| (value.wrapping_mul(10).wrapping_add(digit.into()), length + 1))
}
