//! What a workload refers to, and whether the hub has it.

use flotilla_api::{Gvk, ObjectKey, binding::Binding, config::DependentObjectReference, keys};
use flotilla_informer::{Error, ListOptions};
use serde::Serialize;

use crate::commands::{
    diagnosis::Problem,
    hub::Hub,
    output::{Node, Tone},
};

#[derive(Serialize)]
#[serde(rename_all = "camelCase")]
pub(super) struct Dependency {
    object: String,
    /// `None` if the hub would not say, as without the right to read Secrets.
    on_hub: Option<bool>,
    /// Whether it is outside the workload's namespace, and no ClusterPropagationPolicy claims the workload.
    #[serde(skip_serializing_if = "std::ops::Not::not")]
    out_of_reach: bool,
}

/// The dependencies that the binding records.
pub(super) async fn read(hub: &Hub, binding: &Binding) -> Vec<Dependency> {
    let recorded = binding.metadata.annotation(keys::DEPENDENCIES).filter(|_| binding.spec.propagate_deps);
    let references: Option<Vec<DependentObjectReference>> = recorded.and_then(|text| serde_json::from_str(text).ok());
    let mut dependencies = Vec::new();
    for reference in references.iter().flatten() {
        let on_hub = match exists(hub, reference).await {
            Err(Error::NotServed(_)) => Some(false),
            other => other.ok(),
        };
        let name = if reference.name.is_empty() { "selected by labels" } else { &reference.name };
        let out_of_reach = reference.namespace != binding.metadata.namespace
            && binding.metadata.label(keys::CLUSTER_POLICY_ID).is_none();
        dependencies.push(Dependency { object: format!("{} {name}", reference.kind), on_hub, out_of_reach });
    }
    dependencies.sort_by(|a, b| a.object.cmp(&b.object));
    dependencies
}

async fn exists(hub: &Hub, reference: &DependentObjectReference) -> Result<bool, Error> {
    let gvk = Gvk::new(&reference.api_version, &reference.kind);
    if !reference.name.is_empty() {
        return Ok(hub.server.get(&gvk, &ObjectKey::new(&reference.namespace, &reference.name)).await?.is_some());
    }
    let scope = match reference.namespace.as_str() {
        "" => ListOptions::all(),
        namespace => ListOptions::all().in_namespace(namespace),
    };
    let candidates = hub.server.list(&gvk, &scope).await?;
    let selector = reference.label_selector.as_ref();
    Ok(selector.is_some_and(|selector| candidates.iter().any(|found| selector.matches(|key| found.label(key)))))
}

impl Dependency {
    pub(super) fn problem(&self) -> Option<Problem> {
        if self.out_of_reach {
            let what = format!("it depends on {}, which is outside its namespace and does not follow it", self.object);
            return Some(Problem::new(what, "select the workload with a ClusterPropagationPolicy instead"));
        }
        let remedy = "create it on the hub, unless it is optional or each member has its own";
        (self.on_hub == Some(false))
            .then(|| Problem::new(format!("it depends on {}, which the hub lacks", self.object), remedy))
    }

    pub(super) fn node(&self) -> Node {
        match self.on_hub {
            _ if self.out_of_reach => Node::new(format!("{}: outside the namespace", self.object)).toned(Tone::Bad),
            Some(true) => Node::new(&self.object),
            Some(false) => Node::new(format!("{}: missing on the hub", self.object)).toned(Tone::Bad),
            None => Node::new(format!("{}: cannot be read", self.object)),
        }
    }
}
