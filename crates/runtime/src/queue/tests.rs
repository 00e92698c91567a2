use std::collections::HashSet;

use proptest::{prelude::*, test_runner::RngSeed};
use tokio::sync::mpsc;

use super::{
    Priority::{Background, Normal, Urgent},
    *,
};
use crate::Outcome;

const SECOND: Duration = Duration::from_secs(1);

fn builder() -> QueueBuilder<u32> {
    Queue::builder("test", 1, Backoff::new(SECOND, 4 * SECOND))
}

/// Runs `queue` on the paused clock. Each run reports its key and the time, then ends as `end` says; `None` hangs.
fn runs(
    queue: &Queue<u32>,
    end: fn(u32) -> Option<Result<Outcome, &'static str>>,
) -> mpsc::UnboundedReceiver<(u32, Duration)> {
    let ((report, reports), queue, start) = (mpsc::unbounded_channel(), queue.clone(), Instant::now());
    let reconcile = move |key| {
        let _ = report.send((key, start.elapsed()));
        async move {
            match end(key) {
                Some(result) => result.map_err(crate::Error::new),
                None => std::future::pending().await,
            }
        }
    };
    tokio::spawn(async move { queue.work(reconcile).await });
    reports
}

async fn next<const N: usize>(runs: &mut mpsc::UnboundedReceiver<(u32, Duration)>) -> [(u32, u64); N] {
    let mut seen = [(0, 0); N];
    for run in &mut seen {
        let (key, at) = tokio::time::timeout(600 * SECOND, runs.recv()).await.unwrap().unwrap();
        *run = (key, at.as_secs_f64().round() as u64);
    }
    seen
}

#[tokio::test(start_paused = true)]
async fn keys_run_once_and_by_priority() {
    let queue = builder().build();
    for (key, priority) in [(1, Background), (2, Background), (3, Normal), (3, Normal), (4, Urgent), (2, Urgent)] {
        queue.add(key, priority);
    }
    queue.add_after(9, Background, SECOND);
    let order = next(&mut runs(&queue, |_| Some(Ok(Outcome::Done)))).await;
    assert_eq!(order.map(|(key, _)| key), [2, 4, 3, 1, 9]);
}

#[test]
fn held_background_keys_take_no_worker_and_are_not_passed_by_a_lower_rank() {
    let (mut schedule, now) = (Schedule::new(3), Instant::now());
    let started = |schedule: &mut Schedule<u32>| Vec::from_iter(schedule.start(now).into_iter().map(|it| it.key));
    schedule.hold_background(true);
    for (key, rank, priority) in [(1, 1, Background), (2, 1, Normal), (3, 0, Urgent)] {
        schedule.add(key, Line { lane: 0, rank }, priority, Duration::ZERO, now);
    }
    assert_eq!(started(&mut schedule), [2]);
    schedule.hold_background(false);
    assert_eq!(started(&mut schedule), [1, 3]);
}

#[tokio::test(start_paused = true)]
async fn only_urgent_keys_run_early_and_they_run_again() {
    let queue = builder().build();
    queue.begin_early();
    for (key, priority) in [(1, Background), (2, Normal), (3, Urgent)] {
        queue.add(key, priority);
    }
    let mut runs = runs(&queue, |_| Some(Ok(Outcome::Done)));
    tokio::time::sleep(5 * SECOND).await;
    queue.end_early();
    assert_eq!(next(&mut runs).await, [(3, 0), (3, 5), (2, 5), (1, 5)]);
}

#[tokio::test(start_paused = true)]
async fn urgent_keys_do_not_starve_the_rest() {
    let queue = builder().build();
    queue.add(0, Background);
    (1..100).for_each(|key| queue.add(key, Urgent));
    let first: [_; 10] = next(&mut runs(&queue, |_| Some(Ok(Outcome::Done)))).await;
    assert!(first.contains(&(0, 0)), "{first:?}");
}

#[tokio::test(start_paused = true)]
async fn a_higher_rank_goes_before_any_priority_or_age() {
    let queue = builder().ranked(|key| i32::from(*key >= 10)).build();
    queue.add(0, Urgent);
    (10..30).for_each(|key| queue.add(key, Background));
    let order: [_; 21] = next(&mut runs(&queue, |_| Some(Ok(Outcome::Done)))).await;
    assert_eq!(order.map(|(key, _)| key).to_vec(), Vec::from_iter((10..30).chain([0])));
}

#[tokio::test(start_paused = true)]
async fn later_keys_of_a_higher_rank_starve_none() {
    let queue = builder().ranked(|key| i32::from(*key >= 10)).build();
    queue.add(0, Background);
    tokio::time::sleep(2 * SECOND).await;
    (10..30).for_each(|key| queue.add(key, Urgent));
    let first: [_; 10] = next(&mut runs(&queue, |_| Some(Ok(Outcome::Done)))).await;
    assert!(first.contains(&(0, 0)), "{first:?}");
}

#[tokio::test(start_paused = true)]
async fn a_failing_key_backs_off_up_to_the_limit() {
    let queue = builder().build();
    queue.add(1, Normal);
    let mut runs = runs(&queue, |_| Some(Err("no")));
    let mut last = runs.recv().await.unwrap().1;
    for longest in [1, 2, 4, 4] {
        let at = runs.recv().await.unwrap().1;
        assert!((0.87..1.01).contains(&(at - last).div_duration_f64(longest * SECOND)), "{:?}", at - last);
        last = at;
    }
}

#[tokio::test(start_paused = true)]
async fn a_stuck_lane_or_a_panic_holds_up_no_other_key() {
    let queue = builder().lanes(|key| key / 10).build();
    [1, 2, 11, 12].into_iter().for_each(|key| queue.add(key, Normal));
    let end = |key| match key {
        1 => None,
        11 => panic!("on purpose"),
        _ => Some(Ok(Outcome::Done)),
    };
    let mut seen = next(&mut runs(&queue, end)).await;
    seen.sort_unstable();
    assert_eq!(seen, [(1, 0), (11, 0), (11, 1), (12, 0)]);
}

#[tokio::test(start_paused = true)]
async fn one_urgent_key_at_a_time_overtakes_routine_work_that_holds_all_workers() {
    let queue = builder().build();
    [1, 2].into_iter().for_each(|key| queue.add(key, Normal));
    let mut runs = runs(&queue, |key| (key == 3).then_some(Ok(Outcome::Done)));
    [3, 4, 5].into_iter().for_each(|key| queue.add_after(key, Urgent, SECOND));
    assert_eq!(next(&mut runs).await, [(1, 0), (3, 1), (4, 1)]);
    assert!(tokio::time::timeout(60 * SECOND, runs.recv()).await.is_err());
}

#[tokio::test(start_paused = true)]
async fn a_burst_of_delayed_adds_is_one_run_at_the_earliest_time() {
    let queue = builder().build();
    [5, 2, 7].into_iter().for_each(|delay| queue.add_after(1, Normal, delay * SECOND));
    queue.add_after(2, Normal, 9 * SECOND);
    assert_eq!(next(&mut runs(&queue, |_| Some(Ok(Outcome::Done)))).await, [(1, 2), (2, 9)]);
}

proptest! {
    #![proptest_config(ProptestConfig { rng_seed: RngSeed::Fixed(1), failure_persistence: None, ..Default::default() })]

    /// Every add is followed by a run that starts after it, and no key runs twice at once, even as it changes lanes.
    #[test]
    fn no_add_is_lost(steps in prop::collection::vec((0..4u32, 0..2u64, 0..3usize, 0..3u32, any::<bool>()), 0..60)) {
        let (mut schedule, mut now) = (Schedule::new(2), Instant::now());
        let (mut owed, mut running) = (HashSet::new(), HashSet::new());
        let drain = std::iter::repeat_n(0..4, 6).flatten().map(|key| (key, 0, 0, 0, true));
        for (key, lane, priority, delay, finish) in steps.into_iter().chain(drain) {
            if !finish {
                schedule.add(key, Line { lane, rank: i32::from(key % 2 == 0) }, [Background, Normal, Urgent][priority], delay * SECOND, now);
                owed.insert(key);
            } else if running.remove(&key) {
                schedule.finish(&key, Outcome::Done, SECOND, now);
            }
            now += SECOND;
            for started in schedule.start(now) {
                prop_assert!(running.insert(started.key));
                owed.remove(&started.key);
            }
        }
        prop_assert!(owed.is_empty() && running.is_empty() && schedule.depth() == 0 && schedule.next_timer().is_none());
        prop_assert_eq!(schedule.due(), 0);
    }
}

#[tokio::test(start_paused = true)]
async fn only_known_work_keeps_a_queue_from_being_idle() {
    let end = |key| match key {
        1 => Some(Ok(Outcome::After(60 * SECOND))),
        2 => Some(Err("no")),
        3 => Some(Ok(Outcome::Wait(60 * SECOND))),
        _ => None,
    };
    for (key, delay, is_idle) in [(1, 0, true), (2, 0, true), (3, 0, false), (4, 0, false), (1, 60, false)] {
        let queue = builder().build();
        let _runs = runs(&queue, end);
        queue.add_after(key, Normal, delay * SECOND);
        tokio::time::sleep(SECOND / 2).await;
        assert_eq!(queue.0.options.activity.is_idle(), is_idle, "key {key}");
    }
}

#[tokio::test(start_paused = true)]
async fn a_burst_of_changes_that_each_fail_leaves_no_long_backoff() {
    let queue = Queue::builder("test", 1, Backoff::new(SECOND / 256, 500 * SECOND)).build();
    let mut runs = runs(&queue, |_| Some(Ok(Outcome::Retry)));
    for _ in 0..20 {
        queue.add(1, Normal);
        runs.recv().await.unwrap();
    }
    assert_eq!(next(&mut runs).await, [(1, 1)]);
}

#[tokio::test(start_paused = true)]
async fn a_backoff_can_be_ended_early() {
    let queue = builder().build();
    queue.add(1, Normal);
    let mut runs = runs(&queue, |_| Some(Err("no")));
    tokio::time::sleep(SECOND / 10).await;
    queue.0.options.activity.retry_now();
    assert_eq!(next(&mut runs).await, [(1, 0), (1, 0)]);
}

#[tokio::test(start_paused = true)]
async fn state_goes_with_its_key() {
    let queue = builder().build();
    let state = queue.state::<u32>();
    for key in [1, 2] {
        state.update(&key, |count| *count += 1);
        queue.add(key, Normal);
    }
    let _runs = runs(&queue, |key| Some(Ok(if key == 1 { Outcome::Gone } else { Outcome::Done })));
    tokio::time::sleep(SECOND).await;
    assert_eq!(Vec::from_iter(state.lock().clone()), [(2, 1)]);
}
