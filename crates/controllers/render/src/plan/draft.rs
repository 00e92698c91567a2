//! What the Work of a binding should be, and whether that takes a write.

use flotilla_api::{
    ObjectKey,
    binding::{Binding, ObjectReference},
    job, keys, names,
    revision::{self, RENDERED_FROM, RenderedFrom},
};
use flotilla_hub::WorkBuilder;
use flotilla_manifest::{
    Dialect, drop_replaced_secret_values,
    metadata::{ANNOTATIONS, LABELS},
};
use flotilla_revisions::{STAMP, Stamp};
use serde_json::{Value, json};

use super::{
    held::{is_template, manifest_of, target_of},
    job_shares::JobPart,
    manifests::Rendered,
    owner,
};

/// Label of a Work that was set aside. Its value is the namespace of the OverridePolicy.
const LEFT_OUTSIDE: &str = "flotilla.io/left-outside-namespace";
const OVERRIDE_RECORDS: [&str; 2] = [keys::APPLIED_CLUSTER_OVERRIDES, keys::APPLIED_OVERRIDES];

/// A [`WorkBuilder`] that also records the Work's binding, and what its spec is rendered from.
#[derive(Clone)]
pub(crate) struct Draft {
    pub(crate) work: WorkBuilder,
    /// What the wanted spec is rendered from, if that is known.
    digest: Option<u64>,
    /// The UID of the binding that it is rendered for, if that is known.
    binding_uid: Option<String>,
}

impl Draft {
    pub(crate) fn create(key: &ObjectKey) -> Self {
        Self { work: WorkBuilder::create(key), digest: None, binding_uid: None }
    }

    pub(crate) fn update(stored: Value) -> Self {
        let digest = rendered_from(&stored).map(|from| from.digest);
        Self { work: WorkBuilder::update(stored), digest, binding_uid: None }
    }

    pub(crate) fn is_new(&self) -> bool {
        self.work.stored().is_none()
    }

    /// Whether the stored spec is one that flotilla wrote, as opposed to Karmada or a user.
    pub(crate) fn is_ours(&self) -> bool {
        self.work.stored().and_then(rendered_from).is_some()
    }

    /// Whether flotilla wrote the Work and somebody has changed its spec since.
    pub(crate) fn was_edited(&self) -> bool {
        self.work.stored().is_some_and(|work| ANNOTATIONS.get(work, RENDERED_FROM).is_some()) && !self.is_ours()
    }

    /// Whether the stored Work says that it could not be applied.
    pub(crate) fn has_failed(&self) -> bool {
        let conditions = self.work.stored().and_then(|work| work["status"]["conditions"].as_array());
        conditions.into_iter().flatten().any(|it| it["type"] == flotilla_api::work::APPLIED && it["status"] == "False")
    }

    /// Whether the spec changes although the binding asks for nothing new, as it does with an override.
    pub(crate) fn changes_behind_binding(&self) -> bool {
        let Some(stored) = self.work.stored() else { return false };
        manifest_of(stored) != manifest_of(&self.work.wanted)
            && rendered_from(stored).is_none_or(|from| Some(from.digest) == self.digest)
    }

    /// Whether fewer override rules apply than before.
    pub(crate) fn loses_overrides(&self) -> bool {
        let length = |work: &Value, key| ANNOTATIONS.get(work, key).map_or(0, str::len);
        let is_shorter =
            |key| self.work.stored().is_some_and(|stored| length(&self.work.wanted, key) < length(stored, key));
        OVERRIDE_RECORDS.into_iter().any(is_shorter)
    }

    /// Sets all that does not depend on the template: whose Work it is, and how it is dispatched and deleted.
    pub(crate) fn follow_binding(&mut self, binding: &Binding, cluster: &str) {
        self.assign_to(Some(binding));
        LABELS.remove(&mut self.work.wanted, LEFT_OUTSIDE);
        self.work.ensure_id(names::new_permanent_id);
        LABELS.remove(&mut self.work.wanted, keys::LEFT_BEHIND);
        ANNOTATIONS.remove(&mut self.work.wanted, keys::DELETION_REASON);
        ANNOTATIONS.remove(&mut self.work.wanted, keys::RELEASE_DELETIONS);
        if let Some(finalizers) = self.work.ensure_finalizer() {
            finalizers.sort_by(|left, right| left.as_str().cmp(&right.as_str()));
        }
        self.work.set_spec(&["suspendDispatching"], binding.suspends_dispatching(cluster));
        self.preserve(binding.spec.preserve_resources_on_deletion.unwrap_or(false));
    }

    pub(crate) fn assign_to(&mut self, binding: Option<&Binding>) {
        LABELS.remove(&mut self.work.wanted, keys::BINDING_ID);
        LABELS.remove(&mut self.work.wanted, keys::CLUSTER_BINDING_ID);
        owner::clear_name(&mut self.work.wanted);
        if let Some(binding) = binding {
            owner::set(&mut self.work.wanted, &binding.metadata);
        }
    }

    /// Delivery leaves an object in place if the binding of its deleted Work still wants that cluster. This tells it
    /// that the binding wants another object there. The binding's id stays, by which a retry finds the Work.
    pub(crate) fn supersede(&mut self, binding: &Binding) {
        self.assign_to(Some(binding));
        owner::clear_name(&mut self.work.wanted);
    }

    /// Ends all writes to an object that an OverridePolicy of `namespace` has placed out of bounds.
    pub(crate) fn set_aside(&mut self, namespace: &str) {
        self.assign_to(None);
        LABELS.set(&mut self.work.wanted, LEFT_OUTSIDE, namespace);
        self.work.set_spec(&["suspendDispatching"], true);
        self.preserve(true);
    }

    /// Tells delivery that the Work's deletion needs no release.
    pub(crate) fn set_deletion_reason(&mut self, reason: &str) {
        ANNOTATIONS.set(&mut self.work.wanted, keys::DELETION_REASON, reason);
    }

    /// Keeps the object on the member as it is, under this value of the label.
    pub(crate) fn leave_behind(&mut self, label: &str) {
        LABELS.set(&mut self.work.wanted, keys::LEFT_BEHIND, label);
        ANNOTATIONS.remove(&mut self.work.wanted, keys::RELEASE_DELETIONS);
        self.work.set_spec(&["suspendDispatching"], true);
        self.preserve(true);
    }

    /// Names the binding's template, unless the manifest does: an override may rename it, and a restore gives a new UID.
    pub(crate) fn record_template(&mut self, template: &ObjectReference) {
        let names_template = |manifest: &Value| {
            is_template(&target_of(manifest), template)
                && ANNOTATIONS.get(manifest, keys::TEMPLATE_UID) == Some(&template.uid)
        };
        if template.uid.is_empty() || manifest_of(&self.work.wanted).is_some_and(names_template) {
            ANNOTATIONS.remove(&mut self.work.wanted, keys::WORK_TEMPLATE);
        } else {
            let reference = ObjectReference { resource_version: String::new(), ..template.clone() };
            ANNOTATIONS.set(&mut self.work.wanted, keys::WORK_TEMPLATE, json!(reference).to_string());
        }
    }

    /// Removes the policy's claim from the manifest, and changes nothing else in the object. `generation` is the template's.
    pub(crate) fn drop_claim(&mut self, generation: Option<i64>) {
        let id = LABELS.get(&self.work.wanted, keys::WORK_ID).unwrap_or_default().to_owned();
        let Some(manifest) = self.work.wanted.pointer_mut(WorkBuilder::MANIFEST) else { return };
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
        self.work.set_spec(&["preserveResourcesOnDeletion"], preserves);
    }

    /// Puts in the manifest, after [`Draft::follow_binding`]. See [`WorkBuilder::set_manifest`] for `inline_status`.
    pub(crate) fn fill(&mut self, rendered: Rendered, dialect: Dialect, inline_status: bool) {
        let Rendered { object: mut manifest, cluster_overrides, overrides } = rendered;
        if let Some(resolution) = ANNOTATIONS.get(&manifest, keys::CONFLICT_RESOLUTION) {
            ANNOTATIONS.set(&mut self.work.wanted, keys::CONFLICT_RESOLUTION, resolution);
        }
        self.keep_filled_in_parallelism(&mut manifest);
        self.work.set_manifest(manifest, dialect, inline_status);

        // Karmada leaves a record behind when the last override goes. That is no reason to write a Work of Karmada's.
        let drops_stale_records = self.is_ours() || self.work.changes_spec();
        for (key, applied) in OVERRIDE_RECORDS.into_iter().zip([cluster_overrides, overrides]) {
            if drops_stale_records || !applied.rules.is_empty() {
                self.work.record_overrides(key, &applied);
            }
        }
    }

    /// Records the cluster's part in a Divided Job and adds the part's further Jobs, after [`Draft::fill`].
    pub(crate) fn set_job_part(&mut self, part: Option<&JobPart>) {
        let Some((part, first)) = part.zip(manifest_of(&self.work.wanted)) else {
            ANNOTATIONS.remove(&mut self.work.wanted, job::SHARES);
            return;
        };
        self.work.set_spec(&["workload", "manifests"], part.manifests(first.clone()));
        // The record alone is no reason to write a Work of Karmada's.
        if self.is_ours() || self.work.changes_spec() {
            ANNOTATIONS.set(&mut self.work.wanted, job::SHARES, json!(part.shares).to_string());
        }
    }

    /// Karmada and earlier releases send an unset `parallelism` as 1. That stays until the binding asks for something new.
    fn keep_filled_in_parallelism(&self, manifest: &mut Value) {
        let Some(stored) = self.work.stored() else { return };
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

    /// Notes that a rollout gives the Work other content than `binding` asks of `cluster`. What it was rendered from
    /// before stays on record if that already says so, so that holding it takes no write.
    pub(crate) fn set_held(&mut self, binding: &Binding, cluster: &str) {
        let current = revision::binding_digest(&binding.spec, cluster);
        self.digest = self.digest.filter(|digest| *digest != current).or(Some(0));
        self.set_binding_uid(binding);
    }

    /// Records the staged content that the Work holds, or that it holds none, after [`Draft::fill`].
    pub(crate) fn set_stamp(&mut self, stamp: Option<Stamp>) {
        let Some(mut stamp) = stamp else { return ANNOTATIONS.remove(&mut self.work.wanted, STAMP) };
        let spec_of = |work| manifest_of(work).map(|manifest| &manifest["spec"]);
        if let Some(stored) = self.work.stored()
            && ANNOTATIONS.get(stored, STAMP) != Some(&stamp.to_string())
            && spec_of(stored) != spec_of(&self.work.wanted)
            && stored["status"]["conditions"]
                .as_array()
                .into_iter()
                .flatten()
                .all(|it| it["observedGeneration"].is_null())
        {
            stamp.member_generation =
                stored["status"]["manifestStatuses"][0]["status"]["generation"].as_i64().unwrap_or(0);
        }
        ANNOTATIONS.set(&mut self.work.wanted, STAMP, stamp.to_string());
    }

    /// The Work to write, or `None` if the stored one is right. One that Karmada wrote is not written merely to note
    /// what it is rendered from.
    pub(crate) fn finish(mut self) -> Option<Value> {
        // Not in `fill`, because a manifest that is not rendered again must lose these values too.
        let is_overridden = OVERRIDE_RECORDS.iter().any(|key| ANNOTATIONS.get(&self.work.wanted, key).is_some());
        if let Some(manifest) = self.work.wanted.pointer_mut(WorkBuilder::MANIFEST).filter(|_| is_overridden) {
            drop_replaced_secret_values(manifest);
        }
        // A Work that lacks the binding's UID gets it with the next write that is due anyway.
        let is_due = self.work.is_changed() || ANNOTATIONS.get(&self.work.wanted, keys::BINDING_UID).is_some();
        if let Some(uid) = self.binding_uid.take().filter(|_| is_due) {
            ANNOTATIONS.set(&mut self.work.wanted, keys::BINDING_UID, uid);
        }
        if !self.work.is_changed() && !self.is_ours() {
            return None;
        }
        let work_generation = self.work.stored().map_or(0, generation).saturating_add(self.work.changes_spec().into());
        if let Some(digest) = self.digest {
            ANNOTATIONS.set(&mut self.work.wanted, RENDERED_FROM, RenderedFrom { work_generation, digest }.to_string());
        }
        self.work.finish()
    }
}

fn generation(work: &Value) -> i64 {
    work.pointer("/metadata/generation").and_then(Value::as_i64).unwrap_or(0)
}

fn rendered_from(work: &Value) -> Option<RenderedFrom> {
    RenderedFrom::recorded(ANNOTATIONS.get(work, RENDERED_FROM), generation(work))
}
