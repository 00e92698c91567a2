//! Writes an event in binary content mode.

use jiff::Timestamp;
use serde_json::{Value, json};

use super::{Body, CLUSTERS, MAX_PAYLOAD_BYTES, Message, WORKS, WorkRef};
use crate::{PublishError, escaped};

type Attributes = Vec<(&'static str, String)>;

impl Body {
    /// The message that says this, sent now.
    pub(crate) fn encode(&self, source: &str, cluster: &str) -> Result<Message, PublishError> {
        if let Self::Spec { bundle, .. } = self {
            bundle.validate().map_err(|fault| PublishError::Invalid(fault.to_string()))?;
        }
        let original_source = if let Self::Status { original_source, .. } = self { original_source } else { "" };
        let mut attributes = vec![
            ("specversion", "1.0".into()),
            ("id", uuid::Uuid::new_v4().to_string()),
            ("source", source.into()),
            ("type", self.event_type()),
            ("time", format!("{:.9}", Timestamp::now())),
            ("clustername", cluster.into()),
            ("originalsource", original_source.into()),
        ];
        attributes.extend(self.extensions());
        if let Some((name, _)) = attributes.iter().find(|(_, value)| !fits_a_property(value)) {
            return Err(PublishError::Invalid(format!("its {name} is over 65,535 bytes or holds a control character")));
        }
        let payload = self.data().map(|data| data.to_string()).unwrap_or_default();
        if payload.len() > MAX_PAYLOAD_BYTES {
            return Err(PublishError::too_large(payload.len(), MAX_PAYLOAD_BYTES));
        }
        Ok(Message {
            content_type: (!payload.is_empty()).then(|| "application/json".into()),
            properties: attributes.into_iter().map(|(name, value)| (format!("ce-{name}"), value)).collect(),
            payload: payload.into(),
        })
    }

    fn event_type(&self) -> String {
        match self {
            Self::Spec { action, .. } | Self::Delete { action, .. } => format!("{WORKS}.spec.{}", action.name()),
            Self::Status { action, .. } => format!("{WORKS}.status.{}", action.name()),
            Self::SpecResync(_) => format!("{WORKS}.spec.resync_request"),
            Self::StatusResync(_) => format!("{WORKS}.status.resync_request"),
            // Not `resync_request`: OCM's peers act on that before they look at the data type.
            Self::ReportRequest(_) => format!("{CLUSTERS}.spec.report_request"),
            Self::Heartbeat { .. } => format!("{CLUSTERS}.status.update_request"),
        }
    }

    fn extensions(&self) -> Attributes {
        match self {
            Self::Spec { work, .. } => about(work, []),
            Self::Delete { work, since, .. } => about(work, [("deletiontimestamp", since.to_string())]),
            Self::Status { work, sequence, status, .. } => {
                about(work, [("sequenceid", sequence.to_string()), ("statushash", status.hash())])
            }
            Self::Heartbeat { sequence, .. } => vec![("sequenceid", sequence.to_string())],
            Self::SpecResync(_) | Self::StatusResync(_) | Self::ReportRequest(_) => Vec::new(),
        }
    }

    fn data(&self) -> Option<Value> {
        Some(match self {
            Self::Delete { .. } => return None,
            Self::Spec { bundle, .. } => json!(bundle),
            Self::Status { status, .. } => json!(status),
            Self::SpecResync(versions) => json!({"resourceVersions": versions}),
            Self::StatusResync(hashes) => json!({"statusHashes": hashes}),
            Self::ReportRequest(request) => json!(request),
            Self::Heartbeat { heartbeat, .. } => json!(heartbeat),
        })
    }
}

fn about<const N: usize>(work: &WorkRef, more: [(&'static str, String); N]) -> Attributes {
    let mut attributes = vec![("resourceid", work.id.clone()), ("resourceversion", work.version.to_string())];
    attributes.extend(work.metadata.iter().map(|metadata| ("metadata", escaped(&json!(metadata), is_ruled_out))));
    attributes.extend(more);
    attributes
}

/// Brokers close the connection over a character that MQTT rules out.
fn is_ruled_out(character: char) -> bool {
    character.is_control() || ('\u{fdd0}'..='\u{fdef}').contains(&character) || u32::from(character) & 0xfffe == 0xfffe
}

pub(super) fn fits_a_property(value: &str) -> bool {
    value.len() <= usize::from(u16::MAX) && !value.contains(is_ruled_out)
}
