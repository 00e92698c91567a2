//! Arranges a status report as workloads by clusters, one page at a time, so that a browser never gets a whole fleet.

use std::collections::{BTreeMap, BTreeSet};

use flotilla_inspect::{
    WorkloadState,
    status::{StatusReport, WorkloadRow},
};
use serde::Serialize;

const PAGE_SIZE: usize = 50;

/// One workload's rows, the most serious first. There is at least one.
pub(crate) type Workload<'a> = Vec<&'a WorkloadRow>;

#[derive(Serialize)]
pub(crate) struct Matrix<'a> {
    columns: Vec<&'a str>,
    workloads: Vec<Workload<'a>>,
    /// How many workloads there are on all pages.
    matching: usize,
    page: usize,
    pages: usize,
}

impl<'a> Matrix<'a> {
    /// The workloads that are `wanted`. The first page is 1, and one beyond the end stands for the last.
    pub(crate) fn new(report: &'a StatusReport, wanted: impl Fn(&Workload) -> bool, page: usize) -> Self {
        let mut workloads = workloads(&report.workloads);
        workloads.retain(wanted);
        let (matching, pages) = (workloads.len(), workloads.len().div_ceil(PAGE_SIZE).max(1));
        let page = page.clamp(1, pages);
        let workloads = workloads.into_iter().skip((page - 1) * PAGE_SIZE).take(PAGE_SIZE).collect();
        Self { columns: cluster_names(report), workloads, matching, page, pages }
    }
}

/// Those that need attention come first, the most serious of them before the others. The rest are in order of name.
pub(crate) fn workloads(rows: &[WorkloadRow]) -> Vec<Workload<'_>> {
    let mut by_name = BTreeMap::<_, Workload>::new();
    for row in rows {
        by_name.entry((&row.namespace, &row.name, &row.kind, &row.api_version)).or_default().push(row);
    }
    let mut workloads = Vec::from_iter(by_name.into_values());
    workloads.iter_mut().for_each(|rows| rows.sort_by_key(|row| (!row.needs_attention(), rank(row))));
    workloads.sort_by_key(|rows| (!rows[0].needs_attention(), rows[0].needs_attention().then_some(rank(rows[0]))));
    workloads
}

/// One silent cluster makes many copies `Unknown`, and must not hide those that are known to fail elsewhere.
fn rank(row: &WorkloadRow) -> (WorkloadState, bool) {
    let is_unknown = row.state == WorkloadState::Unknown;
    (if is_unknown { WorkloadState::Unhealthy } else { row.state }, is_unknown)
}

/// Rows can name clusters that the user may not read, or that are gone.
pub(crate) fn cluster_names(report: &StatusReport) -> Vec<&str> {
    let names = report.clusters.iter().map(|row| &row.name).chain(report.workloads.iter().map(|row| &row.cluster));
    BTreeSet::from_iter(names.map(String::as_str).filter(|name| !name.is_empty())).into_iter().collect()
}

#[cfg(test)]
mod tests {
    use flotilla_inspect::WorkloadState::{Healthy, Held, Pending, Unhealthy, Unknown};

    use super::*;

    fn row((name, cluster, state): (&str, &str, WorkloadState)) -> WorkloadRow {
        let [name, cluster, kind, api_version, namespace, message] =
            [name, cluster, "Pod", "v1", "n", ""].map(Into::into);
        WorkloadRow { cluster, namespace, api_version, kind, name, replicas: None, images: Vec::new(), state, message }
    }

    #[test]
    fn a_workload_ranks_by_its_most_serious_copy() {
        let rows = [
            ("a", "x", Healthy),
            ("b", "x", Held),
            ("c", "x", Pending),
            ("d", "x", Healthy),
            ("d", "y", Unknown),
            ("e", "x", Unknown),
            ("e", "y", Unhealthy),
        ];
        let rows = rows.map(row);
        let order = Vec::from_iter(workloads(&rows).iter().map(|rows| format!("{}{}", rows[0].name, rows[0].cluster)));
        assert_eq!(order, ["ey", "dy", "cx", "ax", "bx"]);
    }

    #[test]
    fn every_page_number_gives_a_page() {
        let workloads = (0..=PAGE_SIZE).map(|number| row((&number.to_string(), "x", Healthy))).collect();
        let report = StatusReport { workloads, ..StatusReport::default() };
        let shown = [0, 2, usize::MAX].map(|page| Matrix::new(&report, |_| true, page));
        assert_eq!(shown.map(|it| (it.page, it.workloads.len())), [(1, PAGE_SIZE), (2, 1), (2, 1)]);
        let none = Matrix::new(&report, |_| false, 2);
        assert_eq!((none.page, none.pages, none.columns), (1, 1, vec!["x"]));
    }
}
