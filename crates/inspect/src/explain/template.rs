//! What happens to one template: policy, placement, overrides and each member's state.

use std::collections::BTreeMap;

use anyhow::Result;
use flotilla_api::{
    ClusterLimit,
    binding::Binding,
    cluster::Cluster,
    policy::PropagationPolicy,
    revision::{TEMPLATE_REVISION, TemplateRevision},
};
use flotilla_detector::{Explanation, Template};
use flotilla_informer::{ListOptions, Object};
use flotilla_runtime::Settings;
use serde::Serialize;

use super::{
    dependencies::{self, Dependency},
    events::warnings,
    matcher::{PolicyMatcher, is_namespace, policy_name, selected_by},
    member_copy::MemberCopy,
    members::Surroundings,
    placement,
};
use crate::{
    HubReader, NotSeen, Problem, WorkloadState,
    autoscaling::{self, Autoscaler},
    cluster_limits, diagnosis,
    leader::ManagerState,
    lists::Lists,
    not_seen,
    reader::decode_all,
    rollout::{RolloutSummary, Rollouts},
    services::{self, Sharing},
};

/// Reasons of Events whose cause a binding's status shows for as long as it lasts.
const SHOWN_IN_STATUS: [&str; 6] = [
    "EvictWorkloadFromClusterFailed",
    "WaitingForFinalizers",
    "ScheduleBindingFailed",
    "SyncFailed",
    "SyncWorkFailed",
    "ApplyOverridePolicyFailed",
];

/// Why a template is where it is.
#[derive(Default, Serialize)]
#[serde(rename_all = "camelCase")]
pub struct TemplateReport {
    /// Its kind and key.
    pub template: String,
    /// The policy that holds it.
    pub policy: Option<String>,
    /// How that policy selects it: by `namespace`, `kind`, `release`, `labels` or `name`.
    pub selected_by: Option<&'static str>,
    /// Why each other policy does not hold it.
    pub other_policies: BTreeMap<String, String>,
    /// Its binding's kind and name.
    pub binding: Option<String>,
    /// Whether the binding lacks a change of the policy, so that the placement shown is an earlier one.
    pub policy_change_pending: bool,
    /// The bindings of the workloads that it follows as a dependency.
    pub required_by: Vec<String>,
    /// The rollout that stages its edits.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub rollout: Option<RolloutSummary>,
    /// Its copies.
    pub members: Vec<MemberCopy>,
    /// Why each other cluster does not get it.
    pub other_clusters: BTreeMap<String, String>,
    /// Why it has moved, is moving, or is about to.
    pub moves: Vec<String>,
    /// The objects that it refers to.
    pub dependencies: Vec<Dependency>,
    /// The objects that set its replicas.
    #[serde(skip_serializing_if = "Vec::is_empty")]
    pub autoscalers: Vec<Autoscaler>,
    /// How its endpoints pass between clusters.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub endpoints: Option<Sharing>,
    /// What is wrong.
    pub problems: Vec<Problem>,
    /// The label selector for the clusters to which its namespace is limited.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub limit: Option<String>,
    /// What the user may not read.
    #[serde(skip_serializing_if = "NotSeen::is_empty")]
    pub not_seen: NotSeen,
}

pub(super) async fn explain(hub: &HubReader, settings: &Settings, template: &Object) -> Result<TemplateReport> {
    let namespace = template.namespace();
    let mut report = TemplateReport { template: template.to_string(), ..TemplateReport::default() };
    let not_seen = &mut report.not_seen;
    let own_namespace = (!namespace.is_empty()).then(|| ListOptions::all().in_namespace(namespace));
    let matcher = PolicyMatcher::read(hub, settings, own_namespace, not_seen).await?;
    let mut choice = flotilla_detector::explain(&Template::read(template)?, &matcher.policies, &matcher);
    let binding = match hub.binding_of(template).await {
        found if is_namespace(template) => not_seen.unless_forbidden(found, not_seen::BINDINGS)?.flatten(),
        found => found?,
    };
    let binding = binding.map(diagnosis::with_clusters_at_zero);
    let objects = hub.list_raw(&Cluster::GVK, &ListOptions::all()).await;
    let objects = not_seen.unless_forbidden(objects, not_seen::CLUSTERS)?;
    let clusters = objects.as_deref().map(decode_all::<Cluster>).transpose()?;
    let limits = cluster_limits::read(hub, Some(ClusterLimit::namespace_of(template.gvk(), template.key()))).await;
    let limits = not_seen.unless_forbidden(limits, not_seen::NAMESPACES)?;
    let limit = limits.iter().flatten().next();
    let around = Surroundings { hub, settings, objects: objects.as_deref(), clusters: clusters.as_deref(), limit };

    report.limit = limit.and_then(|limit| limit.selector.as_ref().ok()).map(ToString::to_string);
    report.problems.extend(limit.and_then(cluster_limits::problem));
    match services::claimant(template).or_else(|| matcher.unseen_holder(template)) {
        Some(holder) => (report.policy, choice.winner) = (Some(holder), None),
        None => report.add_choice(&choice, &matcher, template, binding.as_ref()),
    }
    let mut awaits_detector = binding.is_none() && choice.winner.is_some();
    if let Some(binding) = &binding {
        if let Some(winner) = choice.winner.as_ref().filter(|winner| winner.blocked_reason.is_none()) {
            let gvk = PropagationPolicy::gvk(winner.policy.namespace());
            let mut policy = hub.get::<PropagationPolicy>(&gvk, &winner.policy).await?;
            if let Some(wanted) = policy.as_mut().map(|policy| &mut policy.spec.placement) {
                match limit {
                    Some(limit) if limit.selector.is_ok() => limit.narrow(wanted),
                    None if limits.is_some() => {}
                    // What the limit makes of the policy's placement is not known.
                    _ => *wanted = binding.spec.placement.clone().unwrap_or_default(),
                }
            }
            let pending = policy.and_then(|policy| placement::pending_change(&policy.spec, &binding.spec));
            report.policy_change_pending = pending.is_some();
            awaits_detector |= pending.is_some();
            report.problems.extend(pending);
        }
        let mut lists = Lists::once(hub);
        let rollouts = Rollouts::read(&mut lists, namespace).await;
        lists.note_forbidden(&mut report.not_seen, "the state of those rollouts");
        report.add_placement(around, binding, &rollouts).await?;
        report.add_pinned_images(around.clusters, &matcher, template, binding)?;
        if let Some(rollout) = rollouts.covering(template.gvk(), template.key()) {
            report.rollout = Some(RolloutSummary::of(rollout));
            report.members.iter_mut().for_each(|it| it.revision = Some(rollout.status.revision_of(&it.cluster)));
            report.problems.extend(Rollouts::problem(rollout));
        }
        if choice.winner.is_some() && binding.refused_edit().is_none() && has_pending_edit(template, binding)? {
            awaits_detector = true;
            let what = "its latest edit has not reached its binding";
            report.problems.push(Problem::new(what, WorkloadState::Pending.remedy()));
        }
        report.dependencies = dependencies::read(hub, binding).await;
        report.problems.extend(report.dependencies.iter().filter_map(Dependency::problem));
        report.add_dependencies_copies(around.clusters);
    }
    report.add_related(around, &matcher, template, binding.as_ref()).await?;
    let joined = around.clusters.map(crate::cluster_names::of);
    report.endpoints = services::read(hub, template, joined.as_deref(), &mut report.not_seen).await;
    report.problems.extend(report.endpoints.iter().flat_map(|it| it.problems.clone()));
    report.autoscalers = autoscaling::read(hub, template).await;
    report.problems.extend(report.autoscalers.iter().flat_map(|it| it.problems.clone()));
    report.problems.extend(crate::hub_webhooks::problem_of(hub, template).await);
    report.problems.extend(crate::hub_extensions::problem_of(template));
    // Events outlive their causes, so they are read only when something is wrong, and only for causes not shown elsewhere.
    if !report.problems.is_empty() {
        let mut ignored = SHOWN_IN_STATUS.to_vec();
        ignored.extend((!awaits_detector).then_some("ApplyPolicyFailed"));
        report.problems.extend(warnings(hub, template, &ignored).await);
    }
    let leader = ManagerState::find(hub).await;
    report.members.iter_mut().for_each(|member| leader.qualify(&mut member.state, &mut member.message));
    report.problems.splice(..0, leader.problem(&mut report.not_seen));
    Ok(report)
}

fn has_pending_edit(template: &Object, binding: &Binding) -> Result<bool> {
    let annotation = binding.metadata.annotation(TEMPLATE_REVISION);
    let recorded = TemplateRevision::recorded(annotation, &binding.spec.resource.resource_version);
    let Some(recorded) = recorded else { return Ok(false) };
    Ok(recorded.authored != TemplateRevision::of(&template.to_value()?, true).authored)
}

impl TemplateReport {
    fn add_choice(
        &mut self,
        choice: &Explanation,
        matcher: &PolicyMatcher<'_>,
        template: &Object,
        binding: Option<&Binding>,
    ) {
        self.policy = choice.winner.as_ref().map(|winner| policy_name(&winner.policy));
        self.selected_by = choice.winner.as_ref().map(|winner| selected_by(winner.rank));
        self.other_policies = choice.losers.iter().map(|(key, loss)| (policy_name(key), loss.to_string())).collect();
        let is_dependency = binding.is_some_and(|binding| !binding.spec.required_by.is_empty());
        let write_policy = "write a policy that selects it, or fix one that is listed above";
        self.problems.extend(match (&choice.winner, binding) {
            (Some(winner), _) if let Some(reason) = &winner.blocked_reason => {
                Some(Problem::new(format!("it is not propagated: {reason}"), "remove that obstacle"))
            }
            (Some(_), None) => Some(Problem::new(
                "it has no binding yet",
                "check that the manager runs; if the policy is Lazy, edit the template",
            )),
            (None, None) if let Some(exclusion) = matcher.exclusion(template) => Some(exclusion),
            (None, _) if is_dependency || is_namespace(template) => None,
            (None, Some(_)) => Some(Problem::new("no policy selects it, so its edits do not flow", write_policy)),
            (None, None) => Some(Problem::new("no policy selects it", write_policy)),
            (Some(_), Some(_)) => None,
        });
    }
}
