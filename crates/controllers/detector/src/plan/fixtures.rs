//! Objects for this crate's tests.

use std::sync::Arc;

use flotilla_api::{Gvk, ObjectKey, ObjectMeta, keys, policy::PropagationPolicy};
use flotilla_informer::Object;
use serde_json::{Value, json};

use super::{
    choice::Hub,
    claim::{self, Claim},
    index::Policies,
    template::Template,
};

/// Serves every version but `v0`, skips `kube-system`, and has the one override policy `present`.
pub(crate) struct TestHub {
    pub(crate) preemption: bool,
}

pub(crate) const HUB: TestHub = TestHub { preemption: true };

impl Hub for TestHub {
    fn allows_preemption(&self) -> bool {
        self.preemption
    }

    fn propagates(&self, gvk: &Gvk) -> bool {
        gvk.version() != "v0"
    }

    fn skips_namespace(&self, namespace: &str) -> bool {
        namespace == "kube-system"
    }

    fn has_override(&self, key: &ObjectKey) -> bool {
        key.name() == "present"
    }
}

/// `team/p` names a PropagationPolicy, and `p` a ClusterPropagationPolicy.
pub(crate) fn key(path: &str) -> ObjectKey {
    path.split_once('/').map_or_else(|| ObjectKey::global(path), |(namespace, name)| ObjectKey::new(namespace, name))
}

pub(crate) fn claim_of(path: &str) -> Claim {
    Claim { policy: key(path), id: format!("id-{}", key(path).name()) }
}

pub(crate) fn merged(mut value: Value, patch: Value) -> Value {
    json_patch::merge(&mut value, &patch);
    value
}

/// A policy with one selector for Deployments, to which `selector` adds.
pub(crate) fn policy(path: &str, selector: Value, spec: Value) -> Value {
    let Claim { policy, id } = claim_of(path);
    let gvk = PropagationPolicy::gvk(policy.namespace());
    let selector = merged(json!({"apiVersion": "apps/v1", "kind": "Deployment"}), selector);
    json!({
        "apiVersion": gvk.api_version(),
        "kind": gvk.kind(),
        "metadata": {
            "namespace": policy.namespace(), "name": policy.name(), "uid": path, "resourceVersion": "10",
            "labels": {keys::policy_id(policy.namespace()): id},
        },
        "spec": merged(json!({"resourceSelectors": [selector]}), spec),
    })
}

pub(crate) fn policies(all: &[Value]) -> Policies {
    let mut policies = Policies::default();
    all.iter().for_each(|policy| policies.insert(object(policy)).unwrap());
    policies
}

/// The Deployment `team/web`, labelled `app: web` and claimed by `holder` if that is not empty.
pub(crate) fn deployment(holder: &str) -> Value {
    let mut metadata = ObjectMeta {
        namespace: "team".into(),
        name: "web".into(),
        uid: "web-uid".into(),
        resource_version: "20".into(),
        labels: [("app".into(), "web".into())].into(),
        ..ObjectMeta::default()
    };
    claim::set(&mut metadata, (!holder.is_empty()).then(|| claim_of(holder)).as_ref());
    json!({"apiVersion": "apps/v1", "kind": "Deployment", "metadata": metadata, "spec": {"replicas": 2}})
}

pub(crate) fn object(value: &Value) -> Arc<Object> {
    Object::from_value(value).unwrap()
}

pub(crate) fn template(value: &Value) -> Template {
    Template::read(&object(value)).unwrap()
}
