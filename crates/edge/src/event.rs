//! The messages of the protocol, and their form as CloudEvents.

mod decode;
mod encode;
#[cfg(test)]
mod tests;

use bytes::Bytes;
use flotilla_api::ObjectMeta;
use jiff::Timestamp;
use serde::{Deserialize, Serialize};

use crate::{
    SequenceId,
    bundle::Bundle,
    heartbeat::{Heartbeat, ReportRequest},
    null_as_zero,
    status::Status,
};

/// The data type of every event about works.
pub(crate) const WORKS: &str = "io.open-cluster-management.works.v1alpha1.manifestbundles";
/// The data type of our own events about the cluster.
const CLUSTERS: &str = "io.flotilla.edge.v1alpha1.clusters";

/// The largest payload that is sent or read.
pub(crate) const MAX_PAYLOAD_BYTES: usize = 2 << 20;

/// One message that has arrived.
#[derive(Clone, Debug, PartialEq)]
pub struct Event {
    /// Who sent it, in its own words.
    pub source: String,
    /// The cluster that it is from or for, which its topic confirms. Empty on a source's broadcast.
    pub cluster: String,
    /// When it was sent, by the sender's clock.
    pub time: Option<Timestamp>,
    /// What it says.
    pub body: Body,
}

/// What a message says.
#[derive(Clone, Debug, PartialEq)]
pub enum Body {
    /// From a source: the work as it should be.
    Spec {
        /// Why it was sent.
        action: Action,
        /// Which work.
        work: WorkRef,
        /// Its content, which has passed [`Bundle::validate`].
        bundle: Bundle,
    },
    /// From a source: the work should go.
    Delete {
        /// Why it was sent.
        action: Action,
        /// Which work.
        work: WorkRef,
        /// When its deletion began.
        since: Timestamp,
    },
    /// From a source: send the statuses that differ from these, or all if there are none.
    StatusResync(Vec<HeldHash>),
    /// From flotilla's source: send a heartbeat with its report.
    ReportRequest(ReportRequest),
    /// From an agent: the work as it is.
    Status {
        /// Why it was sent.
        action: Action,
        /// Which work, with the version that the agent holds.
        work: WorkRef,
        /// The source of the spec.
        original_source: String,
        /// Its place among the agent's messages.
        sequence: SequenceId,
        /// The whole status.
        status: Status,
    },
    /// From an agent: send what differs from these.
    SpecResync(Vec<HeldVersion>),
    /// From flotilla's agent: the cluster as it is.
    Heartbeat {
        /// Its place among the agent's messages.
        sequence: SequenceId,
        /// The content.
        heartbeat: Box<Heartbeat>,
    },
}

/// Why a state was sent. It changes nothing for the receiver.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Action {
    /// `create_request`.
    Create,
    /// `update_request`, and any action that is not known.
    Update,
    /// `delete_request`.
    Delete,
    /// `resync_response`.
    Resync,
}

/// Names a work at one version.
#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize)]
pub struct WorkRef {
    /// The source's id for it.
    pub id: String,
    /// Rises with each change of the spec. 0 means that the source keeps no versions.
    pub version: i32,
    /// Its name, labels and annotations.
    pub metadata: Option<Box<ObjectMeta>>,
}

/// The version of a work that an agent holds.
#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize)]
pub struct HeldVersion {
    /// The work.
    #[serde(rename = "resourceID")]
    pub id: String,
    /// Its version.
    #[serde(rename = "resourceVersion")]
    pub version: i64,
}

/// The status of a work that a source holds.
#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize)]
pub struct HeldHash {
    /// The work.
    #[serde(rename = "resourceID")]
    pub id: String,
    /// The [`Status::hash`].
    #[serde(rename = "statusHash")]
    pub hash: String,
}

#[derive(Deserialize)]
#[serde(rename_all = "camelCase")]
struct Versions {
    #[serde(default, deserialize_with = "null_as_zero")]
    resource_versions: Vec<HeldVersion>,
}

#[derive(Deserialize)]
#[serde(rename_all = "camelCase")]
struct Hashes {
    #[serde(default, deserialize_with = "null_as_zero")]
    status_hashes: Vec<HeldHash>,
}

/// The parts of an MQTT message that carry an event.
#[derive(Clone, Debug, Default)]
pub(crate) struct Message {
    pub content_type: Option<String>,
    pub properties: Vec<(String, String)>,
    pub payload: Bytes,
}

impl Action {
    fn name(self) -> &'static str {
        match self {
            Self::Create => "create_request",
            Self::Update => "update_request",
            Self::Delete => "delete_request",
            Self::Resync => "resync_response",
        }
    }

    fn named(name: &str) -> Self {
        let known = [Self::Create, Self::Delete, Self::Resync].into_iter().find(|action| action.name() == name);
        known.unwrap_or(Self::Update)
    }
}
