//! Groups the rows that need attention by their cause.

use std::{
    cmp::Reverse,
    collections::{BTreeMap, BTreeSet},
};

use flotilla_api::binding::NOT_READY;
use serde::Serialize;

use super::{ClusterRow, WorkloadRow};
use crate::{WorkloadState, diagnosis};

/// The workloads that need attention for one cause.
#[derive(Clone, Debug, PartialEq, Serialize)]
pub struct CauseGroup {
    /// What is wrong, and where.
    pub cause: String,
    /// The state that it puts them in.
    pub state: WorkloadState,
    /// How many they are. One that is affected in several clusters counts once.
    pub workloads: usize,
    /// The clusters in which they are affected.
    pub clusters: Vec<String>,
    /// What to do about it.
    pub remedy: String,
}

/// The largest group comes first.
pub(super) fn group(rows: &[WorkloadRow], clusters: &[ClusterRow]) -> Vec<CauseGroup> {
    let mut rows_by_cause = BTreeMap::<_, Vec<&WorkloadRow>>::new();
    for row in rows.iter().filter(|row| row.needs_attention()) {
        let key = match row.state {
            WorkloadState::Unknown if row.message.starts_with(NOT_READY) => (Some(row.cluster.as_str()), ""),
            // The rest of the message names the object's Work.
            WorkloadState::LeftBehind => (None, row.message.split(';').next().unwrap_or_default()),
            _ => (None, row.message.as_str()),
        };
        rows_by_cause.entry((row.state, key)).or_default().push(row);
    }
    let mut groups = Vec::new();
    for ((state, (unready, message)), rows) in rows_by_cause {
        let names = BTreeSet::from_iter(rows.iter().map(|row| row.cluster.as_str()).filter(|name| !name.is_empty()));
        let names: Vec<_> = names.into_iter().map(str::to_owned).collect();
        let cause = match (unready, &names[..]) {
            (Some(name), _) if clusters.iter().any(|it| it.name == name && it.unreachable) => {
                format!("{name} is unreachable")
            }
            (Some(name), _) => format!("{name} is not ready"),
            (None, []) => message.to_owned(),
            (None, [_] | [_, _] | [_, _, _]) => format!("on {}, {message}", names.join(" and ")),
            (None, _) => format!("on {} clusters, {message}", names.len()),
        };
        let workloads = BTreeSet::from_iter(rows.iter().map(|it| (&it.api_version, &it.kind, &it.namespace, &it.name)));
        let remedy = diagnosis::remedy(state, message).to_owned();
        groups.push(CauseGroup { cause, state, workloads: workloads.len(), clusters: names, remedy });
    }
    groups.sort_by_key(|group| Reverse(group.workloads));
    groups
}

#[cfg(test)]
mod tests {
    use flotilla_api::{Gvk, ObjectKey};
    use flotilla_apply::Target;

    use super::*;

    #[test]
    fn each_workload_counts_once_for_each_cause() {
        let row = |cluster, name, state, message| {
            let object = Target { gvk: Gvk::POD, key: ObjectKey::new("n", name) };
            WorkloadRow::new(cluster, &object, state, message)
        };
        let rows = [
            row("a", "web", WorkloadState::Unhealthy, "it crashes"),
            row("b", "web", WorkloadState::Unhealthy, "it crashes"),
            row("b", "db", WorkloadState::Healthy, ""),
            row("c", "web", WorkloadState::Unknown, NOT_READY),
            row("c", "db", WorkloadState::Unknown, "the cluster is not ready; it is not evicted"),
            row("d", "db", WorkloadState::Unknown, NOT_READY),
        ];
        let groups = group(&rows, &[]);
        let found: Vec<_> = groups.iter().map(|it| (it.workloads, it.cause.as_str())).collect();
        assert_eq!(found, [(2, "c is not ready"), (1, "d is not ready"), (1, "on a and b, it crashes")]);
    }
}
