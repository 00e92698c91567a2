//! The fleet. Its totals, causes and rollouts ignore the filters, which narrow only the table.

use std::collections::{BTreeMap, BTreeSet};

use anyhow::{Context, Result};
use flotilla_inspect::{
    rollout::RolloutWatch,
    status::{Filter, Filtering, StatusReport, WorkloadRow},
};
use serde::Deserialize;
use serde_json::{Value, json};

use crate::{
    Backend,
    feed::Reports,
    live::Page,
    matrix::{self, Matrix, Workload},
};

/// Empty texts filter nothing.
#[derive(Deserialize)]
pub(crate) struct Request {
    /// Words that one of a workload's rows must all hold.
    search: String,
    namespace: String,
    cluster: String,
    labels: String,
    problems: bool,
    page: usize,
}

pub(crate) struct Fleet {
    request: Request,
    reports: Reports,
    filtering: Filtering,
    rollouts: RolloutWatch,
}

impl Page for Fleet {
    type Request = Request;

    fn open(backend: &Backend, request: Request) -> Self {
        let (filtering, rollouts) = (Filtering::new(backend.hub()), RolloutWatch::new(backend.hub()));
        Self { request, reports: backend.feed.reports(), filtering, rollouts }
    }

    async fn read(&mut self, backend: &Backend) -> Result<Value> {
        let (report, namespace) = (self.reports.latest().await?, backend.options.namespace.as_deref());
        let rollouts = self.rollouts.summaries(namespace).await;
        let filtered = self.filtered(&report, namespace).await;
        let shown = filtered.as_ref().ok();
        let mut states = BTreeMap::<_, usize>::new();
        matrix::workloads(&report.workloads).iter().for_each(|rows| *states.entry(rows[0].state).or_default() += 1);
        Ok(json!({
            "states": states,
            "clusters": report.clusters,
            "problems": report.problems,
            "causes": report.causes,
            "rollouts": rollouts,
            "notSeen": shown.unwrap_or(&report).not_seen,
            "namespaces": BTreeSet::from_iter(report.workloads.iter().map(|row| &row.namespace)),
            "clusterNames": matrix::cluster_names(&report),
            "matrix": shown.map(|shown| Matrix::new(shown, |rows| self.request.wants(rows), self.request.page)),
            "badFilter": filtered.as_ref().err().map(|error| format!("{error:#}")),
        }))
    }

    async fn changed(&mut self) {
        self.reports.changed().await;
    }
}

impl Fleet {
    async fn filtered(&mut self, report: &StatusReport, namespace: Option<&str>) -> Result<StatusReport> {
        let Request { cluster, labels, .. } = &self.request;
        let selector = (!labels.is_empty()).then(|| labels.parse()).transpose();
        let filter = Filter {
            clusters: Vec::from_iter((!cluster.is_empty()).then(|| cluster.clone())),
            selector: selector.with_context(|| format!("{labels:?} is no label selector"))?,
            ..Filter::default()
        };
        self.filtering.apply(&filter, report, namespace).await
    }
}

impl Request {
    /// A workload passes whole, so that its healthy copies show beside the others.
    fn wants(&self, rows: &Workload) -> bool {
        let search = self.search.to_lowercase();
        let is_found = |row: &&WorkloadRow| {
            let WorkloadRow { namespace, name, kind, state, message, images, .. } = row;
            let text = format!("{namespace}/{name} {kind} {state} {message} {}", images.join(" ")).to_lowercase();
            search.split_whitespace().all(|word| text.contains(word))
        };
        (!self.problems || rows[0].needs_attention())
            && (self.namespace.is_empty() || rows[0].namespace == self.namespace)
            && (search.is_empty() || rows.iter().any(is_found))
    }
}
