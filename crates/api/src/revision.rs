//! Two annotations that let controllers tell, without a write, whether something has changed.
//!
//! Each annotation names the object version that it was written for, and is ignored on any other. Karmada's manager
//! keeps annotations that it does not know, so after a hand-back they would be stale. The hashes are stored, so their
//! inputs must never change.

use std::fmt;

use serde_json::{Map, Value};
use xxhash_rust::xxh3::Xxh3;

use crate::{
    binding::{Binding, BindingSpec},
    keys,
};

/// On a binding: a [`TemplateRevision`].
pub const TEMPLATE_REVISION: &str = "flotilla.io/template-revision";
/// On a Work: a [`RenderedFrom`].
pub const RENDERED_FROM: &str = "flotilla.io/rendered-from";

/// The content of a template that a binding's `spec.resource.resourceVersion` stands for.
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct TemplateRevision {
    /// The template's `resourceVersion` when the binding was last brought up to date.
    pub resource_version: String,
    /// A hash of all that matters to a manifest. Status writes leave it alone.
    pub content: u64,
    /// A hash of what the user wrote: also without `generation` and the control plane's own labels and annotations.
    pub authored: u64,
}

impl TemplateRevision {
    /// The revision of `template`. Without `/status`, status writes raise `generation`, so then it does not count.
    pub fn of(template: &Value, serves_status: bool) -> Self {
        let mut body = Xxh3::new();
        for (name, value) in template.as_object().into_iter().flatten() {
            if !matches!(name.as_str(), "metadata" | "status") {
                hash_field(&mut body, name, value);
            }
        }
        let (mut content, mut authored) = (body.clone(), body);
        for (name, value) in template.get("metadata").and_then(Value::as_object).into_iter().flatten() {
            match name.as_str() {
                "managedFields" | "resourceVersion" => {}
                "generation" if !serves_status => {}
                "generation" => hash_field(&mut content, name, value),
                "labels" | "annotations" => {
                    hash_field(&mut content, name, value);
                    let users = users_entries(value);
                    if !users.is_empty() {
                        hash_field(&mut authored, name, &Value::Object(users));
                    }
                }
                _ => [&mut content, &mut authored].into_iter().for_each(|hash| hash_field(hash, name, value)),
            }
        }
        let resource_version =
            template.pointer("/metadata/resourceVersion").and_then(Value::as_str).unwrap_or_default();
        Self { resource_version: resource_version.to_owned(), content: content.digest(), authored: authored.digest() }
    }

    /// Reads a binding's annotation, if it is valid for the binding's `spec.resource.resourceVersion`.
    pub fn recorded(annotation: Option<&str>, resource_version: &str) -> Option<Self> {
        let (hashes, recorded_version) = annotation?.split_once('@')?;
        let (content, authored) = hashes.split_once('.')?;
        let (content, authored) = (u64::from_str_radix(content, 16).ok()?, u64::from_str_radix(authored, 16).ok()?);
        (recorded_version == resource_version).then(|| Self {
            resource_version: resource_version.into(),
            content,
            authored,
        })
    }
}

/// The annotation's value.
impl fmt::Display for TemplateRevision {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(f, "{:016x}.{:016x}@{}", self.content, self.authored, self.resource_version)
    }
}

impl Binding {
    /// Whether the user has edited `template` since the revision that the binding stands for: the detector has yet to
    /// pass the edit on, or no policy claims the template any more. A copy that a watch has pruned differs too, even at
    /// the admitted version. Karmada's detector leaves no record, and is believed.
    pub fn has_unadmitted_edit(&self, template: &Value) -> bool {
        TemplateRevision::recorded(self.metadata.annotation(TEMPLATE_REVISION), &self.spec.resource.resource_version)
            .is_some_and(|admitted| admitted.authored != TemplateRevision::of(template, true).authored)
    }
}

/// What the binding asked of a cluster when its Work was rendered.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct RenderedFrom {
    /// The Work's `generation` after that write.
    pub work_generation: i64,
    /// The [`binding_digest`].
    pub digest: u64,
}

impl RenderedFrom {
    /// Reads a Work's annotation, if it is valid for the Work's generation.
    pub fn recorded(annotation: Option<&str>, work_generation: i64) -> Option<Self> {
        let (digest, generation) = annotation?.split_once('@')?;
        let digest = u64::from_str_radix(digest, 16).ok()?;
        (generation.parse() == Ok(work_generation)).then_some(Self { work_generation, digest })
    }
}

/// The annotation's value.
impl fmt::Display for RenderedFrom {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(f, "{:016x}@{}", self.digest, self.work_generation)
    }
}

/// A hash of what a binding asks of `cluster`. What concerns only other clusters leaves it alone.
pub fn binding_digest(spec: &BindingSpec, cluster: &str) -> u64 {
    // A Job's completions are split by every cluster's share.
    let shares_matter = spec.resource.kind == "Job";
    let mut shares: Vec<_> = spec.clusters.iter().filter(|target| shares_matter || target.name == cluster).collect();
    shares.sort_by_key(|target| &target.name);
    let shares: Vec<_> = shares.iter().map(|target| (&target.name, target.replicas)).collect();
    let asked = serde_json::json!([
        spec.resource.uid,
        spec.resource.resource_version,
        shares,
        spec.conflict_resolution,
        spec.suspends_dispatching(cluster),
        spec.preserve_resources_on_deletion,
    ]);
    let mut hash = Xxh3::new();
    hash_field(&mut hash, cluster, &asked);
    hash.digest()
}

/// Keys of a `Value` are sorted, so its text is canonical.
fn hash_field(hash: &mut Xxh3, name: &str, value: &Value) {
    hash.update(name.as_bytes());
    hash.update(b"\0");
    hash.update(&serde_json::to_vec(value).unwrap_or_default());
    hash.update(b"\0");
}

fn users_entries(map: &Value) -> Map<String, Value> {
    let is_ours =
        |key: &str| key.contains(".karmada.io") || [keys::FORMER_POLICY_ID, keys::RETAINED_FOR_HPA].contains(&key);
    let is_users = |key: &str| !is_ours(key) || key == keys::SKIP_AUTO_PROPAGATION;
    let entries = map.as_object().into_iter().flatten().filter(|(key, _)| is_users(key));
    entries.map(|(key, value)| (key.clone(), value.clone())).collect()
}

#[cfg(test)]
mod tests {
    use serde_json::json;

    use super::*;

    fn template() -> Value {
        json!({"kind": "Thing", "metadata": {"name": "a", "resourceVersion": "7", "generation": 1}, "spec": {"n": 1}})
    }

    /// Whether an edit changes `content` and `authored`.
    fn changes(serves_status: bool, edit: impl FnOnce(&mut Value)) -> (bool, bool) {
        let mut edited = template();
        edit(&mut edited);
        let [old, new] = [template(), edited].map(|template| TemplateRevision::of(&template, serves_status));
        (old.content != new.content, old.authored != new.authored)
    }

    #[test]
    fn each_hash_sees_only_its_part() {
        assert_eq!(changes(true, |t| t["status"] = json!({"ok": true})), (false, false));
        assert_eq!(changes(true, |t| t["metadata"]["resourceVersion"] = json!("8")), (false, false));
        assert_eq!(changes(false, |t| t["metadata"]["generation"] = json!(2)), (false, false));
        assert_eq!(changes(true, |t| t["metadata"]["generation"] = json!(2)), (true, false));
        assert_eq!(changes(true, |t| t["metadata"]["labels"] = json!({keys::POLICY_ID: "x"})), (true, false));
        assert_eq!(changes(true, |t| t["metadata"]["labels"] = json!({"team": "x"})), (true, true));
        assert_eq!(changes(false, |t| t["spec"]["n"] = json!(2)), (true, true));
    }

    #[test]
    fn a_record_is_void_once_someone_else_has_written() {
        let revision = TemplateRevision::of(&template(), true);
        assert_eq!(TemplateRevision::recorded(Some(&revision.to_string()), "7"), Some(revision.clone()));
        assert_eq!(TemplateRevision::recorded(Some(&revision.to_string()), "8"), None);
        let rendered = RenderedFrom { work_generation: 2, digest: 9 };
        assert_eq!(RenderedFrom::recorded(Some(&rendered.to_string()), 2), Some(rendered));
        assert_eq!(RenderedFrom::recorded(Some(&rendered.to_string()), 3), None);
    }

    #[test]
    fn a_digest_ignores_other_clusters() {
        let digest = |mine: i32, theirs: i32| {
            let clusters = json!([{"name": "a", "replicas": mine}, {"name": "b", "replicas": theirs}]);
            let resource = json!({"apiVersion": "apps/v1", "kind": "Deployment", "name": "web"});
            binding_digest(&serde_json::from_value(json!({"resource": resource, "clusters": clusters})).unwrap(), "a")
        };
        assert_eq!(digest(1, 1), digest(1, 2));
        assert_ne!(digest(1, 1), digest(2, 1));
    }
}
