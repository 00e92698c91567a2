//! The reporting queue: writes outcome, status and health into a Work's status, in one write.

use std::{sync::Arc, time::Instant};

use flotilla_api::{
    ObjectKey, Time, conditions,
    work::{APPLIED, CONTESTED, WorkStatus, contested},
};
use flotilla_informer::Object;
use flotilla_runtime::Outcome;
use flotilla_work::WorkView;

use crate::{
    observe::Look,
    record::{Record, Verdict},
    retry::{Pace, Setback},
    state::{Delivery, Destination, Error, Member},
    status::{self, Sight},
    watches::Watch,
};

/// What reporting keeps of one Work.
#[derive(Default)]
pub(crate) struct Reported {
    /// The `resourceVersion` that our last write gave it, by which that write's echo is known.
    pub(crate) version: String,
    watches: Vec<Arc<Watch>>,
    setback: Setback,
    /// Since when the member has answered no read of its objects.
    blind_since: Option<Instant>,
}

pub(crate) async fn reconcile(delivery: Arc<Delivery>, key: ObjectKey) -> Result<Outcome, Error> {
    // Read first, so that the Work and the member's objects are at least as new as what it tells of.
    let record = delivery.records.lock().get(&key).cloned();
    let (Some(work), Destination::Push(member)) = (delivery.work(&key).await?, delivery.destination_of(&key).await?)
    else {
        delivery.reported.lock().remove(&key);
        return Ok(Outcome::Done);
    };
    if delivery.halves.execution && !record.as_ref().is_some_and(|record| is_reportable(record, &work)) {
        return Ok(Outcome::Done);
    }
    let (work, record) = (WorkView::outline(&work)?, record.as_deref());
    let (sight, mut outcome) = sight(&delivery, &work, &member, record).await;
    let mut status = status::plan(&work, record, sight, Time::now());
    if let Some(record) = record {
        let contest = record.placed.iter().filter_map(|placed| placed.contest.lasts(Instant::now())).max();
        status = with_contest(&work.status, status, contest.is_some());
        // No event tells that a contest is over.
        if let (Outcome::Done, Some(remaining)) = (&outcome, contest) {
            outcome = Outcome::After(remaining);
        }
    }
    let Some(status) = status else { return Ok(outcome) };
    let written = flotilla_work::publish(&delivery.cx, &work, member.name(), status).await?;
    if let Some(stored) = written {
        delivery.reported.lock().entry(key).or_default().version = stored.resource_version().into();
    }
    Ok(outcome)
}

/// `planned` with the condition `Contested` or without it. `None` means that `stored` is right.
fn with_contest(stored: &WorkStatus, planned: Option<WorkStatus>, is_contested: bool) -> Option<WorkStatus> {
    if conditions::is_true(&stored.conditions, CONTESTED) == is_contested {
        return planned;
    }
    let mut status = planned.unwrap_or_else(|| stored.clone());
    match is_contested {
        true => conditions::set(&mut status.conditions, contested(), Time::now()),
        false => conditions::remove(&mut status.conditions, CONTESTED),
    };
    Some(status)
}

/// Whether execution has something to say about this state of the Work. If not, it will.
fn is_reportable(record: &Record, work: &Object) -> bool {
    let is_current = record.uid == work.uid() && record.generation == work.generation();
    is_current && record.verdict != Verdict::Imminent && !record.is_finalized
}

async fn sight(delivery: &Delivery, work: &WorkView, member: &Member, record: Option<&Record>) -> (Sight, Outcome) {
    // When another process executes, its first word comes first, or the two writes would conflict.
    let is_begun = record.is_some() || conditions::find(&work.status.conditions, APPLIED).is_some();
    if !delivery.halves.work_status || !is_begun {
        return (Sight::NotOurs, Outcome::Done);
    }
    if work.object.is_deleting() || !member.cluster.is_ready() {
        return (Sight::Blind, Outcome::Done);
    }
    let Ok(server) = delivery.cx.members.get(member.name()).await else {
        return (Sight::Blind, Outcome::Retry);
    };
    let look = Look::take(delivery, work, &server, record).await;
    let mut reported = delivery.reported.lock();
    let reported = reported.entry(work.key().clone()).or_default();
    reported.watches = look.watches;
    if !look.must_repeat {
        (reported.setback, reported.blind_since) = (Setback::default(), None);
        return (Sight::Seen(look.observation), Outcome::Done);
    }
    reported.blind_since = look.is_blind.then(|| reported.blind_since.unwrap_or_else(Instant::now));
    // An outage soon shows in the Cluster. If that stays Ready, the last report must not pass for the present one.
    let settings = &delivery.cx.settings;
    let patience = settings.cluster_failure_threshold + 2 * settings.cluster_status_update_frequency;
    let is_blind = reported.blind_since.is_some_and(|since| since.elapsed() < patience);
    let sight = if is_blind { Sight::Blind } else { Sight::Seen(look.observation) };
    (sight, Outcome::After(reported.setback.count(Pace::PATIENT)))
}
