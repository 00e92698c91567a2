//! One object of a known kind, and its changes.

use std::{fmt, marker::PhantomData, ops::Deref, sync::Arc};

use flotilla_api::Kind;
use flotilla_informer::{DecodeError, Object};
use flotilla_runtime::{Event, Priority};

/// An immutable object whose type is `K`. Its name, labels and the like are read without decoding it.
#[derive(Clone)]
pub struct Cached<K>(Arc<Object>, PhantomData<fn() -> K>);

impl<K: Kind> Cached<K> {
    /// Decodes the whole object.
    pub fn read(&self) -> Result<K, DecodeError> {
        self.0.decode()
    }

    /// Like [`Cached::read`], but keeps the result with the object. Use it for few, often read objects such as Clusters.
    pub fn shared(&self) -> Result<Arc<K>, DecodeError> {
        self.0.memo()
    }
}

impl<K> From<Arc<Object>> for Cached<K> {
    fn from(object: Arc<Object>) -> Self {
        Self(object, PhantomData)
    }
}

impl<K> Deref for Cached<K> {
    type Target = Arc<Object>;

    fn deref(&self) -> &Arc<Object> {
        &self.0
    }
}

impl<K> fmt::Debug for Cached<K> {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        self.0.fmt(f)
    }
}

/// A change of an object whose type is `K`. It also has the methods of the informer's untyped change.
pub struct Change<K> {
    raw: flotilla_informer::Change,
    old: Option<Cached<K>>,
    last: Cached<K>,
}

impl<K> Change<K> {
    pub(crate) fn of(raw: &flotilla_informer::Change) -> Self {
        Self { raw: raw.clone(), old: raw.old().cloned().map(Cached::from), last: raw.last().clone().into() }
    }

    /// The object as this handler last saw it.
    pub fn old(&self) -> Option<&Cached<K>> {
        self.old.as_ref()
    }

    /// The object now, or `None` if it is gone.
    #[allow(clippy::new_ret_no_self, clippy::wrong_self_convention, reason = "the twin of `old`")]
    pub fn new(&self) -> Option<&Cached<K>> {
        self.raw.new().map(|_| &self.last)
    }

    /// The object now, or its last known state if it is gone.
    pub fn last(&self) -> &Cached<K> {
        &self.last
    }

    /// [`Change::old`], if there is one, and [`Change::last`].
    pub fn states(&self) -> impl Iterator<Item = &Cached<K>> {
        self.old.iter().chain([&self.last])
    }

    /// Whether the part that `view` picks may have changed. See [`flotilla_informer::Change::differs`].
    pub fn differs<'a, T: PartialEq>(&'a self, view: impl Fn(&'a Cached<K>) -> T) -> bool {
        self.raw.differs(|_| ()) || self.old().is_none_or(|old| view(old) != view(&self.last))
    }
}

impl<K> Deref for Change<K> {
    type Target = flotilla_informer::Change;

    fn deref(&self) -> &Self::Target {
        &self.raw
    }
}

impl<K: 'static> Event for Change<K> {
    fn priority(&self) -> Priority {
        self.raw.priority()
    }

    fn author(&self) -> Option<u64> {
        self.raw.author()
    }
}
