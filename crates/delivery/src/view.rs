//! A Work, read into what delivery needs of it.

use std::sync::Arc;

use flotilla_api::{
    Gvk, ObjectKey, keys,
    work::{ResourceIdentifier, WorkSpec, WorkStatus},
};
use flotilla_apply::{Owner, Target};
use flotilla_informer::{DecodeError, Object};
use flotilla_manifest::{
    Dialect,
    metadata::{ANNOTATIONS, LABELS},
};
use serde_json::Value;

/// One state of a Work. It lives for one reconcile.
pub(crate) struct WorkView {
    pub(crate) object: Arc<Object>,
    /// The permanent id. A hand-written Work without one gets its UID, so that it gets the same
    /// again if its author's tools take the label off.
    pub(crate) id: String,
    pub(crate) is_suspended: bool,
    pub(crate) preserves: bool,
    pub(crate) manifests: Vec<Manifest>,
    /// What is wrong with each entry that is not among `manifests`.
    pub(crate) faults: Vec<String>,
    pub(crate) status: WorkStatus,
}

/// An entry of a Work that names an object.
pub(crate) struct Manifest {
    pub(crate) ordinal: usize,
    pub(crate) target: Target,
    pub(crate) value: Value,
}

impl WorkView {
    pub(crate) fn read(object: &Arc<Object>) -> Result<Self, DecodeError> {
        let spec: WorkSpec = object.spec()?;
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

    pub(crate) fn key(&self) -> &ObjectKey {
        self.object.key()
    }

    /// Prunes and marks each manifest for the member. This changes nothing in a rendered one.
    ///
    /// The result is not stored, so that the author of a hand-written Work finds its spec as written.
    pub(crate) fn seal(&mut self) {
        for Manifest { value, .. } in &mut self.manifests {
            LABELS.set(value, keys::MANAGED, "true");
            ANNOTATIONS.set(value, keys::WORK_NAMESPACE, self.object.namespace());
            ANNOTATIONS.set(value, keys::WORK_NAME, self.object.name());
            flotilla_manifest::prune(value, Dialect::Flotilla);
            flotilla_manifest::stamp(value, &self.id);
        }
    }

    /// Who owns the object of `manifest`, or with `None` an object that the Work no longer lists.
    pub(crate) fn owner<'a>(&'a self, manifest: Option<&'a Manifest>) -> Owner<'a> {
        Owner { work: self.key(), id: &self.id, template_uid: manifest.and_then(Manifest::template_uid) }
    }

    /// Whether `manifest` takes over an object that is someone else's.
    pub(crate) fn adopts(&self, manifest: &Manifest) -> bool {
        match ANNOTATIONS.get(&manifest.value, keys::CONFLICT_RESOLUTION) {
            Some(resolution) => resolution == "overwrite",
            None => self.object.annotation(keys::CONFLICT_RESOLUTION).as_deref() == Some("overwrite"),
        }
    }

    /// The binding that the Work was rendered for.
    pub(crate) fn binding(&self) -> Option<ObjectKey> {
        let annotation = |key| self.object.annotation(key);
        match annotation(keys::BINDING_NAME) {
            Some(name) => Some(ObjectKey::new(&annotation(keys::BINDING_NAMESPACE)?, &name)),
            None => Some(ObjectKey::global(&annotation(keys::CLUSTER_BINDING_NAME)?)),
        }
    }
}

impl Manifest {
    pub(crate) fn template_uid(&self) -> Option<&str> {
        ANNOTATIONS.get(&self.value, keys::TEMPLATE_UID).filter(|uid| !uid.is_empty())
    }
}

/// How a Work's status names the object at `ordinal`.
pub(crate) fn identifier(ordinal: usize, Target { gvk, key }: &Target) -> ResourceIdentifier {
    ResourceIdentifier {
        ordinal: ordinal.try_into().unwrap_or(i64::MAX),
        group: gvk.group().to_owned(),
        version: gvk.version().to_owned(),
        kind: gvk.kind().to_owned(),
        resource: String::new(),
        namespace: key.namespace().to_owned(),
        name: key.name().to_owned(),
    }
}

/// The inverse of [`identifier`].
pub(crate) fn identified(identifier: &ResourceIdentifier) -> Target {
    let ResourceIdentifier { group, version, kind, namespace, name, .. } = identifier;
    let api_version = if group.is_empty() { version.clone() } else { format!("{group}/{version}") };
    Target { gvk: Gvk::new(api_version, kind), key: ObjectKey::new(namespace, name) }
}
