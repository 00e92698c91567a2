//! Keeps one client for each Cluster, pointed at an endpoint that has been identified and admitted.

use std::{
    collections::{HashMap, HashSet},
    sync::{Arc, OnceLock, Weak},
    time::Duration,
};

use flotilla_api::{
    Gvk, ObjectKey,
    cluster::Cluster,
    identity::{self, Identity, Refusal},
};
use futures::future::join_all;
use parking_lot::Mutex;

use super::{
    access::{Access, Address},
    admission::{Admissions, REUSE},
    precedence::Candidate,
};
use crate::{
    Client, ConnectError, Error, Fence, ListOptions, Lookup, Object, RateLimit, State, Store, Subscription,
    client::WeakClient,
};

const SECRET: Gvk = Gvk::fixed("v1", "Secret");

pub(super) struct Registry {
    hub: Client,
    limit: RateLimit,
    fence: Fence,
    clusters: OnceLock<(Store, Subscription)>,
    /// By namespace.
    secrets: Mutex<HashMap<String, (Store, Subscription)>>,
    members: Mutex<HashMap<String, MemberClient>>,
    pub(super) admissions: Admissions,
}

struct MemberClient {
    /// Dropped when the Cluster goes or is refused.
    kept: Option<Client>,
    /// So that a Cluster which is made again gets the handle that controllers may still hold.
    weak: WeakClient,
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

impl Registry {
    pub(super) fn new(hub: &Client, limit: RateLimit, fence: Fence) -> Self {
        let (clusters, secrets, members, admissions) = Default::default();
        Self { hub: hub.clone(), limit, fence, clusters, secrets, members, admissions }
    }

    pub(super) fn clusters(self: &Arc<Self>) -> &Store {
        let start = || {
            let (store, registry) = (self.hub.watch(&Cluster::GVK, ListOptions::all()), Arc::downgrade(self));
            let subscription = store.subscribe(move |change| {
                let Some(registry) = registry.upgrade().filter(|_| change.differs(Object::spec_json)) else { return };
                if change.new().is_none() {
                    registry.admissions.forget(change.last());
                }
                registry.refresh(|name, _| name == change.key().name());
                if change.old().is_some() {
                    registry.stop_needless_watches();
                }
            });
            (store, subscription)
        };
        &self.clusters.get_or_init(start).0
    }

    fn secrets(self: &Arc<Self>, namespace: &str) -> Store {
        let start = || {
            let (store, registry) =
                (self.hub.watch(&SECRET, ListOptions::all().in_namespace(namespace)), Arc::downgrade(self));
            let subscription = store.subscribe(move |change| {
                if let Some(registry) = registry.upgrade() {
                    registry.refresh(|_, member| member.secret == *change.key());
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

    /// The member's client, if neither its Cluster nor its Secret has changed since they were last read.
    pub(super) fn unchanged(self: &Arc<Self>, name: &str) -> Option<Client> {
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

    pub(super) async fn secret(self: &Arc<Self>, name: &str) -> Result<Arc<Object>, ConnectError> {
        Ok(self.sources(name).await?.secret)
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

    /// The member's client, if it is in use with this very access.
    fn in_use(&self, name: &str, access: &Access) -> Option<Client> {
        self.members.lock().get(name).filter(|member| member.access == *access)?.kept.clone()
    }

    pub(super) async fn connect(self: &Arc<Self>, name: &str, mut asks_again: bool) -> Result<Client, ConnectError> {
        loop {
            let sources = self.sources(name).await?;
            let is_admitted =
                self.in_use(name, &sources.access).is_some() && self.admissions.identity(&sources.cluster).is_some();
            if asks_again || !is_admitted {
                let admitted = self.admit_endpoint(&sources).await;
                if matches!(admitted, Err(ConnectError::Refused(_))) {
                    self.forget(name);
                }
                admitted?;
            }
            if let Some(client) = self.point_at(name, &sources)? {
                return Ok(client);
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
        let client = match members.get(name).and_then(|member| Some((member.weak.upgrade()?, &member.access))) {
            Some((client, current)) if *current == access => client,
            Some((client, _)) => {
                let reconnected = client.connection().reconnect(&access.endpoint().map_err(ConnectError::Invalid)?);
                reconnected.map(|()| client).map_err(|error| unusable(name, &secret, &error))?
            }
            None => self.new_client(admitted)?,
        };
        let (sources, secret) = ([&cluster, &secret].map(Arc::downgrade), secret.key().clone());
        let member = MemberClient { kept: Some(client.clone()), weak: client.downgrade(), access, secret, sources };
        members.insert(name.to_owned(), member);
        Ok(Some(client))
    }

    fn new_client(&self, Sources { cluster, secret, access }: &Sources) -> Result<Client, ConnectError> {
        let endpoint = access.endpoint().map_err(ConnectError::Invalid)?;
        let client = Client::member(cluster.name(), &endpoint, self.limit, self.fence.clone());
        client.map_err(|error| unusable(cluster.name(), secret, &error))
    }

    fn forget(&self, name: &str) {
        let mut members = self.members.lock();
        if let Some(member) = members.get_mut(name) {
            member.kept = None;
        }
        members.retain(|_, member| member.weak.upgrade().is_some());
    }

    /// Brings the connections that `affected` picks up to date.
    fn refresh(self: &Arc<Self>, affected: impl Fn(&str, &MemberClient) -> bool) {
        let picked = |(name, member): (&String, &MemberClient)| affected(name, member).then(|| name.clone());
        let names: Vec<_> = self.members.lock().iter().filter_map(picked).collect();
        for name in names {
            let registry = Arc::clone(self);
            tokio::spawn(async move {
                // Any other failure is reported to whoever next asks for the member.
                if let Err(ConnectError::NoCluster(_)) = registry.connect(&name, false).await {
                    registry.forget(&name);
                }
            });
        }
    }

    async fn admit_endpoint(self: &Arc<Self>, sources: &Sources) -> Result<(), ConnectError> {
        let identity = match self.identify(sources, Duration::ZERO).await {
            // An outage changes nothing for a Cluster that still has the address at which it was admitted.
            Err(ConnectError::Unidentified(error)) => {
                let own = self.candidate(&sources.cluster).filter(|own| !own.cluster.is_refused());
                let address = own.as_ref().and_then(|own| identity::address_of(&own.cluster.spec));
                let held = own.and_then(|own| own.held).filter(|held| address.is_some() && held.address == address);
                held.ok_or(ConnectError::Unidentified(error))?
            }
            identity => identity?,
        };
        self.admit(&sources.cluster, identity).await
    }

    pub(super) async fn admit(self: &Arc<Self>, cluster: &Arc<Object>, identity: Identity) -> Result<(), ConnectError> {
        let (outcome, name) = (self.decide(cluster, identity).await, cluster.name());
        self.admissions.refused.send_if_modified(|names| match outcome {
            Ok(()) => names.remove(name),
            Err(ConnectError::Refused(_)) => names.insert(name.to_owned()),
            Err(_) => false,
        });
        outcome
    }

    async fn decide(self: &Arc<Self>, cluster: &Arc<Object>, identity: Identity) -> Result<(), ConnectError> {
        if self.hub_identity().await?.is_same_cluster(&identity) {
            return Err(Refusal::Hub.into());
        }
        let unreadable = || ConnectError::Invalid(format!("cannot read {cluster}"));
        let own = self.candidate(cluster).ok_or_else(unreadable)?;
        let others = || self.clusters().list().into_iter().filter(|other| other.name() != cluster.name());
        let to_ask = others().filter_map(|other| self.candidate(&other)).filter(|other| own.must_ask(other, &identity));
        let ask = async |other: Candidate| {
            let name = other.cluster.metadata.name.clone();
            let found = self.identify(&self.sources(&name).await.ok()?, REUSE).await.ok()?;
            Some((name, found))
        };
        let mut found: HashMap<_, _> =
            join_all(to_ask.map(ask).collect::<Vec<_>>()).await.into_iter().flatten().collect();

        // Deciding and noting it are one step, so that of two Clusters that ask together, only one is admitted.
        let others: Vec<_> = others().collect();
        let mut admitted = self.admissions.admitted.lock();
        let candidate = |object: &Object| Some(Candidate::new(object.memo().ok()?, admitted.get(object.uid())));
        let own = candidate(cluster).ok_or_else(unreadable)?;
        let others = others.iter().filter_map(|other| Some((candidate(other)?, found.remove(other.name()))));
        if let Some(holder) = own.yields_to(others, &identity) {
            return Err(Refusal::Duplicate(holder).into());
        }
        admitted.insert(cluster.uid().to_owned(), identity);
        Ok(())
    }

    fn candidate(&self, cluster: &Object) -> Option<Candidate> {
        Some(Candidate::new(cluster.memo().ok()?, self.admissions.identity(cluster).as_ref()))
    }

    async fn identify(&self, sources: &Sources, max_age: Duration) -> Result<Identity, ConnectError> {
        let Sources { cluster, access, .. } = sources;
        let answers = Arc::clone(self.admissions.answers.lock().entry(cluster.name().to_owned()).or_default());
        let client = || self.in_use(cluster.name(), access).map_or_else(|| self.new_client(sources), Ok);
        let uid = answers.uid(Some(access), max_age, client).await?.map_err(ConnectError::Unidentified)?;
        let cluster = cluster.memo::<Cluster>().map_err(|error| ConnectError::Invalid(error.to_string()))?;
        Ok(Identity { uid, address: identity::address_of(&cluster.spec) })
    }

    async fn hub_identity(&self) -> Result<Identity, ConnectError> {
        let uid = self.admissions.hub.uid(None, REUSE, || Ok(self.hub.clone())).await?;
        let uid = uid.map_err(|error| ConnectError::Unknown(format!("Namespace kube-system ({error})")))?;
        let address = identity::normal_address(&self.hub.connection().reconnections().borrow().host);
        Ok(Identity { uid, address: Some(address) })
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
