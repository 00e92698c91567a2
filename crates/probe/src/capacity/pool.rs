//! One allocation for each distinct value that many nodes or pods have.

use std::{collections::BTreeSet, sync::Arc};

/// The values that are in use. Whatever [`share`](Self::share) gives out must go back to [`release`](Self::release).
#[derive(Debug, Default, PartialEq)]
pub(super) struct Pool<T>(BTreeSet<Arc<T>>);

impl<T: Ord> Pool<T> {
    pub(super) fn share(&mut self, value: T) -> Arc<T> {
        self.0.get(&value).cloned().unwrap_or_else(|| {
            let shared = Arc::new(value);
            self.0.insert(Arc::clone(&shared));
            shared
        })
    }

    pub(super) fn release(&mut self, value: Arc<T>) {
        let only_the_caller_and_the_pool_hold_it = Arc::strong_count(&value) == 2;
        if only_the_caller_and_the_pool_hold_it {
            self.0.remove(&value);
        }
    }

    #[cfg(test)]
    pub(super) fn len(&self) -> usize {
        self.0.len()
    }
}
