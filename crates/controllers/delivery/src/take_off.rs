//! The one place where objects are deleted on a member, or released.

use std::{sync::Arc, time::Duration};

use flotilla_apply::{Cause, Contents, Owner, Target};
use flotilla_informer::{Client, Object};
use flotilla_work::{Manifest, Reason, WorkView};

use crate::{
    metrics,
    record::Hindrance,
    state::{Delivery, Member},
};

/// How often an object is read again when it changes between the read and the write.
const ATTEMPTS: usize = 3;
/// How long a Namespace or CRD waits for the Works of what it holds to follow it into deletion.
const CONTENTS_GRACE: Duration = Duration::from_secs(20);

/// Takes objects of one Work off its member.
pub(crate) struct Removal<'a> {
    pub(crate) delivery: &'a Delivery,
    pub(crate) work: &'a WorkView,
    pub(crate) member: &'a Member,
    pub(crate) server: &'a Client,
    pub(crate) reason: &'a Reason,
    /// How long this has been tried.
    pub(crate) waited: Duration,
}

/// What becomes of one object.
enum Fate {
    Delete,
    Release,
    /// Released instead of deleted, for this reason.
    Spare(String),
    Wait(Hindrance),
}

impl Removal<'_> {
    /// Removes the objects of `manifests` and of `dropped`, where only those that remain are left.
    ///
    /// Namespaces and CRDs go last, and only when all else has gone.
    pub(crate) async fn take_off(&self, manifests: &[Manifest], dropped: &mut Vec<Target>) -> Result<(), Hindrance> {
        let unlisted = dropped.clone();
        let listed = manifests.iter().map(|manifest| (&manifest.target, Some(manifest)));
        let all = listed.chain(unlisted.iter().map(|target| (target, None)));
        dropped.retain(|target| !self.reason.keeps(target));
        let all = all.filter(|(target, _)| !self.reason.keeps(target));
        let (containers, others): (Vec<_>, Vec<_>) = all.partition(|(target, _)| target.is_container());
        for group in [others, containers] {
            let mut hindrances = Vec::new();
            for (target, manifest) in group {
                match self.remove(target, self.work.owner(manifest)).await {
                    Ok(()) => dropped.retain(|dropped| dropped != target),
                    Err(hindrance) => hindrances.push(hindrance),
                }
            }
            // A failure is retried on a timer and a held deletion is not, so the failure has to show.
            if let Some(hindrance) =
                hindrances.into_iter().min_by_key(|hindrance| matches!(hindrance, Hindrance::Held(_)))
            {
                return Err(hindrance);
            }
        }
        Ok(())
    }

    async fn remove(&self, target: &Target, owner: Owner<'_>) -> Result<(), Hindrance> {
        let mut result = self.attempt(target, owner).await;
        for _ in 1..ATTEMPTS {
            if result.as_ref().is_err_and(|error| matches!(error.cause(), Cause::Changed)) {
                result = self.attempt(target, owner).await;
            }
        }
        result.map_err(|error| Hindrance::Failure(error.to_string()))?.map_or(Ok(()), Err)
    }

    async fn attempt(&self, target: &Target, owner: Owner<'_>) -> Result<Option<Hindrance>, flotilla_apply::Error> {
        let Some(object) = flotilla_apply::find(self.server, target, owner).await? else {
            return Ok(None);
        };
        match self.fate(target, &object).await? {
            Fate::Wait(hindrance) => return Ok(Some(hindrance)),
            Fate::Release => self.release(target, &object).await?,
            Fate::Spare(reason) => {
                self.release(target, &object).await?;
                let message = format!("{target} is left on the member, no longer managed: {reason}.");
                self.delivery.cx.events.warning(&self.member.object, "DeletionSkipped", message);
            }
            Fate::Delete => match self.delivery.guard.admit(&self.member.cluster, self.work, self.reason, object.uid())
            {
                Ok(()) => self.delete(target, &object).await?,
                Err(hold) => return Ok(Some(Hindrance::Held(hold))),
            },
        }
        Ok(None)
    }

    async fn fate(&self, target: &Target, object: &Object) -> Result<Fate, flotilla_apply::Error> {
        if self.work.preserves || (target.is_namespace() && self.member.object.is_deleting()) {
            return Ok(Fate::Release);
        }
        let contents = match flotilla_apply::contents(self.server, object).await? {
            Contents::Known(contents) => contents,
            Contents::Hidden(gvk) => {
                return Ok(Fate::Spare(format!("it may hold objects of {gvk}, which is forbidden to list")));
            }
        };
        if let Some(staying) = contents.iter().find(|held| !self.is_leaving(held))
            && self.is_still_there(staying).await
        {
            return Ok(Fate::Spare(format!("deleting it would also delete {staying}")));
        }
        Ok(match contents.first() {
            Some(leaving) => Fate::Wait(Hindrance::Contents(format!("{target} waits for {leaving} to go."))),
            None => Fate::Delete,
        })
    }

    /// Listing a container takes long enough for an object and its Work to go meanwhile, and sparing is final.
    async fn is_still_there(&self, object: &Object) -> bool {
        matches!(self.server.get(object.gvk(), object.key()).await, Ok(Some(live)) if !live.is_deleting())
    }

    /// Whether another Work is removing the object, or may yet turn out to. Its own Work decides
    /// whether it is preserved or held, so its container must not go first.
    fn is_leaving(&self, object: &Arc<Object>) -> bool {
        let work = flotilla_apply::work_of(object).and_then(|work| self.delivery.works.get(&work).found());
        let work = work.filter(|work| work.key() != self.work.key() && work.namespace() == self.work.key().namespace());
        work.is_some_and(|work| work.is_deleting() || self.waited < CONTENTS_GRACE)
    }

    async fn delete(&self, target: &Target, object: &Object) -> Result<(), flotilla_apply::Error> {
        let result = flotilla_apply::delete(self.server, object).await;
        metrics::count_deletion(self.member.name(), target, result.is_ok());
        match &result {
            Ok(()) => {
                tracing::info!(cluster = self.member.name(), object = %target, work = %self.work.key(), "deleted")
            }
            // A deletion whose answer was lost may have happened.
            Err(error) if matches!(error.cause(), Cause::Failed(_)) => {}
            Err(_) => self.delivery.guard.refund(&self.member.cluster, object.uid()),
        }
        result
    }

    async fn release(&self, target: &Target, object: &Object) -> Result<(), flotilla_apply::Error> {
        let result = flotilla_apply::release(self.server, object).await;
        metrics::count_update(self.member.name(), target, result.is_ok().then_some(true));
        result
    }
}
