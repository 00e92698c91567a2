//! What a member made of a write, in 64 bits.

use std::{fmt, str::FromStr};

use serde_json::{Map, Value};
use xxhash_rust::xxh3::xxh3_64_with_seed;

use crate::parts;

/// A digest of every difference between an object as we ask for it and as the member holds it.
///
/// Taken right after a write, the differences are the member's own doing: defaults, normalised
/// values, the work of webhooks. For as long as the digest stays the same, writing again would
/// change nothing. An edit to the manifest and an edit on the member each alter it, while a
/// retained field that moves on both sides does not.
///
/// Its text form is stable between releases, so that it can be stored.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct Receipt {
    /// Covers labels and annotations.
    marks: u32,
    /// Covers everything but `metadata` and `status`.
    body: u32,
}

/// The text is not one that [`Receipt`] prints.
#[derive(Debug, thiserror::Error)]
#[error("a receipt is 16 hexadecimal digits")]
pub struct InvalidReceipt;

impl Receipt {
    /// The receipt of an object that the member holds exactly as asked. It need not be kept.
    pub const EXACT: Self = Self { marks: 0, body: 0 };

    pub(crate) fn between(desired: &Value, live: &Value) -> Self {
        let marks = parts::MARKS
            .map(|field| differences(step(0, field), parts::marks(desired, field), parts::marks(live, field)));
        let body = parts::body_fields(desired, live)
            .map(|field| differences(step(0, field), desired.get(field), live.get(field)));
        Self { marks: fold(marks), body: fold(body) }
    }

    pub(crate) fn has_same_body(self, other: Self) -> bool {
        self.body == other.body
    }
}

impl fmt::Display for Receipt {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(f, "{:08x}{:08x}", self.marks, self.body)
    }
}

impl FromStr for Receipt {
    type Err = InvalidReceipt;

    fn from_str(text: &str) -> Result<Self, InvalidReceipt> {
        let half = |digits| u32::from_str_radix(digits, 16).map_err(|_| InvalidReceipt);
        match text.split_at_checked(8) {
            Some((marks, body)) if body.len() == 8 => Ok(Self { marks: half(marks)?, body: half(body)? }),
            _ => Err(InvalidReceipt),
        }
    }
}

/// Sums a hash of each leaf that differs. A sum does not depend on the order of keys.
fn differences(path: u64, desired: Option<&Value>, live: Option<&Value>) -> u64 {
    match (desired, live) {
        (Some(Value::Object(desired)), Some(Value::Object(live))) => {
            sum(keys(desired, live).map(|key| differences(step(path, key), desired.get(key), live.get(key))))
        }
        (Some(Value::Array(desired)), Some(Value::Array(live))) => {
            let indices = 0..desired.len().max(live.len());
            sum(indices.map(|i| differences(index(path, i), desired.get(i), live.get(i))))
        }
        _ if desired == live => 0,
        _ => {
            let side = |name, value: Option<&Value>| value.map_or(0, |value| digest(step(path, name), value));
            side("<", desired).wrapping_add(side(">", live))
        }
    }
}

fn digest(path: u64, value: &Value) -> u64 {
    match value {
        Value::Object(fields) => {
            let fields = fields.iter().map(|(key, value)| digest(step(path, key), value));
            step(path, "{}").wrapping_add(sum(fields))
        }
        Value::Array(items) => {
            let items = items.iter().enumerate().map(|(i, item)| digest(index(path, i), item));
            step(path, "[]").wrapping_add(sum(items))
        }
        Value::String(text) => step(step(path, "\""), text),
        scalar => step(path, &scalar.to_string()),
    }
}

fn keys<'a>(left: &'a Map<String, Value>, right: &'a Map<String, Value>) -> impl Iterator<Item = &'a String> {
    left.keys().chain(right.keys().filter(|key| !left.contains_key(*key)))
}

fn step(path: u64, name: &str) -> u64 {
    xxh3_64_with_seed(name.as_bytes(), path)
}

fn index(path: u64, position: usize) -> u64 {
    xxh3_64_with_seed(&(position as u64).to_le_bytes(), path)
}

fn sum(hashes: impl IntoIterator<Item = u64>) -> u64 {
    hashes.into_iter().fold(0, u64::wrapping_add)
}

fn fold(hashes: impl IntoIterator<Item = u64>) -> u32 {
    (sum(hashes) >> 32) as u32
}

#[cfg(test)]
mod tests {
    use serde_json::json;

    use super::*;

    #[test]
    fn survives_its_text_form() {
        let receipt = Receipt::between(&json!({"spec": {}}), &json!({"spec": {"replicas": 1}}));
        assert_ne!(receipt, Receipt::EXACT);
        assert_eq!(receipt.to_string().parse::<Receipt>().unwrap(), receipt);
    }

    #[test]
    fn refuses_other_text() {
        for text in ["", "-", "0123456789abcde", "0123456789abcdef0", "0123456é89abcde", "0123456789abcdeg"] {
            assert!(text.parse::<Receipt>().is_err(), "{text:?}");
        }
    }

    #[test]
    fn tells_apart_what_looks_alike() {
        let live = [json!(1), json!("1"), json!(null), json!({}), json!([]), json!([1, 2]), json!([2, 1]), json!("")];
        let mut seen = vec![Receipt::EXACT, Receipt::between(&json!({"x": 1}), &json!({}))];
        for value in live {
            let receipt = Receipt::between(&json!({}), &json!({"x": value}));
            assert!(!seen.contains(&receipt), "{value}");
            seen.push(receipt);
        }
    }
}
