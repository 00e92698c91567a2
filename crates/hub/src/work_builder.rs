//! The one way to make a Work, or to bring a stored one up to date. No client and no cache.

use flotilla_api::{ObjectKey, keys, work::Work};
use flotilla_manifest::{
    AppliedOverrides, Dialect, WorkIdentity, drop_last_applied,
    metadata::{self, ANNOTATIONS, LABELS},
    seal,
};
use serde_json::{Value, json};

/// A Work as it is stored, if it is, and as it should be. Fields that no method sets survive.
#[derive(Clone)]
pub struct WorkBuilder {
    stored: Option<Value>,
    /// The Work as it should be. A controller adds its own labels and annotations here.
    pub wanted: Value,
}

impl WorkBuilder {
    /// The JSON pointer to a Work's first manifest.
    pub const MANIFEST: &str = "/spec/workload/manifests/0";

    /// Starts from a blank Work.
    pub fn create(key: &ObjectKey) -> Self {
        let metadata = json!({"namespace": key.namespace(), "name": key.name()});
        let wanted = json!({"apiVersion": Work::GVK.api_version(), "kind": Work::GVK.kind(), "metadata": metadata});
        Self { stored: None, wanted }
    }

    /// Starts from a stored Work.
    pub fn update(stored: Value) -> Self {
        Self { wanted: stored.clone(), stored: Some(stored) }
    }

    /// The Work as it is stored, unless it is new.
    pub fn stored(&self) -> Option<&Value> {
        self.stored.as_ref()
    }

    /// Gives the Work a permanent id, unless it has one.
    pub fn ensure_id(&mut self, new_id: impl FnOnce() -> String) {
        if LABELS.get(&self.wanted, keys::WORK_ID).is_none_or(str::is_empty) {
            LABELS.set(&mut self.wanted, keys::WORK_ID, new_id());
        }
    }

    /// Adds delivery's finalizer. Returns the list of finalizers if that has changed it.
    pub fn ensure_finalizer(&mut self) -> Option<&mut Vec<Value>> {
        let finalizers = self.field(&["metadata", "finalizers"], json!([]))?.as_array_mut()?;
        let is_missing = !finalizers.iter().any(|finalizer| finalizer == keys::WORK_FINALIZER);
        finalizers.extend(is_missing.then(|| keys::WORK_FINALIZER.into()));
        is_missing.then_some(finalizers)
    }

    /// Seals an overridden template and makes it the Work's only manifest. Call [`WorkBuilder::ensure_id`] first.
    ///
    /// For a kind with `inline_status`, writing status raises the template's generation: that alone is no new manifest.
    pub fn set_manifest(&mut self, mut manifest: Value, dialect: Dialect, inline_status: bool) {
        let key = metadata::key(&self.wanted);
        let permanent_id = LABELS.get(&self.wanted, keys::WORK_ID).unwrap_or("");
        seal(&mut manifest, &WorkIdentity { namespace: key.namespace(), name: key.name(), permanent_id }, dialect);
        let stored = self.stored().and_then(|work| work.pointer(Self::MANIFEST));
        let backdated = |manifest| match stored {
            Some(stored) if inline_status => unless_only_generation_differs(manifest, stored),
            _ => manifest,
        };
        // The stored manifest may have the last-applied annotation or lack it, so both forms are compared.
        let mut manifest = backdated(manifest);
        drop_last_applied(&mut manifest, stored);
        let manifests = vec![backdated(manifest)];
        self.set_spec(&["workload", "manifests"], manifests);
    }

    /// Records in the annotation `key` which override rules applied, or removes the record if none did.
    pub fn record_overrides(&mut self, key: &str, applied: &AppliedOverrides) {
        applied.record(&mut self.wanted, key);
    }

    /// Sets the field at `path` under `spec`.
    pub fn set_spec(&mut self, path: &[&str], value: impl Into<Value>) {
        if let Some(field) = self.field(&[&["spec"], path].concat(), Value::Null) {
            *field = value.into();
        }
    }

    /// Whether the Work is new or its spec differs from the stored one.
    pub fn changes_spec(&self) -> bool {
        self.stored().is_none_or(|stored| stored.get("spec") != self.wanted.get("spec"))
    }

    /// Whether the Work is new or anything differs from the stored one.
    pub fn is_changed(&self) -> bool {
        self.stored() != Some(&self.wanted)
    }

    /// The Work to write, or `None` if the stored one is right.
    pub fn finish(self) -> Option<Value> {
        self.is_changed().then_some(self.wanted)
    }

    /// The wanted field at `path`, which starts as `default`.
    fn field(&mut self, path: &[&str], default: Value) -> Option<&mut Value> {
        let (name, parents) = path.split_last()?;
        let mut map = self.wanted.as_object_mut()?;
        for parent in parents {
            map = map.entry(*parent).or_insert_with(|| json!({})).as_object_mut()?;
        }
        Some(map.entry(*name).or_insert(default))
    }
}

fn unless_only_generation_differs(manifest: Value, stored: &Value) -> Value {
    let mut backdated = manifest.clone();
    if let Some(generation) = ANNOTATIONS.get(stored, keys::TEMPLATE_GENERATION) {
        ANNOTATIONS.set(&mut backdated, keys::TEMPLATE_GENERATION, generation);
    }
    if backdated == *stored { backdated } else { manifest }
}

#[cfg(test)]
mod tests {
    use super::*;

    fn build(mut work: WorkBuilder, new_id: &str) -> Option<Value> {
        work.ensure_id(|| new_id.into());
        work.ensure_finalizer();
        let template = json!({"apiVersion": "v1", "kind": "ConfigMap", "metadata": {"name": "c", "uid": "u"}});
        work.set_manifest(template, Dialect::Flotilla, false);
        work.finish()
    }

    #[test]
    fn a_work_is_written_once_and_keeps_its_id_and_unknown_fields() {
        let mut work = build(WorkBuilder::create(&ObjectKey::new("karmada-es-east", "w")), "first").unwrap();
        assert_eq!(work["metadata"]["finalizers"], json!([keys::WORK_FINALIZER]));
        assert_eq!(LABELS.get(work.pointer(WorkBuilder::MANIFEST).unwrap(), keys::WORK_ID), Some("first"));
        work["spec"]["unknown"] = true.into();
        assert_eq!(build(WorkBuilder::update(work), "second"), None);
    }
}
