//! What the agent's parts share.

use std::{
    collections::{BTreeSet, HashSet},
    time::{Duration, Instant},
};

use flotilla_api::Gvk;
use flotilla_apply::{Repairs, RunEnd};
use flotilla_edge::{Action, Link, heartbeat::ReportRequest};
use flotilla_informer::{Client, Kinds};
use flotilla_interpreter::Interpreter;
use flotilla_runtime::{PerKey, Priority, Queue};
use parking_lot::Mutex;
use tokio::sync::watch;

use crate::{claims::Claims, client::WorkClient};

/// The agent's flags.
#[derive(Clone, Debug)]
pub struct Options {
    /// The member's name at the source.
    pub cluster: String,
    /// The namespace of the records.
    pub record_namespace: String,
    /// How often objects that cannot be watched are read.
    pub status_sync_interval: Duration,
    /// How often the source is asked for what the agent may have missed.
    pub resync_interval: Duration,
    /// The longest raw JSON value in the feedback of a bundle that is not flotilla's.
    pub max_json_raw_length: usize,
    /// Whether fields that the member's controllers add to an object are drift.
    pub is_strict: bool,
    /// The time between heartbeats.
    pub heartbeat_period: Duration,
    /// How long probes must succeed, and fail, before `Ready` changes.
    pub ready_thresholds: (Duration, Duration),
}

pub(crate) struct Agent {
    pub options: Options,
    /// Stands for this source and cluster in labels.
    pub identity: String,
    pub member: Client,
    pub interpreter: Interpreter,
    pub link: Link,
    pub works: WorkClient<Link>,
    /// The works whose record the member has lost, or holds in an older state.
    pub outdated_records: Mutex<HashSet<String>>,
    /// The source's latest request for the cluster's report. Each change has the report sent.
    pub report_requests: watch::Sender<ReportRequest>,
    pub claims: Mutex<Claims>,
    /// The ends of runs that the watches have reported and no pass has recorded yet.
    pub ends: PerKey<String, Vec<RunEnd>>,
    pub states: PerKey<String, WorkState>,
    /// The member's managed objects, of the kinds that are claimed.
    pub kinds: Kinds,
    pub queue: Queue<String>,
}

/// What is known of a work between passes, in memory only.
#[derive(Default)]
pub(crate) struct WorkState {
    /// Set by a message from the source that wants a status even if nothing has changed.
    pub owed: Option<Action>,
    /// The digest of the record on the member, or an empty one while a write of it is in doubt.
    pub recorded: Option<String>,
    /// The work's spec digest at the last pass.
    pub seen: String,
    pub watched: BTreeSet<Gvk>,
    pub removing_since: Option<Instant>,
    pub repairs: Repairs,
}

impl Agent {
    /// Has the work reconciled, and its status sent whether or not it has changed.
    pub(crate) fn owe_status(&self, id: String, action: Action, priority: Priority) {
        self.states.update(&id, |state| state.owed = Some(action));
        self.queue.add(id, priority);
    }
}
