//! Reads what one FederatedHPA needs, scales its target, and writes its status.

use std::{
    sync::Arc,
    time::{Duration, Instant},
};

use flotilla_api::{
    Condition, ObjectKey, Time,
    autoscaling::{ABLE_TO_SCALE, FederatedHpa, FederatedHpaSpec, FederatedHpaStatus},
    cluster::Cluster,
    conditions,
};
use flotilla_hub::{Bindings, Cached, Index, Store, template_term};
use flotilla_runtime::{Context, Counted, Outcome, PerKey, Result, ResultExt, metrics};
use futures::future::join_all;
use prometheus::IntGauge;

use super::{
    members::Reader,
    plan::{self, Decision, Failure, History, Metric, Observation, Options, Shares},
};
use crate::{result_label, target::Target};

pub(super) struct State {
    pub(super) cx: Context,
    pub(super) options: Options,
    pub(super) period: Duration,
    pub(super) autoscalers: Store<FederatedHpa>,
    pub(super) by_target: Index<FederatedHpa>,
    pub(super) bindings: Bindings,
    pub(super) clusters: Store<Cluster>,
    pub(super) memories: PerKey<ObjectKey, Memory>,
    pub(super) degraded: IntGauge,
}

/// What is kept of one autoscaler between its reconciles.
#[derive(Default)]
pub(super) struct Memory {
    /// The autoscaler's UID and target. The rest says nothing about another.
    subject: (String, String),
    history: History,
    /// Kept here too, because the status write that follows a rescale may fail.
    last_scale_time: Option<Time>,
    degraded: Counted,
}

pub(super) async fn reconcile(state: Arc<State>, key: ObjectKey) -> Result<Outcome> {
    let stored = state.autoscalers.get(&key).known()?;
    let Some(stored) = stored.filter(|stored| !stored.is_deleting()) else { return Ok(Outcome::Gone) };
    let FederatedHpa { spec, status, .. } = stored.read().warn_on(&stored, "FailedComputeMetricsReplicas")?;
    let started = Instant::now();
    let status = FederatedHpaStatus { observed_generation: stored.generation(), current_metrics: Vec::new(), ..status };
    let mut pass = Pass { state: &state, stored: &stored, spec: spec.defaulted(), status };
    let outcome = pass.run().await;
    metrics::histogram("federatedhpa_process_duration_seconds", "Time of one decision.", &["result"], 15)
        .with_label_values(&[result_label(outcome.is_ok())])
        .observe(started.elapsed().as_secs_f64());

    let status = pass.report(outcome);
    stored.update_status(&state.cx.hub, |stored| *stored = status).await.warn_on(&stored, "FailedUpdateStatus")?;
    Ok(Outcome::After(state.period))
}

/// One decision, and the status that it builds up.
struct Pass<'a> {
    state: &'a State,
    stored: &'a Cached<FederatedHpa>,
    spec: FederatedHpaSpec,
    status: FederatedHpaStatus,
}

impl Pass<'_> {
    async fn run(&mut self) -> Result<Decision, Failure> {
        let hub = &self.state.cx.hub;
        let target = Target::find(hub, self.stored.namespace(), &self.spec.scale_target_ref).await;
        let target = target.map_err(|error| Failure::unable("FailedGetScaleTargetRef", error))?;
        let current = target.replicas(hub).await.map_err(|error| Failure::unable("FailedGetScale", error))?;
        (self.status.current_replicas, self.status.desired_replicas) = (current, current);

        let id = template_term(&target.gvk, &target.key);
        let mut rivals = self.state.by_target.get(&id).into_iter();
        if let Some(rival) = rivals.find(|it| it.key() != self.stored.key() && !it.is_deleting()) {
            let message = format!("FederatedHPA {} also scales {target}", rival.name());
            return Err(Failure::inactive("AmbiguousSelector", message));
        }
        let subject = (self.stored.uid().to_owned(), id);
        self.remember(|memory| {
            if memory.subject != subject {
                *memory = Memory { subject, ..Memory::default() };
            }
        });

        let mut decision = match plan::by_bounds(&self.spec, current)? {
            Some(decision) => decision,
            None => self.measure(&target, current).await?,
        };
        if decision.desired != current && self.rescale(&target, current, &decision).await? {
            let message = format!("the count was changed from {current} to {}", decision.desired);
            decision.conditions.retain(|condition| condition.type_ != ABLE_TO_SCALE);
            decision.conditions.push(Condition::new(ABLE_TO_SCALE, true, "SucceededRescale", message));
        }
        Ok(decision)
    }

    async fn measure(&mut self, target: &Target, current: i32) -> Result<Decision, Failure> {
        let State { cx, bindings, clusters, options, .. } = self.state;
        let metrics = Metric::all(&self.spec.metrics)?;
        let binding = bindings.owning(&target.gvk, &target.key).into_iter().next();
        let binding = binding.ok_or_else(|| format!("{target} has no binding, so no policy sends it to a member"));
        let binding = binding.and_then(|binding| binding.read().map_err(|error| error.to_string()));
        let shares = Shares::of(&binding.map_err(|message| Failure::unable("FailedGetBinding", message))?);

        let reader = Reader { members: &cx.members, clusters, target, metrics: &metrics };
        let members = join_all(shares.clusters().map(|name| reader.read(name))).await;
        if members.is_empty() {
            return Err(Failure::unable("FailedGetTargetClusters", format!("{target} is scheduled to no cluster")));
        }
        let (spec, now) = (&self.spec, Time::now());
        let seen = Observation { spec, metrics: &metrics, current, shares: &shares, members: &members, now };
        let (measured, decision) =
            self.remember(|it| plan::by_metrics(&seen, options, &mut it.history, Instant::now()));
        self.status.current_metrics = measured;
        decision
    }

    /// Tells whether it wrote. It does not if someone else has changed the count that the decision rests on.
    async fn rescale(&mut self, target: &Target, current: i32, decision: &Decision) -> Result<bool, Failure> {
        let (cx, desired) = (&self.state.cx, decision.desired);
        let written = target.rescale(&cx.hub, desired, |present| present == current).await;
        let failed =
            |error| Failure::unable("FailedUpdateScale", format!("cannot scale {target} to {desired}: {error}"));
        if !written.map_err(failed)? {
            return Ok(false);
        }
        self.status.desired_replicas = desired;
        self.remember(|memory| {
            memory.history.rescaled(current, desired, Instant::now());
            memory.last_scale_time = Some(Time::now());
        });
        cx.events.normal(self.stored, "SuccessfulRescale", format!("New size: {desired}; reason: {}", decision.cause));
        Ok(true)
    }

    /// Records what went wrong in an Event and in the gauge, and returns the status.
    fn report(mut self, outcome: Result<Decision, Failure>) -> FederatedHpaStatus {
        let (mut found, warning) = match outcome {
            Ok(decision) => (decision.conditions, decision.missing.map(|it| ("FailedComputeMetricsReplicas", it))),
            Err(Failure { condition, reason, message }) => {
                let event = event_reason(reason).map(|reason| (reason, message.clone()));
                (vec![Condition::new(condition, false, reason, message)], event)
            }
        };
        if let Some((reason, message)) = &warning {
            self.state.cx.events.warning(self.stored, reason, message);
        }
        let last_scale_time = self.remember(|memory| {
            memory.degraded.set(&self.state.degraded, warning.is_some());
            memory.last_scale_time
        });
        self.status.last_scale_time = self.status.last_scale_time.max(last_scale_time);

        if conditions::find(&found, ABLE_TO_SCALE).is_none() {
            found.insert(0, Condition::new(ABLE_TO_SCALE, true, "SucceededGetScale", "the template's count was read"));
        }
        // A condition that this pass did not get to would describe an earlier one.
        self.status.conditions.retain(|old| conditions::find(&found, &old.type_).is_some());
        for condition in found {
            conditions::set(&mut self.status.conditions, condition, Time::now());
        }
        self.status
    }

    fn remember<T>(&self, edit: impl FnOnce(&mut Memory) -> T) -> T {
        self.state.memories.update(self.stored.key(), edit)
    }
}

/// The reason of the Warning Event for a False condition, as Karmada spells it. Scaling to zero is no fault.
fn event_reason(of_condition: &'static str) -> Option<&'static str> {
    match of_condition {
        "ScalingDisabled" => None,
        "FailedGetBinding" => Some("FailedGetBindings"),
        "FailedUpdateScale" => Some("FailedRescale"),
        same => Some(same),
    }
}
