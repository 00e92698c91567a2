use std::time::{Duration, Instant};

use flotilla_api::{Time, binding::FULLY_APPLIED, conditions};
use proptest::prelude::*;

use super::*;
use crate::state::Memory;

fn fully_applied(fixture: &Fixture) -> (bool, i64) {
    let status = fixture.state().plan(Time::from_unix(0)).unwrap();
    let condition = conditions::find(&status.conditions, FULLY_APPLIED).unwrap();
    (condition.is_true(), condition.observed_generation)
}

fn items(fixture: &Fixture) -> Value {
    json!(fixture.state().plan(Time::from_unix(0)).unwrap().aggregated_status)
}

#[test]
fn a_settled_binding_is_fully_applied_at_once() {
    for mut fixture in [Fixture::settled(), Fixture::settled().by_karmada()] {
        assert_eq!(fully_applied(&fixture), (true, 3));
        assert!(!fixture.state().is_worth_waiting() && !fixture.state().is_outstanding());
        let expected = json!({"clusterName": "b", "applied": true, "health": "Healthy", "status": fixture.report()});
        assert_eq!(items(&fixture)[1], expected);
    }
}

#[test]
fn a_work_with_an_odd_manifest_does_not_hide_the_other_members() {
    let odd = [json!({"metadata": null}), json!({"metadata": {"annotations": "text"}}), json!({"kind": 1})];
    let specs = odd.map(|manifest| json!({"workload": {"manifests": [manifest]}}));
    for spec in specs.into_iter().chain([json!({})]) {
        let mut fixture = Fixture::settled();
        fixture.works[1]["spec"] = spec.clone();
        let items = items(&fixture);
        assert_eq!([&items[0]["health"], &items[1]["health"]], ["Healthy", "Unknown"], "{spec}");
    }
}

#[test]
fn only_a_revision_that_is_simply_on_its_way_is_waited_for() {
    for (disturbances, waits) in [(&UNDER_WAY[..], true), (&BLOCKED[..], false)] {
        for (name, disturb) in disturbances {
            let fixture = Fixture::settled().disturbed(*disturb);
            assert_eq!(fully_applied(&fixture), (false, 3), "{name}");
            assert_eq!(fixture.state().is_worth_waiting(), waits, "{name}");
            assert!(fixture.state().is_outstanding(), "{name}");
        }
    }
}

#[test]
fn karmadas_works_are_dated_by_the_generation_annotation() {
    let member_lags =
        Fixture::settled().by_karmada().disturbed(|fixture| fixture.report()["resourceTemplateGeneration"] = json!(4));
    assert_eq!(fully_applied(&member_lags), (false, 3));
    let work_lags =
        Fixture::settled().by_karmada().disturbed(|fixture| fixture.template["metadata"]["generation"] = json!(6));
    assert_eq!(fully_applied(&work_lags), (false, 3));
    let names_none = Fixture::settled().by_karmada().disturbed(|fixture| *fixture.report() = json!({"phase": "Bound"}));
    assert_eq!(fully_applied(&names_none), (true, 3));
}

#[test]
fn karmadas_word_does_not_cover_a_revision_that_is_held_after_a_take_over() {
    for (dispatching, generation, unreachable, is_applied) in [
        ("False", 2, vec![], false),
        ("True", 2, vec!["b"], false),
        ("False", 0, vec![], true),
        ("True", 1, vec![], true),
        ("True", 2, vec![], true),
    ] {
        let mut fixture =
            Fixture { unreachable, ..Fixture::settled() }.disturbed(|fixture| *fixture.report() = Value::Null);
        fixture.works[1]["status"]["conditions"] =
            json!([condition("Applied", "True", 0), condition("Dispatching", dispatching, generation)]);
        assert_eq!(fully_applied(&fixture), (is_applied, 3), "Dispatching={dispatching} at {generation}");
    }
}

#[test]
fn fully_applied_gives_the_cause_or_points_at_an_entry_that_does() {
    let message = |disturb: fn(&mut Fixture)| {
        let status = Fixture::settled().disturbed(disturb).state().plan(Time::from_unix(0)).unwrap();
        let message = conditions::find(&status.conditions, FULLY_APPLIED).unwrap().message.clone();
        let has_details = status.aggregated_status.iter().any(|item| !item.applied_message.is_empty());
        assert_eq!(message.contains("aggregatedStatus"), has_details, "{message}");
        message
    };
    UNDER_WAY.iter().chain(&BLOCKED).for_each(|(_, disturb)| drop(message(*disturb)));
    assert_eq!(message(BLOCKED[0].1), "Failed to apply all works, see status.aggregatedStatus for details");
    let unreachable = message(|fixture| {
        fixture.unreachable.push("b");
        fixture.works.pop();
    });
    assert_eq!(unreachable, "Failed to apply all works: for b: the cluster is not ready");
    assert!(message(|fixture| fixture.binding["spec"]["clusters"] = json!([])).contains("no cluster"));
    let unrendered = message(|fixture| {
        fixture.works.clear();
        fixture.binding["status"]["conditions"] =
            json!([{"type": "Rendered", "status": "False", "message": "bad rule"}]);
    });
    assert_eq!(unrendered, "Failed to apply all works: bad rule");
}

#[test]
fn a_refusal_shows_its_message_and_no_status() {
    let expected = json!({"clusterName": "b", "appliedMessage": "the member says no", "health": "Unknown"});
    assert_eq!(items(&Fixture::settled().disturbed(BLOCKED[0].1))[1], expected);
}

#[test]
fn an_unreachable_member_is_unknown_and_keeps_its_state_only_for_failover() {
    let mut fixture = Fixture::settled().disturbed(|fixture| fixture.unreachable.push("b"));
    assert_eq!(items(&fixture)[1], json!({"clusterName": "b", "applied": true, "health": "Unknown"}));
    fixture.binding["spec"]["failover"] = json!({"cluster": {"statePreservation": {"rules": []}}});
    assert_eq!(
        (&items(&fixture)[1]["health"], &items(&fixture)[1]["status"]["replicas"]),
        (&json!("Unknown"), &json!(2))
    );
}

#[test]
fn a_former_target_is_listed_only_while_it_is_evicted() {
    let mut fixture = Fixture::settled();
    fixture.binding["spec"]["clusters"].as_array_mut().unwrap().pop();
    assert_eq!((items(&fixture).as_array().unwrap().len(), fully_applied(&fixture)), (1, (true, 3)));
    fixture.binding["spec"]["gracefulEvictionTasks"] = json!([{"fromCluster": "b", "reason": "r", "producer": "p"}]);
    assert_eq!((items(&fixture).as_array().unwrap().len(), fully_applied(&fixture)), (2, (true, 3)));
}

#[test]
fn a_binding_without_targets_is_not_fully_applied_and_not_outstanding() {
    let fixture = Fixture::settled().disturbed(|fixture| fixture.binding["spec"]["clusters"] = json!([]));
    assert_eq!(fully_applied(&fixture), (false, 3));
    assert!(!fixture.state().is_outstanding());
}

#[test]
fn no_scheduler_is_awaited_for_a_released_binding() {
    let mut fixture = Fixture::settled().disturbed(|fixture| fixture.binding["status"] = json!({}));
    fixture.binding["metadata"]["labels"] = json!({});
    assert_eq!(fully_applied(&fixture), (true, 3));
}

#[test]
fn the_wait_ends_however_often_it_is_asked_for() {
    let (mut memory, start) = (Memory::default(), Instant::now());
    let mut at = |seconds, waiting| {
        memory.time_to_wait(waiting, start + Duration::from_secs(seconds)).map(|left| left.as_secs())
    };
    assert_eq!(
        [at(0, true), at(3, true), at(6, true), at(7, true), at(8, false)],
        [Some(5), Some(2), None, Some(5), None]
    );
}

proptest! {
    #![proptest_config(ProptestConfig { rng_seed: proptest::test_runner::RngSeed::Fixed(1), ..Default::default() })]

    #[test]
    fn planning_again_after_the_write_yields_nothing(first in 0..UNDER_WAY.len(), second in 0..BLOCKED.len()) {
        let mut fixture = Fixture::settled().disturbed(UNDER_WAY[first].1);
        if fixture.works.len() == 2 {
            fixture = fixture.disturbed(BLOCKED[second].1);
        }
        fixture.binding["status"] = json!(fixture.state().plan(Time::from_unix(0)).unwrap());
        prop_assert_eq!(fixture.state().plan(Time::from_unix(99)), None);
        prop_assert!(!fixture.state().is_worth_waiting());
    }
}

#[test]
fn a_work_that_a_rollout_holds_is_not_late_and_the_next_batch_is_waited_for() {
    let mut fixture = Fixture::settled();
    fixture.works[1]["metadata"]["annotations"] =
        json!({revision::RENDERED_FROM: "0@2", flotilla_revisions::STAMP: "1.a.0.0"});
    let staged = |fixture: &Fixture, pinned: &[&str]| {
        let object =
            json!({"apiVersion": "apps/v1", "kind": "Deployment", "namespace": "shop", "name": "web", "changed": true});
        let status =
            json!({"stable": 1, "target": 2, "objects": [object], "pins": [{"revision": 2, "clusters": pinned}]});
        let rollout = serde_json::from_value(json!({"metadata": {"name": "r"}, "status": status})).unwrap();
        let (mut state, template) =
            (fixture.state(), serde_json::from_value(fixture.binding["spec"]["resource"].clone()).unwrap());
        state.stage(crate::plan::staged::StagedEdit::of(&rollout, &template).unwrap());
        state
    };
    let held = staged(&fixture, &["a"]);
    assert!(!held.is_worth_waiting() && !held.is_outstanding());
    let status = held.plan(Time::from_unix(0)).unwrap();
    let applied = conditions::find(&status.conditions, FULLY_APPLIED).unwrap();
    assert_eq!(applied.reason, "HeldByRollout");
    assert!(applied.message.ends_with("for b: held at revision 1 by ClusterStagedRollout r"));

    fixture.binding["status"] = json!(status);
    assert!(staged(&fixture, &["a", "b"]).is_worth_waiting());
    fixture.binding["spec"]["replicas"] = json!(2);
    let unscaled = staged(&fixture, &["a"]).plan(Time::from_unix(0)).unwrap();
    assert_eq!(conditions::find(&unscaled.conditions, FULLY_APPLIED).unwrap().reason, "FullyAppliedFailed");
}
