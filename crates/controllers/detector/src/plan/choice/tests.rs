use proptest::{collection, option, prelude::*, sample::select, test_runner::RngSeed};
use serde_json::{Value, json};

use super::*;
use crate::plan::{
    explain::{Loss, explain},
    fixtures::*,
};

/// The choice in a few words.
fn summary(choice: &Choice) -> String {
    match choice {
        Choice::Nobody => "nobody".into(),
        Choice::Waiting(found, reason) => format!("{} waits: {reason:?}", found.policy.key()),
        Choice::Frozen(found, reason) => format!("{} is frozen: {reason:?}", found.policy.key()),
        Choice::Bound(found, _, ClaimBasis::Preempts(_)) => format!("{} preempts", found.policy.key()),
        Choice::Bound(found, ..) => found.policy.key().to_string(),
    }
}

fn chosen(deployment: &Value, all: &[Value]) -> String {
    summary(&choose(&template(deployment), &policies(all), &HUB, None))
}

fn any(path: &str, spec: Value) -> Value {
    policy(path, json!({}), spec)
}

fn labelled(path: &str, app: &str) -> Value {
    policy(path, json!({"labelSelector": {"matchLabels": {"app": app}}}), json!({}))
}

fn naming(path: &str, spec: Value) -> Value {
    policy(path, json!({"namespace": "team", "name": "web"}), spec)
}

fn preempting(path: &str, priority: i32) -> Value {
    naming(path, json!({"preemption": "Always", "priority": priority}))
}

fn terminating(object: Value) -> Value {
    merged(object, json!({"metadata": {"deletionTimestamp": "2026-01-01T00:00:00Z"}}))
}

fn spanning(path: &str, kind: &str, selector: Value) -> Value {
    policy(path, merged(json!({"apiVersion": "flotilla.io/v1alpha1", "kind": kind}), selector), json!({}))
}

#[test]
fn a_release_goes_before_a_kind_and_a_kind_before_a_namespace() {
    let release = json!({"meta.helm.sh/release-name": "shop", "meta.helm.sh/release-namespace": "team"});
    let web = merged(deployment(""), json!({"metadata": {"annotations": release}}));
    let ranked = [
        spanning("team/z-labels", "AllKinds", json!({"labelSelector": {"matchLabels": {"app": "web"}}})),
        spanning("team/y-release", "HelmRelease", json!({"name": "shop"})),
        any("team/x-kind", json!({})),
        spanning("team/a", "AllKinds", json!({})),
        spanning("z-release", "HelmRelease", json!({"namespace": "team", "name": "shop"})),
        spanning("a", "AllKinds", json!({"namespace": "team"})),
        spanning("other/a", "HelmRelease", json!({"namespace": "team", "name": "shop"})),
    ];
    let winners: Vec<_> = (0..ranked.len()).map(|first| chosen(&web, &ranked[first..])).collect();
    assert_eq!(winners, ["team/z-labels", "team/y-release", "team/x-kind", "team/a", "z-release", "a", "nobody"]);

    let mut index = policies(&ranked);
    ranked.iter().for_each(|policy| drop(index.remove(object(policy).key())));
    assert!(index.is_empty());
}

#[test]
fn a_whole_namespace_leaves_out_what_a_controller_made_and_says_why() {
    let owner = json!({"apiVersion": "x.io/v1", "kind": "App", "name": "web", "uid": "1", "controller": true});
    let owned = merged(deployment(""), json!({"metadata": {"ownerReferences": [owner]}}));
    let all = [spanning("team/all", "AllKinds", json!({})), any("team/kind", json!({}))];
    assert_eq!([chosen(&owned, &all[..1]), chosen(&owned, &all)], ["nobody", "team/kind"]);
    let losers = explain(&template(&owned), &policies(&all), &HUB).losers;
    assert_eq!(losers, [(key("team/all"), Loss::StaysOnHub("a controller on the hub made it"))]);
}

#[test]
fn scope_then_priority_then_specificity_then_name_decide() {
    let ranked = [
        any("team/z-high", json!({"priority": 1})),
        naming("team/y-name", json!({})),
        labelled("team/x-label", "web"),
        any("team/a", json!({})),
        any("team/b", json!({})),
        naming("global", json!({"priority": 100})),
    ];
    let winners: Vec<_> = (0..=ranked.len()).map(|first| chosen(&deployment(""), &ranked[first..])).collect();
    assert_eq!(winners, ["team/z-high", "team/y-name", "team/x-label", "team/a", "team/b", "global", "nobody"]);

    let losses: Vec<_> = explain(&template(&deployment("")), &policies(&ranked[1..]), &HUB).losers;
    let wanted = [Loss::Scope, Loss::Specificity, Loss::Specificity, Loss::Specificity];
    assert_eq!(losses.into_iter().map(|(_, loss)| loss).collect::<Vec<_>>(), wanted);
}

#[test]
fn policies_that_cannot_match_are_passed_over() {
    let invalid = json!({"labelSelector": {"matchExpressions": [{"key": "app", "operator": "Near"}]}});
    for candidate in [
        any("other/p", json!({})),
        policy("other/p", json!({"namespace": "team"}), json!({})),
        policy("p", json!({"namespace": "other"}), json!({})),
        policy("team/p", json!({"apiVersion": "apps.example.io/v1"}), json!({})),
        policy("team/p", json!({"apiVersion": "apps/v0"}), json!({})),
        policy("team/p", invalid, json!({})),
        labelled("team/p", "db"),
        terminating(any("team/p", json!({}))),
    ] {
        assert_eq!(chosen(&deployment(""), std::slice::from_ref(&candidate)), "nobody", "{candidate}");
    }
}

#[test]
fn a_claim_sticks_while_it_has_its_reason() {
    let better = naming("team/better", json!({"priority": 5}));
    let held = deployment("team/holder");
    assert_eq!(chosen(&held, &[better.clone(), labelled("team/holder", "web")]), "team/holder");
    assert_eq!(chosen(&held, &[better.clone(), labelled("team/holder", "db")]), "team/better");
    assert_eq!(chosen(&held, &[better.clone(), terminating(labelled("team/holder", "web"))]), "team/better");
    assert_eq!(chosen(&held, &[]), "nobody");

    let losers = explain(&template(&held), &policies(&[better, labelled("team/holder", "web")]), &HUB).losers;
    assert_eq!(losers, [(key("team/better"), Loss::ClaimedFirst)]);
}

#[test]
fn preemption_needs_strength_a_name_and_the_gate() {
    for (holder, rival, wanted) in [
        ("team/h", preempting("team/r", 6), "team/r preempts"),
        ("team/h", preempting("team/r", 5), "team/h"),
        ("team/h", preempting("r", 9), "team/h"),
        ("h", preempting("team/r", 0), "team/r preempts"),
        ("h", preempting("r", 6), "r preempts"),
        ("h", policy("r", json!({"name": "web"}), json!({"preemption": "Always", "priority": 9})), "h"),
        ("team/h", any("team/r", json!({"preemption": "Always", "priority": 9})), "team/h"),
        ("team/h", merged(preempting("team/r", 9), json!({"spec": {"dependentOverrides": ["absent"]}})), "team/h"),
    ] {
        let all = [any(holder, json!({"priority": 5})), rival];
        assert_eq!(chosen(&deployment(holder), &all), wanted);
        assert_eq!(chosen(&terminating(deployment(holder)), &all), holder);
        let gate_off = choose(&template(&deployment(holder)), &policies(&all), &TestHub { preemption: false }, None);
        assert_eq!(summary(&gate_off), holder);
    }
}

#[test]
fn the_best_policy_is_waited_for_rather_than_passed_over() {
    let fallback = any("team/fallback", json!({}));
    let needing = |name: &str| naming("team/p", json!({"dependentOverrides": ["present", name]}));
    let without_id = merged(naming("team/p", json!({})), json!({"metadata": {"labels": null}}));
    for (holder, best, wanted) in [
        ("", needing("present"), "team/p"),
        ("", needing("absent"), r#"team/p waits: MissingOverride("absent")"#),
        ("team/p", needing("absent"), r#"team/p is frozen: MissingOverride("absent")"#),
        ("", without_id, "team/p waits: NoPermanentId"),
        ("team/p", policy("team/p", json!({"apiVersion": "apps/v0"}), json!({})), "team/p is frozen: SkippedApi"),
    ] {
        assert_eq!(chosen(&deployment(holder), &[fallback.clone(), best]), wanted);
    }
}

#[test]
fn excluded_templates_gain_no_claim_and_keep_none_without_a_reason() {
    for (metadata, reason) in [
        (json!({"namespace": "kube-system"}), "SkippedNamespace"),
        (json!({"namespace": "karmada-es-one"}), "SkippedNamespace"),
        (json!({"labels": {keys::CLAIMED_BY: "mcs"}}), r#"ClaimedByController("mcs")"#),
    ] {
        let excluded = |holder| merged(deployment(holder), json!({"metadata": metadata}));
        let all = [any("p", json!({}))];
        assert_eq!(chosen(&excluded(""), &all), format!("p waits: {reason}"));
        assert_eq!(chosen(&excluded("p"), &all), format!("p is frozen: {reason}"));
        assert_eq!(chosen(&excluded("p"), &[]), "nobody");
    }
}

#[test]
fn only_a_policy_that_was_stored_before_a_claim_and_seen_after_it_corrects_it() {
    let better = |version: u64| {
        merged(naming("team/better", json!({})), json!({"metadata": {"resourceVersion": version.to_string()}}))
    };
    let outcome = |all: &[Value], seen| {
        let claimed = Moment { stored: Some(20), seen };
        summary(&choose(&template(&deployment("team/h")), &policies(all), &HUB, Some(claimed)))
    };
    let holder = any("team/h", json!({}));
    assert_eq!(outcome(&[holder.clone(), better(19)], 1), "team/better");
    assert_eq!(outcome(&[holder.clone(), better(19), better(21)], 1), "team/better", "a later write of its id");
    assert_eq!(outcome(&[holder.clone(), better(21)], 1), "team/h");
    assert_eq!(outcome(&[holder, better(19)], 2), "team/h");
}

const KEYS: [&str; 6] = ["a", "b", "c", "d", "e", "f"];
const VALUES: [&str; 2] = ["x", "y"];

fn labels(most: usize) -> impl Strategy<Value = Value> {
    collection::btree_map(select(&KEYS[..]), select(&VALUES[..]), 0..=most).prop_map(|labels| json!(labels))
}

fn selectors() -> impl Strategy<Value = Value> {
    let operator = select(&["In", "NotIn", "Exists", "DoesNotExist"][..]);
    let test = (select(&KEYS[..]), operator, collection::vec(select(&VALUES[..]), 1..3)).prop_map(|(key, operator, values)| {
        json!({"key": key, "operator": operator, "values": if operator.ends_with("In") { values } else { vec![] }})
    });
    let by_labels = (labels(2), collection::vec(test, 0..4))
        .prop_map(|(labels, tests)| json!({"matchLabels": labels, "matchExpressions": tests}));
    let (namespace, name) = (select(&["", "", "team", "other"][..]), select(&["", "", "", "web", "db"][..]));
    (namespace, name, option::weighted(0.8, by_labels)).prop_map(|(namespace, name, labels)| {
        json!({"apiVersion": "apps/v1", "kind": "Deployment", "namespace": namespace, "name": name, "labelSelector": labels})
    })
}

fn policy_lists() -> impl Strategy<Value = Vec<Value>> {
    let scope = select(&["", "team/", "team/", "other/"][..]);
    let parts = (scope, collection::vec(selectors(), 1..3), 0..3, select(&["Always", "Never"][..]));
    collection::vec(parts, 0..10).prop_map(|all| {
        let numbered = all.into_iter().enumerate().map(|(number, (scope, selectors, priority, preemption))| {
            let spec = json!({"resourceSelectors": selectors, "priority": priority, "preemption": preemption});
            any(&format!("{scope}p{number}"), spec)
        });
        numbered.collect()
    })
}

fn deployments() -> impl Strategy<Value = Value> {
    (select(&["", "p0", "team/p0", "team/p1"][..]), labels(6))
        .prop_map(|(holder, labels)| merged(deployment(holder), json!({"metadata": {"labels": labels}})))
}

proptest! {
    #![proptest_config(ProptestConfig { rng_seed: RngSeed::Fixed(7), failure_persistence: None, ..Default::default() })]

    #[test]
    fn the_index_finds_what_a_scan_finds(all in policy_lists(), deployment in deployments()) {
        let (policies, template) = (policies(&all), template(&deployment));
        let scanned: Vec<_> = policies.all().flat_map(|policy| policy.matches(&template)).collect();
        let indexed = policies.best(&template, |_| true).map(Match::precedence);
        prop_assert_eq!(indexed, scanned.iter().map(Match::precedence).min());
    }

    #[test]
    fn the_order_of_policies_does_not_matter(
        (all, shuffled) in policy_lists().prop_flat_map(|all| (Just(all.clone()), Just(all).prop_shuffle())),
        deployment in deployments(),
    ) {
        let explained = |all| explain(&template(&deployment), &policies(all), &HUB);
        prop_assert_eq!(explained(&all), explained(&shuffled));
    }

    #[test]
    fn a_second_reconcile_keeps_the_claim(all in policy_lists(), deployment in deployments()) {
        let (policies, mut template) = (policies(&all), template(&deployment));
        if let Choice::Bound(_, claim, _) = choose(&template, &policies, &HUB, None) {
            template.claim = Some(claim.clone());
            let again = choose(&template, &policies, &HUB, None);
            prop_assert!(matches!(again, Choice::Bound(_, kept, ClaimBasis::Holder) if kept == claim));
        }
    }

    #[test]
    fn replaced_and_removed_policies_leave_nothing_in_the_index(first in policy_lists(), second in policy_lists()) {
        let all = [first, second].concat();
        let mut policies = policies(&all);
        all.iter().for_each(|policy| drop(policies.remove(object(policy).key())));
        prop_assert!(policies.is_empty());
    }
}
