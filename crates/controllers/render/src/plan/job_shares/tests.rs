use proptest::{prelude::*, test_runner::RngSeed};

use super::*;

fn shares(parts: &BTreeMap<String, JobPart>) -> Vec<(&str, i32, i32)> {
    let all = parts.iter().flat_map(|(name, part)| part.shares.iter().map(move |share| (name, share)));
    all.map(|(name, share)| (name.as_str(), share.completions, share.inherited)).collect()
}

fn done(work: &str, count: i32) -> Option<BTreeMap<String, i32>> {
    Some([(work.to_owned(), count)].into())
}

#[test]
fn each_works_completions_are_inherited_once() {
    let mut parts = divide(12, &[("a", 1), ("b", 1), ("c", 1)], BTreeMap::new(), done("", 0), "u");
    parts.remove("a");
    parts = divide(12, &[("b", 1), ("c", 1)], parts, done("a", 3), "u");
    parts.remove("b");
    // The Work of `a` may be gone by now, or be held.
    for elsewhere in [vec![("b", 2)], vec![("a", 3), ("b", 2)]] {
        let elsewhere = elsewhere.into_iter().map(|(work, count)| (work.to_owned(), count)).collect();
        let after = divide(12, &[("c", 1)], parts.clone(), Some(elsewhere), "u");
        assert_eq!(shares(&after), [("c", 4, 0), ("c", 1, 3), ("c", 2, 2)]);
    }
}

#[test]
fn completions_follow_the_first_parallelism_and_pass_on_when_a_cluster_leaves() {
    let mut parts = divide(9, &[("a", 1), ("b", 2)], BTreeMap::new(), done("b", 0), "u");
    assert_eq!(shares(&parts), [("a", 3, 0), ("b", 6, 0)]);
    assert_eq!(divide(9, &[("a", 5), ("b", 1)], parts.clone(), done("b", 0), "u"), parts);

    parts.remove("b");
    let after = |weights, elsewhere| divide(9, weights, parts.clone(), elsewhere, "u");
    assert_eq!(shares(&after(&[("a", 3)], done("b", 2))), [("a", 3, 0), ("a", 4, 2)]);
    assert_eq!(shares(&after(&[("a", 1), ("c", 2)], done("b", 2))), [("a", 3, 0), ("c", 4, 2)]);
    assert_eq!(shares(&after(&[("a", 3)], None)), [("a", 3, 0)]);
    assert_eq!(shares(&after(&[("a", 1), ("c", 2)], None)), [("a", 3, 0), ("c", 0, 6)]);
}

#[test]
fn a_further_job_has_a_valid_name_and_waits_for_the_first() {
    let first = json!({"metadata": {"name": "x".repeat(63)}, "spec": {"parallelism": 3, "completions": 6}});
    for (finished, parallelism) in [(0, 0), (1, 3)] {
        let part = JobPart { shares: vec![Share { completions: 4, ..Share::default() }; 2], finished, succeeded: 0 };
        let manifests = part.manifests(first.clone());
        assert_eq!(manifests[0], first);
        assert_eq!(manifests[1]["spec"], json!({"parallelism": parallelism, "completions": 4}));
        assert_eq!(manifests[1]["metadata"]["name"].as_str().unwrap().len(), 63);
    }
}

#[test]
fn a_work_without_a_record_keeps_its_manifests_completions() {
    let mut work = json!({"spec": {"workload": {"manifests": [{"spec": {"completions": 5}}]}}});
    assert_eq!(stored_part(&work).unwrap().shares, [Share { completions: 5, ..Share::default() }]);
    work["metadata"] = json!({"annotations": {keys::APPLIED_OVERRIDES: r#"[{"path":"/spec/completions"}]"#}});
    assert_eq!(stored_part(&work), None);
}

proptest! {
    #![proptest_config(ProptestConfig { rng_seed: RngSeed::Fixed(1), failure_persistence: None, ..Default::default() })]

    #[test]
    fn shares_never_change_and_always_add_up(
        total in 0..50,
        steps in prop::collection::vec((prop::collection::btree_map(prop::sample::select(&["a", "b", "c"]), 0..4, 1..=3), 0..60), 1..8),
    ) {
        let mut parts = BTreeMap::<String, JobPart>::new();
        for (step, (weights, count)) in steps.into_iter().enumerate() {
            parts.retain(|name, _| weights.contains_key(name.as_str()));
            let weights = Vec::from_iter(weights);
            let next = divide(total, &weights, parts.clone(), done(&step.to_string(), count), "u");
            prop_assert!(parts.iter().all(|(name, part)| next[name].shares.starts_with(&part.shares)));
            prop_assert_eq!(shares(&next).iter().map(|(_, run, inherited)| run + inherited).sum::<i32>(), total);
            prop_assert_eq!(&divide(total, &weights, next.clone(), done(&step.to_string(), count), "u"), &next);
            parts = next;
        }
    }
}
