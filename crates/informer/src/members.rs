//! The connections to member clusters, which follow each Cluster and its Secret.

mod access;
mod admission;
mod precedence;

use std::{
    collections::{HashMap, HashSet},
    sync::{Arc, OnceLock, Weak},
};

use flotilla_api::{
    Gvk, ObjectKey,
    cluster::Cluster,
    identity::{Identity, Refusal},
};
use parking_lot::Mutex;

use self::{
    access::{Access, Address},
    admission::Admissions,
};
use crate::{
    Client, Error, Fence, ListOptions, Lookup, Object, RateLimit, State, Store, Subscription, client::WeakClient,
};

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
    /// The endpoint is new, and has yet to answer which cluster it is.
    #[error("cannot tell which cluster the endpoint is: {0}")]
    Unidentified(Error),
    /// The endpoint is the hub, or a member that another Cluster stands for.
    #[error(transparent)]
    Refused(#[from] Refusal),
}

/// Hands out one [`Client`] per Cluster. When its endpoint, proxy or Secret changes, that handle and all its watches
/// follow. Nothing is watched until the first member is asked for.
///
/// A handle is pointed at an endpoint only once that is known to be neither the hub nor another Cluster's member.
#[derive(Clone)]
pub struct Members(Arc<Inner>);

struct Inner {
    hub: Client,
    limit: RateLimit,
    fence: Fence,
    clusters: OnceLock<(Store, Subscription)>,
    /// By namespace.
    secrets: Mutex<HashMap<String, (Store, Subscription)>>,
    members: Mutex<HashMap<String, Member>>,
    admissions: Admissions,
}

struct Member {
    /// Dropped when the Cluster goes or is refused.
    kept: Option<Client>,
    /// So that a Cluster which is made again gets the handle that controllers may still hold.
    server: WeakClient,
    access: Access,
    secret: ObjectKey,
    /// The cached Cluster and Secret that `access` was read from.
    sources: [Weak<Object>; 2],
}

/// A Cluster and its Secret as cached at one moment.
struct Sources {
    cluster: Arc<Object>,
    secret: Arc<Object>,
    access: Access,
}

impl Members {
    /// Members of `hub`, each with its own rate limit, and all behind `fence`.
    pub fn new(hub: &Client, limit: RateLimit, fence: Fence) -> Self {
        let (clusters, secrets, members, admissions) = Default::default();
        Self(Arc::new(Inner { hub: hub.clone(), limit, fence, clusters, secrets, members, admissions }))
    }

    /// The member's server. This reads only caches unless the endpoint or the credentials are new, and says nothing
    /// about whether the member answers.
    pub async fn get(&self, name: &str) -> Result<Client, ConnectError> {
        match self.0.unchanged(name) {
            Some(server) => Ok(server),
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
        self.0.admissions.newly_refused(name).await;
    }
}

impl Inner {
    fn clusters(self: &Arc<Self>) -> &Store {
        let start = || {
            let (store, inner) = (self.hub.watch(&Cluster::GVK, ListOptions::all()), Arc::downgrade(self));
            let subscription = store.subscribe(move |change| {
                let Some(inner) = inner.upgrade().filter(|_| change.differs(Object::spec_json)) else { return };
                if change.new().is_none() {
                    inner.admissions.forget(change.last());
                }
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
            let (store, inner) =
                (self.hub.watch(&SECRET, ListOptions::all().in_namespace(namespace)), Arc::downgrade(self));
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
    fn unchanged(self: &Arc<Self>, name: &str) -> Option<Client> {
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

    async fn sources(self: &Arc<Self>, name: &str) -> Result<Sources, ConnectError> {
        self.clusters().settled().await;
        let (address, _) = self.address(name)?;
        self.secrets(address.secret.namespace()).settled().await;
        self.cached_sources(name)
    }

    fn cached_sources(self: &Arc<Self>, name: &str) -> Result<Sources, ConnectError> {
        let (address, cluster) = self.address(name)?;
        let (key, secrets) = (address.secret.clone(), self.secrets(address.secret.namespace()));
        let secret = match secrets.get(&key) {
            Lookup::Found(secret) => secret,
            Lookup::Absent => return Err(ConnectError::Invalid(format!("Secret {key} does not exist"))),
            Lookup::Unknown => return Err(unknown(format!("Secret {key}"), &secrets)),
        };
        Ok(Sources { access: Access::new(address, &secret).map_err(ConnectError::Invalid)?, cluster, secret })
    }

    /// The member's server, if it is in use with this very access.
    fn in_use(&self, name: &str, access: &Access) -> Option<Client> {
        self.members.lock().get(name).filter(|member| member.access == *access)?.kept.clone()
    }

    async fn connect(self: &Arc<Self>, name: &str, mut asks_again: bool) -> Result<Client, ConnectError> {
        loop {
            let sources = self.sources(name).await?;
            let is_admitted =
                self.in_use(name, &sources.access).is_some() && self.admissions.is_admitted(&sources.cluster);
            if asks_again || !is_admitted {
                let admitted = self.admit_endpoint(&sources).await;
                if matches!(admitted, Err(ConnectError::Refused(_))) {
                    self.forget(name);
                }
                admitted?;
            }
            if let Some(server) = self.point_at(name, &sources)? {
                return Ok(server);
            }
            asks_again = true;
        }
    }

    /// Points the member's handle at the endpoint that was admitted. `None` if that has been edited meanwhile.
    fn point_at(self: &Arc<Self>, name: &str, admitted: &Sources) -> Result<Option<Client>, ConnectError> {
        // Held from before the Cluster and its Secret are read, so that older ones cannot replace newer ones.
        let mut members = self.members.lock();
        let Sources { cluster, secret, access } = self.cached_sources(name)?;
        if access != admitted.access || cluster.uid() != admitted.cluster.uid() {
            return Ok(None);
        }
        let server = match members.get(name).and_then(|member| Some((member.server.upgrade()?, &member.access))) {
            Some((server, current)) if *current == access => server,
            Some((server, _)) => {
                let reconnected = server.connection().reconnect(&access.endpoint().map_err(ConnectError::Invalid)?);
                reconnected.map(|()| server).map_err(|error| unusable(name, &secret, &error))?
            }
            None => self.new_server(admitted)?,
        };
        let (sources, secret) = ([&cluster, &secret].map(Arc::downgrade), secret.key().clone());
        let member = Member { kept: Some(server.clone()), server: server.downgrade(), access, secret, sources };
        members.insert(name.to_owned(), member);
        Ok(Some(server))
    }

    fn new_server(&self, Sources { cluster, secret, access }: &Sources) -> Result<Client, ConnectError> {
        let endpoint = access.endpoint().map_err(ConnectError::Invalid)?;
        let server = Client::member(cluster.name(), &endpoint, self.limit, self.fence.clone());
        server.map_err(|error| unusable(cluster.name(), secret, &error))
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
            let inner = Arc::clone(self);
            tokio::spawn(async move {
                // Any other failure is reported to whoever next asks for the member.
                if let Err(ConnectError::NoCluster(_)) = inner.connect(&name, false).await {
                    inner.forget(&name);
                }
            });
        }
    }
}

fn unusable(cluster: &str, secret: &Object, error: &Error) -> ConnectError {
    ConnectError::Invalid(format!("cannot use Cluster {cluster} with {secret}: {error}"))
}

fn unknown(what: String, store: &Store) -> ConnectError {
    match store.state() {
        State::Failing(error) => ConnectError::Unknown(format!("{what} ({error})")),
        _ => ConnectError::Unknown(what),
    }
}
