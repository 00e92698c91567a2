//! What execution's handlers and reconciles share.

use std::sync::Arc;

use flotilla_api::{ObjectKey, cluster::SyncMode};
use flotilla_apply::RunEnd;
use flotilla_informer::Client;
use flotilla_runtime::{PerKey, Priority, Queue};
use flotilla_work::{Guard, WorkFlags, WorkView};

use super::{
    latency::Latency,
    waiting::{Awaited, Waiting},
};
use crate::{
    caches::MemberCache,
    inputs::{Inputs, PushCluster},
    record::WorkRecord,
};

pub(crate) struct Execution {
    pub records: PerKey<ObjectKey, Arc<WorkRecord>>,
    pub guard: Arc<Guard>,
    pub(super) inputs: Inputs,
    pub(super) queue: Queue<ObjectKey>,
    pub(super) reports: Queue<ObjectKey>,
    /// The caches that the last pass read, which must stay alive for their changes to be reported.
    pub(super) caches: PerKey<ObjectKey, Vec<Arc<MemberCache>>>,
    /// The ends of runs that the members' caches have reported and no record has yet.
    pub(super) ends: PerKey<ObjectKey, Vec<RunEnd>>,
    pub(super) waiting: Waiting,
    pub(super) latency: Latency,
    /// Whether fields that a member's controllers add are drift.
    pub(super) is_strict: bool,
}

/// One Work and its record, with the connection to its member.
pub(super) struct OnMember<'a> {
    pub state: &'a Execution,
    pub work: &'a WorkView,
    pub record: &'a WorkRecord,
    pub member: &'a PushCluster,
    pub client: &'a Client,
}

impl Execution {
    pub(crate) fn new(inputs: &Inputs, reports: &Queue<ObjectKey>, flags: WorkFlags, is_strict: bool) -> Arc<Self> {
        let queue = inputs.queue("execution-controller", flags);
        Arc::new(Self {
            guard: Guard::new(
                &inputs.cx,
                flags,
                "deletion-brake",
                |it| it.spec.sync_mode == SyncMode::Push,
                queue.clone(),
            ),
            inputs: inputs.clone(),
            reports: reports.clone(),
            records: queue.state(),
            caches: queue.state(),
            ends: queue.state(),
            waiting: Waiting::default(),
            latency: Latency::default(),
            is_strict,
            queue,
        })
    }

    /// Queues the Works that waited for what has now happened.
    pub(super) fn announce(&self, happened: &Awaited) {
        for work in self.waiting.take(happened) {
            self.queue.add(work, Priority::Normal);
        }
    }
}
