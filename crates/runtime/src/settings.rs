//! The flags that controllers read. Names are Karmada's, where it has the flag.

pub mod flag;
mod gates;
mod skipped;

use std::time::Duration;

use clap::{ArgAction, ArgMatches, Args, Command, FromArgMatches};
use flotilla_api::{Gvk, names};
use regex::Regex;

pub use self::gates::Gate;
use self::{
    flag::{duration, period, switch},
    gates::Gates,
    skipped::SkippedApis,
};
use crate::{Descriptor, StartError};

/// Flags and feature gates, as parsed. [`Settings::default`] gives the flags' defaults.
#[derive(Clone, Debug, Args)]
#[non_exhaustive]
#[command(about = None, long_about = None)]
pub struct Settings {
    // First, because each later field takes its value out of the matches.
    #[command(flatten)]
    all: AllFlags,
    /// Feature gates, as Name=true,Other=false
    #[arg(long, value_name = "GATES", value_parser = Gates::parse)]
    feature_gates: Vec<Gates>,
    /// APIs that are never propagated, separated by ';': group, group/version, group/version/Kind,Kind or v1/Kind,Kind
    #[arg(long, value_name = "APIS", default_value = "", value_parser = SkippedApis::parse, hide_default_value = true)]
    skipped_propagating_apis: SkippedApis,
    /// Patterns of namespaces that are never propagated, nor their objects
    #[arg(long, value_name = "PATTERNS", default_value = "kube-.*", value_delimiter = ',', value_parser = skipped::pattern)]
    skipped_propagating_namespaces: Vec<Regex>,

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
    #[arg(long, default_value = "true", value_parser = switch, action = ArgAction::Set,
        value_name = "BOOL", num_args = 0..=1, require_equals = true, default_missing_value = "true")]
    pub enable_cluster_resource_modeling: bool,

    /// Watch NoExecute taints; eviction also needs the Failover gate and --enable-no-execute-taint-eviction
    #[arg(long, default_value = "true", value_parser = switch, action = ArgAction::Set,
        value_name = "BOOL", num_args = 0..=1, require_equals = true, default_missing_value = "true")]
    pub enable_taint_manager: bool,
    /// Evict workloads from members whose NoExecute taints they do not tolerate
    #[arg(long, default_value = "false", value_parser = switch, action = ArgAction::Set,
        value_name = "BOOL", num_args = 0..=1, require_equals = true, default_missing_value = "true")]
    pub enable_no_execute_taint_eviction: bool,
    /// Whether an evicted workload goes at once, or when its replacement is healthy
    #[arg(long, value_name = "MODE", default_value = "Gracefully", value_parser = ["Gracefully", "Directly"])]
    pub no_execute_taint_eviction_purge_mode: String,
    /// Evictions per second
    #[arg(long, value_name = "RATE", default_value = "0.5", value_parser = flag::rate)]
    pub resource_eviction_rate: f64,
    /// How long a graceful eviction waits for the replacement to become healthy
    #[arg(long, value_name = "DURATION", default_value = "10m", value_parser = duration)]
    pub graceful_eviction_timeout: Duration,
    /// Hold the deletion of a live template's last copies, and of more than 20 objects on a member by one change
    #[arg(long, default_value = "true", value_parser = switch, action = ArgAction::Set,
        value_name = "BOOL", num_args = 0..=1, require_equals = true, default_missing_value = "true")]
    pub deletion_guard: bool,
    /// Hold deletions on a member beyond this rate, such as 20/5m, until they are released
    #[arg(long, value_name = "N/DURATION", value_parser = flag::deletion_rate)]
    pub max_member_deletions: Option<DeletionRate>,
    /// Whether fields that a member's controllers add to an object stay, or are drift
    #[arg(long, value_name = "MODE", default_value = "ownership", value_parser = ["ownership", "strict"])]
    pub drift_repair: String,

    /// The scheduler serves the bindings that name it so
    #[arg(long, value_name = "NAME", default_value = "default-scheduler")]
    pub scheduler_name: String,
    /// Keep a workload on clusters that are given no replicas
    #[arg(long, default_value = "false", value_parser = switch, action = ArgAction::Set,
        value_name = "BOOL", num_args = 0..=1, require_equals = true, default_missing_value = "true")]
    pub enable_empty_workload_propagation: bool,

    /// Clusters that are reconciled at once
    #[arg(long, value_name = "N", default_value = "5")]
    pub concurrent_cluster_syncs: usize,
    /// Bindings of one kind that are reconciled at once
    #[arg(long, value_name = "N", default_value = "5")]
    pub concurrent_resourcebinding_syncs: usize,
    /// Works of one member and kind that are reconciled at once
    #[arg(long, value_name = "N", default_value = "5")]
    pub concurrent_work_syncs: usize,
    /// Templates of one kind that are reconciled at once
    #[arg(long, value_name = "N", default_value = "5")]
    pub concurrent_resource_template_syncs: usize,
    /// Namespaces that are reconciled at once
    #[arg(long, value_name = "N", default_value = "1")]
    pub concurrent_namespace_syncs: usize,
    /// PropagationPolicies that are reconciled at once
    #[arg(long, value_name = "N", default_value = "1")]
    pub concurrent_propagation_policy_syncs: usize,
    /// ClusterPropagationPolicies that are reconciled at once
    #[arg(long, value_name = "N", default_value = "1")]
    pub concurrent_cluster_propagation_policy_syncs: usize,
    /// Dependencies of one kind that are reconciled at once
    #[arg(long, value_name = "N", default_value = "2")]
    pub concurrent_dependent_resource_syncs: usize,
    /// The pause after an object's first failure; it doubles with each further one
    #[arg(long, value_name = "DURATION", default_value = "5ms", value_parser = period)]
    pub rate_limiter_base_delay: Duration,
    /// The longest pause between two tries of one object
    #[arg(long, value_name = "DURATION", default_value = "1m", value_parser = period)]
    pub rate_limiter_max_delay: Duration,
}

/// At most `count` deletions within any `window`.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct DeletionRate {
    /// How many deletions pass. With 0, all are held.
    pub count: u32,
    /// The time that they are counted over.
    pub window: Duration,
}

impl Settings {
    /// Whether `gate` is on.
    pub fn enabled(&self, gate: Gate) -> bool {
        Gates::enabled(&self.feature_gates, gate)
    }

    /// The gates that were set but that flotilla has no use for.
    pub fn idle_gates(&self) -> Vec<&'static str> {
        Gates::idle(&self.feature_gates)
    }

    /// Whether objects of this kind are never propagated: the control plane's own, or by the flag.
    pub fn skips_api(&self, gvk: &Gvk) -> bool {
        self.skipped_propagating_apis.holds(gvk)
    }

    /// Whether this namespace and its objects are never propagated: a reserved one, or by the flag.
    pub fn skips_namespace(&self, namespace: &str) -> bool {
        let by_flag = || self.skipped_propagating_namespaces.iter().any(|pattern| pattern.is_match(namespace));
        !namespace.is_empty() && (names::is_reserved_namespace(namespace) || by_flag())
    }

    /// A controller's own flags, which its [`Descriptor::flags`] must have added.
    pub fn flags<F: FromArgMatches>(&self) -> Result<F, StartError> {
        F::from_arg_matches(&self.all.0).map_err(|error| StartError(error.to_string()))
    }

    /// Whether the flag of that name, such as `mqtt-config`, has a value.
    pub fn has_flag(&self, name: &str) -> bool {
        self.all.0.try_contains_id(&name.replace('-', "_")).unwrap_or(false)
    }

    /// Adds the flags of `controllers` to `command`. Several may have the same flag.
    pub fn add_flags_of(controllers: &[Descriptor], mut command: Command) -> Command {
        for controller in controllers {
            for flag in (controller.flags)(Command::new(controller.name)).get_arguments() {
                if command.get_arguments().all(|known| known.get_id() != flag.get_id()) {
                    command = command.arg(flag.clone().display_order(None));
                }
            }
        }
        command
    }

    /// Settings for `controllers` from flags alone, such as `["--feature-gates=Failover=true"]`.
    pub fn from_flags<'a>(
        controllers: &[Descriptor],
        flags: impl IntoIterator<Item = &'a str>,
    ) -> Result<Self, clap::Error> {
        let command = Self::add_flags_of(controllers, Self::augment_args(Command::new("manager").no_binary_name(true)));
        Self::from_arg_matches(&command.try_get_matches_from(flags)?)
    }
}

/// Keeps the parsed command line, from which controllers read their own flags.
#[derive(Clone, Debug)]
struct AllFlags(ArgMatches);

impl FromArgMatches for AllFlags {
    fn from_arg_matches(matches: &ArgMatches) -> Result<Self, clap::Error> {
        Ok(Self(matches.clone()))
    }

    fn update_from_arg_matches(&mut self, matches: &ArgMatches) -> Result<(), clap::Error> {
        Self::from_arg_matches(matches).map(|all| *self = all)
    }
}

impl Args for AllFlags {
    fn augment_args(command: Command) -> Command {
        command
    }

    fn augment_args_for_update(command: Command) -> Command {
        command
    }
}

impl Default for Settings {
    #[expect(clippy::expect_used, reason = "the defaults are literals, and every test parses them")]
    fn default() -> Self {
        Self::from_flags(&[], []).expect("valid defaults")
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn namespace_patterns_match_whole_names_and_replace_the_default() {
        assert!(Settings::default().skips_namespace("kube-system"));
        let settings = Settings::from_flags(&[], ["--skipped-propagating-namespaces=a|b,team-.*"]).unwrap();
        let skipped = ["a", "b", "ab", "team-x", "my-team-x", "kube-system", "karmada-es-x", ""];
        assert_eq!(
            skipped.map(|name| settings.skips_namespace(name)),
            [true, true, false, true, false, false, true, false]
        );
    }

    #[test]
    fn switches_are_written_as_in_go() {
        let on =
            |flag| Settings::from_flags(&[], [flag]).map(|settings| settings.enable_no_execute_taint_eviction).ok();
        assert_eq!(on("--enable-no-execute-taint-eviction"), Some(true));
        assert_eq!(on("--enable-no-execute-taint-eviction=F"), Some(false));
        assert_eq!(on("--enable-no-execute-taint-eviction=maybe"), None);
    }
}
