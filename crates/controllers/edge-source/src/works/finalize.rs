//! Ends a Work that is being deleted.
//!
//! An agent goes by the delete option of the last bundle that it applied. Where that may not be the one wanted now, a
//! final bundle goes first, which changes no object. The finalizer stays until the agent reports `Deleted`.

use flotilla_api::{Condition, ConditionStatus, conditions, keys, work::APPLIED};
use flotilla_edge::{
    Action,
    status::{AVAILABLE, Status},
};
use flotilla_runtime::{Outcome, Result};
use flotilla_work::{
    Hold, Reason, WorkView,
    conditions::{DELETION_HELD, REMOVAL_PENDING},
    remove_finalizer,
};

use super::{
    bundle::{self, Terms},
    plan::describe_failure,
    sender::Sender,
};
use crate::{exchange::Notice, keep::Keep};

/// After this many attempts without an answer, the Work says what it waits for.
const QUIET_ATTEMPTS: u32 = 3;

pub(super) async fn finalize(sender: &Sender<'_>) -> Result<Outcome> {
    let Sender { state, member, work } = *sender;
    if !work.object.has_finalizer(keys::WORK_FINALIZER) {
        return Ok(Outcome::Done);
    }
    let exchange = sender.with_exchange(|exchange| exchange.clone());
    if exchange.is_deleted {
        return remove_finalizer(&state.cx.hub, work).await.map(|()| Outcome::Done);
    }
    let is_flotillas = state.with_peer(member, |peer| peer.is_flotillas());
    let (keep, is_decided) = match exchange.notice {
        Some(Notice::Deletion(keep)) if keep.is_everything() || !work.preserves => (keep, true),
        _ => match what_stays(sender).await? {
            Ok(keep) => (keep, false),
            Err(hold) => return sender.show_pending(hold.condition()).await,
        },
    };
    // Keeping gets the higher version, so an answer to a bundle that deletes never passes for one that keeps.
    let version = work.object.generation().saturating_add(keep.is_everything().into());
    let final_bundle = match exchange.report.as_deref() {
        _ if is_decided || !needs_final_bundle(work, keep, is_flotillas) => FinalBundle::Done,
        Some(report) => final_bundle(report, version, is_flotillas),
        None => FinalBundle::Awaited,
    };
    let mut fault = None;
    if final_bundle == FinalBundle::Done {
        if sender.is_due(Notice::Deletion(keep), false) {
            let known = Some((work.key(), work.object.generation()));
            fault = sender.send(&bundle::deletion(work.object.uid(), known, keep)).await;
        }
    } else if sender.is_due(Notice::Spec(version), false) {
        fault = sender.send_bundle(Terms { action: Action::Update, version, keep, changes_objects: false }).await;
    }
    let is_explained =
        conditions::find(&work.status.conditions, REMOVAL_PENDING).is_some_and(|it| it.reason != DELETION_HELD);
    let (reason, message) = match (fault, final_bundle) {
        (Some(fault), _) | (None, FinalBundle::Failed(fault)) => ("RemovalFailed", fault),
        _ if is_explained => return Ok(Outcome::Done),
        _ if !member.cluster.is_ready() => ("ClusterNotReady", "Waiting for the cluster to be ready.".into()),
        _ if exchange.attempts >= QUIET_ATTEMPTS => ("WaitingForAgent", "The edge agent has yet to finish.".into()),
        _ => return sender.show_pending(None).await,
    };
    sender.show_pending(Some(Condition::new(REMOVAL_PENDING, true, reason, message))).await
}

/// What the agent is to leave on the member, unless the deletion is held.
async fn what_stays(sender: &Sender<'_>) -> Result<Result<Keep, Hold>> {
    let Sender { state, member, work } = *sender;
    let (hub, is_unjoining) = (&state.cx.hub, member.object.is_deleting());
    let reason = Reason::of(&state.cx, work, &member.object).await?;
    let targets = || work.manifests.iter().map(|manifest| &manifest.target);
    let keep = match reason {
        Reason::Successor | Reason::Uninstall => Keep::ForSuccessor,
        // A deletion cannot tell an agent to leave the annotations on only some objects.
        _ if targets().any(|target| reason.keeps(target)) => Keep::ForSuccessor,
        _ if work.preserves => Keep::Everything,
        // Unjoining deletes Works without their bindings, so nobody has brought the preserve flag up to date.
        _ if is_unjoining && flotilla_work::does_policy_preserve(hub, work).await? => Keep::Everything,
        _ if is_unjoining && targets().any(|target| target.is_namespace()) => Keep::Namespaces,
        _ => Keep::Nothing,
    };
    if keep.is_everything() {
        state.guard.finish(work.key());
    }
    let mut deleted = targets().filter(|target| !keep.covers(target));
    Ok(deleted.try_for_each(|target| sender.admit(&reason, target)).map(|()| keep))
}

/// Whether the agent's delete option has to be set before the deletion.
pub(super) fn needs_final_bundle(work: &WorkView, keep: Keep, is_flotillas: bool) -> bool {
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
pub(super) enum FinalBundle {
    Awaited,
    Failed(String),
    Done,
}

/// A failure does no harm where the object does not exist, or the deletion itself says what stays.
pub(super) fn final_bundle(report: &Status, version: i64, is_flotillas: bool) -> FinalBundle {
    let Some(answer) = conditions::find(&report.conditions, APPLIED).filter(|it| it.observed_generation >= version)
    else {
        return FinalBundle::Awaited;
    };
    let is_harmless = |entry: &flotilla_edge::status::ResourceStatus| {
        conditions::is_true(&entry.conditions, APPLIED)
            || conditions::find(&entry.conditions, AVAILABLE).is_some_and(|it| it.status == ConditionStatus::False)
    };
    let all_harmless = !report.resource_status.is_empty() && report.resource_status.iter().all(is_harmless);
    if answer.is_true() || is_flotillas || all_harmless {
        FinalBundle::Done
    } else {
        FinalBundle::Failed(describe_failure(report, answer))
    }
}
