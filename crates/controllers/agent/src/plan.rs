//! What a bundle asks of the member: its manifests, ready to be applied, and the claims that follow from them.

use std::sync::Arc;

use flotilla_api::{ObjectKey, keys};
use flotilla_apply::{FieldManager, Target};
use flotilla_edge::{
    bundle::{Bundle, ResourceId, ServerSideApply},
    status::ResourceMeta,
};
use flotilla_informer::Resource;
use flotilla_manifest::metadata::{ANNOTATIONS, LABELS};
use jiff::Timestamp;
use serde_json::Value;

use crate::{
    claims::{Claim, Ownership},
    config::{self, ObjectConfig, Strategy},
    digest::digest,
    work::ManifestWork,
};

/// Fields of `metadata` that are left over from another server.
const FOREIGN_METADATA: [&str; 5] = ["uid", "resourceVersion", "generation", "creationTimestamp", "managedFields"];

/// A manifest's position in the bundle, its object, and what the member's discovery says of its kind.
pub(crate) type Discovered = (usize, Target, Result<Arc<Resource>, String>);

/// A manifest that names an object.
pub(crate) struct Entry<'a> {
    pub target: Target,
    pub meta: ResourceMeta,
    /// The manifest, or why it cannot be applied.
    pub prepared: Result<Prepared<'a>, String>,
}

/// One manifest, ready to be applied.
pub(crate) struct Prepared<'a> {
    pub target: Target,
    pub config: ObjectConfig<'a>,
    /// Not recorded under `ReadOnly`.
    pub claim: Claim,
    pub manifest: Value,
    pub adopts: bool,
}

/// The bundle's entries, given the work's `earlier` claims. Nothing of a bundle that `is_refused` is to be applied.
pub(crate) fn entries<'a>(
    (work, bundle): (&ManifestWork, &'a Bundle),
    discovered: Vec<Discovered>,
    earlier: &[Claim],
    identity: &str,
    is_refused: bool,
    now: Timestamp,
) -> Vec<Entry<'a>> {
    let mut entries = Vec::<Entry<'_>>::new();
    for (ordinal, target, resource) in discovered {
        let target = scoped(target, resource.as_ref().ok().map(|resource| resource.namespaced), earlier);
        let meta = meta(ordinal, &target, resource.as_ref().map_or("", |resource| &resource.plural));
        let prepared = match resource {
            _ if is_refused => Err("the bundle is refused".to_owned()),
            Err(error) => Err(format!("cannot apply {target}: {error}")),
            _ if entries.iter().any(|entry| entry.target.is_same_object(&target)) => {
                Err(format!("manifest {ordinal} repeats {target}"))
            }
            Ok(resource) => {
                let claim = earlier.iter().find(|claim| claim.is_on(&target));
                let manifest = (target.clone(), bundle.manifests[ordinal].clone());
                Ok(Prepared::new((work, bundle), manifest, &resource, identity, claim, now))
            }
        };
        entries.push(Entry { target, meta, prepared });
    }
    entries
}

/// `earlier`, with the claims of `entries` added or brought up to date.
pub(crate) fn claims(entries: &[Entry<'_>], mut earlier: Vec<Claim>) -> Vec<Claim> {
    for prepared in entries.iter().flat_map(|entry| &entry.prepared) {
        match earlier.iter_mut().find(|claim| claim.is_on(&prepared.target)) {
            Some(claim) if prepared.is_claimed() => claim.clone_from(&prepared.claim),
            // An object that is now only read is released, never deleted.
            Some(claim) => claim.orphan = true,
            None if prepared.is_claimed() => earlier.push(prepared.claim.clone()),
            None => {}
        }
    }
    earlier
}

/// Those of `claims` that `entries` no longer ask for.
pub(crate) fn dropped(entries: &[Entry<'_>], mut claims: Vec<Claim>) -> Vec<Claim> {
    claims.retain(|claim| {
        let entry = entries.iter().find(|entry| claim.is_on(&entry.target));
        entry.is_none_or(|entry| entry.prepared.as_ref().is_ok_and(|prepared| !prepared.is_claimed()))
    });
    claims
}

impl<'a> Prepared<'a> {
    /// Labels `manifest`, whose object is `target`, and carries over what an `earlier` claim on it knows.
    fn new(
        (work, bundle): (&ManifestWork, &'a Bundle),
        (target, mut manifest): (Target, Value),
        resource: &Resource,
        identity: &str,
        earlier: Option<&Claim>,
        now: Timestamp,
    ) -> Self {
        let (group, namespace, name) =
            (target.gvk.group().into(), target.key.namespace().into(), target.key.name().into());
        let object = ResourceId { group, resource: resource.plural.clone(), namespace, name };
        let config = config::of(bundle, &object);
        if let Some(metadata) = manifest.get_mut("metadata").and_then(Value::as_object_mut) {
            metadata.retain(|field, _| !FOREIGN_METADATA.contains(&field.as_str()));
            metadata.retain(|field, _| resource.namespaced || field != "namespace");
        }
        let ownership = label(&mut manifest, work, &config.strategy, identity);
        let writer = match &config.strategy {
            Strategy::Update => Some(String::new()),
            Strategy::ServerSide(options) => Some(field_manager(options).name.to_owned()),
            Strategy::CreateOnly | Strategy::ReadOnly => None,
        };
        let digest = digest(&manifest.to_string());
        let same_run = earlier.filter(|earlier| earlier.ownership.template_uid == ownership.template_uid);
        let earlier = earlier.filter(|earlier| earlier.writer == writer);
        let unchanged = earlier.filter(|earlier| earlier.digest == digest);
        let claim = Claim {
            orphan: config::orphans(bundle, &object),
            api_version: target.gvk.api_version().into(),
            kind: target.gvk.kind().into(),
            since: unchanged.map_or(now.as_millisecond(), |claim| claim.since),
            applied: unchanged.is_some_and(|claim| claim.applied),
            receipt: earlier.and_then(|claim| claim.receipt.clone()),
            finished: same_run.and_then(|claim| claim.finished.clone()),
            run: same_run.map(|claim| claim.run.clone()).unwrap_or_default(),
            object,
            ownership,
            writer,
            digest,
        };
        let resolution = ANNOTATIONS.get(&manifest, keys::CONFLICT_RESOLUTION);
        let overwrites = resolution.or(work.metadata.annotation(keys::CONFLICT_RESOLUTION)) == Some("overwrite");
        Self { adopts: !work.is_flotillas() || overwrites, target, config, claim, manifest }
    }

    pub(crate) fn is_claimed(&self) -> bool {
        self.config.strategy != Strategy::ReadOnly
    }
}

/// Gives the manifest the labels by which its object is watched and known.
///
/// Works that are not flotilla's all use the agent's identity, so that they can share an object.
fn label(manifest: &mut Value, work: &ManifestWork, strategy: &Strategy, identity: &str) -> Ownership {
    let given = LABELS.get(manifest, keys::WORK_ID).filter(|_| work.is_flotillas());
    let id = given.unwrap_or(identity).to_owned();
    LABELS.set(manifest, keys::MANAGED, "true");
    LABELS.set(manifest, keys::WORK_ID, id.as_str());
    // A server-side apply needs no list of our labels and annotations, and two managers would clash over it.
    if !matches!(strategy, Strategy::ServerSide(_)) {
        flotilla_manifest::stamp(manifest, &id);
    }
    let annotation = |key| ANNOTATIONS.get(manifest, key).filter(|value| !value.is_empty()).map(str::to_owned);
    Ownership {
        id,
        work_namespace: annotation(keys::WORK_NAMESPACE).unwrap_or_default(),
        work_name: annotation(keys::WORK_NAME).unwrap_or_default(),
        template_uid: annotation(keys::TEMPLATE_UID),
    }
}

pub(crate) fn field_manager(options: &ServerSideApply) -> FieldManager<'_> {
    let name = if options.field_manager.is_empty() { "work-agent" } else { &options.field_manager };
    FieldManager { name, force: options.force }
}

/// Drops a namespace from the name of a cluster-scoped object.
///
/// Where discovery has no answer, an earlier claim gives the scope, or it would pass for a dropped manifest's.
fn scoped(target: Target, is_namespaced: Option<bool>, earlier: &[Claim]) -> Target {
    let global = Target { gvk: target.gvk.clone(), key: ObjectKey::global(target.key.name()) };
    let is_namespaced = is_namespaced.unwrap_or_else(|| !earlier.iter().any(|claim| claim.is_on(&global)));
    if is_namespaced { target } else { global }
}

fn meta(ordinal: usize, Target { gvk, key }: &Target, plural: &str) -> ResourceMeta {
    ResourceMeta {
        ordinal: ordinal.try_into().unwrap_or(i32::MAX),
        group: gvk.group().into(),
        version: gvk.version().into(),
        kind: gvk.kind().into(),
        resource: plural.into(),
        name: key.name().into(),
        namespace: key.namespace().into(),
    }
}

#[cfg(test)]
mod tests {
    use flotilla_api::Gvk;

    use super::*;

    #[test]
    fn a_stray_namespace_costs_no_claim_while_discovery_fails() {
        let named = Target { gvk: Gvk::new("v1", "PersistentVolume"), key: ObjectKey::new("shop", "disk") };
        let object = ResourceId { name: "disk".into(), ..ResourceId::default() };
        let claims = [Claim { object, kind: "PersistentVolume".into(), ..Claim::default() }];
        assert!(claims[0].is_on(&scoped(named.clone(), None, &claims)));
        assert!(claims[0].is_on(&scoped(named.clone(), Some(false), &[])));
        assert_eq!(scoped(named.clone(), None, &[]).key, named.key);
        assert_eq!(scoped(named.clone(), Some(true), &claims).key, named.key);
    }
}
