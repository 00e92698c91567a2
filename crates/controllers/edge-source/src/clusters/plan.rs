//! From an agent's report, or its silence, to the status of its Cluster.

use std::collections::BTreeMap;

use flotilla_api::{
    Condition, ConditionStatus, Time,
    cluster::{
        COMPLETE_API_ENABLEMENTS, ClusterStatus, INVALID_API_ENABLEMENTS, READY, STALE_RESOURCE_SUMMARY, is_refused,
    },
    conditions,
    identity::{IDENTIFIED, Refusal},
};
use flotilla_edge::heartbeat::Report;

use crate::edge_cluster::NEVER_UPDATED;

/// The reason of a `Ready` that an operator wrote for an agent which reports none.
const DECLARED: &str = "Declared";
/// The conditions that are an agent's to tell.
const REPORTED: [&str; 5] =
    [READY, IDENTIFIED, COMPLETE_API_ENABLEMENTS, INVALID_API_ENABLEMENTS, STALE_RESOURCE_SUMMARY];

pub(super) fn is_declared(status: &ClusterStatus) -> bool {
    conditions::find(&status.conditions, READY).is_some_and(|ready| ready.reason == DECLARED)
}

/// The status to write, or `None` if the stored one is right. What the agent has yet to learn stays as it is.
pub(super) fn reported(
    stored: &ClusterStatus,
    report: &Report,
    with_capacity: bool,
    now: Time,
) -> Option<ClusterStatus> {
    let (mut status, told) = (stored.clone(), &report.status);
    if !told.kubernetes_version.is_empty() {
        status.kubernetes_version.clone_from(&told.kubernetes_version);
    }
    let is_complete =
        conditions::is_true(&told.conditions, COMPLETE_API_ENABLEMENTS) && !told.api_enablements.is_empty();
    let kept = stored.api_enablements.iter().filter(|_| !is_complete);
    let apis: BTreeMap<_, _> = kept.chain(&told.api_enablements).map(|api| (&api.group_version, api)).collect();
    status.api_enablements = apis.into_values().cloned().collect();
    if with_capacity && told.resource_summary.is_some() {
        status.node_summary.clone_from(&told.node_summary);
        status.resource_summary.clone_from(&told.resource_summary);
        if conditions::find(&told.conditions, STALE_RESOURCE_SUMMARY).is_none() {
            conditions::remove(&mut status.conditions, STALE_RESOURCE_SUMMARY);
        }
    }
    for told in REPORTED.into_iter().filter_map(|type_| conditions::find(&told.conditions, type_)) {
        let condition = Condition::new(&told.type_, told.status, &told.reason, &told.message);
        conditions::set(&mut status.conditions, condition, now);
    }
    (status != *stored).then_some(status)
}

/// The status to write for an agent that runs in the hub, or in another Cluster's member.
pub(super) fn refused(stored: &ClusterStatus, refusal: &Refusal, now: Time) -> Option<ClusterStatus> {
    let mut status = stored.clone();
    conditions::set(&mut status.conditions, refusal.condition(), now).then_some(status)
}

/// The status to write when the agent has not been heard for the grace period.
pub(super) fn silent(stored: &ClusterStatus, now: Time) -> Option<ClusterStatus> {
    let (reason, message) = match conditions::find(&stored.conditions, READY) {
        Some(ready) if ready.status == ConditionStatus::Unknown || is_declared(stored) => return None,
        Some(_) if is_refused(&stored.conditions) => return None,
        Some(_) => ("ClusterStatusUnknown", "The edge agent has stopped reporting; check it and the broker."),
        None => (NEVER_UPDATED, "No edge agent has reported; check it and the broker."),
    };
    let mut status = stored.clone();
    conditions::set(&mut status.conditions, Condition::new(READY, ConditionStatus::Unknown, reason, message), now);
    Some(status)
}

#[cfg(test)]
mod tests {
    use flotilla_api::cluster::ApiEnablement;

    use super::*;
    use crate::edge_cluster::is_admitted;

    fn status(apis: &[&str], conditions: &[(&str, bool, &str)]) -> ClusterStatus {
        ClusterStatus {
            api_enablements: apis
                .iter()
                .map(|&it| ApiEnablement { group_version: it.into(), resources: vec![] })
                .collect(),
            conditions: conditions
                .iter()
                .map(|&(type_, holds, reason)| Condition::new(type_, holds, reason, ""))
                .collect(),
            ..ClusterStatus::default()
        }
    }

    fn after(stored: &ClusterStatus, told: ClusterStatus) -> Option<ClusterStatus> {
        reported(stored, &Report { status: told, ..Report::default() }, true, Time::from_unix(1))
    }

    #[test]
    fn only_a_complete_report_takes_an_api_away() {
        let stored = status(&["apps/v1", "v1"], &[]);
        for (told, is_complete, expected) in
            [(&["v1"][..], false, 2), (&[], false, 2), (&[], true, 2), (&["v1"], true, 1)]
        {
            let written = after(&stored, status(told, &[(COMPLETE_API_ENABLEMENTS, is_complete, "R")])).unwrap();
            assert_eq!(written.api_enablements.len(), expected, "{told:?} {is_complete}");
        }
    }

    #[test]
    fn an_agent_writes_only_its_own_conditions_and_only_once() {
        let told = status(&[], &[(READY, true, "ClusterReady"), ("Unjoining", true, "R")]);
        let written = after(&status(&[], &[("Other", true, "R")]), told.clone()).unwrap();
        assert_eq!(written.conditions.iter().map(|it| it.type_.as_str()).collect::<Vec<_>>(), ["Other", READY]);
        assert_eq!(after(&written, told), None);
    }

    #[test]
    fn an_agent_is_sent_nothing_before_its_first_report_or_after_a_refusal() {
        let (new, now) = (ClusterStatus::default(), Time::from_unix(1));
        let ready = status(&[], &[(READY, true, "ClusterReady")]);
        let hub = refused(&ready, &Refusal::Hub, now).unwrap();
        let states = [&new, &silent(&new, now).unwrap(), &hub, &ready, &silent(&ready, now).unwrap()];
        assert_eq!(states.map(is_admitted), [false, false, false, true, true]);
        assert_eq!(silent(&hub, now), None);
    }

    #[test]
    fn silence_makes_ready_unknown_unless_an_operator_declared_it() {
        let now = Time::from_unix(1);
        let written = silent(&status(&["v1"], &[(READY, true, "ClusterReady")]), now).unwrap();
        assert_eq!((written.conditions[0].status, written.api_enablements.len()), (ConditionStatus::Unknown, 1));
        assert_eq!(silent(&written, now), None);
        assert_eq!(silent(&status(&[], &[(READY, true, DECLARED)]), now), None);
    }
}
