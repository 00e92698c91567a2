//! The objects on which a binding's Events are recorded.

use std::sync::Arc;

use flotilla_api::{Gvk, ObjectKey, binding::Binding};
use flotilla_informer::Object;
use serde_json::json;

/// As much of `binding` and of its template as an Event needs. A template in another namespace is left out, because a
/// binding has no power there.
pub fn event_subjects(binding: &Binding) -> impl Iterator<Item = Arc<Object>> + use<> {
    let (own, template) = (&binding.metadata, &binding.spec.resource);
    let is_in_reach = ["", &template.namespace].contains(&own.namespace.as_str());
    let template = subject(&template.gvk(), &template.key(), &template.uid).filter(|_| is_in_reach);
    subject(&Binding::gvk(&own.namespace), &own.key(), &own.uid).into_iter().chain(template)
}

fn subject(gvk: &Gvk, key: &ObjectKey, uid: &str) -> Option<Arc<Object>> {
    let metadata = json!({"namespace": key.namespace(), "name": key.name(), "uid": uid});
    Object::from_value(&json!({"apiVersion": gvk.api_version(), "kind": gvk.kind(), "metadata": metadata})).ok()
}
