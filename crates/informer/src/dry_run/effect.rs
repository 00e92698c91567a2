//! What a write does to an object, by the rules that all kinds share. Defaults and validation are not imitated.

use std::sync::Arc;

use flotilla_api::{ObjectKey, Time, names};
use serde_json::{Map, Value, json};

use crate::{Error, Object, Resource, verb::Verb};

/// Returns the object as the server would answer it, and whether it still exists.
pub(super) fn of(
    (verb, resource, key): (Verb<'_>, &Resource, &ObjectKey),
    current: Option<&Arc<Object>>,
    body: &Value,
    version: u64,
) -> Result<(Arc<Object>, bool), Error> {
    let refusal = |code, reason: &str| {
        let message = format!("{} {key}: {reason}", resource.gvk.kind());
        Error::Api {
            code,
            reason: reason.into(),
            message,
            subject: key.name().into(),
            causes: Vec::new(),
            continue_token: None,
        }
    };
    let unreadable = |error: crate::DecodeError| Error::BadRequest(error.to_string());
    let (mut new, set_by_server) = match (verb, current) {
        (Verb::Create, Some(_)) => return Err(refusal(409, "AlreadyExists")),
        (Verb::Create, None) => {
            let generation = body.get("spec").map(|_| 1);
            let born =
                json!({"uid": names::new_permanent_id(), "creationTimestamp": Time::now(), "generation": generation});
            (body.clone(), born)
        }
        (_, None) => return Err(refusal(404, "NotFound")),
        (_, Some(current)) => {
            let guard = body.pointer("/metadata/resourceVersion").or(body.pointer("/preconditions/resourceVersion"));
            if guard.is_some_and(|guard| guard != current.resource_version()) {
                return Err(refusal(409, "Conflict"));
            }
            let old = current.to_value().map_err(unreadable)?;
            let new = updated(verb, resource, &old, body);
            let raised = counted(&new, resource) != counted(&old, resource);
            let generation = (current.generation() > 0).then(|| current.generation().saturating_add(raised.into()));
            let deleted = old.pointer("/metadata/deletionTimestamp").cloned();
            let deleted = deleted.or_else(|| (verb == Verb::Delete).then(|| json!(Time::now())));
            let created = old.pointer("/metadata/creationTimestamp");
            let kept = json!({
                "uid": current.uid(), "creationTimestamp": created, "generation": generation, "deletionTimestamp": deleted,
            });
            (new, kept)
        }
    };
    json_patch::merge(&mut new, &json!({"metadata": set_by_server}));
    json_patch::merge(&mut new, &json!({"metadata": {"resourceVersion": version.to_string()}}));
    let stored = Object::from_value(&new).map_err(unreadable)?;
    let remains = !stored.is_deleting() || !stored.finalizers().is_empty();
    Ok((stored, remains))
}

fn updated(verb: Verb<'_>, resource: &Resource, old: &Value, body: &Value) -> Value {
    let mut asked =
        if matches!(verb, Verb::Replace | Verb::ReplaceStatus | Verb::Approve) { body.clone() } else { old.clone() };
    if verb == Verb::Patch {
        json_patch::merge(&mut asked, body);
    }
    match verb {
        Verb::ReplaceStatus | Verb::Approve => with_status_of(old.clone(), &asked),
        _ if resource.serves_status => with_status_of(asked, old),
        _ => asked,
    }
}

fn with_status_of(mut object: Value, source: &Value) -> Value {
    if let Some(fields) = object.as_object_mut() {
        fields.remove("status");
        fields.extend(source.get("status").map(|status| ("status".to_owned(), status.clone())));
    }
    object
}

/// The fields whose change raises `generation`.
fn counted<'a>(object: &'a Value, resource: &Resource) -> Vec<(&'a String, &'a Value)> {
    let counts = |name: &str| name != "metadata" && (name != "status" || !resource.serves_status);
    object.as_object().into_iter().flat_map(Map::iter).filter(|(name, _)| counts(name)).collect()
}
