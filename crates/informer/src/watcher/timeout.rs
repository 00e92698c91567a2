//! How long a watch asks to last.

use std::time::Duration;

const USUAL: Duration = Duration::from_secs(290);
/// No proxy's time limit is shorter.
const SHORTEST: Duration = Duration::from_secs(10);
const TOLERANCE: Duration = Duration::from_secs(2);

/// A watch that is cut costs a new list, so watches stay below the time limit of a proxy that has shown to have one.
#[derive(Default)]
pub(super) struct WatchTimeout {
    last_cut: Duration,
    proxy_limit: Option<Duration>,
}

impl WatchTimeout {
    /// Whole seconds. They vary, so that watches which started together do not end together.
    pub(super) fn next(&self) -> Duration {
        let longest = self.proxy_limit.map_or(USUAL, |limit| limit.saturating_sub(2 * TOLERANCE).min(USUAL)).as_secs();
        Duration::from_secs(fastrand::u64(longest * 7 / 10..=longest))
    }

    /// Notes that a watch ended early. Twice in a row at the same age is a time limit.
    pub(super) fn cut_after(&mut self, age: Duration) {
        if age >= SHORTEST && age.abs_diff(self.last_cut) <= TOLERANCE {
            self.proxy_limit = Some(age);
        }
        self.last_cut = age;
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn only_cuts_at_one_age_shorten_the_watches() {
        for (cuts, wanted) in
            [(&[60, 61][..], 39..=57), (&[60], 200..=290), (&[60, 30], 200..=290), (&[1, 1], 200..=290)]
        {
            let mut timeout = WatchTimeout::default();
            cuts.iter().for_each(|age| timeout.cut_after(Duration::from_secs(*age)));
            assert!(wanted.contains(&timeout.next().as_secs()), "{cuts:?}");
        }
    }
}
