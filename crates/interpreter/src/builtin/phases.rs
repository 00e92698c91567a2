//! Pods, volumes and claims, whose status is mainly a phase. A member that has reported none counts as Pending.

use flotilla_api::{Time, binding::AggregatedStatusItem};
use serde_json::{Map, Value, json};

use super::{
    conditions::{self, Conditions, NewCondition, is_true},
    workloads::is_known,
};
use crate::json::{Invalid, list, set_unless_zero, status_of, text};

const PENDING: &str = "Pending";

pub(super) fn pod_health(pod: &Value) -> bool {
    let status = &pod["status"];
    status["phase"] == "Succeeded" || (status["phase"] == "Running" && is_true(status, "Ready"))
}

pub(super) fn aggregate_pod(pod: &Value, items: &[AggregatedStatusItem], now: Time) -> Result<Value, Invalid> {
    let stored = &pod["status"];
    if items.is_empty() {
        return Ok(stored.clone());
    }
    let mut status = Map::new();
    status.insert("phase".to_owned(), first_phase(&["Failed", PENDING, "Running", "Succeeded"], items).into());
    // An API server puts this back if it is left out.
    set_unless_zero(&mut status, "qosClass", stored["qosClass"].clone());
    for group in ["containerStatuses", "initContainerStatuses"] {
        set_unless_zero(&mut status, group, containers(pod, group, items));
    }

    let mut conditions = Conditions::of(stored, "lastProbeTime", now);
    let unready = items.iter().filter(|item| !is_known(item) || !is_true(status_of(item), "Ready"));
    match NewCondition::new("False", "MembersNotReady", "The pod is not ready in").naming(unready) {
        None => conditions.set("Ready", NewCondition::new("True", "MembersReady", "The pod is ready in every cluster")),
        Some(wanted) if !conditions::find(stored, "Ready").is_null() => conditions.set("Ready", wanted),
        Some(_) => {}
    }
    conditions.store(&mut status);
    Ok(status.into())
}

/// The readiness and state of the containers of all members.
///
/// The containers have no names, with one exception. Unless the pod always restarts, an API server forbids a container to be
/// running once one of the same name has terminated, so from then on those that have not are named by cluster.
fn containers(pod: &Value, group: &str, items: &[AggregatedStatusItem]) -> Vec<Value> {
    let reported =
        || items.iter().flat_map(|item| list(&status_of(item)[group]).iter().map(move |entry| (item, entry)));
    let terminated = |entry: &Value| !entry["state"]["terminated"].is_null();
    let any_terminated = reported().any(|(_, entry)| terminated(entry))
        || list(&pod["status"][group]).iter().any(|entry| terminated(entry) || !text(&entry["name"]).is_empty());
    let tell_apart = any_terminated && pod["spec"]["restartPolicy"] != "Always";

    let summary = |(item, entry): (&AggregatedStatusItem, &Value)| {
        let named = tell_apart && !terminated(entry);
        let name = if named { format!("{}/{}", item.cluster_name, text(&entry["name"])) } else { String::new() };
        let state = entry["state"].as_object().cloned().unwrap_or_default();
        json!({
            "name": name, "ready": entry["ready"] == true, "state": state,
            "image": "", "imageID": "", "lastState": {}, "restartCount": 0,
        })
    };
    reported().map(summary).collect()
}

pub(super) fn aggregate_volume(volume: &Value, items: &[AggregatedStatusItem], _: Time) -> Result<Value, Invalid> {
    let (stored, phase) =
        (&volume["status"], first_phase(&["Failed", PENDING, "Available", "Bound", "Released"], items));
    // The API server keeps the time of the last change of phase beside it.
    Ok(if stored["phase"] == phase { stored.clone() } else { json!({ "phase": phase }) })
}

pub(super) fn aggregate_claim(_: &Value, items: &[AggregatedStatusItem], _: Time) -> Result<Value, Invalid> {
    Ok(json!({ "phase": first_phase(&["Lost", PENDING, "Bound"], items) }))
}

/// The first of `phases` that some member is in.
fn first_phase(phases: &[&'static str], items: &[AggregatedStatusItem]) -> &'static str {
    let phase_of = |item| phases.iter().copied().find(|phase| status_of(item)["phase"] == *phase).unwrap_or(PENDING);
    phases.iter().copied().find(|phase| items.iter().any(|item| phase_of(item) == *phase)).unwrap_or(PENDING)
}
