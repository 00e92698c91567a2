//! Keeps a staged dependency in a cluster whose pin needs it, although its binding no longer names that cluster.
//!
//! An undo brings back references that were dropped. `dependencies` puts the cluster back into the binding only some
//! writes later, and a deletion that was under way would take the object from running pods.

use flotilla_api::{
    Gvk, ObjectKey,
    binding::{Binding, BindingSpec},
    config::DependentObjectReference,
};
use flotilla_revisions::template_id;
use flotilla_runtime::Result;

use crate::state::State;

impl State {
    /// Whether the revision that `cluster` is pinned to has the template of `binding`, and a workload there that names
    /// it and takes it along.
    pub(super) async fn is_needed_by_pin(&self, binding: &Binding, cluster: &str) -> Result<bool> {
        let (gvk, key) = (binding.spec.resource.gvk(), binding.spec.resource.key());
        let Some(rollout) = self.rollouts.covering(&gvk, &key)? else { return Ok(false) };
        let revision = self.rollouts.revision(&rollout, rollout.status.revision_of(cluster)).await?;
        let Some(revision) = revision.filter(|it| it.get(&template_id(&gvk, &key)).is_some()) else { return Ok(false) };
        Ok(rollout.status.objects.iter().any(|workload| {
            let entry = revision.get(&template_id(&workload.gvk(), &workload.key()));
            entry.is_some_and(|entry| entry.references.iter().any(|it| names(it, &gvk, &key, &workload.key())))
                && self.takes_dependencies_to(&workload.gvk(), &workload.key(), cluster)
        }))
    }

    fn takes_dependencies_to(&self, gvk: &Gvk, workload: &ObjectKey, cluster: &str) -> bool {
        let bindings = self.bindings.of_template(gvk, workload);
        let mut specs = bindings.iter().filter(|it| !it.is_deleting()).filter_map(|it| it.spec::<BindingSpec>().ok());
        specs.any(|spec| spec.propagate_deps && spec.clusters.iter().any(|target| target.name == cluster))
    }
}

/// Whether `reference` of `workload` names an object in the workload's own namespace.
fn names(reference: &DependentObjectReference, gvk: &Gvk, key: &ObjectKey, workload: &ObjectKey) -> bool {
    let named = Gvk::new(&reference.api_version, &reference.kind);
    (named.group(), named.kind(), reference.name.as_str()) == (gvk.group(), gvk.kind(), key.name())
        && key.namespace() == workload.namespace()
        && ["", key.namespace()].contains(&reference.namespace.as_str())
}
