//! What a Work and its Cluster say about one member's copy of a template.

use flotilla_api::{
    Condition, ConditionStatus,
    binding::{AggregatedStatusItem, BindingSpec},
    conditions, job,
    policy::ReplicaSchedulingType,
    revision::{self, RenderedFrom},
    work::{self, Health, ManifestStatus, WorkStatus},
};
use flotilla_informer::{DecodeError, Object};
use flotilla_revisions::Stamp;
use flotilla_work::{Head, Outline, conditions::OBSERVED};
use serde_json::Value;

use super::{images, job_shares};

/// The field of a reflected status that names the template generation which the member holds.
pub(crate) const TEMPLATE_GENERATION: &str = "resourceTemplateGeneration";

/// How far a binding's present revision has come, ordered from best to worst.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub(crate) enum Progress {
    Applied,
    /// A rollout holds it back, and the cluster has applied its present share of an earlier revision.
    Held,
    /// Not there yet, and nothing is known to be in the way.
    UnderWay,
    /// Suspended, refused or unreachable.
    Blocked,
}

/// One cluster in which a binding expects a Work.
#[derive(Clone, Debug)]
pub(crate) struct ClusterReport {
    /// The cluster's entry for the binding's `aggregatedStatus`.
    pub(crate) item: AggregatedStatusItem,
    pub(crate) has_work: bool,
    /// False while the cluster is being left. Its Work then stays at the revision that it has.
    pub(crate) is_target: bool,
    pub(crate) reachable: bool,
    pub(crate) progress: Progress,
    /// The template generation from which the Work's manifest was rendered.
    pub(crate) manifest_generation: Option<i64>,
    /// Whether the Work says that the member's own controller has not seen the member's object as it is now.
    is_unobserved: bool,
    /// Why a rollout holds the cluster back, if one does.
    pub(crate) hold: Option<String>,
    /// Whether the member has what a rollout has put into the Work, with the present share of replicas.
    has_staged_share: bool,
    /// The images in the Work, if the member has applied it as it is now.
    pub(crate) applied_images: Option<String>,
    /// Why the copy is unhealthy, if the member knows.
    pub(crate) diagnosis: Option<String>,
}

/// What is asked of one cluster, and whether it answers.
#[derive(Clone, Copy)]
pub(crate) struct Expectation<'a> {
    pub(crate) spec: &'a BindingSpec,
    pub(crate) cluster: &'a str,
    pub(crate) reachable: bool,
    /// The template generation that the binding stands for, where that is certain.
    pub(crate) template_generation: Option<i64>,
}

impl ClusterReport {
    /// Reads `work`, the cluster's Work unless there is none or it is terminating.
    pub(crate) fn new(expected: Expectation<'_>, work: Option<&Object>) -> Result<Self, DecodeError> {
        let Expectation { spec, cluster, reachable, .. } = expected;
        let required = spec.required_by.iter().flat_map(|parent| &parent.clusters);
        let mut member = Self {
            item: AggregatedStatusItem {
                cluster_name: cluster.to_owned(),
                health: Some(Health::Unknown),
                ..AggregatedStatusItem::default()
            },
            has_work: work.is_some(),
            is_target: spec.clusters.iter().chain(required).any(|target| target.name == cluster),
            reachable,
            progress: if reachable { Progress::UnderWay } else { Progress::Blocked },
            manifest_generation: None,
            is_unobserved: false,
            hold: None,
            has_staged_share: false,
            applied_images: None,
            diagnosis: None,
        };
        if let Some(work) = work {
            member.read(expected, work)?;
        }
        Ok(member)
    }

    /// Notes that a rollout keeps the binding's present revision from the cluster, for this reason.
    pub(crate) fn hold_back(&mut self, reason: String) {
        self.hold = Some(reason);
        self.progress = if self.has_staged_share && self.reachable { Progress::Held } else { Progress::Blocked };
    }

    /// Whether the member's own controller is known not to have seen the member's object as it is now.
    ///
    /// Where status is `inline`, the write that reports a generation raises it by one.
    pub(crate) fn controller_lags(&self, inline: bool) -> bool {
        let reflected = self.item.status.as_ref().unwrap_or(&Value::Null);
        let due = generation_in(&reflected["generation"]).map(|generation| generation.saturating_sub(inline.into()));
        self.is_unobserved || is_behind(generation_in(&reflected["observedGeneration"]), due)
    }

    fn read(&mut self, expected: Expectation<'_>, work: &Object) -> Result<(), DecodeError> {
        let (spec, status): (_, WorkStatus) = (Outline::of(work)?, work.status()?);
        let manifest = spec.heads.first();
        let report = manifest.and_then(|manifest| status.manifest_statuses.iter().find(|one| is_about(one, manifest)));
        let reflected = report.and_then(|report| report.status.as_ref()).unwrap_or(&Value::Null);
        let applied = conditions::find(&status.conditions, work::APPLIED);

        self.manifest_generation = manifest.and_then(|manifest| manifest.template_generation);
        self.is_unobserved = conditions::find(&status.conditions, OBSERVED)
            .is_some_and(|observed| observed.status == ConditionStatus::False);
        match applied {
            Some(applied) if applied.is_true() => {
                self.show(expected, report);
                let contest = conditions::find(&status.conditions, work::CONTESTED);
                self.item.applied_message = contest.map(|contest| contest.message.clone()).unwrap_or_default();
            }
            Some(refused) => self.item.applied_message.clone_from(&refused.message),
            None => {}
        }

        let current = applied.filter(|applied| self.concerns_present_work(applied, work, &status, reflected));
        self.applied_images = current.filter(|it| it.is_true() && !spec.is_suspended).map(|_| images::of(work));
        self.diagnosis = conditions::find(&status.conditions, work::DIAGNOSED)
            .filter(|it| it.observed_generation == work.generation() && self.item.health == Some(Health::Unhealthy))
            .map(|diagnosed| diagnosed.message.clone());
        let rendered = self.is_rendered(expected, work);
        if job::is_job(&expected.spec.resource.gvk()) && is_divided(expected.spec) {
            self.show_job_shares(work, &spec.heads, &status, rendered);
        }
        let share = expected.spec.replicas_in(expected.cluster).filter(|_| expected.spec.is_workload()).unwrap_or(0);
        self.has_staged_share =
            current.is_some_and(Condition::is_true) && Stamp::of(work).is_some_and(|it| it.replicas == share);
        let suspended = spec.is_suspended || expected.spec.suspends_dispatching(expected.cluster);
        match current.map(Condition::is_true) {
            Some(true) if rendered => self.progress = Progress::Applied,
            Some(false) if rendered => self.progress = Progress::Blocked,
            _ if suspended => self.progress = Progress::Blocked,
            _ => {}
        }
        if !self.is_target {
            self.progress = if self.item.applied { Progress::Applied } else { Progress::Blocked };
        }
        Ok(())
    }

    /// An unreachable member's last report is not passed on, except where failover reads its state from it.
    fn show(&mut self, expected: Expectation<'_>, report: Option<&ManifestStatus>) {
        self.item.applied = true;
        let Some(report) = report else { return };
        let failover = expected.spec.failover.as_ref().and_then(|failover| failover.cluster.as_ref());
        if self.reachable || failover.is_some_and(|failover| failover.state_preservation.is_some()) {
            self.item.status.clone_from(&report.status);
        }
        if self.reachable {
            self.item.health = report.health.or(Some(Health::Unknown));
        }
    }

    /// Makes the entry stand for all the completions that the cluster has been given.
    fn show_job_shares(&mut self, work: &Object, heads: &[Head], status: &WorkStatus, is_rendered: bool) {
        let Some(shown) = &mut self.item.status else { return };
        let shares = job::recorded_shares(work.annotation(job::SHARES).as_deref()).unwrap_or_default();
        if shares.len() > 1 || shares.iter().any(|share| share.inherited > 0) {
            let report = |head| status.manifest_statuses.iter().find(|one| is_about(one, head))?.status.as_ref();
            let reports = heads.iter().map(|head| report(head).unwrap_or(&Value::Null));
            *shown = job_shares::merge(&Vec::from_iter(shares.into_iter().zip(reports)));
        }
        if !is_rendered && self.is_target {
            job_shares::withhold_completion(shown);
        }
    }

    /// Whether the Work's spec is what the binding asks for now. Karmada's Works do not record that.
    fn is_rendered(&self, expected: Expectation<'_>, work: &Object) -> bool {
        match RenderedFrom::recorded(work.annotation(revision::RENDERED_FROM).as_deref(), work.generation()) {
            Some(rendered) => rendered.digest == revision::binding_digest(expected.spec, expected.cluster),
            None => !is_behind(self.manifest_generation, expected.template_generation),
        }
    }

    /// Karmada's `Applied` names no generation. Then the member's own word decides. Without that it is believed, unless
    /// the Work has been held back since a take-over.
    fn concerns_present_work(
        &self,
        applied: &Condition,
        work: &Object,
        status: &WorkStatus,
        reflected: &Value,
    ) -> bool {
        if applied.observed_generation != 0 {
            return applied.observed_generation == work.generation();
        }
        if !applied.is_true() {
            return true;
        }
        match reflected[TEMPLATE_GENERATION].as_i64().zip(self.manifest_generation) {
            Some((held, wanted)) => held >= wanted,
            None => !self.is_held_back(work, status),
        }
    }

    /// Whether our own delivery has seen the Work's generation and cannot send it. That it can proves nothing: after a
    /// hand-back Karmada leaves `Dispatching` as it is, and takes the generation out of `Applied`.
    fn is_held_back(&self, work: &Object, status: &WorkStatus) -> bool {
        let dispatching = conditions::find(&status.conditions, work::DISPATCHING);
        let seen = dispatching.filter(|dispatching| dispatching.observed_generation == work.generation());
        seen.is_some_and(|dispatching| !dispatching.is_true() || !self.reachable)
    }
}

pub(crate) fn is_divided(spec: &BindingSpec) -> bool {
    spec.placement.as_ref().is_some_and(|placement| placement.scheduling_type() == ReplicaSchedulingType::Divided)
}

/// A generation, also where an API spells it as a string.
pub(crate) fn generation_in(value: &Value) -> Option<i64> {
    value.as_i64().or_else(|| value.as_str()?.parse().ok())
}

/// Whether both generations are known and the first is the older.
fn is_behind(generation: Option<i64>, other: Option<i64>) -> bool {
    generation.zip(other).is_some_and(|(generation, other)| generation < other)
}

fn is_about(report: &ManifestStatus, manifest: &Head) -> bool {
    let id = &report.identifier;
    id.kind == manifest.kind && id.namespace == manifest.namespace && id.name == manifest.name
}
