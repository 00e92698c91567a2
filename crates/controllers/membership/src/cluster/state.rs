//! What the handlers and the reconcile share.

use flotilla_api::{ObjectKey, cluster::Cluster};
use flotilla_hub::{Bindings, Store, Works};
use flotilla_runtime::{Context, PerKey};

pub(super) struct State {
    pub(super) cx: Context,
    pub(super) clusters: Store<Cluster>,
    pub(super) namespaces: flotilla_informer::Store,
    pub(super) works: Works,
    pub(super) bindings: Bindings,
    /// The Clusters that are being unjoined.
    pub(super) leaving: PerKey<ObjectKey, ()>,
}
