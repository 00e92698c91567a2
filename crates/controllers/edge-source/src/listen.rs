//! Takes notes of what arrives from the broker, and wakes the queues.

use std::{collections::HashMap, time::Instant};

use flotilla_api::conditions;
use flotilla_edge::{
    Body, Dropped, Event, HeldVersion, Inbox, Incoming, SequenceId, WorkRef,
    status::{DELETED, Status},
};
use flotilla_runtime::Priority;

use crate::{clusters::unknown_works, edge_cluster::EdgeCluster, state::State};

pub(crate) async fn run(state: &State, mut inbox: Inbox) {
    loop {
        match inbox.next().await {
            Incoming::Subscribed => {
                let request = Body::StatusResync(Vec::new());
                state.review_all(state.link.can_broadcast() && state.publish("", &request).await.is_ok());
            }
            Incoming::Event(event) => receive(state, event),
        }
    }
}

/// The link has matched the event's cluster with its topic, and only that cluster's Works are looked at here.
fn receive(state: &State, event: Event) {
    let Some(member) = state.member(&event.cluster) else {
        return Dropped::WrongCluster.count(format_args!("{:.64} is no edge member", event.cluster));
    };
    let is_new = match event.body {
        Body::Status { work, sequence, status, .. } => receive_status(state, &member, &work, sequence, status),
        Body::SpecResync(held) => return compare_versions(state, &member, &held),
        Body::Heartbeat { sequence, heartbeat } => {
            state.cluster_queue.add(member.object.key().clone(), Priority::Normal);
            state.with_peer(&member, |peer| peer.receive(sequence, *heartbeat, Instant::now()))
        }
        _ => return Dropped::Unsupported.count("it is meant for an agent"),
    };
    if !is_new {
        Dropped::Stale.count(format_args!("{} has sent a later one", member.name()));
    }
}

fn receive_status(state: &State, member: &EdgeCluster, about: &WorkRef, sequence: SequenceId, status: Status) -> bool {
    let Some(work) = state.works.in_cluster(member.name()).into_iter().find(|work| work.uid() == about.id) else {
        state.with_peer(member, |peer| {
            if conditions::is_true(&status.conditions, DELETED) {
                peer.unknown_works.remove(&about.id);
            } else if let Some(unknown) = peer.note_unknown(&about.id, Instant::now()) {
                unknown_works::describe(unknown, about, &status);
            }
        });
        return false;
    };
    let is_new =
        state.with_peer(member, |peer| peer.exchange(work.uid()).receive(sequence, about.version.into(), status));
    if is_new {
        state.work_queue.add(work.key().clone(), Priority::Normal);
    }
    is_new
}

fn compare_versions(state: &State, member: &EdgeCluster, held: &[HeldVersion]) {
    let mut listed: HashMap<_, _> = held.iter().map(|held| (held.id.as_str(), held.version)).collect();
    let (works, now) = (state.works.in_cluster(member.name()), Instant::now());
    state.with_peer(member, |peer| {
        for work in &works {
            peer.exchange(work.uid()).compare(listed.remove(work.uid()), work.generation());
        }
        peer.unknown_works.retain(|id, _| listed.contains_key(id.as_str()));
        for id in listed.into_keys() {
            peer.note_unknown(id, now);
        }
        // The agent has had a gap, in which statuses may have been lost too.
        peer.next_comparison = now;
    });
    state.cluster_queue.add(member.object.key().clone(), Priority::Normal);
    state.wake_works(member, Priority::Normal);
}
