//! Waiting for conditions.

use std::{
    cell::Cell,
    fmt::Debug,
    thread,
    time::{Duration, Instant},
};

use anyhow::{Context, Result, ensure};

const POLL: Duration = Duration::from_millis(100);
const STAY: Duration = Duration::from_secs(2);

thread_local! {
    /// Generous, since it is spent only by a test that fails.
    static TIMEOUT: Cell<Duration> = const { Cell::new(Duration::from_secs(60)) };
}

/// Runs `waits` with another limit than 60 s on each wait inside it.
pub fn within<T>(seconds: u64, waits: impl FnOnce() -> T) -> T {
    let usual = TIMEOUT.replace(Duration::from_secs(seconds));
    let outcome = waits();
    TIMEOUT.set(usual);
    outcome
}

/// Polls until `probe` succeeds; gives up with its last error.
fn retry<T>(what: &str, mut probe: impl FnMut() -> Result<T>) -> Result<T> {
    let (started, timeout) = (Instant::now(), TIMEOUT.get());
    loop {
        match probe() {
            Err(_) if started.elapsed() < timeout => thread::sleep(POLL),
            outcome => return outcome.with_context(|| format!("waited {timeout:?} in vain for {what}")),
        }
    }
}

/// Waits until `probe` is true. An error counts as "not yet", here and in the other waits.
pub fn until(what: &str, probe: impl FnMut() -> Result<bool>) -> Result<()> {
    until_eq(what, probe, true)
}

/// Waits until `probe` gives `wanted`; a failure shows what it gave last.
pub fn until_eq<T, W>(what: &str, mut probe: impl FnMut() -> Result<T>, wanted: W) -> Result<()>
where
    T: PartialEq<W> + Debug,
    W: Debug,
{
    retry(what, || {
        let seen = probe()?;
        ensure!(seen == wanted, "wanted {wanted:?}, saw {seen:?}");
        Ok(())
    })
}

/// Waits until `probe` finds something, and returns it.
pub fn until_some<T>(what: &str, mut probe: impl FnMut() -> Result<Option<T>>) -> Result<T> {
    retry(what, || probe()?.context("saw nothing"))
}

/// Checks that `probe` gives `wanted` while `sentinel` runs, and for two seconds after it.
///
/// `sentinel` waits for something that the program would do no sooner than what must not happen. Time alone proves
/// nothing on a slow machine.
pub fn stays_after<T, W>(
    sentinel: impl FnOnce() -> Result<()> + Send,
    what: &str,
    mut probe: impl FnMut() -> Result<T>,
    wanted: W,
) -> Result<()>
where
    T: PartialEq<W> + Debug,
    W: Debug,
{
    thread::scope(|scope| {
        let sentinel = scope.spawn(|| sentinel().inspect(|()| thread::sleep(STAY)));
        while !sentinel.is_finished() {
            let seen = probe().with_context(|| format!("checking {what}"))?;
            ensure!(seen == wanted, "{what} should stay {wanted:?}, but is {seen:?}");
            thread::sleep(POLL);
        }
        sentinel.join().ok().context("the sentinel panicked")?
    })
}
