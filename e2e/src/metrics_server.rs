//! The resource and custom metrics APIs of one member, with values that a test sets.

use std::{
    collections::{HashMap, HashSet},
    sync::Arc,
};

use anyhow::Result;
use parking_lot::Mutex;
use serde_json::{Value, json};

use crate::{ApiServer, Client, HttpsServer, kinds::API_SERVICE, objects::condition, until_eq};

const RESOURCE: &str = "metrics.k8s.io";
const CUSTOM: &str = "custom.metrics.k8s.io";

#[derive(Default)]
struct Readings {
    /// Thousandths, by namespace, subject and metric.
    values: HashMap<[String; 3], i64>,
    /// The namespaces for which requests fail.
    broken: HashSet<String>,
}

/// Serves until it is dropped.
pub struct MetricsServer {
    readings: Arc<Mutex<Readings>>,
    _backend: HttpsServer,
}

impl MetricsServer {
    /// Registers both APIs with `member`, and waits until they are available.
    pub fn start(member: &ApiServer, custom_version: &str) -> Result<Self> {
        let (readings, pki) = (Arc::<Mutex<Readings>>::default(), member.site().pki());
        let api = Api { readings: readings.clone(), member: Client::new(member.url(), pki, "admin")? };
        let backend = HttpsServer::start(pki, move |uri, _| api.answer(uri).unwrap_or((500, json!({}))))?;
        for (group, version) in [(RESOURCE, "v1beta1"), (CUSTOM, custom_version)] {
            let (name, _) = member.aggregate(group, version, &backend)?;
            let available = || Ok(condition(&member.get(API_SERVICE, "", &name)?, "Available")["status"].clone());
            until_eq(&name, available, "True")?;
        }
        Ok(Self { readings, _backend: backend })
    }

    /// Sets a value in thousandths. The `subject` is a pod's name, `*` for a total that the selected pods share, or
    /// `<resource>/<name>` for another object. A resource's `metric` is `<container>/<resource>`.
    pub fn set(&self, ns: &str, subject: &str, metric: &str, value: i64) {
        self.readings.lock().values.insert([ns, subject, metric].map(String::from), value);
    }

    /// Makes the requests about `ns` fail, or work again.
    pub fn set_broken(&self, ns: &str, is_broken: bool) {
        let broken = &mut self.readings.lock().broken;
        let _ = if is_broken { broken.insert(ns.into()) } else { broken.remove(ns) };
    }
}

struct Api {
    readings: Arc<Mutex<Readings>>,
    member: Client,
}

impl Api {
    fn answer(&self, uri: &str) -> Result<(u16, Value)> {
        let (path, query) = uri.split_once('?').unwrap_or((uri, ""));
        let path = path.replace("%2A", "*");
        let (group, version, ns, rest) = match Vec::from_iter(path.split('/').skip(1))[..] {
            ["apis", group, version] => return Ok((200, discovery(group, version))),
            ["apis", group, version, "namespaces", ns, ref rest @ ..] => (group, version, ns, rest.to_vec()),
            _ => return Ok((404, json!({}))),
        };
        if self.readings.lock().broken.contains(ns) {
            return Ok((503, json!({})));
        }
        let value = |subject: &str, metric: &str| {
            self.readings.lock().values.get(&[ns, subject, metric].map(String::from)).copied()
        };
        let selector = query.split('&').find(|part| part.starts_with("labelSelector="));
        let list = |selector| self.member.call("GET", &format!("/api/v1/namespaces/{ns}/pods?{selector}"), None);
        let pods =
            selector.map(list).transpose()?.and_then(|list| list["items"].as_array().cloned()).unwrap_or_default();
        let names = || pods.iter().filter_map(|pod| pod["metadata"]["name"].as_str());
        let of_pod =
            |pod: &str, metric: &str| value(pod, metric).or_else(|| Some(value("*", metric)? / pods.len() as i64));
        let (now, milli) = (jiff::Timestamp::now().strftime("%FT%TZ").to_string(), |value: i64| format!("{value}m"));
        let custom = |name: &str, it| json!({"describedObject": {"name": name}, "timestamp": now, "value": milli(it)});
        let (kind, items): (_, Vec<_>) = match rest[..] {
            ["pods"] if group == RESOURCE => {
                let sample = |pod: &str| {
                    let container = |name: &str| {
                        let amount = |resource| Some((resource, milli(of_pod(pod, &format!("{name}/{resource}"))?)));
                        let usage = Vec::from_iter(["cpu", "memory"].into_iter().filter_map(amount));
                        (!usage.is_empty()).then(|| json!({"name": name, "usage": Value::from_iter(usage)}))
                    };
                    let containers = Vec::from_iter(["app", "sidecar"].into_iter().filter_map(container));
                    let sample =
                        json!({"metadata": {"name": pod}, "timestamp": now, "window": "30s", "containers": containers});
                    (!containers.is_empty()).then_some(sample)
                };
                ("PodMetricsList", names().filter_map(sample).collect())
            }
            ["pods", "*", metric] => {
                ("MetricValueList", names().filter_map(|pod| Some(custom(pod, of_pod(pod, metric)?))).collect())
            }
            [resource, name, metric] => match value(&format!("{resource}/{name}"), metric) {
                Some(value) => ("MetricValueList", vec![custom(name, value)]),
                None => return Ok((404, json!({}))),
            },
            _ => return Ok((404, json!({}))),
        };
        Ok((200, json!({"apiVersion": format!("{group}/{version}"), "kind": kind, "metadata": {}, "items": items})))
    }
}

fn discovery(group: &str, version: &str) -> Value {
    let (name, kind) = if group == RESOURCE { ("pods", "PodMetrics") } else { ("pods/requests", "MetricValueList") };
    let resource =
        json!({"name": name, "singularName": "", "kind": kind, "namespaced": true, "verbs": ["get", "list"]});
    let group_version = format!("{group}/{version}");
    json!({"apiVersion": "v1", "kind": "APIResourceList", "groupVersion": group_version, "resources": [resource]})
}
