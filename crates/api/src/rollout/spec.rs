//! What the user writes in a rollout.

use std::{borrow::Cow, fmt};

use schemars::{JsonSchema, Schema, SchemaGenerator, json_schema};
use serde::{Deserialize, Serialize};

use crate::{
    policy::{ClusterAffinity, ResourceSelector},
    wire::{wire_enums, wire_structs},
};

const DURATION: &str = r"^([0-9]{1,6}(\.[0-9]{1,3})?(ms|s|m|h))+$";
const NAME: &str = "^[A-Za-z0-9]([-_.A-Za-z0-9]*[A-Za-z0-9])?$";
const TIME_OF_DAY: &str = "^(([01]?[0-9]|2[0-3]):[0-5][0-9]|24:00)$";

wire_structs! {
    /// What is staged, and how.
    #[schemars(extend("x-kubernetes-validations" = [{
        "rule": "has(self.resourceSelectors) || has(self.helmRelease)",
        "message": "set resourceSelectors or helmRelease",
    }]))]
    pub struct RolloutSpec {
        /// Picks the templates. What they take along as dependencies is staged with them.
        #[schemars(length(min = 1, max = 100))]
        optional resource_selectors: Vec<ResourceSelector>,
        /// Picks the objects of a Helm release, as name or namespace/name.
        #[schemars(length(max = 127), extend("pattern" = "^([a-z0-9][-a-z0-9]*/)?[a-z0-9][-.a-z0-9]*$"))]
        optional helm_release: String,
        /// The defaults for the stages.
        inline defaults: StageSettings,
        /// In order. A cluster is in the first stage that matches it, or else goes last. Unset means one cluster, then
        /// 25% at a time.
        #[schemars(length(max = 50), extend("x-kubernetes-list-type" = "map", "x-kubernetes-list-map-keys" = ["name"]))]
        optional stages: Vec<Stage>,
        /// What follows when a cluster fails. Unset means Halt.
        optional on_failure: Option<OnFailure>,
        /// Starts no further batch. A failure is still acted on.
        optional paused: bool,
    }

    /// How a batch of clusters proves a revision.
    pub struct StageSettings {
        /// How long a batch must stay healthy, such as 10m. Unset means 15s.
        #[schemars(length(max = 32), extend("pattern" = DURATION))]
        optional soak: String,
        /// How long a batch may take to become healthy. Unset means 10m.
        #[schemars(length(max = 32), extend("pattern" = DURATION))]
        optional timeout: String,
        /// Queries that each cluster must pass during the soak. A stage's list replaces the rollout's.
        #[schemars(length(max = 10), extend("x-kubernetes-list-type" = "map", "x-kubernetes-list-map-keys" = ["name"]))]
        optional checks: Option<Vec<Check>>,
    }

    /// A group of clusters that gets a revision after the groups before it have passed.
    pub struct Stage {
        /// Names the stage in status and approvals.
        #[schemars(length(max = 63), extend("pattern" = NAME))]
        required name: String,
        /// Picks the clusters. Unset means all that no earlier stage has.
        optional clusters: Option<ClusterAffinity>,
        /// Waits for `flotilla rollout approve` before the first batch.
        optional approval: bool,
        /// When a batch may start.
        optional window: Option<Window>,
        /// The clusters in one batch: a number, or a percentage of the stage such as 25%. Unset means all.
        optional at_once: Option<BatchSize>,
        /// Overrides the rollout's defaults.
        inline settings: StageSettings,
    }

    /// A Prometheus query whose every sample must lie within bounds.
    pub struct Check {
        /// Names the check in messages.
        #[schemars(length(max = 63), extend("pattern" = NAME))]
        required name: String,
        /// The name of a Prometheus in the manager's flag --rollout-prometheus.
        #[schemars(length(max = 63), extend("pattern" = NAME))]
        required source: String,
        /// An instant query in PromQL. ${cluster} stands for the cluster's name.
        #[schemars(length(min = 1, max = 4096))]
        required query: String,
        /// The lowest value that passes.
        optional min: Option<f64>,
        /// The highest value that passes.
        optional max: Option<f64>,
    }

    /// The times of the week at which a batch may start.
    pub struct Window {
        /// The days on which the window opens. Unset means every day.
        optional days: Vec<Day>,
        /// When it opens, such as 09:00. Unset means 00:00.
        #[schemars(extend("pattern" = TIME_OF_DAY))]
        optional from: String,
        /// When it closes: on the next day if that is before from. Unset means 24:00.
        #[schemars(extend("pattern" = TIME_OF_DAY))]
        optional to: String,
        /// An IANA name such as Europe/Berlin. Unset means UTC.
        #[schemars(length(max = 64))]
        optional time_zone: String,
    }
}

wire_enums! {
    /// What follows when a cluster fails.
    pub enum OnFailure {
        /// Every cluster stays on the revision that it has.
        Halt,
        /// Every cluster returns to the stable revision.
        Rollback,
    }

    /// A day of the week.
    pub enum Day {
        /// Monday.
        Mon,
        /// Tuesday.
        Tue,
        /// Wednesday.
        Wed,
        /// Thursday.
        Thu,
        /// Friday.
        Fri,
        /// Saturday.
        Sat,
        /// Sunday.
        Sun,
    }
}

impl RolloutSpec {
    /// The stage that takes the clusters which no written stage has. Its settings are the defaults for the others.
    pub fn last_stage(&self) -> Stage {
        let or = |text: &str, default: &str| if text.is_empty() { default } else { text }.to_owned();
        let StageSettings { soak, timeout, checks } = &self.defaults;
        Stage {
            name: if self.stages.is_empty() { "all" } else { "remaining" }.into(),
            at_once: Some(BatchSize::Percent("25%".into())),
            settings: StageSettings { soak: or(soak, "15s"), timeout: or(timeout, "10m"), checks: checks.clone() },
            ..Stage::default()
        }
    }

    /// Whether the stage at `index` begins with one cluster if none has proved the revision yet. Only a first stage
    /// that the user wrote may begin with more.
    pub fn begins_alone(&self, index: usize) -> bool {
        index > 0 || self.stages.is_empty()
    }
}

/// A number of clusters, or a percentage of a stage.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
#[serde(untagged)]
pub enum BatchSize {
    /// So many clusters.
    Count(i64),
    /// Such as `25%`.
    Percent(String),
}

impl BatchSize {
    /// The size of a batch in a stage of `clusters`, rounded up. `None` if the value is out of range.
    pub fn of(&self, clusters: usize) -> Option<usize> {
        match self {
            Self::Count(count) => usize::try_from(*count).ok().filter(|count| *count > 0),
            Self::Percent(text) => {
                let percent = text.strip_suffix('%')?.parse().ok().filter(|percent| (1..=100).contains(percent));
                percent.map(|percent| clusters.saturating_mul(percent).div_ceil(100))
            }
        }
    }
}

impl fmt::Display for BatchSize {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        match self {
            Self::Count(count) => count.fmt(f),
            Self::Percent(text) => text.fmt(f),
        }
    }
}

impl JsonSchema for BatchSize {
    fn schema_name() -> Cow<'static, str> {
        "BatchSize".into()
    }

    fn json_schema(_: &mut SchemaGenerator) -> Schema {
        json_schema!({"x-kubernetes-int-or-string": true, "minimum": 1, "pattern": "^([1-9][0-9]?|100)%$"})
    }
}
