//! Cordoning, draining and rebalancing, and losing a member.

use std::thread;

use anyhow::{anyhow, ensure};
use flotilla_e2e::{
    Result, World,
    kinds::{CONFIG_MAP, DEPLOYMENT, QUOTA},
    objects::{With, config_map, deployment, mounting_deployment, object, policy},
    until, until_eq,
};
use serde_json::json;

use crate::{
    BOTH, WORLD, assert_says, binding_field,
    members::{counts, run_until_healthy, start_pods},
    run, taint_keys,
};

/// Creates `web` with its replicas divided evenly, and waits until they are ready.
fn create_divided(world: &World, ns: &str, replicas: u32, ready: &[u64]) -> Result<()> {
    let spec = json!({"propagateDeps": true, "placement": {"replicaScheduling": {"replicaSchedulingType": "Divided"}}});
    world.hub.create(&policy(ns, "web", &[DEPLOYMENT.named("web")], &BOTH).with_spec(spec))?;
    world.hub.create(&mounting_deployment(ns, "web", replicas))?;
    run_until_healthy(world, ns, "web", ready)
}

/// Runs a command that moves `web`. The members must stay at `surged` replicas until the test starts the added pods.
fn run_move(world: &World, ns: &str, arguments: &str, surged: [u64; 2]) -> Result<String> {
    let replicas = || counts(world, ns, "web", "/spec/replicas");
    thread::scope(|scope| {
        let command = scope.spawn(|| run(world, &format!("{arguments} --timeout=90s")));
        until_eq("the added replicas", replicas, surged)?;
        world.stays("the old replicas, while the added ones are not ready", replicas, surged)?;
        ensure!(!command.is_finished(), "{arguments} ended early: {:?}", command.join());
        until(arguments, || {
            world.members.iter().try_for_each(|member| start_pods(member, ns))?;
            Ok(command.is_finished())
        })?;
        command.join().map_err(|_| anyhow!("{arguments} panicked"))?
    })
}

#[test]
fn a_workload_whose_scale_up_is_refused_is_drained_with_the_replicas_that_it_has() -> Result<()> {
    WORLD.exclusive(|world, ns| {
        let replicas = || counts(world, ns, "web", "/spec/replicas");
        let set_pods = |pods: &str| {
            world.hub.patch(QUOTA, ns, "team", json!({"spec": {"overall": {"pods": pods}}}))?;
            until_eq("the quota", || world.hub.field(QUOTA, ns, "team", "/status/overall/pods"), pods)
        };
        world.manager.restart(&["--feature-gates=FederatedQuotaEnforcement=true"])?;
        world.hub.create(&object(QUOTA, ns, "team").with_spec(json!({"overall": {"pods": "9"}})))?;
        set_pods("4")?;
        create_divided(world, ns, 4, &[2, 2])?;
        world.hub.patch(DEPLOYMENT, ns, "web", json!({"spec": {"replicas": 6}}))?;
        let is_refused =
            || Ok(binding_field(world, ns, "web", "/status/conditions")?.to_string().contains("QuotaExceeded"));
        until("the refusal", is_refused)?;

        assert_says(&run(world, "drain member1 --dry-run")?, &["member1=2, member2=2   member2=4"]);
        assert_says(&run_move(world, ns, "drain member1", [2, 4])?, &["moved to member2=4"]);
        until_eq("the old copy to go", replicas, [0, 4])?;
        assert!(is_refused()?);
        set_pods("6")?;
        until_eq("the scale-up", replicas, [0, 6])?;
        run(world, "uncordon member1")?;
        world.hub.delete(DEPLOYMENT, ns, "web")?;
        until("the deletion", || Ok(binding_field(world, ns, "web", "/spec")?.is_null()))
    })
}

#[test]
fn a_drain_and_a_rebalance_add_before_they_take_away() -> Result<()> {
    WORLD.exclusive(|world, ns| {
        let replicas = || counts(world, ns, "web", "/spec/replicas");
        world.hub.create(&policy(ns, "shared", &[CONFIG_MAP.named("shared")], &BOTH))?;
        world.hub.create(&config_map(ns, "shared", json!({})))?;
        world.hub.create(&policy(ns, "pinned", &[DEPLOYMENT.named("pinned")], &["member1"]))?;
        world.hub.create(&deployment(ns, "pinned", 1))?;
        create_divided(world, ns, 12, &[6, 6])?;
        run_until_healthy(world, ns, "pinned", &[1])?;

        let preview = run(world, "drain member1 --dry-run")?;
        assert_says(
            &preview,
            &["member1=6, member2=6   member2=12", "BLOCKED: it has nowhere to go", "stays: it has no replicas"],
        );
        assert!(taint_keys(world, "member1")?.is_empty());

        let failure = format!("{:#}", run_move(world, ns, "drain member1", [6, 12]).unwrap_err());
        assert_says(&failure, &[&format!("keep running where they are: Deployment {ns}/pinned")]);
        until_eq("the old copy to go", replicas, [0, 12])?;
        assert_eq!(world.holders(DEPLOYMENT, ns, "pinned")?, ["member1"]);
        assert_eq!(world.holders(CONFIG_MAP, ns, "shared")?, BOTH);
        assert_says(&run(world, &format!("explain -n {ns} deploy/web"))?, &["the cluster was drained"]);
        world.hub.delete(DEPLOYMENT, ns, "pinned")?;
        until("the deletion", || Ok(binding_field(world, ns, "pinned", "/spec")?.is_null()))?;
        assert_says(&run(world, "drain member1")?, &["member1 is drained"]);

        run(world, "uncordon member1")?;
        assert!(taint_keys(world, "member1")?.is_empty());
        let rebalanced = run_move(world, ns, &format!("rebalance -n {ns} --all"), [6, 12])?;
        assert_says(&rebalanced, &["waiting until it is healthy", "moved to member1=6, member2=6 (1/1)"]);
        until_eq("the surplus to go", replicas, [6, 6])?;
        assert_says(&run(world, &format!("rebalance -n {ns} deploy/web"))?, &["in balance", "Nothing would move."]);
        world.hub.delete(DEPLOYMENT, ns, "web")
    })
}

#[test]
fn a_cluster_that_a_rebalance_leaves_keeps_its_copy_and_dependencies_until_the_new_one_is_healthy() -> Result<()> {
    WORLD.exclusive(|world, ns| {
        assert_says(&run(world, "cordon member1")?, &["member1 is cordoned"]);
        let terms = BOTH.map(|name| json!({"affinityName": name, "clusterNames": [name]}));
        let spec = json!({"propagateDeps": true, "placement": {"clusterAffinity": null, "clusterAffinities": terms}});
        world.hub.create(&policy(ns, "web", &[DEPLOYMENT.all()], &[]).with_spec(spec))?;
        world.hub.create(&config_map(ns, "conf", json!({})))?;
        world.hub.create(&mounting_deployment(ns, "web", 2))?;
        run_until_healthy(world, ns, "web", &[2])?;
        until_eq("the dependency", || world.holders(CONFIG_MAP, ns, "conf"), ["member2"])?;
        run(world, "uncordon member1")?;

        let failure = run(world, &format!("rebalance -n {ns} deployment/web --timeout=0s")).unwrap_err();
        assert_says(&format!("{failure:#}"), &["1 of 1 moves are not complete"]);
        let holders = || Ok([world.holders(DEPLOYMENT, ns, "web")?, world.holders(CONFIG_MAP, ns, "conf")?]);
        until_eq("a second copy", holders, [BOTH; 2])?;
        world.stays("the old copy", holders, [BOTH; 2])?;
        assert_says(&run(world, &format!("explain -n {ns} deploy/web"))?, &["keeps member2=2 until"]);
        until_eq("the metric", || world.manager.metric("flotilla_rebalances_waiting", &[]), Some(1.0))?;
        run_until_healthy(world, ns, "web", &[2])?;
        until_eq("the old copy to go", holders, [["member1"]; 2])?;
        world.hub.delete(DEPLOYMENT, ns, "web")
    })
}

#[test]
fn a_member_that_is_down_gets_no_new_replicas_and_with_one_flag_loses_its_own() -> Result<()> {
    WORLD.exclusive(|world, ns| {
        let survivor = || world.members[1].field(DEPLOYMENT, ns, "web", "/spec/replicas");
        create_divided(world, ns, 4, &[2, 2])?;
        world.members[0].freeze()?;
        until("the outage", || Ok(!taint_keys(world, "member1")?.is_empty()))?;
        world.hub.patch(DEPLOYMENT, ns, "web", json!({"spec": {"replicas": 8}}))?;
        until_eq("the new replicas", survivor, 6)?;

        world.manager.restart(&["--cluster-failover-after=1s"])?;
        until_eq("the failover", survivor, 8)?;
        assert_says(&run(world, &format!("explain -n {ns} deploy/web"))?, &["the cluster stayed not Ready"]);
        world.members[0].resume()?;
        until("the taints to go", || Ok(taint_keys(world, "member1")?.is_empty()))?;
        run_until_healthy(world, ns, "web", &[8])?;
        until_eq("the old copy to go", || world.holders(DEPLOYMENT, ns, "web"), ["member2"])?;
        world.hub.delete(DEPLOYMENT, ns, "web")
    })
}

#[test]
fn a_name_that_matches_nothing_is_refused() -> Result<()> {
    WORLD.test(|world, _| {
        for (arguments, words) in [
            ("cordon nowhere", "the hub has no Cluster nowhere"),
            ("drain nowhere", "the hub has no Cluster nowhere"),
            ("rebalance deployment/none", "Deployment default/none has no binding"),
            ("rebalance web", "TYPE/NAME"),
        ] {
            assert_says(&format!("{:#}", run(world, arguments).unwrap_err()), &[words]);
        }
        Ok(())
    })
}
