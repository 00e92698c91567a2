//! The flags of the controllers that deliver Works.

use std::time::Duration;

use clap::Args;
use flotilla_runtime::flag::{GoBool, period};

/// How many Works are delivered at once, and which deletions are held.
#[derive(Clone, Copy, Debug, Args)]
pub struct WorkFlags {
    /// Works of one member and kind that are reconciled at once
    #[arg(long, value_name = "N", default_value = "5")]
    pub concurrent_work_syncs: usize,
    /// Hold the deletion of a live template's last copies, and of more than 20 objects on a member by one change
    #[arg(long, default_value = "true", go_bool())]
    pub deletion_guard: bool,
    /// Hold deletions on a member beyond this rate, such as 20/5m, until they are released
    #[arg(long, value_name = "N/DURATION", value_parser = deletion_rate)]
    pub max_member_deletions: Option<DeletionRate>,
}

/// At most `count` deletions within any `window`.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct DeletionRate {
    /// How many deletions pass. With 0, all are held.
    pub count: u32,
    /// The time that they are counted over.
    pub window: Duration,
}

fn deletion_rate(text: &str) -> Result<DeletionRate, String> {
    let parts = text.split_once('/').and_then(|(count, window)| Some((count.parse().ok()?, period(window).ok()?)));
    let (count, window) = parts.ok_or("expected a count and a duration, such as 20/5m")?;
    Ok(DeletionRate { count, window })
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_rate_is_a_count_and_a_period() {
        assert_eq!(deletion_rate("20/5m"), Ok(DeletionRate { count: 20, window: Duration::from_secs(300) }));
        for bad in ["20", "20/", "/5m", "-1/5m", "20/0s"] {
            assert!(deletion_rate(bad).is_err(), "{bad}");
        }
    }
}
