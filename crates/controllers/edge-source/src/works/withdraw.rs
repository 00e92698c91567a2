//! Ends a Work that is being deleted.
//!
//! An agent goes by the delete option of the last bundle that it applied. Where that may not be the one wanted now, a
//! parting bundle goes first, which changes no object. The finalizer stays until the agent reports `Deleted`.

use flotilla_api::{Condition, ConditionStatus, Time, conditions, keys, work::APPLIED};
use flotilla_apply::Target;
use flotilla_edge::{
    Action,
    status::{AVAILABLE, Status},
};
use flotilla_runtime::Error;
use flotilla_runtime::Outcome;
use flotilla_work::{
    Hold, Reason, WorkView,
    conditions::{DELETION_HELD, REMOVAL_PENDING},
    remove_finalizer,
};

use super::{
    Turn,
    bundle::{self, Keep, Terms},
    status::describe_failure,
};
use crate::{
    exchange::Notice,
    state::{Member, Source},
};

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
        _ => match what_stays(turn).await? {
            Ok(keep) => (keep, false),
            Err(hold) => return show_pending(turn, hold.condition()).await,
        },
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
    let is_explained =
        conditions::find(&work.status.conditions, REMOVAL_PENDING).is_some_and(|it| it.reason != DELETION_HELD);
    let (reason, message) = match (fault, parting) {
        (Some(fault), _) | (None, Parting::Failed(fault)) => ("RemovalFailed", fault),
        _ if is_explained => return Ok(Outcome::Done),
        _ if !member.cluster.is_ready() => ("ClusterNotReady", "Waiting for the cluster to be ready.".into()),
        _ if exchange.attempts >= QUIET_ATTEMPTS => ("WaitingForAgent", "The edge agent has yet to finish.".into()),
        _ => return show_pending(turn, None).await,
    };
    show_pending(turn, Some(Condition::new(REMOVAL_PENDING, true, reason, message))).await
}

/// Sets or removes the Work's `RemovalPending` condition.
pub(super) async fn show_pending(turn: &Turn<'_>, pending: Option<Condition>) -> Result<Outcome, Error> {
    let (work, mut status) = (turn.work, turn.work.status.clone());
    let has_changed = match pending {
        Some(pending) => {
            conditions::set(&mut status.conditions, pending.observing(work.object.generation()), Time::now())
        }
        None => conditions::remove(&mut status.conditions, REMOVAL_PENDING),
    };
    if has_changed {
        flotilla_work::publish(&turn.source.cx, work, turn.member.name(), status).await?;
    }
    Ok(Outcome::Done)
}

/// What the agent is to leave on the member, unless the deletion is held.
async fn what_stays(&Turn { source, member, work }: &Turn<'_>) -> Result<Result<Keep, Hold>, Error> {
    let (hub, is_unjoining) = (&source.cx.hub, member.object.is_deleting());
    let reason = Reason::of(hub, work, &member.object).await?;
    let targets = || work.manifests.iter().map(|manifest| &manifest.target);
    let keep = match reason {
        Reason::Successor | Reason::Uninstall => Keep::ForSuccessor,
        // A deletion cannot tell an agent to leave the marks on only some objects.
        _ if targets().any(|target| reason.keeps(target)) => Keep::ForSuccessor,
        _ if work.preserves => Keep::Everything,
        // Unjoining deletes Works behind the back of their bindings, so nobody has brought the wish up to date.
        _ if is_unjoining && flotilla_work::does_policy_preserve(hub, work).await? => Keep::Everything,
        _ if is_unjoining && targets().any(|target| target.is_namespace()) => Keep::Namespaces,
        _ => Keep::Nothing,
    };
    if keep.is_everything() {
        source.guard.finish(work.key());
    }
    let mut deleted = targets().filter(|target| !keep.covers(target));
    Ok(deleted.try_for_each(|target| admit(source, member, work, &reason, target)).map(|()| keep))
}

/// Asks the guard whether the object of `target` may be deleted.
pub(super) fn admit(
    source: &Source,
    member: &Member,
    work: &WorkView,
    reason: &Reason,
    target: &Target,
) -> Result<(), Hold> {
    source.guard.admit(&member.cluster, work, reason, &format!("{} {target}", work.object.uid()))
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
