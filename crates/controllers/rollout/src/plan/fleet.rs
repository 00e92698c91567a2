//! The clusters of a rollout: their stages, and how they fare on the revisions that they have.

use std::{collections::BTreeMap, sync::Arc};

use flotilla_api::{Time, cluster::Cluster, rollout::RolloutStatus};
use flotilla_revisions::{Progress, Revision, TemplateCopy};

use super::stages::Stage;

/// A Cluster with the copies that it should have, by template id.
pub(crate) type Placed = (Arc<Cluster>, BTreeMap<String, TemplateCopy>);

/// One cluster that has a covered template.
#[derive(Clone, Debug, Default)]
pub(crate) struct ClusterState {
    pub(crate) name: String,
    /// The index of its stage.
    pub(crate) stage: usize,
    /// Whether it is Ready and no policy suspends it.
    pub(crate) is_available: bool,
    /// Whether the target revision would change anything there.
    pub(crate) is_affected: bool,
    /// False if it is skipped, because it could prove nothing.
    pub(crate) takes_part: bool,
    /// Whether it runs pods of a changed workload or, if no workload has changed, of any.
    pub(crate) runs_change: bool,
    /// The sum of its shares.
    pub(crate) replicas: i64,
    /// The worst state among its copies on its own revision, with the template's id. `None` if all are healthy.
    /// This and `lags` are set only if the cluster is pinned, behind or unavailable.
    pub(crate) trouble: Option<(String, Progress)>,
    /// Whether the member lacks some of its own revision's content.
    pub(crate) lags: bool,
}

/// The state of each of `placed`. A cluster whose revision is neither of these two has no health.
pub(crate) fn observe(
    placed: &[Placed],
    stages: &[Stage],
    status: &RolloutStatus,
    stable: &Revision,
    target: &Revision,
) -> Vec<ClusterState> {
    let is_changed = |id: &String| stable.hash_of(id) != target.hash_of(id);
    let has_pods = |(_, copies): &Placed| copies.values().any(TemplateCopy::has_pods);
    let runs_changed = |(_, copies): &Placed| copies.iter().any(|(id, copy)| copy.has_pods() && is_changed(id));
    let is_affected = |(cluster, copies): &Placed| {
        !status.holds_edits()
            || status.revision_of(&cluster.metadata.name) != status.stable
            || copies.keys().any(is_changed)
    };
    let any_has_pods = placed.iter().any(|it| is_affected(it) && has_pods(it));
    let any_runs_changed = placed.iter().any(runs_changed);

    let observe = |it @ (cluster, copies): &Placed| {
        let name = &cluster.metadata.name;
        let number = status.revision_of(name);
        let revision = if number == status.target { target } else { stable };
        let is_available = cluster.is_ready() && !copies.values().any(|copy| copy.is_suspended);
        // Progress decodes the status of each Work, and nothing depends on it in the other clusters.
        let is_watched = status.pin_of(name).is_some() || status.behind.contains(name) || !is_available;
        let progress = copies.iter().filter(|_| is_watched).map(|(id, copy)| {
            let progress = copy.progress(revision.get(id).map(Arc::as_ref), number, status);
            (id.clone(), copy.lenient(progress, is_changed(id)))
        });
        let troubles = Vec::from_iter(progress.filter(|(_, progress)| *progress != Progress::Healthy));
        ClusterState {
            name: name.clone(),
            stage: stages.iter().position(|stage| stage.matches(cluster)).unwrap_or(0),
            is_available,
            is_affected: is_affected(it),
            replicas: copies.values().filter_map(|copy| copy.replicas).map(i64::from).sum(),
            takes_part: is_affected(it) && (has_pods(it) || !any_has_pods),
            runs_change: runs_changed(it) || !any_runs_changed,
            lags: troubles.iter().any(|(_, progress)| *progress == Progress::Pending),
            trouble: troubles.into_iter().min_by_key(|(_, progress)| gravity(progress)),
        }
    };
    placed.iter().map(observe).collect()
}

/// Lower is worse.
fn gravity(progress: &Progress) -> (u8, Option<Time>) {
    match progress {
        Progress::Failed { .. } => (0, None),
        Progress::Refused { since, .. } => (1, Some(*since)),
        Progress::Unhealthy => (2, None),
        Progress::Pending | Progress::Healthy => (3, None),
    }
}
