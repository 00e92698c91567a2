//! What a list and watch delivers to, and the handle that keeps it running.

use tokio_util::task::AbortOnDropHandle;

use crate::Error;

/// How a list and watch are doing.
#[derive(Clone, Debug)]
pub enum State {
    /// A list is under way, and none has ended since the kind became known.
    Syncing,
    /// What was delivered is current.
    Synced,
    /// The server does not serve the kind. Watching starts when it does.
    NotServed,
    /// The list or watch failed and is being tried again. What was delivered may be stale.
    Failing(Error),
}

/// Receives one kind's objects as JSON text. Calls come one at a time and must return quickly.
pub trait Handler: Send + Sync + 'static {
    /// A list starts, maybe in place of one that broke off.
    fn list_started(&self);
    /// An object from the list or, after [`Handler::list_finished`], one that was added or changed.
    fn applied(&self, json: &str);
    /// The list is complete: whatever it did not hold is gone.
    fn list_finished(&self);
    /// The revision that the list was taken at, just after [`Handler::list_finished`].
    fn listed_at(&self, _revision: u64) {}
    /// The last state of an object that was deleted or no longer matches the list options.
    fn deleted(&self, json: &str);
    /// The state of the list and watch changed.
    fn state_changed(&self, state: State);
    /// Whether the handler has yet to pass on what it was given. A dry run waits for that.
    fn is_busy(&self) -> bool {
        false
    }
}

/// Lists and watches one kind for a [`Handler`] until it is dropped.
pub type Watcher = AbortOnDropHandle<()>;
