//! The clusters that the limit of a binding's namespace excludes.

use std::collections::BTreeSet;

use flotilla_api::{binding::Binding, keys, work::Work};
use flotilla_hub::Cached;

use super::held;

/// Read once for each reconcile. With labels that change between two readings, a Work would be unwanted because of the
/// limit and then not be kept by it.
#[derive(Default)]
pub(crate) struct Exclusions {
    pub(crate) clusters: BTreeSet<String>,
    /// Whether the limit cannot be read.
    pub(crate) is_invalid: bool,
}

impl Exclusions {
    pub(crate) fn cover(&self, work: &Cached<Work>) -> bool {
        work.cluster().is_some_and(|cluster| self.clusters.contains(cluster))
    }

    /// Whether `work` is left behind instead of being deleted when its binding no longer asks for it.
    ///
    /// One that is left behind stays so when the limit is lifted: the scheduler may be about to choose its cluster again.
    pub(crate) fn leave_behind(&self, work: &Cached<Work>) -> bool {
        work.label(keys::LEFT_BEHIND).is_some() || self.cover(work) || held::holds_data(work)
    }

    /// Whether `binding` may enter none of the clusters that it is to move to, so that it must leave none.
    pub(crate) fn leave_nowhere_for(&self, binding: &Binding) -> bool {
        let expected = binding.spec.expected_clusters();
        self.is_invalid || (!expected.is_empty() && expected.into_iter().all(|cluster| self.clusters.contains(cluster)))
    }
}
