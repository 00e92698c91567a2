use proptest::{prelude::*, test_runner::RngSeed};
use serde_json::json;

use super::*;

fn thing(name: &str, revision: u64) -> Arc<Object> {
    let metadata = json!({"name": name, "namespace": "n", "uid": name, "resourceVersion": revision.to_string(),
        "labels": {"parity": (revision % 2).to_string()}});
    Object::from_value(&json!({"apiVersion": "v1", "kind": "Thing", "metadata": metadata})).unwrap()
}

fn listed(cache: &mut Cache, objects: &[(&str, u64)]) -> Vec<Change> {
    cache.start_list();
    let mut changes: Vec<_> = objects.iter().filter_map(|(name, at)| cache.observe(thing(name, *at))).collect();
    changes.extend(cache.finish_list());
    changes
}

fn contents(cache: &Cache) -> Vec<(String, u64)> {
    cache.objects().map(|object| (object.name().to_owned(), object.revision().unwrap())).collect()
}

#[test]
fn a_relist_reports_only_what_differs() {
    let mut cache = Cache::default();
    assert!(listed(&mut cache, &[("same", 1), ("edited", 2), ("gone", 3)]).iter().all(Change::is_initial));
    let changes = listed(&mut cache, &[("same", 1), ("edited", 5), ("added", 6)]);
    let seen: Vec<_> = changes.iter().map(|c| (c.key().name(), c.old().is_some(), c.new().is_some())).collect();
    assert_eq!(seen, [("edited", true, true), ("added", false, true), ("gone", true, false)]);
    assert!(!changes.iter().any(Change::is_initial));
}

#[test]
fn a_list_that_breaks_off_deletes_nothing() {
    let mut cache = Cache::default();
    listed(&mut cache, &[("a", 1), ("b", 2)]);
    cache.start_list();
    cache.observe(thing("a", 1));
    assert!(listed(&mut cache, &[("a", 1), ("b", 2)]).is_empty());
}

#[test]
fn a_reply_from_before_a_relist_is_not_believed() {
    let mut cache = Cache::default();
    listed(&mut cache, &[]);
    let epoch = cache.epoch();
    listed(&mut cache, &[]);
    assert!(cache.written(thing("deleted-since", 4), epoch).is_none());
}

#[test]
fn a_first_list_takes_replies_after_its_first_page_and_does_not_undo_them() {
    let mut cache = Cache::default();
    cache.start_list();
    let too_early = cache.epoch();
    cache.observe(thing("a", 1));
    assert!(cache.written(thing("deleted-before-the-list", 4), too_early).is_none());
    for (name, revision) in [("edited", 11), ("new", 12), ("deleted-later", 3)] {
        assert!(!cache.written(thing(name, revision), cache.epoch()).unwrap().is_initial());
    }
    assert!(cache.observe(thing("edited", 2)).is_none() && cache.observe(thing("deleted-later", 3)).is_none());
    assert!(cache.finish_list().is_empty());
    assert!(cache.observe(thing("edited", 10)).is_none());
    assert!(cache.observe_deletion(thing("deleted-later", 13)).is_some());
    assert_eq!(contents(&cache), [("a".to_owned(), 1), ("edited".to_owned(), 11), ("new".to_owned(), 12)]);
}

#[test]
fn a_server_restored_from_backup_is_believed() {
    let mut cache = Cache::default();
    listed(&mut cache, &[]);
    cache.written(thing("a", 90), cache.epoch()).unwrap();
    listed(&mut cache, &[("a", 3)]);
    assert_eq!(contents(&cache), [("a".to_owned(), 3)]);
}

#[test]
fn a_list_or_a_reply_replaces_a_pruned_copy_of_the_same_version_and_no_event_undoes_that() {
    let (pruned, mut whole) = (thing("a", 5), thing("a", 5).to_value().unwrap());
    whole["spec"] = json!({"new": "field"});
    let whole = Object::from_value(&whole).unwrap();
    for is_listed in [true, false] {
        let mut cache = Cache::default();
        listed(&mut cache, &[]);
        cache.observe(pruned.clone());
        let change = if is_listed {
            cache.start_list();
            cache.observe(whole.clone()).filter(|_| cache.finish_list().is_empty())
        } else {
            cache.written(whole.clone(), cache.epoch())
        };
        assert!(change.unwrap().spec_changed());
        assert!(cache.observe(pruned.clone()).is_none());
        assert_eq!(cache.get(whole.key()).unwrap().json(), whole.json());
    }
}

#[test]
fn an_index_that_reads_status_follows_a_change_of_status_alone() {
    let in_phase = |phase: &str, revision: &str| {
        let metadata = json!({"name": "a", "uid": "a", "resourceVersion": revision});
        Object::from_value(&json!({"apiVersion": "v1", "kind": "Thing", "metadata": metadata, "status": phase}))
    };
    let mut cache = Cache::default();
    listed(&mut cache, &[]);
    let phase = cache.add_index(Box::new(|object| vec![object.status().unwrap()]), true);
    let name = cache.add_index(Box::new(|object| vec![object.name().to_owned()]), false);
    cache.observe(in_phase("Pending", "1").unwrap());
    assert_eq!([(phase, "Pending"), (name, "a")].map(|(index, value)| cache.indexed(index, value).count()), [1, 1]);
    cache.observe(in_phase("Running", "2").unwrap());
    let found = |index, value| cache.indexed(index, value).map(|object| object.revision()).collect::<Vec<_>>();
    assert_eq!(found(phase, "Pending"), []);
    assert_eq!([found(phase, "Running"), found(name, "a")], [[Some(2)], [Some(2)]]);
}

#[test]
fn a_snapshot_is_shared_until_the_next_change() {
    let mut cache = Cache::default();
    listed(&mut cache, &[]);
    let first = cache.snapshot();
    assert!(Arc::ptr_eq(&first, &cache.snapshot()));
    cache.observe(thing("a", 1));
    assert!(!Arc::ptr_eq(&first, &cache.snapshot()));
}

proptest! {
    #![proptest_config(ProptestConfig { rng_seed: RngSeed::Fixed(1), failure_persistence: None, ..Default::default() })]

    /// However replies race the watch, no object goes back in time, and the cache and its index end as the server does.
    #[test]
    fn replies_and_events_agree_in_any_order(
        history in prop::collection::vec((0..3usize, prop::bool::weighted(0.3), 0..24usize), 1..24),
        first_read in 0..12usize,
    ) {
        let name = |object: usize| ["a", "b", "c"][object];
        let mut cache = Cache::default();
        listed(&mut cache, &[]);
        let parity = cache.add_index(Box::new(|object| object.label("parity").into_iter().collect()), false);
        let (mut server, mut newest) = (BTreeMap::new(), BTreeMap::new());
        for (step, &(object, deleted, _)) in history.iter().enumerate() {
            if step == first_read {
                cache.indexed(parity, "1").for_each(drop);
            }
            let replies = history.iter().zip(1..).filter(|((_, deleted, due), _)| !deleted && *due == step);
            let mut changes: Vec<_> =
                replies.map(|((object, ..), at)| cache.written(thing(name(*object), at), cache.epoch())).collect();
            let revision = step as u64 + 1;
            if deleted {
                server.remove(name(object));
                changes.push(cache.observe_deletion(thing(name(object), revision)));
            } else {
                server.insert(name(object).to_owned(), revision);
                changes.push(cache.observe(thing(name(object), revision)));
            }
            for change in changes.into_iter().flatten() {
                let revision = change.last().revision();
                prop_assert!(newest.insert(change.key().clone(), revision).flatten() < revision);
            }
        }
        let odd = server.values().filter(|revision| *revision % 2 == 1).count();
        prop_assert_eq!(cache.indexed(parity, "1").count(), odd);
        prop_assert_eq!(cache.size().1, cache.objects().map(|object| object.json().len()).sum::<usize>());
        prop_assert_eq!(contents(&cache), server.into_iter().collect::<Vec<_>>());
    }
}
