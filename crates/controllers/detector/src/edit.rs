//! Carries a change made to a typed view over to the stored JSON, so that unknown fields survive.

use flotilla_informer::Object;
use serde::Serialize;
use serde_json::Value;

use crate::error::Error;

/// `stored` with the change from `before` to `after`, or `None` if the two views are equal.
pub(crate) fn edited<T: Serialize + PartialEq>(stored: &Object, before: &T, after: &T) -> Result<Option<Value>, Error> {
    if before == after {
        return Ok(None);
    }
    changed(stored.to_value()?, before, after).map(Some)
}

/// Like [`edited`], for an object of any depth. The result may be cut short, so only its difference may be written.
pub(crate) fn to_patch<T: Serialize + PartialEq>(
    stored: &Object,
    before: &T,
    after: &T,
) -> Result<Option<Value>, Error> {
    (before != after).then(|| changed(stored.decode()?, before, after)).transpose()
}

fn changed<T: Serialize>(mut stored: Value, before: &T, after: &T) -> Result<Value, Error> {
    carry_over(&mut stored, &serde_json::to_value(before)?, serde_json::to_value(after)?);
    Ok(stored)
}

/// Recursion is as deep as the view's type.
fn carry_over(stored: &mut Value, before: &Value, after: Value) {
    if *before == after {
        return;
    }
    match (stored, before, after) {
        (Value::Object(stored), Value::Object(before), Value::Object(after)) => {
            stored.retain(|key, _| after.contains_key(key) || !before.contains_key(key));
            for (key, after) in after {
                let before = before.get(&key).unwrap_or(&Value::Null);
                if *before != after {
                    carry_over(stored.entry(key).or_insert(Value::Null), before, after);
                }
            }
        }
        (Value::Array(stored), Value::Array(before), Value::Array(after))
            if stored.len() == before.len() && before.len() == after.len() =>
        {
            for ((stored, before), after) in stored.iter_mut().zip(before).zip(after) {
                carry_over(stored, before, after);
            }
        }
        (stored, _, after) => *stored = after,
    }
}

#[cfg(test)]
mod tests {
    use serde_json::json;

    use super::*;

    #[test]
    fn only_what_differs_between_the_views_is_touched() {
        let mut stored = json!({"kept": 1, "gone": 2, "unknown": 3, "list": [{"a": 1, "unknown": 4}], "grows": [1]});
        let before = json!({"kept": 1, "gone": 2, "list": [{"a": 1}], "grows": [1], "zero": {}});
        let after = json!({"kept": 1, "new": {"b": 5}, "list": [{"a": 2}], "grows": [1, 2], "zero": {}});
        carry_over(&mut stored, &before, after);
        let wanted =
            json!({"kept": 1, "new": {"b": 5}, "unknown": 3, "list": [{"a": 2, "unknown": 4}], "grows": [1, 2]});
        assert_eq!(stored, wanted);
    }
}
