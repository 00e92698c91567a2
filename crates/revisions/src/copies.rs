//! How far each cluster has come with one template of a revision. Only the Work tells, and old status never counts.

#[cfg(test)]
mod tests;

use std::collections::BTreeMap;

use flotilla_api::{
    Condition, ConditionStatus, Gvk, Time,
    binding::{Binding, RENDERED},
    conditions, keys,
    rollout::{CoveredObject, RolloutStatus},
    work::{APPLIED, Health, Work, WorkStatus},
};
use flotilla_hub::{Bindings, Cached, Works};
use flotilla_informer::DecodeError;
use flotilla_interpreter::{can_finish, job_failure};
use flotilla_work::{Outline, conditions::OBSERVED};
use serde_json::Value;

use crate::{Entry, Stamp, is_forward_only};

const DEADLINE_EXCEEDED: &str = "ProgressDeadlineExceeded";

/// A template in one cluster that should have it.
#[derive(Clone)]
pub struct TemplateCopy {
    /// The template's kind.
    pub gvk: Gvk,
    /// The cluster's share of replicas, if the template is a workload that counts them.
    pub replicas: Option<i32>,
    /// Whether a policy holds changes back.
    pub is_suspended: bool,
    /// The binding's condition `Rendered`, while it is false.
    render_failure: Option<Condition>,
    /// Its Works in the cluster. There are two while an override renames the object.
    works: Vec<Cached<Work>>,
}

/// The state of a [`TemplateCopy`] against what a revision asks for.
#[derive(Clone, Debug, PartialEq, Eq)]
pub enum Progress {
    /// The member does not have the content yet, or still has an object that the revision lacks.
    Pending,
    /// The content cannot be rendered or applied.
    Refused {
        /// When that began.
        since: Time,
        /// Why.
        message: String,
    },
    /// The member has the content, and it does not work or not yet.
    Unhealthy,
    /// The member has given up on the content.
    Failed {
        /// The cause in one word.
        reason: &'static str,
        /// The cause.
        message: String,
    },
    /// The member has the content, and it works.
    Healthy,
}

/// The copies of `template` by cluster.
pub fn copies(
    bindings: &Bindings,
    works: &Works,
    template: &CoveredObject,
) -> Result<BTreeMap<String, TemplateCopy>, DecodeError> {
    let mut copies = BTreeMap::new();
    let mut all_works = Vec::new();
    for stored in bindings.owning(&template.gvk(), &template.key()) {
        let (mut binding, works): (Binding, _) = (stored.read()?, works.of_binding(stored.key(), None));
        binding.spec.keep_clusters_at_zero(works.iter().filter(|it| !it.is_deleting()).filter_map(Cached::cluster));
        binding.spec.keep_replicas(binding.metadata.annotation(keys::KEPT_REPLICAS));
        let required = binding.spec.required_by.iter().flat_map(|parent| &parent.clusters);
        for target in binding.spec.clusters.iter().chain(required) {
            copies.entry(target.name.clone()).or_insert_with(|| TemplateCopy {
                gvk: template.gvk(),
                replicas: binding.spec.is_workload().then_some(target.replicas),
                is_suspended: binding.suspends_dispatching(&target.name),
                render_failure: conditions::find(&binding.status.conditions, RENDERED).cloned(),
                works: Vec::new(),
            });
        }
        all_works.extend(works);
    }
    for work in all_works.into_iter().filter(|work| work.label(keys::LEFT_BEHIND).is_none()) {
        if let Some(copy) = work.cluster().and_then(|cluster| copies.get_mut(cluster)) {
            copy.works.push(work);
        }
    }
    Ok(copies)
}

impl TemplateCopy {
    /// Compares the copy with `entry`, which is what the revision `number` of a rollout with `status` has for it.
    pub fn progress(&self, entry: Option<&Entry>, number: i64, status: &RolloutStatus) -> Progress {
        let live = self.works.iter().filter(|work| !work.is_deleting());
        let mut stamped = live.filter_map(|work| Some((work, Stamp::of(work)?)));
        let Some(entry) = entry else {
            let stays = stamped.next().is_some() && !is_forward_only(&self.gvk);
            return if stays { Progress::Pending } else { Progress::Healthy };
        };
        if entry.template.is_none() {
            return Progress::Healthy;
        }
        for (work, stamp) in stamped {
            if stamp.hash == entry.hash {
                return self.progress_of(work, stamp, number).unwrap_or(Progress::Pending);
            }
            if stamp.stays_ahead(&self.gvk, number, status) {
                return Progress::Healthy;
            }
        }
        self.render_failure.as_ref().map_or(Progress::Pending, refusal)
    }

    /// `None` while the status is not about the Work's present content.
    fn progress_of(&self, work: &Cached<Work>, stamp: Stamp, number: i64) -> Option<Progress> {
        let status: WorkStatus = work.status().ok()?;
        let applied = conditions::find(&status.conditions, APPLIED)?;
        // `karmada-agent` names no generation.
        if ![0, work.generation()].contains(&applied.observed_generation)
            || stamp.replicas != self.replicas.unwrap_or(0)
        {
            return None;
        }
        if !applied.is_true() {
            return Some(refusal(applied));
        }
        let reflected = status.manifest_statuses.first().and_then(|it| it.status.as_ref()).unwrap_or(&Value::Null);
        let wanted = Outline::of(work).ok()?.heads.first()?.template_generation;
        let is_other = wanted.zip(reflected["resourceTemplateGeneration"].as_i64()).is_some_and(|(a, b)| a != b);
        let generation = reflected["generation"].as_i64();
        if is_other || (stamp.revision == number && generation == Some(stamp.member_generation)) {
            return None;
        }

        let lags = generation.zip(reflected["observedGeneration"].as_i64()).is_some_and(|(is, seen)| seen < is);
        if lags || conditions::find(&status.conditions, OBSERVED).is_some_and(|it| it.status == ConditionStatus::False)
        {
            return Some(Progress::Unhealthy);
        }
        if let Some(message) = job_failure(&self.gvk, reflected) {
            return Some(Progress::Failed { reason: "JobFailed", message });
        }
        // A later revision may cure it without changing it, by way of its config.
        if stamp.revision == number && condition(reflected, "Progressing")["reason"] == DEADLINE_EXCEEDED {
            return Some(Progress::Failed {
                reason: DEADLINE_EXCEEDED,
                message: "it has exceeded its progress deadline".into(),
            });
        }
        let reports = &status.manifest_statuses;
        let is_healthy = !reports.is_empty() && reports.iter().all(|it| it.health == Some(Health::Healthy));
        Some(if is_healthy && self.has_ended(reflected) { Progress::Healthy } else { Progress::Unhealthy })
    }

    /// What health does not tell. A running Job is healthy, and so under `karmada-agent` is a Deployment whose old pods
    /// make up for new ones that do not start.
    fn has_ended(&self, reflected: &Value) -> bool {
        let count = |field: &str| reflected[field].as_i64().unwrap_or(0);
        match (self.gvk.group(), self.gvk.kind()) {
            ("apps", "Deployment") => count("replicas") <= count("updatedReplicas"),
            ("batch", "Job") => condition(reflected, "Complete")["status"] == "True",
            _ => true,
        }
    }

    /// Whether the copy runs pods. One that counts no replicas is taken to, if its kind is a DaemonSet.
    pub fn has_pods(&self) -> bool {
        self.replicas.map_or(self.gvk.kind() == "DaemonSet", |replicas| replicas > 0)
    }

    /// Whether the health of this kind depends on more than its content, as an Ingress's does on its controller.
    fn needs_only_applying(&self) -> bool {
        let kind = (self.gvk.group(), self.gvk.kind());
        matches!(kind, ("", "Service") | ("networking.k8s.io", "Ingress") | ("policy", "PodDisruptionBudget"))
            || self.gvk.holds_data()
    }

    /// `progress` as a gate sees it. An object that the revision does not change, and that is a job or runs no pods,
    /// may have been broken before, and holds nothing up.
    pub fn lenient(&self, progress: Progress, is_changed: bool) -> Progress {
        match progress {
            Progress::Unhealthy if self.needs_only_applying() => Progress::Healthy,
            Progress::Pending => Progress::Pending,
            _ if !is_changed && (!self.has_pods() || can_finish(&self.gvk)) => Progress::Healthy,
            progress => progress,
        }
    }
}

fn condition<'a>(status: &'a Value, type_: &str) -> &'a Value {
    status["conditions"].as_array().into_iter().flatten().find(|it| it["type"] == type_).unwrap_or(&Value::Null)
}

fn refusal(condition: &Condition) -> Progress {
    Progress::Refused { since: condition.last_transition_time, message: condition.message.clone() }
}
