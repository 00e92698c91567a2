//! The images that a Work's manifest names, read without building the manifest.

use flotilla_informer::Object;
use serde::Deserialize;

/// Any level of a manifest on the way to a pod's spec.
#[derive(Default, Deserialize)]
#[serde(default, rename_all = "camelCase")]
struct Level {
    spec: Option<Box<Level>>,
    template: Option<Box<Level>>,
    job_template: Option<Box<Level>>,
    containers: Vec<Container>,
}

#[derive(Default, Deserialize)]
#[serde(default)]
struct Container {
    image: String,
}

#[derive(Deserialize)]
struct Workload {
    manifests: Vec<Level>,
}

#[derive(Deserialize)]
struct Spec {
    workload: Workload,
}

/// The images of the containers, joined by spaces. Empty unless the object is a pod or has a pod template.
pub(super) fn of(work: &Object) -> String {
    let spec = work.spec_json().contains("\"containers\"").then(|| work.spec::<Spec>().ok()).flatten();
    let (mut level, mut images) = (spec.and_then(|spec| spec.workload.manifests.into_iter().next()), Vec::new());
    while let Some(Level { spec, template, job_template, containers }) = level {
        images.extend(containers.into_iter().map(|container| container.image).filter(|image| !image.is_empty()));
        level = spec.or(template).or(job_template).map(|next| *next);
    }
    images.dedup();
    images.join(" ")
}

#[cfg(test)]
mod tests {
    use serde_json::json;

    use super::*;

    #[test]
    fn images_are_found_in_pods_and_their_templates_only() {
        let pod = json!({"spec": {"containers": [{"image": "app:1"}, {"image": "proxy:2"}]}});
        let deployment = json!({"spec": {"template": pod}});
        let cron_job = json!({"spec": {"jobTemplate": deployment}});
        let others = [json!({"data": {"containers": "x"}}), json!({"spec": {"containers": 3}})];
        let found = [pod, deployment, cron_job].into_iter().chain(others).map(|manifest| {
            let spec = json!({"workload": {"manifests": [manifest]}});
            of(&Object::from_value(
                &json!({"apiVersion": "v1", "kind": "Work", "metadata": {"name": "w"}, "spec": spec}),
            )
            .unwrap())
        });
        assert_eq!(Vec::from_iter(found), ["app:1 proxy:2", "app:1 proxy:2", "app:1 proxy:2", "", ""]);
    }
}
