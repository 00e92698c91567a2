//! Narrows a status report to some of its rows.

use std::collections::{BTreeSet, HashSet};

use anyhow::{Result, bail, ensure};
use flotilla_api::{Gvk, LabelSelector};
use flotilla_runtime::did_you_mean;

use super::{StatusReport, WorkloadRow, causes};
use crate::{HubReader, lists::Lists};

/// Which rows to keep. By default, all. Each part that is set must hold.
#[derive(Clone, Debug, Default)]
pub struct Filter {
    /// Only rows with a problem or a warning.
    pub problems: bool,
    /// Only the clusters with these names.
    pub clusters: Vec<String>,
    /// Only the clusters with these labels.
    pub cluster_selector: Option<LabelSelector>,
    /// Only the workloads whose templates have these labels.
    pub selector: Option<LabelSelector>,
}

/// Filters reports that were read whole. The templates whose labels it needs stay watched.
pub struct Filtering(Lists);

impl Filtering {
    /// Nothing is watched before a filter needs it.
    pub fn new(hub: &HubReader) -> Self {
        Self(Lists::watched(hub))
    }

    /// The part of `report`, which was read for `namespace`, that passes `filter`.
    pub async fn apply(
        &mut self,
        filter: &Filter,
        report: &StatusReport,
        namespace: Option<&str>,
    ) -> Result<StatusReport> {
        filter.apply(report.clone(), &mut self.0, namespace).await
    }
}

impl Filter {
    pub(super) async fn apply(
        &self,
        mut report: StatusReport,
        templates: &mut Lists,
        namespace: Option<&str>,
    ) -> Result<StatusReport> {
        self.keep_clusters(&mut report)?;
        if self.problems {
            report.clusters.retain(|row| !row.problems.is_empty());
            report.workloads.retain(WorkloadRow::needs_attention);
        }
        if let Some(selector) = &self.selector {
            let kind_of = |row: &WorkloadRow| Gvk::new(&row.api_version, &row.kind);
            let mut selected = HashSet::new();
            for gvk in BTreeSet::from_iter(report.workloads.iter().map(kind_of)) {
                let is_namespaced = templates.client.discovery().resource(&gvk).is_ok_and(|it| it.namespaced);
                let listed = templates.list(&gvk, namespace.filter(|_| is_namespaced).unwrap_or_default()).await?;
                let matching = listed.into_iter().flatten().filter(|it| selector.matches(|key| it.label(key)));
                selected.extend(matching.map(|it| (gvk.clone(), it.namespace().to_owned(), it.name().to_owned())));
            }
            report.workloads.retain(|row| selected.contains(&(kind_of(row), row.namespace.clone(), row.name.clone())));
            templates.note_forbidden(&mut report.not_seen, "their labels, so their rows are left out");
        }
        report.causes = causes::group(&report.workloads, &report.clusters);
        Ok(report)
    }

    fn keep_clusters(&self, report: &mut StatusReport) -> Result<()> {
        let are_known = !report.not_seen.lacks_clusters();
        let names = || report.clusters.iter().map(|row| row.name.as_str());
        let is_unknown = |name: &&String| {
            are_known && names().all(|it| it != *name) && report.workloads.iter().all(|row| row.cluster != **name)
        };
        if let Some(name) = self.clusters.iter().find(is_unknown) {
            bail!("the hub has no Cluster {name:?}{}", did_you_mean(name, names()));
        }
        if !self.clusters.is_empty() {
            report.clusters.retain(|row| self.clusters.contains(&row.name));
            report.workloads.retain(|row| self.clusters.contains(&row.cluster));
        }
        if let Some(selector) = &self.cluster_selector {
            if !are_known {
                bail!("you may not read the labels of Clusters; name clusters with --cluster instead");
            }
            report.clusters.retain(|row| selector.matches_map(&row.labels));
            ensure!(!report.clusters.is_empty(), "no Cluster has the labels that the cluster selector asks for");
            let kept: HashSet<_> = report.clusters.iter().map(|row| &row.name).collect();
            report.workloads.retain(|row| kept.contains(&row.cluster));
        }
        Ok(())
    }
}
