//! Stops writes the moment leadership can no longer be assumed.

use std::{sync::Arc, time::Instant};

use parking_lot::Mutex;

/// Checked before every write to the hub and the members. The default is always open.
///
/// It closes by the clock, so a process that was paused past its Lease sends nothing when it wakes.
#[derive(Clone, Default)]
pub struct Fence(Arc<Mutex<Option<Instant>>>);

impl Fence {
    /// Lets writes pass until `deadline`, and none after it.
    pub fn open_until(&self, deadline: Instant) {
        *self.0.lock() = Some(deadline);
    }

    /// Lets no more writes pass.
    pub fn close(&self) {
        self.open_until(Instant::now());
    }

    pub(crate) fn is_open(&self) -> bool {
        self.0.lock().is_none_or(|deadline| Instant::now() < deadline)
    }
}
