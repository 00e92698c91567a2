//! Adds to a template's report how it fares in each cluster.

use std::sync::Arc;

use anyhow::Result;
use flotilla_api::{ClusterLimit, binding::Binding, cluster::Cluster, keys, names, policy::OverridePolicy, work::Work};
use flotilla_informer::{ListOptions, Object};
use flotilla_membership::is_namespace_synced;
use flotilla_placement::Options;
use flotilla_runtime::Settings;

use super::{
    TemplateReport,
    matcher::{PolicyMatcher, is_namespace},
    member_copy::MemberCopy,
    moves, placement,
};
use crate::{
    HubReader, Problem, WorkloadState,
    cluster_limits::{self, EXCLUDED},
    cluster_names, diagnosis, held_deletions, left_behind, namespaces, not_seen, overruled,
    problem::by_cause,
    quotas, reported,
    rollout::Rollouts,
};

/// What bears on a template's placement, besides its binding.
#[derive(Clone, Copy)]
pub(super) struct Surroundings<'a> {
    pub(super) hub: &'a HubReader,
    pub(super) settings: &'a Settings,
    /// Every Cluster as stored, if the user may read them.
    pub(super) objects: Option<&'a [Arc<Object>]>,
    /// The same, decoded.
    pub(super) clusters: Option<&'a [Cluster]>,
    pub(super) limit: Option<&'a ClusterLimit>,
}

impl Surroundings<'_> {
    fn excludes(&self, cluster: &Cluster) -> bool {
        self.limit.is_some_and(|limit| limit.excludes(&cluster.metadata.labels))
    }
}

impl TemplateReport {
    pub(super) async fn add_placement(
        &mut self,
        around: Surroundings<'_>,
        binding: &Binding,
        rollouts: &Rollouts,
    ) -> Result<()> {
        let namespace = &binding.metadata.namespace;
        let Surroundings { hub, settings, limit, .. } = around;
        let peers = match binding.spec.workload_affinity_groups {
            Some(_) => hub.list(&Binding::GVK, &ListOptions::all().in_namespace(namespace)).await?,
            None => Vec::new(),
        };
        if let Some(objects) = around.objects {
            self.other_clusters = placement::refusals(binding, objects, &peers, &Options::read(settings)?)?;
        }
        for cluster in around.clusters.into_iter().flatten().filter(|it| around.excludes(it)) {
            self.other_clusters.entry(cluster.metadata.name.clone()).and_modify(|why| *why = EXCLUDED.into());
        }
        self.moves = moves::describe(binding, around.clusters, &peers, settings, &mut self.problems)?;
        if let Some(clusters) = around.clusters.filter(|_| !self.policy_change_pending) {
            self.problems.extend(cluster_names::in_binding(&binding.spec, &cluster_names::of(clusters)));
        }
        let clusters = &reported::clusters(binding, around.clusters);
        self.binding = Some(format!("{} {}", Binding::gvk(namespace).kind(), binding.metadata.name));
        self.required_by = binding.spec.required_by.iter().map(|parent| parent.name.clone()).collect();
        let remedy = limit.map_or(WorkloadState::Unscheduled.remedy(), |_| cluster_limits::REMEDY);
        let unscheduled = |why| Problem::new(format!("it cannot be placed: {why}"), remedy);
        self.problems.extend(diagnosis::scheduling_fault(binding).map(unscheduled));
        quotas::explain(binding, &mut self.problems);

        let id = binding.metadata.label(keys::binding_id(namespace)).unwrap_or_default();
        // Works hold whole manifests, Secrets included, so not everyone who may ask this may read them.
        let works = hub.list::<Work>(&Work::GVK, &ListOptions::all().labelled(keys::binding_id(namespace), id)).await;
        let works = self.not_seen.unless_failed(works, not_seen::WORKS).unwrap_or_default();
        let mut of_members = Vec::new();
        for name in binding.spec.expected_clusters() {
            let cluster = clusters.iter().find(|found| found.metadata.name == name);
            let work = works.iter().find(|work| names::cluster_of(&work.metadata.namespace) == Some(name));
            let mut member = MemberCopy::new(binding, name, cluster, work);
            rollouts.qualify(binding, name, &mut member.state, &mut member.message);
            let of_cluster = cluster.filter(|_| around.clusters.is_some() && member.state.is_problem());
            let mut problems = of_cluster.map(diagnosis::cluster_problems).unwrap_or_default();
            if member.state.is_problem() && (member.state != WorkloadState::Unknown || problems.is_empty()) {
                problems.insert(0, Problem::new(&member.message, diagnosis::remedy(member.state, &member.message)));
            }
            of_members.extend(problems.into_iter().map(|problem| (name, problem)));
            self.members.push(member);
        }
        let held = held_deletions::on_clusters(hub, clusters).await;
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

    pub(super) fn add_dependencies_copies(&mut self, clusters: Option<&[Cluster]>) {
        let mut problems = Vec::new();
        for copy in self.members.iter().filter(|copy| !copy.state.is_problem()) {
            let found = self.dependencies.iter().filter_map(|it| it.problem_in(&copy.cluster, clusters));
            problems.extend(found.map(|problem| (copy.cluster.as_str(), problem)));
        }
        self.problems.extend(by_cause(problems));
    }

    /// Adds the images that overrides pin. Without the Clusters, only policies that name their targets can be judged.
    pub(super) fn add_pinned_images(
        &mut self,
        known: Option<&[Cluster]>,
        matcher: &PolicyMatcher<'_>,
        template: &Object,
        binding: &Binding,
    ) -> Result<()> {
        let names_targets = |policy: &OverridePolicy| {
            let mut targets = policy.spec.rules().filter_map(|(target, _)| target);
            targets.all(|target| target.label_selector.is_none() && target.field_selector.is_none())
        };
        let policies = matcher.overrides_of(template).filter(|policy| known.is_some() || names_targets(policy));
        let (policies, template) = (Vec::from_iter(policies.map(Arc::new)), template.to_value()?);
        let clusters = reported::clusters(binding, known);
        for copy in &mut self.members {
            let Some(cluster) = clusters.iter().find(|it| it.metadata.name == copy.cluster) else { continue };
            let pinned = overruled::images(&template, cluster, &policies);
            copy.pinned_images = pinned.into_iter().map(|it| (it.path, it.policy)).collect();
        }
        Ok(())
    }

    /// Adds what the binding does not record: problems of overrides and of the Namespace, and a waiting deletion.
    pub(super) async fn add_related(
        &mut self,
        around: Surroundings<'_>,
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
        let Some(clusters) = around.clusters.filter(|_| binding.is_some() || is_synced) else { return Ok(()) };
        let joined = cluster_names::of(clusters);
        self.problems
            .extend(matcher.overrides_of(template).flat_map(|policy| cluster_names::in_override(&policy, &joined)));
        match binding {
            Some(binding) if !template.namespace().is_empty() => {
                let targets: Vec<_> = binding.spec.expected_clusters().into_iter().collect();
                let refusals = namespaces::refusals(around.hub, template.namespace(), &targets).await;
                let refusals = self.not_seen.unless_failed(refusals, not_seen::WORKS).unwrap_or_default();
                self.problems.extend(by_cause(refusals.iter().map(|it| (it.cluster.as_str(), it.problem())).collect()));
                Ok(())
            }
            Some(_) => Ok(()),
            None => self.add_namespaces_copies(around, template.name(), clusters).await,
        }
    }

    async fn add_namespaces_copies(
        &mut self,
        around: Surroundings<'_>,
        name: &str,
        clusters: &[Cluster],
    ) -> Result<()> {
        let mut of_members = Vec::new();
        for cluster in clusters {
            let state = namespaces::state_in(around.hub, name, cluster, around.excludes(cluster)).await;
            let Some(state) = self.not_seen.unless_forbidden(state, not_seen::WORKS)? else { break };
            let cluster = cluster.metadata.name.as_str();
            let Some((state, problem)) = state else {
                self.other_clusters.insert(cluster.into(), EXCLUDED.into());
                continue;
            };
            let message = problem.as_ref().map(|problem| problem.what.clone()).unwrap_or_default();
            self.members.push(MemberCopy::unplaced(&Binding::default(), cluster, state, message));
            of_members.extend(problem.filter(|_| state.is_problem()).map(|problem| (cluster, problem)));
        }
        self.problems.extend(by_cause(of_members));
        Ok(())
    }
}
