//! Merges members' conditions into one per type.

use indexmap::IndexSet;
use serde::Deserialize;
use serde_json::{Value, json};

use super::report::{Generations, MemberValue};
use crate::json::list;

/// The longest message that Kubernetes' schema for conditions allows.
const MESSAGE_LIMIT: usize = 32_768;

/// How each type of condition is merged. For a type in no list, the members that have it
/// decide: False beats Unknown, and Unknown beats True.
#[derive(Debug, Default, Deserialize)]
#[serde(default, deny_unknown_fields)]
pub(super) struct Conditions {
    /// Types that are True only if every member says so; a silent member makes them Unknown.
    all: Vec<String>,
    /// Types that are True as soon as one member says so.
    any: Vec<String>,
    /// Types that announce a job's end. They are left out until every member has them True, because printer columns
    /// and SDKs go by the type of the last condition alone.
    end: Vec<String>,
}

impl Conditions {
    /// One condition per type, in the order in which members first name them. Readers such as
    /// `kubectl wait` stop at the first of a type, so a second could hide a failing member.
    pub(super) fn merge(&self, reports: &[MemberValue<'_>], generations: Generations) -> Vec<Value> {
        let conditions = reports.iter().flat_map(|report| list(report.value));
        let types: IndexSet<&str> = conditions.filter_map(|condition| condition["type"].as_str()).collect();
        types.into_iter().filter_map(|kind| self.merge_type(kind, reports, generations)).collect()
    }

    fn merge_type(&self, kind: &str, reports: &[MemberValue<'_>], generations: Generations) -> Option<Value> {
        let (mut reporting, mut silent) = (Vec::new(), Vec::new());
        for report in reports {
            match list(report.value).iter().find(|condition| condition["type"] == kind) {
                Some(value) => reporting.push(MemberValue { value, ..*report }),
                None => silent.push(report.cluster),
            }
        }

        let listed = |types: &[String]| types.iter().any(|listed| listed == kind);
        let precedence = if listed(&self.any) { ["True", "Unknown", "False"] } else { ["False", "Unknown", "True"] };
        let rank = |report: &&MemberValue<'_>| precedence.iter().position(|status| report.value["status"] == *status);
        let deciding = reporting.iter().min_by_key(rank)?.value;
        if listed(&self.end) && (deciding["status"] != "True" || !silent.is_empty()) {
            return None;
        }
        let mut merged = deciding.as_object()?.clone();

        let message = if deciding["status"] == "True" && listed(&self.all) && !silent.is_empty() {
            merged.insert("status".into(), json!("Unknown"));
            merged.insert("reason".into(), json!("AwaitingMembers"));
            format!("not reported by {}", silent.join(", "))
        } else {
            joined_messages(&reporting, &deciding["status"])
        };
        if !message.is_empty() {
            let end = message.floor_char_boundary(MESSAGE_LIMIT);
            merged.insert("message".into(), json!(message.get(..end)));
        }
        if merged.contains_key("observedGeneration") && generations.generation > 0 {
            merged.insert("observedGeneration".into(), json!(described_generation(&reporting, generations)));
        }
        Some(Value::Object(merged))
    }
}

/// `cluster=message` for each member whose condition has this status and a message.
fn joined_messages(reporting: &[MemberValue<'_>], status: &Value) -> String {
    let agreeing = reporting.iter().filter(|report| report.value["status"] == *status);
    let messages = agreeing.filter_map(|report| {
        let message = report.field("message").given()?.as_str()?;
        Some(format!("{}={message}", report.cluster))
    });
    messages.collect::<Vec<_>>().join(", ")
}

/// Members count generations on their own, so a condition's is restated in the template's terms.
fn described_generation(reporting: &[MemberValue<'_>], generations: Generations) -> i64 {
    let current =
        reporting.iter().all(|report| generations.is_observed(report.status, &report.value["observedGeneration"]));
    if current { generations.generation } else { generations.generation - 1 }
}
