//! ClusterTaintPolicies and Remedies, as their guide writes them.

use flotilla_e2e::{Kind, Result, World, kinds::CLUSTER, objects::With, pages, until, until_eq};
use serde_json::{Value, json};

use crate::{WORLD, taint_keys};

const DNS: &str = "ServiceDomainNameResolutionReady";

fn example(kind: &str) -> Result<Value> {
    let examples = pages::examples("docs/taint-policies.md")?;
    Ok(examples.into_iter().find(|example| example["kind"] == kind).unwrap_or_default())
}

fn delete(world: &World, object: &Value) -> Result<()> {
    world.hub.delete(Kind::of(object)?, "", object["metadata"]["name"].as_str().unwrap_or_default())
}

/// Sets a condition of member1, as another program would.
fn report_dns(world: &World, status: &str) -> Result<()> {
    let mut conditions =
        world.hub.field(CLUSTER, "", "member1", "/status/conditions")?.as_array().cloned().unwrap_or_default();
    conditions.retain(|condition| condition["type"] != DNS);
    let time = "2026-01-01T00:00:00Z";
    conditions
        .push(json!({"type": DNS, "status": status, "reason": "Probed", "message": "", "lastTransitionTime": time}));
    world.hub.patch_status(CLUSTER, "", "member1", json!({"conditions": conditions})).map(drop)
}

#[test]
fn a_taint_follows_conditions_and_labels_once_the_gate_is_on() -> Result<()> {
    WORLD.exclusive(|world, _| {
        let (policy, taints) = (world.hub.create(&example("ClusterTaintPolicy")?)?, || taint_keys(world, "member1"));
        until("a warning", || {
            Ok(world.hub.events("default", "dns", "UnsupportedField")?.concat().contains("Failover"))
        })?;
        world.manager.restart(&["--feature-gates=Failover=true"])?;

        report_dns(world, "False")?;
        world.hub.patch(CLUSTER, "", "member1", json!({}).with_labels(json!({"env": "prod"})))?;
        until_eq("the taint", taints, ["example.com/dns"])?;
        world.hub.patch(CLUSTER, "", "member1", json!({"spec": {"taints": null}}))?;
        until_eq("the taint to return", taints, ["example.com/dns"])?;
        assert!(taint_keys(world, "member2")?.is_empty());

        report_dns(world, "True")?;
        until("the taint to go", || Ok(taints()?.is_empty()))?;
        let removals = || world.manager.metric("flotilla_policy_taint_changes_total", &[("change", "removed")]);
        until_eq("the metric", removals, Some(1.0))?;
        delete(world, &policy)
    })
}

#[test]
fn remedy_actions_follow_conditions_and_a_deletion_that_the_manager_missed() -> Result<()> {
    WORLD.exclusive(|world, _| {
        let actions = |cluster| world.hub.field(CLUSTER, "", cluster, "/status/remedyActions");
        let remedy = world.hub.create(&example("Remedy")?)?;
        for (status, wanted) in
            [("False", json!(["TrafficControl"])), ("True", Value::Null), ("False", json!(["TrafficControl"]))]
        {
            report_dns(world, status)?;
            until_eq("the actions", || actions("member1"), wanted)?;
        }
        assert_eq!(actions("member2")?, Value::Null);

        world.manager.kill()?;
        delete(world, &remedy)?;
        world.manager.restart(&[])?;
        until_eq("the actions to go", || actions("member1"), Value::Null)
    })
}

#[test]
fn unused_each_kind_costs_one_watch_and_no_write() -> Result<()> {
    WORLD.exclusive(|world, _| {
        world.settle()?;
        let mark = world.hub.mark();
        world.manager.restart(&[])?;
        let watches = |resource: &str| {
            Ok(mark.requests()?.iter().filter(|it| it.verb == "watch" && it.resource == resource).count())
        };
        world.members[0].mark().wait_for_probes()?;
        for resource in ["clustertaintpolicies", "remedies"] {
            until_eq(resource, || watches(resource), 1)?;
        }
        assert_eq!(mark.writes()?, []);
        Ok(())
    })
}
