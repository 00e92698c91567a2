//! Moves a rollout's pins, and says what it waits for.

use flotilla_api::{
    Time,
    rollout::{Check, Failure, OnFailure, Phase, Pin, RolloutStatus, StageClusters, StagedRollout, WaitReason},
};

use super::{
    fleet::ClusterState,
    gates::{Answers, Gate, Gates},
    history, listed,
    report::Report,
    stages::Stage,
};

/// All that is needed to move the pins of one rollout.
pub(crate) struct Planner<'a> {
    pub(crate) rollout: &'a StagedRollout,
    pub(crate) stages: &'a [Stage],
    /// Sorted by name, and observed on the pins that the status has before [`Planner::advance`].
    pub(crate) clusters: &'a [ClusterState],
    pub(crate) answers: &'a Answers,
    /// Why no batch may start and the revision may not become stable, if something is in the way.
    pub(crate) blocked: Option<Report>,
    pub(crate) started: Time,
    pub(crate) now: Time,
}

impl<'a> Planner<'a> {
    pub(crate) fn advance(&self, status: &mut RolloutStatus) -> Report {
        status.stages = self.stage_clusters();
        if !status.holds_edits() || status.failure.is_some() {
            return self.at_rest(status);
        }
        self.regroup(status);
        let (target, mut waits) = (status.target, Vec::new());
        for pin in status.pins.iter_mut().filter(|pin| pin.revision == target && pin.since.is_some()) {
            let Some(gates) = self.gates(pin) else { continue };
            let (gate, wake) = gates.decide(pin);
            waits.push((gate, wake, pin.clone()));
        }
        if let Some((Gate::Failed(failure), ..)) = waits.iter().find(|(gate, ..)| matches!(gate, Gate::Failed(_))) {
            let rolled_back = self.rollout.spec.on_failure == Some(OnFailure::Rollback);
            history::fail(status, Failure { rolled_back, ..failure.clone() });
            return Report::at_rest(self.rollout, status);
        }

        let wake = waits.iter().filter_map(|(_, wake, _)| *wake).min();
        let proving = waits.iter().find_map(|(gate, _, pin)| Report::proving(gate, pin));
        // Clusters of a stage that has not begun are not behind.
        let reached = self.clusters.iter().filter(|it| status.revision_of(&it.name) == target).map(|it| it.stage).max();
        let is_behind = |it: &&ClusterState| it.takes_part && !it.is_available && Some(it.stage) <= reached;
        status.behind = names(self.clusters.iter().filter(is_behind).filter(|it| !has_passed(status, it)));
        let report = match (&self.blocked, proving) {
            (Some(blocked), proving) if blocked.phase != Phase::Progressing || proving.is_none() => blocked.clone(),
            (_, Some(proving)) => proving,
            (_, None) => self.next_batch(status),
        };
        Report { wake: [wake, report.wake].into_iter().flatten().min(), ..report }
    }

    /// The checks to ask before [`Planner::advance`].
    pub(crate) fn due_checks(&self, status: &RolloutStatus) -> Vec<(&'a str, &'a Check)> {
        let is_under_way = status.holds_edits() && status.failure.is_none();
        let pins = status.pins.iter().filter(|pin| is_under_way && pin.revision == status.target);
        pins.filter_map(|pin| Some(self.gates(pin)?.due_checks(pin))).flatten().collect()
    }

    /// No revision is under way. A pin on the stable revision stays until its clusters are healthy on it.
    fn at_rest(&self, status: &mut RolloutStatus) -> Report {
        let (stable, mut returning) = (status.stable, None);
        status.pins.retain_mut(|pin| {
            if pin.revision != stable {
                return true;
            }
            let gates = self.gates(pin).filter(|gates| gates.clusters.iter().any(|it| it.trouble.is_some()));
            let decided = gates.map(|gates| gates.decide(pin));
            returning = decided.and_then(|(gate, wake)| Some(Report { wake, ..Report::proving(&gate, pin)? }));
            returning.is_some()
        });
        status.behind =
            names(self.clusters.iter().filter(|it| it.lags && (!it.is_available || status.behind.contains(&it.name))));
        returning.filter(|_| status.failure.is_none()).unwrap_or_else(|| Report::at_rest(self.rollout, status))
    }

    /// Gives clusters that cannot prove anything a pin without clocks, and those that can again a pin with new ones.
    fn regroup(&self, status: &mut RolloutStatus) {
        let can_prove = |name: &String| self.cluster(name).is_some_and(|it| it.is_available && it.takes_part);
        let (target, mut moved) = (status.target, Vec::new());
        for pin in status.pins.iter_mut().filter(|pin| pin.revision == target && !pin.passed) {
            let was_proving = pin.since.is_some();
            let clusters = Vec::from_iter(pin.clusters.extract_if(.., |name| can_prove(name) != was_proving));
            let since = (!was_proving).then_some(self.now);
            moved.push(Pin { revision: target, clusters, stage: pin.stage.clone(), since, ..Pin::default() });
        }
        status.pins.extend(moved);
        status.pins.retain(|pin| !pin.clusters.is_empty());
    }

    /// Starts the next batch if its gates are open, or completes the rollout if there is none.
    fn next_batch(&self, status: &mut RolloutStatus) -> Report {
        let target = status.target;
        for (index, stage) in self.stages.iter().enumerate() {
            let members = Vec::from_iter(self.clusters.iter().filter(|it| it.takes_part && it.stage == index));
            let missing = names(members.iter().copied().filter(|it| !it.is_available && !has_passed(status, it)));
            let waiting =
                |reason, what: String| Report::waiting(reason, &stage.name, format!("Revision {target} {what}"));
            if missing.len() * 2 > members.len() {
                let (missing, promote) = (listed(&missing), self.rollout.command("promote"));
                let what = format!(
                    "waits for stage {}, more than half of which is unreachable or suspended ({missing}); to skip all gates: {promote}",
                    stage.name
                );
                return waiting(WaitReason::Clusters, what);
            }
            let mut open = members.clone();
            open.retain(|it| it.is_available && status.revision_of(&it.name) != target);
            if open.is_empty() {
                continue;
            }
            if stage.approval && !status.is_approved(&stage.name) {
                let approve = self.rollout.command("approve");
                return waiting(WaitReason::Approval, format!("needs approval for stage {}: {approve}", stage.name));
            }
            if let Some(opens) = stage.window.as_ref().and_then(|window| window.opens_after(self.now)) {
                let what = format!("waits until {opens}, when the window of stage {} opens", stage.name);
                return Report { wake: Some(opens), ..waiting(WaitReason::Window, what) };
            }

            // A cluster that is left on an abandoned revision needs the new one most.
            open.sort_by_key(|it| (!it.runs_change, status.revision_of(&it.name) == status.stable));
            let is_proved = self.clusters.iter().any(|it| it.runs_change && has_passed(status, it));
            let stands_in_for_canary =
                !is_proved && self.rollout.spec.begins_alone(index) && open.iter().any(|it| it.runs_change);
            open.truncate(if stands_in_for_canary { 1 } else { stage.batch_size(members.len()) });
            return self.start(status, stage, names(open.into_iter()));
        }
        // Those that were skipped or passed over get it now, and are watched until they have it.
        let rest = || self.clusters.iter().filter(|it| it.is_affected && !has_passed(status, it));
        let [present, behind] =
            [true, false].map(|is_available| names(rest().filter(|it| it.is_available == is_available)));
        history::complete(status, present, self.now);
        status.behind = behind;
        match status.pins.first() {
            Some(pin) => {
                Report::unhealthy(pin, self.now.plus_seconds(self.gates(pin).map_or(0, |it| it.stage.timeout)))
            }
            None => Report::at_rest(self.rollout, status),
        }
    }

    fn start(&self, status: &mut RolloutStatus, stage: &Stage, mut clusters: Vec<String>) -> Report {
        clusters.sort();
        retain_pinned(status, |name| !clusters.contains(name));
        let pin = Pin {
            revision: status.target,
            clusters,
            stage: stage.name.clone(),
            since: Some(self.now),
            ..Pin::default()
        };
        let report = Report::unhealthy(&pin, self.now.plus_seconds(stage.timeout));
        status.pins.push(pin);
        report
    }

    /// `None` if no cluster of `pin` is available.
    fn gates(&self, pin: &Pin) -> Option<Gates<'a>> {
        let clusters =
            Vec::from_iter(pin.clusters.iter().filter_map(|name| self.cluster(name)).filter(|it| it.is_available));
        let stage = self.stages.get(clusters.first()?.stage)?;
        Some(Gates { stage, clusters, answers: self.answers, started: self.started, now: self.now })
    }

    fn cluster(&self, name: &str) -> Option<&'a ClusterState> {
        self.clusters.get(self.clusters.binary_search_by(|cluster| cluster.name.as_str().cmp(name)).ok()?)
    }

    fn stage_clusters(&self) -> Vec<StageClusters> {
        let stages = self.stages.iter().enumerate().map(|(index, stage)| {
            let members =
                |takes_part| names(self.clusters.iter().filter(|it| it.stage == index && it.takes_part == takes_part));
            (stage, StageClusters { name: stage.name.clone(), clusters: members(true), skipped: members(false) })
        });
        let is_shown =
            |(stage, it): &(&Stage, StageClusters)| stage.is_written || it.clusters.len() + it.skipped.len() > 0;
        stages.filter(is_shown).map(|(_, clusters)| clusters).collect()
    }
}

/// Takes the clusters for which `stays` is false out of their pins.
pub(crate) fn retain_pinned(status: &mut RolloutStatus, stays: impl Fn(&String) -> bool) {
    status.pins.iter_mut().for_each(|pin| pin.clusters.retain(&stays));
    status.pins.retain(|pin| !pin.clusters.is_empty());
}

fn has_passed(status: &RolloutStatus, cluster: &ClusterState) -> bool {
    status.pin_of(&cluster.name).is_some_and(|pin| pin.revision == status.target && pin.passed)
}

fn names<'a>(clusters: impl Iterator<Item = &'a ClusterState>) -> Vec<String> {
    clusters.map(|cluster| cluster.name.clone()).collect()
}
