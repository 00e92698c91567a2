//! Hashes of fields and values. They are stored, so their inputs must never change.

use std::fmt;

use serde_json::Value;
use xxhash_rust::xxh3::xxh3_64_with_seed;

use crate::parts;

/// All differences between an object as it was sent and as the member holds it, in 64 bits.
///
/// While the digest stays the same, writing again would change nothing.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(crate) struct Digest {
    /// Covers labels and annotations.
    pub(crate) metadata: u32,
    /// Covers everything but `metadata` and `status`.
    pub(crate) body: u32,
}

impl Digest {
    pub(crate) fn between(desired: &Value, live: &Value) -> Self {
        let metadata = parts::METADATA_MAPS.map(|field| {
            differences(step(0, field), parts::metadata_map(desired, field), parts::metadata_map(live, field))
        });
        let body = parts::body_fields(desired, live)
            .map(|field| differences(step(0, field), desired.get(field), live.get(field)));
        Self { metadata: short(sum(metadata)), body: short(sum(body)) }
    }

    pub(crate) fn parse(text: &str) -> Option<Self> {
        let half = |digits| u32::from_str_radix(digits, 16).ok();
        let (metadata, body) = text.split_at_checked(8).filter(|(_, body)| body.len() == 8)?;
        Some(Self { metadata: half(metadata)?, body: half(body)? })
    }
}

impl fmt::Display for Digest {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(f, "{:08x}{:08x}", self.metadata, self.body)
    }
}

/// The hash of the two values that the field at `path` has.
pub(crate) fn of_pair(path: u64, desired: Option<&Value>, live: Option<&Value>) -> u64 {
    let side = |name, value: Option<&Value>| value.map_or(0, |value| digest(step(path, name), value));
    side("<", desired).wrapping_add(side(">", live))
}

/// Sums a hash of each leaf that differs. A sum does not depend on the order of keys.
fn differences(path: u64, desired: Option<&Value>, live: Option<&Value>) -> u64 {
    match (desired, live) {
        (Some(Value::Object(desired)), Some(Value::Object(live))) => {
            let keys = desired.keys().chain(live.keys().filter(|key| !desired.contains_key(*key)));
            sum(keys.map(|key| differences(step(path, key), desired.get(key), live.get(key))))
        }
        (Some(Value::Array(desired)), Some(Value::Array(live))) => {
            let indices = 0..desired.len().max(live.len());
            sum(indices.map(|i| differences(index(path, i), desired.get(i), live.get(i))))
        }
        _ if desired == live => 0,
        _ => of_pair(path, desired, live),
    }
}

pub(crate) fn digest(path: u64, value: &Value) -> u64 {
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

pub(crate) fn step(path: u64, name: &str) -> u64 {
    xxh3_64_with_seed(name.as_bytes(), path)
}

pub(crate) fn index(path: u64, position: usize) -> u64 {
    xxh3_64_with_seed(&(position as u64).to_le_bytes(), path)
}

fn sum(hashes: impl IntoIterator<Item = u64>) -> u64 {
    hashes.into_iter().fold(0, u64::wrapping_add)
}

pub(crate) fn short(hash: u64) -> u32 {
    (hash >> 32) as u32
}

#[cfg(test)]
mod tests {
    use serde_json::json;

    use super::*;

    #[test]
    fn tells_apart_what_looks_alike() {
        let live = [json!(1), json!("1"), json!(null), json!({}), json!([]), json!([1, 2]), json!([2, 1]), json!("")];
        let mut seen = vec![Digest::between(&json!({}), &json!({})), Digest::between(&json!({"x": 1}), &json!({}))];
        for value in live {
            let digest = Digest::between(&json!({}), &json!({"x": value}));
            assert!(!seen.contains(&digest), "{value}");
            seen.push(digest);
        }
    }
}
