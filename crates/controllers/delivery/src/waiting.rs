//! Which Works wait for what, so that an event wakes them without a search.

use std::collections::{HashMap, HashSet};

use flotilla_api::ObjectKey;
use parking_lot::Mutex;

/// Something that a Work waits for.
#[derive(Clone, Debug, PartialEq, Eq, Hash)]
pub(crate) enum Awaited {
    /// This Cluster turning ready, or going.
    Member(String),
    /// A change in the kinds that this member serves.
    Kinds(String),
    /// A namespace reaching a member.
    Namespace { member: String, name: String },
    /// A change to this binding.
    Binding(ObjectKey),
}

#[derive(Default)]
pub(crate) struct Waiting(Mutex<HashMap<Awaited, HashSet<ObjectKey>>>);

impl Waiting {
    /// Adds a wait, and notes it in the Work's own list of them.
    pub(crate) fn begin(&self, work: &ObjectKey, awaited: Awaited, awaits: &mut Vec<Awaited>) {
        self.0.lock().entry(awaited.clone()).or_default().insert(work.clone());
        awaits.push(awaited);
    }

    /// Ends all waits in the Work's own list.
    pub(crate) fn end(&self, work: &ObjectKey, awaits: &mut Vec<Awaited>) {
        for awaited in std::mem::take(awaits) {
            let mut waiting = self.0.lock();
            if waiting.get_mut(&awaited).is_some_and(|works| works.remove(work) && works.is_empty()) {
                waiting.remove(&awaited);
            }
        }
    }

    /// The Works that waited for what has now happened.
    pub(crate) fn take(&self, happened: &Awaited) -> HashSet<ObjectKey> {
        self.0.lock().remove(happened).unwrap_or_default()
    }
}
