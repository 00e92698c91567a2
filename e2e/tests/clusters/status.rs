//! What a Cluster says about its member.

use flotilla_e2e::{
    AggregatedApi, Result, World,
    kinds::{CLUSTER, LEASE, NAMESPACE, NODE, POD, SECRET},
    objects::{With, base64, object, pod_template},
    until, until_eq,
};
use serde_json::{Value, json};

use crate::{WORLD, condition_text, taint_keys};

fn status(world: &World, cluster: &str, field: &str) -> Result<Value> {
    world.hub.field(CLUSTER, "", cluster, &format!("/status/{field}"))
}

fn lists(world: &World, cluster: &str, group_version: &str) -> Result<bool> {
    let apis = status(world, cluster, "apiEnablements")?;
    Ok(apis.as_array().into_iter().flatten().any(|api| api["groupVersion"] == group_version))
}

fn set_secret(world: &World, cluster: &str, key: &str, value: &str) -> Result<()> {
    world.hub.patch(SECRET, "karmada-cluster", cluster, json!({"data": {key: base64(value)}})).map(drop)
}

#[test]
fn a_joined_member_is_described_and_then_left_alone() -> Result<()> {
    WORLD.exclusive(|world, _| {
        until_eq("no taint", || taint_keys(world, "member1"), [""; 0])?;
        assert!(lists(world, "member1", "apps/v1")?);
        assert_eq!(
            status(world, "member1", "kubernetesVersion")?,
            world.members[0].call("GET", "/version", None)?["gitVersion"]
        );
        assert_eq!(world.hub.field(CLUSTER, "", "member1", "/spec/resourceModels/8/grade")?, 8);
        assert_eq!(
            world.hub.field(NAMESPACE, "", "karmada-es-member1", "/metadata/labels/karmada.io~1system")?,
            "true"
        );

        world.settle()?;
        let mark = world.mark();
        world.manager.restart(&[])?;
        let probes =
            || world.manager.metric("cluster_sync_status_duration_seconds_count", &[("member_cluster", "member1")]);
        until("a few rounds", || Ok(probes()? >= Some(3.0)))?;
        assert_eq!(mark.writes()?.first().map(|write| &write.uri), None);
        Ok(())
    })
}

#[test]
fn each_fault_of_the_secret_is_named() -> Result<()> {
    WORLD.test(|world, name| {
        let says = |text: &str| {
            until(&format!("Ready to say {text:?}"), || {
                Ok(condition_text(world, name, "Ready", "message")?.contains(text))
            })
        };
        let secret = json!({"namespace": "karmada-cluster", "name": name});
        // The last token cannot read kube-system, so under another address the member passes for another cluster.
        let endpoint = world.members[0].url().replace("127.0.0.1", "localhost");
        let spec = json!({"syncMode": "Push", "apiEndpoint": endpoint, "secretRef": secret});
        world.hub.create(&object(CLUSTER, "", name).with_spec(spec))?;
        says("does not exist")?;
        until_eq("the taint", || taint_keys(world, name), ["cluster.karmada.io/not-ready"])?;
        assert_eq!(world.manager.metric("cluster_ready_state", &[("member_cluster", name)])?, Some(0.0));

        world.hub.create(&object(SECRET, "karmada-cluster", name))?;
        says("\"token\"")?;
        set_secret(world, name, "token", "planted-value")?;
        says("\"caBundle\"")?;
        set_secret(world, name, "caBundle", &rcgen::generate_simple_self_signed(["other".to_owned()])?.cert.pem())?;
        says("its certificate is not valid")?;
        set_secret(world, name, "caBundle", &world.site().pki().ca)?;
        says("refuses the token")?;
        assert!(!world.manager.log()?.contains("planted-value"));

        set_secret(world, name, "token", &world.members[0].account_token(name, json!([]))?)?;
        world.wait_ready(name)?;
        assert_eq!(condition_text(world, name, "Identified", "reason")?, "NamespaceUnreadable");
        until("the summary to be called stale", || {
            Ok(condition_text(world, name, "StaleResourceSummary", "message")?.contains("forbidden"))
        })?;

        world.hub.delete(SECRET, "karmada-cluster", name)?;
        says("does not exist")?;
        world.hub.delete(CLUSTER, "", name)?;
        until_eq(
            "the metrics to go",
            || Ok(world.manager.metrics()?.contains(&format!("member_cluster={name:?}"))),
            false,
        )
    })
}

#[test]
fn a_broken_api_stays_listed_across_a_restart() -> Result<()> {
    WORLD.exclusive(|world, _| {
        let api = AggregatedApi::register(&world.members[0], "meters.example.io")?;
        let listed = || lists(world, "member1", "meters.example.io/v1");
        until("the API to be listed", listed)?;
        world.manager.kill()?;
        api.set_broken(true)?;
        world.hub.patch_status(CLUSTER, "", "member1", json!({"remedyActions": ["TrafficControl"]}))?;
        world.manager.restart(&[])?;

        until("the group to be named", || {
            Ok(condition_text(world, "member1", "InvalidAPIEnablements", "message")?.contains("meters.example.io/v1"))
        })?;
        assert!(listed()?);
        assert_eq!(world.cluster_condition("member1", "Ready")?, "True");
        assert_eq!(status(world, "member1", "remedyActions")?, json!(["TrafficControl"]));
        until_eq("the metric", || world.manager.metric("flotilla_cluster_invalid_api_enablements", &[]), Some(1.0))?;

        drop(api);
        until_eq("the removed API to go", listed, false)?;
        until_eq("the condition to clear", || world.cluster_condition("member1", "InvalidAPIEnablements"), "False")
    })
}

#[test]
fn an_outage_taints_the_cluster_and_the_sums_catch_up_after_it() -> Result<()> {
    WORLD.exclusive(|world, ns| {
        let member = &world.members[1];
        member.add_node("big", "8", "64Gi")?;
        until("the namespace", || member.has(NAMESPACE, "", ns))?;
        for name in ["stays", "goes"] {
            let spec = pod_template(name).with_spec(json!({"nodeName": "big"}))["spec"].clone();
            member.create(
                &object(POD, ns, name).with_spec(spec).with_spec(json!({"terminationGracePeriodSeconds": 0})),
            )?;
        }
        let allocated = || status(world, "member2", "resourceSummary/allocated");
        let two_pods = json!({"cpu": "200m", "memory": "128Mi", "pods": "2"});
        until_eq("two pods", allocated, two_pods.clone())?;
        assert_eq!(
            status(world, "member2", "resourceSummary/allocatableModelings/3")?,
            json!({"grade": 3, "count": 1})
        );

        set_secret(world, "member2", "token", "revoked")?;
        until_eq("the taint", || taint_keys(world, "member2"), ["cluster.karmada.io/not-ready"])?;
        member.delete(POD, ns, "goes")?;
        assert_eq!(allocated()?, two_pods);
        assert!(lists(world, "member2", "apps/v1")?);

        set_secret(world, "member2", "token", "manager")?;
        until_eq("one pod", allocated, json!({"cpu": "100m", "memory": "64Mi", "pods": "1"}))?;
        until_eq("no taint", || taint_keys(world, "member2"), [""; 0])?;
        member.delete(NODE, "", "big")
    })
}

#[test]
fn a_pull_member_is_unknown_while_its_lease_is_not_renewed() -> Result<()> {
    WORLD.test(|world, name| {
        let reason = || condition_text(world, name, "Ready", "reason");
        world.hub.create(&object(CLUSTER, "", name).with_spec(json!({"syncMode": "Pull"})))?;
        until_eq("the start-up grace to end", reason, "ClusterStatusNeverUpdated")?;
        until_eq("the taint", || taint_keys(world, name), ["cluster.karmada.io/unreachable"])?;

        world.hub.create(&object(LEASE, "karmada-cluster", name))?;
        let ready = json!({"type": "Ready", "status": "True", "reason": "Agent", "message": "", "lastTransitionTime": "2001-01-01T00:00:00Z"});
        world.hub.patch_status(CLUSTER, "", name, json!({"conditions": [ready]}))?;
        let mut tick = 0;
        let mut renew_by_a_wrong_clock = || {
            tick += 1;
            world.hub.patch(LEASE, "karmada-cluster", name, json!({"spec": {"renewTime": format!("2001-01-01T00:00:00.{tick:06}Z")}}))?;
            reason()
        };
        (0..3).try_for_each(|_| world.stays("readiness", &mut renew_by_a_wrong_clock, "Agent"))?;

        until_eq("the grace period to end", reason, "ClusterStatusUnknown")?;
        world.hub.delete(CLUSTER, "", name)?;
        until_eq("the Cluster to go without its agent", || world.hub.has(CLUSTER, "", name), false)
    })
}
