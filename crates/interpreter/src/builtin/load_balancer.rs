//! The addresses of Services and Ingresses.

use std::collections::BTreeMap;

use flotilla_api::{Time, binding::AggregatedStatusItem};
use serde_json::{Map, Value, json};

use crate::json::{Invalid, list, number, set_unless_zero, status_of, text};

pub(super) fn reflect_service(service: &Value) -> Result<Option<Value>, Invalid> {
    let balancer = || service["status"]["loadBalancer"].as_object().cloned().unwrap_or_default();
    Ok(is_balanced(service).then(|| json!({ "loadBalancer": balancer() })))
}

pub(super) fn service_health(service: &Value) -> bool {
    !is_balanced(service) || has_address(service)
}

pub(super) fn has_address(object: &Value) -> bool {
    let is_address = |entry: &Value| !text(&entry["ip"]).is_empty() || !text(&entry["hostname"]).is_empty();
    entries(&object["status"]).iter().any(is_address)
}

pub(super) fn aggregate_service(service: &Value, items: &[AggregatedStatusItem], _: Time) -> Result<Value, Invalid> {
    if !is_balanced(service) {
        return Ok(service["status"].clone());
    }
    // Older members report no mode, and the hub would fill in this default.
    Ok(unite(items, |entry| match text(&entry["ipMode"]) {
        "" if !text(&entry["ip"]).is_empty() => "VIP",
        mode => mode,
    }))
}

pub(super) fn aggregate_ingress(_: &Value, items: &[AggregatedStatusItem], _: Time) -> Result<Value, Invalid> {
    Ok(unite(items, |_| ""))
}

/// The fields are in sorting order.
#[derive(PartialEq, Eq, PartialOrd, Ord)]
struct Address<'a> {
    nameless: bool,
    hostname: &'a str,
    ip: &'a str,
    mode: &'a str,
}

/// One entry for each distinct address, with the ports of all members that have it.
fn unite(items: &[AggregatedStatusItem], mode: fn(&Value) -> &str) -> Value {
    let mut addresses: BTreeMap<Address, BTreeMap<_, &Value>> = BTreeMap::new();
    for entry in items.iter().flat_map(|item| entries(status_of(item))) {
        let hostname = text(&entry["hostname"]);
        let address = Address { nameless: hostname.is_empty(), hostname, ip: text(&entry["ip"]), mode: mode(entry) };
        let ports = addresses.entry(address).or_default();
        for port in list(&entry["ports"]) {
            ports.insert((number(&port["port"]), text(&port["protocol"]), port["error"].as_str()), port);
        }
    }
    let mut united = Vec::new();
    for (address, ports) in addresses {
        let mut entry = Map::new();
        set_unless_zero(&mut entry, "hostname", address.hostname);
        set_unless_zero(&mut entry, "ip", address.ip);
        set_unless_zero(&mut entry, "ipMode", address.mode);
        set_unless_zero(&mut entry, "ports", ports.into_values().cloned().collect::<Value>());
        united.push(entry);
    }
    let mut balancer = Map::new();
    set_unless_zero(&mut balancer, "ingress", united);
    json!({ "loadBalancer": balancer })
}

fn entries(status: &Value) -> &[Value] {
    list(&status["loadBalancer"]["ingress"])
}

fn is_balanced(service: &Value) -> bool {
    service["spec"]["type"] == "LoadBalancer"
}
