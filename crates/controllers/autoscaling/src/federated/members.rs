//! Reads a target's copy, pods and metrics from one member.

use std::time::{Duration, Instant};

use flotilla_api::{ObjectKey, cluster::Cluster};
use flotilla_hub::Store;
use flotilla_informer::{Client, Members};
use flotilla_runtime::metrics;
use futures::future::join_all;
use tokio::time::timeout;

use super::{
    metrics_api::{self, List},
    plan::{Member, Metric, Samples, Source, Workload},
};
use crate::{result_label, target::Target};

/// Each step is given up after this long, so that one slow member delays the decision only so much.
const DEADLINE: Duration = Duration::from_secs(5);

pub(super) struct Reader<'a> {
    pub(super) members: &'a Members,
    pub(super) clusters: &'a Store<Cluster>,
    pub(super) target: &'a Target,
    pub(super) metrics: &'a [Metric<'a>],
}

impl Reader<'_> {
    pub(super) async fn read(&self, name: &str) -> Member {
        Member { name: name.into(), workload: self.workload(name).await }
    }

    async fn workload(&self, name: &str) -> Result<Workload, String> {
        let cluster = self.clusters.get(&ObjectKey::global(name)).found().and_then(|cluster| cluster.shared().ok());
        match cluster {
            Some(cluster) if cluster.is_edge() => return Err("the metrics of an edge member cannot be read".into()),
            Some(cluster) if cluster.is_ready() => {}
            _ => return Err("the cluster is not Ready".into()),
        }
        let (member, Target { gvk, key }) = (in_time(self.members.get(name)).await?, self.target);
        let scale = in_time(member.get_scale(gvk, key)).await?.ok_or_else(|| format!("it has no {}", self.target))?;
        let status = scale.status.unwrap_or_default();
        // The empty selector would match every pod of the namespace.
        let selector = status.selector.filter(|selector| !selector.is_empty());
        let selector = selector.ok_or_else(|| format!("the scale of {} has no selector", self.target))?;

        // Version 0 lets the member answer from its cache.
        let query = [("labelSelector", selector.as_str()), ("resourceVersion", "0")];
        let path = ["namespaces", key.namespace(), "pods"];
        let samples = self.metrics.iter().map(|metric| self.samples(&member, metric.source, &selector));
        let (pods, samples) =
            tokio::join!(in_time(member.read::<List<_>>("/api/v1", &path, &query)), join_all(samples));
        Ok(Workload {
            spec_replicas: scale.spec.and_then(|spec| spec.replicas).unwrap_or(0),
            status_replicas: status.replicas,
            pods: pods.map_err(|error| format!("cannot list pods: {error}"))?.into_items(),
            samples,
        })
    }

    async fn samples(&self, member: &Client, source: Source<'_>, selector: &str) -> Result<Samples, String> {
        let started = Instant::now();
        let samples = in_time(metrics_api::read(member, source, self.target.key.namespace(), selector)).await;
        let (metric_type, api) = match source {
            Source::Resource { .. } => ("ResourceMetric", "metrics.k8s.io"),
            Source::Pods(_) => ("RawMetric", "custom.metrics.k8s.io"),
            Source::Object(..) => ("ObjectMetric", "custom.metrics.k8s.io"),
        };
        let (help, labels) = ("Time to read one metric from one member.", ["result", "metricType"]);
        metrics::histogram("federatedhpa_pull_metrics_duration_seconds", help, &labels, 15)
            .with_label_values(&[result_label(samples.is_ok()), metric_type])
            .observe(started.elapsed().as_secs_f64());
        samples.map_err(|error| format!("cannot read {api}: {error}"))
    }
}

async fn in_time<T, E: ToString>(step: impl Future<Output = Result<T, E>>) -> Result<T, String> {
    let result = timeout(DEADLINE, step).await.map_err(|_| format!("no answer within {DEADLINE:?}"))?;
    result.map_err(|error| error.to_string())
}
