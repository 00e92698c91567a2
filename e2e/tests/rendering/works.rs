use std::{
    collections::BTreeSet,
    sync::atomic::{AtomicBool, Ordering},
    thread,
};

use anyhow::{Context, ensure};
use flotilla_e2e::{
    Kind, Result, World,
    kinds::{BINDING, CONFIG_MAP, DEPLOYMENT, POLICY, WORK},
    objects::{self, With},
    until, until_eq,
};
use serde_json::{Value, json};

use crate::{BOTH, NOWHERE, WORLD, on_members, spread};

fn only_work(world: &World, namespace: &str, name: &str) -> Result<Value> {
    world.works_of(CONFIG_MAP, namespace, name)?.pop().context("no Work")
}

fn strip_finalizers_and_delete(world: &World, namespace: &str, binding: &str) -> Result<()> {
    world.hub.patch(BINDING, namespace, binding, json!({"metadata": {"finalizers": null}}))?;
    world.hub.delete(BINDING, namespace, binding)
}

#[test]
fn an_edited_or_deleted_work_is_put_right() -> Result<()> {
    WORLD.test(|world, ns| {
        spread(world, &objects::config_map(ns, "c", json!({"v": "hub"})), &["member1"], json!({}))?;
        let work = only_work(world, ns, "c")?;
        let (name, space) = (work["metadata"]["name"].as_str().context("no name")?, "karmada-es-member1");
        let mut edited = work["spec"].clone();
        edited["workload"]["manifests"][0]["data"]["v"] = "edited".into();
        world.hub.patch(WORK, space, name, json!({"spec": edited}))?;
        until_eq("the spec", || world.hub.field(WORK, space, name, "/spec"), work["spec"].clone())?;

        let label = "resourcebinding.karmada.io/permanent-id";
        world.hub.patch(WORK, space, name, json!({"metadata": {"labels": {label: null}}}))?;
        until_eq(
            "the labels",
            || world.hub.field(WORK, space, name, "/metadata/labels"),
            work["metadata"]["labels"].clone(),
        )?;

        world.hub.delete(WORK, space, name)?;
        until("a new Work", || Ok(only_work(world, ns, "c")?["metadata"]["uid"] != work["metadata"]["uid"]))?;
        until_eq("the copy", || on_members(world, CONFIG_MAP, ns, "c", "/data/v"), json!(["hub", null]))
    })
}

#[test]
fn a_custom_kind_is_not_taken_for_its_built_in_namesake() -> Result<()> {
    WORLD.test(|world, ns| {
        let kinds = [Kind::new("left.example.io/v1", "Service"), Kind::new("right.example.io/v1", "Service")];
        for (kind, policy) in kinds.into_iter().zip(["left", "right"]) {
            world.install_everywhere(&objects::custom_kind(kind, true))?;
            world.hub.create(&objects::policy(ns, policy, &[kind.all()], &["member1"]))?;
            world.hub.create(&objects::object(kind, ns, "twin").with_spec(json!({"clusterIP": policy})))?;
        }
        let addresses = || {
            kinds
                .iter()
                .map(|kind| world.members[0].field(*kind, ns, "twin", "/spec/clusterIP"))
                .collect::<Result<Value>>()
        };
        until_eq("both, unpruned", addresses, json!(["left", "right"]))
    })
}

#[test]
fn what_happened_while_no_manager_ran_is_made_good() -> Result<()> {
    WORLD.exclusive(|world, ns| {
        let preserve = |wish| json!({"preserveResourcesOnDeletion": wish});
        for (name, wish) in
            [("abandoned", false), ("adopted", false), ("kept", false), ("parting", false), ("dropped", true)]
        {
            spread(world, &objects::config_map(ns, name, json!({})), &BOTH, preserve(wish))?;
        }
        let adopted_uids = || on_members(world, CONFIG_MAP, ns, "adopted", "/metadata/uid");
        let uids = adopted_uids()?;
        world.manager.kill()?;

        strip_finalizers_and_delete(world, ns, "adopted-configmap")?;
        strip_finalizers_and_delete(world, ns, "abandoned-configmap")?;
        world.hub.patch(POLICY, ns, "kept", json!({"spec": preserve(true)}))?;
        world.hub.patch(POLICY, ns, "dropped", json!({"spec": preserve(false)}))?;
        world.hub.patch(POLICY, ns, "parting", json!({"spec": preserve(true)}))?;
        world.hub.delete(POLICY, ns, "parting")?;
        for name in ["abandoned", "kept", "parting", "dropped"] {
            world.hub.delete(CONFIG_MAP, ns, name)?;
        }
        world.manager.restart(&[])?;

        for (name, holders) in [("abandoned", &NOWHERE[..]), ("dropped", &NOWHERE), ("kept", &BOTH), ("parting", &BOTH)]
        {
            until(&format!("no Work of {name}"), || Ok(world.works_of(CONFIG_MAP, ns, name)?.is_empty()))?;
            ensure!(world.holders(CONFIG_MAP, ns, name)? == holders, "{name} is not on exactly {holders:?}");
        }
        let id_label = "/metadata/labels/resourcebinding.karmada.io~1permanent-id";
        until("adoption by the new binding", || {
            let id = world.hub.field(BINDING, ns, "adopted-configmap", id_label)?;
            Ok(id.is_string() && on_members(world, CONFIG_MAP, ns, "adopted", id_label)? == json!([id, id]))
        })?;
        world.stays("the adopted copies", adopted_uids, uids)
    })
}

#[test]
fn edits_arrive_while_further_ones_keep_coming() -> Result<()> {
    WORLD.exclusive(|world, ns| {
        spread(world, &objects::deployment(ns, "web", 1), &BOTH, json!({}))?;
        let arrived = || world.members[0].field(DEPLOYMENT, ns, "web", "/spec/replicas");
        let is_over = AtomicBool::new(false);
        let last = thread::scope(|scope| {
            let edits = scope.spawn(|| {
                let mut replicas = 1;
                while !is_over.load(Ordering::Relaxed) {
                    replicas += 1;
                    world.hub.patch(DEPLOYMENT, ns, "web", json!({"spec": {"replicas": replicas}}))?;
                }
                anyhow::Ok(replicas)
            });
            let mut seen = BTreeSet::new();
            let flowed = until("three edits", || Ok(seen.insert(arrived()?.to_string()) && seen.len() > 3));
            is_over.store(true, Ordering::Relaxed);
            flowed.and(edits.join().map_err(|_| anyhow::anyhow!("the edits panicked"))?)
        })?;
        until_eq("the last edit", arrived, last)
    })
}
