//! Replaces credentials that have expired: an exec plugin's, or those in a file that has been rotated.

use std::{
    sync::Arc,
    time::{Duration, Instant},
};

use tokio::sync::{Mutex, watch};

use crate::{Error, transport::Transport};

/// The least time between two runs of a plugin whose credentials the server keeps refusing.
const SPACING: Duration = Duration::from_secs(1);

/// When credentials were last loaded again. It is locked meanwhile, so that many failed requests run the plugin once.
#[derive(Default)]
pub(crate) struct Renewal(Arc<Mutex<Option<Instant>>>);

impl Renewal {
    /// Gives `current` new credentials and connections, unless it has already moved on from `failed`.
    ///
    /// Open watches go on undisturbed, since the server is the same.
    pub(crate) async fn renew(
        &self,
        current: &watch::Sender<Arc<Transport>>,
        failed: &Arc<Transport>,
    ) -> Result<(), Error> {
        let mut last = self.0.clone().lock_owned().await;
        if !Arc::ptr_eq(&current.borrow(), failed) || last.is_some_and(|last| last.elapsed() < SPACING) {
            return Ok(());
        }
        let (current, failed) = (current.clone(), failed.clone());
        // The task also stores the result, because a slow plugin may outlast the request that has started it.
        let renewing = tokio::task::spawn_blocking(move || {
            let renewed = Transport::new(&failed.endpoint);
            *last = Some(Instant::now());
            let renewed =
                renewed.map_err(|error| Error::Unreachable(format!("cannot renew the credentials: {error}")))?;
            current.send_if_modified(|current| {
                if Arc::ptr_eq(current, &failed) {
                    *current = Arc::new(renewed);
                }
                false
            });
            Ok(())
        });
        renewing.await.map_err(|error| Error::unreachable(&error))?
    }
}
