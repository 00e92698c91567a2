//! The values that Kubernetes allocates or binds on each member.
//!
//! Ownership by field cannot protect these: the hub may have filled in values of its own, and strict repair would
//! remove them.

use serde_json::Value;

use crate::json::{at, is_zero, list, set_at, set_unless_zero, text};

pub(super) fn job(desired: &mut Value, observed: &Value) {
    keep(desired, observed, &["spec", "selector", "matchLabels"]);
    keep(desired, observed, &["spec", "template", "metadata", "labels"]);
}

pub(super) fn service(desired: &mut Value, observed: &Value) {
    keep(desired, observed, &["spec", "clusterIP"]);
    keep(desired, observed, &["spec", "healthCheckNodePort"]);
    for field in ["clusterIPs", "ipFamilies", "ipFamilyPolicy"] {
        if is_zero(&desired["spec"][field]) {
            keep(desired, observed, &["spec", field]);
        }
    }
    let spec = &desired["spec"];
    if spec["type"] == "NodePort" || (spec["type"] == "LoadBalancer" && spec["allocateLoadBalancerNodePorts"] != false)
    {
        node_ports(desired, list(&observed["spec"]["ports"]));
    }
}

/// Gives each port without a node port that of the live port with its name or, if it was renamed, its number.
fn node_ports(desired: &mut Value, live: &[Value]) {
    let Some(Value::Array(ports)) = desired.pointer_mut("/spec/ports") else { return };
    let asked = ports.clone();
    let same_name = |left: &Value, right: &Value| text(&left["name"]) == text(&right["name"]);
    let number = |port: &Value| (port["port"].as_i64(), port["protocol"].as_str().unwrap_or("TCP").to_owned());
    let is_free =
        |live: &&Value| asked.iter().all(|port| port["nodePort"] != live["nodePort"] || is_zero(&port["nodePort"]));
    for port in ports.iter_mut().filter(|port| is_zero(&port["nodePort"])) {
        let was_renamed = |live: &&Value| number(live) == number(port) && !asked.iter().any(|it| same_name(it, live));
        let namesake = live.iter().find(|live| same_name(port, live));
        if let Some(live) = namesake.or_else(|| live.iter().find(was_renamed)).filter(is_free) {
            keep(port, live, &["nodePort"]);
        }
    }
}

pub(super) fn claim(desired: &mut Value, observed: &Value) {
    keep(desired, observed, &["spec", "volumeName"]);
}

pub(super) fn volume(desired: &mut Value, observed: &Value) {
    keep(desired, observed, &["spec", "claimRef"]);
}

pub(super) fn secret(desired: &mut Value, observed: &Value) {
    if desired["type"] == "kubernetes.io/service-account-token" {
        keep(desired, observed, &["data"]);
    }
}

pub(super) fn pod(desired: &mut Value, observed: &Value) {
    let Some(spec) = desired.get_mut("spec").and_then(Value::as_object_mut) else { return };
    let live = &observed["spec"];
    for field in ["nodeName", "serviceAccountName", "volumes"] {
        set_unless_zero(spec, field, live[field].clone());
    }
    for group in ["containers", "initContainers"] {
        for container in spec.get_mut(group).and_then(Value::as_array_mut).into_iter().flatten() {
            let namesake = list(&live[group]).iter().find(|live| live.get("name") == container.get("name"));
            if let (Some(namesake), Some(container)) = (namesake, container.as_object_mut()) {
                set_unless_zero(container, "volumeMounts", namesake["volumeMounts"].clone());
            }
        }
    }
}

/// Copies the member's value at `path`, if it has one.
fn keep(desired: &mut Value, observed: &Value, path: &[&str]) {
    let value = at(observed, path);
    if !is_zero(value) {
        set_at(desired, path, value.clone());
    }
}
