//! What a workload refers to, and whether the hub has it.

use flotilla_api::{Gvk, ObjectKey, binding::Binding, cluster::Cluster, config::DependentObjectReference, keys, names};
use flotilla_informer::Error;
use serde::Serialize;

use crate::{HubReader, Problem, diagnosis, reader::within, reported};

/// An object that a workload refers to.
#[derive(Serialize)]
#[serde(rename_all = "camelCase")]
pub struct Dependency {
    /// Its kind and name.
    pub object: String,
    /// `None` if the hub would not say, as without the right to read Secrets.
    pub on_hub: Option<bool>,
    /// Whether it is outside the workload's namespace, and no ClusterPropagationPolicy claims the workload.
    #[serde(skip_serializing_if = "std::ops::Not::not")]
    pub out_of_reach: bool,
    /// Its own binding, if it has one.
    #[serde(skip)]
    binding: Option<Binding>,
}

/// The dependencies that the binding records.
pub(super) async fn read(hub: &HubReader, binding: &Binding) -> Vec<Dependency> {
    let recorded = binding.metadata.annotation(keys::DEPENDENCIES).filter(|_| binding.spec.propagate_deps);
    let references: Option<Vec<DependentObjectReference>> = recorded.and_then(|text| serde_json::from_str(text).ok());
    let mut dependencies = Vec::new();
    for reference in references.iter().flatten() {
        let on_hub = match exists(hub, reference).await {
            Err(Error::NotServed(_)) => Some(false),
            other => other.ok(),
        };
        let name = if reference.name.is_empty() { "selected by labels" } else { &reference.name };
        let out_of_reach = !binding.may_reach(&reference.namespace);
        let binding = binding_of(hub, reference, &binding.metadata.namespace).await;
        dependencies.push(Dependency { object: format!("{} {name}", reference.kind), on_hub, out_of_reach, binding });
    }
    dependencies.sort_by(|a, b| a.object.cmp(&b.object));
    dependencies
}

/// A cluster-scoped dependency has its binding in the workload's `namespace`.
async fn binding_of(hub: &HubReader, reference: &DependentObjectReference, namespace: &str) -> Option<Binding> {
    let gvk = Gvk::new(&reference.api_version, &reference.kind);
    let name = names::binding(&gvk, &ObjectKey::new(&reference.namespace, &reference.name));
    let namespace = if reference.namespace.is_empty() { namespace } else { &reference.namespace };
    let binding: Binding = hub.get(&Binding::GVK, &ObjectKey::new(namespace, &name)).await.ok()??;
    (binding.spec.resource.gvk().group() == gvk.group()).then_some(binding)
}

async fn exists(hub: &HubReader, reference: &DependentObjectReference) -> Result<bool, Error> {
    let gvk = Gvk::new(&reference.api_version, &reference.kind);
    if !reference.name.is_empty() {
        return Ok(hub.client.get(&gvk, &ObjectKey::new(&reference.namespace, &reference.name)).await?.is_some());
    }
    let candidates = hub.client.list(&gvk, &within(&reference.namespace)).await?;
    let selector = reference.label_selector.as_ref();
    Ok(selector.is_some_and(|selector| candidates.iter().any(|found| selector.matches(|key| found.label(key)))))
}

impl Dependency {
    /// What is wrong with its copy in `cluster`, where the workload's own copy is healthy.
    pub(super) fn problem_in(&self, cluster: &str, clusters: Option<&[Cluster]>) -> Option<Problem> {
        let binding = self.binding.as_ref()?;
        let clusters = reported::clusters(binding, clusters);
        let found = clusters.iter().find(|it| it.metadata.name == cluster)?;
        let (state, why) = diagnosis::state_in(binding, cluster, Some(found));
        let what = format!("its dependency {} is {state}: {why}", self.object);
        state.is_problem().then(|| Problem::new(what, "run `flotilla explain` on that dependency"))
    }

    pub(super) fn problem(&self) -> Option<Problem> {
        if self.out_of_reach {
            let what = format!("it depends on {}, which is outside its namespace and does not follow it", self.object);
            return Some(Problem::new(what, "select the workload by name with a ClusterPropagationPolicy instead"));
        }
        let remedy = "create it on the hub, unless it is optional or each member has its own";
        (self.on_hub == Some(false))
            .then(|| Problem::new(format!("it depends on {}, which the hub lacks", self.object), remedy))
    }
}
