//! FederatedHPA over two members.

use anyhow::ensure;
use flotilla_e2e::{
    Kind, Result,
    kinds::{CONFIG_MAP, DEPLOYMENT, NAMESPACE},
    objects::{self, With, condition},
    pages, until, until_eq,
};
use serde_json::{Value, json};

use crate::{FEDERATED_HPA, FLEET, Fleet, HPA, autoscaler};

fn until_reason(fleet: &Fleet, ns: &str, condition_type: &str, reason: &str) -> Result<Value> {
    let read = || Ok(condition(&fleet.world.hub.get(FEDERATED_HPA, ns, "web")?, condition_type));
    until_eq(condition_type, || fleet.replicas(ns).and(read()).map(|it| it["reason"].clone()), reason)?;
    read()
}

#[test]
fn replicas_follow_the_load_but_do_not_fall_while_a_members_metrics_are_missing() -> Result<()> {
    FLEET.test(|fleet, ns| {
        let (world, hub) = (&fleet.world, &fleet.world.hub);
        fleet.deploy(ns, 2, "Divided")?;
        fleet.until_replicas(ns, [2, 1, 1])?;
        fleet.load(ns, [150, 150]);
        hub.create(&autoscaler(FEDERATED_HPA, ns, "web"))?;
        fleet.until_replicas(ns, [6, 3, 3])?;
        // While pods are being made, the count can dip, and with metrics missing it would not recover.
        let ready = || fleet.replicas(ns).and(hub.field(DEPLOYMENT, ns, "web", "/status/readyReplicas"));
        until_eq("all pods to be ready", ready, 6)?;
        fleet.until_explained(ns, "against a target of 50%, which calls for a count of 6")?;

        fleet.metrics[1].set_broken(ns, true);
        until_reason(fleet, ns, "ScalingActive", "MemberMetricsMissing")?;
        fleet.load(ns, [30, 30]);
        until_reason(fleet, ns, "ScalingLimited", "MemberMetricsMissing")?;
        fleet.until_explained(ns, "metrics are missing from member2: cannot read metrics.k8s.io")?;
        ensure!(world.manager.metric("flotilla_federatedhpas_degraded", &[])? >= Some(1.0));
        world.settle_in(ns)?;
        let mark = world.mark();
        world.stays("the replicas", || fleet.replicas(ns), [6, 3, 3])?;
        ensure!(mark.writes_in(ns)?.is_empty(), "a steady autoscaler wrote {:?}", mark.writes_in(ns)?);

        fleet.load(ns, [200, 30]);
        fleet.until_replicas(ns, [8, 4, 4])?;
        fleet.load(ns, [50, 50]);
        fleet.metrics[1].set_broken(ns, false);
        fleet.until_replicas(ns, [2, 1, 1])?;
        hub.delete(FEDERATED_HPA, ns, "web")
    })
}

#[test]
fn custom_metrics_are_read_in_either_version_and_a_duplicated_count_is_for_each_member() -> Result<()> {
    FLEET.test(|fleet, ns| {
        let hub = &fleet.world.hub;
        let each = |amount| json!({"type": "AverageValue", "averageValue": amount});
        let set = |subject, metric, values: [i64; 2]| {
            fleet.metrics.iter().zip(values).for_each(|(server, value)| server.set(ns, subject, metric, value));
        };
        set("*", "requests", [30_000, 10_000]);
        set("ingresses.networking.k8s.io/front", "queue", [1000, 1000]);
        let ingress = json!({"apiVersion": "networking.k8s.io/v1", "kind": "Ingress", "name": "front"});
        let queue = json!({"describedObject": ingress, "metric": {"name": "queue"}, "target": each("5")});
        let metrics = json!([
            {"type": "Pods", "pods": {"metric": {"name": "requests"}, "target": each("10")}},
            {"type": "Object", "object": queue},
        ]);
        fleet.deploy(ns, 1, "Duplicated")?;
        hub.create(&autoscaler(FEDERATED_HPA, ns, "web").with_spec(json!({"metrics": metrics})))?;
        fleet.until_replicas(ns, [2, 2, 2])?;
        set("ingresses.networking.k8s.io/front", "queue", [10_000, 20_000]);
        fleet.until_replicas(ns, [3, 3, 3])?;
        let measured = || hub.field(FEDERATED_HPA, ns, "web", "/status/currentMetrics/1/object/current/averageValue");
        until_eq("the queue for each pod", measured, "5")?;
        hub.delete(FEDERATED_HPA, ns, "web")
    })
}

#[test]
fn what_cannot_be_scaled_is_named_in_the_status() -> Result<()> {
    FLEET.test(|fleet, ns| {
        let hub = &fleet.world.hub;
        hub.create(&objects::config_map(ns, "web", json!({})))?;
        hub.create(&objects::deployment(ns, "web", 1))?;
        hub.create(&autoscaler(FEDERATED_HPA, ns, "web"))?;
        for (target, reason, words) in [
            (NAMESPACE.named(ns), "FailedGetScaleTargetRef", "cluster-scoped"),
            (CONFIG_MAP.named("web"), "FailedGetScale", "ConfigMap has no scale subresource"),
            (DEPLOYMENT.named("web"), "FailedGetBinding", "no policy sends it"),
            (DEPLOYMENT.named("other"), "FailedGetScale", "the hub has no Deployment"),
        ] {
            hub.patch(FEDERATED_HPA, ns, "web", json!({"spec": {"scaleTargetRef": target}}))?;
            let message = until_reason(fleet, ns, "AbleToScale", reason)?["message"].to_string();
            ensure!(message.contains(words), "{message}");
        }
        for arguments in [&["status"][..], &["status", "-o", "json"]] {
            fleet.until_printed(ns, arguments, &format!("FederatedHPA {ns}/web cannot scale: "))?;
        }
        until("an Event", || Ok(!hub.events(ns, "web", "FailedGetBindings")?.is_empty()))?;
        hub.patch(FEDERATED_HPA, ns, "web", json!({"spec": {"scaleTargetRef": DEPLOYMENT.named("web")}}))?;
        hub.create(&autoscaler(FEDERATED_HPA, ns, "rival"))?;
        until_reason(fleet, ns, "ScalingActive", "AmbiguousSelector")?;
        ["web", "rival"].into_iter().try_for_each(|name| hub.delete(FEDERATED_HPA, ns, name))
    })
}

#[test]
fn the_hub_takes_the_guides_examples_and_fills_in_defaults() -> Result<()> {
    FLEET.test(|fleet, ns| {
        let hub = &fleet.world.hub;
        let try_create = |object: &Value| {
            let path = hub.path(Kind::of(object)?, ns, "")? + "?dryRun=All&fieldValidation=Strict";
            hub.call("POST", &path, Some(&object.clone().with(json!({"metadata": {"namespace": ns}}))))
        };
        pages::examples("docs/autoscaling.md")?.iter().try_for_each(|it| try_create(it).map(drop))?;
        let bare = autoscaler(FEDERATED_HPA, ns, "web").with_spec(json!({"metrics": null, "behavior": {}}));
        let as_hpa = bare.clone().with(HPA.all());
        assert_eq!(try_create(&bare)?["spec"], try_create(&as_hpa)?["spec"]);
        Ok(())
    })
}
