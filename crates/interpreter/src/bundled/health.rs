//! The tests of which a rule's `healthy` is made.

use serde::Deserialize;
use serde_json::Value;

use super::path::{Path, integer};

/// A yes-or-no question about a member's object.
#[derive(Debug, Deserialize)]
#[serde(rename_all = "camelCase")]
pub(crate) enum Test {
    All(Vec<Test>),
    Any(Vec<Test>),
    Not(Box<Test>),
    /// The path leads to something.
    Present(Path),
    /// The path leads to one of the values.
    Is(Path, Vec<Value>),
    /// The path leads to a text that contains one of the words.
    Mentions(Path, Vec<String>),
    /// The number is above 0. Here and below an absent number is 0, because servers omit zeros.
    Positive(Path),
    Equal(Path, Path),
    AtLeast(Path, Path),
    /// The first number is at least the second, less the partitions: the pods that are to stay at the old revision.
    Updated(Path, Path, Path),
    /// No status or condition at the path names a generation before the object's.
    Current(Path),
}

impl Test {
    pub(crate) fn holds(&self, object: &Value) -> bool {
        let number = |path: &Path| path.first(object).and_then(integer).unwrap_or(0);
        match self {
            Self::All(tests) => tests.iter().all(|test| test.holds(object)),
            Self::Any(tests) => tests.iter().any(|test| test.holds(object)),
            Self::Not(test) => !test.holds(object),
            Self::Present(path) => path.first(object).is_some(),
            Self::Is(path, values) => path.all(object).into_iter().any(|value| values.contains(value)),
            Self::Mentions(path, words) => {
                let text = path.first(object).and_then(Value::as_str).unwrap_or_default();
                words.iter().any(|word| text.contains(word))
            }
            Self::Positive(path) => number(path) > 0,
            Self::Equal(left, right) => number(left) == number(right),
            Self::AtLeast(left, right) => number(left) >= number(right),
            Self::Updated(updated, all, partitions) => {
                let held = partitions.all(object).into_iter().map(|partition| held_back(partition, number(all)));
                number(updated) >= held.fold(number(all), i64::saturating_sub)
            }
            Self::Current(path) => {
                let generation = integer(&object["metadata"]["generation"]).unwrap_or(0);
                let conditions = path.all(object);
                let mut named = conditions.iter().filter_map(|condition| integer(&condition["observedGeneration"]));
                named.all(|observed| observed >= generation)
            }
        }
    }
}

/// Kruise rounds a percentage up, but lets one pod of several be updated below 100%.
fn held_back(partition: &Value, pods: i64) -> i64 {
    let Some(percent) = partition.as_str().and_then(|text| text.strip_suffix('%')?.parse::<i64>().ok()) else {
        return integer(partition).unwrap_or(0);
    };
    let held = pods.saturating_mul(percent).saturating_add(99) / 100;
    if percent < 100 && pods > 1 { held.min(pods - 1) } else { held }
}
