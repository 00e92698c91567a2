//! The limit on how deep an object may be nested.

use serde_json::Value;

/// The most levels of maps and lists in an object, the object itself being the first.
///
/// The JSON parser stops at 127, and a Work, an MQTT event or a webhook's review puts a few levels around an object.
pub const MAX_DEPTH: usize = 100;

/// An object has more than [`MAX_DEPTH`] levels.
#[derive(Clone, Copy, Debug, PartialEq, Eq, thiserror::Error)]
#[error("the object is nested too deeply: the limit is {MAX_DEPTH} levels of maps and lists")]
pub struct TooDeep;

/// Refuses an object beyond the limit.
pub fn check(object: &Value) -> Result<(), TooDeep> {
    if fits(object, MAX_DEPTH) { Ok(()) } else { Err(TooDeep) }
}

fn fits(value: &Value, levels: usize) -> bool {
    match value {
        Value::Array(items) => levels > 0 && items.iter().all(|item| fits(item, levels - 1)),
        Value::Object(fields) => levels > 0 && fields.values().all(|field| fits(field, levels - 1)),
        _ => true,
    }
}

/// Whether the JSON parser gave up because of nesting. It tells so only in its message.
pub fn stopped_the_parser(error: &serde_json::Error) -> bool {
    error.is_syntax() && error.to_string().starts_with("recursion limit exceeded")
}

/// The brackets, braces, commas and colons of JSON text that are outside strings, each with its offset.
pub fn punctuation(json: &str) -> impl Iterator<Item = (usize, u8)> {
    let (mut is_quoted, mut is_escaped) = (false, false);
    json.bytes().enumerate().filter(move |&(_, byte)| {
        is_quoted ^= byte == b'"' && !is_escaped;
        is_escaped = byte == b'\\' && !is_escaped;
        !is_quoted && b"[]{},:".contains(&byte)
    })
}

#[cfg(test)]
mod tests {
    use serde_json::json;

    use super::*;

    #[test]
    fn maps_and_lists_both_count_and_the_limit_itself_is_allowed() {
        let wrap = |inner, level| if level % 2 == 0 { json!([1, inner]) } else { json!({"a": 1, "b": inner}) };
        let nested = |levels| (0..levels).fold(json!("leaf"), wrap);
        assert_eq!([check(&nested(MAX_DEPTH)), check(&nested(MAX_DEPTH + 1))], [Ok(()), Err(TooDeep)]);
    }

    #[test]
    fn punctuation_within_strings_is_skipped() {
        let found: Vec<_> = punctuation(r#"{"a\"[":["\\",",é"]}"#).map(|(_, byte)| byte).collect();
        assert_eq!(found, b"{:[,]}");
    }
}
