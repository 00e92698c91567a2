//! A Work, read into what delivery needs of it.

use std::sync::Arc;

use flotilla_api::{
    Gvk, ObjectKey, keys, nesting,
    revision::{RENDERED_FROM, RenderedFrom},
    work::{Health, ManifestStatus, ResourceIdentifier, WorkSpec, WorkStatus},
};
use flotilla_apply::{Owner, Target};
use flotilla_informer::{DecodeError, Object};
use flotilla_manifest::{
    Dialect,
    metadata::{ANNOTATIONS, LABELS},
};
use serde_json::Value;

use crate::Outline;

/// One state of a Work. It lives for one reconcile.
pub struct WorkView {
    /// The Work as cached.
    pub object: Arc<Object>,
    /// The permanent id. A hand-written Work without one gets its UID, so that it gets the same
    /// again if its author's tools take the label off.
    pub id: String,
    /// Whether changes are held back.
    pub is_suspended: bool,
    /// Whether its objects stay on the member when it is deleted.
    pub preserves: bool,
    /// The entries that name an object, each object once.
    pub manifests: Vec<Manifest>,
    /// What is wrong with each entry that is not among `manifests`.
    pub faults: Vec<String>,
    /// The stored status.
    pub status: WorkStatus,
}

/// An entry of a Work that names an object.
pub struct Manifest {
    /// Its place in the Work's list.
    pub ordinal: usize,
    /// The object that it names.
    pub target: Target,
    /// The object in full, unless the Work was read by [`WorkView::outline`].
    pub value: Value,
}

impl WorkView {
    /// Reads `object`. Bad entries become `faults`, not errors.
    pub fn read(object: &Arc<Object>) -> Result<Self, DecodeError> {
        Self::of(object, object.spec()?)
    }

    /// Like [`WorkView::read`], but a manifest's `value` may hold no more than what names it and its template. That is
    /// enough for reporting, and far cheaper.
    pub fn outline(object: &Arc<Object>) -> Result<Self, DecodeError> {
        Self::of(object, Outline::of(object)?.into_spec())
    }

    fn of(object: &Arc<Object>, spec: WorkSpec) -> Result<Self, DecodeError> {
        let (mut manifests, mut faults) = (Vec::<Manifest>::new(), Vec::new());
        for (ordinal, value) in spec.workload.manifests.into_iter().enumerate() {
            match Target::of(&value) {
                None => faults.push(format!("manifest {ordinal} lacks apiVersion, kind or metadata.name")),
                Some(target) if manifests.iter().any(|earlier| earlier.target.is_same_object(&target)) => {
                    faults.push(format!("manifest {ordinal} repeats {target}"));
                }
                Some(target) => manifests.push(Manifest { ordinal, target, value }),
            }
        }
        Ok(Self {
            id: object.label(keys::WORK_ID).filter(|id| !id.is_empty()).unwrap_or_else(|| object.uid().to_owned()),
            is_suspended: spec.suspend_dispatching == Some(true),
            preserves: spec.preserve_resources_on_deletion == Some(true),
            status: object.status()?,
            object: object.clone(),
            manifests,
            faults,
        })
    }

    /// The Work's namespace and name.
    pub fn key(&self) -> &ObjectKey {
        self.object.key()
    }

    /// Whether the Work has its id and finalizer.
    pub fn is_admitted(&self) -> bool {
        self.object.has_finalizer(keys::WORK_FINALIZER) && self.object.label(keys::WORK_ID).as_ref() == Some(&self.id)
    }

    /// Whether a user has let the deletions of this state of the Work go ahead.
    pub fn is_released(&self) -> bool {
        let release = self.object.annotation(keys::RELEASE_DELETIONS);
        release.is_some_and(|value| value == "true" || value == self.object.generation().to_string())
    }

    /// Prunes, labels and annotates each manifest for the member. This changes nothing in a rendered one.
    ///
    /// The result is not stored, so that the author of a hand-written Work finds its spec as written.
    pub fn seal(&mut self) {
        for Manifest { value, .. } in &mut self.manifests {
            LABELS.set(value, keys::MANAGED, "true");
            ANNOTATIONS.set(value, keys::WORK_NAMESPACE, self.object.namespace());
            ANNOTATIONS.set(value, keys::WORK_NAME, self.object.name());
            flotilla_manifest::prune(value, Dialect::Flotilla);
            flotilla_manifest::stamp(value, &self.id);
        }
    }

    /// Who owns the object of `manifest`, or with `None` an object that the Work no longer lists.
    pub fn owner<'a>(&'a self, manifest: Option<&'a Manifest>) -> Owner<'a> {
        Owner { work: self.key(), id: &self.id, template_uid: manifest.and_then(Manifest::template_uid) }
    }

    /// Whether `manifest` takes over an object that is someone else's.
    pub fn adopts(&self, manifest: &Manifest) -> bool {
        match ANNOTATIONS.get(&manifest.value, keys::CONFLICT_RESOLUTION) {
            Some(resolution) => resolution == "overwrite",
            None => self.object.annotation(keys::CONFLICT_RESOLUTION).as_deref() == Some("overwrite"),
        }
    }

    /// Whether the Work's spec is as flotilla rendered it from a binding.
    pub fn is_rendered_here(&self) -> bool {
        RenderedFrom::recorded(self.object.annotation(RENDERED_FROM).as_deref(), self.object.generation()).is_some()
    }

    /// The binding that the Work names, whether or not the Work still has the label with that binding's id.
    pub fn binding(&self) -> Option<ObjectKey> {
        named_binding(&self.object)
    }
}

/// The binding in a Work's annotations. A Work that passed for hand-written would have its objects deleted unguarded,
/// so this does not ask for the id label, as [`flotilla_hub::Cached::binding`] does.
pub(crate) fn named_binding(work: &Object) -> Option<ObjectKey> {
    match work.annotation(keys::BINDING_NAME) {
        Some(name) => Some(ObjectKey::new(&work.annotation(keys::BINDING_NAMESPACE)?, &name)),
        None => Some(ObjectKey::global(&work.annotation(keys::CLUSTER_BINDING_NAME)?)),
    }
}

impl Manifest {
    /// Why it must not be sent to a member. Its object, if it is there already, stays until the Work is deleted.
    pub fn refusal(&self) -> Option<String> {
        nesting::check(&self.value).err().map(|fault| format!("{}: {fault}", self.target))
    }

    /// The UID of the template that it was rendered from.
    pub fn template_uid(&self) -> Option<&str> {
        ANNOTATIONS.get(&self.value, keys::TEMPLATE_UID).filter(|uid| !uid.is_empty())
    }
}

/// The status entry of an object of which nothing is known.
pub fn unknown_status(ordinal: usize, Target { gvk, key }: &Target) -> ManifestStatus {
    let identifier = ResourceIdentifier {
        ordinal: ordinal.try_into().unwrap_or(i64::MAX),
        group: gvk.group().to_owned(),
        version: gvk.version().to_owned(),
        kind: gvk.kind().to_owned(),
        resource: String::new(),
        namespace: key.namespace().to_owned(),
        name: key.name().to_owned(),
    };
    ManifestStatus { identifier, status: None, health: Some(Health::Unknown) }
}

/// The object that an entry of a Work's status names.
pub fn identified(identifier: &ResourceIdentifier) -> Target {
    let ResourceIdentifier { group, version, kind, namespace, name, .. } = identifier;
    let api_version = if group.is_empty() { version.clone() } else { format!("{group}/{version}") };
    Target { gvk: Gvk::new(api_version, kind), key: ObjectKey::new(namespace, name) }
}

#[cfg(test)]
mod tests {
    use serde_json::json;

    use super::*;

    #[test]
    fn a_work_that_has_lost_its_binding_id_is_not_hand_written() {
        let binding = |annotations: Value| {
            let metadata = json!({"name": "w", "annotations": annotations});
            let spec = json!({"workload": {"manifests": []}});
            let work = json!({"apiVersion": "v1", "kind": "Work", "metadata": metadata, "spec": spec});
            WorkView::read(&Object::from_value(&work).unwrap()).unwrap().binding()
        };
        let namespaced = json!({keys::BINDING_NAMESPACE: "n", keys::BINDING_NAME: "b"});
        assert_eq!(binding(namespaced), Some(ObjectKey::new("n", "b")));
        assert_eq!(binding(json!({keys::CLUSTER_BINDING_NAME: "b"})), Some(ObjectKey::global("b")));
        assert_eq!(binding(json!({})), None);
    }
}
