//! The CustomResourceDefinitions for Services across clusters.

use serde_json::{Value, json};

use super::{NAMESPACED, column, condition, definition, schema, version, wide};
use crate::services::{MultiClusterService, SERVICE_APPLIED, SLICES_DISPATCHED, ServiceExport, ServiceImport};

/// The definition of ServiceExport.
pub fn export() -> Value {
    let current = version(schema::of::<ServiceExport>(), Vec::new());
    for_members(definition(&ServiceExport::GVK, NAMESPACED, Some("svcex"), current))
}

/// The definition of ServiceImport.
pub fn import() -> Value {
    let current = version(schema::of::<ServiceImport>(), vec![column("Type", "string", ".spec.type")]);
    for_members(definition(&ServiceImport::GVK, NAMESPACED, Some("svcim"), current))
}

/// The definition of MultiClusterService.
pub fn multi_cluster_service() -> Value {
    let columns = vec![
        column("Applied", "string", &condition(SERVICE_APPLIED, "status")),
        column("Dispatched", "string", &condition(SLICES_DISPATCHED, "status")),
        wide("Message", "string", &condition(SLICES_DISPATCHED, "message")),
    ];
    definition(
        &MultiClusterService::GVK,
        NAMESPACED,
        Some("mcs"),
        version(schema::of::<MultiClusterService>(), columns),
    )
}

/// Users send these definitions to members, where the control plane's category means nothing.
fn for_members(mut definition: Value) -> Value {
    definition["spec"]["names"]["categories"] = json!(["multicluster"]);
    definition
}
