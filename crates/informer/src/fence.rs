//! Stops writes the moment leadership can no longer be assumed.

use std::{sync::Arc, time::Instant};

use parking_lot::Mutex;

use crate::DryRun;

/// Checked before every write to the hub and the members. The default is always open.
///
/// It closes by the clock, so a process that was paused past its Lease sends nothing when it wakes.
#[derive(Clone, Default)]
pub struct Fence {
    open_until: Arc<Mutex<Option<Instant>>>,
    pub(crate) dry_run: Option<DryRun>,
}

impl Fence {
    /// A closed fence that diverts every write into `dry_run`.
    pub fn dry_run(dry_run: &DryRun) -> Self {
        Self { open_until: Arc::new(Mutex::new(Some(Instant::now()))), dry_run: Some(dry_run.clone()) }
    }

    /// Lets writes pass until `deadline`, and none after it.
    pub fn open_until(&self, deadline: Instant) {
        *self.open_until.lock() = Some(deadline);
    }

    /// Lets no more writes pass.
    pub fn close(&self) {
        self.open_until(Instant::now());
    }

    pub(crate) fn is_open(&self) -> bool {
        self.open_until.lock().is_none_or(|deadline| Instant::now() < deadline)
    }
}
