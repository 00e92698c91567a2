//! The works queue: gets one Work across to its agent, and the agent's answer into its status.

pub(crate) mod bundle;
mod feedback;
mod finalize;
mod plan;
mod sender;
#[cfg(test)]
mod tests;

use std::sync::Arc;

use flotilla_api::{
    ObjectKey, Time, conditions,
    work::{APPLIED, Work},
};
use flotilla_apply::Target;
use flotilla_edge::{Action, status::Status};
use flotilla_runtime::{Outcome, Result, ResultExt};
use flotilla_work::{Hold, InterpretedStatus, Reason, WorkView, conditions::REMOVAL_PENDING, identified};

use self::{
    bundle::Terms,
    feedback::ReportedObject,
    plan::{ObservedObject, Update},
    sender::Sender,
};
use crate::{exchange::Notice, keep::Keep, state::State};

pub(crate) async fn reconcile(state: Arc<State>, key: ObjectKey) -> Result<Outcome> {
    let Some(member) = state.member_of(&key) else { return Ok(Outcome::Done) };
    let Some(object) = state.works.get(&key).known()? else { return Ok(Outcome::Gone) };
    if flotilla_work::is_hub_only(&object) {
        return flotilla_work::keep_on_hub(&state.cx.hub, &object).await.map(|()| Outcome::Done);
    }
    let mut work = WorkView::read(&object)?;
    if !object.is_deleting() && !work.is_admitted() {
        // The write wakes the Work again.
        return flotilla_work::admit(&state.cx.hub, &work).await.map(|()| Outcome::Done);
    }
    bundle::seal(&mut work);
    let sender = Sender { state: &state, member: &member, work: &work };
    if object.is_deleting() { finalize::finalize(&sender).await } else { sender.deliver().await }
}

/// Whether somebody took an object out of a rendered Work. It will be put back, so the agent must not delete it.
fn awaits_rendering(work: &WorkView) -> bool {
    dropped(work).next().is_some() && work.binding().is_some() && !work.is_rendered_here()
}

/// The objects that the Work's status shows and its spec no longer lists.
fn dropped(work: &WorkView) -> impl Iterator<Item = Target> {
    let shown = work.status.manifest_statuses.iter().map(|entry| identified(&entry.identifier));
    shown.filter(|shown| !work.manifests.iter().any(|manifest| manifest.target.is_same_object(shown)))
}

impl Sender<'_> {
    async fn deliver(&self) -> Result<Outcome> {
        let Self { state, member, work } = *self;
        let is_sent = !work.is_suspended && !awaits_rendering(work);
        let hold = self.hold_on_drops(is_sent);
        if hold.is_some() || conditions::is_true(&work.status.conditions, REMOVAL_PENDING) {
            self.show_pending(hold.and_then(Hold::condition)).await?;
            return Ok(if hold.is_some() { Outcome::Done } else { Outcome::Retry });
        }
        let fault = if is_sent { self.send_spec().await? } else { None };
        let report = self.with_exchange(|exchange| exchange.report.clone());
        let (update, has_failed) = match (&fault, &report) {
            (Some(fault), _) => (Update::Unsendable(fault), false),
            (None, Some(report)) => self.interpret(report).await,
            (None, None) => (Update::Nothing, false),
        };
        if let Some(status) = plan::plan(work, update, Time::now()) {
            flotilla_work::publish(&state.cx, work, member.name(), status).await?;
        }
        if let Some(report) = report.filter(|_| !has_failed) {
            // The Work now shows the report. A later one that has come meanwhile stays.
            self.with_exchange(|exchange| exchange.report.take_if(|latest| Arc::ptr_eq(latest, &report)));
        }
        Ok(if has_failed { Outcome::Retry } else { Outcome::Done })
    }

    /// An agent deletes what a new bundle lacks, so the whole bundle waits while such a deletion is held.
    fn hold_on_drops(&self, is_sent: bool) -> Option<Hold> {
        let Self { state, work, .. } = *self;
        let mut deleted =
            dropped(work).filter(|target| is_sent && !work.preserves && !target.is_container()).peekable();
        if deleted.peek().is_none() {
            state.guard.finish(work.key());
        }
        deleted.try_for_each(|target| self.admit(&Reason::Deleted, &target)).err()
    }

    /// Sends the Work if that is due. Returns why it cannot be sent, if so.
    async fn send_spec(&self) -> Result<Option<String>> {
        let (work, version) = (self.work, self.work.object.generation());
        let applied = conditions::find(&work.status.conditions, APPLIED);
        let was_applied = applied.is_some_and(|applied| applied.is_true() && applied.observed_generation == version);
        let (is_requested, held) = self.with_exchange(|it| (it.is_requested, it.held));
        if !self.is_due(Notice::Spec(version), was_applied) {
            return Ok(None);
        }
        let action = match version {
            _ if is_requested => Action::Resync,
            1 => Action::Create,
            _ => Action::Update,
        };
        let keep = if work.preserves { Keep::Everything } else { Keep::Containers };
        let terms = Terms { action, version, keep, changes_objects: true };
        // A hub that was set back has lower versions, which an agent takes only after an unversioned spec.
        if held > version && self.is_current().await? {
            self.send_bundle(Terms { version: 0, ..terms }).await;
        }
        Ok(self.send_bundle(terms).await)
    }

    async fn is_current(&self) -> Result<bool> {
        let (cached, live) = (&self.work.object, self.state.cx.hub.get(&Work::GVK, self.work.key()).await);
        let live = live.context("cannot read the Work")?;
        Ok(live.is_some_and(|live| live.uid() == cached.uid() && live.generation() == cached.generation()))
    }

    /// Also tells whether a script or webhook failed.
    async fn interpret<'a>(&self, report: &'a Status) -> (Update<'a>, bool) {
        let (mut objects, mut has_failed) = (Vec::new(), false);
        for manifest in &self.work.manifests {
            objects.push(match feedback::read(manifest, report) {
                ReportedObject::NotYet => ObservedObject::NotYet,
                ReportedObject::Nothing => ObservedObject::Nothing,
                ReportedObject::Object { value, generation, is_current } => {
                    let interpreted =
                        InterpretedStatus::of(&self.state.cx, &self.state.interpreter, self.work, &value).await;
                    has_failed |= interpreted.has_failed;
                    // Without a status subresource, the write that reports a generation raises it by one.
                    let resource = self.state.cx.hub.discovery().resource(&manifest.target.gvk);
                    let is_inline = resource.is_ok_and(|resource| !resource.serves_status);
                    let generation_to_observe = generation.saturating_sub(is_inline.into());
                    ObservedObject::Object { interpreted, generation_to_observe, is_current }
                }
            });
        }
        (Update::Report(report, objects), has_failed)
    }
}
