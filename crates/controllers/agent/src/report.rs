//! From what a pass found to the status of a work.

use flotilla_api::{Condition, ConditionStatus, Time, conditions};
use flotilla_apply::FIELDS_KEPT;
use flotilla_edge::status::{
    APPLIED, AVAILABLE, DELETING, FEEDBACK_SYNCED, Feedback, ResourceMeta, ResourceStatus, Status,
};

use crate::feedback::FeedbackValues;

/// What a pass found out about one manifest.
pub(crate) struct Finding {
    pub meta: ResourceMeta,
    pub applied: Result<(), String>,
    pub presence: Presence,
    /// The list of the fields that stay for other writers.
    pub kept: String,
}

pub(crate) enum Presence {
    /// With its feedback, if it has rules.
    Present(Option<FeedbackValues>),
    Absent,
    Unknown(String),
}

/// The status after a pass over `version`. `fault` is what went wrong with the work as a whole.
pub(crate) fn applied(last: &Status, version: i32, findings: Vec<Finding>, fault: Option<String>, now: Time) -> Status {
    let version = i64::from(version);
    let first_failure = findings.iter().find_map(|finding| finding.applied.clone().err());
    let applied = match fault.or(first_failure) {
        None => Condition::new(APPLIED, true, "AppliedManifestWorkComplete", "every manifest is applied"),
        Some(cause) => Condition::new(APPLIED, false, "AppliedManifestWorkFailed", cause),
    };
    let any = |test: fn(&Presence) -> bool| findings.iter().any(|finding| test(&finding.presence));
    let available = if any(|presence| matches!(presence, Presence::Absent)) {
        Condition::new(AVAILABLE, false, "ResourcesNotAvailable", "some objects do not exist")
    } else if any(|presence| matches!(presence, Presence::Unknown(_))) {
        Condition::new(AVAILABLE, ConditionStatus::Unknown, "ResourcesStatusUnknown", "some objects were not read")
    } else {
        Condition::new(AVAILABLE, true, "ResourcesAvailable", "every object exists")
    };
    Status {
        conditions: timed(&last.conditions, [applied.observing(version), available.observing(version)], now),
        resource_status: findings.into_iter().map(|finding| resource(last, version, finding, now)).collect(),
    }
}

/// The last status, with what the deletion waits for.
pub(crate) fn deleting(last: &Status, waits_for: &str, now: Time) -> Status {
    let mut status = last.clone();
    conditions::set(&mut status.conditions, Condition::new(DELETING, true, "WorkDeleting", waits_for), now);
    status
}

fn resource(last: &Status, version: i64, finding: Finding, now: Time) -> ResourceStatus {
    let Finding { meta, applied, presence, kept } = finding;
    let applied = match applied {
        Ok(()) => Condition::new(APPLIED, true, "AppliedManifestComplete", "the manifest is applied"),
        Err(cause) => Condition::new(APPLIED, false, "AppliedManifestFailed", cause),
    };
    let (mut wanted, mut values) = (vec![applied.observing(version)], Vec::new());
    match presence {
        Presence::Present(feedback) => {
            wanted.push(Condition::new(AVAILABLE, true, "ResourceAvailable", "the object exists"));
            wanted.push(match &feedback {
                None => Condition::new(FEEDBACK_SYNCED, true, "NoStatusFeedbackSynced", ""),
                Some(read) if read.faults.is_empty() => Condition::new(FEEDBACK_SYNCED, true, FEEDBACK_SYNCED, ""),
                Some(read) => {
                    Condition::new(FEEDBACK_SYNCED, false, "StatusFeedbackSyncFailed", read.faults.join("; "))
                }
            });
            values = feedback.unwrap_or_default().values;
        }
        Presence::Absent => {
            wanted.push(Condition::new(AVAILABLE, false, "ResourceNotAvailable", "the object does not exist"));
        }
        Presence::Unknown(cause) => {
            let reason = if meta.resource.is_empty() { "IncompleteResourceMeta" } else { "FetchingResourceFailed" };
            wanted.push(Condition::new(AVAILABLE, ConditionStatus::Unknown, reason, cause));
        }
    }
    wanted.extend((!kept.is_empty()).then(|| Condition::new(FIELDS_KEPT, true, "OtherWriters", kept)));
    let is_same = |earlier: &&ResourceStatus| {
        let earlier = &earlier.resource_meta;
        (&earlier.name, &earlier.namespace, &earlier.kind) == (&meta.name, &meta.namespace, &meta.kind)
    };
    let earlier = last.resource_status.iter().find(is_same).map(|earlier| earlier.conditions.as_slice());
    let conditions = timed(earlier.unwrap_or_default(), wanted, now);
    ResourceStatus { resource_meta: meta, status_feedback: Feedback { values }, conditions }
}

/// `wanted`, with the transition times of those that have not changed since `earlier`.
fn timed(earlier: &[Condition], wanted: impl IntoIterator<Item = Condition>, now: Time) -> Vec<Condition> {
    let with_time = |condition: Condition| {
        let same = conditions::find(earlier, &condition.type_).filter(|earlier| earlier.status == condition.status);
        Condition { last_transition_time: same.map_or(now, |same| same.last_transition_time), ..condition }
    };
    wanted.into_iter().map(with_time).collect()
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn the_same_findings_give_the_same_status_later() {
        let findings = || {
            let failed = Finding {
                meta: ResourceMeta::default(),
                applied: Err("no".into()),
                presence: Presence::Absent,
                kept: String::new(),
            };
            let meta = ResourceMeta { name: "b".into(), ..ResourceMeta::default() };
            vec![failed, Finding { meta, applied: Ok(()), presence: Presence::Present(None), kept: String::new() }]
        };
        let first = applied(&Status::default(), 2, findings(), None, Time::from_unix(1));
        assert!(first.conditions.iter().all(|condition| !condition.is_true() && condition.observed_generation == 2));
        assert_eq!(applied(&first, 2, findings(), None, Time::from_unix(9)), first);
    }
}
