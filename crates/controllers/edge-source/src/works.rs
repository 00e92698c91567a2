//! The works queue: gets one Work across to its agent, and the agent's answer into its status.

pub(crate) mod bundle;
mod feedback;
mod status;
#[cfg(test)]
mod tests;
mod withdraw;

use std::{sync::Arc, time::Instant};

use flotilla_api::{
    Gvk, ObjectKey, Time, conditions, keys, names,
    work::{APPLIED, Work},
};
use flotilla_apply::Target;
use flotilla_edge::{Action, Body, PublishError, status::Status};
use flotilla_runtime::{Error, ResultExt};
use flotilla_runtime::{Outcome, Priority};
use flotilla_work::{Hold, Reading, Reason, WorkView, conditions::REMOVAL_PENDING, identified};

pub(crate) use self::bundle::Keep;
use self::{
    bundle::Terms,
    feedback::Sighting,
    status::{News, Seen},
};
use crate::{
    exchange::Notice,
    state::{Member, Source},
};

pub(crate) async fn reconcile(source: Arc<Source>, key: ObjectKey) -> Result<Outcome, Error> {
    let member = names::cluster_of(key.namespace()).and_then(|name| source.member(name));
    let (Some(member), Some(object)) = (member, source.works.get(&key).found()) else { return Ok(Outcome::Done) };
    let mut work = WorkView::read(&object)?;
    if !object.is_deleting() && !is_admitted(&work) {
        // The write wakes the Work again.
        return flotilla_work::admit(&source.cx.hub, &work).await.map(|()| Outcome::Done);
    }
    bundle::seal(&mut work);
    let turn = Turn { source: &source, member: &member, work: &work };
    if object.is_deleting() { withdraw::withdraw(&turn).await } else { turn.deliver().await }
}

fn is_admitted(work: &WorkView) -> bool {
    work.object.has_finalizer(keys::WORK_FINALIZER) && work.object.label(keys::WORK_ID).as_ref() == Some(&work.id)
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

/// One reconcile of a sealed Work.
struct Turn<'a> {
    source: &'a Source,
    member: &'a Member,
    work: &'a WorkView,
}

impl Turn<'_> {
    async fn deliver(&self) -> Result<Outcome, Error> {
        let Self { source, member, work } = *self;
        let is_sent = !work.is_suspended && !awaits_rendering(work);
        let hold = self.hold_on_drops(is_sent);
        if hold.is_some() || conditions::is_true(&work.status.conditions, REMOVAL_PENDING) {
            withdraw::show_pending(self, hold.and_then(Hold::condition)).await?;
            return Ok(if hold.is_some() { Outcome::Done } else { Outcome::Retry });
        }
        let fault = if is_sent { self.send_spec().await? } else { None };
        let report = source.with_exchange(member, &work.object, |exchange| exchange.report.clone());
        let (news, has_failed) = match (&fault, &report) {
            (Some(fault), _) => (News::Unsendable(fault), false),
            (None, Some(report)) => self.interpret(report).await,
            (None, None) => (News::Nothing, false),
        };
        if let Some(status) = status::plan(work, news, Time::now()) {
            flotilla_work::publish(&source.cx, work, member.name(), status).await?;
        }
        if let Some(report) = report.filter(|_| !has_failed) {
            source.with_exchange(member, &work.object, |exchange| exchange.recorded(&report));
        }
        Ok(if has_failed { Outcome::Retry } else { Outcome::Done })
    }

    /// An agent deletes what a new bundle lacks, so the whole bundle waits while such a deletion is held.
    fn hold_on_drops(&self, is_sent: bool) -> Option<Hold> {
        let Self { source, member, work } = *self;
        let mut deleted =
            dropped(work).filter(|target| is_sent && !work.preserves && !target.is_container()).peekable();
        if deleted.peek().is_none() {
            source.guard.finish(work.key());
        }
        deleted.try_for_each(|target| withdraw::admit(source, member, work, &Reason::Deleted, &target)).err()
    }

    /// Sends the Work if that is due. Returns why it cannot be sent, if so.
    async fn send_spec(&self) -> Result<Option<String>, Error> {
        let Self { source, member, work } = *self;
        let version = work.object.generation();
        let applied = conditions::find(&work.status.conditions, APPLIED);
        let was_applied = applied.is_some_and(|applied| applied.is_true() && applied.observed_generation == version);
        let (is_requested, held) = source.with_exchange(member, &work.object, |it| (it.is_requested, it.held));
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

    /// Whether to send `notice` now, which counts as an attempt. Has the Work woken in time for the next.
    fn is_due(&self, notice: Notice, was_acknowledged: bool) -> bool {
        let (now, is_connected) = (Instant::now(), self.source.is_connected());
        let (is_due, wait) = self.source.with_exchange(self.member, &self.work.object, |exchange| {
            exchange.aim(notice, was_acknowledged, now);
            match exchange.wait(now) {
                // The next connection, or the member's admission, wakes every Work.
                _ if !is_connected || !self.member.is_admitted() => (false, None),
                Some(wait) if wait.is_zero() => (true, Some(exchange.attempt(self.member.cluster.is_ready(), now))),
                wait => (false, wait),
            }
        });
        if let Some(wait) = wait {
            self.source.work_queue.add_after(self.work.key().clone(), Priority::Background, wait);
        }
        is_due
    }

    async fn is_current(&self) -> Result<bool, Error> {
        let (cached, live) = (&self.work.object, self.source.cx.hub.get(&Work::GVK, self.work.key()).await);
        let live = live.context("cannot read the Work")?;
        Ok(live.is_some_and(|live| live.uid() == cached.uid() && live.generation() == cached.generation()))
    }

    async fn send_bundle(&self, terms: Terms) -> Option<String> {
        match bundle::spec(self.work, terms, |gvk| self.plural(gvk)) {
            Ok(spec) => self.send(&spec).await,
            Err(fault) => Some(fault),
        }
    }

    /// Returns a fault that someone has to mend. Any other is as good as a lost message.
    async fn send(&self, body: &Body) -> Option<String> {
        let error = self.source.publish(self.member.name(), body).await.err()?;
        tracing::debug!(work = %self.work.key(), %error, "cannot publish");
        matches!(error, PublishError::Refused(_) | PublishError::Invalid(_)).then(|| error.to_string())
    }

    fn plural(&self, gvk: &Gvk) -> Option<String> {
        let apis =
            self.member.cluster.status.api_enablements.iter().filter(|api| api.group_version == gvk.api_version());
        let listed = apis.flat_map(|api| &api.resources).find(|resource| resource.kind == gvk.kind());
        let on_hub = || self.source.cx.hub.discovery().resource(gvk).ok().map(|resource| resource.plural.clone());
        listed.map(|resource| resource.name.clone()).or_else(on_hub)
    }

    /// Also tells whether a script or webhook failed.
    async fn interpret<'a>(&self, report: &'a Status) -> (News<'a>, bool) {
        let (mut seen, mut has_failed) = (Vec::new(), false);
        for manifest in &self.work.manifests {
            seen.push(match feedback::sight(manifest, report) {
                Sighting::NotYet => Seen::NotYet,
                Sighting::Nothing => Seen::Nothing,
                Sighting::Object { value, generation, is_current } => {
                    let reading = Reading::of(&self.source.cx, &self.source.interpreter, self.work, &value).await;
                    has_failed |= reading.has_failed;
                    // Without a status subresource, the write that reports a generation raises it by one.
                    let resource = self.source.cx.hub.discovery().resource(&manifest.target.gvk);
                    let is_inline = resource.is_ok_and(|resource| !resource.serves_status);
                    Seen::Object {
                        reading,
                        generation_to_observe: generation.saturating_sub(is_inline.into()),
                        is_current,
                    }
                }
            });
        }
        (News::Report(report, seen), has_failed)
    }
}
