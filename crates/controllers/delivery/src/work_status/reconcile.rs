//! Reads a Work, its record and its objects, and writes the status that the plan makes of them.

use std::{
    sync::Arc,
    time::{Duration, Instant},
};

use flotilla_api::{ObjectKey, Time, conditions, work::APPLIED};
use flotilla_hub::{FirstDeliveries, flags::ClusterFlags};
use flotilla_runtime::{Outcome, PerKey, Result};
use flotilla_work::{WorkView, is_hub_only};

use super::{
    observe::{MemberRead, Observer},
    plan::{self, Observed},
};
use crate::{
    caches::MemberCache,
    inputs::{Destination, Inputs, ServedCluster},
    record::WorkRecord,
    retry::{Retries, SLOW},
};

type Records = PerKey<ObjectKey, Arc<WorkRecord>>;

pub(crate) struct Reporter {
    pub(super) inputs: Inputs,
    /// Execution's records, if this process runs it.
    pub(super) records: Option<Records>,
    /// Whether this process runs `workStatus`.
    pub(super) collects_status: bool,
    /// How long a member's outage may take to show in its Cluster.
    outage_timeout: Duration,
    pub(super) first_deliveries: FirstDeliveries,
    reads: PerKey<ObjectKey, LastRead>,
}

/// How the last read of a Work's objects went.
#[derive(Default)]
struct LastRead {
    /// They must stay alive for their changes to be reported.
    _caches: Vec<Arc<MemberCache>>,
    retries: Retries,
    /// Since when the member has answered no read.
    unreachable_since: Option<Instant>,
}

impl Reporter {
    pub(crate) fn new(inputs: &Inputs, records: Option<Records>, collects_status: bool, flags: &ClusterFlags) -> Self {
        let outage_timeout = flags.cluster_failure_threshold + 2 * flags.cluster_status_update_frequency;
        let (first_deliveries, reads) = (FirstDeliveries::default(), inputs.reports.state());
        Self { inputs: inputs.clone(), records, collects_status, outage_timeout, first_deliveries, reads }
    }
}

pub(crate) async fn reconcile(state: Arc<Reporter>, key: ObjectKey) -> Result<Outcome> {
    // Read first, so that the Work and the member's objects are at least as new as what the record tells of.
    let record = state.records.as_ref().and_then(|records| records.lock().get(&key).cloned());
    let (inputs, record) = (&state.inputs, record.as_deref());
    let (Some(work), Destination::Served(member)) = (inputs.works.get(&key).known()?, inputs.destination_of(&key)?)
    else {
        return Ok(Outcome::Gone);
    };
    if is_hub_only(&work) {
        return Ok(Outcome::Gone);
    }
    if state.records.is_some() && !record.is_some_and(|record| plan::is_reportable(record, &work)) {
        return Ok(Outcome::Done);
    }
    let work = WorkView::outline(&work)?;
    let (observed, outcome) = read_member(&state, &work, &member, record).await;
    let contest = record.and_then(|record| plan::contested_for(record, Instant::now()));
    let mut status = plan::plan(&work, record, observed, Time::now());
    if record.is_some() {
        status = plan::with_contest(&work.status, status, contest.is_some(), Time::now());
    }
    if let Some(status) = status {
        flotilla_work::publish(&inputs.cx, &work, member.name(), status).await?;
    }
    // No event tells that a contest is over.
    Ok(contest.filter(|_| outcome == Outcome::Done).map_or(outcome, Outcome::After))
}

async fn read_member(
    state: &Reporter,
    work: &WorkView,
    member: &ServedCluster,
    record: Option<&WorkRecord>,
) -> (Observed, Outcome) {
    // When another process executes, its first write comes first, or the two writes would conflict.
    let is_begun = record.is_some() || conditions::find(&work.status.conditions, APPLIED).is_some();
    if !state.collects_status || !is_begun {
        return (Observed::NotOurs, Outcome::Done);
    }
    if work.object.is_deleting() || !member.cluster.is_ready() {
        return (Observed::Unknown, Outcome::Done);
    }
    let Ok(client) = state.inputs.cx.members.get(member.name()).await else {
        return (Observed::Unknown, Outcome::Retry);
    };
    let observer = Observer { inputs: &state.inputs, work, client: &client, read: MemberRead::default() };
    let (read, now) = (observer.observe(record).await, Instant::now());
    state.reads.update(work.key(), |last| {
        let (retries, delay) = read.must_repeat.then(|| last.retries.and_one(SLOW, now)).unzip();
        let unreachable_since = read.is_unreachable.then(|| last.unreachable_since.unwrap_or(now));
        *last = LastRead { _caches: read.caches, retries: retries.unwrap_or_default(), unreachable_since };
        // An outage soon shows in the Cluster. If that stays Ready, the last report must not pass for the present one.
        let is_unknown = unreachable_since.is_some_and(|since| now - since < state.outage_timeout);
        let observed = if is_unknown { Observed::Unknown } else { Observed::Known(read.observation) };
        (observed, delay.map_or(Outcome::Done, Outcome::After))
    })
}
