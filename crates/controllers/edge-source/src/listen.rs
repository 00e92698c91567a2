//! Takes notes of what arrives from the broker, and wakes the queues.

use std::{collections::HashMap, time::Instant};

use flotilla_api::conditions;
use flotilla_edge::{
    Body, Dropped, Event, HeldVersion, Inbox, Incoming, SequenceId, WorkRef,
    status::{DELETED, Status},
};
use flotilla_runtime::Priority;

use crate::{
    clusters::strangers,
    state::{Member, Source},
};

pub(crate) async fn run(source: &Source, mut inbox: Inbox) {
    let mut interpreter = source.interpreter.changes();
    loop {
        tokio::select! {
            incoming = inbox.next() => match incoming {
                Incoming::Subscribed => review_all(source).await,
                Incoming::Event(event) => hear(source, event),
            },
            // Statuses are not kept once they are interpreted.
            _ = interpreter.next() => review_all(source).await,
        }
    }
}

/// Asks every agent for every status: all at once if there is a topic for that, else one by one.
async fn review_all(source: &Source) {
    let is_asked = source.can_broadcast() && source.publish("", &Body::StatusResync(Vec::new())).await.is_ok();
    let now = Instant::now();
    for member in source.members() {
        source.with_peer(&member, |peer| if is_asked { peer.begin_review(now) } else { peer.review_soon(now) });
        source.cluster_queue.add(member.object.key().clone(), Priority::Normal);
        source.wake_works(&member, Priority::Background);
    }
}

/// The link has matched the event's cluster with its topic, and only that cluster's Works are looked at here.
fn hear(source: &Source, event: Event) {
    let Some(member) = source.member(&event.cluster) else {
        return Dropped::WrongCluster.count(format_args!("{:.64} is no edge member", event.cluster));
    };
    let is_news = match event.body {
        Body::Status { work, sequence, status, .. } => hear_status(source, &member, &work, sequence, status),
        Body::SpecResync(held) => {
            compare_versions(source, &member, &held);
            true
        }
        Body::Heartbeat { sequence, heartbeat } => {
            source.cluster_queue.add(member.object.key().clone(), Priority::Normal);
            source.with_peer(&member, |peer| peer.hear(sequence, *heartbeat, Instant::now()))
        }
        _ => return Dropped::Unsupported.count("it is meant for an agent"),
    };
    if !is_news {
        Dropped::Stale.count(format_args!("{} has sent a later one", member.name()));
    }
}

fn hear_status(source: &Source, member: &Member, about: &WorkRef, sequence: SequenceId, status: Status) -> bool {
    let Some(work) = source.works_of(member).into_iter().find(|work| work.uid() == about.id) else {
        source.with_peer(member, |peer| match conditions::is_true(&status.conditions, DELETED) {
            true => drop(peer.strangers.remove(&about.id)),
            false => {
                if let Some(stranger) = peer.note_stranger(&about.id, Instant::now()) {
                    strangers::describe(stranger, about, &status);
                }
            }
        });
        return false;
    };
    let is_news = source.with_exchange(member, &work, |exchange| exchange.hear(sequence, about.version.into(), status));
    if is_news {
        source.work_queue.add(work.key().clone(), Priority::Normal);
    }
    is_news
}

fn compare_versions(source: &Source, member: &Member, held: &[HeldVersion]) {
    let mut listed: HashMap<_, _> = held.iter().map(|held| (held.id.as_str(), held.version)).collect();
    let (works, now) = (source.works_of(member), Instant::now());
    source.with_peer(member, |peer| {
        for work in &works {
            peer.exchange(work.uid()).compare(listed.remove(work.uid()), work.generation());
        }
        peer.strangers.retain(|id, _| listed.contains_key(id.as_str()));
        for id in listed.into_keys() {
            peer.note_stranger(id, now);
        }
        // The agent has had a gap, in which statuses may have been lost too.
        peer.compare_soon(now);
    });
    source.cluster_queue.add(member.object.key().clone(), Priority::Normal);
    source.wake_works(member, Priority::Normal);
}
