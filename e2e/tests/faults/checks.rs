//! What must hold after the faults.

use std::collections::{BTreeMap, BTreeSet};

use anyhow::{Result, ensure};
use flotilla_e2e::{
    ApiServer, AuditMark, Request, World,
    kinds::{BINDING, CLUSTER, DEPLOYMENT, NAMESPACE, WORK},
    objects::{condition, config_map},
    until, until_eq, within,
};
use serde_json::{Value, json};

use crate::{
    desired::{Desired, KINDS, REVISION},
    slips,
};

/// Long enough for every back-off that the faults may have built up.
pub(crate) const TIMEOUT_SECONDS: u64 = 120;
/// The name of an object that a member has made for itself.
pub(crate) const FOREIGN: &str = "members-own";

/// Waits until the members, the Works, the bindings and the templates' status are as wished, with nothing besides.
pub(crate) fn converged(world: &World, desired: &Desired) -> Result<()> {
    converged_within(TIMEOUT_SECONDS, world, desired)?;
    world.programs().try_for_each(|program| program.process()?.ensure_running())
}

pub(crate) fn converged_within(seconds: u64, world: &World, desired: &Desired) -> Result<()> {
    within(seconds, || {
        for member in &world.members {
            world.wait_ready(member.name())?;
            let wanted = desired.present().filter(|wish| wish.clusters.contains(&member.name()));
            let wanted: BTreeMap<_, _> = wanted.map(|wish| (wish.name.clone(), wish.revision.to_string())).collect();
            until_eq(&format!("the copies on {}", member.name()), || revisions(member, desired), wanted.clone())?;
            let works = wanted.into_keys().map(|name| (name, "True".to_owned())).collect::<Vec<_>>();
            until_eq(&format!("the Works of {}", member.name()), || applied_works(world, member, desired), works)?;
        }
        let bindings: BTreeMap<_, _> = desired.present().map(|wish| (wish.name.clone(), "True".to_owned())).collect();
        until_eq("FullyApplied of each binding", || applied_bindings(world, desired), bindings)?;
        status_comes_back(world, desired)
    })
}

fn copies(member: &ApiServer, desired: &Desired) -> Result<Vec<Value>> {
    let lists = KINDS.into_iter().map(|kind| member.list(kind, &desired.namespace));
    Ok(lists.collect::<Result<Vec<_>>>()?.concat())
}

fn revisions(member: &ApiServer, desired: &Desired) -> Result<BTreeMap<String, String>> {
    let copies = copies(member, desired)?;
    let metadata = copies.iter().map(|copy| &copy["metadata"]).filter(|metadata| metadata["name"] != FOREIGN);
    Ok(metadata.map(|metadata| (text(&metadata["name"]), text(&metadata["labels"][REVISION]))).collect())
}

/// A list and not a map, so that a second Work for one template shows.
fn applied_works(world: &World, member: &ApiServer, desired: &Desired) -> Result<Vec<(String, String)>> {
    let mut applied = Vec::new();
    for work in world.hub.list(WORK, &format!("karmada-es-{}", member.name()))? {
        let template = &work["spec"]["workload"]["manifests"][0]["metadata"];
        if template["namespace"] == desired.namespace {
            applied.push((text(&template["name"]), text(&condition(&work, "Applied")["status"])));
        }
    }
    applied.sort();
    Ok(applied)
}

fn applied_bindings(world: &World, desired: &Desired) -> Result<BTreeMap<String, String>> {
    let applied = |binding: &Value| {
        (text(&binding["spec"]["resource"]["name"]), text(&condition(binding, "FullyApplied")["status"]))
    };
    Ok(world.hub.list(BINDING, &desired.namespace)?.iter().map(applied).collect())
}

/// Shows that the watches on the members are alive.
fn status_comes_back(world: &World, desired: &Desired) -> Result<()> {
    for wish in desired.present().filter(|wish| wish.kind == DEPLOYMENT) {
        let holders = || world.members.iter().filter(|member| wish.clusters.contains(&member.name()));
        let ready = || {
            holders().try_for_each(|member| member.report_ready(DEPLOYMENT, &desired.namespace, &wish.name))?;
            world.hub.field(DEPLOYMENT, &desired.namespace, &wish.name, "/status/readyReplicas")
        };
        let wanted: u32 = holders().map(|_| wish.replicas()).sum();
        until_eq(&format!("the ready replicas of {}", wish.name), ready, wanted)?;
    }
    Ok(())
}

/// What the members had before the faults.
pub(crate) struct Snapshot(Vec<MemberSnapshot>);

struct MemberSnapshot {
    uids: BTreeMap<String, String>,
    apis: BTreeSet<String>,
    audit: AuditMark,
}

impl Snapshot {
    /// Also gives each member an object of its own, which nothing may touch.
    pub(crate) fn take(world: &World, desired: &Desired) -> Result<Self> {
        let snapshot = |member: &ApiServer| {
            until("the namespace", || member.has(NAMESPACE, "", &desired.namespace))?;
            member.create(&config_map(&desired.namespace, FOREIGN, json!({})))?;
            Ok(MemberSnapshot { uids: uids(member, desired)?, apis: apis(world, member)?, audit: member.mark() })
        };
        world.members.iter().map(snapshot).collect::<Result<_>>().map(Self)
    }

    pub(crate) fn no_api_was_forgotten(&self, world: &World) -> Result<()> {
        for (member, before) in world.members.iter().zip(&self.0) {
            let now = apis(world, member)?;
            let lost: Vec<_> = before.apis.difference(&now).collect();
            ensure!(lost.is_empty(), "Cluster {} no longer lists {lost:?}", member.name());
        }
        Ok(())
    }

    /// UIDs cover what was there before. The audit log also covers what came later, and the namespace.
    pub(crate) fn nothing_was_lost(&self, world: &World, desired: &Desired) -> Result<()> {
        for (member, before) in world.members.iter().zip(&self.0) {
            let (cluster, now) = (member.name(), uids(member, desired)?);
            for (name, uid) in before.uids.iter().filter(|(name, _)| !desired.was_withdrawn(name, cluster)) {
                ensure!(now.get(name) == Some(uid), "{name} on {cluster} had UID {uid}, and now {:?}", now.get(name));
            }
            let is_checked =
                |write: &&Request| write.verb.starts_with("delete") && !write.namespace.starts_with(slips::NAMESPACES);
            for deletion in before.audit.writes()?.iter().filter(is_checked) {
                ensure!(
                    desired.was_withdrawn(&deletion.name, cluster),
                    "nobody asked for this on {cluster}: {deletion:?}"
                );
            }
        }
        self.no_api_was_forgotten(world)
    }
}

fn uids(member: &ApiServer, desired: &Desired) -> Result<BTreeMap<String, String>> {
    let uid = |copy: &Value| (text(&copy["metadata"]["name"]), text(&copy["metadata"]["uid"]));
    Ok(copies(member, desired)?.iter().map(uid).collect())
}

fn apis(world: &World, member: &ApiServer) -> Result<BTreeSet<String>> {
    let listed = world.hub.field(CLUSTER, "", member.name(), "/status/apiEnablements")?;
    Ok(listed.as_array().into_iter().flatten().map(|api| text(&api["groupVersion"])).collect())
}

fn text(value: &Value) -> String {
    value.as_str().unwrap_or_default().to_owned()
}
