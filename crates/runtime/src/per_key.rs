//! What a controller remembers about each of its keys.

use std::{collections::HashMap, hash::Hash, sync::Arc};

use parking_lot::{Mutex, MutexGuard};

/// A value for each key, from [`crate::Queue::state`]. It is dropped when the key's reconcile ends with
/// [`crate::Outcome::Gone`]. That may race with a handler on another thread, and a restart loses
/// every value, so nothing that matters may live only here.
pub struct PerKey<K, T>(Arc<Mutex<HashMap<K, T>>>);

impl<K, T> Clone for PerKey<K, T> {
    fn clone(&self) -> Self {
        Self(self.0.clone())
    }
}

impl<K: Clone + Eq + Hash, T> PerKey<K, T> {
    pub(crate) fn new() -> Self {
        Self(Arc::default())
    }

    /// Calls `edit` with the key's value, which starts as the default.
    pub fn update<R>(&self, key: &K, edit: impl FnOnce(&mut T) -> R) -> R
    where
        T: Default,
    {
        edit(self.lock().entry(key.clone()).or_default())
    }

    /// All values. Add no key to a queue while holding this.
    pub fn lock(&self) -> MutexGuard<'_, HashMap<K, T>> {
        self.0.lock()
    }
}
