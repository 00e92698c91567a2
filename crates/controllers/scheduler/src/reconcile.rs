//! Decides about one binding and writes the result.

use std::sync::Arc;
use std::time::Instant;

use flotilla_api::binding::{Binding, SCHEDULED};
use flotilla_api::cluster::Cluster;
use flotilla_api::{ObjectKey, Time, conditions, keys};
use flotilla_informer::{Error, ListOptions, Lookup, Object, State};
use flotilla_runtime::Outcome;
use serde_json::json;

use crate::controller::Scheduler;
use crate::metrics;
use flotilla_placement::{Decision, Fleet, Interest, decide, edit};

const FAILED: &str = "ScheduleBindingFailed";
const SUCCEEDED: &str = "ScheduleBindingSucceed";

impl Scheduler {
    pub(crate) async fn reconcile(self: Arc<Self>, key: ObjectKey) -> Result<Outcome, Error> {
        self.interests.lock().begin(&key);
        let interest = match self.store_of(&key).get(&key) {
            Lookup::Found(object) => self.schedule(&object).await?,
            Lookup::Absent => Interest::default(),
            Lookup::Unknown => return Ok(Outcome::Retry),
        };
        let mut interests = self.interests.lock();
        interests.set(&key, interest);
        metrics::unplaced(interests.unplaced());
        Ok(Outcome::Done)
    }

    async fn schedule(&self, object: &Arc<Object>) -> Result<Interest, Error> {
        let started = Instant::now();
        let mut binding: Binding = match object.decode() {
            Ok(binding) => binding,
            Err(error) => {
                self.cx.events.warning(object, FAILED, error.to_string());
                return Ok(Interest::default());
            }
        };
        let (_turn, peers) = match &self.peers {
            Some(peers) => (peers.turn(object).await, peers.of(object)),
            None => (None, Vec::new()),
        };
        let peers: Vec<Binding> = peers.iter().filter_map(|peer| peer.decode().ok()).collect();

        let mut fleet = Fleet::read(&self.clusters.list());
        let mut decision = decide(&binding, &fleet, &peers, &self.options);
        if decision.as_ref().is_some_and(|decision| self.needs_confirming(&binding, &fleet, decision)) {
            fleet = Fleet::read(&self.cx.hub.list(&Cluster::GVK, &ListOptions::all()).await?);
            decision = decide(&binding, &fleet, &peers, &self.options);
        }
        let Some(decision) = decision else {
            if edit::release_leaving(&mut binding, &fleet, &self.options) {
                self.write_spec(object, &binding).await?;
            }
            return Ok(Interest::default());
        };

        let interest = Interest::of(&binding, &fleet, &self.options, &decision);
        let written = self.carry_out(object.clone(), binding, &decision).await;
        if let Some(trigger) = decision.trigger.filter(|_| !matches!(written, Ok(false))) {
            metrics::attempted(trigger, written.is_ok() && decision.failure.is_none(), started.elapsed());
        }
        written.map(|_| interest)
    }

    /// Whether the decision deletes the workload somewhere on grounds that a lagging Cluster cache could have made up.
    fn needs_confirming(&self, binding: &Binding, fleet: &Fleet, decision: &Decision) -> bool {
        let is_current = matches!(self.clusters.state(), State::Synced);
        let stays = |name: &str| decision.clusters.iter().any(|target| target.name == name);
        let mut dropped = binding.spec.clusters.iter().filter(|target| !stays(&target.name));
        dropped.any(|target| match fleet.get(&target.name) {
            Some(member) => !member.is_leaving() && (decision.failure.is_some() || !is_current),
            None => true,
        })
    }

    /// Returns whether anything was written.
    async fn carry_out(
        &self,
        mut object: Arc<Object>,
        mut binding: Binding,
        decision: &Decision,
    ) -> Result<bool, Error> {
        let spec_written = edit::revise_spec(&mut binding, decision);
        if spec_written {
            object = self.write_spec(&object, &binding).await?;
            binding.metadata.generation = object.generation();
        }

        let earlier = conditions::find(&binding.status.conditions, SCHEDULED).cloned();
        if !edit::revise_status(&mut binding, decision, spec_written, Time::now()) {
            return Ok(spec_written);
        }
        binding.status.aggregated_status.clear();
        self.cx.hub.merge_patch_status(&object, json!({"status": binding.status})).await?;

        let failed_before = earlier.filter(|earlier| !earlier.is_true());
        let now = decision.condition();
        let is_news = match &failed_before {
            Some(before) => before.reason != now.reason || before.observed_generation != object.generation(),
            None => !now.is_true(),
        };
        if is_news {
            self.announce(&object, &binding, now.is_true(), &now.message);
        }
        Ok(true)
    }

    async fn write_spec(&self, object: &Object, binding: &Binding) -> Result<Arc<Object>, Error> {
        let clusters = Some(&binding.spec.clusters).filter(|clusters| !clusters.is_empty());
        let annotations = json!({keys::APPLIED_PLACEMENT: binding.metadata.annotation(keys::APPLIED_PLACEMENT)});
        let patch = json!({"metadata": {"annotations": annotations}, "spec": {"clusters": clusters}});
        self.cx.hub.merge_patch(object, patch).await
    }

    /// Records a failure, or the end of one, on the binding and on its template.
    fn announce(&self, object: &Object, binding: &Binding, is_scheduled: bool, message: &str) {
        let resource = &binding.spec.resource;
        let metadata = json!({"namespace": resource.namespace, "name": resource.name, "uid": resource.uid});
        let template = json!({"apiVersion": resource.api_version, "kind": resource.kind, "metadata": metadata});
        let template = Object::from_value(&template).ok();
        for about in [object].into_iter().chain(template.as_deref()) {
            if is_scheduled {
                self.cx.events.normal(about, SUCCEEDED, message);
            } else {
                self.cx.events.warning(about, FAILED, message);
            }
        }
    }
}
