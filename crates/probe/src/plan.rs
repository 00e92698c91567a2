//! From what is known of a member to the status of its Cluster.

use flotilla_api::{
    Condition, Time,
    cluster::{COMPLETE_API_ENABLEMENTS, ClusterStatus, READY, STALE_RESOURCE_SUMMARY},
    conditions,
    identity::Identity,
};

use crate::{
    capacity::Capacity,
    enablements::{self, Discovered},
    readiness::{Streak, Thresholds},
};

/// What this process has found out about a member. Whatever is `None` is unknown, and leaves the status alone.
#[derive(Debug, Default)]
pub struct Findings {
    /// The latest health probes.
    pub health: Option<Streak>,
    /// Which cluster it is.
    pub identity: Option<Identity>,
    /// Its Kubernetes version.
    pub version: Option<String>,
    /// Its APIs.
    pub apis: Option<Discovered>,
    /// The error says why nodes or pods have been unknown for too long.
    pub capacity: Option<Result<Capacity, String>>,
}

/// The status to write, or `None` if the stored one is right.
pub fn plan(stored: &ClusterStatus, found: &Findings, limits: Thresholds, now: Time) -> Option<ClusterStatus> {
    let health = found.health.as_ref()?;
    let mut status = stored.clone();
    if let Some(ready) = health.decide(conditions::find(&stored.conditions, READY), limits) {
        conditions::set(&mut status.conditions, ready, now);
    }
    if let Some(identity) = &found.identity {
        conditions::set(&mut status.conditions, identity.condition(), now);
    }
    if health.latest.is_healthy() && conditions::is_true(&status.conditions, READY) {
        if let Some(version) = &found.version {
            status.kubernetes_version.clone_from(version);
        }
        record_apis(&mut status, found.apis.as_ref(), now);
        record_capacity(&mut status, found.capacity.as_ref(), now);
    }
    (status != *stored).then_some(status)
}

fn record_apis(status: &mut ClusterStatus, discovered: Option<&Discovered>, now: Time) {
    if let Some(discovered) = discovered {
        for condition in discovered.conditions(&status.api_enablements) {
            conditions::set(&mut status.conditions, condition, now);
        }
        status.api_enablements = discovered.merge_into(&status.api_enablements);
    } else if status.api_enablements.is_empty()
        && conditions::find(&status.conditions, COMPLETE_API_ENABLEMENTS).is_none()
    {
        conditions::set(&mut status.conditions, enablements::pending(), now);
    }
}

fn record_capacity(status: &mut ClusterStatus, capacity: Option<&Result<Capacity, String>>, now: Time) {
    match capacity {
        Some(Ok(capacity)) => {
            status.node_summary = Some(capacity.nodes.clone());
            status.resource_summary = Some(capacity.resources.clone());
            conditions::remove(&mut status.conditions, STALE_RESOURCE_SUMMARY);
        }
        Some(Err(cause)) => {
            let message = format!("keeping the last known summaries: {cause}");
            let stale = Condition::new(STALE_RESOURCE_SUMMARY, true, "NotListed", message);
            conditions::set(&mut status.conditions, stale, now);
        }
        None => {}
    }
}

#[cfg(test)]
mod tests {
    use std::time::{Duration, Instant};

    use flotilla_api::cluster::NodeSummary;

    use super::*;
    use crate::{enablements::tests::apis, readiness::Probe};

    const AT_ONCE: Thresholds = Thresholds { success: Duration::ZERO, failure: Duration::ZERO };

    fn probed(code: u16) -> Findings {
        Findings { health: Some(Streak::extend(None, Probe::Answered(code), Instant::now())), ..Findings::default() }
    }

    fn everything() -> Findings {
        Findings {
            version: Some("v1.34.0".into()),
            apis: Some(Discovered { served: apis(&["apps/v1", "v1"]), ..Discovered::default() }),
            capacity: Some(Ok(Capacity { nodes: NodeSummary { total_num: 3, ready_num: 2 }, ..Capacity::default() })),
            ..probed(200)
        }
    }

    /// Plans, and checks that planning again later yields nothing.
    fn settle(stored: &ClusterStatus, found: &Findings) -> ClusterStatus {
        let status = plan(stored, found, AT_ONCE, Time::from_unix(1)).expect("a change");
        assert_eq!(plan(&status, found, AT_ONCE, Time::from_unix(2)), None);
        status
    }

    fn types(status: &ClusterStatus) -> Vec<&str> {
        status.conditions.iter().map(|condition| condition.type_.as_str()).collect()
    }

    #[test]
    fn keeps_what_others_wrote() {
        let stored = ClusterStatus {
            conditions: vec![Condition::new("DeletionsHeld", true, "RateExceeded", "")],
            remedy_actions: vec!["TrafficControl".into()],
            ..ClusterStatus::default()
        };
        let status = settle(&stored, &everything());
        assert_eq!(types(&status), ["DeletionsHeld", "Ready", "CompleteAPIEnablements", "InvalidAPIEnablements"]);
        assert_eq!(status.remedy_actions, stored.remedy_actions);
    }

    #[test]
    fn a_restart_that_knows_little_changes_nothing() {
        let stored = settle(&ClusterStatus::default(), &everything());
        for found in [Findings::default(), probed(200)] {
            assert_eq!(plan(&stored, &found, AT_ONCE, Time::from_unix(3)), None);
        }
    }

    #[test]
    fn ready_does_not_wait_for_discovery() {
        let status = settle(&ClusterStatus::default(), &probed(200));
        assert!(conditions::is_true(&status.conditions, READY));
        assert_eq!(conditions::find(&status.conditions, COMPLETE_API_ENABLEMENTS).unwrap().reason, "Pending");
    }

    #[test]
    fn failures_change_only_conditions() {
        let stored = settle(&ClusterStatus::default(), &everything());
        let blind =
            Findings { apis: Some(Discovered::default()), capacity: Some(Err("forbidden".into())), ..probed(200) };
        for found in [probed(500), blind] {
            let status = settle(&stored, &found);
            assert_eq!(ClusterStatus { conditions: stored.conditions.clone(), ..status }, stored);
        }
    }

    #[test]
    fn old_summaries_are_called_old_until_they_are_fresh() {
        let stale =
            settle(&ClusterStatus::default(), &Findings { capacity: Some(Err("forbidden".into())), ..everything() });
        assert!(conditions::find(&stale.conditions, STALE_RESOURCE_SUMMARY).unwrap().message.contains("forbidden"));
        assert!(!types(&settle(&stale, &everything())).contains(&STALE_RESOURCE_SUMMARY));
    }
}
