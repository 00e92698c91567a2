//! From a template to what one cluster gets of it. No client and no cache.

use std::sync::Arc;

use flotilla_api::{
    Gvk, ObjectKey,
    binding::{Binding, BindingSpec, TargetCluster},
    cluster::Cluster,
    keys,
    policy::{ConflictResolution, OverridePolicy},
};
use flotilla_interpreter::Interpreter;
use flotilla_manifest::{
    AppliedOverrides, Dialect, apply_overrides, drop_last_applied, drop_replaced_secret_values,
    metadata::{self, ANNOTATIONS, LABELS},
    prune,
};
use serde_json::Value;

use crate::{RenderError, owner};

/// Where override policies come from.
pub trait OverrideSource: Sync {
    /// The policies of `namespace` that may select `object`; for the empty namespace, the ClusterOverridePolicies.
    fn candidates(&self, namespace: &str, object: &Value) -> Result<Vec<Arc<OverridePolicy>>, RenderError>;
}

/// Policies of both kinds and of any namespace.
impl OverrideSource for Vec<Arc<OverridePolicy>> {
    fn candidates(&self, namespace: &str, _: &Value) -> Result<Vec<Arc<OverridePolicy>>, RenderError> {
        Ok(self.iter().filter(|policy| policy.metadata.namespace == namespace).cloned().collect())
    }
}

/// What the manifests of one binding are made from.
#[derive(Clone, Copy)]
pub struct Renderer<'a> {
    /// The binding.
    pub binding: &'a Binding,
    /// Its template.
    pub template: &'a Value,
    /// The override policies.
    pub overrides: &'a dyn OverrideSource,
    /// Sets replica counts.
    pub interpreter: &'a Interpreter,
    /// The gate `StatefulFailoverInjection`.
    pub injects_failover_labels: bool,
    /// The completions of the cluster's first Job, if the template is a Divided Job.
    pub job_share: Option<i32>,
}

/// What one cluster gets.
#[derive(Clone, Debug)]
pub struct Rendered {
    /// The overridden template with the binding's marks. It is pruned and stamped once its Work is known.
    pub(crate) object: Value,
    /// The rules of ClusterOverridePolicies that applied.
    pub cluster_overrides: AppliedOverrides,
    /// The rules of OverridePolicies that applied.
    pub overrides: AppliedOverrides,
}

impl Rendered {
    /// The manifest, without the marks that point to its Work.
    pub fn manifest(&self) -> Value {
        let mut manifest = self.object.clone();
        prune(&mut manifest, Dialect::Flotilla);
        drop_last_applied(&mut manifest, None);
        drop_replaced_secret_values(&mut manifest);
        manifest
    }
}

/// The clusters that are rendered for: those that the scheduler chose, then those that dependants add.
pub fn targets(spec: &BindingSpec) -> Vec<&TargetCluster> {
    let mut seen = std::collections::HashSet::new();
    let required = spec.required_by.iter().flat_map(|parent| &parent.clusters);
    spec.clusters.iter().chain(required).filter(|target| seen.insert(&target.name)).collect()
}

impl Renderer<'_> {
    /// Renders for `target`, which is one of [`targets`] and names `cluster`.
    pub async fn render(&self, target: &TargetCluster, cluster: &Cluster) -> Result<Rendered, RenderError> {
        self.render_as(Dialect::Flotilla, target, cluster).await
    }

    pub(crate) async fn render_as(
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

        let cluster_overrides = self.override_stage("", &mut object, cluster, dialect)?;
        let overrides = match metadata::key(&object).namespace() {
            "" => AppliedOverrides::default(),
            namespace => self.override_stage(namespace, &mut object, cluster, dialect)?,
        };

        self.mark(&mut object);
        if self.injects_failover_labels {
            inject_failover_labels(&mut object, &self.binding.spec, &target.name);
        }
        Ok(Rendered { object, cluster_overrides, overrides })
    }

    fn override_stage(
        &self,
        namespace: &str,
        object: &mut Value,
        cluster: &Cluster,
        dialect: Dialect,
    ) -> Result<AppliedOverrides, RenderError> {
        let policies = self.overrides.candidates(namespace, object)?;
        Ok(apply_overrides(object, cluster, policies.iter().map(Arc::as_ref), dialect)?)
    }

    fn mark(&self, object: &mut Value) {
        owner::mark(object, &self.binding.metadata);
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

/// An object's group, kind, namespace and name: what it is in any version of its API.
#[derive(Clone, Debug)]
pub(crate) struct Identity {
    pub(crate) gvk: Gvk,
    pub(crate) key: ObjectKey,
}

impl Identity {
    pub(crate) fn of(object: &Value) -> Self {
        Self { gvk: Gvk::of(object).unwrap_or(Gvk::fixed("", "")), key: metadata::key(object) }
    }

    pub(crate) fn of_template(spec: &BindingSpec) -> Self {
        Self { gvk: spec.resource.gvk(), key: spec.resource.key() }
    }

    pub(crate) fn is_secret(&self) -> bool {
        (self.gvk.group(), self.gvk.kind()) == ("", "Secret")
    }
}

impl PartialEq for Identity {
    fn eq(&self, other: &Self) -> bool {
        (self.gvk.group(), self.gvk.kind(), &self.key) == (other.gvk.group(), other.gvk.kind(), &other.key)
    }
}
