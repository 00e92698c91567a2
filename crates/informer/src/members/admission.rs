//! Asks endpoints which cluster they are, and records which Clusters were admitted or refused.

use std::{
    collections::{HashMap, HashSet},
    sync::Arc,
    time::{Duration, Instant},
};

use flotilla_api::identity::Identity;
use parking_lot::Mutex;
use serde_json::Value;
use tokio::sync::watch;

use super::access::Access;
use crate::{Client, ConnectError, Error, Object};

const KUBE_SYSTEM: &str = "/api/v1/namespaces/kube-system";
const DEADLINE: Duration = Duration::from_secs(5);
/// How long the answer of the hub, or of another Cluster's endpoint, is used again. This keeps the requests of a start
/// in proportion to the number of members.
pub(super) const REUSE: Duration = Duration::from_secs(10);

/// What this process has found out and decided.
#[derive(Default)]
pub(super) struct Admissions {
    pub(super) hub: Answers,
    /// By the Cluster's name.
    pub(super) answers: Mutex<HashMap<String, Arc<Answers>>>,
    /// By the Cluster's UID. An entry outlasts a refusal, so that undoing a wrong edit gives the member back.
    pub(super) admitted: Mutex<HashMap<String, Identity>>,
    pub(super) refused: watch::Sender<HashSet<String>>,
}

/// The last answer of one endpoint. The lock is held while asking, so that callers share a request.
#[derive(Default)]
pub(super) struct Answers(tokio::sync::Mutex<Option<Answer>>);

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

    pub(super) fn forget(&self, cluster: &Object) {
        self.answers.lock().remove(cluster.name());
        self.admitted.lock().remove(cluster.uid());
        self.refused.send_if_modified(|names| names.remove(cluster.name()));
    }
}

impl Answers {
    /// [`Client::cluster_uid`], unless the same access has had an answer within `max_age`.
    pub(super) async fn uid(
        &self,
        access: Option<&Access>,
        max_age: Duration,
        client: impl FnOnce() -> Result<Client, ConnectError>,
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
        let uid = client()?.cluster_uid().await;
        *last = Some(Answer { access: access.cloned(), received: Instant::now(), uid: uid.clone() });
        Ok(uid)
    }
}
