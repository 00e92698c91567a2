//! Runs steps side by side, and times them.

use std::{
    sync::atomic::{AtomicBool, Ordering},
    thread,
    time::{Duration, Instant},
};

use anyhow::{anyhow, ensure};
use flotilla_e2e::{Result, within};

pub(crate) const PATIENCE: Duration = Duration::from_secs(3600);
const BYSTANDER_PAUSE: Duration = Duration::from_secs(3);
const WRITERS: usize = 4;

/// Polls less often the longer it waits, so that short times are exact and long ones cost the servers little.
pub(crate) fn time_until(started: Instant, holds: impl Fn() -> Result<bool>) -> Result<Duration> {
    while !holds()? {
        ensure!(started.elapsed() < PATIENCE, "a change did not arrive");
        thread::sleep((started.elapsed() / 10).min(Duration::from_millis(100)));
    }
    Ok(started.elapsed())
}

fn repeat(pause: Duration, is_over: &AtomicBool, timed: impl Fn(usize) -> Result<Duration>) -> Result<Vec<Duration>> {
    let mut times = Vec::new();
    while !is_over.load(Ordering::Relaxed) {
        times.push(timed(times.len())?);
        thread::sleep(pause);
    }
    Ok(times)
}

pub(crate) fn each(count: usize, action: impl Fn(usize) -> Result<()> + Sync) -> Result<()> {
    let share = |first| within(PATIENCE.as_secs(), || (first..count).step_by(WRITERS).try_for_each(&action));
    thread::scope(|scope| {
        Vec::from_iter((0..WRITERS).map(|it| scope.spawn(move || share(it)))).into_iter().try_for_each(joined)
    })
}

fn joined<T>(thread: thread::ScopedJoinHandle<'_, Result<T>>) -> Result<T> {
    thread.join().map_err(|_| anyhow!("a thread has panicked"))?
}

pub(crate) fn summary(mut times: Vec<Duration>) -> String {
    times.sort_unstable();
    let [median, longest] = [times.get(times.len() / 2), times.last()].map(|time| time.copied().unwrap_or_default());
    format!("median {median:.2?}, longest {longest:.2?}, of {}", times.len())
}

/// The result of `phase`, and the times of `timed`, which is repeated until that has ended.
pub(crate) fn during<T>(
    phase: impl FnOnce() -> Result<T>,
    timed: impl Fn(usize) -> Result<Duration> + Sync,
) -> Result<(T, Vec<Duration>)> {
    during_every(BYSTANDER_PAUSE, phase, timed)
}

/// Like [`during`], with this `pause` after each of `timed`.
pub(crate) fn during_every<T>(
    pause: Duration,
    phase: impl FnOnce() -> Result<T>,
    timed: impl Fn(usize) -> Result<Duration> + Sync,
) -> Result<(T, Vec<Duration>)> {
    let is_over = AtomicBool::new(false);
    thread::scope(|scope| {
        let times = scope.spawn(|| repeat(pause, &is_over, &timed));
        let result = phase();
        is_over.store(true, Ordering::Relaxed);
        Ok((result?, joined(times)?))
    })
}
