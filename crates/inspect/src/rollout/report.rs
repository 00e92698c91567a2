//! Turns a rollout's status into rows of clusters, and into the outcome that a pipeline acts on.

use std::collections::BTreeSet;

use flotilla_api::{
    binding::Binding,
    conditions,
    rollout::{OBJECTS_LEFT_OUT, Phase, READY, RolloutStatus, STAGES_SKIPPED, StagedRollout, Wait},
    work::Health,
};
use serde::Serialize;

use super::{RolloutSummary, Rollouts, live::Live, unseen::Unseen};

const HEALTHY: &str = "healthy";

/// The state of one rollout and its clusters.
#[derive(Clone, PartialEq, Serialize)]
#[serde(rename_all = "camelCase")]
pub struct RolloutReport {
    /// Its message is the status's own only when the status can be believed.
    #[serde(flatten)]
    pub summary: RolloutSummary,
    /// What the state means for the latest edits.
    pub outcome: Outcome,
    /// What keeps the next batch from starting.
    pub waiting_for: Option<Wait>,
    /// What the target revision changes, while it is not stable.
    pub changes: Vec<String>,
    /// The clusters, by stage.
    pub clusters: Vec<ClusterProgress>,
    /// The covered templates, then the override policies.
    pub objects: Vec<String>,
    /// The skipped stages and the objects that are left out.
    pub warnings: Vec<String>,
    /// The changes on the hub that the controller has not acted on yet.
    pub unseen: Vec<String>,
    /// The resources that the user may not list, and whose edits are therefore not checked.
    pub unchecked: BTreeSet<String>,
}

/// What a rollout's state means for the latest edits.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize)]
pub enum Outcome {
    /// They are the stable revision.
    Complete,
    /// The rollout has halted or rolled back, is not ready, or is deleted.
    Failed,
    /// They are on their way, or wait.
    Pending,
    /// The rollout has ended, unless the controller is about to cut a revision from an edit that cannot be checked.
    Unconfirmed,
}

/// Where one cluster stands.
#[derive(Clone, Debug, PartialEq, Serialize)]
pub struct ClusterProgress {
    /// Its name.
    pub cluster: String,
    /// Its stage; empty if it is in none.
    pub stage: String,
    /// The revision that it is rendered from.
    pub revision: i64,
    /// How far it is with the target revision.
    pub state: ClusterState,
    /// What it last reported of the covered objects; `None` if that is not known.
    pub health: Option<String>,
}

/// How far a cluster is with the target revision.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize)]
pub enum ClusterState {
    /// It has the stable revision, and no other is under way.
    Current,
    /// It keeps an earlier revision.
    Held,
    /// It has been given the revision, and is not healthy on it yet.
    Updating,
    /// Its batch is healthy, and must stay so.
    Soaking,
    /// Its batch has passed the soak and the checks.
    Passed,
    /// The revision failed here.
    Failed,
    /// It was passed over, as it is unreachable or suspended.
    Behind,
    /// It can prove nothing, and gets the revision once that is stable.
    Skipped,
}

impl RolloutReport {
    /// `is_quiet` says that the controller has had the time to act on what cannot be checked.
    pub(super) fn new(rollout: &StagedRollout, live: &Live, unseen: &Unseen, is_quiet: bool) -> Self {
        let status = &rollout.status;
        let is_sure = live.unchecked.is_empty() && unseen.possible.is_empty();
        let (outcome, message) = conclude(rollout, &unseen.certain, is_sure, is_quiet);
        let record = status.record(status.target).filter(|_| status.holds_edits());
        let warnings = [STAGES_SKIPPED, OBJECTS_LEFT_OUT].map(|type_| conditions::find(&status.conditions, type_));
        let objects = status.objects.iter().chain(&status.overrides);
        Self {
            summary: RolloutSummary { message, ..RolloutSummary::of(rollout) },
            outcome,
            waiting_for: status.waiting_for.clone(),
            changes: record.map(|record| record.changes.clone()).unwrap_or_default(),
            clusters: clusters(rollout, &live.bindings),
            objects: objects.map(|object| format!("{} {}", object.kind, object.key())).collect(),
            warnings: warnings.iter().flatten().map(|it| format!("{}: {}", it.type_, it.message)).collect(),
            unseen: unseen.certain.clone(),
            unchecked: live.unchecked.clone(),
        }
    }
}

fn conclude(rollout: &StagedRollout, unseen: &[String], is_sure: bool, is_quiet: bool) -> (Outcome, String) {
    let (title, status) = (rollout.title(), &rollout.status);
    if rollout.metadata.is_deleting() {
        let promote = rollout.command("promote");
        let message =
            format!("{title} is being deleted, and stays while it holds edits: revert them, or run {promote}");
        return (Outcome::Failed, if status.holds_edits() { message } else { format!("{title} is being deleted.") });
    }
    let not_ready = Rollouts::not_ready(rollout);
    // A rollout that is not ready may be unable to cut another revision. Before its first, it only waits for templates.
    let is_observed = status.observed_generation == rollout.metadata.generation;
    let awaits_templates = conditions::find(&status.conditions, READY).is_some_and(|it| it.reason == "NothingSelected");
    let is_stuck = not_ready.is_some() && !awaits_templates && is_observed && is_quiet;
    if let Some((first, others)) = unseen.split_first().filter(|_| !is_stuck) {
        let more = if others.is_empty() { String::new() } else { format!(" and {} more", others.len()) };
        let advice = "if that takes more than a few seconds, check that it runs the controller rollout";
        return (Outcome::Pending, format!("Waiting for the manager to see {first}{more}; {advice}."));
    }
    let (outcome, message) = match (not_ready, status.phase) {
        (Some(why), _) => (Outcome::Failed, why),
        (_, Some(Phase::Halted | Phase::RolledBack)) => (Outcome::Failed, status.message.clone()),
        (_, Some(Phase::Complete)) => (Outcome::Complete, status.message.clone()),
        _ => return (Outcome::Pending, status.message.clone()),
    };
    match is_sure || is_quiet {
        true => (outcome, message),
        false => (Outcome::Unconfirmed, "Waiting a few seconds for the manager to see any further edit.".into()),
    }
}

fn clusters(rollout: &StagedRollout, bindings: &[Binding]) -> Vec<ClusterProgress> {
    let status = &rollout.status;
    let is_covered = |it: &&Binding| rollout.covered(&it.spec.resource.gvk(), &it.spec.resource.key()).is_some();
    let bindings: Vec<_> = bindings.iter().filter(is_covered).collect();
    let staged = status.stages.iter().flat_map(|stage| {
        stage.clusters.iter().chain(&stage.skipped).map(|cluster| (cluster.as_str(), stage.name.as_str()))
    });
    let named = status.pins.iter().flat_map(|pin| &pin.clusters).chain(&status.behind).map(String::as_str);
    let others: BTreeSet<_> = named.chain(bindings.iter().flat_map(|it| it.spec.expected_clusters())).collect();
    let mut shown = BTreeSet::new();
    let all = staged.chain(others.into_iter().map(|cluster| (cluster, ""))).filter(|(name, _)| shown.insert(*name));
    let row = |(cluster, stage): (&str, &str)| {
        let (revision, state) = (status.revision_of(cluster), state(status, cluster));
        // In these states a good report may well be about the revision before.
        let is_doubtful = matches!(state, ClusterState::Updating | ClusterState::Failed | ClusterState::Behind);
        let health = health(&bindings, cluster).filter(|health| !(is_doubtful && health == HEALTHY));
        ClusterProgress { cluster: cluster.into(), stage: stage.into(), revision, state, health }
    };
    all.map(row).collect()
}

fn state(status: &RolloutStatus, cluster: &str) -> ClusterState {
    let is_among = |names: &[String]| names.iter().any(|name| name == cluster);
    match status.pin_of(cluster).filter(|pin| pin.revision == status.target) {
        _ if status.failure.as_ref().is_some_and(|failure| failure.cluster == cluster) => ClusterState::Failed,
        _ if is_among(&status.behind) => ClusterState::Behind,
        _ if !status.holds_edits() && status.revision_of(cluster) == status.stable => ClusterState::Current,
        Some(pin) if pin.passed => ClusterState::Passed,
        Some(pin) if pin.healthy_since.is_some() => ClusterState::Soaking,
        Some(_) => ClusterState::Updating,
        None if status.stages.iter().any(|stage| is_among(&stage.skipped)) => ClusterState::Skipped,
        None => ClusterState::Held,
    }
}

/// The first fault that `cluster` reports, or else that it reports none.
fn health(bindings: &[&Binding], cluster: &str) -> Option<String> {
    let mut health = None;
    for binding in bindings {
        let Some(item) = binding.status.aggregated_status.iter().find(|it| it.cluster_name == cluster) else {
            continue;
        };
        let object = format!("{} {}", binding.spec.resource.kind, binding.spec.resource.name);
        match item.health {
            _ if !item.applied && !item.applied_message.is_empty() => {
                return Some(format!("{object}: {}", item.applied_message));
            }
            Some(Health::Unhealthy) => return Some(format!("{object} is not healthy")),
            Some(Health::Healthy) => health = Some(HEALTHY.to_owned()),
            _ => {}
        }
    }
    health
}

#[cfg(test)]
mod tests {
    use serde_json::{Value, json};

    use super::*;

    fn rollout(status: Value) -> StagedRollout {
        serde_json::from_value(json!({"metadata": {"namespace": "a", "name": "web"}, "status": status})).unwrap()
    }

    #[test]
    fn a_phase_is_believed_only_once_the_edits_are_seen() {
        use Outcome::{Complete, Failed, Pending, Unconfirmed};
        let not_ready = json!({"phase": "Waiting", "conditions": [{"type": READY, "status": "False"}]});
        let empty = json!({"conditions": [{"type": READY, "status": "False", "reason": "NothingSelected"}]});
        let edit = ["an edit".to_owned()];
        // Seen; unseen; unseen for long; unchecked; unchecked for long.
        let cases = [
            (&[][..], true, false),
            (&edit, true, false),
            (&edit, true, true),
            (&[], false, false),
            (&[], false, true),
        ];
        for (status, expected) in [
            (json!({"phase": "Complete"}), [Complete, Pending, Pending, Unconfirmed, Complete]),
            (json!({"phase": "Halted"}), [Failed, Pending, Pending, Unconfirmed, Failed]),
            (json!({"phase": "RolledBack"}), [Failed, Pending, Pending, Unconfirmed, Failed]),
            (not_ready, [Failed, Pending, Failed, Unconfirmed, Failed]),
            (empty, [Failed, Pending, Pending, Unconfirmed, Failed]),
            (json!({"phase": "Paused"}), [Pending; 5]),
            (json!({}), [Pending; 5]),
        ] {
            let rollout = rollout(status.clone());
            assert_eq!(
                cases.map(|(unseen, sure, quiet)| conclude(&rollout, unseen, sure, quiet).0),
                expected,
                "{status}"
            );
        }
    }

    #[test]
    fn each_cluster_has_one_row() {
        use ClusterState::{Behind, Held, Passed, Skipped, Soaking, Updating};
        let rollout = rollout(json!({"stable": 1, "target": 3, "behind": ["e"],
            "stages": [{"name": "one", "clusters": ["a"]},
                {"name": "two", "clusters": ["b", "c", "d"], "skipped": ["f"]}],
            "pins": [{"revision": 3, "clusters": ["a"], "passed": true}, {"revision": 3, "clusters": ["c"]},
                {"revision": 3, "clusters": ["b"], "healthySince": "2026-01-01T00:00:00Z"},
                {"revision": 2, "clusters": ["d"], "passed": true}]}));
        let rows: Vec<_> = clusters(&rollout, &[]).into_iter().map(|row| (row.revision, row.state)).collect();
        assert_eq!(rows, [(3, Passed), (3, Soaking), (3, Updating), (2, Held), (1, Skipped), (1, Behind)]);
    }
}
