//! Marks the requests that a person is waiting for.

tokio::task_local! {
    static URGENT: ();
}

/// Runs `work` so that its requests go ahead of others that wait for the rate limit or for a free stream.
pub async fn urgently<T>(work: impl Future<Output = T>) -> T {
    URGENT.scope((), work).await
}

pub(crate) fn is_urgent() -> bool {
    URGENT.try_with(|()| ()).is_ok()
}
