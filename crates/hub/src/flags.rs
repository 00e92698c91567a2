//! Flags that several controllers read. Names are Karmada's.

use std::time::Duration;

use clap::Args;
use flotilla_runtime::flag::{GoBool, duration, period};

/// How members' health is judged.
#[derive(Clone, Debug, Args)]
pub struct ClusterFlags {
    /// How often each member is probed and its status collected
    #[arg(long, value_name = "DURATION", default_value = "10s", value_parser = period)]
    pub cluster_status_update_frequency: Duration,
    /// How long a member must answer before it is Ready again
    #[arg(long, value_name = "DURATION", default_value = "30s", value_parser = duration)]
    pub cluster_success_threshold: Duration,
    /// How long a member must fail before it is no longer Ready
    #[arg(long, value_name = "DURATION", default_value = "30s", value_parser = duration)]
    pub cluster_failure_threshold: Duration,
    /// How often members that report for themselves are checked for silence
    #[arg(long, value_name = "DURATION", default_value = "5s", value_parser = period)]
    pub cluster_monitor_period: Duration,
    /// How long such a member may be silent before Ready is Unknown
    #[arg(long, value_name = "DURATION", default_value = "40s", value_parser = period)]
    pub cluster_monitor_grace_period: Duration,
    /// How long a new member may go without a first status
    #[arg(long, value_name = "DURATION", default_value = "60s", value_parser = period)]
    pub cluster_startup_grace_period: Duration,
    /// Sum each member's nodes and pods
    #[arg(long, default_value = "true", go_bool())]
    pub enable_cluster_resource_modeling: bool,
    /// Clusters that are reconciled at once
    #[arg(long, value_name = "N", default_value = "5")]
    pub concurrent_cluster_syncs: usize,
}

/// For controllers whose keys are bindings.
#[derive(Clone, Debug, Args)]
pub struct BindingFlags {
    /// Bindings of one kind that are reconciled at once
    #[arg(long, value_name = "N", default_value = "5")]
    pub concurrent_resourcebinding_syncs: usize,
}
