//! Brings the collected Works of one Service in one member in line with that member's slices.

use std::{collections::HashMap, sync::Arc, time::Duration};

use flotilla_api::{
    ObjectKey,
    cluster::Cluster,
    names,
    services::{ENDPOINT_SLICE, SERVICE_NAME},
    work::Work,
};
use flotilla_hub::{Cached, Store, WorkBuilder};
use flotilla_informer::{self as informer, NotSynced};
use flotilla_runtime::{Context, Outcome, Result, ResultExt};
use tokio::time::timeout;

use super::{MemberService, plan, watches::MemberWatches};
use crate::{
    metrics,
    slice::Slice,
    works::{self, Purpose, Role, ServiceWorks},
};

const FAILED: &str = "CollectEndpointSlicesFailed";
/// How long a reconcile waits for a member's first list.
const LIST_TIMEOUT: Duration = Duration::from_secs(10);

pub(super) struct State {
    pub(super) cx: Context,
    pub(super) purpose: Purpose,
    pub(super) works: ServiceWorks,
    pub(super) clusters: Store<Cluster>,
    pub(super) watches: MemberWatches,
}

pub(super) async fn reconcile(state: Arc<State>, key: MemberService) -> Result<Outcome> {
    let Some(stored) = state.clusters.get(&ObjectKey::global(&key.cluster)).known()? else { return Ok(Outcome::Gone) };
    let cluster = stored.shared()?;
    // The Works of a member that is leaving go with its execution namespace.
    if !state.cx.members.serves(&cluster) || stored.is_deleting() {
        return Ok(Outcome::Gone);
    }
    let (is_asked, collected) = state.works_of(&key);
    let may_be_exported =
        state.purpose == Purpose::Export && (!collected.is_empty() || state.watches.has_exports(&stored));
    let slices = match is_asked || may_be_exported {
        // What was collected stays. The controllers that read it withdraw it in time.
        true if !cluster.is_ready() => return Ok(Outcome::Done),
        true => {
            let read = state.read_member(&stored, &key).await;
            read.context(format!("cannot collect the endpoints of {}", key.service)).warn_on(&stored, FAILED)?
        }
        false => None,
    };

    let (outcome, slices) = match slices {
        None if !is_asked => (Outcome::Gone, Vec::new()),
        slices => (Outcome::Done, slices.unwrap_or_default()),
    };
    // One slice's failure holds up no other.
    let (mut result, mut reporters) = (Ok(()), HashMap::new());
    for slice in &slices {
        let reported = state.report(&key.cluster, slice).await.context(format!("EndpointSlice {}", slice.key));
        reporters.insert(slice.key.clone(), reported.as_ref().ok().cloned());
        result = reported.map(drop).and(result);
    }
    for work in collected.iter().filter(|work| !work.is_deleting()) {
        // Karmada reports a slice under its own name for the Work, even if it has one under the other name.
        let is_other = |reporter: &Option<ObjectKey>| reporter.as_ref().is_some_and(|key| key != work.key());
        if Slice::in_work(work).and_then(|held| reporters.get(&held.key)).is_none_or(is_other) {
            result = state.release(work).await.and(result);
        }
    }
    result.warn_on(&stored, FAILED).map(|()| outcome)
}

impl State {
    /// Whether a Work asks for the Service's slices, and the Works that report them.
    fn works_of(&self, MemberService { cluster, service }: &MemberService) -> (bool, Vec<Cached<Work>>) {
        let is_here = |work: &Cached<Work>| work.cluster() == Some(cluster.as_str());
        let (is_asked, mut collected) = match self.purpose {
            Purpose::Export => {
                (self.works.sends_export(cluster, service), self.works.collected_for_derived(&works::derived(service)))
            }
            Purpose::MultiCluster => {
                let markers = self.works.of_multi_cluster(service, Role::Marker);
                let is_marked = markers.iter().any(|marker| is_here(marker) && !marker.is_deleting());
                (is_marked, self.works.of_multi_cluster(service, Role::Collected))
            }
        };
        collected.retain(is_here);
        (is_asked, collected)
    }

    /// The Service's slices, or `None` if the member has no ServiceExport that is needed for them.
    async fn read_member(&self, cluster: &Cached<Cluster>, key: &MemberService) -> Result<Option<Vec<Slice>>> {
        let (member, service) = (self.cx.members.get(&key.cluster).await?, &key.service);
        if self.purpose == Purpose::Export {
            let exports = self.watches.exports(cluster, &member);
            self.watches.held.update(key, |held| held.exports = Some(exports.clone()));
            if !is_served(&exports.store).await? || exports.store.get(service).known()?.is_none() {
                self.watches.held.update(key, |held| held.slices = None);
                return Ok(None);
            }
        }
        let slices = self.watches.slices(cluster, &member, service.namespace());
        self.watches.held.update(key, |held| held.slices = Some(slices.clone()));
        if !is_served(&slices.store).await? {
            return Err(informer::Error::NotServed(ENDPOINT_SLICE).into());
        }
        let all = slices.store.list();
        let named = all.iter().filter(|slice| slice.label(SERVICE_NAME).as_deref() == Some(service.name()));
        Ok(Some(named.filter_map(|slice| Slice::read(slice)).filter(plan::is_members_own).collect()))
    }

    /// Returns the key of the Work that holds the slice.
    async fn report(&self, cluster: &str, slice: &Slice) -> Result<ObjectKey> {
        let is_ours = |work: &Cached<Work>| {
            Role::of(work) == Some(Role::Collected) && Slice::in_work(work).is_some_and(|held| held.key == slice.key)
        };
        let (key, work) =
            match self.works.find_or_name(cluster, works::possible_names(&ENDPOINT_SLICE, &slice.key), is_ours)? {
                // Its finalizer is about to go.
                (_, Some(stored)) if stored.is_deleting() => return Err(NotSynced.into()),
                (key, Some(stored)) => (key, WorkBuilder::update(stored.to_value()?)),
                (key, None) => (key.clone(), WorkBuilder::create(&key)),
            };
        if let Some(work) = plan::work(work, self.purpose, slice, names::new_permanent_id) {
            works::store(&self.cx.hub, &work).await?;
            metrics::count_write("collect");
        }
        Ok(key)
    }

    async fn release(&self, work: &Cached<Work>) -> Result<()> {
        match self.purpose.removed_from(work.to_value()?) {
            Some(shared) => works::store(&self.cx.hub, &shared).await,
            None => Ok(self.cx.hub.delete(work).await?),
        }
    }
}

/// Whether the member serves the store's kind. A cache that is not current is an error: it is not an empty one.
async fn is_served(store: &informer::Store) -> Result<bool> {
    match timeout(LIST_TIMEOUT, store.settled()).await {
        Ok(informer::State::Synced) => Ok(true),
        Ok(informer::State::NotServed) => Ok(false),
        Ok(informer::State::Failing(error)) => Err(error.into()),
        Ok(informer::State::Syncing) | Err(_) => Err(NotSynced.into()),
    }
}
