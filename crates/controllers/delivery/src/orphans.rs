//! Searches Push members for copies whose Work the hub does not have.

use std::{
    collections::{BTreeSet, HashMap},
    sync::Arc,
    time::Duration,
};

use flotilla_api::{Gvk, ObjectMeta, cluster::ORPHANED_OBJECTS, conditions, keys, names};
use flotilla_apply::Target;
use flotilla_informer::{Client, ListOptions, Lookup, Object};
use flotilla_runtime::{Context, Outcome, Priority, Queue};
use parking_lot::Mutex;

use crate::state::{Delivery, Destination, Error};

/// A Work that is deleted and made again is missing for far less than this.
const CONFIRMATION: Duration = Duration::from_secs(2);
/// How often the kinds of known orphans are listed again.
const RECHECK: Duration = Duration::from_secs(15);

pub(crate) struct Orphans {
    /// The names of the members to search.
    pub(crate) queue: Queue<String>,
    /// By member: what the last search found. Every kind is listed for a member that has no entry.
    found: Mutex<HashMap<String, Vec<Target>>>,
}

impl Orphans {
    pub(crate) fn new(cx: &Context) -> Self {
        let queue = cx.queue("orphan-search", cx.settings.concurrent_cluster_syncs);
        Self { queue: queue.backoff(CONFIRMATION, RECHECK * 20).build(), found: Mutex::default() }
    }

    pub(crate) fn search_again(&self, member: &str) {
        self.found.lock().remove(member);
        self.queue.add(member.to_owned(), Priority::Background);
    }
}

pub(crate) async fn reconcile(delivery: Arc<Delivery>, name: String) -> Result<Outcome, Error> {
    delivery.cx.after_start_up().await;
    delivery.works.synced().await;
    let is_searchable = |destination| matches!(destination, Destination::Push(member) if member.cluster.is_ready());
    if !is_searchable(delivery.destination(&name).await?) {
        return Ok(Outcome::Done);
    }
    let Ok(server) = delivery.cx.members.get(&name).await else { return Ok(Outcome::Retry) };
    // The entry is made before the search, so that a request for a full search meanwhile removes it.
    let earlier = delivery.orphans.found.lock().insert(name.clone(), Vec::new());
    let Some(found) = search(&delivery, &server, earlier.as_deref()).await else {
        delivery.orphans.found.lock().remove(&name);
        return Ok(Outcome::Retry);
    };
    if let Some(entry) = delivery.orphans.found.lock().get_mut(&name) {
        entry.clone_from(&found);
    }
    let Destination::Push(member) = delivery.destination(&name).await? else { return Ok(Outcome::Done) };
    let was_reported = conditions::is_true(&member.cluster.status.conditions, ORPHANED_OBJECTS);
    if earlier.is_none() && !found.is_empty() && !was_reported {
        return Ok(Outcome::After(CONFIRMATION));
    }
    flotilla_work::orphans::report(&delivery.cx, &member.object, &found.iter().map(Target::to_string).collect())
        .await?;
    Ok(if found.is_empty() { Outcome::Done } else { Outcome::After(RECHECK) })
}

/// The orphans of the kinds of `earlier` ones, or else of any kind that may be listed. `None` if a list failed.
async fn search(delivery: &Delivery, member: &Client, earlier: Option<&[Target]>) -> Option<Vec<Target>> {
    let kinds: BTreeSet<Gvk> = match earlier {
        Some(earlier) => earlier.iter().map(|orphan| orphan.gvk.clone()).collect(),
        None => {
            let discovery = member.discover(RECHECK).await;
            let served = discovery.preferred_resources().into_iter().filter(|resource| resource.propagatable);
            let kinds = served.map(|resource| Gvk::clone(&resource.gvk));
            kinds
                .filter(|gvk| discovery.is_current(gvk.api_version()) && !delivery.cx.settings.skips_api(gvk))
                .collect()
        }
    };
    let mut found = Vec::new();
    for gvk in kinds {
        match member.list(&gvk, &ListOptions::all().labelled(keys::MANAGED, "true")).await {
            Ok(objects) => {
                let orphans = objects.iter().filter(|object| is_orphan(delivery, member.name(), object));
                found.extend(orphans.map(|object| Target::from(&**object)));
            }
            Err(error) if matches!(error.code(), Some(403..=405)) => {}
            Err(flotilla_informer::Error::NotServed(_)) => {}
            Err(error) => {
                tracing::debug!(cluster = member.name(), kind = %gvk, %error, "cannot search for orphans");
                return None;
            }
        }
    }
    Some(found)
}

/// Controllers copy labels and annotations to what they make, so an object with an owner does not count.
fn is_orphan(delivery: &Delivery, member: &str, object: &Object) -> bool {
    let work = flotilla_apply::work_of(object).filter(|work| names::cluster_of(work.namespace()) == Some(member));
    work.is_some_and(|work| matches!(delivery.works.get(&work), Lookup::Absent))
        && object.metadata::<ObjectMeta>().is_ok_and(|it| !it.is_deleting() && it.controller().is_none())
}
