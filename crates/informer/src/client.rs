//! One API server: its discovery, its caches and live reads. Watches are in `watcher`, and writes in `writes`.

use std::{
    collections::HashMap,
    sync::{Arc, OnceLock},
    time::Duration,
};

use bytes::Bytes;
use flotilla_api::{Gvk, ObjectKey};
use http::Response;
use kube::core::{Request, params::ListParams};
use parking_lot::Mutex;
use serde::Deserialize;
use tokio::sync::watch;

use crate::{
    Discovery, Endpoint, Error, Fence, ListOptions, Object, RateLimit, Resource, State, Store,
    connection::{Call, Connection, Lane},
    discovery_cache::DiscoveryCache,
    dry_run::Place,
    hand_over::NewestRevisions,
    outage::Outage,
    page::{PAGE_SIZE, Page},
    store::WeakStore,
};

/// How often asking for an unknown kind may cause discovery to be read.
const DISCOVERY_SPACING: Duration = Duration::from_secs(1);
const TRIAL_DEADLINE: Duration = Duration::from_secs(10);

/// A handle on the hub or on one member. Clones share connections, discovery and caches.
#[derive(Clone)]
pub struct Client {
    shared: Arc<SharedClient>,
    vital: Option<Duration>,
}

struct SharedClient {
    member: Option<String>,
    agent_of: OnceLock<String>,
    connection: Connection,
    discovery: DiscoveryCache,
    outage: Arc<Outage>,
    stores: Mutex<HashMap<Gvk, HashMap<ListOptions, WeakStore>>>,
    newest: NewestRevisions,
}

/// A client that is not kept alive by being known.
pub(crate) struct WeakClient(std::sync::Weak<SharedClient>);

impl WeakClient {
    pub(crate) fn upgrade(&self) -> Option<Client> {
        Some(Client { shared: self.0.upgrade()?, vital: None })
    }
}

impl Client {
    /// The hub. Nothing is sent until it is used.
    pub fn hub(endpoint: &Endpoint, limit: RateLimit, fence: Fence) -> Result<Self, Error> {
        Self::new(None, endpoint, limit, fence)
    }

    /// The member `name`. Controllers get theirs from [`crate::Members`].
    pub fn member(name: &str, endpoint: &Endpoint, limit: RateLimit, fence: Fence) -> Result<Self, Error> {
        Self::new(Some(name.to_owned()), endpoint, limit, fence)
    }

    fn new(member: Option<String>, endpoint: &Endpoint, limit: RateLimit, fence: Fence) -> Result<Self, Error> {
        let connection = Connection::new(endpoint, limit, fence)?;
        let (agent_of, discovery, outage, stores, newest) = Default::default();
        let shared = SharedClient { member, agent_of, connection, discovery, outage, stores, newest };
        Ok(Self { shared: Arc::new(shared), vital: None })
    }

    /// The same client for the Lease: requests pass the rate limit and the fence, and are tried once within `deadline`.
    pub fn for_lease(&self, deadline: Duration) -> Self {
        Self { shared: self.shared.clone(), vital: Some(deadline) }
    }

    /// Where the server is, and the credentials in use.
    pub fn endpoint(&self) -> Endpoint {
        self.connection().reconnections().borrow().endpoint.clone()
    }

    /// Goes on with other credentials or another address. Every watch lists again.
    pub fn reconnect(&self, endpoint: &Endpoint) -> Result<(), Error> {
        self.connection().reconnect(endpoint)
    }

    /// Whether the [`Fence`] is open now. Ask before acting on a member by any other way than a `Client`.
    pub fn may_write(&self) -> bool {
        self.connection().fence.is_open()
    }

    /// This client's fence, for a connection that [`crate::Members`] does not make.
    pub fn fence(&self) -> Fence {
        self.connection().fence.clone()
    }

    /// Whether writes are only pretended.
    pub fn is_dry_run(&self) -> bool {
        self.connection().dry_run().is_some()
    }

    /// The member's name, or `hub`.
    pub fn name(&self) -> &str {
        self.shared.member.as_deref().unwrap_or("hub")
    }

    /// Whether any cache is still waiting for its first list to end, well or not, or to reach its subscribers.
    pub fn is_listing(&self) -> bool {
        let stores = self.shared.stores.lock();
        let mut stores = stores.values().flat_map(HashMap::values).filter_map(WeakStore::upgrade);
        stores.any(|store| matches!(store.state(), State::Syncing) || store.handler().is_busy())
    }

    /// Discovery as it was last read.
    pub fn discovery(&self) -> Arc<Discovery> {
        self.shared.discovery.current.borrow().clone()
    }

    /// Follows [`Client::discovery`]. It signals only real changes.
    pub fn discovery_updates(&self) -> watch::Receiver<Arc<Discovery>> {
        self.shared.discovery.current.subscribe()
    }

    /// Reads discovery, unless it was read within `max_age`. Failures show in the discovery and lose nothing.
    pub async fn discover(&self, max_age: Duration) -> Arc<Discovery> {
        self.shared.discovery.refresh(self.connection(), max_age).await
    }

    /// The resource of `gvk`. Discovery is read again if the kind is not known.
    pub async fn resource(&self, gvk: &Gvk) -> Result<Arc<Resource>, Error> {
        match self.discovery().resource(gvk) {
            Ok(resource) => Ok(resource),
            Err(_) => self.discover(DISCOVERY_SPACING).await.resource(gvk),
        }
    }

    /// Reads one object from the server itself. `None` means that the server said that it does not exist.
    pub async fn get(&self, gvk: &Gvk, key: &ObjectKey) -> Result<Option<Arc<Object>>, Error> {
        if let Some(pretended) = self.connection().dry_run().and_then(|dry_run| dry_run.get(&self.place(gvk), key)) {
            return Ok(pretended);
        }
        if self.hides(key.namespace()) {
            return Ok(None);
        }
        let resource = self.resource(gvk).await?;
        match self.send(&Call::get(resource.object_path(key)?, self.lane(&resource)), key).await {
            Ok(reply) => read_object(&resource, reply.body()).map(Some),
            Err(error) if error.says_absent(key.name()) || self.overlooks(gvk, &error) => Ok(None),
            Err(error) => Err(error),
        }
    }

    /// Lists from the server itself, page by page, without caching.
    pub async fn list(&self, gvk: &Gvk, options: &ListOptions) -> Result<Vec<Arc<Object>>, Error> {
        self.list_some(gvk, options, usize::MAX).await
    }

    /// Like [`Client::list`], but stops after `most` objects.
    pub async fn list_some(&self, gvk: &Gvk, options: &ListOptions, most: usize) -> Result<Vec<Arc<Object>>, Error> {
        self.list_where(gvk, options, most, |_| true).await
    }

    /// Like [`Client::list_some`], but holds and counts only the objects that are `wanted`.
    pub async fn list_where(
        &self,
        gvk: &Gvk,
        options: &ListOptions,
        most: usize,
        wanted: impl Fn(&Object) -> bool,
    ) -> Result<Vec<Arc<Object>>, Error> {
        let (resource, options) = (self.resource(gvk).await?, &self.narrowed(gvk, options.clone()));
        let mut objects = Vec::new();
        for namespace in self.namespaces_of(&resource, options) {
            let request = Request::new(resource.collection_path(namespace)?);
            let mut params = ListParams::default().limit(most.clamp(1, PAGE_SIZE as usize) as u32);
            (params.label_selector, params.field_selector) = options.selectors()?;
            loop {
                let request = request.list(&params).map_err(|error| Error::BadRequest(error.to_string()))?;
                let call = Call::get(request.uri().to_string(), self.lane(&resource));
                let reply = match self.connection().send(&call).await {
                    Err(error) if self.overlooks(gvk, &error) => break,
                    reply => reply?,
                };
                let page = Page::read(reply.body())?;
                for item in page.items() {
                    let object = read_object(&resource, item.as_bytes())?;
                    objects.extend((objects.len() < most && wanted(&object)).then_some(object));
                }
                let Some(token) = page.continue_token().filter(|_| objects.len() < most) else { break };
                params = params.continue_token(token);
            }
        }
        if let Some(dry_run) = self.connection().dry_run() {
            dry_run.overlay_list(&self.place(gvk), options, &mut objects);
            objects.retain(|object| wanted(object));
        }
        Ok(objects)
    }

    /// Reads a fixed path such as `/readyz` or `/version`, once and ahead of all waiting requests.
    ///
    /// Returns the HTTP status of a success, and the body.
    pub async fn probe(&self, path: &'static str, deadline: Duration) -> Result<(u16, Vec<u8>), Error> {
        let reply = self.connection().send(&Call::get(path.to_owned(), Lane::Vital(deadline))).await?;
        Ok((reply.status().as_u16(), reply.into_body().into()))
    }

    /// Fails unless the server takes the credentials of `user`, whatever their rights are.
    pub async fn try_user(&self, user: kube::config::AuthInfo) -> Result<(), Error> {
        let endpoint = self.endpoint().with_user(user);
        let trial = Self::new(self.shared.member.clone(), &endpoint, RateLimit::NONE, Fence::default())?;
        trial.probe("/api", TRIAL_DEADLINE).await.map(drop)
    }

    /// The server's `gitVersion`.
    pub async fn version(&self, deadline: Duration) -> Result<String, Error> {
        #[derive(Deserialize)]
        #[serde(rename_all = "camelCase")]
        struct Info {
            git_version: String,
        }
        let (_, body) = self.probe("/version", deadline).await?;
        serde_json::from_slice(&body).map(|info: Info| info.git_version).map_err(|error| Error::bad_reply(&error))
    }

    /// Sends a request about the object of `key`. A 404 that is not about that object casts doubt on discovery.
    pub(crate) async fn send(&self, call: &Call<'_>, key: &ObjectKey) -> Result<Response<Bytes>, Error> {
        let reply = self.connection().send(call).await;
        if let Err(error) = &reply
            && error.is_not_found()
            && !error.says_absent(key.name())
            && !error.says_absent(key.namespace())
        {
            self.discover(DISCOVERY_SPACING).await;
        }
        reply
    }

    pub(crate) fn lane<'a>(&self, resource: &'a Resource) -> Lane<'a> {
        self.vital.map_or(Lane::Limited(&resource.plural), Lane::Vital)
    }

    /// The store of `gvk` and `options` that somebody still holds, or else the one that `start` makes.
    pub(crate) fn store_or(&self, gvk: &Gvk, options: &ListOptions, start: impl FnOnce() -> Store) -> Store {
        let mut stores = self.shared.stores.lock();
        let of_kind = stores.entry(gvk.clone()).or_default();
        if let Some(store) = of_kind.get(options).and_then(WeakStore::upgrade) {
            return store;
        }
        of_kind.retain(|_, store| store.upgrade().is_some());
        let store = start();
        of_kind.insert(options.clone(), store.downgrade());
        store
    }

    pub(crate) fn stores_of(&self, gvk: &Gvk) -> Vec<(ListOptions, Store)> {
        let stores = self.shared.stores.lock();
        let of_kind = stores.get(gvk).into_iter().flatten();
        of_kind.filter_map(|(options, store)| Some((options.clone(), store.upgrade()?))).collect()
    }

    pub(crate) fn connection(&self) -> &Connection {
        &self.shared.connection
    }

    pub(crate) fn agent_of(&self) -> &OnceLock<String> {
        &self.shared.agent_of
    }

    pub(crate) fn outage(&self) -> &Arc<Outage> {
        &self.shared.outage
    }

    pub(crate) fn newest(&self) -> &NewestRevisions {
        &self.shared.newest
    }

    pub(crate) fn member_name(&self) -> Option<String> {
        self.shared.member.clone()
    }

    pub(crate) fn place(&self, gvk: &Gvk) -> Place {
        (self.member_name(), gvk.clone())
    }

    /// The value of the `server` label of metrics.
    pub(crate) fn role(&self) -> &'static str {
        if self.shared.member.is_some() { "member" } else { "hub" }
    }

    pub(crate) fn downgrade(&self) -> WeakClient {
        WeakClient(Arc::downgrade(&self.shared))
    }
}

pub(crate) fn read_object(resource: &Resource, body: &[u8]) -> Result<Arc<Object>, Error> {
    let text = str::from_utf8(body).map_err(|error| Error::BadReply(error.to_string()))?;
    Object::parse(&resource.gvk, text).map(Arc::new).map_err(|error| Error::BadReply(error.to_string()))
}
