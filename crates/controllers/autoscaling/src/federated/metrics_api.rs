//! Reads one metric from a member's resource or custom metrics API.

use std::time::Duration;

use flotilla_api::{LabelSelector, Quantity, Requirement, ResourceList, Time, autoscaling::MetricName};
use flotilla_informer::{Client, Error};
use flotilla_runtime::flag;
use serde::Deserialize;

use super::plan::{Sample, Samples, Source};
use crate::target::resource_of;

const RESOURCE_METRICS: &str = "/apis/metrics.k8s.io/v1beta1";
/// In order of preference.
const CUSTOM_METRICS: [&str; 2] = ["/apis/custom.metrics.k8s.io/v1beta2", "/apis/custom.metrics.k8s.io/v1beta1"];
const DISCOVERY_AGE: Duration = Duration::from_secs(60);

/// A list of any kind. Go writes an empty one as null.
#[derive(Deserialize)]
pub(super) struct List<T> {
    items: Option<Vec<T>>,
}

impl<T> List<T> {
    pub(super) fn into_items(self) -> Vec<T> {
        self.items.unwrap_or_default()
    }
}

#[derive(Default, Deserialize)]
#[serde(default)]
struct Named {
    name: String,
}

#[derive(Default, Deserialize)]
#[serde(default)]
struct PodMetrics {
    metadata: Named,
    timestamp: Option<Time>,
    window: String,
    containers: Option<Vec<ContainerMetrics>>,
}

#[derive(Deserialize)]
struct ContainerMetrics {
    name: String,
    usage: Option<ResourceList>,
}

#[derive(Deserialize)]
#[serde(rename_all = "camelCase")]
struct CustomValue {
    described_object: Named,
    value: Quantity,
}

/// The samples of `source`, for the pods that `selector` matches in `namespace`.
pub(super) async fn read(
    member: &Client,
    source: Source<'_>,
    namespace: &str,
    selector: &str,
) -> Result<Samples, Error> {
    match source {
        Source::Resource { name, container } => {
            let (path, query) = (["namespaces", namespace, "pods"], [("labelSelector", selector)]);
            let pods: List<PodMetrics> = member.read(RESOURCE_METRICS, &path, &query).await?;
            let entry = |pod: PodMetrics| pod.sample(name, container).map(|sample| (pod.metadata.name, sample));
            Ok(pods.into_items().into_iter().filter_map(entry).collect())
        }
        Source::Pods(metric) => custom(member, namespace, &["pods", "*"], metric, selector).await,
        // Whichever Namespace is named, an autoscaler may read only its own.
        Source::Object(object, metric) if object.kind == "Namespace" && object.gvk().group().is_empty() => {
            custom(member, namespace, &["metrics"], metric, "").await
        }
        Source::Object(object, metric) => {
            let resource = resource_of(member, &object.gvk()).await?;
            let qualified = format!("{}.{}", resource.plural, resource.gvk.group());
            custom(member, namespace, &[qualified.trim_end_matches('.'), &object.name], metric, "").await
        }
    }
}

async fn custom(
    member: &Client,
    namespace: &str,
    subject: &[&str],
    metric: &MetricName,
    selector: &str,
) -> Result<Samples, Error> {
    let discovery = member.discover(DISCOVERY_AGE).await;
    let is_served = |root: &&str| discovery.group_versions().any(|(name, _)| root.strip_prefix("/apis/") == Some(name));
    let root = CUSTOM_METRICS.into_iter().find(is_served).unwrap_or(CUSTOM_METRICS[0]);
    let series = metric.selector.as_ref().map(selector_text).transpose()?.unwrap_or_default();
    let path = [&["namespaces", namespace], subject, &[&metric.name]].concat();
    let query = [("labelSelector", selector), ("metricLabelSelector", &series)];
    let values: List<CustomValue> = member.read(root, &path, &query).await?;
    let entry =
        |it: CustomValue| (it.described_object.name, Sample { value: it.value.milli_value(), ..Sample::default() });
    Ok(values.into_items().into_iter().map(entry).collect())
}

impl PodMetrics {
    /// A sum that lacks a container would look like a low load, so such a pod has no sample.
    fn sample(&self, resource: &str, only: Option<&str>) -> Option<Sample> {
        let chosen = self.containers.iter().flatten().filter(|it| only.is_none_or(|name| name == it.name));
        let amounts = chosen.map(|it| Some(it.usage.as_ref()?.get(resource)?.milli_value()));
        let value = amounts.collect::<Option<Vec<_>>>()?.into_iter().reduce(i64::saturating_add)?;
        let window = flag::duration(&self.window).map_or(0, |window| window.as_secs() as i64);
        Some(Sample { value, since: self.timestamp.unwrap_or_default().plus_seconds(-window) })
    }
}

/// The selector as a query takes it. That form has no escapes, so only a valid selector can be written in it.
fn selector_text(selector: &LabelSelector) -> Result<String, Error> {
    selector.validate().map_err(|error| Error::BadRequest(format!("the metric's selector is invalid: {error}")))?;
    let labels = selector.match_labels.iter().map(|(key, value)| format!("{key}={value}"));
    let tests =
        selector.match_expressions.iter().map(|Requirement { key, operator, values }| match operator.as_str() {
            "Exists" => key.clone(),
            "DoesNotExist" => format!("!{key}"),
            set => format!("{key} {} ({})", set.to_lowercase(), values.join(",")),
        });
    Ok(Vec::from_iter(labels.chain(tests)).join(","))
}

#[cfg(test)]
mod tests {
    use serde_json::{from_value, json};

    use super::*;

    #[test]
    fn a_pod_has_a_sample_only_if_each_chosen_container_has_one() {
        let containers = json!([
            {"name": "app", "usage": {"cpu": "1500001n", "memory": "1Ki"}},
            {"name": "proxy", "usage": {"cpu": "5m"}},
        ]);
        let pod = json!({"timestamp": "1970-01-01T00:02:00Z", "window": "1m0.5s", "containers": containers});
        let pod: PodMetrics = from_value(pod).unwrap();
        let sample = |resource, only| pod.sample(resource, only).map(|it| (it.value, it.since.unix()));
        assert_eq!(sample("cpu", None), Some((7, 60)));
        assert_eq!(sample("memory", Some("app")), Some((1_024_000, 60)));
        assert_eq!([sample("memory", None), sample("cpu", Some("other"))], [None, None]);
    }

    #[test]
    fn a_selector_is_written_as_kubectl_takes_it_and_a_value_never_becomes_syntax() {
        let text = |selector| selector_text(&from_value(selector).unwrap()).ok();
        let tests =
            json!([{"key": "b", "operator": "NotIn", "values": ["1", "2"]}, {"key": "c", "operator": "DoesNotExist"}]);
        assert_eq!(
            text(json!({"matchLabels": {"a": "x"}, "matchExpressions": tests})).unwrap(),
            "a=x,b notin (1,2),!c"
        );
        assert_eq!(text(json!({"matchLabels": {"a": "x,b"}})), None);
    }
}
