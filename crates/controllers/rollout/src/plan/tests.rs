use flotilla_api::{
    Time,
    rollout::{Action, Approval, Phase, Request, RevisionRecord, RolloutStatus, StagedRollout, WaitReason},
};
use flotilla_revisions::Progress;
use proptest::{prelude::*, test_runner::RngSeed};
use serde_json::{Value, json};

use super::{
    advance::Planner,
    fleet::ClusterState,
    gates::{Answers, CheckResult, check_key},
    history,
    report::Report,
    requests, stages,
};

/// A rollout on which revision 2 has just been cut, with clusters that are healthy on whatever they are given.
#[derive(Clone)]
struct Fleet {
    rollout: StagedRollout,
    clusters: Vec<ClusterState>,
    /// What every check answers.
    answer: CheckResult,
    answers: Answers,
    now: Time,
}

impl Fleet {
    /// The clusters are `a`, `b` and so on, each in the stage with the index that `stages` gives.
    fn new(spec: Value, stages: &[usize]) -> Self {
        let mut rollout: StagedRollout =
            serde_json::from_value(json!({"metadata": {"name": "web"}, "spec": spec})).unwrap();
        (0..2).for_each(|_| edit(&mut rollout.status));
        let cluster = |(name, stage): (char, &usize)| ClusterState {
            name: name.into(),
            stage: *stage,
            is_available: true,
            is_affected: true,
            takes_part: true,
            runs_change: true,
            ..ClusterState::default()
        };
        let (clusters, now) = (('a'..).zip(stages).map(cluster).collect(), "2026-01-05T10:00:00Z".parse().unwrap());
        Self { rollout, clusters, answer: CheckResult::Passed, answers: Answers::new(), now }
    }

    fn after(&mut self, seconds: i64) -> Report {
        self.now = self.now.plus_seconds(seconds);
        let (stages, mut status) = (&stages::parse(&self.rollout, &["main"]).unwrap(), self.rollout.status.clone());
        let (rollout, clusters, started, now) = (&self.rollout, &self.clusters, Time::default(), self.now);
        let due = Planner { rollout, stages, clusters, answers: &self.answers, blocked: None, started, now }
            .due_checks(&status);
        let due = Vec::from_iter(due.into_iter().map(|(cluster, check)| check_key(cluster, check)));
        self.answers.extend(due.into_iter().map(|key| (key, (now, self.answer.clone()))));
        let report = Planner { rollout, stages, clusters, answers: &self.answers, blocked: None, started, now }
            .advance(&mut status);
        report.write_to(&mut status, now);
        self.rollout.status = status;
        report
    }

    /// The clusters that have the target revision.
    fn updated(&self) -> String {
        let status = &self.rollout.status;
        self.clusters
            .iter()
            .map(|it| it.name.as_str())
            .filter(|name| status.revision_of(name) == status.target)
            .collect()
    }

    /// Each state of [`Fleet::updated`] until the rollout needs more than time.
    fn batches(&mut self) -> Vec<String> {
        let mut batches = Vec::new();
        while self.after(100).phase == Phase::Progressing {
            batches.push(self.updated());
        }
        batches.dedup();
        batches
    }

    fn set(&mut self, cluster: usize, progress: Option<Progress>) {
        self.clusters[cluster].trouble = progress.map(|progress| ("web".into(), progress));
    }

    fn request(&mut self, action: Action, to_revision: i64) -> Result<(), String> {
        let request = Request { action, revision: self.rollout.status.target, to_revision };
        requests::apply(
            &mut self.rollout.status,
            &request,
            self.clusters.iter().map(|it| it.name.clone()).collect(),
            self.now,
        )
    }

    fn approve(&mut self, stage: &str) {
        let status = &mut self.rollout.status;
        status.approvals.push(Approval { revision: status.target, stage: stage.into() });
    }
}

fn edit(status: &mut RolloutStatus) {
    history::begin(status, RevisionRecord { revision: history::next_number(status), ..RevisionRecord::default() });
}

fn two_stages(mut spec: Value, second: Value) -> Value {
    spec["stages"] = json!([{"name": "canary"}, second]);
    spec["stages"][1]["name"] = "rest".into();
    spec
}

fn failed() -> Option<Progress> {
    Some(Progress::Failed { reason: "ProgressDeadlineExceeded", message: "too slow".into() })
}

fn awaited(report: &Report) -> Option<WaitReason> {
    report.wait.as_ref().map(|(reason, _)| *reason)
}

#[test]
fn the_default_is_one_cluster_and_then_a_quarter_at_a_time() {
    let mut fleet = Fleet::new(json!({}), &[0; 8]);
    assert_eq!(fleet.batches(), ["a", "abc", "abcde", "abcdefg", "abcdefgh"]);
    assert_eq!((fleet.rollout.status.stable, fleet.rollout.status.pins.len()), (2, 0));
}

#[test]
fn one_cluster_stands_in_for_a_canary_that_proves_nothing() {
    let spec = || two_stages(json!({}), json!({}));
    assert_eq!(Fleet::new(spec(), &[0, 0, 1, 1]).batches(), ["ab", "abcd"]);
    assert_eq!(Fleet::new(spec(), &[1, 1, 1]).batches(), ["a", "abc"]);
    let mut without_pods = Fleet::new(spec(), &[0, 1, 1]);
    without_pods.clusters[0].takes_part = false;
    assert_eq!(without_pods.batches(), ["b", "bc", "abc"]);
    let mut without_the_workload = Fleet::new(spec(), &[0, 1, 1]);
    without_the_workload.clusters[0].runs_change = false;
    assert_eq!(without_the_workload.batches(), ["a", "ab", "abc"]);
}

#[test]
fn a_loss_of_health_starts_the_soak_and_the_timeout_again() {
    let mut fleet = Fleet::new(json!({"soak": "20m", "timeout": "5m"}), &[0, 0]);
    fleet.after(0);
    fleet.after(1);
    fleet.set(0, Some(Progress::Unhealthy));
    assert_eq!(fleet.after(1100).phase, Phase::Progressing);
    fleet.set(0, None);
    let wake = fleet.after(300).wake;
    assert_eq!(wake, Some(fleet.now.plus_seconds(1201)));
    assert_eq!((fleet.after(1200).phase, fleet.updated()), (Phase::Progressing, "a".into()));
    assert_eq!((fleet.after(1).phase, fleet.updated()), (Phase::Progressing, "ab".into()));

    fleet.set(1, Some(Progress::Pending));
    assert_eq!(fleet.after(300).phase, Phase::Progressing);
    assert!(
        fleet.after(1).message.starts_with("Halted, as revision 2 failed on b: web has not been applied after 5m;")
    );
}

#[test]
fn scaling_does_not_start_the_soak_again() {
    let mut fleet = Fleet::new(json!({"soak": "10m"}), &[0, 0]);
    fleet.after(0);
    fleet.after(0);
    fleet.clusters[0].replicas += 1;
    fleet.set(0, Some(Progress::Unhealthy));
    assert_eq!(
        (fleet.after(500).phase, fleet.after(101).phase, fleet.updated()),
        (Phase::Progressing, Phase::Progressing, "a".into())
    );
    fleet.set(0, None);
    assert_eq!((fleet.after(1).phase, fleet.updated()), (Phase::Progressing, "ab".into()));
}

#[test]
fn only_a_lasting_refusal_fails() {
    let mut fleet = Fleet::new(json!({}), &[0, 0]);
    fleet.after(0);
    fleet.set(0, Some(Progress::Refused { since: Time::default(), message: "invalid".into() }));
    assert_eq!([fleet.after(20).phase, fleet.after(1).phase], [Phase::Progressing, Phase::Halted]);
}

#[test]
fn a_check_without_data_waits_and_one_out_of_bounds_fails() {
    let checks = json!([{"name": "errors", "source": "main", "query": "e", "max": 1}]);
    let mut fleet = Fleet::new(json!({"soak": "1m", "checks": checks}), &[0, 0]);
    fleet.after(0);
    fleet.after(0);
    fleet.after(59);
    fleet.answer = CheckResult::NoData("no data".into());
    assert_eq!(awaited(&fleet.after(2)), Some(WaitReason::Check), "an answer from before the soak's end passed");
    assert_eq!((awaited(&fleet.after(9999)), fleet.updated()), (Some(WaitReason::Check), "a".into()));

    let mut failing = Fleet { answer: CheckResult::Failed(2.5), ..fleet.clone() };
    assert!(failing.after(5).message.contains("the check errors gave 2.5, which is above 1"));
    fleet.answer = CheckResult::Passed;
    assert_eq!((fleet.after(5).phase, fleet.updated()), (Phase::Progressing, "ab".into()));
}

#[test]
fn an_approval_is_for_one_revision_and_a_window_holds_only_the_start() {
    let window = json!({"from": "12:00", "to": "12:01"});
    let mut fleet = Fleet::new(two_stages(json!({}), json!({"approval": true, "window": window})), &[0, 1]);
    assert_eq!(fleet.batches(), ["a"]);
    fleet.approve("rest");
    edit(&mut fleet.rollout.status);
    assert_eq!((fleet.batches(), awaited(&fleet.after(0))), (vec!["a".into()], Some(WaitReason::Approval)));

    fleet.approve("rest");
    fleet.now = fleet.after(0).wake.unwrap();
    assert_eq!(fleet.rollout.status.waiting_for.as_ref().unwrap().until, "2026-01-05T12:00:00Z".parse().ok());
    fleet.after(0);
    assert_eq!((fleet.batches(), fleet.rollout.status.stable), (vec!["ab".into()], 3));
}

#[test]
fn up_to_half_of_a_stage_is_passed_over_and_catches_up() {
    let mut fleet = Fleet::new(two_stages(json!({}), json!({"approval": true})), &[0, 0, 1]);
    fleet.after(0);
    fleet.clusters[..2].iter_mut().for_each(|cluster| cluster.is_available = false);
    fleet.set(0, Some(Progress::Pending));
    assert_eq!(awaited(&fleet.after(9999)), Some(WaitReason::Clusters));
    fleet.clusters[1].is_available = true;
    fleet.batches();
    assert_eq!(
        (awaited(&fleet.after(0)), &fleet.rollout.status.behind[..]),
        (Some(WaitReason::Approval), &["a".into()][..])
    );

    fleet.clusters[0].is_available = true;
    assert_eq!(fleet.after(0).phase, Phase::Progressing, "its timeout ran while it was away");
    fleet.set(0, failed());
    assert_eq!(fleet.after(0).phase, Phase::Halted);
}

#[test]
fn a_cluster_that_has_passed_holds_the_next_batch_while_it_is_unhealthy() {
    let mut fleet = Fleet::new(two_stages(json!({"onFailure": "Rollback"}), json!({"approval": true})), &[0, 1]);
    fleet.batches();
    fleet.approve("rest");
    fleet.set(0, Some(Progress::Unhealthy));
    assert_eq!((fleet.after(9999).phase, fleet.updated()), (Phase::Progressing, "a".into()));
    assert_eq!((fleet.after(601).phase, fleet.updated()), (Phase::RolledBack, String::new()));
}

#[test]
fn a_failed_revision_is_barred_until_somebody_decides() {
    let mut fleet = Fleet::new(json!({}), &[0, 0]);
    fleet.after(0);
    assert!(fleet.request(Action::Retry, 0).is_err());
    fleet.set(0, failed());
    fleet.after(0);
    fleet.set(0, None);
    assert_eq!((fleet.after(9999).phase, fleet.updated()), (Phase::Halted, "a".into()));

    let outcome = |action| {
        let mut fleet = fleet.clone();
        fleet.request(action, 0).unwrap();
        (fleet.after(0).phase, fleet.updated())
    };
    assert_eq!(outcome(Action::Retry), (Phase::Progressing, "a".into()));
    assert_eq!(outcome(Action::Undo), (Phase::RolledBack, String::new()));
    assert_eq!(outcome(Action::Promote), (Phase::Complete, "ab".into()));
}

#[test]
fn undo_returns_only_to_a_revision_that_was_stable_and_never_twice_by_accident() {
    let mut fleet = Fleet::new(json!({}), &[0]);
    edit(&mut fleet.rollout.status);
    fleet.batches();
    assert!(fleet.request(Action::Undo, 2).unwrap_err().contains("never been stable"));
    fleet.request(Action::Undo, 0).unwrap();
    assert_eq!((fleet.after(0).phase, fleet.rollout.status.stable), (Phase::RolledBack, 1));
    assert!(fleet.request(Action::Undo, 0).unwrap_err().contains("already"));
    let stale = Request { action: Action::Promote, revision: 2, to_revision: 0 };
    assert!(requests::apply(&mut fleet.rollout.status, &stale, Vec::new(), fleet.now).is_err());
}

proptest! {
    #![proptest_config(ProptestConfig { rng_seed: RngSeed::Fixed(1), failure_persistence: None, ..ProptestConfig::default() })]

    #[test]
    fn the_second_stage_is_entered_only_through_its_gates(events in prop::collection::vec((0..9, 0..5_usize), 1..120), rolls_back: bool) {
        let on_failure = if rolls_back { "Rollback" } else { "Halt" };
        let spec = two_stages(json!({"onFailure": on_failure}), json!({"approval": true, "atOnce": 2}));
        let mut fleet = Fleet::new(spec, &[0, 0, 1, 1, 1]);
        for (event, cluster) in events {
            match event {
                0 if cluster == 0 => edit(&mut fleet.rollout.status),
                1 => fleet.set(cluster, [failed(), Some(Progress::Unhealthy)][cluster % 2].clone()),
                2 | 3 => fleet.clusters.iter_mut().for_each(|cluster| cluster.trouble = None),
                4 => fleet.clusters[cluster].is_available ^= true,
                5 => fleet.approve("rest"),
                6 => drop(fleet.request(Action::Retry, 0)),
                _ => {}
            }
            let (before, had) = (fleet.rollout.status.clone(), fleet.updated());
            fleet.after(16);
            let (status, gained) = (&fleet.rollout.status, fleet.updated().replace(|name| had.contains(name), ""));
            let mut pinned = Vec::from_iter(status.pins.iter().flat_map(|pin| &pin.clusters));
            pinned.sort();
            prop_assert!(pinned.windows(2).all(|pair| pair[0] != pair[1]), "two pins name one cluster");
            prop_assert!(status.revisions_in_use().all(|revision| status.record(revision).is_some()));
            prop_assert!(gained.is_empty() || before.failure.is_none());
            if gained.contains(['c', 'd', 'e']) {
                prop_assert!(before.is_approved("rest"));
            }
            if gained.contains(['c', 'd', 'e']) && status.holds_edits() {
                let is_canary_proof = |pin: &flotilla_api::rollout::Pin| pin.passed && pin.stage == "canary" && pin.revision == status.target;
                prop_assert!(gained.len() <= 2 && status.pins.iter().any(is_canary_proof));
            }
        }
    }
}
