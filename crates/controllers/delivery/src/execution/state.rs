//! What execution's handlers and reconciles share.

use std::sync::Arc;

use flotilla_api::{
    ObjectKey,
    cluster::{Cluster, SyncMode},
};
use flotilla_apply::RunEnd;
use flotilla_informer::Client;
use flotilla_runtime::{PerKey, Priority, Queue};
use flotilla_work::{Guard, WorkFlags, WorkView};
use parking_lot::Mutex;

use super::latency::Propagations;
use crate::{
    caches::MemberCache,
    inputs::{Inputs, ServedCluster, work_queue},
    record::WorkRecord,
    waiting::{Awaited, Waiting},
};

pub(crate) struct Execution {
    pub records: PerKey<ObjectKey, Arc<WorkRecord>>,
    pub guard: Arc<Guard>,
    pub(super) inputs: Inputs,
    pub(super) queue: Queue<ObjectKey>,
    /// The caches that the last pass read, which must stay alive for their changes to be reported.
    pub(super) caches: PerKey<ObjectKey, Vec<Arc<MemberCache>>>,
    /// The ends of runs that the members' caches have reported and no record has yet.
    pub(super) ends: PerKey<ObjectKey, Vec<RunEnd>>,
    pub(super) waiting: Mutex<Waiting>,
    pub(super) propagations: Mutex<Propagations>,
    /// Whether fields that a member's controllers add are drift.
    pub(super) is_strict: bool,
}

/// One Work and its record, with the connection to its member.
pub(super) struct OnMember<'a> {
    pub state: &'a Execution,
    pub work: &'a WorkView,
    pub record: &'a WorkRecord,
    pub member: &'a ServedCluster,
    pub client: &'a Client,
}

impl Execution {
    pub(crate) fn new(inputs: &Inputs, flags: WorkFlags, is_strict: bool) -> Arc<Self> {
        let queue = work_queue(&inputs.cx, "execution-controller", flags);
        let serves: fn(&Cluster) -> bool = match inputs.cx.pull_member() {
            Some(_) => Cluster::is_pull,
            None => |cluster| cluster.spec.sync_mode == SyncMode::Push,
        };
        let guard = Guard::new(&inputs.cx, flags, "deletion-brake", serves, queue.clone());
        Arc::new(Self {
            guard,
            inputs: inputs.clone(),
            records: queue.state(),
            caches: queue.state(),
            ends: queue.state(),
            waiting: Mutex::default(),
            propagations: Mutex::default(),
            is_strict,
            queue,
        })
    }

    /// Queues the Works that waited for what has now happened.
    pub(super) fn announce(&self, happened: &Awaited) {
        let works = self.waiting.lock().take(happened);
        works.into_iter().for_each(|work| self.queue.add(work, Priority::Normal));
    }
}
