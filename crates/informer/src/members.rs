//! The connections to member clusters, which follow each Cluster and its Secret.

mod access;
mod admission;
mod precedence;
mod registry;

use std::sync::Arc;

use flotilla_api::identity::Identity;

use self::registry::Registry;
use crate::{Client, ConnectError, Fence, Object, RateLimit};

/// Hands out one [`Client`] per Cluster. When its endpoint, proxy or Secret changes, that handle and all its watches
/// follow. Nothing is watched until the first member is asked for.
///
/// A handle is pointed at an endpoint only once that is known to be neither the hub nor another Cluster's member.
#[derive(Clone)]
pub struct Members(Arc<Registry>);

impl Members {
    /// Members of `hub`, each with its own rate limit, and all behind `fence`.
    pub fn new(hub: &Client, limit: RateLimit, fence: Fence) -> Self {
        Self(Arc::new(Registry::new(hub, limit, fence)))
    }

    /// The member's client. This reads only caches unless the endpoint or the credentials are new, and says nothing
    /// about whether the member answers.
    pub async fn get(&self, name: &str) -> Result<Client, ConnectError> {
        match self.0.unchanged(name) {
            Some(client) => Ok(client),
            None => Box::pin(self.0.connect(name, false)).await,
        }
    }

    /// Like [`Members::get`], but asks the endpoint again which cluster it is: an address can come to lead elsewhere.
    pub async fn confirm(&self, name: &str) -> Result<Client, ConnectError> {
        self.0.connect(name, true).await
    }

    /// Lets `cluster` stand for the member that its agent has identified, unless that is the hub or another Cluster's.
    pub async fn admit(&self, cluster: &Arc<Object>, identity: Identity) -> Result<(), ConnectError> {
        self.0.clusters().settled().await;
        self.0.admit(cluster, identity).await
    }

    /// The member that this process has last let `cluster` stand for.
    pub fn identity(&self, cluster: &Object) -> Option<Identity> {
        self.0.admissions.identity(cluster)
    }

    /// Ends when a Cluster that was not refused is.
    pub async fn newly_refused(&self, name: &str) {
        let mut refused = self.0.admissions.refused.subscribe();
        for wanted in [false, true] {
            // The sender is part of `self`, so waiting cannot fail.
            let _ = refused.wait_for(|names| names.contains(name) == wanted).await;
        }
    }
}
