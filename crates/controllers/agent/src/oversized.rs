//! Shorter forms of a status and a report that the broker will not take. Silence would leave the last ones standing.

use flotilla_api::{
    Condition, Time,
    cluster::{COMPLETE_API_ENABLEMENTS, INVALID_API_ENABLEMENTS},
    conditions,
};
use flotilla_edge::{
    PublishError,
    heartbeat::Report,
    status::{FEEDBACK_SYNCED, FieldValue, Status},
};

const REASON: &str = "MessageTooLarge";
/// Enough for a name, a digest or the start of an error.
const SHORT_BYTES: usize = 256;

/// Whether a shorter message might pass. A broker that announces no limit refuses a message instead.
pub(crate) fn may_be_the_size(error: &PublishError) -> bool {
    matches!(error, PublishError::Invalid(_) | PublishError::Refused(_))
}

/// `status` without its long feedback values and the ends of its long messages.
pub(crate) fn shortened_status(status: &Status, error: &PublishError) -> Status {
    let mut status = status.clone();
    for entry in &mut status.resource_status {
        let before = entry.status_feedback.values.len();
        entry.status_feedback.values.retain(|value| match &value.field_value {
            FieldValue::String { string: text } | FieldValue::JsonRaw { json_raw: text } => text.len() <= SHORT_BYTES,
            FieldValue::Integer { .. } | FieldValue::Boolean { .. } => true,
        });
        if entry.status_feedback.values.len() < before {
            let left_out = Condition::new(FEEDBACK_SYNCED, false, REASON, format!("long values are left out: {error}"));
            conditions::set(&mut entry.conditions, left_out, Time::now());
        }
    }
    let of_entries = status.resource_status.iter_mut().flat_map(|entry| &mut entry.conditions);
    for Condition { message, .. } in of_entries.chain(&mut status.conditions) {
        message.truncate(message.floor_char_boundary(SHORT_BYTES));
    }
    status
}

/// `report` without its list of APIs, which is nearly all of it, and with conditions that say so.
pub(crate) fn shortened_report(mut report: Report, error: &PublishError) -> Report {
    let message = format!("the agent cannot send the list of APIs; raise the broker's packet limit: {error}");
    report.status.api_enablements.clear();
    for (type_, holds) in [(COMPLETE_API_ENABLEMENTS, false), (INVALID_API_ENABLEMENTS, true)] {
        conditions::set(&mut report.status.conditions, Condition::new(type_, holds, REASON, &message), Time::now());
    }
    report
}
