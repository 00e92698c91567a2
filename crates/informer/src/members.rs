//! The connections to member clusters, which follow each Cluster and its Secret.

mod access;

use std::{
    collections::{HashMap, HashSet},
    sync::{Arc, OnceLock, Weak},
};

use flotilla_api::{Gvk, ObjectKey, cluster::Cluster};
use parking_lot::Mutex;

use self::access::{Access, Address};
use crate::{Fence, Lookup, Object, RateLimit, Scope, Server, State, Store, Subscription, server::WeakServer};

const SECRET: Gvk = Gvk::fixed("v1", "Secret");

/// Why there is no connection to a member. No variant holds a Secret's value.
#[derive(Clone, Debug, thiserror::Error)]
pub enum ConnectError {
    /// The hub has no such Cluster.
    #[error("there is no Cluster {0:?}")]
    NoCluster(String),
    /// The hub could not be read, which says nothing about the member.
    #[error("cannot read {0} from the hub")]
    Unknown(String),
    /// The Cluster or its Secret is missing something or malformed.
    #[error("{0}")]
    Invalid(String),
}

/// Hands out one [`Server`] per Cluster. When its endpoint, proxy or Secret changes, that handle and all its watches
/// follow. Nothing is watched until the first member is asked for.
#[derive(Clone)]
pub struct Members(Arc<Inner>);

struct Inner {
    hub: Server,
    limit: RateLimit,
    fence: Fence,
    clusters: OnceLock<(Store, Subscription)>,
    /// By namespace.
    secrets: Mutex<HashMap<String, (Store, Subscription)>>,
    members: Mutex<HashMap<String, Member>>,
}

struct Member {
    /// Dropped when the Cluster goes.
    kept: Option<Server>,
    /// So that a Cluster which is made again gets the handle that controllers may still hold.
    server: WeakServer,
    access: Access,
    secret: ObjectKey,
    /// The cached Cluster and Secret that `access` was read from.
    sources: [Weak<Object>; 2],
}

impl Members {
    /// Members of `hub`, each with its own rate limit, and all behind `fence`.
    pub fn new(hub: &Server, limit: RateLimit, fence: Fence) -> Self {
        let (clusters, secrets, members) = Default::default();
        Self(Arc::new(Inner { hub: hub.clone(), limit, fence, clusters, secrets, members }))
    }

    /// The member's server. This reads only caches, and says nothing about whether the member answers.
    pub async fn get(&self, name: &str) -> Result<Server, ConnectError> {
        if let Some(server) = self.0.unchanged(name) {
            return Ok(server);
        }
        self.0.clusters().settled().await;
        let (address, _) = self.0.address(name)?;
        self.0.secrets(address.secret.namespace()).settled().await;
        self.0.connect(name)
    }
}

impl Inner {
    fn clusters(self: &Arc<Self>) -> &Store {
        let start = || {
            let (store, inner) = (self.hub.watch(&Cluster::GVK, Scope::all()), Arc::downgrade(self));
            let subscription = store.subscribe(move |change| {
                let Some(inner) = inner.upgrade().filter(|_| change.differs(Object::spec_json)) else { return };
                inner.refresh(|name, _| name == change.key().name());
                if change.old().is_some() {
                    inner.stop_needless_watches();
                }
            });
            (store, subscription)
        };
        &self.clusters.get_or_init(start).0
    }

    fn secrets(self: &Arc<Self>, namespace: &str) -> Store {
        let start = || {
            let (store, inner) = (self.hub.watch(&SECRET, Scope::all().in_namespace(namespace)), Arc::downgrade(self));
            let subscription = store.subscribe(move |change| {
                if let Some(inner) = inner.upgrade() {
                    inner.refresh(|_, member| member.secret == *change.key());
                }
            });
            (store, subscription)
        };
        self.secrets.lock().entry(namespace.to_owned()).or_insert_with(start).0.clone()
    }

    /// Stops watching the Secrets of namespaces that no Cluster refers to any more.
    fn stop_needless_watches(self: &Arc<Self>) {
        // Held from before the Clusters are read, so that the watch of a newer one is not stopped.
        let mut secrets = self.secrets.lock();
        let clusters = self.clusters().list();
        let addresses = clusters.iter().filter_map(|cluster| Address::of(cluster).ok());
        let needed: HashSet<_> = addresses.map(|address| address.secret.namespace().to_owned()).collect();
        secrets.retain(|namespace, _| needed.contains(namespace));
    }

    /// The member's server, if neither its Cluster nor its Secret has changed since they were last read.
    fn unchanged(self: &Arc<Self>, name: &str) -> Option<Server> {
        let members = self.members.lock();
        let member = members.get(name)?;
        let cluster = self.clusters().get(&ObjectKey::global(name)).found()?;
        let secret = self.secrets.lock().get(member.secret.namespace())?.0.get(&member.secret).found()?;
        let are_sources = [&cluster, &secret].map(Arc::as_ptr) == member.sources.each_ref().map(Weak::as_ptr);
        member.kept.clone().filter(|_| are_sources)
    }

    fn address(self: &Arc<Self>, name: &str) -> Result<(Address, Arc<Object>), ConnectError> {
        match self.clusters().get(&ObjectKey::global(name)) {
            Lookup::Found(cluster) => Ok((Address::of(&cluster).map_err(ConnectError::Invalid)?, cluster)),
            Lookup::Absent => Err(ConnectError::NoCluster(name.to_owned())),
            Lookup::Unknown => Err(unknown(format!("Cluster {name}"), self.clusters())),
        }
    }

    fn connect(self: &Arc<Self>, name: &str) -> Result<Server, ConnectError> {
        // Held from before the Cluster and its Secret are read, so that older ones cannot replace newer ones.
        let mut members = self.members.lock();
        let (address, cluster) = self.address(name)?;
        let (key, secrets) = (address.secret.clone(), self.secrets(address.secret.namespace()));
        if let Some(member) = members.get_mut(name) {
            member.secret = key.clone();
        }
        let secret = match secrets.get(&key) {
            Lookup::Found(secret) => secret,
            Lookup::Absent => return Err(ConnectError::Invalid(format!("Secret {key} does not exist"))),
            Lookup::Unknown => return Err(unknown(format!("Secret {key}"), &secrets)),
        };
        let access = Access::new(address, &secret).map_err(ConnectError::Invalid)?;
        let invalid = |error| ConnectError::Invalid(format!("cannot use Cluster {name} with Secret {key}: {error}"));
        let endpoint = || access.endpoint().map_err(ConnectError::Invalid);
        let server = match members.get(name).and_then(|member| Some((member.server.upgrade()?, &member.access))) {
            Some((server, current)) if *current == access => server,
            Some((server, _)) => server.connection().reconnect(&endpoint()?).map(|()| server).map_err(invalid)?,
            None => Server::member(name, &endpoint()?, self.limit, self.fence.clone()).map_err(invalid)?,
        };
        let sources = [&cluster, &secret].map(Arc::downgrade);
        let member = Member { kept: Some(server.clone()), server: server.downgrade(), access, secret: key, sources };
        members.insert(name.to_owned(), member);
        Ok(server)
    }

    fn forget(&self, name: &str) {
        let mut members = self.members.lock();
        if let Some(member) = members.get_mut(name) {
            member.kept = None;
        }
        members.retain(|_, member| member.server.upgrade().is_some());
    }

    /// Brings the connections that `affected` picks up to date.
    fn refresh(self: &Arc<Self>, affected: impl Fn(&str, &Member) -> bool) {
        let picked = |(name, member): (&String, &Member)| affected(name, member).then(|| name.clone());
        let names: Vec<_> = self.members.lock().iter().filter_map(picked).collect();
        for name in names {
            // Any other failure is reported to whoever next asks for the member.
            if let Err(ConnectError::NoCluster(_)) = self.connect(&name) {
                self.forget(&name);
            }
        }
    }
}

fn unknown(what: String, store: &Store) -> ConnectError {
    match store.state() {
        State::Failing(error) => ConnectError::Unknown(format!("{what} ({error})")),
        _ => ConnectError::Unknown(what),
    }
}
