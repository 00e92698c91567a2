//! Conditions in the status of built-in kinds, which may have fields beyond the standard ones.

use flotilla_api::{Time, binding::AggregatedStatusItem};
use serde_json::{Map, Value, json};

use crate::json::{list, set_unless_zero};

/// How many clusters a message names.
const MAX_NAMED: usize = 20;

/// The condition of this type in `status`; null if there is none.
pub(super) fn find<'a>(status: &'a Value, kind: &str) -> &'a Value {
    list(&status["conditions"]).iter().find(|condition| condition["type"] == kind).unwrap_or(&Value::Null)
}

pub(super) fn is_true(status: &Value, kind: &str) -> bool {
    find(status, kind)["status"] == "True"
}

/// What a condition should say.
#[derive(Clone)]
pub(super) struct NewCondition {
    pub(super) status: &'static str,
    pub(super) reason: &'static str,
    pub(super) message: String,
}

impl NewCondition {
    pub(super) fn new(status: &'static str, reason: &'static str, message: &str) -> Self {
        Self { status, reason, message: message.to_owned() }
    }

    /// The same with the clusters of `items` named at the end of the message; `None` if there are none.
    pub(super) fn naming<'a>(mut self, items: impl Iterator<Item = &'a AggregatedStatusItem>) -> Option<Self> {
        let mut names = items.map(|item| item.cluster_name.as_str()).peekable();
        names.peek()?;
        self.message = format!("{} {}", self.message, names.by_ref().take(MAX_NAMED).collect::<Vec<_>>().join(","));
        if names.peek().is_some() {
            self.message = format!("{} and {} more", self.message, names.count());
        }
        Some(self)
    }
}

/// The conditions of one status, being edited.
pub(super) struct Conditions {
    entries: Vec<Value>,
    /// The field that this kind has beside `lastTransitionTime`.
    changed_field: &'static str,
    now: Time,
}

impl Conditions {
    pub(super) fn of(status: &Value, changed_field: &'static str, now: Time) -> Self {
        Self { entries: list(&status["conditions"]).to_vec(), changed_field, now }
    }

    /// Times move only when something else does, so that setting the same again changes nothing.
    pub(super) fn set(&mut self, kind: &str, wanted: NewCondition) {
        let NewCondition { status, reason, message } = wanted;
        let old = self.entries.iter().find(|condition| condition["type"] == kind);
        let same_status = old.filter(|old| old["status"] == status);
        if same_status.is_some_and(|old| old["reason"] == reason && old["message"] == message) {
            return;
        }
        let since = same_status.map_or_else(|| json!(self.now), |old| old["lastTransitionTime"].clone());
        let new = json!({
            "type": kind, "status": status, "reason": reason, "message": message,
            "lastTransitionTime": since, (self.changed_field): self.now,
        });
        self.put(new);
    }

    /// Adds `new` as it is, in the place of any condition of its type.
    pub(super) fn put(&mut self, new: Value) {
        match self.entries.iter_mut().find(|condition| condition["type"] == new["type"]) {
            Some(old) => *old = new,
            None => self.entries.push(new),
        }
    }

    pub(super) fn store(self, status: &mut Map<String, Value>) {
        set_unless_zero(status, "conditions", self.entries);
    }
}
