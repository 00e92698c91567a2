//! The CustomResourceDefinitions of the two autoscalers.

use serde_json::{Value, json};

use super::{NAMESPACED, column, condition, definition, schema, version, wide};
use crate::autoscaling::{Behavior, CronFederatedHpa, FederatedHpa, FederatedHpaSpec, SCALING_ACTIVE};

/// The definition of FederatedHPA.
pub fn federated_hpa() -> Value {
    let mut schema = schema::of::<FederatedHpa>();
    // Kubernetes demands less of an autoscaler's conditions than of others.
    let conditions = &mut schema["properties"]["status"]["properties"]["conditions"];
    schema::loosen(conditions);
    conditions["items"]["required"] = json!(["status", "type"]);

    let defaults = FederatedHpaSpec { behavior: Some(Behavior::default()), ..FederatedHpaSpec::default() }.defaulted();
    let spec = &mut schema["properties"]["spec"]["properties"];
    spec["metrics"]["default"] = json!(defaults.metrics);
    for (direction, rules) in json!(defaults.behavior).as_object().into_iter().flatten() {
        let node = &mut spec["behavior"]["properties"][direction];
        node["default"] = json!({});
        for (field, default) in rules.as_object().into_iter().flatten() {
            node["properties"][field]["default"] = default.clone();
        }
    }

    let mut columns = target_columns();
    columns.extend([
        column("MinPods", "integer", ".spec.minReplicas"),
        column("MaxPods", "integer", ".spec.maxReplicas"),
        column("Replicas", "integer", ".status.currentReplicas"),
        wide("Metrics", "string", &condition(SCALING_ACTIVE, "reason")),
    ]);
    definition(&FederatedHpa::GVK, NAMESPACED, Some("fhpa"), version(schema, columns))
}

/// The definition of CronFederatedHPA.
pub fn cron_federated_hpa() -> Value {
    let current = version(schema::of::<CronFederatedHpa>(), target_columns());
    definition(&CronFederatedHpa::GVK, NAMESPACED, Some("cronfhpa"), current)
}

fn target_columns() -> Vec<Value> {
    vec![
        column("Reference-Kind", "string", ".spec.scaleTargetRef.kind"),
        column("Reference-Name", "string", ".spec.scaleTargetRef.name"),
    ]
}
