//! The ways in which members' values of a status field become the template's.

use std::collections::{BTreeMap, BTreeSet};

use flotilla_api::Quantity;
use indexmap::IndexSet;
use jiff::{SignedDuration, Timestamp};
use serde::Deserialize;
use serde_json::{Map, Value, json};

use super::conditions::Conditions;
use super::path::integer;
use super::report::{Generations, MemberValue};
use crate::json::{list, parsed};

/// How one field is summed. Unless a variant says otherwise, a field that no member gives is left out.
#[derive(Debug, Deserialize)]
#[serde(rename_all = "camelCase", deny_unknown_fields)]
pub(super) enum Fold {
    /// The sum, 0 included, for counters that a schema requires.
    Sum,
    /// The sum, unless it is 0.
    SumOrOmit,
    SumQuantities,
    /// Sums both sides of texts such as `3/5`.
    SumFractions,
    Largest,
    /// The longest of Go durations.
    Longest,
    Earliest,
    Latest,
    /// The latest time, once every member gives one.
    LatestOfAll,
    First,
    Last,
    /// The last text, or an empty one, for texts that a schema requires.
    Text,
    /// True if every member says true.
    All,
    Concat,
    /// The template's generation, once every member has observed it.
    Generation,
    GenerationAsText,
    Worst(Worst),
    Conditions(Conditions),
    Fields(Fields),
    /// A list whose entries are the same thing in each member when they agree on `key`.
    List {
        key: String,
        fields: Fields,
    },
}

/// A map, summed key by key. The key `*` stands for all that are not named.
#[derive(Debug, Deserialize)]
pub(super) struct Fields(BTreeMap<String, Fold>);

impl Fields {
    pub(super) fn is_summed(&self, key: &str) -> bool {
        matches!(self.0.get(key), Some(Fold::Sum | Fold::SumOrOmit))
    }

    pub(super) fn fold(&self, reports: &[MemberValue<'_>], generations: Generations) -> Map<String, Value> {
        let reported = reports.iter().filter_map(|report| report.value.as_object()).flat_map(Map::keys);
        let keys: BTreeSet<&String> = self.0.keys().filter(|key| *key != "*").chain(reported).collect();

        let mut folded = Map::new();
        for key in keys {
            let Some(fold) = self.0.get(key).or_else(|| self.0.get("*")) else { continue };
            let field: Vec<_> = reports.iter().map(|report| report.field(key)).collect();
            if let Some(value) = fold.apply(&field, generations) {
                folded.insert(key.clone(), value);
            }
            if let Fold::Worst(worst) = fold
                && let Some(picked) = worst.pick(&field).and_then(|at| reports.get(at))
            {
                let neighbours = worst.with.iter().filter_map(|key| Some((key, picked.field(key).given()?)));
                folded.extend(neighbours.map(|(key, value)| (key.clone(), value.clone())));
            }
        }
        folded
    }
}

impl Fold {
    fn apply(&self, reports: &[MemberValue<'_>], generations: Generations) -> Option<Value> {
        let mut given = reports.iter().filter_map(|report| report.given());
        match self {
            Self::Sum => Some(json!(sum(given))),
            Self::SumOrOmit => Some(sum(given)).filter(|sum| *sum != 0).map(Value::from),
            Self::SumQuantities => sum_quantities(given),
            Self::SumFractions => sum_fractions(given),
            Self::Largest => given.max_by_key(|value| integer(value)).cloned(),
            Self::Longest => given.max_by_key(|value| parsed::<SignedDuration>(value)).cloned(),
            Self::Earliest => given.min_by_key(|value| parsed::<Timestamp>(value)).cloned(),
            Self::LatestOfAll if given.clone().count() < reports.len() => None,
            Self::Latest | Self::LatestOfAll => given.max_by_key(|value| parsed::<Timestamp>(value)).cloned(),
            Self::First => given.next().cloned(),
            Self::Last => given.next_back().cloned(),
            Self::Text => Some(given.next_back().cloned().unwrap_or_else(|| json!(""))),
            Self::All => given.next().map(|_| json!(reports.iter().all(|report| *report.value == true))),
            Self::Concat => unless_empty(given.flat_map(list).cloned().collect()),
            Self::Generation => Some(json!(generations.observed_by(reports))),
            Self::GenerationAsText => Some(json!(generations.observed_by(reports).to_string())),
            Self::Worst(worst) => reports.get(worst.pick(reports)?).map(|report| report.value.clone()),
            Self::Conditions(conditions) => unless_empty(conditions.merge(reports, generations)),
            Self::Fields(fields) => {
                Some(fields.fold(reports, generations)).filter(|map| !map.is_empty()).map(Value::Object)
            }
            Self::List { key, fields } => Some(fold_entries(key, fields, reports, generations)),
        }
    }
}

/// A ranking of the states that a field can hold, which picks the member whose state stands for all.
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
    with: Vec<String>,
}

impl Worst {
    /// The position of the first member in the worst state.
    fn pick(&self, reports: &[MemberValue<'_>]) -> Option<usize> {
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

fn fold_entries(key: &str, fields: &Fields, reports: &[MemberValue<'_>], generations: Generations) -> Value {
    let entries = reports.iter().flat_map(|report| list(report.value));
    let identities: IndexSet<&Value> = entries.map(|entry| &entry[key]).collect();
    let fold_one = |identity: &Value| {
        let entries = reports.iter().map(|report| {
            let entry = list(report.value).iter().find(|entry| entry[key] == *identity);
            MemberValue { value: entry.unwrap_or(&Value::Null), ..*report }
        });
        Value::Object(fields.fold(&entries.collect::<Vec<_>>(), generations))
    };
    identities.into_iter().map(fold_one).collect()
}

fn unless_empty(entries: Vec<Value>) -> Option<Value> {
    (!entries.is_empty()).then_some(Value::Array(entries))
}

fn sum<'a>(values: impl Iterator<Item = &'a Value>) -> i64 {
    values.filter_map(integer).fold(0, i64::saturating_add)
}

fn sum_quantities<'a>(values: impl Iterator<Item = &'a Value>) -> Option<Value> {
    let quantities = values.filter_map(|value| Quantity::deserialize(value).ok());
    Some(json!(quantities.reduce(|sum, quantity| sum + quantity).unwrap_or_default().to_string()))
}

fn sum_fractions<'a>(values: impl Iterator<Item = &'a Value>) -> Option<Value> {
    let fractions = values.filter_map(|value| {
        let (done, total) = value.as_str()?.split_once('/')?;
        Some((done.parse::<u64>().ok()?, total.parse::<u64>().ok()?))
    });
    let (done, total) = fractions.reduce(|sum, next| (sum.0.saturating_add(next.0), sum.1.saturating_add(next.1)))?;
    Some(json!(format!("{done}/{total}")))
}
