//! Writes and deletes the Works of one quota.

use std::sync::Arc;

use flotilla_api::{
    ObjectKey, ResourceList,
    cluster::Cluster,
    names,
    quota::{FederatedResourceQuota, QuotaSpec},
    work::Work,
};
use flotilla_hub::{Cached, ClusterLimits, Store};
use flotilla_runtime::{Context, Error, Outcome, Result, ResultExt};
use flotilla_work::is_crd_terminating;

use super::plan;
use crate::works::{self, QuotaWorks};

const FAILED: &str = "SyncWorkFailed";

type Quota = Cached<FederatedResourceQuota>;

pub(super) struct State {
    pub(super) cx: Context,
    pub(super) quotas: Store<FederatedResourceQuota>,
    pub(super) clusters: Store<Cluster>,
    pub(super) limits: ClusterLimits,
    pub(super) works: QuotaWorks,
}

pub(super) async fn reconcile(state: Arc<State>, key: ObjectKey) -> Result<Outcome> {
    let mut leaving = state.works.of(&key);
    leaving.retain(|work| !work.is_deleting());
    let Some(quota) = state.quotas.get(&key).known()? else { return state.delete(&key, None, &leaving).await };
    let spec = quota.spec::<QuotaSpec>().warn_on(&quota, FAILED)?;
    let assignments = plan::assignments(&spec);

    // One member's failure holds up no other.
    let mut written = Ok(());
    for (cluster, hard) in &assignments {
        written = state.write(&quota, cluster, hard).await.context(format!("cluster {cluster}")).and(written);
    }
    leaving.retain(|work| work.cluster().is_some_and(|cluster| !assignments.contains_key(cluster)));
    let deleted = state.delete(&key, Some(&quota), &leaving).await;
    written.and(deleted).warn_on(&quota, FAILED)
}

impl State {
    async fn write(&self, quota: &Quota, cluster: &str, hard: &ResourceList) -> Result<()> {
        let joined = self.clusters.get(&ObjectKey::global(cluster)).known()?;
        let Some(joined) = joined.filter(|cluster| !cluster.is_deleting()) else { return Ok(()) };
        // A ResourceQuota that is there already stays, as it still bounds what was left behind.
        if let Some(limit) = self.limits.of(quota.namespace())?.filter(|limit| !limit.admits(&joined.labels())) {
            self.cx.events.warning(quota, FAILED, format!("cluster {cluster} does not get its assignment: {limit}"));
            return Ok(());
        }
        let stored = self.works.store.get(&plan::work_key(quota.key(), cluster)).known()?;
        if let Some(other) = stored.as_ref().filter(|work| works::quota_of(work).as_ref() != Some(quota.key())) {
            return Err(Error::new(format!("{} already delivers a ResourceQuota of this name", **other)));
        }
        // The end of that Work queues the quota again.
        if stored.as_ref().is_some_and(|work| work.is_deleting()) {
            return Ok(());
        }
        let (hub, value) = (&self.cx.hub, stored.as_ref().map(|work| work.to_value()).transpose()?);
        match plan::work(quota.key(), cluster, hard, value, names::new_permanent_id) {
            None => return Ok(()),
            Some(work) if stored.is_some() => hub.replace(&work).await?,
            Some(work) => hub.create(&work).await?,
        };
        if let Some(events) = self.cx.events.routine() {
            events.normal(quota, "SyncWorkSucceed", format!("the Work for cluster {cluster} is up to date"));
        }
        Ok(())
    }

    /// Deletes `works` if the hub confirms that the quota is as `cached`, or gone, and not because its CRD goes.
    async fn delete(&self, key: &ObjectKey, cached: Option<&Quota>, works: &[Cached<Work>]) -> Result<Outcome> {
        let (hub, gvk) = (&self.cx.hub, &FederatedResourceQuota::GVK);
        if !works.is_empty() {
            let live = hub.get(gvk, key).await?;
            if live.as_ref().map(|it| (it.uid(), it.generation())) != cached.map(|it| (it.uid(), it.generation())) {
                return Ok(Outcome::Retry);
            }
            if live.is_none() && is_crd_terminating(hub, gvk).await? != Some(false) {
                return Ok(Outcome::Gone);
            }
        }
        for work in works {
            hub.delete(work).await.context(format!("cannot delete {}", **work))?;
        }
        Ok(if cached.is_some() { Outcome::Done } else { Outcome::Gone })
    }
}
