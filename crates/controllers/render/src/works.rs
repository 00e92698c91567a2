//! What a Work should be, and whether that takes a write. No client and no cache.

use flotilla_api::{
    Gvk, ObjectKey, ObjectMeta,
    binding::{Binding, ObjectReference},
    job, keys, names,
    revision::{self, RENDERED_FROM, RenderedFrom},
    work::Work,
};
use flotilla_informer::Object;
use flotilla_manifest::{
    Dialect, WorkIdentity, drop_last_applied, drop_replaced_secret_values,
    metadata::{self, ANNOTATIONS, LABELS},
    seal,
};
use serde::Deserialize;
use serde_json::{Value, json};

use crate::{Rendered, job_shares::Part, manifests::Identity, outside::LEFT_OUTSIDE, owner};

const MANIFEST: &str = "/spec/workload/manifests/0";

/// A Work as it is stored, if it is, and as it should be.
#[derive(Clone)]
pub(crate) struct Draft {
    stored: Option<Value>,
    wanted: Value,
    /// What the wanted spec is rendered from, if that is known.
    digest: Option<u64>,
    /// The UID of the binding that it is rendered for, if that is known.
    binding_uid: Option<String>,
}

impl Draft {
    pub(crate) fn create(key: &ObjectKey) -> Self {
        let wanted = json!({"apiVersion": Work::GVK.api_version(), "kind": Work::GVK.kind(),
            "metadata": {"namespace": key.namespace(), "name": key.name()}});
        Self { stored: None, wanted, digest: None, binding_uid: None }
    }

    pub(crate) fn update(stored: Value) -> Self {
        let digest = rendered_from(&stored).map(|from| from.digest);
        Self { wanted: stored.clone(), digest, binding_uid: None, stored: Some(stored) }
    }

    pub(crate) fn is_new(&self) -> bool {
        self.stored.is_none()
    }

    /// Whether the stored spec is one that flotilla wrote, as opposed to Karmada or a user.
    pub(crate) fn is_ours(&self) -> bool {
        self.stored.as_ref().and_then(rendered_from).is_some()
    }

    /// Whether flotilla wrote the Work and somebody has changed its spec since.
    pub(crate) fn was_edited(&self) -> bool {
        self.stored.as_ref().is_some_and(|work| ANNOTATIONS.get(work, RENDERED_FROM).is_some()) && !self.is_ours()
    }

    /// Whether the stored Work says that it could not be applied.
    pub(crate) fn has_failed(&self) -> bool {
        let conditions = self.stored.as_ref().and_then(|work| work["status"]["conditions"].as_array());
        conditions.into_iter().flatten().any(|it| it["type"] == flotilla_api::work::APPLIED && it["status"] == "False")
    }

    pub(crate) fn changes_spec(&self) -> bool {
        self.stored.as_ref().is_none_or(|stored| stored.get("spec") != self.wanted.get("spec"))
    }

    /// Whether the spec changes although the binding asks for nothing new, as it does with an override.
    pub(crate) fn changes_behind_binding(&self) -> bool {
        let Some(stored) = &self.stored else { return false };
        manifest_of(stored) != manifest_of(&self.wanted)
            && rendered_from(stored).is_none_or(|from| Some(from.digest) == self.digest)
    }

    /// Whether fewer override rules apply than before.
    pub(crate) fn loses_overrides(&self) -> bool {
        let length = |work: &Value, key| ANNOTATIONS.get(work, key).map_or(0, str::len);
        let is_shorter =
            |key| self.stored.as_ref().is_some_and(|stored| length(&self.wanted, key) < length(stored, key));
        [keys::APPLIED_CLUSTER_OVERRIDES, keys::APPLIED_OVERRIDES].into_iter().any(is_shorter)
    }

    /// Sets all that does not depend on the template: whose Work it is, and how it is dispatched and deleted.
    pub(crate) fn follow_binding(&mut self, binding: &Binding, cluster: &str) {
        self.assign_to(Some(binding));
        LABELS.remove(&mut self.wanted, LEFT_OUTSIDE);
        if LABELS.get(&self.wanted, keys::WORK_ID).is_none_or(str::is_empty) {
            LABELS.set(&mut self.wanted, keys::WORK_ID, names::new_permanent_id());
        }
        LABELS.remove(&mut self.wanted, keys::LEFT_BEHIND);
        ANNOTATIONS.remove(&mut self.wanted, keys::DELETION_REASON);
        ANNOTATIONS.remove(&mut self.wanted, keys::RELEASE_DELETIONS);
        self.add_finalizer();
        self.set_spec("suspendDispatching", binding.suspends_dispatching(cluster).into());
        self.preserve(binding.spec.preserve_resources_on_deletion.unwrap_or(false));
    }

    pub(crate) fn assign_to(&mut self, binding: Option<&Binding>) {
        owner::unmark(&mut self.wanted);
        if let Some(binding) = binding {
            owner::mark(&mut self.wanted, &binding.metadata);
        }
    }

    /// Delivery leaves an object in place if the binding of its deleted Work still wants that cluster. This tells it
    /// that the binding wants another object there.
    pub(crate) fn supersede(&mut self) {
        owner::unname(&mut self.wanted);
    }

    /// Ends all writes to an object that an OverridePolicy of `namespace` has placed out of bounds.
    pub(crate) fn set_aside(&mut self, namespace: &str) {
        self.assign_to(None);
        LABELS.set(&mut self.wanted, LEFT_OUTSIDE, namespace);
        self.set_spec("suspendDispatching", true.into());
        self.preserve(true);
    }

    /// Tells delivery that the Work's deletion needs no release.
    pub(crate) fn set_deletion_reason(&mut self, reason: &str) {
        ANNOTATIONS.set(&mut self.wanted, keys::DELETION_REASON, reason);
    }

    /// Keeps the object on the member as it is, under this value of the label.
    pub(crate) fn leave_behind(&mut self, label: &str) {
        LABELS.set(&mut self.wanted, keys::LEFT_BEHIND, label);
        ANNOTATIONS.remove(&mut self.wanted, keys::RELEASE_DELETIONS);
        self.set_spec("suspendDispatching", true.into());
        self.preserve(true);
    }

    /// Names the binding's template, unless the manifest does: an override may rename it, and a restore gives a new UID.
    pub(crate) fn record_template(&mut self, template: &ObjectReference) {
        let names_template = |manifest: &Value| {
            Identity::of(manifest) == Identity { gvk: template.gvk(), key: template.key() }
                && ANNOTATIONS.get(manifest, keys::TEMPLATE_UID) == Some(&template.uid)
        };
        if template.uid.is_empty() || manifest_of(&self.wanted).is_some_and(names_template) {
            ANNOTATIONS.remove(&mut self.wanted, keys::WORK_TEMPLATE);
        } else {
            let reference = ObjectReference { resource_version: String::new(), ..template.clone() };
            ANNOTATIONS.set(&mut self.wanted, keys::WORK_TEMPLATE, json!(reference).to_string());
        }
    }

    /// Takes the policy's claim off the manifest, and changes nothing else in the object. `generation` is the template's.
    pub(crate) fn drop_claim(&mut self, generation: Option<i64>) {
        let id = LABELS.get(&self.wanted, keys::WORK_ID).unwrap_or_default().to_owned();
        let Some(manifest) = self.wanted.pointer_mut(MANIFEST) else { return };
        if [keys::POLICY_ID, keys::CLUSTER_POLICY_ID].iter().all(|key| LABELS.get(manifest, key).is_none()) {
            return;
        }
        for key in [keys::POLICY_ID, keys::CLUSTER_POLICY_ID] {
            LABELS.remove(manifest, key);
        }
        for key in [keys::POLICY_NAMESPACE, keys::POLICY_NAME, keys::CLUSTER_POLICY_NAME, keys::FORMER_POLICY_ID] {
            ANNOTATIONS.remove(manifest, key);
        }
        if let Some(generation @ 1..) = generation {
            ANNOTATIONS.set(manifest, keys::TEMPLATE_GENERATION, generation.to_string());
        }
        flotilla_manifest::stamp(manifest, &id);
    }

    pub(crate) fn set_binding_uid(&mut self, binding: &Binding) {
        self.binding_uid = Some(binding.metadata.uid.clone());
    }

    pub(crate) fn preserve(&mut self, preserves: bool) {
        self.set_spec("preserveResourcesOnDeletion", preserves.into());
    }

    /// Puts in the manifest, after [`Draft::follow_binding`].
    ///
    /// For a kind with `inline_status`, writing status raises the template's generation: that alone is no new manifest.
    pub(crate) fn fill(&mut self, rendered: Rendered, dialect: Dialect, inline_status: bool) {
        let Rendered { object: mut manifest, cluster_overrides, overrides } = rendered;
        let key = metadata::key(&self.wanted);
        let permanent_id = LABELS.get(&self.wanted, keys::WORK_ID).unwrap_or("");
        seal(&mut manifest, &WorkIdentity { namespace: key.namespace(), name: key.name(), permanent_id }, dialect);
        if let Some(resolution) = ANNOTATIONS.get(&manifest, keys::CONFLICT_RESOLUTION) {
            ANNOTATIONS.set(&mut self.wanted, keys::CONFLICT_RESOLUTION, resolution);
        }
        self.keep_filled_in_parallelism(&mut manifest);
        let stored = self.stored.as_ref().and_then(manifest_of);
        let backdated = |manifest| match stored {
            Some(stored) if inline_status => unless_only_generation_differs(manifest, stored),
            _ => manifest,
        };
        // The stored manifest may have the last-applied annotation or lack it, so both forms are compared.
        let mut manifest = backdated(manifest);
        drop_last_applied(&mut manifest, stored);
        let manifest = backdated(manifest);
        self.set_spec("workload", Value::from_iter([("manifests", vec![manifest])]));

        // Karmada leaves a record behind when the last override goes. That is no reason to write a Work of its.
        let drops_stale_records = self.is_ours() || self.changes_spec();
        for (key, applied) in
            [(keys::APPLIED_CLUSTER_OVERRIDES, cluster_overrides), (keys::APPLIED_OVERRIDES, overrides)]
        {
            if drops_stale_records || !applied.rules.is_empty() {
                applied.record(&mut self.wanted, key);
            }
        }
    }

    /// Records the cluster's part in a Divided Job and adds the part's further Jobs, after [`Draft::fill`].
    pub(crate) fn set_job_part(&mut self, part: Option<&Part>) {
        let Some((part, first)) = part.zip(manifest_of(&self.wanted)) else {
            ANNOTATIONS.remove(&mut self.wanted, job::SHARES);
            return;
        };
        self.set_spec("workload", json!({"manifests": part.manifests(first.clone())}));
        // The record alone is no reason to write a Work of Karmada's.
        if self.is_ours() || self.changes_spec() {
            ANNOTATIONS.set(&mut self.wanted, job::SHARES, json!(part.shares).to_string());
        }
    }

    /// Karmada and earlier releases send an unset `parallelism` as 1. That stays until the binding asks for something new.
    fn keep_filled_in_parallelism(&self, manifest: &mut Value) {
        let Some(stored) = &self.stored else { return };
        let is_filled_in = matches!(manifest["kind"].as_str(), Some("Workflow" | "BroadcastJob"))
            && manifest_of(stored).is_some_and(|stored| stored["spec"]["parallelism"] == 1)
            && rendered_from(stored).is_none_or(|from| Some(from.digest) == self.digest);
        if let Some(Value::Object(spec)) = manifest.get_mut("spec").filter(|_| is_filled_in) {
            spec.entry("parallelism").or_insert(json!(1));
        }
    }

    /// Notes that the Work now holds all that `binding` asks of `cluster`.
    pub(crate) fn set_current(&mut self, binding: &Binding, cluster: &str) {
        self.digest = Some(revision::binding_digest(&binding.spec, cluster));
        self.set_binding_uid(binding);
    }

    /// The Work to write, or `None` if the stored one is right. One that Karmada wrote is not written merely to note
    /// what it is rendered from.
    pub(crate) fn finish(mut self) -> Option<Value> {
        // Not in `fill`, because a manifest that is not rendered again must lose these values too.
        let records = [keys::APPLIED_CLUSTER_OVERRIDES, keys::APPLIED_OVERRIDES];
        let is_overridden = records.iter().any(|key| ANNOTATIONS.get(&self.wanted, key).is_some());
        if let Some(manifest) = self.wanted.pointer_mut(MANIFEST).filter(|_| is_overridden) {
            drop_replaced_secret_values(manifest);
        }
        // A Work that lacks the binding's UID gets it with the next write that is due anyway.
        let is_due =
            self.stored.as_ref() != Some(&self.wanted) || ANNOTATIONS.get(&self.wanted, keys::BINDING_UID).is_some();
        if let Some(uid) = self.binding_uid.take().filter(|_| is_due) {
            ANNOTATIONS.set(&mut self.wanted, keys::BINDING_UID, uid);
        }
        if self.stored.as_ref() == Some(&self.wanted) && !self.is_ours() {
            return None;
        }
        let work_generation = self.stored.as_ref().map_or(0, generation).saturating_add(self.changes_spec().into());
        if let Some(digest) = self.digest {
            ANNOTATIONS.set(&mut self.wanted, RENDERED_FROM, RenderedFrom { work_generation, digest }.to_string());
        }
        (self.stored.as_ref() != Some(&self.wanted)).then_some(self.wanted)
    }

    fn set_spec(&mut self, field: &str, value: Value) {
        let spec = self.wanted.as_object_mut().map(|work| work.entry("spec").or_insert_with(|| json!({})));
        if let Some(Value::Object(spec)) = spec {
            spec.insert(field.into(), value);
        }
    }

    fn add_finalizer(&mut self) {
        let metadata = self.wanted.get_mut("metadata").and_then(Value::as_object_mut);
        let finalizers = metadata.map(|metadata| metadata.entry("finalizers").or_insert_with(|| json!([])));
        if let Some(Value::Array(finalizers)) = finalizers
            && !finalizers.iter().any(|finalizer| finalizer == keys::WORK_FINALIZER)
        {
            finalizers.push(keys::WORK_FINALIZER.into());
            finalizers.sort_by(|left, right| left.as_str().cmp(&right.as_str()));
        }
    }
}

/// What a binding's Work holds.
pub(crate) fn held_by(work: &Object) -> Option<Identity> {
    #[derive(Deserialize)]
    #[serde(rename_all = "camelCase")]
    struct Head {
        api_version: String,
        kind: String,
        metadata: ObjectMeta,
    }
    #[derive(Deserialize)]
    struct Workload {
        manifests: Vec<Head>,
    }
    #[derive(Deserialize)]
    struct Spec {
        workload: Workload,
    }
    let head = work.spec::<Spec>().ok()?.workload.manifests.into_iter().next()?;
    Some(Identity { gvk: Gvk::new(head.api_version, head.kind), key: head.metadata.key() })
}

/// Whether a binding's Work holds a claim or volume.
pub(crate) fn holds_data(work: &Object) -> bool {
    held_by(work).is_some_and(|held| held.gvk.holds_data())
}

/// The first manifest of a Work, which is the only one of a binding's.
pub(crate) fn manifest_of(work: &Value) -> Option<&Value> {
    work.pointer(MANIFEST)
}

fn unless_only_generation_differs(manifest: Value, stored: &Value) -> Value {
    let mut backdated = manifest.clone();
    if let Some(generation) = ANNOTATIONS.get(stored, keys::TEMPLATE_GENERATION) {
        ANNOTATIONS.set(&mut backdated, keys::TEMPLATE_GENERATION, generation);
    }
    if backdated == *stored { backdated } else { manifest }
}

fn generation(work: &Value) -> i64 {
    work.pointer("/metadata/generation").and_then(Value::as_i64).unwrap_or(0)
}

fn rendered_from(work: &Value) -> Option<RenderedFrom> {
    RenderedFrom::recorded(ANNOTATIONS.get(work, RENDERED_FROM), generation(work))
}
