//! The time of an Event, which Kubernetes' components write into different fields.

use k8s_openapi::{api::core::v1::Event, jiff::Timestamp};

/// When `event` last happened.
pub fn last_seen(event: &Event) -> Option<Timestamp> {
    let series = event.series.as_ref().and_then(|series| series.last_observed_time.as_ref());
    let precise = series.or(event.event_time.as_ref()).map(|time| time.0);
    let reported = precise.max(event.last_timestamp.as_ref().map(|time| time.0));
    reported.or(event.metadata.creation_timestamp.as_ref().map(|time| time.0))
}
