//! Takes in what the source sends, and asks for what may have been missed.

mod order;

use std::{collections::HashMap, sync::Arc, time::Duration};

use flotilla_edge::{Action, Body, Dropped, Event, HeldHash, HeldVersion, Inbox, Incoming, bundle::Bundle};
use flotilla_runtime::Priority;
use tokio::{
    sync::Notify,
    time::{sleep, timeout},
};

use self::order::{Deletions, Stamp};
use crate::{state::Agent, work::ManifestWork};

const RESYNC_RETRY: Duration = Duration::from_secs(5);

pub(crate) async fn serve(agent: &Agent, mut inbox: Inbox) {
    let gap = Notify::new();
    let receive = async {
        let mut deletions = Deletions::default();
        loop {
            match inbox.next().await {
                Incoming::Event(event) => handle(agent, &mut deletions, event),
                Incoming::Subscribed => {
                    gap.notify_one();
                    // A broker that went down may have taken acknowledged statuses with it.
                    answer_resync(agent, &[], Action::Update);
                }
            }
        }
    };
    tokio::join!(receive, keep_asking(agent, &gap));
}

/// Asks after each gap, and now and then, because a broker may drop a message without any sign.
async fn keep_asking(agent: &Agent, gap: &Notify) {
    gap.notified().await;
    loop {
        let held = |work: Arc<ManifestWork>| HeldVersion { id: work.id().into(), version: work.version().into() };
        let request = Body::SpecResync(agent.works.list().into_iter().map(held).collect());
        let pause = match agent.link.publish(&agent.options.cluster, &request).await {
            Ok(()) => agent.options.resync_interval.mul_f64(0.75 + fastrand::f64() / 4.0),
            Err(error) => {
                if agent.link.is_connected() {
                    tracing::warn!(%error, "cannot ask the source for a resync");
                }
                RESYNC_RETRY
            }
        };
        drop(request);
        if timeout(pause, gap.notified()).await.is_ok() {
            // Gaps in quick succession share a request.
            sleep(Duration::from_millis(20)).await;
        }
    }
}

fn handle(agent: &Agent, deletions: &mut Deletions, Event { source, cluster, time, body }: Event) {
    match body {
        Body::Spec { action, work, bundle } => {
            let held = agent.works.get(&work.id).ok();
            if deletions.admits_spec(&work.id, held.as_deref(), Stamp { version: work.version, time }, action) {
                accept(agent, ManifestWork::new(&source, &cluster, work, &bundle), held.is_some());
            } else {
                Dropped::Stale.count(format_args!("version {} of work {:?}", work.version, work.id));
            }
        }
        Body::Delete { work, since, .. } => {
            let held = agent.works.get(&work.id).ok();
            let stamp = Stamp { version: work.version, time: time.or(Some(since)) };
            if !deletions.admit_deletion(&work.id, held.as_deref(), stamp) {
                return Dropped::Stale.count(format_args!("an earlier deletion of work {:?}", work.id));
            }
            // A work that is not held takes the same way, and so is answered with `Deleted`.
            let held =
                held.unwrap_or_else(|| ManifestWork::new(&source, &cluster, work.clone(), &Bundle::default()).into());
            accept(agent, held.deleting(since, work.metadata.as_deref()), true);
        }
        Body::StatusResync(hashes) => answer_resync(agent, &hashes, Action::Resync),
        Body::ReportRequest(request) => drop(agent.report_requests.send_replace(request)),
        Body::Status { .. } | Body::SpecResync(_) | Body::Heartbeat { .. } => {}
    }
}

/// A source that repeats itself has likely missed the answer, so each message gets one.
fn accept(agent: &Agent, work: ManifestWork, is_known: bool) {
    let id = work.id().to_owned();
    agent.works.receive(work);
    agent.owe_status(id, Action::Update, if is_known { Priority::Urgent } else { Priority::Normal });
}

fn answer_resync(agent: &Agent, listed: &[HeldHash], action: Action) {
    let hashes: HashMap<_, _> = listed.iter().map(|held| (held.id.as_str(), held.hash.as_str())).collect();
    for work in agent.works.list() {
        if hashes.is_empty() || hashes.get(work.id()).is_some_and(|hash| *hash != work.status.hash()) {
            agent.owe_status(work.id().into(), action, Priority::Background);
        }
    }
    // A source that has just started, or has been cut off, also needs the cluster's report.
    agent.report_requests.send_modify(|_| {});
}
