//! The state of a binding, and the status that says so.

use std::collections::{BTreeMap, HashMap};

use flotilla_api::{
    Condition, ConditionStatus, Gvk, Time,
    binding::{BindingSpec, BindingStatus, FULLY_APPLIED, HELD_BY_ROLLOUT, NOT_PLACED, NOT_READY, RENDERED, SCHEDULED},
    conditions, keys,
    revision::{self, TemplateRevision},
    work::{Health, Work},
};
use flotilla_hub::Cached;
use flotilla_informer::{DecodeError, Object};
use flotilla_interpreter::job_failure;

use super::{
    cluster::{ClusterReport, Expectation, Progress, is_divided},
    details,
    staged::StagedEdit,
};

const DEFAULT_SCHEDULER: &str = "default-scheduler";
const NOT_APPLIED: &str = "Failed to apply all works";
const SEE_DETAILS: &str = "see status.aggregatedStatus for details";

/// A binding with the state of every cluster in which it expects a Work.
#[derive(Debug)]
pub(crate) struct BindingState {
    generation: i64,
    stored: BindingStatus,
    has_placement: bool,
    /// Whether each cluster gets all of the template's replicas.
    pub(crate) is_duplicated: bool,
    /// How far scheduling and rendering have come.
    preparation: Progress,
    /// The template content that the binding stands for. Karmada's detector records none.
    pub(crate) revision: Option<TemplateRevision>,
    /// Sorted by cluster.
    members: Vec<ClusterReport>,
    /// Whether a rollout is changing the template, or has failed to.
    pub(crate) is_staged: bool,
    /// Why that rollout has failed.
    pub(crate) rollout_failure: Option<String>,
}

impl BindingState {
    /// `works` carry the binding's id. `template_generation` is the one that the binding stands for, if that is certain.
    pub(crate) fn of(
        binding: &Object,
        spec: &BindingSpec,
        works: &[Cached<Work>],
        unreachable: &[&str],
        template_generation: Option<i64>,
    ) -> Result<Self, DecodeError> {
        let live = works.iter().filter(|work| !work.is_deleting());
        let by_cluster: HashMap<&str, &Object> = live.filter_map(|work| Some((work.cluster()?, &***work))).collect();
        let members = spec.expected_clusters().into_iter().map(|cluster| {
            let expected =
                Expectation { spec, cluster, reachable: !unreachable.contains(&cluster), template_generation };
            ClusterReport::new(expected, by_cluster.get(cluster).copied())
        });

        let stored: BindingStatus = binding.status()?;
        let annotation = binding.annotation(revision::TEMPLATE_REVISION);
        Ok(Self {
            generation: binding.generation(),
            has_placement: spec.placement.is_some(),
            is_duplicated: !is_divided(spec),
            preparation: preparation(binding, spec, &stored),
            revision: TemplateRevision::recorded(annotation.as_deref(), &spec.resource.resource_version),
            members: members.collect::<Result<_, _>>()?,
            is_staged: false,
            rollout_failure: None,
            stored,
        })
    }

    /// Takes a rollout into account: the Works that it holds back are not late.
    pub(crate) fn stage(&mut self, edit: StagedEdit<'_>) {
        self.is_staged = true;
        self.rollout_failure = self.revision.as_ref().and_then(|revision| edit.failure(revision));
        for member in self.members.iter_mut().filter(|member| member.is_target) {
            edit.hold(&member.item.cluster_name).into_iter().for_each(|reason| member.hold_back(reason));
        }
    }

    /// The members whose status is aggregated: not those that are being left.
    pub(crate) fn targets(&self) -> impl Iterator<Item = &ClusterReport> {
        self.members.iter().filter(|member| member.is_target)
    }

    /// Whether every target has the binding's present revision. With no target, whether the scheduler wants none.
    pub(crate) fn has_reached_targets(&self) -> bool {
        let wants_none = || conditions::is_true(&self.stored.conditions, SCHEDULED);
        self.preparation == Progress::Applied
            && self.targets().all(|target| target.progress == Progress::Applied)
            && (self.targets().next().is_some() || wants_none())
    }

    /// Whether the template should be somewhere and is not. A dependency that nothing needs any more should not, and
    /// a rollout has metrics of its own.
    pub(crate) fn is_outstanding(&self) -> bool {
        (self.has_placement || !self.members.is_empty()) && !self.has_reached_targets() && !self.is_staged
    }

    /// Whether a cluster that should run the template reports its copy as unhealthy, or as a failed job of `kind`.
    pub(crate) fn is_unhealthy(&self, kind: &Gvk) -> bool {
        let has_failed = |status| job_failure(kind, status).is_some();
        let mut items = self.targets().map(|target| &target.item);
        items.any(|item| item.health == Some(Health::Unhealthy) || item.status.as_ref().is_some_and(has_failed))
    }

    /// Whether the binding makes no claim yet that waiting would leave out of date.
    pub(crate) fn is_unreported(&self) -> bool {
        conditions::find(&self.stored.conditions, FULLY_APPLIED).is_none()
    }

    /// Whether a report would most likely be overtaken at once, because a new revision is simply on its way.
    pub(crate) fn is_worth_waiting(&self) -> bool {
        let awaits_dependant = self.is_unreported() && !self.has_placement && self.members.is_empty();
        let reported = conditions::find(&self.stored.conditions, FULLY_APPLIED);
        // To the clusters of a rollout's next batch the revision is new too.
        let is_news =
            reported.is_none_or(|it| it.observed_generation != self.generation || it.reason == HELD_BY_ROLLOUT);
        let under_way = self.progress() == Progress::UnderWay && self.members.iter().all(|member| member.reachable);
        awaits_dependant || (is_news && under_way)
    }

    /// The status to write, or `None` if the stored one is right.
    pub(crate) fn plan(&self, now: Time) -> Option<BindingStatus> {
        let mut status = self.stored.clone();
        let with_work = self.members.iter().filter(|member| member.has_work);
        status.aggregated_status = with_work.map(|member| member.item.clone()).collect();
        conditions::set(&mut status.conditions, self.fully_applied().observing(self.generation), now);
        if status != self.stored || details::are_due(&self.stored, &self.members) {
            details::set(&mut status, &self.members, self.generation, now);
        }
        (status != self.stored).then_some(status)
    }

    fn fully_applied(&self) -> Condition {
        if self.progress() == Progress::Applied && !self.members.is_empty() {
            Condition::new(FULLY_APPLIED, true, "FullyAppliedSuccess", "All works have been successfully applied")
        } else {
            let reason = if self.progress() == Progress::Held { HELD_BY_ROLLOUT } else { "FullyAppliedFailed" };
            Condition::new(FULLY_APPLIED, false, reason, self.why_not_applied())
        }
    }

    /// Karmada's message where `aggregatedStatus` does hold details, and the causes that it does not hold.
    fn why_not_applied(&self) -> String {
        let failure =
            |kind| conditions::find(&self.stored.conditions, kind).filter(|it| it.status == ConditionStatus::False);
        let mut causes: Vec<_> =
            [SCHEDULED, RENDERED].into_iter().filter_map(failure).map(|it| it.message.clone()).collect();
        let mut clusters_by_cause = BTreeMap::<_, Vec<_>>::new();
        for member in self.members.iter().filter(|member| member.progress != Progress::Applied) {
            let cause = match member.progress {
                _ if !member.reachable => NOT_READY,
                _ if !member.item.applied && !member.item.applied_message.is_empty() => continue,
                _ if let Some(hold) = &member.hold => hold,
                Progress::Blocked if member.is_target => "dispatching is suspended",
                _ if causes.is_empty() => "the latest revision has not been applied yet",
                _ => continue,
            };
            clusters_by_cause.entry(cause).or_default().push(member.item.cluster_name.as_str());
        }
        causes
            .extend(clusters_by_cause.iter().map(|(cause, clusters)| format!("for {}: {cause}", clusters.join(", "))));
        let has_details = self.members.iter().any(|it| !it.item.applied && !it.item.applied_message.is_empty());
        match (has_details, causes.join("; ")) {
            (true, causes) if causes.is_empty() => format!("{NOT_APPLIED}, {SEE_DETAILS}"),
            (true, causes) => format!("{NOT_APPLIED}, {SEE_DETAILS}; {causes}"),
            (false, causes) if !causes.is_empty() => format!("{NOT_APPLIED}: {causes}"),
            _ if self.preparation == Progress::Applied => format!("{NOT_APPLIED}: no cluster is to have the object"),
            _ => format!("{NOT_APPLIED}: {NOT_PLACED}"),
        }
    }

    fn progress(&self) -> Progress {
        self.members.iter().map(|member| member.progress).fold(self.preparation, Progress::max)
    }
}

/// Until the scheduler has seen this generation, `spec.clusters` may hold the replicas of an earlier one.
fn preparation(binding: &Object, spec: &BindingSpec, status: &BindingStatus) -> Progress {
    let failed = |kind| conditions::find(&status.conditions, kind).is_some_and(|c| c.status == ConditionStatus::False);
    if failed(RENDERED) {
        Progress::Blocked
    } else if !has_scheduler(binding, spec, status) || status.scheduler_observed_generation >= binding.generation() {
        Progress::Applied
    } else if failed(SCHEDULED) || spec.suspends_scheduling() {
        Progress::Blocked
    } else {
        Progress::UnderWay
    }
}

/// Whether some scheduler will record that it has seen each generation. A third party's may only set the clusters.
fn has_scheduler(binding: &Object, spec: &BindingSpec, status: &BindingStatus) -> bool {
    let claims = [keys::POLICY_ID, keys::CLUSTER_POLICY_ID, keys::BINDING_MANAGED_BY];
    let claimed = claims.iter().any(|key| binding.label(key).is_some_and(|value| !value.is_empty()));
    let third_party = !matches!(spec.scheduler_name.as_str(), "" | DEFAULT_SCHEDULER);
    let records_nothing = third_party && status.scheduler_observed_generation == 0 && !spec.clusters.is_empty();
    spec.placement.is_some() && claimed && !records_nothing
}
