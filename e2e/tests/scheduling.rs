//! The scheduler on a real hub. Its members are Cluster objects whose status the tests write.

use anyhow::{Context, ensure};
use flotilla_e2e::{
    Kind, Result, Shared, World,
    kinds::{BINDING, CLUSTER, CLUSTER_BINDING, CLUSTER_ROLE, DEPLOYMENT, POLICY},
    objects::{self, With},
    pages, until, until_eq,
};
use serde_json::{Value, json};

static WORLD: Shared<World> = Shared::new(|| {
    let flags = ["--controllers=detector,scheduler,workloadRebalancer", "--feature-gates=WorkloadAffinity=true"];
    World::builder().members(0).flags(&flags).start()
});

fn serving_deployments() -> Value {
    json!([{"groupVersion": "apps/v1", "resources": [{"name": "deployments", "kind": "Deployment"}]}])
}

fn room(pods: u32) -> Value {
    json!({"allocatable": {"cpu": "100", "memory": "100Gi", "pods": pods.to_string()}})
}

/// Adds a cluster that serves Deployments, labelled for the test that owns it.
fn add_cluster(world: &World, owner: &str, name: &str, pods: u32) -> Result<()> {
    let cluster = objects::object(CLUSTER, "", name).with_spec(json!({"syncMode": "Pull", "region": name}));
    world.hub.create(&cluster.with_labels(json!({"owner": owner})))?;
    report(world, name, json!({"apiEnablements": serving_deployments(), "resourceSummary": room(pods)}))
}

fn report(world: &World, cluster: &str, status: Value) -> Result<()> {
    world.hub.patch_status(CLUSTER, "", cluster, status).map(drop)
}

/// A policy for all Deployments of `ns`, over the clusters that its test owns.
fn policy(ns: &str, placement: Value) -> Value {
    let own = json!({"clusterAffinity": {"clusterNames": null, "labelSelector": {"matchLabels": {"owner": ns}}}});
    objects::policy(ns, "all", &[DEPLOYMENT.all()], &[]).with_spec(json!({"placement": own.with(placement)}))
}

fn by_capacity() -> Value {
    json!({"replicaScheduling": {"weightPreference": {"dynamicWeight": "AvailableReplicas"}}})
}

fn binding(world: &World, ns: &str, name: &str) -> Result<Value> {
    world.hub.get(BINDING, ns, &format!("{name}-deployment"))
}

/// The targets and the reason of `Scheduled`, as in `a:1 b:2 Success`.
fn outcome(world: &World, ns: &str, name: &str) -> Result<String> {
    let binding = binding(world, ns, name)?;
    let targets = binding["spec"]["clusters"].as_array().into_iter().flatten();
    let targets = targets.map(|target| format!("{}:{} ", target["name"].as_str().unwrap_or("?"), target["replicas"]));
    Ok(targets.collect::<String>() + objects::condition(&binding, "Scheduled")["reason"].as_str().unwrap_or("none"))
}

fn expect(world: &World, ns: &str, name: &str, wanted: &str) -> Result<()> {
    until_eq(name, || outcome(world, ns, name), wanted)
}

#[test]
fn the_documented_examples_place_as_described() -> Result<()> {
    WORLD.exclusive(|world, ns| {
        for cluster in world.hub.list(CLUSTER, "")? {
            world.hub.delete(CLUSTER, "", cluster["metadata"]["name"].as_str().context("no name")?)?;
        }
        add_cluster(world, ns, "member1", 4)?;
        add_cluster(world, ns, "member2", 20)?;
        // The pause lets the scheduler learn of both clusters: a division is not made again for a latecomer.
        world.settle()?;
        for policy in pages::examples("docs/scheduling.md")? {
            let policy = world.hub.create(&policy.with(json!({"metadata": {"namespace": ns}})))?;
            world.hub.create(&objects::deployment(ns, policy["metadata"]["name"].as_str().context("no name")?, 9))?;
        }
        expect(world, ns, "web", "member1:3 member2:6 Success")?;
        expect(world, ns, "batch", "member1:4 member2:5 Success")?;
        expect(world, ns, "api", "member1:9 member2:9 Success")?;

        world.hub.patch(DEPLOYMENT, ns, "batch", json!({"spec": {"replicas": 2}}))?;
        expect(world, ns, "batch", "member1:2 Success")
    })
}

#[test]
fn an_unschedulable_binding_says_why_and_is_placed_when_room_appears() -> Result<()> {
    WORLD.test(|world, ns| {
        add_cluster(world, ns, "small", 2)?;
        world.hub.create(&policy(ns, by_capacity()))?;
        world.hub.create(&objects::deployment(ns, "web", 5))?;
        expect(world, ns, "web", "Unschedulable")?;
        until("an Event on the template", || {
            let events = world.hub.events(ns, "web", "ScheduleBindingFailed")?;
            Ok(events.iter().any(|message| message.contains("small (it can hold 2)")))
        })?;

        report(world, "small", json!({"resourceSummary": room(5)}))?;
        expect(world, ns, "web", "small:5 Success")
    })
}

#[test]
fn a_move_waits_while_the_destinations_apis_are_not_known() -> Result<()> {
    WORLD.test(|world, ns| {
        add_cluster(world, ns, "origin", 9)?;
        add_cluster(world, "nobody", "destination", 9)?;
        let invalid = json!({
            "type": "InvalidAPIEnablements", "status": "True", "reason": "DiscoveryFailed", "message": "apps/v1",
            "lastTransitionTime": "2026-01-01T00:00:00Z",
        });
        report(world, "destination", json!({"apiEnablements": [{"groupVersion": "v1"}], "conditions": [invalid]}))?;
        world.hub.create(&policy(ns, json!({})))?;
        world.hub.create(&objects::deployment(ns, "web", 1))?;
        expect(world, ns, "web", "origin:1 Success")?;

        let affinity = json!({"labelSelector": null, "clusterNames": ["destination"]});
        world.hub.patch(POLICY, ns, "all", json!({"spec": {"placement": {"clusterAffinity": affinity}}}))?;
        expect(world, ns, "web", "origin:1 WaitingForClusters")?;

        report(world, "destination", json!({"apiEnablements": serving_deployments()}))?;
        expect(world, ns, "web", "destination:1 Success")
    })
}

#[test]
fn copies_follow_clusters_that_join_gain_the_api_and_go() -> Result<()> {
    WORLD.test(|world, ns| {
        world.hub.create(&policy(ns, json!({})))?;
        world.hub.create(&objects::deployment(ns, "web", 1))?;
        world.hub.create(&objects::policy("", ns, &[CLUSTER_ROLE.named(ns)], &["first"]))?;
        world.hub.create(&objects::object(CLUSTER_ROLE, "", ns))?;
        expect(world, ns, "web", "NoClusterFit")?;
        add_cluster(world, ns, "first", 9)?;
        add_cluster(world, ns, "second", 9)?;
        expect(world, ns, "web", "first:1 second:1 Success")?;

        let roles = json!([{"name": "clusterroles", "kind": "ClusterRole"}]);
        report(
            world,
            "first",
            json!({"apiEnablements": [{"groupVersion": CLUSTER_ROLE.api_version, "resources": roles}]}),
        )?;
        let placed = || world.hub.field(CLUSTER_BINDING, "", &format!("{ns}-clusterrole"), "/spec/clusters");
        until_eq("the role's placement", placed, json!([{"name": "first"}]))?;

        world.hub.delete(CLUSTER, "", "second")?;
        expect(world, ns, "web", "first:1 Success")
    })
}

#[test]
fn workloads_of_one_anti_affinity_group_never_share_a_cluster() -> Result<()> {
    WORLD.test(|world, ns| {
        add_cluster(world, ns, "left", 9)?;
        add_cluster(world, ns, "right", 9)?;
        let names = ["a", "b", "c"];
        for name in names {
            world.hub.create(&objects::deployment(ns, name, 1).with_labels(json!({"app": "db"})))?;
        }
        world.hub.create(&policy(
            ns,
            json!({
                "spreadConstraints": [{"spreadByField": "cluster", "maxGroups": 1}],
                "workloadAffinity": {"antiAffinity": {"groupByLabelKey": "app"}},
            }),
        ))?;
        let outcomes = || names.iter().map(|name| outcome(world, ns, name)).collect::<Result<Vec<_>>>();
        let sorted = || {
            let mut outcomes = outcomes()?;
            outcomes.sort();
            Ok(outcomes)
        };
        until_eq("one each", sorted, ["NoClusterFit", "left:1 Success", "right:1 Success"])?;

        let on_the_left = outcomes()?.iter().position(|outcome| outcome.starts_with("left")).context("nobody")?;
        let leaver = names[on_the_left];
        world.hub.delete(DEPLOYMENT, ns, leaver)?;
        // The controller that would lift the binding's finalizer is off.
        until("its binding to be collected", || {
            Ok(binding(world, ns, leaver)?["metadata"]["deletionTimestamp"].is_string())
        })?;
        world.hub.patch(BINDING, ns, &format!("{leaver}-deployment"), json!({"metadata": {"finalizers": null}}))?;
        until_eq("the third to take its place", sorted, ["left:1 Success", "none", "right:1 Success"])
    })
}

#[test]
fn a_scheduling_takes_two_writes_and_a_heartbeat_or_restart_none() -> Result<()> {
    WORLD.exclusive(|world, ns| {
        add_cluster(world, ns, "steady", 9)?;
        world.hub.create(&policy(ns, by_capacity()))?;
        world.settle()?;
        let mark = world.mark();
        world.hub.create(&objects::deployment(ns, "web", 3))?;
        expect(world, ns, "web", "steady:3 Success")?;
        world.settle()?;
        let writes = mark.writes_in(ns)?.into_iter().filter(|write| write.resource.starts_with("resourcebindings"));
        let writes: Vec<String> = writes.map(|write| format!("{} {}", write.verb, write.resource)).collect();
        let expected = ["create resourcebindings", "patch resourcebindings", "update resourcebindings/status"];
        ensure!(writes == expected, "{writes:?}");
        let placed = binding(world, ns, "web")?;
        ensure!(placed["status"]["schedulerObservedGeneration"] == placed["metadata"]["generation"], "{placed}");
        let scheduled = [("result", "scheduled"), ("schedule_type", "ReconcileSchedule")];
        ensure!(world.manager.metric("karmada_scheduler_schedule_attempts_total", &scheduled)? >= Some(1.0));

        world.hub.create(&objects::deployment(ns, "huge", 99))?;
        expect(world, ns, "huge", "Unschedulable")?;
        world.settle()?;
        let mark = world.mark();
        report(world, "steady", json!({"resourceSummary": {"allocated": {"cpu": "1"}}}))?;
        world.settle()?;
        world.manager.restart(&[])?;
        let pending = || world.manager.metric("karmada_scheduler_pending_bindings", &[]);
        until("the restarted scheduler to have looked", || Ok(pending()? >= Some(1.0)))?;
        world.settle()?;
        let writes = mark.writes_in(ns)?;
        ensure!(writes.is_empty(), "{writes:?}");
        Ok(())
    })
}

#[test]
fn a_rebalancer_moves_replicas_to_a_new_cluster_once_and_then_expires() -> Result<()> {
    const REBALANCER: Kind = Kind::new("apps.karmada.io/v1alpha1", "WorkloadRebalancer");
    WORLD.test(|world, ns| {
        let (old, new) = (format!("{ns}-a"), format!("{ns}-b"));
        add_cluster(world, ns, &old, 100)?;
        world.hub.create(&policy(ns, by_capacity()))?;
        let clusters = |name| Ok(binding(world, ns, name)?["spec"]["clusters"].as_array().map_or(0, Vec::len));
        for name in ["first", "added"] {
            world.hub.create(&objects::deployment(ns, name, 4))?;
            until_eq("the placement", || clusters(name), 1)?;
        }
        add_cluster(world, ns, &new, 100)?;
        // A rebalance is made once. This fits neither cluster alone, so it shows that the scheduler knows of both.
        world.hub.create(&objects::deployment(ns, "large", 150))?;
        until_eq("the new cluster to be known", || clusters("large"), 2)?;

        let workload = |name| DEPLOYMENT.named(name).with(json!({"namespace": ns}));
        let spec = json!({"workloads": [workload("missing"), workload("first")]});
        let rebalancer = objects::object(REBALANCER, "", ns).with_spec(spec);
        ensure!(world.hub.create(&rebalancer.clone().with_spec(json!({"ttlSecondsAfterFinished": -1}))).is_err());
        world.hub.create(&rebalancer)?;
        until_eq("the move", || clusters("first"), 2)?;
        let results = json!([
            {"workload": workload("first"), "result": "Successful"},
            {"workload": workload("missing"), "result": "Failed", "reason": "ReferencedBindingNotFound"},
        ]);
        until_eq("the results", || world.hub.field(REBALANCER, "", ns, "/status/observedWorkloads"), results)?;
        assert_eq!(clusters("added")?, 1);

        // Scheduled after the rebalancer's creation, so that time would ask for nothing.
        world.hub.patch(DEPLOYMENT, ns, "added", json!({"spec": {"replicas": 3}}))?;
        until_eq("the scaling", || Ok(binding(world, ns, "added")?["spec"]["clusters"][0]["replicas"].clone()), 3)?;
        let spec = json!({"workloads": [workload("added")], "ttlSecondsAfterFinished": 1});
        world.hub.patch(REBALANCER, "", ns, json!({"spec": spec}))?;
        until_eq("the second move", || clusters("added"), 2)?;
        until("the expiry", || Ok(!world.hub.has(REBALANCER, "", ns)?))
    })
}
