//! The hashes are stored on bindings and Works, so a release must compute what earlier ones did.

use flotilla_api::revision::{TemplateRevision, binding_digest};
use serde_json::json;

use crate::typed;

#[test]
fn stored_hashes_keep_their_values() {
    let metadata = json!({"name": "web", "resourceVersion": "7", "generation": 2, "labels": {"a.karmada.io/b": "c"}});
    let template =
        json!({"apiVersion": "apps/v1", "kind": "Deployment", "metadata": metadata, "spec": {"replicas": 3}});
    let resource =
        json!({"apiVersion": "apps/v1", "kind": "Deployment", "name": "web", "uid": "u", "resourceVersion": "7"});
    let spec = json!({"resource": resource, "clusters": [{"name": "a", "replicas": 3}], "conflictResolution": "Abort"});
    let stored =
        (TemplateRevision::of(&template, true).to_string(), format!("{:016x}", binding_digest(&typed(spec), "a")));
    assert_eq!((stored.0.as_str(), stored.1.as_str()), ("9656eaf2094e93c1.32488006378c7e6a@7", "02860f3418ddc96a"));
}
