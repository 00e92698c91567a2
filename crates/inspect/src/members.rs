//! Reads members as the user: through the user's own kubeconfig contexts, or through Karmada's cluster proxy.
//!
//! The token that the hub stores for a member is never read, and the user's credentials go only to servers that the
//! user's kubeconfig names. A member that does not answer or refuses is an [`Unseen`], and fails no report.

pub mod diff;
pub mod events;
pub mod get;
pub mod logs;
mod route;

use std::{
    collections::{BTreeMap, HashMap},
    sync::Arc,
    time::Duration,
};

use anyhow::{Context, Result, anyhow, bail, ensure};
use flotilla_api::{Gvk, ObjectKey, binding::Binding, cluster::Cluster, identity::Identity};
use flotilla_informer::{Client, Error, Fence, ListOptions, RateLimit, Resource, context_config};
use flotilla_runtime::did_you_mean;
use futures::{StreamExt, stream};
use parking_lot::Mutex;
use serde::Serialize;
use tokio::{sync::OnceCell, task::spawn_blocking, time::timeout};

use self::route::Route;
pub use self::route::{Access, Via};
use crate::{HubReader, explain, reader::within};

/// So that a hundred members do not start a hundred credential plugins together.
const MOST_AT_ONCE: usize = 32;

/// Reads members with the rights of whoever asks. Clones share connections.
#[derive(Clone)]
pub struct MemberReader {
    /// The hub, which knows the members.
    pub hub: HubReader,
    access: Arc<Access>,
    clients: Arc<Mutex<HashMap<String, Arc<OnceCell<Client>>>>>,
    /// Whether a context's name alone is too little to take it for a member.
    needs_proof: bool,
}

/// A member that gave no answer.
#[derive(Clone, Debug, PartialEq, Eq, Serialize)]
pub struct Unseen {
    /// The member's name.
    pub cluster: String,
    /// Why.
    pub reason: String,
}

/// The members that a command asks.
#[derive(Clone, Default)]
pub struct Chosen {
    /// By name, each with its Cluster if the user may read that.
    clusters: BTreeMap<String, Option<Cluster>>,
    /// Set if there may be more members, which the user cannot list.
    pub note: Option<String>,
}

impl Chosen {
    /// The members' names, in order.
    pub fn names(&self) -> impl Iterator<Item = &str> {
        self.clusters.keys().map(String::as_str)
    }

    /// Only the members that are `wanted`.
    #[must_use]
    pub fn only(&self, wanted: impl Fn(&str) -> bool) -> Self {
        let mut chosen = self.clone();
        chosen.clusters.retain(|name, _| wanted(name));
        chosen
    }
}

impl MemberReader {
    /// Nothing is sent until a member is read.
    pub fn new(hub: HubReader, access: Access) -> Self {
        Self { hub, access: Arc::new(access), clients: Arc::default(), needs_proof: false }
    }

    /// A reader that takes a context only if the user has named it, or if it has the Cluster's UID or address.
    #[must_use]
    pub fn verified(self) -> Self {
        Self { clients: Arc::default(), needs_proof: true, ..self }
    }

    /// The hub's host and port.
    pub fn hub_name(&self) -> String {
        let url = &self.access.hub.cluster_url;
        format!("{}{}", url.host().unwrap_or_default(), url.port().map(|port| format!(":{port}")).unwrap_or_default())
    }

    /// The members that are `named`, or else all. For a user who may not list Clusters, all are those that the bindings
    /// in `namespace` name, and those with a context of their own in [`Access::contexts`].
    pub async fn choose(&self, named: &[String], namespace: &str) -> Result<Chosen> {
        let clusters = match self.hub.client.list(&Cluster::GVK, &ListOptions::all()).await {
            Err(error) if error.is_forbidden() => return self.choose_unlisted(named, namespace).await,
            listed => listed.context("cannot list each Cluster")?,
        };
        let names = || clusters.iter().map(|cluster| cluster.name());
        if let Some(unknown) = named.iter().find(|name| names().all(|known| known != *name)) {
            bail!("the hub has no Cluster {unknown:?}{}", did_you_mean(unknown, names()));
        }
        let wanted = clusters.iter().filter(|it| named.is_empty() || named.iter().any(|name| name == it.name()));
        Ok(Chosen { clusters: wanted.map(|it| (it.name().to_owned(), it.decode().ok())).collect(), note: None })
    }

    /// The members of these `names`, whether or not the hub shows their Clusters.
    pub(crate) async fn named(&self, names: Vec<String>) -> Chosen {
        let known = self.hub.clusters().await.unwrap_or_default();
        let with_cluster = |name: String| {
            let cluster = known.iter().find(|cluster| cluster.metadata.name == name).cloned();
            (name, cluster)
        };
        Chosen { clusters: names.into_iter().map(with_cluster).collect(), note: None }
    }

    /// The user's connection to the hub, for a client of another sort.
    pub fn hub_config(&self) -> kube::Config {
        self.access.hub.clone()
    }

    async fn choose_unlisted(&self, named: &[String], namespace: &str) -> Result<Chosen> {
        let mut chosen = Chosen { clusters: named.iter().map(|name| (name.clone(), None)).collect(), note: None };
        if !named.is_empty() {
            return Ok(chosen);
        }
        let bindings: Vec<Binding> = match self.hub.client.list(&Binding::GVK, &within(namespace)).await {
            Err(error) if error.is_forbidden() => Vec::new(),
            listed => crate::reader::decode_all(&listed.context("cannot list each ResourceBinding")?)?,
        };
        let bound = bindings.iter().flat_map(|binding| binding.spec.expected_clusters());
        let names = bound.chain(self.access.contexts.keys().map(String::as_str));
        chosen.clusters.extend(names.map(|name| (name.to_owned(), None)));
        let names = Vec::from_iter(chosen.names()).join(", ");
        ensure!(
            !names.is_empty(),
            "you may not list Clusters, and see no binding in the namespace {namespace:?} that names one; \
             check the namespace, or name them with --cluster"
        );
        chosen.note =
            Some(format!("you may not list Clusters, so the command asked only {names}; name others with --cluster"));
        Ok(chosen)
    }

    /// The kind that a type such as `deploy` stands for on the hub, or else on the first member that knows it.
    pub async fn resolve(&self, chosen: &Chosen, typed: &str) -> Result<Arc<Resource>> {
        match explain::resolve(&self.hub.client.discovery(), typed) {
            Err(unknown) => {
                let (found, _) = self.each(chosen, |member| async move { resolve(&member, typed).await }).await;
                found.into_iter().next().map(|(_, resource)| resource).ok_or(unknown)
            }
            found => found,
        }
    }

    /// Runs `read` on each member side by side, and returns the answers in the order of the members' names.
    pub(crate) async fn each<T, F>(
        &self,
        chosen: &Chosen,
        read: impl Fn(Client) -> F,
    ) -> (Vec<(String, T)>, Vec<Unseen>)
    where
        F: Future<Output = Result<T>>,
    {
        let read = &read;
        let ask = |name: String| async move {
            let answer = async { self.in_time(read(self.client(chosen, &name).await?)).await }.await;
            (name, answer)
        };
        let names = Vec::from_iter(chosen.clusters.keys().cloned());
        let mut results: Vec<_> = stream::iter(names).map(ask).buffer_unordered(MOST_AT_ONCE).collect().await;
        results.sort_by(|left, right| left.0.cmp(&right.0));
        let (mut answers, mut unseen) = (Vec::new(), Vec::new());
        for (cluster, result) in results {
            match result {
                Ok(answer) => answers.push((cluster, answer)),
                Err(error) => unseen.push(Unseen { cluster, reason: format!("{error:#}") }),
            }
        }
        (answers, unseen)
    }

    /// The connection to one member, whose discovery has been read. A failure is not remembered.
    pub(crate) async fn client(&self, chosen: &Chosen, name: &str) -> Result<Client> {
        let cell = self.clients.lock().entry(name.to_owned()).or_default().clone();
        let cluster = chosen.clusters.get(name).and_then(Option::as_ref);
        self.in_time(cell.get_or_try_init(|| self.connect(name, cluster))).await.cloned()
    }

    pub(crate) async fn in_time<T>(&self, work: impl Future<Output = Result<T>>) -> Result<T> {
        timeout(self.access.timeout, work).await.map_err(|_| Error::Timeout(self.access.timeout))?
    }

    async fn connect(&self, name: &str, cluster: Option<&Cluster>) -> Result<Client> {
        let has_proxy = self.hub.client.discovery().resource(&Cluster::GVK).is_ok_and(|it| it.serves_proxy);
        let route = self.access.route(name, cluster, has_proxy)?;
        let open = async {
            let config = match &route {
                Route::Context(context) => context_config(self.access.kubeconfig.clone(), Some(context)).await?,
                Route::Proxy => self.access.proxy_config(name)?,
            };
            let name = name.to_owned();
            // A credential plugin may run for long.
            let open = move || Client::member(&name, &config.into(), RateLimit::NONE, Fence::default());
            let client = spawn_blocking(open).await??;
            client.probe("/api", self.access.timeout).await?;
            if let Some(failure) = client.discover(Duration::ZERO).await.failure() {
                bail!("{failure}");
            }
            Ok(client)
        };
        let client = open.await.with_context(|| route.to_string())?;
        let Route::Context(context) = &route else { return Ok(client) };
        match has_uid_of(&client, cluster).await {
            Some(false) => {
                bail!(
                    "{route} leads to another cluster than the hub's {name}; name the right one with --member-context"
                )
            }
            None if self.needs_proof && !self.access.vouches_for(context, name, cluster) => {
                bail!(
                    "cannot tell whether {route} leads to the hub's {name}; if so, add --member-context {name}={context}"
                )
            }
            _ => Ok(client),
        }
    }
}

/// Only a user who may read the Cluster and the member's `kube-system` can tell.
async fn has_uid_of(client: &Client, cluster: Option<&Cluster>) -> Option<bool> {
    // The id of a Pull member may be any name that its administrator chose.
    let uid = Identity::of(cluster?)?.uid.filter(|uid| uid.len() == 36 && uid.matches('-').count() == 4)?;
    Some(client.get(&Gvk::NAMESPACE, &ObjectKey::new("", "kube-system")).await.ok()??.uid() == uid)
}

/// The kind that a type such as `deploy` stands for on a member, which may serve kinds that the hub does not.
pub(crate) async fn resolve(member: &Client, typed: &str) -> Result<Arc<Resource>> {
    let discovery = member.discover(Duration::from_secs(10)).await;
    explain::resolve(&discovery, typed).map_err(|_| {
        let resources = discovery.preferred_resources();
        anyhow!(
            "it has no resource type {typed:?}{}",
            did_you_mean(typed, resources.iter().map(|it| it.plural.as_str()))
        )
    })
}

/// Whether `server` serves the kind of `gvk` in no version at all.
pub(crate) fn lacks_kind(server: &Client, gvk: &Gvk) -> bool {
    server
        .discovery()
        .preferred_resources()
        .iter()
        .all(|it| (it.gvk.group(), it.gvk.kind()) != (gvk.group(), gvk.kind()))
}

/// The type that stands for exactly the kind of `gvk`, such as `deployment.v1.apps`.
pub fn type_of(gvk: &Gvk) -> String {
    format!("{}.{}.{}", gvk.kind().to_lowercase(), gvk.version(), gvk.group())
}
