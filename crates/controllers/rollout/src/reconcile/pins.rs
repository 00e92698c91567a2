//! Gathers what the plan needs to move pins: requests, the clusters' copies, and the answers to checks.

use std::collections::BTreeMap;

use flotilla_api::{
    Condition, ConditionStatus, ObjectKey,
    binding::{APPLICATION_FAILURE, SCHEDULED},
    conditions, job,
    rollout::{Failure, OnFailure, REQUEST_REFUSED, Request, WaitReason},
};
use flotilla_manifest::metadata;
use flotilla_revisions::{Revision, copies, template_id};
use flotilla_runtime::Result;
use futures::{StreamExt, stream};

use super::pass::Pass;
use crate::plan::{
    advance::{Planner, retain_pinned},
    fleet::{self, Placed},
    gates::check_key,
    history, overrides,
    report::Report,
    requests,
    stages::Stage,
};

const QUERIES_AT_ONCE: usize = 16;

impl Pass<'_> {
    /// Carries out `status.request`, or records why not.
    pub(super) async fn obey(&mut self) -> Result<()> {
        let Some(request) = self.rollout.status.request.take() else { return Ok(()) };
        let clusters = self.placed()?.iter().map(|(cluster, _)| cluster.metadata.name.clone()).collect();
        let obstacle = self.why_impossible(&request).await?;
        let status = &mut self.rollout.status;
        match obstacle.map_or_else(|| requests::apply(status, &request, clusters, self.now), Err) {
            Ok(()) => conditions::remove(&mut status.conditions, REQUEST_REFUSED),
            Err(why) => {
                let refusal = Condition::new(REQUEST_REFUSED, true, &format!("{:?}", request.action), why);
                conditions::set(&mut status.conditions, refusal, self.now)
            }
        };
        self.load().await
    }

    /// An earlier revision can be rendered only while all of its templates have bindings.
    async fn why_impossible(&self, request: &Request) -> Result<Option<String>> {
        let Ok(Some(number)) = requests::earlier_revision(&self.rollout.status, request) else { return Ok(None) };
        let Some(earlier) = self.state.rollouts.revision(&self.rollout, number).await? else {
            return Ok(Some(format!("the Secret of revision {number} is missing")));
        };
        for (id, template) in earlier.templates.iter().map(|(id, entry)| (id, entry.to_value())) {
            let Some(gvk) = flotilla_api::Gvk::of(&template).filter(|gvk| !job::is_job(gvk)) else { continue };
            let is_in_target = self.target.as_ref().is_some_and(|target| target.get(id).is_some());
            let key = metadata::key(&template);
            if self.rollout.covered(&gvk, &key).is_none()
                && (!is_in_target || self.state.cx.hub.get(&gvk, &key).await?.is_none())
            {
                return Ok(Some(format!(
                    "revision {number} needs {id}, which is deleted or no longer covered; restore the templates instead"
                )));
            }
        }
        Ok(None)
    }

    /// Moves the pins, unless `blocked` says why no batch may start.
    pub(super) async fn advance(
        &mut self,
        stages: &[Stage],
        stable: &Revision,
        target: &Revision,
        blocked: Option<Report>,
    ) -> Result<Report> {
        let placed = self.placed()?;
        let unplaced = self.unplaced(&placed, stable, target)?;
        let mut status = self.rollout.status.clone();
        if status.holds_edits()
            && status.failure.is_none()
            && let Some(failure) = self.evicted()
        {
            history::fail(&mut status, failure);
        }
        // A cluster that comes back starts from the stable revision. But a binding that is being made again has no clusters.
        if status.objects.iter().all(|it| !self.state.bindings.owning(&it.gvk(), &it.key()).is_empty()) {
            retain_pinned(&mut status, |name| placed.iter().any(|(cluster, _)| cluster.metadata.name == *name));
        }
        let has_begun = status.pins.iter().any(|pin| pin.revision == status.target);
        if status.holds_edits() && status.failure.is_none() && !has_begun {
            self.unrenderable(&placed, stable, target)
                .into_iter()
                .for_each(|failure| history::fail(&mut status, failure));
        }

        let clusters = &fleet::observe(&placed, stages, &status, stable, target);
        let (rollout, started, now) = (&self.rollout, self.state.started, self.now);
        let mut answers = self.remember(|memory| std::mem::take(&mut memory.answers));
        let planner = Planner { rollout, stages, clusters, answers: &answers, blocked: None, started, now };
        let (prometheus, mut queries) = (&self.state.prometheus, Vec::new());
        for (cluster, check) in planner.due_checks(&status) {
            queries.push(async move { (check_key(cluster, check), (now, prometheus.ask(check, cluster).await)) });
        }
        let answered: Vec<_> = stream::iter(queries).buffer_unordered(QUERIES_AT_ONCE).collect().await;
        answers.extend(answered);

        let planner =
            Planner { rollout, stages, clusters, answers: &answers, blocked: blocked.or(unplaced), started, now };
        let report = planner.advance(&mut status);
        if status.holds_edits() {
            self.remember(|memory| memory.answers = answers);
        }
        self.rollout.status = status;
        Ok(report)
    }

    /// The clusters that should have a covered template, by name.
    fn placed(&self) -> Result<Vec<Placed>> {
        let mut by_cluster = BTreeMap::<String, BTreeMap<_, _>>::new();
        for object in &self.rollout.status.objects {
            for (cluster, copy) in copies(&self.state.bindings, &self.state.works, object)? {
                by_cluster.entry(cluster).or_default().insert(template_id(&object.gvk(), &object.key()), copy);
            }
        }
        let mut placed = Vec::new();
        for (name, copies) in by_cluster {
            if let Some(cluster) =
                self.state.clusters.get(&ObjectKey::global(&name)).known()?.filter(|it| !it.is_deleting())
            {
                placed.push((cluster.shared()?, copies));
            }
        }
        Ok(placed)
    }

    /// A revision must not become stable unproved only because a template has no cluster just now. One that the
    /// scheduler has given up on holds up nothing while other changes can be proved.
    fn unplaced(&self, placed: &[Placed], stable: &Revision, target: &Revision) -> Result<Option<Report>> {
        let is_changed = |id: &String| stable.hash_of(id) != target.hash_of(id);
        let has_other_proof = placed.iter().any(|(_, copies)| copies.keys().any(is_changed));
        for object in &self.rollout.status.objects {
            let id = template_id(&object.gvk(), &object.key());
            if !is_changed(&id)
                || target.get(&id).is_none()
                || placed.iter().any(|(_, copies)| copies.contains_key(&id))
            {
                continue;
            }
            let binding =
                self.state.bindings.owning(&object.gvk(), &object.key()).first().map(|it| it.read()).transpose()?;
            let waits = binding.is_none_or(|binding| match conditions::find(&binding.status.conditions, SCHEDULED) {
                Some(scheduled) => scheduled.status != ConditionStatus::True && !has_other_proof,
                None => binding.spec.placement.is_some(),
            });
            if waits {
                let (target, promote) = (self.rollout.status.target, self.rollout.command("promote"));
                let message =
                    format!("Revision {target} waits for {id} to be placed on a cluster; to skip all gates: {promote}");
                return Ok(Some(Report::waiting(WaitReason::Clusters, "", message)));
            }
        }
        Ok(None)
    }

    /// Application failover may be quicker than the timeout, and would hand a broken revision one canary after another.
    fn evicted(&self) -> Option<Failure> {
        let status = &self.rollout.status;
        let bindings =
            status.objects.iter().flat_map(|object| self.state.bindings.owning(&object.gvk(), &object.key()));
        let task = bindings.flat_map(|binding| binding.summary().graceful_eviction_tasks).find(|task| {
            let pin = status.pin_of(&task.from_cluster).filter(|pin| pin.revision == status.target);
            let since = pin.and_then(|pin| pin.since);
            task.reason == APPLICATION_FAILURE
                && since.is_some_and(|since| task.creation_timestamp.is_none_or(|at| at >= since))
        })?;
        Some(Failure {
            reason: APPLICATION_FAILURE.into(),
            message: format!(
                "revision {} failed on {}: application failover has evicted a workload",
                status.target, task.from_cluster
            ),
            cluster: task.from_cluster,
            at: self.now,
            rolled_back: self.rollout.spec.on_failure == Some(OnFailure::Rollback),
        })
    }

    /// An override that does not fit would stop the revision halfway, so it is tried before anything moves.
    fn unrenderable(&self, placed: &[Placed], stable: &Revision, target: &Revision) -> Option<Failure> {
        placed.iter().filter(|(cluster, _)| cluster.is_ready()).find_map(|(cluster, copies)| {
            let changed = copies
                .keys()
                .filter_map(|id| Some((id, target.get(id).filter(|it| Some(it.hash) != stable.hash_of(id))?)));
            let (id, error) =
                changed.into_iter().find_map(|(id, entry)| Some((id, overrides::try_for(entry, cluster).err()?)))?;
            let (revision, cluster) = (self.rollout.status.target, cluster.metadata.name.clone());
            let message =
                conditions::bounded(format!("revision {revision} cannot be rendered for {cluster}: {id}: {error}"));
            Some(Failure { reason: "OverrideFailed".into(), message, cluster, at: self.now, rolled_back: false })
        })
    }
}
