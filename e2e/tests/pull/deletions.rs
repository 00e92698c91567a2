//! Deletions by an agent that can read no binding, template or policy.

use anyhow::ensure;
use flotilla_e2e::{kinds::*, objects::*, stays_after};

use crate::*;

const RELEASE: &str = "flotilla.io/release-deletions";

/// Creates `template` with a policy for `member1`. Returns the name of its Work once that is applied.
fn propagate(world: &World, template: &Value) -> Result<String> {
    let [ns, name] = ["namespace", "name"].map(|field| template["metadata"][field].as_str().unwrap_or_default());
    let kind = Kind::of(template)?;
    world.hub.create(&policy(ns, name, &[kind.named(name)], &["member1"]))?;
    world.hub.create(template)?;
    let work = until_some("the Work", || Ok(world.works_of(kind, ns, name)?.pop()))?;
    let work = work["metadata"]["name"].as_str().unwrap_or_default().to_owned();
    wait_applied(world, &work).map(|()| work)
}

fn place(world: &World, ns: &str, policy: &str, cluster: &str) -> Result<()> {
    let placement = json!({"clusterAffinity": {"clusterNames": [cluster]}});
    world.hub.patch(POLICY, ns, policy, json!({"spec": {"placement": placement}})).map(drop)
}

fn wait_pending(world: &World, work: &str, reason: &str) -> Result<()> {
    until_eq("the finalizer explained", || Ok(work_condition(world, work, "RemovalPending")?["reason"].clone()), reason)
}

/// The UID of the member's object, or null if it is gone or going.
fn live_uid(world: &World, kind: Kind, ns: &str, name: &str) -> Result<Value> {
    let metadata = world.members[0].field(kind, ns, name, "/metadata")?;
    Ok(if metadata["deletionTimestamp"].is_null() { metadata["uid"].clone() } else { Value::Null })
}

#[test]
fn a_last_copy_is_held_until_it_has_somewhere_to_go_and_a_claim_goes_only_with_its_template() -> Result<()> {
    WORLD.test(|world, ns| {
        let work = propagate(world, &empty_config_map(ns, "conf"))?;
        propagate(world, &claim(ns, "data"))?;
        let data = live_uid(world, CLAIM, ns, "data")?;

        place(world, ns, "conf", "member-2")?;
        wait_pending(world, &work, "DeletionHeld")?;
        until("the hold listed", || Ok(run(world, &["status", "-n", ns])?.contains("DeletionHeld")))?;
        ensure!(world.holders(CONFIG_MAP, ns, "conf")? == ["member1"]);

        ["conf", "data"].iter().try_for_each(|policy| place(world, ns, policy, "member2"))?;
        until_eq("the move", || world.holders(CONFIG_MAP, ns, "conf"), ["member2"])?;
        until("the claim left behind", || Ok(run(world, &["status", "-n", ns])?.contains("LeftBehind")))?;
        ensure!(live_uid(world, CLAIM, ns, "data")? == data);

        world.hub.remove(CLAIM, ns, "data")?;
        until_eq("the claim deleted", || live_uid(world, CLAIM, ns, "data"), Value::Null)
    })
}

#[test]
fn a_deletion_waits_for_the_manager_and_follows_a_successor_that_never_comes() -> Result<()> {
    WORLD.exclusive(|world, ns| {
        let work = propagate(world, &empty_config_map(ns, "conf"))?;
        let uid = || live_uid(world, CONFIG_MAP, ns, "conf");
        let before = uid()?;

        world.manager.kill()?;
        world.hub.delete(WORK, WORKS, &work)?;
        wait_pending(world, &work, "WaitingForReview")?;
        stays_after(|| deliver(world, ns, &[empty_config_map(ns, "later")]), "the object", uid, before.clone())?;

        // Without `binding`, the Work is not made again.
        world.manager.restart(&["--controllers=execution"])?;
        until_eq("the Work let go", || world.hub.has(WORK, WORKS, &work), false)?;
        ensure!(uid()? == before);
        world.hub.delete(CONFIG_MAP, ns, "conf")?;
        until_eq("the object gone with its template", uid, Value::Null)?;
        until_eq("no Work left", || world.hub.has(WORK, WORKS, &work), false)
    })
}

#[test]
fn under_karmadas_manager_the_agent_deletes_all_but_data() -> Result<()> {
    WORLD.exclusive(|world, ns| {
        let works = [propagate(world, &empty_config_map(ns, "conf"))?, propagate(world, &claim(ns, "data"))?];
        let data = live_uid(world, CLAIM, ns, "data")?;
        world.manager.kill()?;
        let lease = object(LEASE, "karmada-system", "karmada-controller-manager");
        world.hub.create(&lease.with_spec(json!({"holderIdentity": "karmada_1"})))?;

        works.iter().try_for_each(|work| world.hub.delete(WORK, WORKS, work))?;
        let gone = works.iter().try_for_each(|work| delete_work(world, work));
        world.hub.delete(LEASE, "karmada-system", "karmada-controller-manager").and(gone)?;

        ensure!(live_uid(world, CONFIG_MAP, ns, "conf")?.is_null() && live_uid(world, CLAIM, ns, "data")? == data);
        until("an Event that names the claim", || {
            Ok(world.hub.events("default", "member1", "DeletionSkipped")?.concat().contains(&format!("{ns}/data")))
        })
    })
}

#[test]
fn a_manager_beside_karmadas_offers_reviews_that_its_lease_does_not_end() -> Result<()> {
    WORLD.exclusive(|world, _| {
        let offer = || world.hub.field(CLUSTER, "", "member1", "/metadata/annotations/flotilla.io~1review-deletions");
        let lease = object(LEASE, "karmada-system", "karmada-controller-manager");
        world.hub.create(&lease.with_spec(json!({"holderIdentity": "karmada_1"})))?;
        let offered = world.manager.restart(&[]).and_then(|()| until_eq("the offer", offer, "always"));
        world.hub.delete(LEASE, "karmada-system", "karmada-controller-manager").and(offered)?;
        world.manager.restart(&[])?;
        until_eq("the offer of the only manager", offer, "true")
    })
}

#[test]
fn the_agents_own_brake_is_released_through_the_cluster() -> Result<()> {
    WORLD.exclusive(|world, ns| {
        world.agent()?.restart(&["--max-member-deletions=0/1h"])?;
        deliver(world, ns, &[empty_config_map(ns, "conf")])?;
        world.hub.delete(WORK, WORKS, ns)?;
        wait_pending(world, ns, "DeletionHeld")?;
        until_eq("the condition", || world.cluster_condition("member1", "DeletionsHeld"), "True")?;

        // A release covers what the manager has seen to be held.
        until("the deletion", || {
            world.hub.patch(CLUSTER, "", "member1", json!({"metadata": {"annotations": {RELEASE: "true"}}}))?;
            Ok(names(world, CONFIG_MAP, ns)?.is_empty())
        })?;
        until_eq(
            "the annotation gone",
            || Ok(world.hub.field(CLUSTER, "", "member1", "/metadata/annotations")?[RELEASE].clone()),
            Value::Null,
        )?;
        until_eq("the condition cleared", || world.cluster_condition("member1", "DeletionsHeld"), "False")
    })
}
