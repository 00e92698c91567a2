//! The one place where objects are deleted on a Push or Pull member, or released.

use std::time::Instant;

use flotilla_apply::{Blocked, Cause, Disposal, Error, Owner, Target, remove_all};
use flotilla_informer::Object;
use flotilla_work::{Hold, Manifest, Review};

use super::{plan::Removed, state::OnMember};
use crate::{metrics, record::BlockedReason};

impl OnMember<'_> {
    /// Removes the objects of `manifests` and the record's dropped ones, apart from those that the reason keeps.
    pub(super) async fn remove(&self, manifests: &[Manifest], review: &Review) -> Removed {
        let mut items = Vec::from_iter(manifests.iter().map(|manifest| (&manifest.target, Some(manifest))));
        items.extend(self.record.dropped.iter().map(|target| (target, None)));
        items.retain(|(target, _)| !review.reason.keeps(target));
        let remove = |target, manifest| self.remove_one(target, self.work.owner(manifest), review);
        let (remaining, blocked) = remove_all(&items, |it| it.0.is_container(), |it| remove(it.0, it.1)).await;
        let dropped = remaining.into_iter().filter(|(_, manifest)| manifest.is_none()).map(|it| it.0.clone()).collect();
        let blocked = blocked.map(|blocked| match blocked {
            Blocked::Failed(error) => BlockedReason::Failure(error.to_string()),
            Blocked::Waiting(message) => BlockedReason::Contents(format!("{message}.")),
            Blocked::Held(hold) => BlockedReason::Held(hold),
        });
        Removed { dropped, blocked }
    }

    async fn remove_one(&self, target: &Target, owner: Owner<'_>, review: &Review) -> Result<(), Blocked<Hold>> {
        let Some(object) = flotilla_apply::find(self.client, target, owner).await? else { return Ok(()) };
        if self.work.preserves || (target.is_namespace() && self.member.object.is_deleting()) {
            return Ok(self.release(target, &object).await?);
        }
        let waited = self.record.retries.age(Instant::now());
        match flotilla_apply::disposal(self.client, &object, waited, |held| self.is_work_deleting(held)).await? {
            Disposal::Wait(message) => return Err(Blocked::Waiting(message)),
            Disposal::Spare(why) => {
                self.release(target, &object).await?;
                let message = format!("{target} is left on the member, no longer managed: {why}.");
                self.state.inputs.cx.events.warning(&self.member.object, "DeletionSkipped", message);
            }
            Disposal::Delete => {
                if let Some(hold) = review.hold.filter(|_| !self.work.is_released()) {
                    return Err(Blocked::Held(hold));
                }
                let admitted = self.state.guard.admit(&self.member.cluster, self.work, &review.reason, object.uid());
                admitted.map_err(Blocked::Held)?;
                self.delete(target, &object).await?;
            }
        }
        Ok(())
    }

    /// Whether the object's Work is being deleted. `None` unless that is another Work of this member.
    fn is_work_deleting(&self, object: &Object) -> Option<bool> {
        let ours = self.work.key();
        let key = flotilla_apply::work_of(object).filter(|key| key != ours && key.namespace() == ours.namespace())?;
        Some(self.state.inputs.works.get(&key).found()?.is_deleting())
    }

    async fn delete(&self, target: &Target, object: &Object) -> Result<(), Error> {
        let result = flotilla_apply::delete(self.client, object).await;
        metrics::count_deletion(self.member.name(), target, result.is_ok());
        match &result {
            Ok(()) => {
                tracing::info!(cluster = self.member.name(), object = %target, work = %self.work.key(), "deleted")
            }
            // A deletion whose answer was lost may have happened.
            Err(error) if matches!(error.cause(), Cause::Failed(_)) => {}
            Err(_) => self.state.guard.refund(&self.member.cluster, object.uid()),
        }
        result
    }

    async fn release(&self, target: &Target, object: &Object) -> Result<(), Error> {
        let result = flotilla_apply::release(self.client, object).await;
        metrics::count_update(self.member.name(), target, result.is_ok().then_some(true));
        result
    }
}
