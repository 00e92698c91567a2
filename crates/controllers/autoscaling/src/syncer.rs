//! `deploymentReplicasSyncer`: makes a Divided Deployment's `spec.replicas` the sum of what the members' HPAs chose.
//!
//! The scheduler then moves the replicas that really run, if it has to move any.

use std::sync::Arc;

use flotilla_api::{
    Gvk, ObjectKey,
    binding::{AggregatedStatusItem, Binding},
    keys,
    policy::ReplicaSchedulingType,
};
use flotilla_hub::Bindings;
use flotilla_informer::{Client, ListOptions, Store};
use flotilla_runtime::{Context, Controller, Descriptor, Outcome, Resources, Result, ResultExt, Rights, StartError};
use serde_json::{Value, json};

const DEPLOYMENT: Gvk = Gvk::fixed("apps/v1", "Deployment");

/// The controller that copies the members' replicas into a Deployment's spec.
pub const REPLICAS_SYNCER: Descriptor = Descriptor {
    on_by_default: false,
    rights: Rights::to(&[Resources("apps", &["deployments"]).allow(&["list", "watch", "patch"])]),
    ..Descriptor::new(
        "deploymentReplicasSyncer",
        "Gives a Divided Deployment the count that members' HPAs chose",
        |cx| Box::pin(run(cx)),
    )
};

struct State {
    hub: Client,
    /// Those whose replicas are left to the members.
    deployments: Store,
    bindings: Bindings,
}

async fn run(cx: Context) -> Result<(), StartError> {
    let queue = cx.queue("deployment-replicas-syncer", 1).build();
    let deployments = cx.hub.watch(&DEPLOYMENT, ListOptions::all().labelled(keys::RETAIN_REPLICAS, "true"));
    let state = Arc::new(State { deployments, bindings: Bindings::of(&cx), hub: cx.hub });
    let controller = Controller::new(&state, &queue)
        .watches(&state.deployments, |_, change, queue| queue.add(change.key().clone()))
        .watches(&*state.bindings, |state, change, queue| {
            let template = change.last().template().filter(|it| it.gvk() == DEPLOYMENT).map(|it| it.key());
            queue.add_all(template.filter(|key| state.deployments.get(key).found().is_some()));
        });
    controller.run(reconcile).await;
    Ok(())
}

async fn reconcile(state: Arc<State>, key: ObjectKey) -> Result<Outcome> {
    let Some(deployment) = state.deployments.get(&key).known()? else { return Ok(Outcome::Gone) };
    let mut bindings = state.bindings.owning(&DEPLOYMENT, &key).into_iter();
    let Some(binding) = bindings.find(|it| it.summary().resource.uid == deployment.uid()) else {
        return Ok(Outcome::Done);
    };
    let replicas = deployment.spec::<Value>()?["replicas"].as_i64();
    if let Some(sum) = running(&binding.read()?, deployment.generation()).filter(|sum| Some(*sum) != replicas) {
        let patched = state.hub.merge_patch(&deployment, json!({"spec": {"replicas": sum}})).await;
        patched.context("cannot take over the members' replicas").warn_on(&deployment, "SyncReplicasFailed")?;
    }
    Ok(Outcome::Done)
}

/// The sum of the members' replicas, if they are divided and every member is at rest on the template's `generation`.
fn running(binding: &Binding, generation: i64) -> Option<i64> {
    let Binding { metadata, spec, status, .. } = binding;
    let is_divided = spec.placement.as_ref()?.scheduling_type() == ReplicaSchedulingType::Divided;
    let is_placed = status.scheduler_observed_generation == metadata.generation
        && spec.graceful_eviction_tasks.is_empty()
        && !spec.clusters.is_empty();
    let counts = spec.clusters.iter().map(|cluster| count_at_rest(binding.report_of(&cluster.name)?, generation));
    if is_divided && is_placed { counts.sum() } else { None }
}

/// During a rollout a member has more pods than its HPA asked for, or fewer. A member at 0 has its HPA switched off,
/// and a sum without it could make the scheduler keep that member and drop one that has pods.
fn count_at_rest(item: &AggregatedStatusItem, generation: i64) -> Option<i64> {
    let number = |field: &str| item.status.as_ref().and_then(|status| status[field].as_i64()).unwrap_or(0);
    let is_at_rest = item.is_healthy()
        && number("resourceTemplateGeneration") >= generation
        && number("updatedReplicas") == number("replicas");
    i32::try_from(number("replicas")).ok().filter(|count| is_at_rest && *count > 0).map(i64::from)
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn replicas_are_summed_only_while_every_member_is_at_rest() {
        let item = |name, count| {
            let status = json!({"replicas": count, "updatedReplicas": count, "resourceTemplateGeneration": 7});
            json!({"clusterName": name, "health": "Healthy", "status": status})
        };
        let binding = json!({
            "metadata": {"generation": 3},
            "spec": {
                "placement": {"replicaScheduling": {}},
                "clusters": [{"name": "a"}, {"name": "b"}],
                "gracefulEvictionTasks": [],
            },
            "status": {"schedulerObservedGeneration": 3, "aggregatedStatus": [item("a", 2), item("b", 5)]},
        });
        let sum = |binding: Value| running(&serde_json::from_value(binding).unwrap(), 7);
        assert_eq!(sum(binding.clone()), Some(7));
        for (pointer, value) in [
            ("/metadata/generation", json!(4)),
            ("/spec/placement", json!({})),
            ("/spec/clusters", json!([])),
            ("/spec/gracefulEvictionTasks", json!([{"fromCluster": "c"}])),
            ("/status/aggregatedStatus/1", item("c", 5)),
            ("/status/aggregatedStatus/1", item("b", 0)),
            ("/status/aggregatedStatus/1/health", json!("Unknown")),
            ("/status/aggregatedStatus/1/status/replicas", json!(6)),
            ("/status/aggregatedStatus/1/status/resourceTemplateGeneration", json!(6)),
        ] {
            let mut changed = binding.clone();
            *changed.pointer_mut(pointer).unwrap() = value;
            assert_eq!(sum(changed), None, "{pointer}");
        }
    }
}
