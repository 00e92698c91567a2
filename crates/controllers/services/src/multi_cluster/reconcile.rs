//! Serves one MultiClusterService, or clears up after it.

use std::sync::Arc;

use flotilla_api::{
    Condition, ObjectKey, Time, conditions, keys, names,
    services::{MultiClusterService, MultiClusterStatus, SERVICE, SERVICE_APPLIED},
    work::Work,
};
use flotilla_hub::{Bindings, Cached, Store, WorkBuilder};
use flotilla_informer::{KindWatch, Kinds, NotSynced};
use flotilla_runtime::{Context, Error, Outcome, PerKey, Result, ResultExt};
use flotilla_work::is_crd_terminating;
use serde_json::json;

use super::{is_confirmed_gone, plan, service};
use crate::{
    reach::{Reach, ReachCaches},
    works::{self, Purpose, Role, ServiceWorks},
};

const FAILED: &str = "SyncServiceFailed";
const APPLIED: &str = "Service is propagated to target clusters.";

pub(super) struct State {
    pub(super) cx: Context,
    pub(super) objects: Store<MultiClusterService>,
    pub(super) services: Kinds,
    pub(super) bindings: Bindings,
    pub(super) works: ServiceWorks,
    pub(super) reaches: ReachCaches,
    /// The hub's Services are watched while any key is here.
    pub(super) active: PerKey<ObjectKey, KindWatch>,
}

pub(super) async fn reconcile(state: Arc<State>, key: ObjectKey) -> Result<Outcome> {
    let hub = &state.cx.hub;
    let Some(stored) = state.objects.get(&key).known()? else { return state.clear_up(&key, None).await };
    if stored.is_deleting() || !stored.read().warn_on(&stored, FAILED)?.spec.is_cross_cluster() {
        return state.clear_up(&key, Some(&stored)).await.warn_on(&stored, FAILED);
    }
    let admitted = stored.patch(hub, |object| plan::admit(&mut object.metadata)).await.warn_on(&stored, FAILED)?;
    let stored = admitted.unwrap_or(stored);
    let result = state.serve(&stored).await;
    let condition = match &result {
        Err(error) if error.is_transient() => return result.map(|_| Outcome::Retry),
        Err(error) => Condition::new(SERVICE_APPLIED, false, "ServiceAppliedFailed", error.to_string()),
        Ok(_) => Condition::new(SERVICE_APPLIED, true, "ServiceAppliedSucceed", APPLIED),
    };
    let edit = |status: &mut MultiClusterStatus| {
        conditions::set(&mut status.conditions, condition.observing(stored.generation()), Time::now());
    };
    let reported = stored.update_status(hub, edit).await;
    let is_news = result.warn_on(&stored, FAILED)? | reported?.is_some();
    if let Some(events) = state.cx.events.routine().filter(|_| is_news) {
        events.normal(&stored, "SyncServiceSucceed", APPLIED);
    }
    Ok(Outcome::Done)
}

impl State {
    /// Returns whether the binding took a write.
    async fn serve(&self, stored: &Cached<MultiClusterService>) -> Result<bool> {
        let (key, owner) = (stored.key(), stored.read()?);
        let namespace = key.namespace();
        // The binding would overwrite the members' own Service.
        if names::is_reserved_namespace(namespace)
            || self.cx.settings.skips_namespace(namespace)
            || *key == ObjectKey::new("default", "kubernetes")
        {
            return Err(Error::new(format!("the Service {key} is never propagated")));
        }
        let watch = self.services.hold(&SERVICE);
        let services = watch.store.clone();
        self.active.lock().insert(key.clone(), watch);
        let service = services.lookup(key).await.known()?;
        let reach = self.reaches.of(namespace)?.ok_or(NotSynced)?;
        for (reason, message) in plan::warnings(&owner.spec, &reach) {
            self.cx.events.warning(stored, reason, message);
        }

        // One provider's failure holds up nothing else.
        let provides =
            |name: &str| owner.spec.provides_from(name) && reach.usable(name).is_some_and(|it| !it.is_edge());
        let mut marked = Ok(());
        for name in reach.clusters.keys().filter(|name| provides(name)) {
            marked = self.mark(&owner, name, &reach).await.context(format!("cluster {name}")).and(marked);
        }
        let cleared = self.clear_providers(key, provides).await;
        let propagated = service::propagate(&self.cx.hub, &self.bindings, &owner, service, &reach).await;
        marked.and(cleared).and(propagated)
    }

    async fn mark(&self, owner: &MultiClusterService, cluster: &str, reach: &Reach) -> Result<()> {
        let key = owner.metadata.key();
        let is_ours = |work: &Cached<Work>| {
            Role::of(work) == Some(Role::Marker) && Purpose::MultiCluster.service_of(work).as_ref() == Some(&key)
        };
        let names = works::possible_names(&MultiClusterService::GVK, &key);
        let work = match self.works.find_or_name(cluster, names, is_ours)? {
            (_, Some(stored)) => WorkBuilder::update(stored.to_value()?),
            (_, None) if reach.refusal(cluster).is_some() => return Ok(()),
            (free, None) => WorkBuilder::create(&free),
        };
        match plan::marker(work, owner) {
            Some(work) => works::store(&self.cx.hub, &work).await,
            None => Ok(()),
        }
    }

    /// The markers and collected Works in clusters that do not provide.
    fn leftovers(&self, key: &ObjectKey, provides: impl Fn(&str) -> bool) -> [Vec<Cached<Work>>; 2] {
        [Role::Marker, Role::Collected].map(|role| {
            let mut works = self.works.of_multi_cluster(key, role);
            works.retain(|work| !work.is_deleting() && !work.cluster().is_some_and(&provides));
            works
        })
    }

    /// Markers go first, or a collector would report again. Their end queues the key for the collected Works, which
    /// Karmada's agent does not release by itself.
    async fn clear_providers(&self, key: &ObjectKey, provides: impl Fn(&str) -> bool) -> Result<()> {
        let (hub, [markers, collected]) = (&self.cx.hub, self.leftovers(key, provides));
        for marker in &markers {
            hub.delete(marker).await?;
        }
        for work in collected.iter().filter(|_| markers.is_empty()) {
            match Purpose::MultiCluster.removed_from(work.to_value()?) {
                Some(shared) => works::store(hub, &shared).await?,
                // Karmada's agent deletes the member's live slice if it sees the Work terminating.
                None => {
                    let mut finalizers = work.finalizers();
                    finalizers.retain(|it| ![keys::DISPATCH_FINALIZER, keys::IMPORT_FINALIZER].contains(&it.as_str()));
                    let unheld = hub.merge_patch(work, json!({"metadata": {"finalizers": finalizers}})).await?;
                    hub.delete(&unheld).await?;
                }
            }
        }
        Ok(())
    }

    /// `stored` is `None` for an object that went without its finalizer.
    async fn clear_up(&self, key: &ObjectKey, stored: Option<&Cached<MultiClusterService>>) -> Result<Outcome> {
        let hub = &self.cx.hub;
        let has_works = self.leftovers(key, |_| false).iter().any(|works| !works.is_empty());
        let is_bound = service::binding_of(&self.bindings, key).is_some_and(|binding| plan::is_ours(&binding));
        let held = stored.filter(|stored| stored.has_finalizer(plan::FINALIZER));
        if !has_works && !is_bound && held.is_none() {
            return Ok(Outcome::Gone);
        }
        if is_confirmed_gone(hub, key).await? {
            service::release(hub, &self.bindings, key).await?;
            if has_works {
                return self.clear_providers(key, |_| false).await.map(|()| Outcome::Done);
            }
        } else if is_crd_terminating(hub, &MultiClusterService::GVK).await? == Some(false) {
            return Ok(Outcome::Retry);
        }
        if let Some(held) = held {
            hub.remove_finalizers(held, &[plan::FINALIZER]).await?;
        }
        Ok(Outcome::Gone)
    }
}
