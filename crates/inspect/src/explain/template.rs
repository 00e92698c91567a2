//! The way of one template: policy, placement, overrides and each member's state.

use std::collections::BTreeMap;

use anyhow::{Context, Result};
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
use flotilla_runtime::{Settings, printable};
use flotilla_work::conditions::FIELDS_KEPT;
use serde::{Deserialize, Serialize};
use serde_json::Value;

use super::{
    dependencies::{self, Dependency},
    matching::{Matching, is_namespace, policy_name, selected_by, warnings},
    placement,
};
use crate::commands::{
    cluster_names,
    diagnosis::{self, Problem, State},
    hub::Hub,
    leader::Leader,
    namespaces,
    output::{Node, Style, Tone},
    remaining,
};

/// Reasons of Events whose cause, for as long as it lasts, a binding's status tells.
const TOLD_BY_STATUS: [&str; 5] =
    ["WaitingForFinalizers", "ScheduleBindingFailed", "SyncFailed", "SyncWorkFailed", "ApplyOverridePolicyFailed"];

#[derive(Default, Serialize)]
#[serde(rename_all = "camelCase")]
pub(super) struct Report {
    template: String,
    policy: Option<String>,
    selected_by: Option<&'static str>,
    /// Why each other policy does not hold it.
    other_policies: BTreeMap<String, String>,
    binding: Option<String>,
    /// Whether the binding lacks a change of the policy, so that the placement shown is an earlier one.
    policy_change_pending: bool,
    /// The bindings of the workloads that it follows as a dependency.
    required_by: Vec<String>,
    members: Vec<Member>,
    /// Why each other cluster does not get it.
    other_clusters: BTreeMap<String, String>,
    dependencies: Vec<Dependency>,
    problems: Vec<Problem>,
}

#[derive(Serialize)]
struct Member {
    cluster: String,
    replicas: Option<i32>,
    overrides: Vec<String>,
    /// The fields that stay on the member for other writers, each with its writer.
    #[serde(rename = "keptFields", skip_serializing_if = "Option::is_none")]
    kept_fields: Option<String>,
    state: State,
    message: String,
    /// The counts and phases that the member reports.
    status: BTreeMap<String, Value>,
}

pub(super) async fn explain(hub: &Hub, settings: &Settings, template: &Object) -> Result<Report> {
    let namespace = template.namespace();
    let own_namespace = (!namespace.is_empty()).then(|| ListOptions::all().in_namespace(namespace));
    let matching = Matching::read(hub, settings, own_namespace).await?;
    let choice = flotilla_detector::explain(&Template::read(template)?, &matching.policies, &matching);
    let binding = find_binding(hub, template).await?;

    let mut report = Report { template: template.to_string(), ..Report::default() };
    report.add_choice(&choice, &matching, template, binding.as_ref());
    let mut awaits_detector = binding.is_none();
    if let Some(binding) = &binding {
        if let Some(winner) = choice.winner.as_ref().filter(|winner| winner.obstacle.is_none()) {
            let gvk = PropagationPolicy::gvk(winner.policy.namespace());
            let policy = hub.get::<PropagationPolicy>(&gvk, &winner.policy).await?;
            let pending = policy.and_then(|policy| placement::pending_change(&policy.spec, &binding.spec));
            report.policy_change_pending = pending.is_some();
            awaits_detector |= pending.is_some();
            report.problems.extend(pending);
        }
        report.add_placement(hub, settings, binding).await?;
        if choice.winner.is_some() && has_unadmitted_edit(template, binding)? {
            awaits_detector = true;
            report.problems.push(Problem::new("its latest edit has not reached its binding", State::Pending.remedy()));
        }
        report.dependencies = dependencies::read(hub, binding).await;
        report.problems.extend(report.dependencies.iter().filter_map(Dependency::problem));
    }
    report.add_surroundings(hub, &matching, template, binding.as_ref()).await?;
    // Events outlive their causes, so they are consulted only when something is wrong, and for what nothing else tells.
    if !report.problems.is_empty() {
        let mut ignored = TOLD_BY_STATUS.to_vec();
        ignored.extend((!awaits_detector).then_some("ApplyPolicyFailed"));
        report.problems.extend(warnings(hub, template, &ignored).await);
    }
    let leader = Leader::find(hub).await;
    report.members.iter_mut().for_each(|member| leader.qualify(&mut member.state, &mut member.message));
    report.problems.splice(..0, leader.problem());
    Ok(report)
}

/// Says a problem that several members share once, after all their names.
fn by_cause(problems: Vec<(&str, Problem)>) -> impl Iterator<Item = Problem> {
    let mut causes: Vec<(Problem, Vec<&str>)> = Vec::new();
    for (member, problem) in problems {
        match causes.iter_mut().find(|(known, _)| *known == problem) {
            Some((_, members)) => members.push(member),
            None => causes.push((problem, vec![member])),
        }
    }
    causes
        .into_iter()
        .map(|(cause, members)| Problem { what: format!("{}: {}", members.join(", "), cause.what), ..cause })
}

async fn find_binding(hub: &Hub, template: &Object) -> Result<Option<Binding>> {
    let (gvk, key) = (template.gvk(), template.key());
    for name in [names::binding(gvk, key), names::alternative_binding(gvk, key)] {
        let found = hub.get::<Binding>(&Binding::gvk(key.namespace()), &ObjectKey::new(key.namespace(), &name)).await?;
        if let Some(binding) = found.filter(|binding| binding.spec.resource.uid == template.uid()) {
            return Ok(Some(diagnosis::with_clusters_at_zero(binding)));
        }
    }
    Ok(None)
}

fn has_unadmitted_edit(template: &Object, binding: &Binding) -> Result<bool> {
    let annotation = binding.metadata.annotations.get(TEMPLATE_REVISION).map(String::as_str);
    let Some(recorded) = TemplateRevision::recorded(annotation, &binding.spec.resource.resource_version) else {
        return Ok(false);
    };
    Ok(recorded.authored != TemplateRevision::of(&template.to_value()?, true).authored)
}

impl Report {
    fn add_choice(
        &mut self,
        choice: &Explanation,
        matching: &Matching<'_>,
        template: &Object,
        binding: Option<&Binding>,
    ) {
        self.policy = choice.winner.as_ref().map(|winner| policy_name(&winner.policy));
        self.selected_by = choice.winner.as_ref().map(|winner| selected_by(winner.rank));
        self.other_policies = choice.losers.iter().map(|(key, loss)| (policy_name(key), loss.to_string())).collect();
        let is_dependency = binding.is_some_and(|binding| !binding.spec.required_by.is_empty());
        let write_policy = "write a policy that selects it, or mend one that is listed above";
        self.problems.extend(match (&choice.winner, binding) {
            (Some(winner), _) if let Some(obstacle) = &winner.obstacle => {
                Some(Problem::new(format!("it is not propagated: {obstacle}"), "remove that obstacle"))
            }
            (Some(_), None) => Some(Problem::new(
                "it has no binding yet",
                "check that the manager runs; if the policy is Lazy, edit the template",
            )),
            (None, None) if let Some(exclusion) = matching.exclusion(template) => Some(exclusion),
            (None, _) if is_dependency || is_namespace(template) => None,
            (None, Some(_)) => Some(Problem::new("no policy selects it, so its edits do not flow", write_policy)),
            (None, None) => Some(Problem::new("no policy selects it", write_policy)),
            (Some(_), Some(_)) => None,
        });
    }

    async fn add_placement(&mut self, hub: &Hub, settings: &Settings, binding: &Binding) -> Result<()> {
        let namespace = &binding.metadata.namespace;
        let clusters = hub.server.list(&Cluster::GVK, &ListOptions::all()).await.context("cannot list each Cluster")?;
        let peers = match binding.spec.workload_affinity_groups {
            Some(_) => hub.list(&Binding::GVK, &ListOptions::all().in_namespace(namespace)).await?,
            None => Vec::new(),
        };
        self.other_clusters = placement::refusals(binding, &clusters, &peers, &Options::read(settings)?)?;
        if !self.policy_change_pending {
            let joined: Vec<_> = clusters.iter().map(|cluster| cluster.name()).collect();
            self.problems.extend(cluster_names::in_binding(&binding.spec, &joined));
        }
        self.binding = Some(format!("{} {}", Binding::gvk(namespace).kind(), binding.metadata.name));
        self.required_by = binding.spec.required_by.iter().map(|parent| parent.name.clone()).collect();
        let unscheduled = |why| Problem::new(format!("it cannot be placed: {why}"), State::Unscheduled.remedy());
        self.problems.extend(diagnosis::scheduling_fault(binding).map(unscheduled));

        let id = binding.metadata.labels.get(keys::binding_id(namespace)).map_or("", String::as_str);
        // Works hold whole manifests, Secrets included, so not everyone who may ask this may read them.
        let works = hub.list::<Work>(&Work::GVK, &ListOptions::all().labelled(keys::binding_id(namespace), id)).await;
        let warn = |error: &_| eprintln!("warning: overrides are not shown: {}", printable(&format!("{error:#}")));
        let works = works.inspect_err(warn).unwrap_or_default();
        let mut of_members = Vec::new();
        for name in binding.spec.expected_clusters() {
            let cluster = clusters.iter().find(|found| found.name() == name).map(|found| found.decode()).transpose()?;
            let work = works.iter().find(|work| names::cluster_of(&work.metadata.namespace) == Some(name));
            let member = Member::new(binding, name, cluster.as_ref(), work);
            let of_cluster = cluster.iter().flat_map(diagnosis::cluster_problems).filter(|_| member.state.is_problem());
            let mut problems: Vec<_> = of_cluster.collect();
            if member.state.is_problem() && (member.state != State::Unknown || problems.is_empty()) {
                problems.insert(0, Problem::new(&member.message, diagnosis::remedy(member.state, &member.message)));
            }
            of_members.extend(problems.into_iter().map(|problem| (name, problem)));
            self.members.push(member);
        }
        let clusters = clusters.iter().map(|cluster| cluster.decode()).collect::<Result<Vec<Cluster>, _>>()?;
        let held = remaining::held(hub, &clusters).await;
        if held.is_err() {
            let unseen =
                "deletions are held on a member, and the Works that would tell of which objects cannot be read";
            self.problems.push(Problem::new(unseen, State::DeletionHeld.remedy()));
        }
        let held = held.iter().flatten().filter(|held| held.is_of(binding));
        let held = held.map(|held| (held.cluster.as_str(), State::DeletionHeld, held.why.clone()));
        let left = remaining::left_behind(binding).map(|(cluster, how)| (cluster, State::LeftBehind, how));
        for (cluster, state, message) in held.chain(left) {
            of_members.push((cluster, Problem::new(&message, state.remedy())));
            self.members.push(Member { state, message, replicas: None, ..Member::new(binding, cluster, None, None) });
        }
        self.problems.extend(by_cause(of_members));
        Ok(())
    }

    /// Adds what the binding does not tell: of overrides, of the Namespace, and of a deletion that waits.
    async fn add_surroundings(
        &mut self,
        hub: &Hub,
        matching: &Matching<'_>,
        template: &Object,
        binding: Option<&Binding>,
    ) -> Result<()> {
        let is_untold = |awaited: &String| self.members.iter().all(|member| !member.message.contains(awaited));
        let awaited = flotilla_detector::awaited_finalizers(template).filter(is_untold);
        self.problems.extend(awaited.map(|awaited| Problem::new(awaited, State::Terminating.remedy())));
        let is_synced = is_namespace(template)
            && matching.exclusion(template).is_none()
            && is_namespace_synced(&template.metadata()?);
        if binding.is_none() && !is_synced {
            return Ok(());
        }
        let clusters: Vec<Cluster> = hub.list(&Cluster::GVK, &ListOptions::all()).await?;
        let joined: Vec<_> = clusters.iter().map(|cluster| cluster.metadata.name.as_str()).collect();
        self.problems
            .extend(matching.overrides_of(template).flat_map(|policy| cluster_names::in_override(&policy, &joined)));
        match binding {
            Some(binding) if !template.namespace().is_empty() => {
                let targets: Vec<_> = binding.spec.expected_clusters().into_iter().collect();
                // The warning about Works that cannot be read has been printed.
                let refusals = namespaces::refusals(hub, template.namespace(), &targets).await.unwrap_or_default();
                self.problems.extend(by_cause(refusals.iter().map(|it| (it.cluster.as_str(), it.problem())).collect()));
            }
            Some(_) => {}
            None => {
                let mut of_members = Vec::new();
                for (cluster, name) in clusters.iter().zip(joined) {
                    let (state, problem) = namespaces::state_in(hub, template.name(), cluster).await?;
                    let message = problem.as_ref().map(|problem| problem.what.clone()).unwrap_or_default();
                    self.members.push(Member { state, message, ..Member::new(&Binding::default(), name, None, None) });
                    of_members.extend(problem.map(|problem| (name, problem)));
                }
                self.problems.extend(by_cause(of_members));
            }
        }
        Ok(())
    }

    pub(super) fn text(&self, style: Style) -> String {
        let reasons = |verb: &str, reasons: &BTreeMap<String, String>| -> Vec<_> {
            reasons.iter().map(|(name, why)| Node::new(format!("{name} {verb}: {why}"))).collect()
        };
        let policy = match (&self.policy, self.selected_by) {
            (Some(policy), Some(by)) => format!("Policy: {policy}, which selects it by {by}"),
            _ => "Policy: none".to_owned(),
        };
        let placement = self.binding.as_ref().map(|binding| {
            let (lag, unused) = match self.policy_change_pending {
                true => (", which lacks the policy's latest change", "is not used by the earlier policy"),
                false => ("", "is not used"),
            };
            Node::new(format!("Placement: {binding}{lag}"))
                .with(self.required_by.iter().map(|parent| Node::new(format!("follows {parent} as a dependency"))))
                .with(self.members.iter().map(Member::node))
                .with(reasons(unused, &self.other_clusters))
        });
        let synced = (self.binding.is_none() && !self.members.is_empty()).then(|| {
            Node::new("Placement: every member gets every Namespace").with(self.members.iter().map(Member::node))
        });
        let policy = Node::new(policy).with(reasons("lost", &self.other_policies));
        let dependencies = (!self.dependencies.is_empty())
            .then(|| Node::new("Dependencies").with(self.dependencies.iter().map(Dependency::node)));
        let tree = Node::new(&self.template).with([policy]).with(placement.or(synced)).with(dependencies);
        style.tree(&tree) + &super::verdict(&self.problems, style)
    }
}

impl Member {
    fn new(binding: &Binding, name: &str, cluster: Option<&Cluster>, work: Option<&Work>) -> Self {
        let (state, message) = diagnosis::state_in(binding, name, cluster);
        let share = binding.spec.clusters.iter().find(|target| target.name == name);
        let item = binding.status.aggregated_status.iter().find(|item| item.cluster_name == name);
        let reported = item.and_then(|item| item.status.as_ref()?.as_object()).into_iter().flatten();
        let is_telling = |(field, value): &(&String, &Value)| {
            (value.is_number() || *field == "phase") && !field.to_lowercase().ends_with("generation")
        };
        Self {
            cluster: name.to_owned(),
            replicas: share.filter(|_| binding.spec.is_workload()).map(|target| target.replicas),
            kept_fields: work
                .and_then(|work| flotilla_api::conditions::find(&work.status.conditions, FIELDS_KEPT))
                .map(|it| it.message.clone()),
            overrides: work.map(applied_overrides).unwrap_or_default(),
            status: reported.filter(is_telling).map(|(field, value)| (field.clone(), value.clone())).collect(),
            state,
            message,
        }
    }

    fn node(&self) -> Node {
        let replicas = match self.replicas {
            Some(1) => ", 1 replica".to_owned(),
            Some(count) => format!(", {count} replicas"),
            None => String::new(),
        };
        let status: Vec<_> = self.status.iter().map(|(field, value)| format!("{field}={value}")).collect();
        Node::new(format!("{}{replicas}: {}", self.cluster, self.state))
            .toned(Tone::of(self.state.is_problem()))
            .with(self.overrides.iter().map(|applied| Node::new(format!("overridden by {applied}"))))
            .with(self.kept_fields.iter().map(|fields| Node::new(format!("keeps for other writers: {fields}"))))
            .with((!status.is_empty()).then(|| Node::new(format!("reports {}", status.join(" ")))))
    }
}

/// Each rule that the Work was rendered with, by policy and kinds of overrider. Their values may be a Secret's.
fn applied_overrides(work: &Work) -> Vec<String> {
    #[derive(Deserialize)]
    #[serde(rename_all = "camelCase")]
    struct Rule {
        policy_name: String,
        overriders: BTreeMap<String, serde::de::IgnoredAny>,
    }
    let stages =
        [(keys::APPLIED_CLUSTER_OVERRIDES, "ClusterOverridePolicy"), (keys::APPLIED_OVERRIDES, "OverridePolicy")];
    let rules_of = |(annotation, kind): (&str, &'static str)| {
        let rules =
            work.metadata.annotations.get(annotation).and_then(|text| serde_json::from_str::<Vec<Rule>>(text).ok());
        rules.into_iter().flatten().map(move |rule| {
            format!("{kind} {} ({})", rule.policy_name, rule.overriders.into_keys().collect::<Vec<_>>().join(", "))
        })
    };
    stages.into_iter().flat_map(rules_of).collect()
}
