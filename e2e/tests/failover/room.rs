//! Scheduling by the members' nodes and quotas, and moving replicas whose pods find no node.

use flotilla_e2e::{
    ApiServer, Kind, Result, Shared, World,
    kinds::{BINDING, CLUSTER, DEPLOYMENT, NAMESPACE, NODE},
    objects::{self, With, condition, deployment, object},
    until, until_eq,
};
use serde_json::{Value, json};

use crate::{
    assert_says, binding_field,
    members::{POD, counts, start_controllers},
    run,
};

const RESOURCE_QUOTA: Kind = Kind::new("v1", "ResourceQuota");
const PRIORITY_CLASS: Kind = Kind::new("scheduling.k8s.io/v1", "PriorityClass");

static WORLD: Shared<World> = Shared::new(|| {
    let gates =
        "--feature-gates=ResourceQuotaEstimate=true,SchedulingOvercommitProtection=true,PriorityBasedScheduling=true";
    let flags = [gates, "--controllers=*,scheduler,descheduler", "--descheduling-interval=1s"];
    let world = World::builder().members(2).flags(&flags).start()?;
    world.members.iter().try_for_each(start_controllers)?;
    Ok(world)
});

/// Adds nodes of so many cpus, which only the workloads of `ns` select.
fn add_nodes(member: &ApiServer, ns: &str, cpus: &[&str]) -> Result<()> {
    for (number, cpu) in cpus.iter().enumerate() {
        let name = format!("{ns}-{number}");
        member.add_node(&name, cpu, "64Gi")?;
        member.patch(NODE, "", &name, json!({"metadata": {"labels": {"pool": ns}}}))?;
    }
    Ok(())
}

/// A workload is placed once, so the manager must know of all nodes by then.
fn until_nodes_are_known(world: &World) -> Result<()> {
    for member in &world.members {
        let known = || world.hub.field(CLUSTER, "", member.name(), "/status/nodeSummary/totalNum");
        until("the nodes to be counted", || Ok(known()?.as_u64().unwrap_or(0) == member.list(NODE, "")?.len() as u64))?;
    }
    Ok(())
}

fn create_policy(world: &World, ns: &str, name: &str, spec: Value) -> Result<()> {
    let placement = json!({"replicaScheduling": {"replicaDivisionPreference": "Aggregated"}});
    let policy = objects::policy(ns, name, &[DEPLOYMENT.named(name)], &["member1", "member2"]);
    world.hub.create(&policy.with_spec(json!({"placement": placement})).with_spec(spec)).map(drop)
}

/// Each replica asks for two cpus on the nodes of `ns`.
fn workload(ns: &str, name: &str, replicas: u32) -> Value {
    let containers = json!([{"name": "app", "image": "app", "resources": {"requests": {"cpu": "2"}}}]);
    let pod = json!({"spec": {"nodeSelector": {"pool": ns}, "containers": containers}});
    deployment(ns, name, replicas).with_spec(json!({"template": pod}))
}

fn until_unschedulable(world: &World, ns: &str, name: &str, words: &str) -> Result<()> {
    until(words, || {
        let scheduled = condition(&world.hub.get(BINDING, ns, &format!("{name}-deployment"))?, "Scheduled");
        Ok(scheduled["reason"] == "Unschedulable" && scheduled["message"].as_str().is_some_and(|it| it.contains(words)))
    })
}

fn until_shares(world: &World, ns: &str, name: &str, wanted: [u64; 2]) -> Result<()> {
    until_eq(&format!("the shares of {name}"), || counts(world, ns, name, "/spec/replicas"), wanted)
}

#[test]
fn replicas_go_where_a_node_can_hold_them_and_a_restart_does_not_forget_that() -> Result<()> {
    WORLD.exclusive(|world, ns| {
        add_nodes(&world.members[0], ns, &["1900m"; 6])?;
        add_nodes(&world.members[1], ns, &["4", "40"])?;
        let cordon =
            |is_on| world.members[1].patch(NODE, "", &format!("{ns}-1"), json!({"spec": {"unschedulable": is_on}}));
        cordon(true)?;
        // Once this node is counted, the changes before it have been seen too.
        for member in &world.members {
            member.add_node(&format!("{ns}-last"), "1", "1Gi")?;
        }
        until_nodes_are_known(world)?;
        create_policy(world, ns, "web", json!({}))?;
        world.hub.create(&workload(ns, "web", 3))?;
        until_unschedulable(world, ns, "web", "member2 (it can hold 2 with 1 of")?;
        assert_says(&run(world, &format!("explain -n {ns} deployment/web"))?, &["nodes open to these pods"]);

        world.settle()?;
        let mark = world.mark();
        world.manager.restart(&[])?;
        let estimates =
            || world.manager.metric("karmada_scheduler_estimator_estimating_request_total", &[("result", "success")]);
        until("the estimates", || Ok(estimates()? >= Some(2.0)))?;
        world.stays("the binding", || binding_field(world, ns, "web", "/spec/clusters"), Value::Null)?;
        assert_eq!(mark.writes_in(ns)?, []);

        cordon(false)?;
        until_shares(world, ns, "web", [0, 3])?;
        let explained = run(world, &format!("explain -n {ns} deployment/web"))?;
        assert_says(&explained, &["at the last scheduling it had room for 0 more"]);
        world.hub.delete(DEPLOYMENT, ns, "web")
    })
}

#[test]
fn a_drain_learns_from_the_manager_that_no_node_elsewhere_fits() -> Result<()> {
    WORLD.exclusive(|world, ns| {
        add_nodes(&world.members[0], ns, &["8"])?;
        world.members[1].add_node(&format!("{ns}-other"), "64", "512Gi")?;
        until_nodes_are_known(world)?;
        create_policy(world, ns, "web", json!({}))?;
        world.hub.create(&workload(ns, "web", 2))?;
        until_shares(world, ns, "web", [2, 0])?;

        let failure = run(world, "drain member1").err().map(|error| format!("{error:#}")).unwrap_or_default();
        let explained = run(world, &format!("explain -n {ns} deployment/web"));
        run(world, "uncordon member1")?;
        assert_says(&failure, &[&format!("keep running where they are: Deployment {ns}/web")]);
        assert_says(&explained?, &["it is not evicted, because it has nowhere to go"]);
        let record = || binding_field(world, ns, "web", "/metadata/annotations/flotilla.io~1held-evictions");
        until_eq("the record to go", record, Value::Null)?;
        assert_eq!(counts(world, ns, "web", "/spec/replicas")?, [2, 0]);
        world.hub.delete(DEPLOYMENT, ns, "web")
    })
}

#[test]
fn a_members_quota_bounds_its_share() -> Result<()> {
    WORLD.test(|world, ns| {
        add_nodes(&world.members[0], ns, &["100"])?;
        let member = &world.members[0];
        until("the namespace", || member.has(NAMESPACE, "", ns))?;
        member.create(&object(RESOURCE_QUOTA, ns, "team").with_spec(json!({"hard": {"requests.cpu": "5"}})))?;
        until("the quota's usage", || Ok(member.field(RESOURCE_QUOTA, ns, "team", "/status/used")?.is_object()))?;
        create_policy(world, ns, "web", json!({}))?;
        // No member has room for this many, so nothing is placed before the manager knows of the quota.
        world.hub.create(&workload(ns, "web", 60))?;
        until_unschedulable(world, ns, "web", "member1 (it can hold 2 within its ResourceQuota team)")?;

        member.patch(RESOURCE_QUOTA, ns, "team", json!({"spec": {"hard": {"requests.cpu": "6"}}}))?;
        world.hub.patch(DEPLOYMENT, ns, "web", json!({"spec": {"replicas": 3}}))?;
        until_shares(world, ns, "web", [3, 0])?;
        world.hub.delete(DEPLOYMENT, ns, "web")
    })
}

#[test]
fn room_that_appears_goes_to_the_highest_priority_and_is_not_given_twice() -> Result<()> {
    WORLD.exclusive(|world, ns| {
        let names = ["low", "high", "middle"];
        for (name, value) in names.into_iter().zip([1, 100, 10]) {
            world.hub.create(&object(PRIORITY_CLASS, "", name).with(json!({"value": value})))?;
            let priority = json!({"priorityClassSource": "KubePriorityClass", "priorityClassName": name});
            create_policy(world, ns, name, json!({"schedulePriority": priority, "suspension": {"dispatching": true}}))?;
            world.hub.create(&workload(ns, name, 2))?;
            until_unschedulable(world, ns, name, "no room for 2 replicas")?;
        }
        // With dispatching suspended no pod is ever made, so only the reservation takes the room.
        world.manager.kill()?;
        add_nodes(&world.members[0], ns, &["4"])?;
        world.manager.restart(&[])?;
        let placed = || -> Result<Vec<bool>> {
            names.iter().map(|name| Ok(binding_field(world, ns, name, "/spec/clusters")?.is_array())).collect()
        };
        until("one to be placed", || Ok(placed()?.contains(&true)))?;
        world.stays("the placed workloads", placed, [false, true, false])?;
        world.hub.delete(DEPLOYMENT, ns, "high")?;
        until_eq("the next in priority", placed, [false, false, true])?;
        ["low", "middle"].into_iter().try_for_each(|name| world.hub.delete(DEPLOYMENT, ns, name))
    })
}

#[test]
fn replicas_whose_pods_find_no_node_move_once_another_member_has_room() -> Result<()> {
    WORLD.test(|world, ns| {
        let member = &world.members[0];
        add_nodes(member, ns, &["100"])?;
        create_policy(world, ns, "web", json!({}))?;
        world.hub.create(&workload(ns, "web", 3))?;
        until("three pods", || Ok(member.list(POD, ns)?.len() == 3))?;
        let running = json!({"phase": "Running", "conditions": [{"type": "Ready", "status": "True"}]});
        let stuck = json!({"conditions": [{"type": "PodScheduled", "status": "False", "reason": "Unschedulable",
            "lastTransitionTime": "2020-01-01T00:00:00Z"}]});
        let pods = member.list(POD, ns)?;
        for (pod, status) in pods.iter().zip([running, stuck.clone(), stuck]) {
            member.patch_status(POD, ns, pod["metadata"]["name"].as_str().unwrap_or_default(), status)?;
        }
        let events = |reason| Ok::<_, anyhow::Error>(world.hub.events(ns, "web", reason)?.concat());
        until("the warning", || {
            Ok(events("DescheduleBindingFailed")?.contains("stay on member1: it has nowhere to go"))
        })?;
        assert_eq!(counts(world, ns, "web", "/spec/replicas")?, [3, 0]);

        add_nodes(&world.members[1], ns, &["100"])?;
        until_shares(world, ns, "web", [1, 2])?;
        until("the Event", || Ok(events("DescheduleBindingSucceed")?.contains("leave cluster member1")))?;
        assert_says(&run(world, &format!("explain -n {ns} deployment/web"))?, &["of its replicas found no node there"]);
        assert_eq!(world.manager.metric("flotilla_descheduled_replicas_total", &[])?, Some(2.0));
        assert!(member.has(POD, ns, pods[0]["metadata"]["name"].as_str().unwrap_or_default())?);
        world.hub.delete(DEPLOYMENT, ns, "web")
    })
}
