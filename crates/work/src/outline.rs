//! Reads a Work's spec while skipping the bodies of its manifests.

use flotilla_api::{
    keys,
    work::{WorkSpec, Workload},
};
use flotilla_informer::{DecodeError, Object};
use serde::Deserialize;
use serde_json::json;

#[derive(Deserialize)]
#[serde(rename_all = "camelCase")]
struct Spec {
    workload: Heads,
    suspend_dispatching: Option<bool>,
    preserve_resources_on_deletion: Option<bool>,
}

#[derive(Deserialize)]
struct Heads {
    manifests: Vec<Head>,
}

#[derive(Deserialize)]
#[serde(rename_all = "camelCase")]
struct Head {
    api_version: String,
    kind: String,
    metadata: Metadata,
}

#[derive(Default, Deserialize)]
#[serde(default)]
struct Metadata {
    namespace: String,
    name: String,
    annotations: Annotations,
}

#[derive(Default, Deserialize)]
#[serde(default)]
struct Annotations {
    #[serde(rename = "resourcetemplate.karmada.io/uid")]
    template_uid: String,
}

/// Fails on any manifest that is out of the ordinary.
pub(crate) fn spec_of(work: &Object) -> Result<WorkSpec, DecodeError> {
    let Spec { workload, suspend_dispatching, preserve_resources_on_deletion } = work.spec()?;
    let manifest = |Head { api_version, kind, metadata: Metadata { namespace, name, annotations } }| {
        let annotations = json!({keys::TEMPLATE_UID: annotations.template_uid});
        json!({"apiVersion": api_version, "kind": kind, "metadata": {"namespace": namespace, "name": name, "annotations": annotations}})
    };
    let workload = Workload { manifests: workload.manifests.into_iter().map(manifest).collect() };
    Ok(WorkSpec { workload, suspend_dispatching, preserve_resources_on_deletion })
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::WorkView;

    #[test]
    fn an_outline_tells_of_a_work_what_the_whole_does() {
        let thing = |metadata| json!({"apiVersion": "v1", "kind": "Thing", "metadata": metadata, "spec": {"n": 1}});
        let rendered = thing(json!({"namespace": "n", "name": "a", "annotations": {keys::TEMPLATE_UID: "u"}}));
        let others =
            [thing(json!({"name": "b"})), thing(json!({})), thing(json!({"name": 1})), rendered.clone(), json!(3)];
        for other in others {
            let spec = json!({"suspendDispatching": true, "workload": {"manifests": [other, rendered]}});
            let work = json!({"apiVersion": "v1", "kind": "Work", "metadata": {"name": "w"}, "spec": spec});
            let work = Object::from_value(&work).unwrap();
            let [whole, outline] = [WorkView::read, WorkView::outline].map(|read| {
                let view = read(&work).unwrap();
                let told = view
                    .manifests
                    .iter()
                    .map(|it| (it.ordinal, it.target.clone(), it.template_uid().map(String::from)));
                (told.collect::<Vec<_>>(), view.faults, view.is_suspended, view.preserves)
            });
            assert_eq!(outline, whole, "{other}");
        }
    }
}
