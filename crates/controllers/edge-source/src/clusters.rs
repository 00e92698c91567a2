//! The clusters queue: keeps an edge member's status, and asks its agent what is due.

mod plan;
pub(crate) mod unknown_works;

use std::{sync::Arc, time::Instant};

use flotilla_api::{
    ConditionStatus, ObjectKey, Time,
    cluster::{ClusterStatus, READY},
    conditions,
    identity::{Identity, Refusal},
};
use flotilla_edge::{
    Body,
    heartbeat::{Report, ReportRequest},
};
use flotilla_informer::ConnectError;
use flotilla_runtime::{Gate, Outcome, Priority, Result, ResultExt};

use crate::{edge_cluster::EdgeCluster, state::State};

/// How many heartbeats in a row may be missed, however short the grace period.
const MISSED_HEARTBEATS: u32 = 3;

pub(crate) async fn reconcile(state: Arc<State>, key: ObjectKey) -> Result<Outcome> {
    let Some(member) = state.member(key.name()) else { return Ok(Outcome::Done) };
    if state.link.is_connected() {
        ask(&state, &member).await;
    }
    // A failure here must not put off the next check, or a silent agent would stay Ready.
    let (kept, swept) = (keep_status(&state, &member).await, unknown_works::sweep(&state, &member).await);
    state.cluster_queue.add_after(key, Priority::Background, state.flags.cluster_monitor_period);
    kept.and(swept).map(|()| Outcome::Done)
}

/// Each request is repeated in time, so a failure needs no handling.
async fn ask(state: &State, member: &EdgeCluster) {
    let is_graded = state.cx.settings.enabled(Gate::CustomizedClusterResourceModeling);
    let models = if is_graded { member.cluster.spec.resource_models.as_slice() } else { &[] };
    let (now, is_declared) = (Instant::now(), plan::is_declared(&member.cluster.status));
    let works = state.works.in_cluster(member.name());
    let (hashes, wants_report) = state.with_peer(member, |peer| {
        if peer.exchanges.len() > works.len() {
            peer.exchanges.retain(|id, _| works.iter().any(|work| work.uid() == id));
        }
        let may_answer = peer.is_flotillas() || !is_declared;
        (peer.take_status_request(now), may_answer && peer.take_report_request(models, now))
    });
    if hashes.as_ref().is_some_and(Vec::is_empty) {
        state.wake_works(member, Priority::Background);
    }
    let report = wants_report.then(|| Body::ReportRequest(ReportRequest { resource_models: models.to_vec() }));
    for request in hashes.map(Body::StatusResync).into_iter().chain(report) {
        if let Err(error) = state.publish(member.name(), &request).await {
            tracing::debug!(cluster = member.name(), %error, "cannot ask the agent");
        }
    }
}

async fn keep_status(state: &State, member: &EdgeCluster) -> Result<()> {
    let (stored, flags) = (&member.cluster.status, &state.flags);
    let ready = conditions::find(&stored.conditions, READY);
    let grace = match ready {
        Some(_) => flags.cluster_monitor_grace_period,
        None => flags.cluster_startup_grace_period,
    };
    let (is_silent, report) = state.with_peer(member, |peer| {
        let is_silent = peer.heard.elapsed() > grace.max(peer.heartbeat_period * MISSED_HEARTBEATS);
        let shows_nothing =
            ready.is_none_or(|ready| ready.status == ConditionStatus::Unknown) || member.cluster.is_refused();
        if is_silent || (shows_nothing && peer.report.is_none()) {
            peer.drop_report();
        }
        (is_silent, peer.report.clone())
    });
    // The report is kept, so that the Cluster is admitted once the other name has gone.
    if let Some(report) = &report
        && let Some(refusal) = refusal(state, member, report).await?
    {
        return write(state, member, plan::refused(stored, &refusal, Time::now())).await;
    }
    let wanted = match &report {
        Some(report) => plan::reported(stored, report, flags.enable_cluster_resource_modeling, Time::now()),
        None if is_silent => plan::silent(stored, Time::now()),
        None => None,
    };
    write(state, member, wanted).await?;
    if let Some(report) = report {
        state.with_peer(member, |peer| peer.report.take_if(|latest| Arc::ptr_eq(latest, &report)));
    }
    Ok(())
}

async fn refusal(state: &State, member: &EdgeCluster, report: &Report) -> Result<Option<Refusal>> {
    // An agent knows no address at which the hub reaches its cluster.
    let Some(Identity { uid, .. }) = Identity::recorded(&report.status.conditions) else { return Ok(None) };
    match state.cx.members.admit(&member.object, Identity { uid, address: None }).await {
        Ok(()) => Ok(None),
        Err(ConnectError::Refused(refusal)) => Ok(Some(refusal)),
        Err(error) => Err(error.into()),
    }
}

async fn write(state: &State, member: &EdgeCluster, wanted: Option<ClusterStatus>) -> Result<()> {
    let Some(wanted) = &wanted else { return Ok(()) };
    let written = member.object.update_status(&state.cx.hub, |status| status.clone_from(wanted)).await;
    written.context("cannot write the Cluster's status")?;
    let [before, after] = [&member.cluster.status, wanted].map(|status| conditions::find(&status.conditions, READY));
    match after.filter(|after| before.map_or(!after.is_true(), |before| before.status != after.status)) {
        Some(ready) if ready.is_true() => state.cx.events.normal(&member.object, "ClusterReady", &ready.message),
        Some(unready) => state.cx.events.warning(&member.object, "ClusterNotReady", &unready.message),
        None => {}
    }
    Ok(())
}
