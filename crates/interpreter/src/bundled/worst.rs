//! Picks the member whose state stands for all.

use serde::Deserialize;
use serde_json::Value;

use super::report::MemberValue;

/// A ranking of the states that a field can hold.
#[derive(Debug, Deserialize)]
#[serde(deny_unknown_fields)]
pub(super) struct Worst {
    /// For a field that is a map: the key that names the state. Without it, the map's first key does.
    by: Option<String>,
    /// States from worst to best. One that is not listed comes after these.
    order: Vec<String>,
    /// The state that is reported only when every member is in it.
    success: Option<String>,
    /// Neighbouring fields that are taken from the same member.
    #[serde(default)]
    pub(super) with: Vec<String>,
}

impl Worst {
    /// The position of the first member in the worst state.
    pub(super) fn pick(&self, reports: &[MemberValue<'_>]) -> Option<usize> {
        let states: Vec<(usize, &str)> =
            reports.iter().enumerate().filter_map(|(at, report)| Some((at, self.state(report.given()?)?))).collect();
        let &(at, state) = states.iter().min_by_key(|(_, state)| self.rank(state))?;
        let premature = self.is_success(state) && states.len() < reports.len();
        (!premature).then_some(at)
    }

    fn state<'a>(&self, value: &'a Value) -> Option<&'a str> {
        match (value, &self.by) {
            (Value::Object(_), Some(key)) => value[key].as_str(),
            (Value::Object(entries), None) => entries.keys().next().map(String::as_str),
            _ => value.as_str(),
        }
    }

    fn rank(&self, state: &str) -> usize {
        let listed = self.order.iter().position(|listed| listed == state);
        listed.unwrap_or(self.order.len() + usize::from(self.is_success(state)))
    }

    fn is_success(&self, state: &str) -> bool {
        self.success.as_deref() == Some(state)
    }
}
