//! Searches members for copies whose Work the hub does not have.

use std::{collections::BTreeSet, sync::Arc, time::Duration};

use flotilla_api::{Gvk, ObjectMeta, cluster::ORPHANED_OBJECTS, conditions, keys, names};
use flotilla_apply::Target;
use flotilla_informer::{Client, ListOptions, Lookup, Object};
use flotilla_runtime::{Backoff, Controller, Enqueue, Outcome, PerKey, Priority, Result};
use flotilla_work::is_hub_only;

use crate::{
    inputs::{Destination, Inputs},
    watches::is_access_changed,
};

/// A Work that is deleted and made again is missing for far less than this.
const CONFIRMATION: Duration = Duration::from_secs(2);
/// How often the kinds of known orphans are listed again.
const RECHECK: Duration = Duration::from_secs(15);
/// A search lists every kind, so it is not retried at once.
const BACKOFF: Backoff = Backoff::new(Duration::from_secs(2), Duration::from_secs(300));

struct Orphans {
    inputs: Inputs,
    /// By member: what the last search found. Every kind is listed for a member that has no entry.
    found: PerKey<String, Vec<Target>>,
}

pub(crate) async fn run(inputs: &Inputs, workers: usize) {
    let queue = inputs.cx.queue("orphan-search", workers).with_backoff(BACKOFF).build();
    let controller = Controller::new(&Arc::new(Orphans { inputs: inputs.clone(), found: queue.state() }), &queue)
        .watches(&inputs.clusters, |state, change, queue| {
            if is_access_changed(change) {
                search_all_kinds(state, change.key().name(), queue);
            }
        })
        .watches(&*inputs.works, |state, change, queue| {
            // Only a restore of the hub makes a delivered Work vanish without a deletion.
            let has_vanished = change.new().is_none() && !change.last().is_deleting() && !is_hub_only(change.last());
            if let Some(member) = change.last().cluster().filter(|_| has_vanished) {
                search_all_kinds(state, member, queue);
            }
        });
    // Not in the reconcile: start-up lasts for as long as any reconcile runs.
    inputs.cx.after_start_up().await;
    controller.run(reconcile).await;
}

fn search_all_kinds(state: &Orphans, member: &str, queue: Enqueue<'_, String>) {
    state.found.lock().remove(member);
    queue.with_priority(Priority::Background).add(member.to_owned());
}

async fn reconcile(state: Arc<Orphans>, name: String) -> Result<Outcome> {
    let inputs = &state.inputs;
    inputs.works.synced().await;
    let is_searchable = |destination| matches!(destination, Destination::Served(member) if member.cluster.is_ready());
    if !is_searchable(inputs.destination(&name)?) {
        return Ok(Outcome::Done);
    }
    let Ok(client) = inputs.cx.members.get(&name).await else { return Ok(Outcome::Retry) };
    // The entry is made before the search, so that a request for a full search meanwhile removes it.
    let earlier = state.found.lock().insert(name.clone(), Vec::new());
    let Some(found) = search(inputs, &client, earlier.as_deref()).await else {
        state.found.lock().remove(&name);
        return Ok(Outcome::Retry);
    };
    if let Some(entry) = state.found.lock().get_mut(&name) {
        entry.clone_from(&found);
    }
    let Destination::Served(member) = inputs.destination(&name)? else { return Ok(Outcome::Done) };
    let was_reported = conditions::is_true(&member.cluster.status.conditions, ORPHANED_OBJECTS);
    if earlier.is_none() && !found.is_empty() && !was_reported {
        return Ok(Outcome::Wait(CONFIRMATION));
    }
    flotilla_work::orphans::report(&inputs.cx, &member.object, &found.iter().map(Target::to_string).collect()).await?;
    Ok(if found.is_empty() { Outcome::Done } else { Outcome::After(RECHECK) })
}

/// The orphans of the kinds of `earlier` ones, or else of any kind that may be listed. `None` if a list failed.
async fn search(inputs: &Inputs, member: &Client, earlier: Option<&[Target]>) -> Option<Vec<Target>> {
    let kinds: BTreeSet<Gvk> = match earlier {
        Some(earlier) => earlier.iter().map(|orphan| orphan.gvk.clone()).collect(),
        None => {
            let discovery = member.discover(RECHECK).await;
            let served = discovery.preferred_resources().into_iter().filter(|resource| resource.propagatable);
            let kinds = served.map(|resource| Gvk::clone(&resource.gvk));
            kinds.filter(|gvk| discovery.is_current(gvk.api_version()) && !inputs.cx.settings.skips_api(gvk)).collect()
        }
    };
    let (mut found, managed) = (Vec::new(), ListOptions::all().labelled(keys::MANAGED, "true"));
    for gvk in kinds {
        match member.list_where(&gvk, &managed, usize::MAX, |object| is_orphan(inputs, member.name(), object)).await {
            Ok(orphans) => found.extend(orphans.iter().map(|object| Target::from(&**object))),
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
fn is_orphan(inputs: &Inputs, member: &str, object: &Object) -> bool {
    let work = flotilla_apply::work_of(object).filter(|work| names::cluster_of(work.namespace()) == Some(member));
    work.is_some_and(|work| matches!(inputs.works.get(&work), Lookup::Absent))
        && object.metadata::<ObjectMeta>().is_ok_and(|it| !it.is_deleting() && it.controller().is_none())
}
