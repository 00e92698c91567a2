//! The kinds that a hub serves.

use serde_json::{Value, json};

use super::schema;
use crate::{
    Gvk,
    binding::Binding,
    cluster::Cluster,
    config::{ResourceInterpreterCustomization, ResourceInterpreterWebhookConfiguration},
    policy::{OverridePolicy, PropagationPolicy},
    work::Work,
};

/// Leaves room for the prefix of the execution namespace.
const MAX_CLUSTER_NAME: usize = 48;

/// One kind, or a namespaced kind and its cluster-scoped counterpart.
struct Definition {
    gvk: Gvk,
    scope: CrdScope,
    short_name: Option<&'static str>,
    schema: Value,
    columns: Vec<Value>,
}

enum CrdScope {
    Namespaced,
    Cluster,
    /// Namespaced, with this kind as its cluster-scoped counterpart.
    Both(Gvk),
}

pub(super) fn definitions() -> Vec<Value> {
    let kinds = [cluster(), propagation_policy(), override_policy(), binding(), work(), customization(), webhooks()];
    kinds.iter().flat_map(Definition::manifests).collect()
}

/// A column of `kubectl get`: its heading, its type and its JSONPath.
pub type Column = (&'static str, &'static str, &'static str);

/// The CustomResourceDefinition of a cluster-scoped kind whose objects are `T`.
pub fn cluster_scoped<T: schemars::JsonSchema>(gvk: &Gvk, columns: &[Column]) -> Value {
    let columns = columns.iter().map(|(name, type_, path)| column(name, type_, path)).collect();
    let (schema, scope) = (schema::of::<T>(), CrdScope::Cluster);
    Definition { gvk: gvk.clone(), scope, short_name: None, schema, columns }.manifest(gvk, "Cluster", None)
}

/// The name of a kind's resource.
pub(super) fn plural(gvk: &Gvk) -> String {
    let singular = gvk.kind().to_lowercase();
    singular.strip_suffix('y').map_or_else(|| format!("{singular}s"), |stem| format!("{stem}ies"))
}

fn cluster() -> Definition {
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
    Definition { gvk: Cluster::GVK, scope: CrdScope::Cluster, short_name: None, schema, columns }
}

fn propagation_policy() -> Definition {
    Definition {
        gvk: PropagationPolicy::GVK,
        scope: CrdScope::Both(PropagationPolicy::CLUSTER_GVK),
        short_name: Some("pp"),
        schema: schema::of::<PropagationPolicy>(),
        columns: vec![
            column("Conflict-Resolution", "string", ".spec.conflictResolution"),
            column("Priority", "integer", ".spec.priority"),
            wide("Replicas", "string", ".spec.placement.replicaScheduling.replicaSchedulingType"),
            wide("Clusters", "string", ".spec.placement.clusterAffinity.clusterNames"),
        ],
    }
}

fn override_policy() -> Definition {
    Definition {
        gvk: OverridePolicy::GVK,
        scope: CrdScope::Both(OverridePolicy::CLUSTER_GVK),
        short_name: Some("op"),
        schema: schema::of::<OverridePolicy>(),
        columns: vec![wide("Selectors", "string", ".spec.resourceSelectors")],
    }
}

fn binding() -> Definition {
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
    Definition {
        gvk: Binding::GVK,
        scope: CrdScope::Both(Binding::CLUSTER_GVK),
        short_name: Some("rb"),
        schema,
        columns,
    }
}

fn work() -> Definition {
    Definition {
        gvk: Work::GVK,
        scope: CrdScope::Namespaced,
        short_name: Some("wk"),
        schema: schema::of::<Work>(),
        columns: vec![
            column("Workload-Kind", "string", ".spec.workload.manifests[*].kind"),
            column("Applied", "string", &condition("Applied", "status")),
            column("Health", "string", ".status.manifestStatuses[*].health"),
            wide("Workload-Namespace", "string", ".spec.workload.manifests[*].metadata.namespace"),
            wide("Message", "string", &condition("Applied", "message")),
        ],
    }
}

fn customization() -> Definition {
    Definition {
        gvk: ResourceInterpreterCustomization::GVK,
        scope: CrdScope::Cluster,
        short_name: Some("ric"),
        schema: schema::of::<ResourceInterpreterCustomization>(),
        columns: vec![
            column("Target-API-Version", "string", ".spec.target.apiVersion"),
            column("Target-Kind", "string", ".spec.target.kind"),
        ],
    }
}

fn webhooks() -> Definition {
    Definition {
        gvk: ResourceInterpreterWebhookConfiguration::GVK,
        scope: CrdScope::Cluster,
        short_name: None,
        schema: schema::of::<ResourceInterpreterWebhookConfiguration>(),
        columns: vec![column("First-Webhook", "string", ".webhooks[0].name")],
    }
}

impl Definition {
    fn manifests(&self) -> Vec<Value> {
        let own = |scope| self.manifest(&self.gvk, scope, self.short_name.map(String::from));
        match &self.scope {
            CrdScope::Namespaced => vec![own("Namespaced")],
            CrdScope::Cluster => vec![own("Cluster")],
            CrdScope::Both(cluster_scoped) => {
                vec![
                    own("Namespaced"),
                    self.manifest(cluster_scoped, "Cluster", self.short_name.map(|name| format!("c{name}"))),
                ]
            }
        }
    }

    fn manifest(&self, gvk: &Gvk, scope: &str, short_name: Option<String>) -> Value {
        let mut names = json!({
            "kind": gvk.kind(),
            "listKind": format!("{}List", gvk.kind()),
            "singular": gvk.kind().to_lowercase(),
            "plural": plural(gvk),
            "categories": ["karmada-io"],
        });
        if let Some(short_name) = short_name {
            names["shortNames"] = json!([short_name]);
        }
        json!({
            "apiVersion": "apiextensions.k8s.io/v1",
            "kind": "CustomResourceDefinition",
            "metadata": { "name": format!("{}.{}", plural(gvk), gvk.group()) },
            "spec": { "group": gvk.group(), "names": names, "scope": scope, "versions": self.versions() },
        })
    }

    fn versions(&self) -> Vec<Value> {
        let age = column("Age", "date", ".metadata.creationTimestamp");
        let (wide, narrow): (Vec<_>, Vec<_>) = self.columns.iter().partition(|column| column["priority"] == 1);
        let mut current = json!({
            "name": self.gvk.version(),
            "served": true,
            "storage": true,
            "schema": { "openAPIV3Schema": self.schema },
            "additionalPrinterColumns": narrow.into_iter().chain([&age]).chain(wide).collect::<Vec<_>>(),
        });
        if self.schema.pointer("/properties/status").is_some() {
            current["subresources"] = json!({ "status": {} });
        }
        if self.gvk != Binding::GVK {
            return vec![current];
        }
        let mut old = current.clone();
        old["name"] = "v1alpha1".into();
        old["storage"] = false.into();
        old["deprecated"] = true.into();
        old["deprecationWarning"] =
            "use v1alpha2: spec.resource.replicas and resourcePerReplicas are stored but have no effect".into();
        vec![current, old]
    }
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
