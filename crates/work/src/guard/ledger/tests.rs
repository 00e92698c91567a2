use std::iter;

use super::*;

const MINUTE: Duration = Duration::from_secs(60);

fn work(name: impl ToString) -> ObjectKey {
    ObjectKey::new("karmada-es-a", &name.to_string())
}

fn braked(count: u32, engaged: Option<Hold>) -> Ledger {
    Ledger::new(Some(DeletionRate { count, window: MINUTE }), engaged)
}

/// Deletes one template for each letter, and returns the letters that were admitted.
fn admitted(ledger: &mut Ledger, names: &str, now: Instant) -> String {
    names.chars().map(String::from).filter(|name| ledger.admit(&work(name), name, None, now).is_ok()).collect()
}

fn moving(ledger: &mut Ledger, number: usize, to: &[&str], is_taken: bool, now: Instant) -> Result<(), Hold> {
    let destinations = Some(to.iter().map(|&name| name.to_owned()).collect());
    let displacement = Displacement { binding: work(number), version: Some("1".into()), destinations };
    ledger.admit(&work(number), &number.to_string(), Some(Move { displacement, is_taken, was_held: false }), now)
}

/// Sizes up the change as the guard does, with `more` objects that have not asked yet.
fn size_up(ledger: &mut Ledger, more: usize, now: Instant) -> Option<usize> {
    let batch = ledger.due_batch(now)?;
    Some(ledger.record_size(&batch, batch.new.len() + more).len())
}

#[test]
fn a_small_move_goes_ahead_once_its_size_is_known() {
    let (mut ledger, now) = (Ledger::new(None, None), Instant::now());
    for number in 0..MOST_OBJECTS {
        assert_eq!(moving(&mut ledger, number, &["b"], true, now), Err(Hold::Deciding));
    }
    assert_eq!(size_up(&mut ledger, 0, now), None);
    assert_eq!(size_up(&mut ledger, 0, now + SAME_CHANGE), Some(MOST_OBJECTS));
    assert!((0..MOST_OBJECTS).all(|number| moving(&mut ledger, number, &["b"], true, now + SAME_CHANGE).is_ok()));
    assert!(!ledger.is_waiting());
}

#[test]
fn a_large_change_is_held_from_its_first_object_until_all_is_undone() {
    let (mut ledger, now) = (Ledger::new(None, None), Instant::now());
    assert_eq!(moving(&mut ledger, 0, &["b"], true, now), Err(Hold::Deciding));
    assert_eq!(size_up(&mut ledger, MOST_OBJECTS, now + SAME_CHANGE), Some(1));
    for number in 0..2 {
        assert_eq!(moving(&mut ledger, number, &["b"], true, now + MINUTE), Err(Hold::Mass));
    }
    assert_eq!(admitted(&mut ledger, "xy", now + MINUTE), "xy", "deleting templates needs no release");

    ledger.finish(&work(0));
    ledger.relax();
    assert_eq!(moving(&mut ledger, 1, &["b"], true, now + MINUTE), Err(Hold::Mass));
    ledger.finish(&work(1));
    ledger.relax();
    assert_eq!(moving(&mut ledger, 2, &["b"], true, now + MINUTE), Err(Hold::Deciding));
}

#[test]
fn a_trickle_of_moves_is_not_one_change() {
    let (mut ledger, start) = (Ledger::new(None, None), Instant::now());
    for second in 0..100 {
        let now = start + Duration::from_secs(second as u64);
        assert_eq!(moving(&mut ledger, second, &["b"], true, now), Err(Hold::Deciding));
        size_up(&mut ledger, 0, now);
    }
    assert_eq!(ledger.holds(), []);
    assert_eq!(moving(&mut ledger, 0, &["b"], true, start + 2 * MINUTE), Ok(()));
}

#[test]
fn a_last_copy_waits_until_another_cluster_has_one() {
    let (mut ledger, now) = (Ledger::new(None, None), Instant::now());
    assert_eq!(moving(&mut ledger, 0, &[], false, now), Err(Hold::LastCopy));
    assert_eq!(moving(&mut ledger, 1, &["b"], false, now), Err(Hold::Deciding));
    size_up(&mut ledger, 0, now + SAME_CHANGE);
    assert_eq!(ledger.take_outdated(|_| Some("1".into()), now + TIME_TO_ARRIVE), [work(1)]);
    assert_eq!(moving(&mut ledger, 1, &["b"], false, now + TIME_TO_ARRIVE), Err(Hold::LastCopy));
    assert_eq!(ledger.take_outdated(|_| Some("1".into()), now + MINUTE), []);
    assert_eq!(ledger.take_outdated(|_| Some("2".into()), now + MINUTE).len(), 2);
    assert_eq!(moving(&mut ledger, 1, &["b"], true, now + MINUTE), Ok(()));
    assert_eq!(ledger.release(iter::empty()), HashSet::from([work(0)]));
    assert_eq!(moving(&mut ledger, 0, &[], false, now + MINUTE), Ok(()));
}

#[test]
fn only_a_short_wait_counts_as_deciding() {
    let (mut ledger, now) = (Ledger::new(None, None), Instant::now());
    assert_eq!(moving(&mut ledger, 0, &[], false, now), Err(Hold::LastCopy));
    assert!(ledger.is_waiting() && !ledger.is_deciding(now));
    assert_eq!(moving(&mut ledger, 1, &["b"], false, now), Err(Hold::Deciding));
    size_up(&mut ledger, 0, now + SAME_CHANGE);
    assert!(ledger.is_deciding(now + TIME_TO_ARRIVE) && !ledger.is_deciding(now + MINUTE));
}

#[test]
fn a_restart_releases_nothing() {
    assert_eq!(admitted(&mut braked(2, Some(Hold::Rate)), "cd", Instant::now()), "");
    assert_eq!(moving(&mut Ledger::new(None, Some(Hold::Mass)), 0, &["b"], true, Instant::now()), Err(Hold::Mass));
}

#[test]
fn deletions_within_the_rate_pass_and_time_releases_no_others() {
    let (mut ledger, now) = (braked(2, None), Instant::now());
    assert_eq!(admitted(&mut ledger, "ab", now), "ab");
    assert_eq!(admitted(&mut ledger, "cdef", now + MINUTE), "cd");
    assert_eq!(admitted(&mut ledger, "efg", now + 10 * MINUTE), "");
    assert_eq!(ledger.holds(), [Hold::Rate; 3]);
}

#[test]
fn a_release_covers_only_what_was_held() {
    let (mut ledger, now) = (braked(1, None), Instant::now());
    assert!(ledger.release(iter::empty()).is_empty());
    assert_eq!(admitted(&mut ledger, "abc", now), "a");
    assert_eq!(ledger.release([work("c"), work("d")].into_iter()).len(), 3);
    assert_eq!(admitted(&mut ledger, "xybcd", now), "xbcd");
    ledger.finish(&work("b"));
    assert_eq!(admitted(&mut ledger, "b", now), "");
}

#[test]
fn a_refused_deletion_does_not_count_and_a_repeated_one_counts_once() {
    let (mut ledger, now) = (braked(2, None), Instant::now());
    assert_eq!(admitted(&mut ledger, "x", now), "x");
    ledger.refund("x");
    assert_eq!(admitted(&mut ledger, "aaabc", now), "aaab");
}
