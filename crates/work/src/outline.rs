//! Reads a Work's spec while skipping the bodies of its manifests.

use flotilla_api::{
    keys,
    work::{WorkSpec, Workload},
};
use flotilla_informer::{DecodeError, Object};
use serde::{Deserialize, Deserializer};
use serde_json::{Value, json};

/// A Work's spec with only the heads of its manifests. Only [`Outline::of`] reads every spec.
#[derive(Debug, PartialEq, Deserialize)]
pub struct Outline {
    /// One for each entry of the Work's list, bad ones included.
    #[serde(rename = "workload", deserialize_with = "ordinary_heads")]
    pub heads: Vec<Head>,
    /// `spec.suspendDispatching`.
    #[serde(default, rename = "suspendDispatching")]
    pub is_suspended: bool,
    #[serde(default, rename = "preserveResourcesOnDeletion")]
    preserves: bool,
}

/// What names a manifest's object and its template. A field that is missing or no string is empty.
#[derive(Debug, PartialEq)]
pub struct Head {
    /// The object's `apiVersion`.
    pub api_version: String,
    /// The object's kind.
    pub kind: String,
    /// The object's namespace.
    pub namespace: String,
    /// The object's name.
    pub name: String,
    /// The template generation from which it was rendered.
    pub template_generation: Option<i64>,
    template_uid: String,
}

impl Outline {
    /// Reads `work`, which costs far less than decoding its spec unless a manifest is out of the ordinary.
    pub fn of(work: &Object) -> Result<Self, DecodeError> {
        work.spec().or_else(|_| work.spec().map(Self::of_whole))
    }

    pub(crate) fn into_spec(self) -> WorkSpec {
        let manifest = |Head { api_version, kind, namespace, name, template_uid, .. }| {
            let annotations = json!({keys::TEMPLATE_UID: template_uid});
            let metadata = json!({"namespace": namespace, "name": name, "annotations": annotations});
            json!({"apiVersion": api_version, "kind": kind, "metadata": metadata})
        };
        WorkSpec {
            workload: Workload { manifests: self.heads.into_iter().map(manifest).collect() },
            suspend_dispatching: Some(self.is_suspended),
            preserve_resources_on_deletion: Some(self.preserves),
        }
    }

    fn of_whole(spec: WorkSpec) -> Self {
        let text = |value: &Value| value.as_str().unwrap_or_default().to_owned();
        let head = |manifest: &Value| {
            let (metadata, annotations) = (&manifest["metadata"], &manifest["metadata"]["annotations"]);
            Head {
                api_version: text(&manifest["apiVersion"]),
                kind: text(&manifest["kind"]),
                namespace: text(&metadata["namespace"]),
                name: text(&metadata["name"]),
                template_generation: text(&annotations[keys::TEMPLATE_GENERATION]).parse().ok(),
                template_uid: text(&annotations[keys::TEMPLATE_UID]),
            }
        };
        Self {
            heads: spec.workload.manifests.iter().map(head).collect(),
            is_suspended: spec.suspend_dispatching == Some(true),
            preserves: spec.preserve_resources_on_deletion == Some(true),
        }
    }
}

fn ordinary_heads<'de, D: Deserializer<'de>>(workload: D) -> Result<Vec<Head>, D::Error> {
    let head = |Ordinary { api_version, kind, metadata: Metadata { namespace, name, annotations } }| Head {
        api_version,
        kind,
        namespace,
        name,
        template_generation: annotations.template_generation.parse().ok(),
        template_uid: annotations.template_uid,
    };
    Ok(OrdinaryWorkload::deserialize(workload)?.manifests.into_iter().map(head).collect())
}

#[derive(Deserialize)]
struct OrdinaryWorkload {
    manifests: Vec<Ordinary>,
}

#[derive(Deserialize)]
#[serde(rename_all = "camelCase")]
struct Ordinary {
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
    #[serde(rename = "resourcetemplate.karmada.io/generation")]
    template_generation: String,
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::WorkView;

    #[test]
    fn an_outline_tells_of_a_work_what_the_whole_does() {
        let thing = |metadata| json!({"apiVersion": "v1", "kind": "Thing", "metadata": metadata, "spec": {"n": 1}});
        let annotations = json!({keys::TEMPLATE_UID: "u", keys::TEMPLATE_GENERATION: "7"});
        let rendered = thing(json!({"namespace": "n", "name": "a", "annotations": annotations}));
        let others = [
            thing(json!({"name": "b"})),
            thing(json!({"name": "b", "namespace": null, "annotations": "text"})),
            thing(json!({})),
            thing(json!({"name": 1})),
            thing(Value::Null),
            json!({"kind": "Thing", "metadata": {"name": "b"}}),
            rendered.clone(),
            json!(3),
        ];
        for other in others {
            let spec = json!({"suspendDispatching": true, "workload": {"manifests": [other, rendered]}});
            let work = json!({"apiVersion": "v1", "kind": "Work", "metadata": {"name": "w"}, "spec": spec});
            let work = Object::from_value(&work).unwrap();
            let outline = Outline::of(&work).unwrap();
            assert_eq!(outline, Outline::of_whole(work.spec().unwrap()), "{other}");
            assert_eq!((outline.heads[1].name.as_str(), outline.heads[1].template_generation), ("a", Some(7)));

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
