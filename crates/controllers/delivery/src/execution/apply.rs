//! Applies the manifests of a live Work on a ready member.

use std::{sync::Arc, time::Instant};

use flotilla_apply::{Action, Applied, Attempt, Cause, Error, Request, Target, apply_all};
use flotilla_informer::Lookup;
use flotilla_runtime::Priority;
use flotilla_work::{Manifest, Reason, WorkView};

use super::{
    plan::{self, Next, Pass, Step, Tally},
    state::{Execution, OnMember},
};
use crate::{
    caches::MemberCache,
    inputs::ServedCluster,
    metrics,
    record::{ApplyResult, ObjectRecord, WorkRecord},
    waiting::Awaited,
};

pub(super) async fn apply(state: &Execution, mut work: WorkView, member: &ServedCluster, record: WorkRecord) -> Next {
    let basis = plan::basis(&work, state.inputs.interpreter.epoch());
    let caches = state.caches.lock().get(work.key()).cloned().unwrap_or_default();
    let cached = |Target { gvk, key }: &Target| {
        caches.iter().find(|cache| cache.gvk() == gvk).map_or(Lookup::Unknown, |cache| cache.peek(key))
    };
    if plan::is_settled(&record, basis, cached) {
        return (record, None);
    }
    let began = Instant::now();
    work.seal();
    let pass = match state.inputs.cx.members.get(member.name()).await {
        Ok(client) => OnMember { state, work: &work, record: &record, member, client: &client }.pass().await,
        Err(error) => Pass::Unreachable(error.to_string()),
    };
    let (now, earlier) = (Instant::now(), record.applied.result.clone());
    let tally = Tally::of(&work, &record, &pass, now);
    metrics::count_sync(tally.failures.is_empty(), now - began);
    let (record, again) = plan::after_pass(&work, record, pass, &tally, basis, now);
    if let ApplyResult::Failed(message) = &record.applied.result
        && record.applied.result != earlier
    {
        tracing::warn!(work = %work.key(), error = message, "cannot apply");
    }
    (record, again)
}

impl OnMember<'_> {
    async fn pass(&self) -> Pass {
        let &Self { state, work, record, .. } = self;
        let items: Vec<_> = work.manifests.iter().zip(&record.objects).collect();
        let applied = apply_all(&items, |it| usize::from(!it.0.target.is_container()), |it| self.apply(it.0, it.1));
        let (mut steps, mut caches) = (Vec::new(), Vec::with_capacity(items.len()));
        for (position, (step, cache)) in applied.await {
            steps.push((position, step));
            caches.extend(cache);
        }
        state.caches.lock().insert(work.key().clone(), caches);
        if !record.has_drops_to_remove(work) {
            return Pass::Made(steps, None);
        }
        let reason = if work.binding().is_some() { Reason::Requested } else { Reason::Deleted };
        Pass::Made(steps, Some(self.remove(&[], &reason.into()).await))
    }

    async fn apply(&self, manifest: &Manifest, object: &ObjectRecord) -> (Step, Option<Arc<MemberCache>>) {
        if let Some(refusal) = manifest.refusal() {
            return (Step::Refused(refusal), None);
        }
        let (inputs, target) = (&self.state.inputs, &manifest.target);
        let cache = inputs.caches.of(self.client, &target.gvk);
        let cached = match Priority::current() {
            // An edit does not wait for the member's list. Its object is read by itself.
            Priority::Urgent => cache.peek(&target.key),
            _ => cache.lookup(&target.key).await,
        };
        // A list that ends after this may hold a change that is then never reported.
        let was_watched = cache.is_current();
        let known = plan::known(object, cached);
        let request = Request {
            manifest: &manifest.value,
            target,
            owner: self.work.owner(Some(manifest)),
            adopts: self.work.adopts(manifest),
            may_write: object.repairs.pause(Instant::now()).is_none(),
            may_create: object.run.may_create(),
            history: &object.history,
            is_strict: self.state.is_strict,
        };
        let result = flotilla_apply::put(self.client, &inputs.interpreter, request, known).await;
        self.publish(object, &result);
        let attempt = Attempt::new(result, object.run.is_finished());
        (Step::Tried { attempt, is_watched: was_watched && cache.is_current() }, Some(cache))
    }

    /// Tells the metrics and the other Works of `result`, and waits for the event that would end its failure.
    fn publish(&self, object: &ObjectRecord, result: &Result<Applied, Error>) {
        let (state, cluster, target) = (self.state, self.member.name(), &object.target);
        let namespace = |name: &str| Awaited::Namespace { cluster: cluster.to_owned(), name: name.to_owned() };
        metrics::count_put(cluster, target, result, object.is_delivered);
        match result.as_ref().map(|applied| applied.action).map_err(Error::cause) {
            Ok(action) if action != Action::Kept => {
                if let Some(binding) = self.work.binding().filter(|_| !object.is_delivered)
                    && let Some(took) = state.propagations.lock().arrive(&binding, cluster, Instant::now())
                {
                    metrics::time_propagation(cluster, took);
                }
                if action == Action::Created && target.is_namespace() {
                    state.announce(&namespace(target.key.name()));
                }
            }
            Err(Cause::NoNamespace) => state.waiting.lock().begin(self.work.key(), namespace(target.key.namespace())),
            Err(Cause::NotServed(_)) => state.waiting.lock().begin(self.work.key(), Awaited::Kinds(cluster.to_owned())),
            _ => {}
        }
    }
}
