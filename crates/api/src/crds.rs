//! What turns a plain API server into a hub: CRDs generated from the wire types, and admission policies.

pub mod autoscaling;
mod rules;
mod schema;
pub mod services;

use serde_json::{Value, json};

use crate::{
    Gvk,
    binding::Binding,
    cluster::Cluster,
    config::{ResourceInterpreterCustomization, ResourceInterpreterWebhookConfiguration},
    policy::{OverridePolicy, PropagationPolicy},
    rollout::StagedRollout,
    work::Work,
};

/// Leaves room for the prefix of the execution namespace.
const MAX_CLUSTER_NAME: usize = 48;

const CLUSTER: &str = "Cluster";
const NAMESPACED: &str = "Namespaced";

/// A kind that one controller brings along.
pub struct CustomResource {
    /// The kind.
    pub gvk: Gvk,
    /// Makes its CustomResourceDefinition.
    pub definition: fn() -> Value,
}

/// The CustomResourceDefinitions of a standalone hub, then its ValidatingAdmissionPolicies, each followed by its
/// binding. All are cluster-scoped and can be created in this order.
pub fn manifests() -> Vec<Value> {
    let definitions = vec![
        definition(&Cluster::GVK, CLUSTER, None, cluster()),
        definition(&PropagationPolicy::GVK, NAMESPACED, Some("pp"), propagation_policy()),
        definition(&PropagationPolicy::CLUSTER_GVK, CLUSTER, Some("cpp"), propagation_policy()),
        definition(&OverridePolicy::GVK, NAMESPACED, Some("op"), override_policy()),
        definition(&OverridePolicy::CLUSTER_GVK, CLUSTER, Some("cop"), override_policy()),
        definition(&Binding::GVK, NAMESPACED, Some("rb"), binding()),
        definition(&Binding::CLUSTER_GVK, CLUSTER, Some("crb"), binding()),
        definition(&Work::GVK, NAMESPACED, Some("wk"), work()),
        definition(&ResourceInterpreterCustomization::GVK, CLUSTER, Some("ric"), customization()),
        definition(&ResourceInterpreterWebhookConfiguration::GVK, CLUSTER, None, webhooks()),
    ];
    [definitions, rules::policies()].concat()
}

/// The CustomResourceDefinition of a cluster-scoped kind whose objects are `T`. Each of the `columns` of `kubectl get`
/// has a heading, a type and a JSONPath.
pub fn cluster_scoped<T: schemars::JsonSchema>(gvk: &Gvk, columns: &[(&str, &str, &str)]) -> Value {
    let columns = columns.iter().map(|(name, type_, path)| column(name, type_, path)).collect();
    definition(gvk, CLUSTER, None, version(schema::of::<T>(), columns))
}

/// Like [`cluster_scoped`], for a namespaced kind.
pub fn namespaced<T: schemars::JsonSchema>(gvk: &Gvk, columns: &[(&str, &str, &str)]) -> Value {
    let mut definition = cluster_scoped::<T>(gvk, columns);
    definition["spec"]["scope"] = NAMESPACED.into();
    definition
}

/// The CustomResourceDefinition of StagedRollout or ClusterStagedRollout.
pub fn rollout(gvk: &Gvk) -> Value {
    let columns = vec![
        column("Phase", "string", ".status.phase"),
        column("Stable", "integer", ".status.stable"),
        column("Target", "integer", ".status.target"),
        column("Ready", "string", &condition("Ready", "status")),
        wide("Message", "string", ".status.message"),
    ];
    let (scope, short_name) = if *gvk == StagedRollout::GVK { (NAMESPACED, "sro") } else { (CLUSTER, "csro") };
    let mut definition = definition(gvk, scope, Some(short_name), version(schema::of::<StagedRollout>(), columns));
    definition["spec"]["names"]["categories"] = json!(["flotilla"]);
    definition
}

fn cluster() -> Value {
    // Karmada serves Clusters without a schema, so the schema requires no field that Karmada would fill with a zero.
    let mut schema = schema::of::<Cluster>();
    schema::loosen(&mut schema);
    let name = json!({ "type": "string", "maxLength": MAX_CLUSTER_NAME, "pattern": "^[a-z0-9]([-a-z0-9]*[a-z0-9])?$" });
    schema::set_property(&mut schema, "", "metadata", json!({ "type": "object", "properties": { "name": name } }));
    let columns = vec![
        column("Version", "string", ".status.kubernetesVersion"),
        column("Mode", "string", ".spec.syncMode"),
        column("Ready", "string", &condition("Ready", "status")),
        wide("Reason", "string", &condition("Ready", "reason")),
        wide("Nodes", "integer", ".status.nodeSummary.readyNum"),
        wide("Region", "string", ".spec.region"),
        wide("Endpoint", "string", ".spec.apiEndpoint"),
    ];
    version(schema, columns)
}

fn propagation_policy() -> Value {
    let columns = vec![
        column("Conflict-Resolution", "string", ".spec.conflictResolution"),
        column("Priority", "integer", ".spec.priority"),
        wide("Replicas", "string", ".spec.placement.replicaScheduling.replicaSchedulingType"),
        wide("Clusters", "string", ".spec.placement.clusterAffinity.clusterNames"),
    ];
    version(schema::of::<PropagationPolicy>(), columns)
}

fn override_policy() -> Value {
    let columns = vec![wide("Selectors", "string", ".spec.resourceSelectors")];
    version(schema::of::<OverridePolicy>(), columns)
}

fn binding() -> Value {
    let mut schema = schema::of::<Binding>();
    // The old version is served from the same storage without conversion, so its two own fields need a place there.
    let unused = "Kept from v1alpha1. Has no effect.";
    let resource = "/properties/spec/properties/resource";
    let replicas = json!({ "description": unused, "type": "integer", "format": "int32" });
    let amounts = json!({
        "description": unused, "type": "object", "additionalProperties": { "x-kubernetes-int-or-string": true },
    });
    schema::set_property(&mut schema, resource, "replicas", replicas);
    schema::set_property(&mut schema, resource, "resourcePerReplicas", amounts);
    let columns = vec![
        column("Scheduled", "string", &condition("Scheduled", "status")),
        column("FullyApplied", "string", &condition("FullyApplied", "status")),
        wide("Replicas", "integer", ".spec.replicas"),
        wide("Clusters", "string", ".spec.clusters"),
        wide("Scheduling", "string", &condition("Scheduled", "reason")),
    ];
    version(schema, columns)
}

fn work() -> Value {
    let columns = vec![
        column("Workload-Kind", "string", ".spec.workload.manifests[*].kind"),
        column("Applied", "string", &condition("Applied", "status")),
        column("Health", "string", ".status.manifestStatuses[*].health"),
        wide("Workload-Namespace", "string", ".spec.workload.manifests[*].metadata.namespace"),
        wide("Message", "string", &condition("Applied", "message")),
    ];
    version(schema::of::<Work>(), columns)
}

fn customization() -> Value {
    let columns = vec![
        column("Target-API-Version", "string", ".spec.target.apiVersion"),
        column("Target-Kind", "string", ".spec.target.kind"),
    ];
    version(schema::of::<ResourceInterpreterCustomization>(), columns)
}

fn webhooks() -> Value {
    let columns = vec![column("First-Webhook", "string", ".webhooks[0].name")];
    version(schema::of::<ResourceInterpreterWebhookConfiguration>(), columns)
}

fn definition(gvk: &Gvk, scope: &str, short_name: Option<&str>, mut current: Value) -> Value {
    let mut names = json!({
        "kind": gvk.kind(),
        "listKind": format!("{}List", gvk.kind()),
        "singular": gvk.kind().to_lowercase(),
        "plural": gvk.plural(),
        "categories": ["karmada-io"],
    });
    if let Some(short_name) = short_name {
        names["shortNames"] = json!([short_name]);
    }
    current["name"] = gvk.version().into();
    let old = [Binding::GVK, Binding::CLUSTER_GVK].contains(gvk).then(|| old_binding_version(current.clone()));
    let versions: Value = [current].into_iter().chain(old).collect();
    json!({
        "apiVersion": "apiextensions.k8s.io/v1",
        "kind": "CustomResourceDefinition",
        "metadata": { "name": format!("{}.{}", gvk.plural(), gvk.group()) },
        "spec": { "group": gvk.group(), "names": names, "scope": scope, "versions": versions },
    })
}

/// The stored version of a kind. [`definition`] gives it its name.
fn version(schema: Value, columns: Vec<Value>) -> Value {
    let age = column("Age", "date", ".metadata.creationTimestamp");
    let (wide, narrow): (Vec<_>, Vec<_>) = columns.into_iter().partition(|column| column["priority"] == 1);
    let mut version = json!({
        "served": true,
        "storage": true,
        "schema": { "openAPIV3Schema": schema },
        "additionalPrinterColumns": narrow.into_iter().chain([age]).chain(wide).collect::<Vec<_>>(),
    });
    if schema.pointer("/properties/status").is_some() {
        version["subresources"] = json!({ "status": {} });
    }
    version
}

fn old_binding_version(mut version: Value) -> Value {
    version["name"] = "v1alpha1".into();
    version["storage"] = false.into();
    version["deprecated"] = true.into();
    version["deprecationWarning"] =
        "use v1alpha2: spec.resource.replicas and resourcePerReplicas are stored but have no effect".into();
    version
}

fn column(name: &str, type_: &str, path: &str) -> Value {
    json!({ "name": name, "type": type_, "jsonPath": path })
}

/// A column that only `-o wide` shows.
fn wide(name: &str, type_: &str, path: &str) -> Value {
    json!({ "name": name, "type": type_, "jsonPath": path, "priority": 1 })
}

fn condition(type_: &str, field: &str) -> String {
    format!(r#".status.conditions[?(@.type=="{type_}")].{field}"#)
}
