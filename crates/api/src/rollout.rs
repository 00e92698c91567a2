//! StagedRollout and ClusterStagedRollout: send each edit of some templates to the clusters stage by stage.

mod spec;
mod status;

use serde_json::Value;
pub use spec::{BatchSize, Check, Day, OnFailure, RolloutSpec, Stage, StageSettings, Window};
pub use status::{
    Action, Approval, CoveredObject, Failure, Phase, Pin, Request, RevisionRecord, RolloutStatus, StageClusters, Wait,
    WaitReason,
};

use crate::{
    Gvk, Kind, ObjectKey, WithStatus,
    helm::{RELEASE_NAME, RELEASE_NAMESPACE},
    policy::best_rank,
    revision::TemplateRevision,
    wire::wire_structs,
};

/// The condition that is True while the stable revision is stored and the spec can be followed.
pub const READY: &str = "Ready";
/// The condition that is present while a stage has no cluster to run on.
pub const STAGES_SKIPPED: &str = "StagesSkipped";
/// The condition that is present while the rollout does not stage something that it selects or that a template needs.
pub const OBJECTS_LEFT_OUT: &str = "ObjectsLeftOut";
/// The condition that is present from a refused request until the next request or revision.
pub const REQUEST_REFUSED: &str = "RequestRefused";
/// Finalizer of rollouts. It is added just before the first revision is stored.
pub const FINALIZER: &str = "flotilla.io/rollout";
/// Annotation on a Secret: `true` stages its edits and `false` sends them at once, whatever its type.
pub const STAGED: &str = "flotilla.io/staged";

wire_structs! {
    /// Sends each edit of some templates to the clusters stage by stage.
    pub struct StagedRollout {
        object_header,
        /// What is staged, and how.
        required spec: RolloutSpec,
        /// Which revision each cluster has, and what the rollout waits for.
        optional status: RolloutStatus,
    }
}

impl Kind for StagedRollout {
    const GVKS: &'static [Gvk] = &[Self::GVK, Self::CLUSTER_GVK];
}

impl WithStatus for StagedRollout {
    type Status = RolloutStatus;
}

impl StagedRollout {
    /// The namespaced kind.
    pub const GVK: Gvk = Gvk::fixed("flotilla.io/v1alpha1", "StagedRollout");
    /// The cluster-scoped kind.
    pub const CLUSTER_GVK: Gvk = Gvk::fixed("flotilla.io/v1alpha1", "ClusterStagedRollout");

    /// The kind that lives in `namespace`: the cluster-scoped one if it is empty.
    pub fn gvk(namespace: &str) -> Gvk {
        if namespace.is_empty() { Self::CLUSTER_GVK } else { Self::GVK }
    }

    /// Whether the rollout may cover objects of `namespace`.
    pub fn reaches(&self, namespace: &str) -> bool {
        ["", namespace].contains(&self.metadata.namespace.as_str())
    }

    /// Whether the spec selects an object. `label` and `annotation` look up the object's own.
    pub fn selects<S: AsRef<str>>(
        &self,
        gvk: &Gvk,
        key: &ObjectKey,
        label: impl Fn(&str) -> Option<S>,
        annotation: impl Fn(&str) -> Option<S>,
    ) -> bool {
        let has = |name, wanted: &str| annotation(name).is_some_and(|value| value.as_ref() == wanted);
        let is_of_release = match self.spec.helm_release.split_once('/') {
            Some((namespace, name)) => has(RELEASE_NAME, name) && has(RELEASE_NAMESPACE, namespace),
            None => !self.spec.helm_release.is_empty() && has(RELEASE_NAME, &self.spec.helm_release),
        };
        self.reaches(key.namespace())
            && (is_of_release || best_rank(&self.spec.resource_selectors, gvk, key, label).is_some())
    }

    /// The entry of `status.objects` for a template, in any version of its API.
    pub fn covered(&self, gvk: &Gvk, key: &ObjectKey) -> Option<&CoveredObject> {
        self.status.objects.iter().find(|object| object.is(gvk, key)).filter(|_| self.reaches(key.namespace()))
    }

    /// Whether it has stored a revision that its status does not name, as after a restore.
    pub fn lacks_status(&self) -> bool {
        self.status.stable == 0 && self.metadata.finalizers.iter().any(|finalizer| finalizer == FINALIZER)
    }

    /// Its kind and name, for messages.
    pub fn title(&self) -> String {
        format!("{} {}", Self::gvk(&self.metadata.namespace).kind(), self.metadata.key())
    }

    /// The command line for `flotilla rollout <verb>` on this rollout.
    pub fn command(&self, verb: &str) -> String {
        match self.metadata.namespace.as_str() {
            "" => format!("flotilla rollout {verb} clusterstagedrollout/{}", self.metadata.name),
            namespace => format!("flotilla rollout {verb} {} -n {namespace}", self.metadata.name),
        }
    }
}

/// The value of [`CoveredObject::seen`] for an object as the hub serves it. A Secret's says nothing of its content.
pub fn fingerprint(object: &Value) -> String {
    let revision = TemplateRevision::of(object, true);
    match Gvk::of(object).is_some_and(|gvk| gvk.is_secret()) {
        true => revision.resource_version,
        false => format!("{:016x}", revision.authored),
    }
}

#[cfg(test)]
mod tests {
    use serde_json::json;

    use super::*;

    fn selects(own_namespace: &str, release: &str, namespace: &str) -> bool {
        let rollout = json!({"metadata": {"namespace": own_namespace}, "spec": {"helmRelease": release}});
        let rollout: StagedRollout = serde_json::from_value(rollout).unwrap();
        let annotation = |key: &str| Some(if key == RELEASE_NAME { "shop" } else { "a" });
        rollout.selects(&Gvk::fixed("v1", "ConfigMap"), &ObjectKey::new(namespace, "conf"), |_| None, annotation)
    }

    #[test]
    fn a_release_is_selected_only_within_the_rollouts_reach() {
        assert!(selects("a", "shop", "a") && selects("", "shop", "b") && selects("", "a/shop", ""));
        assert!(!selects("a", "shop", "b") && !selects("a", "shop", "") && !selects("b", "a/shop", "a"));
        assert!(!selects("a", "other", "a") && !selects("", "b/shop", "a") && !selects("a", "", "a"));
    }
}
