//! A Cluster that is served through the broker.

use std::sync::Arc;

use flotilla_api::{
    cluster::{Cluster, ClusterStatus, READY, is_refused},
    conditions, keys,
};
use flotilla_hub::Cached;

/// The reason of a `Ready` for a Cluster whose agent has never been heard.
pub(crate) const NEVER_UPDATED: &str = "ClusterStatusNeverUpdated";

pub(crate) struct EdgeCluster {
    pub(crate) object: Cached<Cluster>,
    pub(crate) cluster: Arc<Cluster>,
}

impl EdgeCluster {
    pub(crate) fn of(object: &Cached<Cluster>) -> Option<Self> {
        object.label(keys::EDGE)?;
        let cluster = object.shared().ok().filter(|cluster| cluster.is_edge())?;
        Some(Self { object: object.clone(), cluster })
    }

    pub(crate) fn name(&self) -> &str {
        self.object.name()
    }

    pub(crate) fn is_admitted(&self) -> bool {
        is_admitted(&self.cluster.status)
    }
}

/// Whether the agent may be sent works and deletions: it has reported or was declared, and its cluster was not refused.
pub(crate) fn is_admitted(status: &ClusterStatus) -> bool {
    let is_known = conditions::find(&status.conditions, READY).is_some_and(|ready| ready.reason != NEVER_UPDATED);
    is_known && !is_refused(&status.conditions)
}
