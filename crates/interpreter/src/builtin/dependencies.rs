//! The objects that built-in kinds refer to.

use flotilla_api::{LabelSelector, config::DependentObjectReference, names};
use serde_json::Value;

use crate::{
    json::{list, text},
    pod,
};

pub(super) fn of_pod(pod: &Value) -> Vec<DependentObjectReference> {
    pod::dependencies(&pod["spec"], namespace(pod))
}

pub(super) fn of_pod_template(workload: &Value) -> Vec<DependentObjectReference> {
    pod::dependencies(&workload["spec"]["template"]["spec"], namespace(workload))
}

pub(super) fn of_cron_job(cron_job: &Value) -> Vec<DependentObjectReference> {
    pod::dependencies(&cron_job["spec"]["jobTemplate"]["spec"]["template"]["spec"], namespace(cron_job))
}

/// Each member makes the claims of the claim templates itself.
pub(super) fn of_stateful_set(set: &Value) -> Vec<DependentObjectReference> {
    let templates = list(&set["spec"]["volumeClaimTemplates"]);
    let mut references = of_pod_template(set);
    references.retain(|reference| {
        reference.kind != "PersistentVolumeClaim"
            || !templates.iter().any(|template| template["metadata"]["name"] == reference.name)
    });
    references
}

pub(super) fn of_ingress(ingress: &Value) -> Vec<DependentObjectReference> {
    pod::references("Secret", namespace(ingress), list(&ingress["spec"]["tls"]).iter().map(|tls| &tls["secretName"]))
}

pub(super) fn of_service_import(import: &Value) -> Vec<DependentObjectReference> {
    let derived = names::derived_service(text(&import["metadata"]["name"]));
    let mut references = pod::references("Service", namespace(import), [&derived.as_str().into()]);
    let match_labels = [("kubernetes.io/service-name".to_owned(), derived)].into();
    references.push(DependentObjectReference {
        api_version: "discovery.k8s.io/v1".into(),
        kind: "EndpointSlice".into(),
        namespace: namespace(import).into(),
        name: String::new(),
        label_selector: Some(LabelSelector { match_labels, ..LabelSelector::default() }),
    });
    references
}

fn namespace(object: &Value) -> &str {
    text(&object["metadata"]["namespace"])
}
