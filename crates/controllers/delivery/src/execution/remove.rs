//! The one place where objects are deleted on a Push member, or released.

use std::time::Instant;

use flotilla_apply::{Blocked, Cause, Disposal, Error, Remover, Target, remove_all};
use flotilla_informer::{Client, Object};
use flotilla_work::{Hold, Manifest, Reason, WorkView};

use super::{plan::Removed, state::Execution};
use crate::{
    inputs::PushCluster,
    metrics,
    record::{BlockedReason, WorkRecord},
};

/// Removes objects of one Work from its member.
pub(super) struct Removal<'a> {
    pub state: &'a Execution,
    pub work: &'a WorkView,
    pub record: &'a WorkRecord,
    pub member: &'a PushCluster,
    pub client: &'a Client,
    pub reason: &'a Reason,
}

impl<'a> Remover for Removal<'a> {
    /// An object, with its manifest unless the Work has dropped it.
    type Item = (&'a Target, Option<&'a Manifest>);
    type Hold = Hold;

    fn target((target, _): &Self::Item) -> Target {
        Target::clone(target)
    }

    async fn remove(&self, &(target, manifest): &Self::Item) -> Result<(), Blocked<Hold>> {
        let Some(object) = flotilla_apply::find(self.client, target, self.work.owner(manifest)).await? else {
            return Ok(());
        };
        if self.work.preserves || (target.is_namespace() && self.member.object.is_deleting()) {
            return Ok(self.release(target, &object).await?);
        }
        let waited = self.record.retries.age(Instant::now());
        match flotilla_apply::disposal(self.client, &object, waited, |held| self.is_work_deleting(held)).await? {
            Disposal::Wait(message) => return Err(Blocked::Waiting(message)),
            Disposal::Spare(reason) => {
                self.release(target, &object).await?;
                let message = format!("{target} is left on the member, no longer managed: {reason}.");
                self.state.inputs.cx.events.warning(&self.member.object, "DeletionSkipped", message);
            }
            Disposal::Delete => {
                let admitted = self.state.guard.admit(&self.member.cluster, self.work, self.reason, object.uid());
                admitted.map_err(Blocked::Held)?;
                self.delete(target, &object).await?;
            }
        }
        Ok(())
    }
}

impl<'a> Removal<'a> {
    /// Removes the objects of `manifests` and the record's dropped ones, apart from those that the reason keeps.
    pub(super) async fn run(&self, manifests: &'a [Manifest]) -> Removed {
        let mut items = Vec::from_iter(manifests.iter().map(|manifest| (&manifest.target, Some(manifest))));
        items.extend(self.record.dropped.iter().map(|target| (target, None)));
        items.retain(|(target, _)| !self.reason.keeps(target));
        let (remaining, blocked) = remove_all(self, &items).await;
        let dropped = remaining.into_iter().filter(|(_, manifest)| manifest.is_none()).map(Self::target).collect();
        let blocked = blocked.map(|blocked| match blocked {
            Blocked::Failed(error) => BlockedReason::Failure(error.to_string()),
            Blocked::Waiting(message) => BlockedReason::Contents(format!("{message}.")),
            Blocked::Held(hold) => BlockedReason::Held(hold),
        });
        Removed { dropped, blocked }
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
