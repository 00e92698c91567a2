//! The one place where the agent deletes objects on the member, or releases them.

use std::{convert::Infallible, time::Duration};

use flotilla_apply::{Cause, Disposal, Error, Target};
use flotilla_edge::annotations;
use flotilla_informer::Object;
use flotilla_runtime::Priority;

use crate::{claims::Claim, state::Agent, work::ManifestWork};

/// Why a claim remains. The agent holds no deletion: its source does.
pub(crate) type Blocked = flotilla_apply::Blocked<Infallible>;

/// Ends claims of one work.
pub(crate) struct Removal<'a> {
    pub agent: &'a Agent,
    pub work: &'a ManifestWork,
    /// How long this has been tried.
    pub waited: Duration,
}

impl Removal<'_> {
    /// Ends the claim, and deletes its object unless that is an orphan.
    pub(crate) async fn remove(&self, claim: &Claim) -> Result<(), Blocked> {
        let (member, target, work) = (&self.agent.member, claim.target(), claim.ownership.work());
        let hands_over = claim.orphan && self.work.metadata.annotation(annotations::HAND_OVER) == Some("true");
        if !hands_over && let Some(object) = flotilla_apply::find(member, &target, claim.ownership.owner(&work)).await?
        {
            if self.leave_to_another(&target, &object) {
                return Ok(());
            }
            if claim.orphan || self.must_spare(&object).await? {
                flotilla_apply::release(member, &object).await?;
            } else {
                flotilla_apply::delete(member, &object).await?;
                tracing::info!(object = %target, work = ?self.work.metadata.name, "deleted");
            }
        }
        // As on a Push member, flotilla's Works do not wait for an object's finalizers.
        if !claim.orphan && !self.work.is_flotillas() && self.lingers(claim, &target).await? {
            return Err(Blocked::Waiting(format!("{target} waits for its finalizers")));
        }
        self.enqueue(self.agent.claims.lock().give_up(self.work.id(), &target));
        Ok(())
    }

    /// Checking and giving up are one step, so that of two works that go together, one is the last.
    fn leave_to_another(&self, target: &Target, object: &Object) -> bool {
        let (id, mut claims) = (self.work.id(), self.agent.claims.lock());
        let is_shared = claims.on(target).iter().any(|(other, claim)| *other != id && claim.ownership.is_on(object));
        if is_shared {
            self.enqueue(claims.give_up(id, target));
        }
        is_shared
    }

    async fn lingers(&self, claim: &Claim, target: &Target) -> Result<bool, Error> {
        match flotilla_apply::read(&self.agent.member, target).await {
            Err(error) if matches!(error.cause(), Cause::NotServed(_)) => Ok(false),
            Err(_) if !claim.applied && claim.receipt.is_none() => Ok(false),
            read => Ok(read?.is_some_and(|object| claim.ownership.is_on(&object))),
        }
    }

    /// Whether deleting the object would take along one that is to stay.
    async fn must_spare(&self, object: &Object) -> Result<bool, Blocked> {
        match flotilla_apply::disposal(&self.agent.member, object, self.waited, |it| self.is_work_deleting(it)).await? {
            Disposal::Delete => Ok(false),
            Disposal::Wait(message) => Err(Blocked::Waiting(message)),
            Disposal::Spare(reason) => {
                tracing::warn!(%object, reason, "left on the member, no longer managed");
                Ok(true)
            }
        }
    }

    /// Whether one of the other works that claim the object is being deleted. `None` if there is no other.
    fn is_work_deleting(&self, object: &Object) -> Option<bool> {
        let claims = self.agent.claims.lock();
        let others = claims.on(&object.into()).into_iter().filter(|(id, _)| *id != self.work.id());
        others.filter_map(|(id, _)| self.agent.works.get(id).ok()).map(|work| work.metadata.is_deleting()).max()
    }

    fn enqueue(&self, works: Vec<String>) {
        for id in works {
            self.agent.queue.add(id, Priority::Normal);
        }
    }
}
