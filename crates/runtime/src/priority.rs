//! How soon a key is reconciled.

use flotilla_informer::{Change, Urgency};

tokio::task_local! {
    pub(crate) static PRIORITY: Priority;
}

/// Which keys of a lane go first.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub enum Priority {
    /// Checking what was there at start-up, or what may be affected by something else.
    Background,
    /// One of many objects that a shared setting changes. What its writes cause has this priority too.
    Bulk,
    /// New objects, which come in bulk.
    Normal,
    /// An edit or deletion of something that exists, which a person is likely waiting for.
    Urgent,
}

impl Priority {
    /// The usual priority of the work that `change` causes.
    pub fn of(change: &Change) -> Self {
        match change.old() {
            _ if change.is_recent() => Self::Urgent,
            _ if change.is_initial() => Self::Background,
            _ if change.is_bulk() => Self::Bulk,
            None => Self::Normal,
            Some(_) => Self::Urgent,
        }
    }

    pub(crate) fn urgency(self) -> Urgency {
        match self {
            Self::Bulk => Urgency::Bulk,
            Self::Background | Self::Normal => Urgency::Usual,
            Self::Urgent => Urgency::Urgent,
        }
    }

    /// The priority of the reconcile that is running, which it passes on to another queue. `Normal` outside any.
    pub fn current() -> Self {
        PRIORITY.try_with(|priority| *priority).unwrap_or(Self::Normal)
    }
}
