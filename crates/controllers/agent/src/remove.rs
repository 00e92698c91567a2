//! The one place where the agent deletes objects on the member, or releases them.

use std::{convert::Infallible, time::Duration};

use flotilla_apply::{Cause, Disposal, Error, Target};
use flotilla_edge::annotations;
use flotilla_informer::Object;
use flotilla_runtime::Priority;

use crate::{claims::Claim, state::Agent, work::ManifestWork};

/// Why a claim remains. The agent holds no deletion: its source does.
pub(crate) type Blocked = flotilla_apply::Blocked<Infallible>;

/// Ends the claim, and deletes its object unless that is an orphan. `waited` is how long this has been tried.
pub(crate) async fn remove(agent: &Agent, work: &ManifestWork, claim: &Claim, waited: Duration) -> Result<(), Blocked> {
    let (member, target, hub_work) = (&agent.member, claim.target(), claim.ownership.work());
    let hands_over = claim.orphan && work.metadata.annotation(annotations::HAND_OVER) == Some("true");
    if !hands_over && let Some(object) = flotilla_apply::find(member, &target, claim.ownership.owner(&hub_work)).await?
    {
        if leave_to_another(agent, work.id(), &target, &object) {
            return Ok(());
        }
        if claim.orphan || must_spare(agent, work.id(), &object, waited).await? {
            flotilla_apply::release(member, &object).await?;
        } else {
            flotilla_apply::delete(member, &object).await?;
            tracing::info!(object = %target, work = ?work.metadata.name, "deleted");
        }
    }
    // As on a Push member, flotilla's Works do not wait for an object's finalizers.
    if !claim.orphan && !work.is_flotillas() && lingers(agent, claim, &target).await? {
        return Err(Blocked::Waiting(format!("{target} waits for its finalizers")));
    }
    enqueue(agent, agent.claims.lock().give_up(work.id(), &target));
    Ok(())
}

/// Checking and giving up are one step, so that of two works that go together, one is the last.
fn leave_to_another(agent: &Agent, id: &str, target: &Target, object: &Object) -> bool {
    let mut claims = agent.claims.lock();
    let is_shared = claims.on(target).iter().any(|(other, claim)| *other != id && claim.ownership.is_on(object));
    if is_shared {
        enqueue(agent, claims.give_up(id, target));
    }
    is_shared
}

async fn lingers(agent: &Agent, claim: &Claim, target: &Target) -> Result<bool, Error> {
    match flotilla_apply::read(&agent.member, target).await {
        Err(error) if matches!(error.cause(), Cause::NotServed(_)) => Ok(false),
        Err(_) if !claim.applied && claim.receipt.is_none() => Ok(false),
        read => Ok(read?.is_some_and(|object| claim.ownership.is_on(&object))),
    }
}

/// Whether deleting the object would take along one that is to stay.
async fn must_spare(agent: &Agent, id: &str, object: &Object, waited: Duration) -> Result<bool, Blocked> {
    match flotilla_apply::disposal(&agent.member, object, waited, |it| is_work_deleting(agent, id, it)).await? {
        Disposal::Delete => Ok(false),
        Disposal::Wait(message) => Err(Blocked::Waiting(message)),
        Disposal::Spare(reason) => {
            tracing::warn!(%object, reason, "left on the member, no longer managed");
            Ok(true)
        }
    }
}

/// Whether one of the other works that claim the object is being deleted. `None` if there is no other.
fn is_work_deleting(agent: &Agent, id: &str, object: &Object) -> Option<bool> {
    let claims = agent.claims.lock();
    let others = claims.on(&object.into()).into_iter().filter(|(other, _)| *other != id);
    others.filter_map(|(other, _)| agent.works.get(other).ok()).map(|work| work.metadata.is_deleting()).max()
}

fn enqueue(agent: &Agent, works: Vec<String>) {
    for id in works {
        agent.queue.add(id, Priority::Normal);
    }
}
