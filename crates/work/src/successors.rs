//! Copies that have no Work for the moment, because theirs was deleted and is about to be made again.

use std::{
    collections::{BTreeSet, HashMap},
    sync::Arc,
};

use flotilla_api::{ObjectKey, names};
use flotilla_informer::Object;
use flotilla_runtime::Context;
use parking_lot::Mutex;

/// For each binding, the clusters whose Work has left its copy to a successor, each with that Work's UID.
///
/// If the binding loses the cluster just then, nothing on the hub tells that the copy runs and needs its dependencies.
#[derive(Clone, Default)]
pub struct AwaitedSuccessors(Arc<Mutex<HashMap<ObjectKey, HashMap<String, String>>>>);

impl AwaitedSuccessors {
    /// Those of this process.
    pub fn of(cx: &Context) -> Self {
        cx.shared(Self::default)
    }

    /// The clusters in which `binding` has such a copy.
    pub fn clusters(&self, binding: &ObjectKey) -> BTreeSet<String> {
        self.0.lock().get(binding).into_iter().flat_map(HashMap::keys).cloned().collect()
    }

    pub(crate) fn begin(&self, binding: ObjectKey, work: &Object) {
        if let Some(cluster) = names::cluster_of(work.namespace()) {
            self.0.lock().entry(binding).or_default().insert(cluster.to_owned(), work.uid().to_owned());
        }
    }

    /// Ends the wait if `work` is the successor.
    pub fn note_work(&self, binding: &ObjectKey, work: &Object) {
        self.end(binding, |cluster, uid| names::cluster_of(work.namespace()) == Some(cluster) && uid != work.uid());
    }

    /// Ends the wait because the copy that `work` left has been dealt with.
    pub fn note_cleanup(&self, binding: &ObjectKey, work: &Object) {
        self.end(binding, |_, uid| uid == work.uid());
    }

    /// Ends all waits of a binding that is gone.
    pub fn forget(&self, binding: &ObjectKey) {
        self.end(binding, |_, _| true);
    }

    fn end(&self, binding: &ObjectKey, is_over: impl Fn(&str, &str) -> bool) {
        let mut all = self.0.lock();
        let Some(waits) = all.get_mut(binding) else { return };
        waits.retain(|cluster, uid| !is_over(cluster, uid));
        if waits.is_empty() {
            all.remove(binding);
        }
    }
}
