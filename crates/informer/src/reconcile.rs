//! What the client knows about the reconcile that a request belongs to.

use std::time::Instant;

tokio::task_local! {
    static CURRENT: Reconcile;
}

#[derive(Clone, Copy)]
pub(crate) struct Reconcile {
    pub(crate) began: Instant,
    pub(crate) author: u64,
    pub(crate) urgency: Urgency,
}

/// How a reconcile's requests stand to those of others.
#[derive(Clone, Copy, PartialEq, Eq)]
pub enum Urgency {
    /// The changes that its writes cause are [bulk](crate::Change::is_bulk).
    Bulk,
    /// Neither of the others.
    Usual,
    /// Its requests go ahead of others that wait for the rate limit or for a free stream.
    Urgent,
}

/// Runs one reconcile.
///
/// - Its writes to the hub fail if it may have read caches from both sides of an outage.
/// - The changes that its writes cause have `author` as their [`crate::Change::author`].
pub async fn reconciling<T>(author: u64, urgency: Urgency, work: impl Future<Output = T>) -> T {
    CURRENT.scope(Reconcile { began: Instant::now(), author, urgency }, work).await
}

pub(crate) fn has_urgency(urgency: Urgency) -> bool {
    current().is_some_and(|reconcile| reconcile.urgency == urgency)
}

pub(crate) fn current() -> Option<Reconcile> {
    CURRENT.try_with(|reconcile| *reconcile).ok()
}
