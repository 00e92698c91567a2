//! What the client knows about the reconcile that a request belongs to.

use std::time::Instant;

tokio::task_local! {
    static CURRENT: Reconcile;
}

#[derive(Clone, Copy)]
pub(crate) struct Reconcile {
    pub(crate) began: Instant,
    pub(crate) author: u64,
    pub(crate) is_urgent: bool,
}

/// Runs one reconcile.
///
/// - Its writes to the hub fail if it may have read caches from both sides of an outage.
/// - The changes that its writes cause have `author` as their [`crate::Change::author`].
/// - If it `is_urgent`, its requests go ahead of others that wait for the rate limit or for a free stream.
pub async fn reconciling<T>(author: u64, is_urgent: bool, work: impl Future<Output = T>) -> T {
    CURRENT.scope(Reconcile { began: Instant::now(), author, is_urgent }, work).await
}

pub(crate) fn current() -> Option<Reconcile> {
    CURRENT.try_with(|reconcile| *reconcile).ok()
}
