//! CronFederatedHPA: scales a template, or moves the bounds of a FederatedHPA, at set times.

use super::{API_VERSION, LocalReference};
use crate::{Gvk, Kind, Time, WithStatus, wire::wire_structs};

wire_structs! {
    /// Sets the replicas of a template, or the bounds of a FederatedHPA, at set times.
    pub struct CronFederatedHpa {
        object_header,
        /// What to scale, and when.
        required spec: CronSpec,
        /// When each rule ran, and when it runs next.
        optional status: CronStatus,
    }

    /// What to scale, and when.
    pub struct CronSpec {
        /// A FederatedHPA, or a template whose kind has the scale subresource.
        required scale_target_ref: LocalReference,
        /// The times and the counts.
        required rules: Vec<CronRule>,
    }

    /// A time and a count.
    pub struct CronRule {
        /// Unique among the rules.
        #[schemars(length(min = 1, max = 32))]
        required name: String,
        /// Five fields as in a crontab, or a name such as @daily.
        required schedule: String,
        /// The replicas to give a template.
        optional target_replicas: Option<i32>,
        /// The minReplicas to give a FederatedHPA.
        optional target_min_replicas: Option<i32>,
        /// The maxReplicas to give a FederatedHPA.
        optional target_max_replicas: Option<i32>,
        /// The schedule's time zone, such as Europe/Berlin. UTC if unset.
        optional time_zone: String,
        /// Keeps the rule from running.
        #[schemars(extend("default" = false))]
        optional suspend: bool,
        /// How many successful runs the status keeps.
        #[schemars(range(min = 1, max = 32), extend("default" = 3))]
        optional successful_history_limit: Option<i32>,
        /// How many failed runs the status keeps.
        #[schemars(range(min = 0, max = 32), extend("default" = 3))]
        optional failed_history_limit: Option<i32>,
    }

    /// When each rule ran, and when it runs next.
    pub struct CronStatus {
        /// One entry for each rule.
        optional execution_histories: Vec<ExecutionHistory>,
    }

    /// When one rule ran, and when it runs next.
    pub struct ExecutionHistory {
        /// The rule.
        required rule_name: String,
        /// Unset while the rule is suspended or cannot run.
        optional next_execution_time: Option<Time>,
        /// Newest first.
        optional successful_executions: Vec<SuccessfulExecution>,
        /// Newest first.
        optional failed_executions: Vec<FailedExecution>,
    }

    /// A run that left the target as the rule asks.
    pub struct SuccessfulExecution {
        /// When it was due.
        required schedule_time: Time,
        /// When it ran.
        required execution_time: Time,
        /// The template's replicas.
        optional applied_replicas: Option<i32>,
        /// The FederatedHPA's minReplicas.
        optional applied_min_replicas: Option<i32>,
        /// The FederatedHPA's maxReplicas.
        optional applied_max_replicas: Option<i32>,
    }

    /// A run that failed or was missed.
    pub struct FailedExecution {
        /// When it was due.
        required schedule_time: Time,
        /// When it was given up.
        required execution_time: Time,
        /// Why.
        required message: String,
    }
}

impl CronFederatedHpa {
    /// The kind.
    pub const GVK: Gvk = Gvk::fixed(API_VERSION, "CronFederatedHPA");
}

impl Kind for CronFederatedHpa {
    const GVKS: &'static [Gvk] = &[Self::GVK];
}

impl WithStatus for CronFederatedHpa {
    type Status = CronStatus;
}
