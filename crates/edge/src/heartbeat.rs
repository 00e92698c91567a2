//! What flotilla's agent tells of its cluster. The events have a data type of their own, which OCM's peers ignore.

use flotilla_api::cluster::{ClusterStatus, ResourceModel};
use serde::{Deserialize, Serialize};

/// Sent every period, on each change, and in answer to a [`ReportRequest`].
#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize)]
#[serde(default, rename_all = "camelCase")]
pub struct Heartbeat {
    /// The time until the next one at the latest.
    pub period_seconds: u32,
    /// Identifies the current report. A source that holds another has missed one, and asks for it.
    pub digest: String,
    /// Present when it has changed or was asked for.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub report: Option<Report>,
}

/// The state of a cluster.
#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize)]
#[serde(default, rename_all = "camelCase")]
pub struct Report {
    /// As `clusterStatus` would write it. What the agent has yet to learn is empty.
    pub status: ClusterStatus,
    /// The grades by which the nodes were counted: those of the last request.
    pub resource_models: Vec<ResourceModel>,
}

/// Asks for a heartbeat with its report.
#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize)]
#[serde(default, rename_all = "camelCase")]
pub struct ReportRequest {
    /// The Cluster's `spec.resourceModels`.
    pub resource_models: Vec<ResourceModel>,
}
