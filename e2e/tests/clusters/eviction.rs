//! Leaving a member that has a NoExecute taint.

use flotilla_e2e::{
    Result, World,
    kinds::{BINDING, CLUSTER, DEPLOYMENT},
    objects::{With, deployment, policy},
    until, until_eq,
};
use serde_json::{Value, json};

use crate::{BOTH, WORLD};

fn set_taints(world: &World, taints: Value) -> Result<()> {
    world.hub.patch(CLUSTER, "", "member1", json!({"spec": {"taints": taints}})).map(drop)
}

#[test]
fn only_a_workload_with_somewhere_to_go_is_evicted_and_only_once_it_runs_there() -> Result<()> {
    WORLD.exclusive(|world, ns| {
        let one_cluster = json!({"spreadConstraints": [{"spreadByField": "cluster", "minGroups": 1, "maxGroups": 1}]});
        let tolerant = json!({"clusterTolerations": [{"key": "drain", "operator": "Exists"}]});
        let holders = |name| world.holders(DEPLOYMENT, ns, name);
        for (name, clusters, placement) in
            [("moves", &BOTH[..], one_cluster), ("stuck", &BOTH[..1], json!({})), ("tolerant", &BOTH[..], tolerant)]
        {
            let policy = policy(ns, name, &[DEPLOYMENT.named(name)], clusters);
            world.hub.create(&policy.with_spec(json!({"placement": placement})))?;
            world.hub.create(&deployment(ns, name, 2))?;
            until(name, || world.members[0].has(DEPLOYMENT, ns, name))?;
        }

        set_taints(world, json!([{"key": "drain", "effect": "NoExecute"}]))?;
        until_eq("a second copy", || holders("moves"), BOTH)?;
        let task = world.hub.field(BINDING, ns, "moves-deployment", "/spec/gracefulEvictionTasks/0")?;
        assert_eq!([&task["fromCluster"], &task["reason"]], ["member1", "TaintUntolerated"]);
        world.stays("the old copy, while the new one is not healthy", || holders("moves"), BOTH)?;
        world.members[1].report_ready(DEPLOYMENT, ns, "moves")?;
        until_eq("the old copy to go", || holders("moves"), ["member2"])?;

        let warnings = || world.hub.events(ns, "stuck-deployment", "EvictWorkloadFromClusterFailed");
        until("a warning", || Ok(warnings()?.iter().any(|message| message.contains("nowhere to go"))))?;
        assert_eq!(world.hub.field(BINDING, ns, "stuck-deployment", "/spec/clusters/0/name")?, "member1");
        assert_eq!(holders("tolerant")?, BOTH);
        assert!(world.manager.metric("eviction_processing_total", &[("result", "success")])? >= Some(1.0));
        set_taints(world, Value::Null)
    })
}

#[test]
fn an_overdue_task_keeps_the_last_copy_and_is_taken_back_with_the_taint() -> Result<()> {
    WORLD.exclusive(|world, ns| {
        world.hub.create(&policy(ns, "web", &[DEPLOYMENT.all()], &["member1"]))?;
        world.hub.create(&deployment(ns, "web", 2))?;
        until("delivery", || world.members[0].has(DEPLOYMENT, ns, "web"))?;
        let uid = world.members[0].field(DEPLOYMENT, ns, "web", "/metadata/uid")?;

        // Karmada's manager evicts like this, whether or not the workload can go anywhere.
        set_taints(world, json!([{"key": "drain", "effect": "NoExecute"}]))?;
        let task = json!({"fromCluster": "member1", "replicas": 2, "producer": "TaintManager", "reason": "TaintUntolerated", "gracePeriodSeconds": 1});
        world.hub.patch(BINDING, ns, "web-deployment", json!({"spec": {"clusters": null, "gracefulEvictionTasks": [task]}}))?;
        let warnings = || world.hub.events(ns, "web-deployment", "EvictWorkloadFromClusterFailed");
        until("a warning", || Ok(warnings()?.iter().any(|message| message.contains("overdue"))))?;

        set_taints(world, Value::Null)?;
        let spec = |field: &str| world.hub.field(BINDING, ns, "web-deployment", &format!("/spec/{field}"));
        until_eq("the way back", || spec("clusters"), json!([{"name": "member1", "replicas": 2}]))?;
        assert_eq!(spec("gracefulEvictionTasks")?, Value::Null);
        assert_eq!(world.members[0].field(DEPLOYMENT, ns, "web", "/metadata/uid")?, uid);
        Ok(())
    })
}
