//! What rollouts mean for the templates that they cover, for `status` and `explain`.

use flotilla_api::{
    Gvk, ObjectKey,
    binding::Binding,
    conditions,
    rollout::{Phase, READY, StagedRollout, WaitReason},
};
use serde::Serialize;

use crate::{Problem, WorkloadState, diagnosis, lists::Lists};

/// The rollouts that the user may list, cluster-scoped ones first.
#[derive(Default)]
pub(crate) struct Rollouts(Vec<StagedRollout>);

/// The state of a rollout, without its clusters.
#[derive(Clone, PartialEq, Serialize)]
pub struct RolloutSummary {
    /// StagedRollout or ClusterStagedRollout.
    pub kind: String,
    /// Empty for a ClusterStagedRollout.
    pub namespace: String,
    /// Its name.
    pub name: String,
    /// The phase in its status.
    pub phase: Option<Phase>,
    /// The revision of every cluster that has no pin.
    pub stable: i64,
    /// The revision that was cut last.
    pub target: i64,
    /// What it waits for, until when, and what to type.
    pub message: String,
}

impl RolloutSummary {
    pub(crate) fn of(rollout: &StagedRollout) -> Self {
        let StagedRollout { metadata, status, .. } = rollout;
        Self {
            kind: StagedRollout::gvk(&metadata.namespace).kind().into(),
            namespace: metadata.namespace.clone(),
            name: metadata.name.clone(),
            phase: status.phase,
            stable: status.stable,
            target: status.target,
            message: status.message.clone(),
        }
    }

    /// Its kind and key.
    pub fn title(&self) -> String {
        format!("{} {}", self.kind, ObjectKey::new(&self.namespace, &self.name))
    }
}

impl Rollouts {
    /// Those that can reach `namespace`, or all if it is empty. What cannot be read is left out.
    pub(crate) async fn read(lists: &mut Lists, namespace: &str) -> Self {
        let mut rollouts = Vec::new();
        for (gvk, namespace) in [(StagedRollout::CLUSTER_GVK, ""), (StagedRollout::GVK, namespace)] {
            let objects = lists.list(&gvk, namespace).await.ok().flatten().unwrap_or_default();
            rollouts.extend(objects.iter().filter_map(|object| object.decode().ok()));
        }
        Self(rollouts)
    }

    pub(crate) fn iter(&self) -> impl Iterator<Item = &StagedRollout> {
        self.0.iter()
    }

    pub(crate) fn covering(&self, gvk: &Gvk, key: &ObjectKey) -> Option<&StagedRollout> {
        self.iter().find(|rollout| rollout.covered(gvk, key).is_some())
    }

    /// The problems of the rollouts that are in `namespace` or cover something there, or else of all.
    pub(crate) fn problems(&self, namespace: Option<&str>) -> impl Iterator<Item = Problem> {
        let concerns = |rollout: &StagedRollout, namespace: &str| {
            rollout.metadata.namespace == namespace || rollout.status.objects.iter().any(|it| it.namespace == namespace)
        };
        self.iter().filter(move |rollout| namespace.is_none_or(|it| concerns(rollout, it))).filter_map(Self::problem)
    }

    /// Why the condition `Ready` is False, if it is.
    pub(crate) fn not_ready(rollout: &StagedRollout) -> Option<String> {
        let ready = conditions::find(&rollout.status.conditions, READY).filter(|ready| !ready.is_true())?;
        Some(format!("{} is not ready: {}", rollout.title(), ready.message))
    }

    /// What is wrong with a rollout that cannot go on without a change.
    pub(crate) fn problem(rollout: &StagedRollout) -> Option<Problem> {
        let (title, status) = (rollout.title(), &rollout.status);
        if let Some(what) = Self::not_ready(rollout) {
            return Some(Problem::new(what, "fix what it names; until then edits are held"));
        }
        let state = match status.phase? {
            Phase::Halted => "has halted",
            Phase::RolledBack => "has rolled back",
            Phase::Waiting if status.waiting_for.as_ref()?.reason == WaitReason::Check => "cannot go on",
            _ => return None,
        };
        let Some(failure) = &status.failure else {
            return Some(Problem::new(format!("{title} {state}: {}", status.message), "fix what it names"));
        };
        let remedy = format!("fix or revert the templates, or try again with `{}`", rollout.command("retry"));
        Some(Problem::new(format!("{title} {state}: {}", failure.message), remedy))
    }

    /// Turns `Healthy` into `Held` for a held cluster. The binding's condition names only the first few of those.
    pub(crate) fn qualify(&self, binding: &Binding, cluster: &str, state: &mut WorkloadState, message: &mut String) {
        let (gvk, key) = (binding.spec.resource.gvk(), binding.spec.resource.key());
        let Some(rollout) = self.covering(&gvk, &key) else { return };
        let revision = rollout.status.revision_of(cluster);
        let is_held = revision != rollout.status.target && rollout.covered(&gvk, &key).is_some_and(|it| it.changed);
        let has_copy = binding.status.aggregated_status.iter().any(|item| item.cluster_name == cluster && item.applied);
        if is_held && (*state == WorkloadState::Healthy || (*state == WorkloadState::Pending && !has_copy)) {
            (*state, *message) =
                (WorkloadState::Held, format!("{} {revision} by {}", diagnosis::HELD, rollout.title()));
        }
    }
}
