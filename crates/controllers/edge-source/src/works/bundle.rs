//! From a Work to the messages about it.

use flotilla_api::{Gvk, ObjectKey, ObjectMeta, keys};
use flotilla_apply::Target;
use flotilla_edge::{
    Action, Body, WorkRef, annotations,
    bundle::{Bundle, DeleteOption, ManifestConfig, Orphans, ResourceId, UpdateStrategy},
};
use flotilla_manifest::metadata::ANNOTATIONS;
use flotilla_work::{Manifest, WorkView};
use jiff::Timestamp;
use serde_json::json;
use xxhash_rust::xxh3::xxh3_64;

use super::feedback::{self, DIGEST};
use crate::keep::Keep;

/// Label of a work on the wire. OCM's agent acts on a new label, but not on a new version alone.
const VERSION: &str = "flotilla.io/version";

/// How a Work is sent.
#[derive(Clone, Copy, Debug)]
pub(super) struct Terms {
    pub(super) action: Action,
    pub(super) version: i64,
    pub(super) keep: Keep,
    /// False for a bundle that is sent only for its delete option.
    pub(super) changes_objects: bool,
}

/// Makes each manifest what the member is to hold.
pub(super) fn seal(work: &mut WorkView) {
    for Manifest { value, .. } in &mut work.manifests {
        json_patch::merge(value, &json!({"metadata": {"generateName": null}}));
        let digest = format!("{:016x}", xxh3_64(value.to_string().as_bytes()));
        ANNOTATIONS.set(value, DIGEST, &digest);
    }
    work.seal();
}

/// The spec of a sealed Work, or why no agent would take it.
pub(super) fn spec(work: &WorkView, terms: Terms, plural: impl Fn(&Gvk) -> Option<String>) -> Result<Body, String> {
    // Leaving out an entry that names nothing would delete the object that it was meant to name.
    if !work.faults.is_empty() {
        return Err(work.faults.join("; "));
    }
    if let Some(refusal) = work.manifests.iter().find_map(Manifest::refusal) {
        return Err(refusal);
    }
    let version = terms.version.try_into().map_err(|_| "its generation does not fit into 32 bits".to_owned())?;
    let id = |Target { gvk, key }: &Target| ResourceId {
        group: gvk.group().to_owned(),
        // Only flotilla's agent takes the wildcard.
        resource: plural(gvk).or_else(|| container_plural(gvk)).unwrap_or_else(|| "*".into()),
        namespace: key.namespace().to_owned(),
        name: key.name().to_owned(),
    };
    let strategy = if terms.changes_objects { "Update" } else { "CreateOnly" };
    let config = |target: &Target| ManifestConfig {
        resource_identifier: id(target),
        update_strategy: Some(UpdateStrategy { type_: strategy.into(), ..UpdateStrategy::default() }),
        feedback_rules: vec![feedback::rule(&target.gvk)],
        ..ManifestConfig::default()
    };
    let targets = || work.manifests.iter().map(|manifest| &manifest.target);
    let kept = targets().filter(|target| terms.keep.covers(target)).map(id).collect();
    let bundle = Bundle {
        manifests: work.manifests.iter().map(|manifest| manifest.value.clone()).collect(),
        delete_option: Some(delete_option(terms.keep, kept)),
        manifest_configs: targets().map(config).collect(),
        ..Bundle::default()
    };
    bundle.validate().map_err(|fault| fault.to_string())?;
    let mut metadata = metadata(work.object.uid(), Some(work.key()));
    metadata.labels.insert(VERSION.into(), terms.version.to_string());
    if let Some(resolution) = work.object.annotation(keys::CONFLICT_RESOLUTION) {
        metadata.annotations.insert(keys::CONFLICT_RESOLUTION.into(), resolution);
    }
    let work = WorkRef { id: work.object.uid().to_owned(), version, metadata: Some(metadata) };
    Ok(Body::Spec { action: terms.action, work, bundle })
}

/// The deletion of the work `id`, with its Work's key and generation if the hub has one.
///
/// flotilla's agent obeys a `keep` of everything or nothing. Otherwise the last bundle decides.
pub(crate) fn deletion(id: &str, work: Option<(&ObjectKey, i64)>, keep: Keep) -> Body {
    let mut metadata = metadata(id, work.map(|(key, _)| key));
    if keep.is_everything() || keep == Keep::Nothing {
        metadata.annotations.insert(annotations::PRESERVE.into(), keep.is_everything().to_string());
    }
    if keep == Keep::ForSuccessor {
        metadata.annotations.insert(annotations::HAND_OVER.into(), "true".into());
    }
    let version = work.and_then(|(_, generation)| generation.try_into().ok()).unwrap_or_default();
    let action = if work.is_some() { Action::Delete } else { Action::Resync };
    Body::Delete { action, work: WorkRef { id: id.into(), version, metadata: Some(metadata) }, since: Timestamp::now() }
}

/// OCM's agent finds a work by its name, so the name is the id, which is known even of a Work that is gone.
fn metadata(id: &str, work: Option<&ObjectKey>) -> Box<ObjectMeta> {
    let annotations = work.map(|key| (annotations::WORK.to_owned(), key.to_string())).into_iter().collect();
    Box::new(ObjectMeta { name: id.to_owned(), annotations, ..ObjectMeta::default() })
}

/// Keeping these must not depend on discovery.
fn container_plural(gvk: &Gvk) -> Option<String> {
    matches!(gvk.kind(), "Namespace" | "CustomResourceDefinition").then(|| format!("{}s", gvk.kind().to_lowercase()))
}

fn delete_option(keep: Keep, kept: Vec<ResourceId>) -> DeleteOption {
    let (policy, orphans) = match keep {
        _ if keep.is_everything() => ("Orphan", None),
        _ if kept.is_empty() => ("Foreground", None),
        _ => ("SelectivelyOrphan", Some(Orphans { orphaning_rules: kept, ..Orphans::default() })),
    };
    DeleteOption { propagation_policy: policy.into(), selectively_orphans: orphans, ..DeleteOption::default() }
}
