//! Deleting a Cluster.

use flotilla_e2e::{
    ApiServer, Result, World,
    kinds::{CLUSTER, CONFIG_MAP, NAMESPACE},
    objects::{config_map, policy},
    until, until_eq,
};
use serde_json::json;

use crate::{WORLD, condition_text};

/// Joins a server of its own under the name `ns`, and delivers the ConfigMap `ours` to it.
fn join_with_a_workload(world: &World, ns: &str) -> Result<ApiServer> {
    let member = world.spare_server(ns)?;
    world.join(ns, member.url(), "manager")?;
    world.hub.create(&policy(ns, "all", &[CONFIG_MAP.all()], &[ns]))?;
    world.hub.create(&config_map(ns, "ours", json!({})))?;
    until("delivery", || member.has(CONFIG_MAP, ns, "ours"))?;
    Ok(member)
}

#[test]
fn unjoining_removes_the_workloads_and_no_namespace() -> Result<()> {
    WORLD.test(|world, ns| {
        let member = join_with_a_workload(world, ns)?;
        world.hub.delete(CLUSTER, "", ns)?;
        until_eq("the Cluster to go", || world.hub.has(CLUSTER, "", ns), false)?;
        assert!(!world.hub.has(NAMESPACE, "", &format!("karmada-es-{ns}"))?);
        assert!(!member.has(CONFIG_MAP, ns, "ours")?);
        assert_eq!(member.field(NAMESPACE, "", ns, "/status/phase")?, "Active");
        Ok(())
    })
}

#[test]
fn a_member_that_fails_while_unjoining_is_let_go_only_on_request() -> Result<()> {
    WORLD.test(|world, ns| {
        let member = join_with_a_workload(world, ns)?;
        member.freeze()?;
        world.hub.delete(CLUSTER, "", ns)?;
        let reason = || condition_text(world, ns, "Unjoining", "reason");
        until_eq("the reason for waiting", reason, "MemberNotReady")?;
        world.stays("the reason for waiting", reason, "MemberNotReady")?;

        world.hub.patch(CLUSTER, "", ns, json!({"metadata": {"annotations": {"flotilla.io/force-unjoin": "true"}}}))?;
        until_eq("the Cluster to go", || world.hub.has(CLUSTER, "", ns), false)
    })
}
