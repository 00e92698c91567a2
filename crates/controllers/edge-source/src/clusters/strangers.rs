//! Deals with works that an agent holds and the hub does not have.
//!
//! A Work's finalizer waits for the agent, so these are rare: a late message revived one, someone took a finalizer
//! off, or the hub was restored. Only the first of these was ever asked to go. The others are orphans.

use std::{collections::BTreeSet, sync::Arc, time::Duration};

use flotilla_api::work::Work;
use flotilla_edge::{WorkRef, marks, status::Status};
use flotilla_informer::Object;
use flotilla_runtime::Error;
use flotilla_work::orphans;

use crate::{
    peer::{Peer, Stranger},
    state::{Member, Source},
    works::{Keep, bundle},
};

/// How long the hub gets to make a Work for a stranger's objects, and an agent to name its works after a start.
const GRACE: Duration = Duration::from_secs(10);
/// What is kept of an agent's text is bounded.
const MOST_OBJECTS: usize = 8;
const LONGEST_NAME: usize = 320;

/// Notes which Work and which objects the status of a stranger tells of.
pub(crate) fn describe(stranger: &mut Stranger, about: &WorkRef, status: &Status) {
    let work = about.metadata.as_ref().and_then(|metadata| metadata.annotation(marks::WORK));
    stranger.work = work.filter(|work| work.len() <= LONGEST_NAME).map(str::to_owned).or(stranger.work.take());
    let objects = status.resource_status.iter().take(MOST_OBJECTS).map(|entry| {
        let object = &entry.resource_meta;
        let key = flotilla_api::ObjectKey::new(&object.namespace, &object.name);
        format!("{} {key}", object.kind).escape_debug().take(LONGEST_NAME).collect()
    });
    if !status.resource_status.is_empty() {
        stranger.objects = objects.collect();
    }
}

pub(super) async fn sweep(source: &Source, member: &Member) -> Result<(), Error> {
    if !member.is_admitted() || member.object.is_deleting() || !source.is_connected() {
        return Ok(());
    }
    let works = source.works_of(member);
    let (to_drop, orphans) = source.with_peer(member, |peer| sort(peer, &works));
    for (id, keep) in to_drop {
        if source.publish(member.name(), &bundle::deletion(&id, None, keep)).await.is_ok() {
            // The agent names it again if the deletion is lost.
            source.with_peer(member, |peer| peer.strangers.remove(&id));
            let message =
                format!("The agent held the work {id:?}, which was deleted or replaced, and was told to drop it.");
            source.cx.events.normal(&member.object, "UnknownWorkDeleted", message);
        }
    }
    // The status may have been written a moment ago, so the Cluster is looked up again.
    let has_listened = source.with_peer(member, |peer| peer.since.elapsed() > GRACE * 2);
    match source.member(member.name()).filter(|member| member.cluster.is_ready()) {
        Some(member) if has_listened || !orphans.is_empty() => {
            orphans::report(&source.cx, &member.object, &orphans).await
        }
        _ => Ok(()),
    }
}

/// The strangers that the agent is to drop, with what stays of each, and the objects of the others.
fn sort(peer: &mut Peer, works: &[Arc<Object>]) -> (Vec<(String, Keep)>, BTreeSet<String>) {
    peer.strangers.retain(|id, _| works.iter().all(|work| work.uid() != id));
    let (mut to_drop, mut orphans) = (Vec::new(), BTreeSet::new());
    for (id, stranger) in &peer.strangers {
        let ended = peer.ended.iter().find(|(ended, _)| ended == id).map(|(_, keep)| *keep);
        let successor = works.iter().find(|work| Some(work.key().to_string()) == stranger.work);
        match (successor, ended) {
            // OCM's agent leaves an object that another work holds too.
            (Some(work), _) if has_taken_over(peer, work) => to_drop.push((id.clone(), Keep::ForSuccessor)),
            (Some(_), _) => {}
            // OCM's agent may hold a bundle from before the wish to keep.
            (None, Some(keep)) if peer.is_flotillas() || !keep.is_everything() => to_drop.push((id.clone(), keep)),
            _ if stranger.since.elapsed() <= GRACE => {}
            _ if stranger.objects.is_empty() => orphans.extend([format!("the objects of the work {id:?}")]),
            _ => orphans.extend(stranger.objects.iter().cloned()),
        }
    }
    (to_drop, orphans)
}

fn has_taken_over(peer: &Peer, work: &Object) -> bool {
    peer.exchanges.get(work.uid()).is_some_and(|exchange| exchange.acknowledged.is_some())
        && work.decode::<Work>().is_ok_and(|work| work.is_delivered())
}
