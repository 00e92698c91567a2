//! The one place where the agent deletes objects on the member, or lets go of them.

use std::time::Duration;

use flotilla_apply::{Contents, Target};
use flotilla_edge::annotations;
use flotilla_informer::Object;
use flotilla_runtime::Priority;

use crate::{Agent, Work, claims::Claim};

/// How long a Namespace or CRD waits for the works of what it holds to follow it into deletion.
const CONTENTS_GRACE: Duration = Duration::from_secs(20);

/// Ends claims of one work.
pub(crate) struct Removal<'a> {
    pub agent: &'a Agent,
    pub work: &'a Work,
    /// How long this has been tried.
    pub waited: Duration,
}

/// Why a claim remains.
pub(crate) enum Hindrance {
    Failure(String),
    Wait(String),
}

impl From<flotilla_apply::Error> for Hindrance {
    fn from(error: flotilla_apply::Error) -> Self {
        Self::Failure(error.to_string())
    }
}

impl Removal<'_> {
    /// Ends each claim, deleting its object unless it is an orphan. Namespaces and CRDs go only when all else has.
    pub(crate) async fn end(&self, claims: Vec<Claim>) -> Result<(), Hindrance> {
        let (containers, others): (Vec<_>, Vec<_>) =
            claims.into_iter().partition(|claim| claim.target().is_container());
        for group in [others, containers] {
            let mut outcome = Ok(());
            for claim in group {
                outcome = outcome.and(self.end_one(&claim).await);
            }
            outcome?;
        }
        Ok(())
    }

    async fn end_one(&self, claim: &Claim) -> Result<(), Hindrance> {
        let (member, target, work) = (&self.agent.member, claim.target(), claim.marks.work());
        let hands_over = claim.orphan && self.work.metadata.annotation(annotations::HAND_OVER) == Some("true");
        if !hands_over && let Some(object) = flotilla_apply::find(member, &target, claim.marks.owner(&work)).await? {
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
            return Err(Hindrance::Wait(format!("{target} waits for its finalizers")));
        }
        self.wake(self.agent.claims.lock().give_up(self.work.id(), &target));
        Ok(())
    }

    /// Looking and giving up are one step, so that of two works that go together, one is the last.
    fn leave_to_another(&self, target: &Target, object: &Object) -> bool {
        let (id, mut claims) = (self.work.id(), self.agent.claims.lock());
        let is_shared = claims.on(target).iter().any(|(other, claim)| *other != id && claim.marks.are_on(object));
        if is_shared {
            self.wake(claims.give_up(id, target));
        }
        is_shared
    }

    async fn lingers(&self, claim: &Claim, target: &Target) -> Result<bool, Hindrance> {
        match flotilla_apply::read(&self.agent.member, target).await {
            Err(error) if matches!(error.cause(), flotilla_apply::Cause::NotServed(_)) => Ok(false),
            Err(_) if !claim.applied && claim.receipt.is_none() => Ok(false),
            read => Ok(read?.is_some_and(|object| claim.marks.are_on(&object))),
        }
    }

    /// Whether deleting the object would take along one that is to stay.
    async fn must_spare(&self, container: &Object) -> Result<bool, Hindrance> {
        let reason = match flotilla_apply::contents(&self.agent.member, container).await? {
            Contents::Hidden(gvk) => format!("it may hold objects of {gvk}, which is forbidden to list"),
            Contents::Known(contents) => {
                match (contents.iter().find(|held| !self.is_leaving(held)), contents.first()) {
                    (Some(staying), _) => format!("deleting it would also delete {staying}"),
                    (None, Some(leaving)) => {
                        return Err(Hindrance::Wait(format!("{container} waits for {leaving} to go")));
                    }
                    (None, None) => return Ok(false),
                }
            }
        };
        tracing::warn!(object = %container, reason, "left on the member, no longer managed");
        Ok(true)
    }

    /// Whether another work is removing the object, or may yet turn out to.
    fn is_leaving(&self, object: &Object) -> bool {
        let claims = self.agent.claims.lock();
        let others = claims.on(&object.into()).into_iter().filter(|(id, _)| *id != self.work.id());
        let mut others = others.filter_map(|(id, _)| self.agent.works.get(id).ok());
        others.any(|work| work.metadata.is_deleting() || self.waited < CONTENTS_GRACE)
    }

    fn wake(&self, works: Vec<String>) {
        for id in works {
            self.agent.queue.add(id, Priority::Normal);
        }
    }
}
