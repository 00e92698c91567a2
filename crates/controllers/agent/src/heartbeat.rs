//! Tells the source how the cluster is.

use std::{sync::Arc, time::Duration};

use flotilla_edge::{
    Body, PublishError, SequenceId,
    heartbeat::{Heartbeat, Report},
};
use flotilla_probe::SelfCheck;
use serde_json::json;
use tokio::{
    sync::Notify,
    time::{Instant, sleep, sleep_until},
};

use crate::{digest::digest, oversized, state::Agent};

/// The least time between two heartbeats, however often they are asked for.
const SHORTEST_PAUSE: Duration = Duration::from_millis(250);

pub(crate) async fn keep_sending(agent: &Agent) {
    let (period, listed) = (agent.options.heartbeat_period, Arc::new(Notify::new()));
    let on_listed = listed.clone();
    let mut check = SelfCheck::start(&agent.member, agent.options.ready_thresholds, move || on_listed.notify_one());
    let period_seconds = period.as_secs().max(1).try_into().unwrap_or(u32::MAX);
    let (mut requests, mut delivered) = (agent.report_requests.subscribe(), None);
    loop {
        let next = Instant::now() + period;
        let resource_models = requests.borrow_and_update().resource_models.clone();
        let report = Report { status: check.round(&resource_models).await.clone(), resource_models };
        let digest = digest(&json!(report).to_string());
        let report = (delivered.as_ref() != Some(&digest)).then_some(report);
        let heartbeat = Heartbeat { period_seconds, digest: digest.clone(), report };
        delivered = send(agent, heartbeat).await.then_some(digest);
        sleep(SHORTEST_PAUSE).await;
        tokio::select! {
            () = sleep_until(next) => {}
            () = listed.notified() => {}
            Ok(()) = requests.changed() => requests.mark_changed(),
        }
        if requests.has_changed().unwrap_or_default() {
            delivered = None;
        }
    }
}

/// Returns whether the broker took the heartbeat, whole or shortened.
async fn send(agent: &Agent, heartbeat: Heartbeat) -> bool {
    let publish = async |heartbeat: Heartbeat| {
        let body = Body::Heartbeat { sequence: SequenceId::next(), heartbeat: heartbeat.into() };
        agent.link.publish(&agent.options.cluster, &body).await
    };
    let mut outcome = publish(heartbeat.clone()).await;
    if let (Err(error), Some(report)) = (&outcome, heartbeat.report)
        && oversized::may_be_the_size(error)
    {
        tracing::warn!(%error, "cannot send the cluster's report; trying without the list of APIs");
        outcome = publish(Heartbeat { report: Some(oversized::shortened_report(report, error)), ..heartbeat }).await;
    }
    // The link has already said that it is not connected.
    if let Some(error) = outcome.as_ref().err().filter(|error| **error != PublishError::Disconnected) {
        tracing::warn!(%error, "cannot send the heartbeat");
    }
    outcome.is_ok()
}
