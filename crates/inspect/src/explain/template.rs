//! What happens to one template: policy, placement, overrides and each member's state.

use std::collections::BTreeMap;

use anyhow::Result;
use flotilla_api::{
    ObjectKey,
    binding::Binding,
    cluster::Cluster,
    keys, names,
    policy::PropagationPolicy,
    revision::{TEMPLATE_REVISION, TemplateRevision},
    work::Work,
};
use flotilla_detector::{Explanation, Template};
use flotilla_informer::{ListOptions, Object};
use flotilla_membership::is_namespace_synced;
use flotilla_placement::Options;
use flotilla_runtime::Settings;
use serde::Serialize;

use super::{
    dependencies::{self, Dependency},
    events::warnings,
    matcher::{PolicyMatcher, is_namespace, policy_name, selected_by},
    member_copy::MemberCopy,
    placement,
};
use crate::{
    HubReader, Problem, WorkloadState, cluster_names, diagnosis, held_deletions, leader::ManagerState, left_behind,
    namespaces, problem::by_cause, reader::decode_all,
};

/// Reasons of Events whose cause a binding's status shows for as long as it lasts.
const SHOWN_IN_STATUS: [&str; 5] =
    ["WaitingForFinalizers", "ScheduleBindingFailed", "SyncFailed", "SyncWorkFailed", "ApplyOverridePolicyFailed"];

/// Why a template is where it is.
#[derive(Default, Serialize)]
#[serde(rename_all = "camelCase")]
pub struct TemplateReport {
    /// Its kind and key.
    pub template: String,
    /// The policy that holds it.
    pub policy: Option<String>,
    /// How that policy selects it: by `kind`, `labels` or `name`.
    pub selected_by: Option<&'static str>,
    /// Why each other policy does not hold it.
    pub other_policies: BTreeMap<String, String>,
    /// Its binding's kind and name.
    pub binding: Option<String>,
    /// Whether the binding lacks a change of the policy, so that the placement shown is an earlier one.
    pub policy_change_pending: bool,
    /// The bindings of the workloads that it follows as a dependency.
    pub required_by: Vec<String>,
    /// Its copies.
    pub members: Vec<MemberCopy>,
    /// Why each other cluster does not get it.
    pub other_clusters: BTreeMap<String, String>,
    /// The objects that it refers to.
    pub dependencies: Vec<Dependency>,
    /// What is wrong.
    pub problems: Vec<Problem>,
    /// Why the Works cannot be read, in which case no overrides are listed.
    #[serde(skip)]
    pub works_error: Option<String>,
}

pub(super) async fn explain(hub: &HubReader, settings: &Settings, template: &Object) -> Result<TemplateReport> {
    let namespace = template.namespace();
    let own_namespace = (!namespace.is_empty()).then(|| ListOptions::all().in_namespace(namespace));
    let matcher = PolicyMatcher::read(hub, settings, own_namespace).await?;
    let choice = flotilla_detector::explain(&Template::read(template)?, &matcher.policies, &matcher);
    let binding = find_binding(hub, template).await?;

    let mut report = TemplateReport { template: template.to_string(), ..TemplateReport::default() };
    report.add_choice(&choice, &matcher, template, binding.as_ref());
    let mut awaits_detector = binding.is_none() && choice.winner.is_some();
    if let Some(binding) = &binding {
        if let Some(winner) = choice.winner.as_ref().filter(|winner| winner.blocked_reason.is_none()) {
            let gvk = PropagationPolicy::gvk(winner.policy.namespace());
            let policy = hub.get::<PropagationPolicy>(&gvk, &winner.policy).await?;
            let pending = policy.and_then(|policy| placement::pending_change(&policy.spec, &binding.spec));
            report.policy_change_pending = pending.is_some();
            awaits_detector |= pending.is_some();
            report.problems.extend(pending);
        }
        report.add_placement(hub, settings, binding).await?;
        if choice.winner.is_some() && has_pending_edit(template, binding)? {
            awaits_detector = true;
            let what = "its latest edit has not reached its binding";
            report.problems.push(Problem::new(what, WorkloadState::Pending.remedy()));
        }
        report.dependencies = dependencies::read(hub, binding).await;
        report.problems.extend(report.dependencies.iter().filter_map(Dependency::problem));
        report.add_dependencies_copies(hub).await?;
    }
    report.add_related(hub, &matcher, template, binding.as_ref()).await?;
    // Events outlive their causes, so they are read only when something is wrong, and only for causes not shown elsewhere.
    if !report.problems.is_empty() {
        let mut ignored = SHOWN_IN_STATUS.to_vec();
        ignored.extend((!awaits_detector).then_some("ApplyPolicyFailed"));
        report.problems.extend(warnings(hub, template, &ignored).await);
    }
    let leader = ManagerState::find(hub).await;
    report.members.iter_mut().for_each(|member| leader.qualify(&mut member.state, &mut member.message));
    report.problems.splice(..0, leader.problem());
    Ok(report)
}

async fn find_binding(hub: &HubReader, template: &Object) -> Result<Option<Binding>> {
    let (gvk, key) = (template.gvk(), template.key());
    for name in [names::binding(gvk, key), names::alternative_binding(gvk, key)] {
        let found = hub.get::<Binding>(&Binding::gvk(key.namespace()), &ObjectKey::new(key.namespace(), &name)).await?;
        if let Some(binding) = found.filter(|binding| binding.spec.resource.uid == template.uid()) {
            return Ok(Some(diagnosis::with_clusters_at_zero(binding)));
        }
    }
    Ok(None)
}

fn has_pending_edit(template: &Object, binding: &Binding) -> Result<bool> {
    let annotation = binding.metadata.annotation(TEMPLATE_REVISION);
    let recorded = TemplateRevision::recorded(annotation, &binding.spec.resource.resource_version);
    let Some(recorded) = recorded else { return Ok(false) };
    Ok(recorded.authored != TemplateRevision::of(&template.to_value()?, true).authored)
}

impl TemplateReport {
    async fn add_dependencies_copies(&mut self, hub: &HubReader) -> Result<()> {
        let mut clusters = hub.clusters().await?;
        clusters
            .retain(|it| self.members.iter().any(|copy| copy.cluster == it.metadata.name && !copy.state.is_problem()));
        let problems = clusters.iter().flat_map(|cluster| {
            self.dependencies.iter().filter_map(|it| Some((cluster.metadata.name.as_str(), it.problem_in(cluster)?)))
        });
        self.problems.extend(by_cause(problems.collect()));
        Ok(())
    }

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

    async fn add_placement(&mut self, hub: &HubReader, settings: &Settings, binding: &Binding) -> Result<()> {
        let namespace = &binding.metadata.namespace;
        let clusters = hub.list_raw(&Cluster::GVK, &ListOptions::all()).await?;
        let peers = match binding.spec.workload_affinity_groups {
            Some(_) => hub.list(&Binding::GVK, &ListOptions::all().in_namespace(namespace)).await?,
            None => Vec::new(),
        };
        self.other_clusters = placement::refusals(binding, &clusters, &peers, &Options::read(settings)?)?;
        let clusters = decode_all::<Cluster>(&clusters)?;
        if !self.policy_change_pending {
            self.problems.extend(cluster_names::in_binding(&binding.spec, &cluster_names::of(&clusters)));
        }
        self.binding = Some(format!("{} {}", Binding::gvk(namespace).kind(), binding.metadata.name));
        self.required_by = binding.spec.required_by.iter().map(|parent| parent.name.clone()).collect();
        let unscheduled =
            |why| Problem::new(format!("it cannot be placed: {why}"), WorkloadState::Unscheduled.remedy());
        self.problems.extend(diagnosis::scheduling_fault(binding).map(unscheduled));

        let id = binding.metadata.label(keys::binding_id(namespace)).unwrap_or_default();
        // Works hold whole manifests, Secrets included, so not everyone who may ask this may read them.
        let works = hub.list::<Work>(&Work::GVK, &ListOptions::all().labelled(keys::binding_id(namespace), id)).await;
        let works = works.inspect_err(|error| self.works_error = Some(format!("{error:#}"))).unwrap_or_default();
        let mut of_members = Vec::new();
        for name in binding.spec.expected_clusters() {
            let cluster = clusters.iter().find(|found| found.metadata.name == name);
            let work = works.iter().find(|work| names::cluster_of(&work.metadata.namespace) == Some(name));
            let member = MemberCopy::new(binding, name, cluster, work);
            let of_cluster =
                cluster.into_iter().flat_map(diagnosis::cluster_problems).filter(|_| member.state.is_problem());
            let mut problems: Vec<_> = of_cluster.collect();
            if member.state.is_problem() && (member.state != WorkloadState::Unknown || problems.is_empty()) {
                problems.insert(0, Problem::new(&member.message, diagnosis::remedy(member.state, &member.message)));
            }
            of_members.extend(problems.into_iter().map(|problem| (name, problem)));
            self.members.push(member);
        }
        let held = held_deletions::on_clusters(hub, &clusters).await;
        if held.is_err() {
            let unseen =
                "deletions are held on a member, and the Works that would tell of which objects cannot be read";
            self.problems.push(Problem::new(unseen, WorkloadState::DeletionHeld.remedy()));
        }
        let held = held.iter().flatten().filter(|held| held.binding == Some(binding.metadata.key()));
        let held = held.map(|held| (held.cluster.as_str(), WorkloadState::DeletionHeld, held.why.clone()));
        let left = left_behind::of_binding(binding).map(|(cluster, how)| (cluster, WorkloadState::LeftBehind, how));
        for (cluster, state, message) in held.chain(left) {
            of_members.push((cluster, Problem::new(&message, state.remedy())));
            self.members.push(MemberCopy::unplaced(binding, cluster, state, message));
        }
        self.problems.extend(by_cause(of_members));
        Ok(())
    }

    /// Adds what the binding does not record: problems of overrides and of the Namespace, and a waiting deletion.
    async fn add_related(
        &mut self,
        hub: &HubReader,
        matcher: &PolicyMatcher<'_>,
        template: &Object,
        binding: Option<&Binding>,
    ) -> Result<()> {
        let is_unmentioned = |awaited: &String| self.members.iter().all(|member| !member.message.contains(awaited));
        let awaited = flotilla_detector::awaited_finalizers(template).filter(is_unmentioned);
        self.problems.extend(awaited.map(|awaited| Problem::new(awaited, WorkloadState::Terminating.remedy())));
        let is_synced = is_namespace(template)
            && matcher.exclusion(template).is_none()
            && is_namespace_synced(&template.metadata()?);
        if binding.is_none() && !is_synced {
            return Ok(());
        }
        let clusters = hub.clusters().await?;
        let joined = cluster_names::of(&clusters);
        self.problems
            .extend(matcher.overrides_of(template).flat_map(|policy| cluster_names::in_override(&policy, &joined)));
        match binding {
            Some(binding) if !template.namespace().is_empty() => {
                let targets: Vec<_> = binding.spec.expected_clusters().into_iter().collect();
                // `works_error` already says if Works cannot be read.
                let refusals = namespaces::refusals(hub, template.namespace(), &targets).await.unwrap_or_default();
                self.problems.extend(by_cause(refusals.iter().map(|it| (it.cluster.as_str(), it.problem())).collect()));
            }
            Some(_) => {}
            None => {
                let mut of_members = Vec::new();
                for (cluster, name) in clusters.iter().zip(joined) {
                    let (state, problem) = namespaces::state_in(hub, template.name(), cluster).await?;
                    let message = problem.as_ref().map(|problem| problem.what.clone()).unwrap_or_default();
                    self.members.push(MemberCopy::unplaced(&Binding::default(), name, state, message));
                    of_members.extend(problem.map(|problem| (name, problem)));
                }
                self.problems.extend(by_cause(of_members));
            }
        }
        Ok(())
    }
}
