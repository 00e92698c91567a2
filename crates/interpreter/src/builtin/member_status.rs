//! Reads a member's entry in a binding's aggregated status.

use flotilla_api::binding::AggregatedStatusItem;
use serde_json::Value;

/// The status of a member; null if it has reported none.
pub(super) fn status_of(item: &AggregatedStatusItem) -> &Value {
    item.status.as_ref().unwrap_or(&Value::Null)
}
