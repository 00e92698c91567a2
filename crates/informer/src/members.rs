//! The connections to member clusters, which follow each Cluster and its Secret.

mod access;
mod admission;
mod own;
mod precedence;
mod registry;

use std::sync::Arc;

use flotilla_api::{
    cluster::{Cluster, SyncMode},
    identity::Identity,
};

use self::{own::OwnMember, registry::Registry};
use crate::{Client, ConnectError, Fence, Object, RateLimit};

/// Hands out one [`Client`] per Cluster. When its endpoint, proxy or Secret changes, that handle and all its watches
/// follow. Nothing is watched until the first member is asked for.
///
/// A handle is pointed at an endpoint only once that is known to be neither the hub nor another Cluster's member.
#[derive(Clone)]
pub struct Members(Reach);

#[derive(Clone)]
enum Reach {
    /// The manager's.
    Push(Arc<Registry>),
    /// An agent's.
    Pull(Arc<OwnMember>),
}

impl Members {
    /// Members of `hub`, each with its own rate limit, and all behind `fence`.
    pub fn new(hub: &Client, limit: RateLimit, fence: Fence) -> Self {
        Self(Reach::Push(Arc::new(Registry::new(hub, limit, fence))))
    }

    /// Only `member`, for its own agent. No Secret is read.
    pub fn only(member: Client) -> Self {
        Self(Reach::Pull(Arc::new(OwnMember { client: member, identity: Default::default() })))
    }

    /// Whether this process is the one to work on `cluster`: the manager on Push members, an agent on its Pull member.
    pub fn serves(&self, cluster: &Cluster) -> bool {
        match &self.0 {
            Reach::Push(_) => cluster.spec.sync_mode == SyncMode::Push,
            Reach::Pull(own) => cluster.is_pull() && cluster.metadata.name == own.client.name(),
        }
    }

    /// Whether this process [serves](Members::serves) `cluster`, and that is Ready.
    pub fn can_watch(&self, cluster: &Cluster) -> bool {
        self.serves(cluster) && cluster.is_ready()
    }

    /// The member's client. This reads only caches unless the endpoint or the credentials are new, and says nothing
    /// about whether the member answers.
    pub async fn get(&self, name: &str) -> Result<Client, ConnectError> {
        match &self.0 {
            Reach::Push(registry) => match registry.unchanged(name) {
                Some(client) => Ok(client),
                None => Box::pin(registry.connect(name, false)).await,
            },
            Reach::Pull(own) => Box::pin(own.connect(name, false)).await,
        }
    }

    /// Like [`Members::get`], but asks the endpoint again which cluster it is: an address can come to lead elsewhere.
    pub async fn confirm(&self, name: &str) -> Result<Client, ConnectError> {
        match &self.0 {
            Reach::Push(registry) => registry.connect(name, true).await,
            Reach::Pull(own) => own.connect(name, true).await,
        }
    }

    /// The cached Secret through which a Push member is reached.
    pub async fn secret(&self, name: &str) -> Result<Arc<Object>, ConnectError> {
        let Reach::Push(registry) = &self.0 else { return Err(ConnectError::NoCluster(name.to_owned())) };
        registry.secret(name).await
    }

    /// Lets `cluster` stand for the member that its agent has identified, unless that is the hub or another Cluster's.
    pub async fn admit(&self, cluster: &Arc<Object>, identity: Identity) -> Result<(), ConnectError> {
        let Reach::Push(registry) = &self.0 else { return Err(ConnectError::NoCluster(cluster.name().to_owned())) };
        registry.clusters().settled().await;
        registry.admit(cluster, identity).await
    }

    /// The member that this process has last let `cluster` stand for.
    pub fn identity(&self, cluster: &Object) -> Option<Identity> {
        match &self.0 {
            Reach::Push(registry) => registry.admissions.identity(cluster),
            Reach::Pull(own) => own.identity.lock().clone(),
        }
    }

    /// Ends when a Cluster that was not refused is.
    pub async fn newly_refused(&self, name: &str) {
        let Reach::Push(registry) = &self.0 else { return std::future::pending().await };
        let mut refused = registry.admissions.refused.subscribe();
        for wanted in [false, true] {
            // The sender is part of `self`, so waiting cannot fail.
            let _ = refused.wait_for(|names| names.contains(name) == wanted).await;
        }
    }
}
