//! The clusters queue: keeps an edge member's status, and asks its agent what is due.

mod status;
pub(crate) mod strangers;

use std::{sync::Arc, time::Instant};

use flotilla_api::{
    ConditionStatus, ObjectKey, Time,
    cluster::{ClusterStatus, READY, ResourceModel},
    conditions,
    identity::{Identity, Refusal},
};
use flotilla_edge::{
    Body,
    heartbeat::{Report, ReportRequest},
};
use flotilla_informer::ConnectError;
use flotilla_runtime::{Error, ResultExt};
use flotilla_runtime::{Gate, Outcome, Priority};
use serde_json::json;

pub(crate) use self::status::is_admitted;
use crate::state::{Member, Source};

/// How many heartbeats in a row may be missed, however short the grace period.
const MISSED_HEARTBEATS: u32 = 3;

pub(crate) async fn reconcile(source: Arc<Source>, key: ObjectKey) -> Result<Outcome, Error> {
    let Some(member) = source.member(key.name()) else { return Ok(Outcome::Done) };
    if source.is_connected() {
        ask(&source, &member).await;
    }
    // A failure here must not put off the next look, or a silent agent would stay Ready.
    let (kept, swept) = (keep_status(&source, &member).await, strangers::sweep(&source, &member).await);
    source.cluster_queue.add_after(key, Priority::Background, source.cx.settings.cluster_monitor_period);
    kept.and(swept).map(|()| Outcome::Done)
}

/// Each request is repeated in time, so a failure needs no handling.
async fn ask(source: &Source, member: &Member) {
    let (now, models) = (Instant::now(), models(source, member));
    let is_declared = status::is_declared(&member.cluster.status);
    let works = source.works_of(member);
    let (hashes, wants_report) = source.with_peer(member, |peer| {
        if peer.exchanges.len() > works.len() {
            peer.exchanges.retain(|id, _| works.iter().any(|work| work.uid() == id));
        }
        let may_answer = peer.is_flotillas() || !is_declared;
        (peer.take_status_request(now), may_answer && peer.take_report_request(models, now))
    });
    if hashes.as_ref().is_some_and(Vec::is_empty) {
        source.wake_works(member, Priority::Background);
    }
    let report = wants_report.then(|| Body::ReportRequest(ReportRequest { resource_models: models.to_vec() }));
    for request in hashes.map(Body::StatusResync).into_iter().chain(report) {
        if let Err(error) = source.publish(member.name(), &request).await {
            tracing::debug!(cluster = member.name(), %error, "cannot ask the agent");
        }
    }
}

fn models<'a>(source: &Source, member: &'a Member) -> &'a [ResourceModel] {
    let is_graded = source.cx.settings.enabled(Gate::CustomizedClusterResourceModeling);
    if is_graded { &member.cluster.spec.resource_models } else { &[] }
}

async fn keep_status(source: &Source, member: &Member) -> Result<(), Error> {
    let (stored, settings) = (&member.cluster.status, &source.cx.settings);
    let ready = conditions::find(&stored.conditions, READY);
    let grace = match ready {
        Some(_) => settings.cluster_monitor_grace_period,
        None => settings.cluster_startup_grace_period,
    };
    let (is_silent, report) = source.with_peer(member, |peer| {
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
        && let Some(refusal) = refusal(source, member, report).await?
    {
        let wanted = status::refused(stored, &refusal, Time::now());
        return if let Some(wanted) = wanted { write(source, member, &wanted).await } else { Ok(()) };
    }
    let wanted = match &report {
        Some(report) => status::reported(stored, report, settings.enable_cluster_resource_modeling, Time::now()),
        None if is_silent => status::silent(stored, Time::now()),
        None => None,
    };
    if let Some(wanted) = wanted {
        write(source, member, &wanted).await?;
    }
    if let Some(report) = report {
        source.with_peer(member, |peer| peer.report.take_if(|latest| Arc::ptr_eq(latest, &report)));
    }
    Ok(())
}

async fn refusal(source: &Source, member: &Member, report: &Report) -> Result<Option<Refusal>, Error> {
    // An agent knows no address at which the hub reaches its cluster.
    let Some(Identity { uid, .. }) = Identity::recorded(&report.status.conditions) else { return Ok(None) };
    match source.cx.members.admit(&member.object, Identity { uid, address: None }).await {
        Ok(()) => Ok(None),
        Err(ConnectError::Refused(refusal)) => Ok(Some(refusal)),
        Err(error) => Err(error.into()),
    }
}

async fn write(source: &Source, member: &Member, wanted: &ClusterStatus) -> Result<(), Error> {
    let mut cluster = member.object.to_value()?;
    // Summaries are replaced whole, and fields that we do not know stay.
    json_patch::merge(&mut cluster, &json!({"status": {"nodeSummary": null, "resourceSummary": null}}));
    json_patch::merge(&mut cluster, &json!({"status": wanted}));
    source.cx.hub.replace_status(&cluster).await.context("cannot write the Cluster's status")?;
    let [before, after] = [&member.cluster.status, wanted].map(|status| conditions::find(&status.conditions, READY));
    match after.filter(|after| before.map_or(!after.is_true(), |before| before.status != after.status)) {
        Some(ready) if ready.is_true() => source.cx.events.normal(&member.object, "ClusterReady", &ready.message),
        Some(unready) => source.cx.events.warning(&member.object, "ClusterNotReady", &unready.message),
        None => {}
    }
    Ok(())
}
