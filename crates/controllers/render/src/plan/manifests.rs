//! From a template to what one cluster gets of it.

use std::sync::Arc;

use flotilla_api::{
    binding::{Binding, BindingSpec, TargetCluster},
    cluster::Cluster,
    keys,
    policy::{ConflictResolution, OverridePolicy},
};
use flotilla_interpreter::Interpreter;
use flotilla_manifest::{
    AppliedOverrides, Dialect, apply_all_overrides, drop_last_applied, drop_replaced_secret_values,
    metadata::{ANNOTATIONS, LABELS},
    prune,
};
use serde_json::Value;

use super::{error::RenderError, owner};

/// Where override policies come from.
pub(crate) trait OverrideSource: Sync {
    /// The policies of `namespace` that may select `object`; for the empty namespace, the ClusterOverridePolicies.
    fn candidates(&self, namespace: &str, object: &Value) -> Result<Vec<Arc<OverridePolicy>>, RenderError>;
}

/// What the manifests of one binding are made from.
#[derive(Clone, Copy)]
pub(crate) struct Renderer<'a> {
    pub(crate) binding: &'a Binding,
    pub(crate) template: &'a Value,
    pub(crate) overrides: &'a dyn OverrideSource,
    /// Sets replica counts.
    pub(crate) interpreter: &'a Interpreter,
    /// The gate `StatefulFailoverInjection`.
    pub(crate) injects_failover_labels: bool,
    /// The completions of the cluster's first Job, if the template is a Divided Job.
    pub(crate) job_share: Option<i32>,
}

/// What one cluster gets.
#[derive(Clone, Debug)]
pub(crate) struct Rendered {
    /// The overridden template with the binding's labels and annotations. It is pruned and stamped once its Work is known.
    pub(crate) object: Value,
    /// The rules of ClusterOverridePolicies that applied.
    pub(crate) cluster_overrides: AppliedOverrides,
    /// The rules of OverridePolicies that applied.
    pub(crate) overrides: AppliedOverrides,
}

impl Rendered {
    /// The manifest, without the labels and annotations that point to its Work.
    pub(crate) fn manifest(&self) -> Value {
        let mut manifest = self.object.clone();
        prune(&mut manifest, Dialect::Flotilla);
        drop_last_applied(&mut manifest, None);
        drop_replaced_secret_values(&mut manifest);
        manifest
    }
}

/// The clusters that are rendered for: those that the scheduler chose, then those that dependants add.
pub(crate) fn targets(spec: &BindingSpec) -> Vec<&TargetCluster> {
    let mut seen = std::collections::HashSet::new();
    let required = spec.required_by.iter().flat_map(|parent| &parent.clusters);
    spec.clusters.iter().chain(required).filter(|target| seen.insert(&target.name)).collect()
}

impl Renderer<'_> {
    /// Renders for `target`, which is one of [`targets`] and names `cluster`.
    pub(crate) async fn render(
        &self,
        dialect: Dialect,
        target: &TargetCluster,
        cluster: &Cluster,
    ) -> Result<Rendered, RenderError> {
        let mut object = self.template.clone();
        if self.binding.spec.is_workload() {
            self.interpreter.revise_replicas(&mut object, target.replicas).await?;
        }
        if let (Some(share), Some(completions)) = (self.job_share, object.pointer_mut("/spec/completions")) {
            *completions = share.into();
        }

        let candidates = |namespace: &str, object: &Value| self.overrides.candidates(namespace, object);
        let [cluster_overrides, overrides] = apply_all_overrides(&mut object, cluster, candidates, dialect)?;

        self.annotate(&mut object);
        if self.injects_failover_labels {
            inject_failover_labels(&mut object, &self.binding.spec, &target.name);
        }
        Ok(Rendered { object, cluster_overrides, overrides })
    }

    fn annotate(&self, object: &mut Value) {
        owner::set(object, &self.binding.metadata);
        let generation = object.pointer("/metadata/generation").and_then(Value::as_i64);
        if let Some(generation @ 1..) = generation {
            ANNOTATIONS.set(object, keys::TEMPLATE_GENERATION, generation.to_string());
        }
        if !matches!(ANNOTATIONS.get(object, keys::CONFLICT_RESOLUTION), Some("overwrite" | "abort")) {
            let overwrites = self.binding.spec.conflict_resolution == Some(ConflictResolution::Overwrite);
            ANNOTATIONS.set(object, keys::CONFLICT_RESOLUTION, if overwrites { "overwrite" } else { "abort" });
        }
    }
}

/// Hands the state that a failed copy reported to its one successor.
fn inject_failover_labels(object: &mut Value, spec: &BindingSpec, cluster: &str) {
    let Some(task) = spec.graceful_eviction_tasks.last() else { return };
    let is_successor = targets(spec).len() == 1 && !task.clusters_before_failover.iter().any(|name| name == cluster);
    if task.purges_directly() && is_successor {
        for (key, value) in &task.preserved_label_state {
            LABELS.set(object, key, value);
        }
    }
}
