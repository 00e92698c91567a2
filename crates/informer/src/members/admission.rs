//! Finds out which cluster an endpoint is, and lets only one Cluster stand for each. None may stand for the hub.

use std::{
    collections::{HashMap, HashSet},
    sync::Arc,
    time::{Duration, Instant},
};

use flotilla_api::{
    cluster::Cluster,
    identity::{self, Identity, Refusal},
};
use futures::future::join_all;
use parking_lot::Mutex;
use serde_json::Value;
use tokio::sync::watch;

use super::{ConnectError, Inner, Sources, access::Access, precedence::Candidate};
use crate::{Client, Error, Object};

const KUBE_SYSTEM: &str = "/api/v1/namespaces/kube-system";
const DEADLINE: Duration = Duration::from_secs(5);
/// How long the answer of the hub, or of another Cluster's endpoint, is used again. This keeps the requests of a start
/// in proportion to the number of members.
const REUSE: Duration = Duration::from_secs(10);

/// What this process has found out and decided.
#[derive(Default)]
pub(super) struct Admissions {
    hub: Answers,
    /// By the Cluster's name.
    answers: Mutex<HashMap<String, Arc<Answers>>>,
    /// By the Cluster's UID. An entry outlasts a refusal, so that undoing a wrong edit gives the member back.
    admitted: Mutex<HashMap<String, Identity>>,
    refused: watch::Sender<HashSet<String>>,
}

/// The last answer of one endpoint. The lock is held while asking, so that callers share a request.
#[derive(Default)]
struct Answers(tokio::sync::Mutex<Option<Answer>>);

struct Answer {
    /// `None` for the hub.
    access: Option<Access>,
    received: Instant,
    uid: Result<Option<String>, Error>,
}

impl Client {
    /// The UID of the namespace `kube-system`, which tells clusters apart. `None` if the server will not show it.
    pub async fn cluster_uid(&self) -> Result<Option<String>, Error> {
        match self.probe(KUBE_SYSTEM, DEADLINE).await {
            Ok((_, body)) => {
                let namespace: Value = serde_json::from_slice(&body).unwrap_or_default();
                Ok(namespace["metadata"]["uid"].as_str().map(str::to_owned))
            }
            // With the other statuses, the server may well show it at the next attempt.
            Err(error) if matches!(error.code(), Some(400 | 403..=406)) => Ok(None),
            Err(error) => Err(error),
        }
    }
}

impl Admissions {
    pub(super) fn identity(&self, cluster: &Object) -> Option<Identity> {
        self.admitted.lock().get(cluster.uid()).cloned()
    }

    pub(super) fn is_admitted(&self, cluster: &Object) -> bool {
        self.admitted.lock().contains_key(cluster.uid())
    }

    pub(super) async fn newly_refused(&self, name: &str) {
        let mut refused = self.refused.subscribe();
        for wanted in [false, true] {
            // The sender is part of `self`, so waiting cannot fail.
            let _ = refused.wait_for(|names| names.contains(name) == wanted).await;
        }
    }

    pub(super) fn forget(&self, cluster: &Object) {
        self.answers.lock().remove(cluster.name());
        self.admitted.lock().remove(cluster.uid());
        self.refused.send_if_modified(|names| names.remove(cluster.name()));
    }
}

impl Answers {
    /// [`Client::cluster_uid`], unless the same access has had an answer within `max_age`.
    async fn uid(
        &self,
        access: Option<&Access>,
        max_age: Duration,
        server: impl FnOnce() -> Result<Client, ConnectError>,
    ) -> Result<Result<Option<String>, Error>, ConnectError> {
        let (asked, mut last) = (Instant::now(), self.0.lock().await);
        let is_usable = |last: &&Answer| {
            // A hub that failed is asked again at once, because every member waits for its answer.
            let max_age = if access.is_none() && last.uid.is_err() { Duration::ZERO } else { max_age };
            last.access.as_ref() == access && last.received + max_age > asked
        };
        if let Some(last) = last.as_ref().filter(is_usable) {
            return Ok(last.uid.clone());
        }
        let uid = server()?.cluster_uid().await;
        *last = Some(Answer { access: access.cloned(), received: Instant::now(), uid: uid.clone() });
        Ok(uid)
    }
}

impl Inner {
    pub(super) async fn admit_endpoint(self: &Arc<Self>, sources: &Sources) -> Result<(), ConnectError> {
        let identity = match self.identify(sources, Duration::ZERO).await {
            // An outage changes nothing for a Cluster that still has the address at which it was admitted.
            Err(ConnectError::Unidentified(error)) => {
                let own = self.candidate(&sources.cluster).filter(|own| !own.cluster.is_refused());
                own.and_then(|own| {
                    own.held.filter(|held| {
                        held.address.is_some() && held.address == identity::address_of(&own.cluster.spec)
                    })
                })
                .ok_or(ConnectError::Unidentified(error))?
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
        let server = || self.in_use(cluster.name(), access).map_or_else(|| self.new_server(sources), Ok);
        let uid = answers.uid(Some(access), max_age, server).await?.map_err(ConnectError::Unidentified)?;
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
