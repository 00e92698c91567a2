//! Writes or deletes the ClusterProfile of one Cluster.

use std::{sync::Arc, time::Duration};

use flotilla_api::{ObjectKey, Time, cluster::Cluster};
use flotilla_hub::{Cached, Store};
use flotilla_informer::{self as informer, Object};
use flotilla_join::SECRET;
use flotilla_runtime::{Context, Error, Outcome, Result, ResultExt};
use prometheus::IntGaugeVec;
use serde_json::Value;

use super::{PUBLISH_FAILED, plan};

/// No watch tells of a new certificate authority, or that a CRD which was deleted is back.
const RECHECK: Duration = Duration::from_secs(60);

pub(super) struct State {
    pub(super) cx: Context,
    pub(super) clusters: Store<Cluster>,
    pub(super) profiles: informer::Store,
    pub(super) namespace: String,
    pub(super) providers: Vec<String>,
    pub(super) published: IntGaugeVec,
}

pub(super) async fn reconcile(state: Arc<State>, key: ObjectKey) -> Result<Outcome> {
    if matches!(state.profiles.state(), informer::State::NotServed) {
        let _ = state.published.remove_label_values(&[key.name()]);
        return Ok(Outcome::After(RECHECK));
    }
    let stored = state.profiles.get(&ObjectKey::new(&state.namespace, key.name())).known()?;
    let Some(cluster) = state.clusters.get(&key).known()?.filter(is_member) else {
        let _ = state.published.remove_label_values(&[key.name()]);
        return state.delete(&key, stored).await;
    };
    let result = state.publish(&cluster, stored).await;
    if !result.as_ref().is_err_and(Error::is_transient) {
        state.published.with_label_values(&[key.name()]).set(result.is_ok().into());
    }
    result
        .context(format!("cannot write ClusterProfile {}/{key}", state.namespace))
        .warn_on(&cluster, PUBLISH_FAILED)?;
    Ok(if state.providers.is_empty() { Outcome::Done } else { Outcome::After(RECHECK) })
}

/// A Cluster that is the hub, or a second name for a member, would have readers use a cluster twice.
fn is_member(cluster: &Cached<Cluster>) -> bool {
    !cluster.is_deleting() && !cluster.shared().is_ok_and(|cluster| cluster.is_refused())
}

impl State {
    async fn publish(&self, cluster: &Cached<Cluster>, stored: Option<Arc<Object>>) -> Result<()> {
        let (hub, cluster) = (&self.cx.hub, cluster.shared()?);
        let before = stored.as_ref().map(|stored| stored.to_value()).transpose()?;
        if before.as_ref().is_some_and(|profile| !plan::is_ours(profile)) {
            return Err(Error::new("it belongs to another cluster manager"));
        }
        let wanted = plan::profile(&cluster, &self.namespace, before.as_ref());
        let stored = match stored {
            None => hub.create(&wanted).await?,
            Some(stored) if before.as_ref() == Some(&wanted) => stored,
            Some(stored) => hub.patch_to(&stored, &wanted).await?,
        };
        let (before, secret) = (stored.status::<Value>()?, self.secret_of(&cluster).await?);
        let wanted = plan::status(&cluster, &before, &self.providers, &secret, Time::now());
        if wanted != before {
            hub.put_status(&stored, &wanted).await?;
        }
        Ok(())
    }

    async fn secret_of(&self, cluster: &Cluster) -> Result<Value> {
        let Some(secret) = cluster.spec.secret_ref.as_ref().filter(|_| !self.providers.is_empty()) else {
            return Ok(Value::Null);
        };
        let secret = self.cx.hub.get(&SECRET, &ObjectKey::new(&secret.namespace, &secret.name)).await?;
        Ok(secret.map(|secret| secret.to_value()).transpose()?.unwrap_or_default())
    }

    async fn delete(&self, key: &ObjectKey, stored: Option<Arc<Object>>) -> Result<Outcome> {
        let is_ours = |stored: &Arc<Object>| stored.to_value().is_ok_and(|profile| plan::is_ours(&profile));
        if let Some(stored) = stored.filter(|stored| is_ours(stored) && !stored.is_deleting()) {
            if self.cx.hub.get(&Cluster::GVK, key).await?.is_some_and(|live| is_member(&live.into())) {
                return Ok(Outcome::Retry);
            }
            self.cx.hub.delete(&stored).await?;
        }
        Ok(Outcome::Gone)
    }
}
