//! Writes the impersonation Works of one Cluster, and deletes those that it no longer needs.

use std::sync::Arc;

use flotilla_api::{ObjectKey, cluster::Cluster, names, work::Work};
use flotilla_hub::{Cached, ClusterLimits, Index, Store};
use flotilla_informer::{self as informer, DecodeError};
use flotilla_runtime::{Context, Error, Outcome, Result, ResultExt};
use prometheus::IntGaugeVec;
use serde::de::DeserializeOwned;

use super::{
    SYNC_FAILED,
    plan::{self, Grant},
    subjects::{Reading, Subjects},
    watches::impersonator_of,
};

pub(super) struct State {
    pub(super) cx: Context,
    pub(super) clusters: Store<Cluster>,
    pub(super) roles: informer::Store,
    pub(super) bindings: informer::Store,
    pub(super) limits: ClusterLimits,
    pub(super) works: Store<Work>,
    /// The impersonation Works, by namespace.
    pub(super) own_works: Index<Work>,
    pub(super) subjects: IntGaugeVec,
}

pub(super) async fn reconcile(state: Arc<State>, key: ObjectKey) -> Result<Outcome> {
    let cluster = state.clusters.get(&key).known()?.filter(|cluster| !cluster.is_deleting());
    let account_namespace = cluster.as_ref().and_then(impersonator_of);
    let Some((cluster, account_namespace)) = cluster.zip(account_namespace) else {
        let _ = state.subjects.remove_label_values(&[key.name()]);
        return Ok(Outcome::Gone);
    };
    let execution_namespace = state.limits.store.get(&ObjectKey::global(&names::execution_namespace(key.name())));
    if execution_namespace.known()?.is_none_or(|namespace| namespace.is_deleting()) {
        return Ok(Outcome::Done);
    }
    let has_written = state.sync(&cluster, &account_namespace).await.warn_on(&cluster, SYNC_FAILED)?;
    if let Some(events) = state.cx.events.routine().filter(|_| has_written) {
        events.normal(&cluster, "SyncImpersonationConfigSucceed", "the Works for impersonation are up to date");
    }
    Ok(Outcome::Done)
}

impl State {
    /// Returns whether it wrote anything.
    async fn sync(&self, cluster: &Cached<Cluster>, account_namespace: &str) -> Result<bool> {
        let grants = self.grants(cluster, account_namespace)?;
        // One grant's failure must not delay what another takes away.
        let (mut has_written, mut result) = (false, Ok(()));
        for grant in &grants {
            result = self.write(cluster, grant).await.map(|wrote| has_written |= wrote).and(result);
        }
        let wanted = Vec::from_iter(grants.iter().map(|grant| grant.work_key(cluster.name())));
        for work in self.own_works.get(&names::execution_namespace(cluster.name())) {
            if !wanted.contains(work.key()) && !work.is_deleting() && work.binding().is_none() {
                self.cx.hub.delete(&work).await.context(format!("cannot delete {}", *work))?;
                has_written = true;
            }
        }
        result.map(|()| has_written)
    }

    fn grants(&self, cluster: &Cached<Cluster>, account_namespace: &str) -> Result<Vec<Grant>> {
        let (roles, bindings) = (decode_all(&self.roles)?, decode_all(&self.bindings)?);
        let [mut ours, karmadas] =
            [Reading::ByVerbs, Reading::AsKarmada].map(|it| Subjects::of(cluster.name(), &roles, &bindings, it));
        // The member has no namespace that is gone from the hub, or whose limit excludes the member.
        let labels = cluster.labels();
        ours.accounts.retain(|namespace, _| {
            let namespace = self.limits.store.get(&ObjectKey::global(namespace)).found();
            namespace.is_some_and(|it| {
                !it.is_deleting() && ClusterLimits::set_by(&it).is_none_or(|limit| limit.admits(&labels))
            })
        });
        self.subjects.with_label_values(&[cluster.name()]).set(ours.count() as i64);
        let stored = self.works.get(&plan::cluster_role_work(cluster.name())).known()?;
        let stored = stored.map(|work| work.to_value()).transpose()?;
        let stays_on_hub =
            |namespace: &str| self.cx.settings.skips_namespace(namespace) && !namespace.starts_with("kube-");
        Ok(plan::grants(&ours, &karmadas, account_namespace, stored.as_ref(), stays_on_hub))
    }

    async fn write(&self, cluster: &Cached<Cluster>, grant: &Grant) -> Result<bool> {
        let (hub, key) = (&self.cx.hub, grant.work_key(cluster.name()));
        let stored = self.works.get(&key).known()?;
        if let Some(binding) = stored.as_ref().and_then(|work| work.binding()) {
            return Err(Error::new(format!("Work {key} already delivers the template of the binding {binding}")));
        }
        // The end of that Work queues the Cluster again.
        if stored.as_ref().is_some_and(|work| work.is_deleting()) {
            return Ok(false);
        }
        let value = stored.as_ref().map(|work| work.to_value()).transpose()?;
        let written = match grant.work(cluster, value, names::new_permanent_id) {
            None => return Ok(false),
            Some(work) if stored.is_some() => hub.replace(&work).await,
            Some(work) => hub.create(&work).await,
        };
        written.context(format!("cannot write Work {key}")).map(|_| true)
    }
}

/// An edit of one role has every Cluster read them all, so they stay decoded.
fn decode_all<T: DeserializeOwned + Send + Sync + 'static>(
    store: &informer::Store,
) -> Result<Vec<Arc<T>>, DecodeError> {
    store.list().iter().map(|object| object.memo()).collect()
}
