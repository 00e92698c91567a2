//! Which Works wait for what, so that an event wakes them without a search.

use std::collections::{HashMap, HashSet};

use flotilla_api::ObjectKey;

/// Something that a Work waits for.
#[derive(Clone, Debug, PartialEq, Eq, Hash)]
pub(crate) enum Awaited {
    /// This Cluster turning ready, or going.
    Cluster(String),
    /// A change in the kinds that this member serves.
    Kinds(String),
    /// A namespace reaching a member.
    Namespace { cluster: String, name: String },
    /// A change to this binding.
    Binding(ObjectKey),
}

#[derive(Default)]
pub(crate) struct Waiting {
    works: HashMap<Awaited, HashSet<ObjectKey>>,
    of_work: HashMap<ObjectKey, Vec<Awaited>>,
}

impl Waiting {
    pub(crate) fn begin(&mut self, work: &ObjectKey, awaited: Awaited) {
        self.works.entry(awaited.clone()).or_default().insert(work.clone());
        self.of_work.entry(work.clone()).or_default().push(awaited);
    }

    /// Ends all waits of the Work.
    pub(crate) fn end(&mut self, work: &ObjectKey) {
        for awaited in self.of_work.remove(work).into_iter().flatten() {
            if self.works.get_mut(&awaited).is_some_and(|works| works.remove(work) && works.is_empty()) {
                self.works.remove(&awaited);
            }
        }
    }

    /// The Works that waited for what has now happened.
    pub(crate) fn take(&mut self, happened: &Awaited) -> HashSet<ObjectKey> {
        self.works.remove(happened).unwrap_or_default()
    }
}
