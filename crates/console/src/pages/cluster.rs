//! One cluster, with its held deletions and its workloads.

use std::{collections::BTreeMap, slice};

use anyhow::Result;
use flotilla_api::ResourceList;
use flotilla_inspect::{
    explain,
    held_deletions::{self, HeldDeletion},
    status::{Filter, Filtering, StatusReport},
};
use serde::Deserialize;
use serde_json::{Value, json};

use crate::{Backend, feed::Reports, live::Page, matrix::Matrix};

#[derive(Deserialize)]
pub(crate) struct Request {
    name: String,
    page: usize,
}

pub(crate) struct Cluster {
    request: Request,
    reports: Reports,
}

impl Page for Cluster {
    type Request = Request;

    fn open(backend: &Backend, request: Request) -> Self {
        Self { request, reports: backend.feed.reports() }
    }

    async fn read(&mut self, backend: &Backend) -> Result<Value> {
        let (hub, namespace, name) = (backend.hub(), backend.options.namespace.as_deref(), &self.request.name);
        let (filter, fleet) =
            (Filter { clusters: vec![name.clone()], ..Filter::default() }, self.reports.latest().await?);
        let status = Filtering::new(hub).apply(&filter, &fleet, namespace).await?;
        let matrix = json!(Matrix::new(&status, |_| true, self.request.page));
        let report = explain::cluster_from(hub, name, status, namespace).await?;
        // Held deletions are among a Cluster's problems.
        let held = match report.details.as_ref().is_some_and(|details| !details.row.problems.is_empty()) {
            true => held_deletions::list(hub, slice::from_ref(name)).await,
            false => Ok(Vec::new()),
        };
        Ok(json!({
            "report": report,
            "matrix": matrix,
            "allocatable": report.details.as_ref().map(|details| numbers(&details.allocatable)),
            "allocated": report.details.as_ref().map(|details| numbers(&details.allocated)),
            "held": Vec::from_iter(held.iter().flatten().map(describe)),
            "heldError": held.as_ref().err().map(|error| format!("{error:#}")),
        }))
    }

    async fn changed(&mut self) {
        let name = &self.request.name;
        let part = |report: &StatusReport| {
            let rows = Vec::from_iter(report.workloads.iter().filter(|row| row.cluster == *name));
            json!([report.clusters.iter().find(|row| row.name == *name), rows])
        };
        self.reports.changed_in(part).await;
    }
}

fn numbers(resources: &ResourceList) -> BTreeMap<&String, f64> {
    resources.iter().map(|(name, quantity)| (name, quantity.to_f64())).collect()
}

fn describe(held: &HeldDeletion) -> Value {
    json!({"id": held.id(), "objects": Vec::from_iter(held.objects.iter().map(ToString::to_string)), "why": held.why})
}
