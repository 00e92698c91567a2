//! A standby with filled caches.

use anyhow::ensure;
use flotilla_e2e::{
    Manager, Result, Signal,
    kinds::{CONFIG_MAP, DEPLOYMENT, LEASE},
    objects::{self, With},
    until, until_eq,
};
use serde_json::json;

use crate::{WORLD, deliver, holder};

fn until_estimated(manager: &Manager) -> Result<()> {
    let estimates = || manager.metric("karmada_scheduler_estimator_estimating_request_total", &[("result", "success")]);
    until("an estimate by a member's nodes", || Ok(estimates()? >= Some(1.0)))
}

#[test]
fn a_standby_writes_nothing_and_takes_over_after_a_clean_stop_without_a_list() -> Result<()> {
    WORLD.exclusive(|world, ns| {
        // The Lease outlasts the test's patience, so only its release can let the standby in.
        let flags = ["--leader-elect=true", "--leader-elect-lease-duration=10m", "--leader-elect-resource-name=own"];
        world.manager.restart(&flags)?;
        deliver(world, ns, "first")?;
        let by_room = json!({"replicaSchedulingType": "Divided", "replicaDivisionPreference": "Aggregated"});
        let policy = objects::policy(ns, "by-room", &[DEPLOYMENT.all()], &["member1"]);
        world.hub.create(&policy.with_spec(json!({"placement": {"replicaScheduling": by_room}})))?;
        world.hub.create(&objects::deployment(ns, "web", 1))?;
        until_estimated(&world.manager)?;
        let standby = Manager::new(&world.hub, "standby", &[&flags[..], &["--controllers=*,scheduler"]].concat())?;
        let (first, mark) = (holder(world, "own")?, world.mark());
        standby.restart(&[])?;
        for server in ["hub", "member"] {
            let cached = standby.metric("flotilla_cache_objects", &[("server", server), ("kind", "ConfigMap")])?;
            ensure!(cached >= Some(1.0), "a ready standby has no ConfigMap of the {server}");
        }
        deliver(world, ns, "second")?;
        ensure!(mark.writes()?.iter().all(|write| write.user != "standby") && holder(world, "own")? == first);

        let (mark, on_member) = (world.mark(), world.members[0].mark());
        world.manager.process()?.signal(Signal::TERM)?;
        ensure!(world.manager.process()?.wait()?.success());
        world.hub.patch(CONFIG_MAP, ns, "first", json!({"data": {"v": "2"}}))?;
        until_eq("the edit", || world.members[0].field(CONFIG_MAP, ns, "first", "/data/v"), "2")?;
        deliver(world, ns, "third")?;
        ensure!(standby.metric("leader_election_master_status", &[])? == Some(1.0));
        world.hub.patch(DEPLOYMENT, ns, "web", json!({"spec": {"replicas": 2}}))?;
        until_estimated(&standby)?;
        // A leader also lists each kind by label, for copies that have no Work. That fills no cache.
        let mut lists = on_member.requests()?;
        lists.retain(|it| it.verb == "list" && it.resource == "nodes" && !it.uri.contains("labelSelector"));
        ensure!(lists.is_empty(), "nodes were listed: {lists:?}");
        world.hub.delete(DEPLOYMENT, ns, "web")?;

        let large = ["works", "resourcebindings", "propagationpolicies", "configmaps"];
        let mut watches = mark.requests()?;
        watches.retain(|request| request.verb == "watch" && large.contains(&request.resource.as_str()));
        ensure!(watches.is_empty(), "caches were filled anew: {watches:?}");
        let seen =
            world.hub.field(LEASE, "karmada-system", "own", "/metadata/annotations/flotilla.io~1newest-revisions")?;
        ensure!(seen.as_str().is_some_and(|seen| seen.contains("Work")), "{seen}");
        ensure!(!standby.log()?.contains("have not reached"));
        standby.kill()
    })
}
