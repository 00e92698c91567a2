//! What can wake a controller.

use std::time::Duration;

use flotilla_informer::{Change, Kinds, Store, Subscription};

use crate::Priority;

/// Something that [`crate::Controller::watches`] can follow.
pub trait Source {
    /// What its handler is given.
    type Event: Event;

    /// Calls `handler` for each event until the result is dropped.
    fn on_event(&self, handler: impl Fn(&Self::Event) + Clone + Send + Sync + 'static) -> Vec<Subscription>;
}

/// One event of a [`Source`].
pub trait Event: 'static {
    /// The usual priority of the work that it causes.
    fn priority(&self) -> Priority {
        Priority::Background
    }

    /// See [`Change::author`].
    fn author(&self) -> Option<u64> {
        None
    }
}

impl Event for Change {
    fn priority(&self) -> Priority {
        Priority::of(self)
    }

    fn author(&self) -> Option<u64> {
        Change::author(self)
    }
}

impl Source for Store {
    type Event = Change;

    fn on_event(&self, handler: impl Fn(&Change) + Clone + Send + Sync + 'static) -> Vec<Subscription> {
        vec![self.subscribe(handler)]
    }
}

/// Kinds come and go, so nobody waits for their first lists.
impl Source for Kinds {
    type Event = Change;

    fn on_event(&self, handler: impl Fn(&Change) + Clone + Send + Sync + 'static) -> Vec<Subscription> {
        self.set_handler(handler);
        Vec::new()
    }
}

/// A source that a flag or gate may leave out.
impl<S: Source> Source for Option<S> {
    type Event = S::Event;

    fn on_event(&self, handler: impl Fn(&S::Event) + Clone + Send + Sync + 'static) -> Vec<Subscription> {
        self.as_ref().map(|source| source.on_event(handler)).unwrap_or_default()
    }
}

/// A source with one event after each period.
pub struct Every(pub Duration);

impl Event for () {}

impl Source for Every {
    type Event = ();

    fn on_event(&self, handler: impl Fn(&()) + Clone + Send + Sync + 'static) -> Vec<Subscription> {
        let period = self.0;
        vec![Subscription::spawn(async move {
            loop {
                tokio::time::sleep(period).await;
                handler(&());
            }
        })]
    }
}
