//! Tells the progress of a new copy, which comes in bulk, from news about one that has been in service.

use std::collections::HashSet;

use flotilla_api::{ObjectKey, work::Work};
use flotilla_informer::Object;
use flotilla_runtime::Priority;
use parking_lot::Mutex;

use crate::Change;

/// The Works that were healthy and are not now. Forgetting one only makes its reports wait their turn.
#[derive(Default)]
pub struct FirstDeliveries(Mutex<HashSet<ObjectKey>>);

impl FirstDeliveries {
    /// The priority of a report about `work`. It is low only until a Work that was never edited is first healthy.
    pub fn priority_of(&self, work: &Object) -> Priority {
        let is_in_service = work.generation() > 1 || is_healthy(work) || self.0.lock().contains(work.key());
        if is_in_service { Priority::Urgent } else { Priority::Normal }
    }

    /// Notes a change of a Work, and returns the priority of passing it on.
    pub fn note(&self, change: &Change<Work>) -> Priority {
        let priority = match change.old() {
            Some(old) if change.new().is_some_and(|new| new.generation() <= 1) => self.priority_of(old),
            Some(_) => Priority::Urgent,
            None => Priority::Normal,
        };
        match change.new() {
            Some(new) if priority == Priority::Urgent && !is_healthy(new) && new.generation() <= 1 => {
                self.0.lock().insert(change.key().clone())
            }
            _ => self.0.lock().remove(change.key()),
        };
        priority
    }
}

/// Every change of a Work passes through here, and a search costs far less than reading its status.
fn is_healthy(work: &Object) -> bool {
    work.status_json().contains(r#""health":"Healthy""#)
}
