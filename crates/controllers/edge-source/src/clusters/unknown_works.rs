//! Deals with works that an agent holds and the hub does not have.
//!
//! A Work's finalizer waits for the agent, so these are rare: a late message revived one, someone took a finalizer
//! off, or the hub was restored. Only the first of these was ever asked to go. The others are orphans.

use std::{collections::BTreeSet, time::Duration};

use flotilla_api::work::Work;
use flotilla_edge::{WorkRef, annotations, status::Status};
use flotilla_hub::Cached;
use flotilla_runtime::Result;
use flotilla_work::orphans;

use crate::{
    edge_cluster::EdgeCluster,
    keep::Keep,
    peer::{Peer, UnknownWork},
    state::State,
    works::bundle,
};

/// How long the hub gets to make a Work for an unknown work's objects, and an agent to name its works after a start.
const GRACE: Duration = Duration::from_secs(10);
/// What is kept of an agent's text is bounded.
const MOST_OBJECTS: usize = 8;
const LONGEST_NAME: usize = 320;

/// Notes which Work and which objects the status of an unknown work tells of.
pub(crate) fn describe(unknown: &mut UnknownWork, about: &WorkRef, status: &Status) {
    let work = about.metadata.as_ref().and_then(|metadata| metadata.annotation(annotations::WORK));
    unknown.work = work.filter(|work| work.len() <= LONGEST_NAME).map(str::to_owned).or(unknown.work.take());
    let objects = status.resource_status.iter().take(MOST_OBJECTS).map(|entry| {
        let object = &entry.resource_meta;
        let key = flotilla_api::ObjectKey::new(&object.namespace, &object.name);
        format!("{} {key}", object.kind).escape_debug().take(LONGEST_NAME).collect()
    });
    if !status.resource_status.is_empty() {
        unknown.objects = objects.collect();
    }
}

pub(super) async fn sweep(state: &State, member: &EdgeCluster) -> Result<()> {
    if !member.is_admitted() || member.object.is_deleting() || !state.link.is_connected() {
        return Ok(());
    }
    let works = state.works.in_cluster(member.name());
    let (to_drop, orphans) = state.with_peer(member, |peer| sort(peer, &works));
    for (id, keep) in to_drop {
        if state.publish(member.name(), &bundle::deletion(&id, None, keep)).await.is_ok() {
            // The agent names it again if the deletion is lost.
            state.with_peer(member, |peer| peer.unknown_works.remove(&id));
            let message =
                format!("The agent held the work {id:?}, which was deleted or replaced, and was told to drop it.");
            state.cx.events.normal(&member.object, "UnknownWorkDeleted", message);
        }
    }
    // The status may have been written a moment ago, so the Cluster is looked up again.
    let has_listened = state.with_peer(member, |peer| peer.since.elapsed() > GRACE * 2);
    match state.member(member.name()).filter(|member| member.cluster.is_ready()) {
        Some(member) if has_listened || !orphans.is_empty() => {
            orphans::report(&state.cx, &member.object, &orphans).await
        }
        _ => Ok(()),
    }
}

/// The unknown works that the agent is to drop, with what stays of each, and the objects of the others.
fn sort(peer: &mut Peer, works: &[Cached<Work>]) -> (Vec<(String, Keep)>, BTreeSet<String>) {
    peer.unknown_works.retain(|id, _| works.iter().all(|work| work.uid() != id));
    let (mut to_drop, mut orphans) = (Vec::new(), BTreeSet::new());
    for (id, unknown) in &peer.unknown_works {
        let ended = peer.ended.iter().find(|(ended, _)| ended == id).map(|(_, keep)| *keep);
        let successor = works.iter().find(|work| Some(work.key().to_string()) == unknown.work);
        match (successor, ended) {
            // OCM's agent leaves an object that another work holds too.
            (Some(work), _) if has_taken_over(peer, work) => to_drop.push((id.clone(), Keep::ForSuccessor)),
            (Some(_), _) => {}
            // OCM's agent may hold a bundle from before the request to preserve.
            (None, Some(keep)) if peer.is_flotillas() || !keep.is_everything() => to_drop.push((id.clone(), keep)),
            _ if unknown.since.elapsed() <= GRACE => {}
            _ if unknown.objects.is_empty() => orphans.extend([format!("the objects of the work {id:?}")]),
            _ => orphans.extend(unknown.objects.iter().cloned()),
        }
    }
    (to_drop, orphans)
}

fn has_taken_over(peer: &Peer, work: &Cached<Work>) -> bool {
    peer.exchanges.get(work.uid()).is_some_and(|exchange| exchange.acknowledged.is_some())
        && work.read().is_ok_and(|work| work.is_delivered())
}
