//! Ends a Work that is being deleted.
//!
//! An agent goes by the delete option of the last bundle that it applied. Where that may not be the one wanted now, a
//! parting bundle goes first, which changes no object. The finalizer stays until the agent reports `Deleted`.

use flotilla_api::{Condition, ConditionStatus, Time, conditions, keys, work::APPLIED};
use flotilla_edge::{
    Action,
    status::{AVAILABLE, Status},
};
use flotilla_runtime::Outcome;
use flotilla_work::{Error, WorkView, conditions::REMOVAL_PENDING, has_live_namespace, is_wanted_by, remove_finalizer};

use super::{
    Turn,
    bundle::{self, Keep, Terms},
    status::describe_failure,
};
use crate::exchange::Notice;

/// After this many attempts without an answer, the Work says what it waits for.
const QUIET_ATTEMPTS: u32 = 3;

pub(super) async fn withdraw(turn: &Turn<'_>) -> Result<Outcome, Error> {
    let Turn { source, member, work } = *turn;
    if !work.object.has_finalizer(keys::WORK_FINALIZER) {
        return Ok(Outcome::Done);
    }
    let exchange = source.with_exchange(member, &work.object, |exchange| exchange.clone());
    if exchange.is_deleted {
        return remove_finalizer(&source.cx.hub, work).await.map(|()| Outcome::Done);
    }
    let is_flotillas = source.with_peer(member, |peer| peer.is_flotillas());
    let (keep, is_decided) = match exchange.notice {
        Some(Notice::Deletion(keep)) if keep.is_everything() || !work.preserves => (keep, true),
        _ => (what_stays(turn).await?, false),
    };
    // Keeping gets the higher version, so an answer to a bundle that deletes never passes for one that keeps.
    let version = work.object.generation().saturating_add(keep.is_everything().into());
    let parting = match exchange.report.as_deref() {
        _ if is_decided || !needs_parting(work, keep, is_flotillas) => Parting::Done,
        Some(report) => parting(report, version, is_flotillas),
        None => Parting::Awaited,
    };
    let mut fault = None;
    if parting == Parting::Done {
        if turn.is_due(Notice::Deletion(keep), false) {
            let known = Some((work.key(), work.object.generation()));
            fault = turn.send(&bundle::deletion(work.object.uid(), known, keep)).await;
        }
    } else if turn.is_due(Notice::Spec(version), false) {
        fault = turn.send_bundle(Terms { action: Action::Update, version, keep, changes_objects: false }).await;
    }
    let is_explained = conditions::is_true(&work.status.conditions, REMOVAL_PENDING);
    let (reason, message) = match (fault, parting) {
        (Some(fault), _) | (None, Parting::Failed(fault)) => ("RemovalFailed", fault),
        _ if is_explained => return Ok(Outcome::Done),
        _ if !member.cluster.is_ready() => ("ClusterNotReady", "Waiting for the cluster to be ready.".into()),
        _ if exchange.attempts >= QUIET_ATTEMPTS => ("WaitingForAgent", "The edge agent has yet to finish.".into()),
        _ => return Ok(Outcome::Done),
    };
    let (mut status, pending) = (work.status.clone(), Condition::new(REMOVAL_PENDING, true, reason, message));
    if conditions::set(&mut status.conditions, pending.observing(work.object.generation()), Time::now()) {
        flotilla_work::publish(&source.cx, work, member.name(), status).await?;
    }
    Ok(Outcome::Done)
}

async fn what_stays(&Turn { source, member, work }: &Turn<'_>) -> Result<Keep, Error> {
    if member.object.is_deleting() {
        // Unjoining deletes Works behind the back of their bindings, so nobody has brought the wish up to date.
        if work.preserves || flotilla_work::does_policy_preserve(&source.cx.hub, work).await? {
            return Ok(Keep::Everything);
        }
        let has_namespace = work.manifests.iter().any(|manifest| manifest.target.is_namespace());
        return Ok(if has_namespace { Keep::Namespaces } else { Keep::Nothing });
    }
    // A Work that is about to be made again leaves the objects to its successor.
    let is_wanted = match work.binding() {
        Some(binding) => is_wanted_by(&source.cx.hub, &binding, work, member.name()).await?,
        None => false,
    };
    if is_wanted || has_live_namespace(&source.cx.hub, work).await? {
        return Ok(Keep::ForSuccessor);
    }
    Ok(if work.preserves { Keep::Everything } else { Keep::Nothing })
}

/// Whether the agent's delete option has to be set before the deletion.
pub(super) fn needs_parting(work: &WorkView, keep: Keep, is_flotillas: bool) -> bool {
    let applied = conditions::find(&work.status.conditions, APPLIED);
    // Deleting a Work raises its generation by one.
    let last_live = work.object.generation().saturating_sub(1);
    let is_up_to_date = applied.is_some_and(|applied| applied.is_true() && applied.observed_generation >= last_live);
    let is_sendable = || {
        let terms = Terms { action: Action::Update, version: 1, keep, changes_objects: false };
        bundle::spec(work, terms, |_| None).is_ok()
    };
    match keep {
        // Never sent, so a bundle would only create the objects.
        _ if applied.is_none() && work.is_suspended && last_live <= 1 => false,
        Keep::Everything | Keep::ForSuccessor => !is_flotillas || (!work.is_suspended && is_sendable()),
        _ if is_flotillas || applied.is_none() || !is_sendable() => false,
        _ => !is_up_to_date || work.manifests.iter().any(|it| it.target.is_container() && !keep.covers(&it.target)),
    }
}

#[derive(Debug, PartialEq, Eq)]
pub(super) enum Parting {
    Awaited,
    Failed(String),
    Done,
}

/// A failure does no harm where the object does not exist, or the deletion itself says what stays.
pub(super) fn parting(report: &Status, version: i64, is_flotillas: bool) -> Parting {
    let Some(verdict) = conditions::find(&report.conditions, APPLIED).filter(|it| it.observed_generation >= version)
    else {
        return Parting::Awaited;
    };
    let is_harmless = |entry: &flotilla_edge::status::ResourceStatus| {
        conditions::is_true(&entry.conditions, APPLIED)
            || conditions::find(&entry.conditions, AVAILABLE).is_some_and(|it| it.status == ConditionStatus::False)
    };
    let all_harmless = !report.resource_status.is_empty() && report.resource_status.iter().all(is_harmless);
    if verdict.is_true() || is_flotillas || all_harmless {
        Parting::Done
    } else {
        Parting::Failed(describe_failure(report, verdict))
    }
}
