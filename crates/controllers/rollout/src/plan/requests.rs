//! Undo, retry and promote.

use flotilla_api::{
    Time,
    rollout::{Action, Failure, Pin, Request, RolloutStatus},
};

use super::history;

/// The revision that `request` would return to, if that is not the stable one.
pub(crate) fn earlier_revision(status: &RolloutStatus, request: &Request) -> Result<Option<i64>, String> {
    let was_stable = status.revisions.iter().filter(|record| record.was_stable).map(|record| record.revision);
    let mut earlier = was_stable.filter(|revision| *revision != status.stable);
    match request.to_revision {
        _ if request.action != Action::Undo => Ok(None),
        0 if status.holds_edits() => Ok(None),
        0 => earlier.rfind(|it| *it < status.stable).map(Some).ok_or("no earlier stable revision is stored".into()),
        named if named == status.stable => Ok(None),
        named if earlier.any(|revision| revision == named) => Ok(Some(named)),
        named => Err(format!("revision {named} is not stored, or has never been stable")),
    }
}

/// Carries `request` out, or says why not. `clusters` are all that have a covered template.
pub(crate) fn apply(
    status: &mut RolloutStatus,
    request: &Request,
    clusters: Vec<String>,
    now: Time,
) -> Result<(), String> {
    let (stable, target) = (status.stable, status.target);
    if request.revision != target {
        return Err(format!("it was about revision {}, and the target is now {target}", request.revision));
    }
    let undone = Failure {
        reason: "Undone".into(),
        message: format!("revision {target} was undone"),
        at: now,
        rolled_back: true,
        ..Failure::default()
    };
    match (request.action, earlier_revision(status, request)?) {
        (_, Some(earlier)) if earlier != target => {
            history::jump_to(status, earlier, clusters, now);
            history::fail(status, undone);
        }
        (_, None) if !status.holds_edits() => {
            return Err(format!("revision {stable} is stable, and none is under way"));
        }
        (Action::Undo, None) if status.failure.as_ref().is_some_and(|failure| failure.rolled_back) => {
            return Err(format!("the clusters are back on revision {stable} already; name a revision to go further"));
        }
        (Action::Undo, None) => history::fail(
            status,
            status.failure.clone().map_or(undone, |it| Failure { rolled_back: true, at: now, ..it }),
        ),
        (Action::Retry, _) => {
            status.failure.take().ok_or(format!("revision {target} has not failed"))?;
            // Without a start, a pin is taken up again with new clocks.
            for pin in status.pins.iter_mut().filter(|pin| pin.revision == target) {
                let again = Pin {
                    revision: target,
                    clusters: pin.clusters.clone(),
                    stage: pin.stage.clone(),
                    ..Pin::default()
                };
                *pin = if pin.passed { Pin { unhealthy_since: None, ..pin.clone() } } else { again };
            }
        }
        // To undo an undo is to promote.
        (Action::Promote | Action::Undo, _) => history::complete(status, clusters, now),
    }
    Ok(())
}
