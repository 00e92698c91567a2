//! What the handlers and the reconcile share.

use flotilla_api::{binding::Binding, cluster::Cluster};
use flotilla_hub::Store;
use flotilla_placement::{Interests, Options};
use flotilla_runtime::{Context, StartError};
use parking_lot::Mutex;

use crate::peers::Peers;

pub(crate) struct State {
    pub(crate) cx: Context,
    pub(crate) options: Options,
    pub(crate) clusters: Store<Cluster>,
    pub(crate) bindings: Store<Binding>,
    /// Present when the gate `WorkloadAffinity` is on.
    pub(crate) peers: Option<Peers>,
    pub(crate) interests: Mutex<Interests>,
}

impl State {
    pub(crate) fn new(cx: Context) -> Result<Self, StartError> {
        let (options, bindings) = (Options::read(&cx.settings)?, Store::watch(&cx.hub));
        let peers = options.workload_affinity.then(|| Peers::new(&bindings));
        Ok(Self { clusters: Store::watch(&cx.hub), cx, options, bindings, peers, interests: Mutex::default() })
    }
}
