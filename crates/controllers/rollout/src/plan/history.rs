//! The changes of a rollout's status by which one revision takes another's place.

use flotilla_api::{
    Time, conditions,
    rollout::{Failure, Pin, REQUEST_REFUSED, RevisionRecord, RolloutStatus},
};

/// How many revisions are kept beyond those that are in use.
const KEPT: usize = 5;

/// The number for a new revision.
pub(crate) fn next_number(status: &RolloutStatus) -> i64 {
    status.revisions.iter().map(|record| record.revision).max().unwrap_or(0).saturating_add(1)
}

/// Makes a new revision the target. Clusters keep what they have until their turn comes.
pub(crate) fn begin(status: &mut RolloutStatus, record: RevisionRecord) {
    retarget(status, record.revision);
    status.revisions.push(record);
    if status.stable == 0 {
        make_stable(status, status.target);
    }
    let in_use = Vec::from_iter(status.revisions_in_use());
    let recent = Vec::from_iter(status.revisions.iter().rev().take(KEPT).map(|record| record.revision));
    status.revisions.retain(|record| in_use.contains(&record.revision) || recent.contains(&record.revision));
}

/// The templates are as in the stable revision again, so that goes to all clusters at once.
pub(crate) fn revert(status: &mut RolloutStatus, now: Time) {
    retarget(status, status.stable);
    unpin(status, now);
}

/// Makes the target revision stable. `clusters`, which have not proved it, are watched until they are healthy on it.
pub(crate) fn complete(status: &mut RolloutStatus, clusters: Vec<String>, now: Time) {
    retarget(status, status.target);
    jump_to(status, status.target, clusters, now);
}

/// Bars the target revision, and returns the clusters to the stable one if `failure` says so.
pub(crate) fn fail(status: &mut RolloutStatus, failure: Failure) {
    if failure.rolled_back {
        unpin(status, failure.at);
        status.approvals.clear();
    }
    let target = status.target;
    for record in status.revisions.iter_mut().filter(|record| record.revision == target) {
        record.failure.clone_from(&failure.message);
    }
    status.failure = Some(failure);
}

/// Gives `revision` to all clusters at once. `clusters` are then watched until they are healthy on it.
pub(crate) fn jump_to(status: &mut RolloutStatus, revision: i64, clusters: Vec<String>, now: Time) {
    make_stable(status, revision);
    status.pins = vec![Pin { clusters, ..Pin::default() }];
    unpin(status, now);
}

/// Moves all pins to the stable revision. They stay until their clusters are healthy on it.
fn unpin(status: &mut RolloutStatus, now: Time) {
    let mut clusters: Vec<_> = status.pins.drain(..).flat_map(|pin| pin.clusters).collect();
    clusters.sort();
    if !clusters.is_empty() {
        status.pins.push(Pin { revision: status.stable, clusters, since: Some(now), ..Pin::default() });
    }
}

fn retarget(status: &mut RolloutStatus, revision: i64) {
    (status.target, status.failure) = (revision, None);
    status.approvals.clear();
    conditions::remove(&mut status.conditions, REQUEST_REFUSED);
}

fn make_stable(status: &mut RolloutStatus, revision: i64) {
    status.stable = revision;
    for record in status.revisions.iter_mut().filter(|record| record.revision == revision) {
        record.was_stable = true;
    }
}
