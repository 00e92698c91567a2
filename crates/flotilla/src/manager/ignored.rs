//! Flags of Karmada's manager that have no effect here. They are accepted, so that its arguments start flotilla.

use clap::{Arg, ArgMatches, Args, Command, FromArgMatches};

const WITH_VALUE: &[&str] = &[
    "cluster-api-context",
    "cluster-api-kubeconfig",
    "cluster-cache-sync-timeout",
    "concurrent-clusterresourcebinding-syncs",
    "federated-resource-quota-sync-period",
    "horizontal-pod-autoscaler-cpu-initialization-period",
    "horizontal-pod-autoscaler-downscale-delay",
    "horizontal-pod-autoscaler-downscale-stabilization",
    "horizontal-pod-autoscaler-initial-readiness-delay",
    "horizontal-pod-autoscaler-sync-period",
    "horizontal-pod-autoscaler-tolerance",
    "horizontal-pod-autoscaler-upscale-delay",
    "log-backtrace-at",
    "log-dir",
    "log-file",
    "log-file-max-size",
    "log-flush-frequency",
    "log-json-info-buffer-size",
    "log-text-info-buffer-size",
    "profiling-bind-address",
    "rate-limiter-bucket-size",
    "rate-limiter-qps",
    "resync-period",
    "stderrthreshold",
    "vmodule",
];

const SWITCHES: &[&str] = &[
    "add-dir-header",
    "alsologtostderr",
    "enable-pprof",
    "log-json-split-stream",
    "log-text-split-stream",
    "logtostderr",
    "one-output",
    "skip-headers",
    "skip-log-headers",
];

/// The names of those that were given.
pub(super) struct Ignored(pub(super) Vec<&'static str>);

impl FromArgMatches for Ignored {
    fn from_arg_matches(matches: &ArgMatches) -> Result<Self, clap::Error> {
        Ok(Self(WITH_VALUE.iter().chain(SWITCHES).copied().filter(|name| matches.contains_id(name)).collect()))
    }

    fn update_from_arg_matches(&mut self, matches: &ArgMatches) -> Result<(), clap::Error> {
        Self::from_arg_matches(matches).map(|given| *self = given)
    }
}

impl Args for Ignored {
    fn augment_args(command: Command) -> Command {
        let hidden = |name: &&'static str| Arg::new(*name).long(*name).hide(true);
        let switch = |name| hidden(name).num_args(0..=1).require_equals(true).default_missing_value("true");
        command.args(WITH_VALUE.iter().map(hidden)).args(SWITCHES.iter().map(switch))
    }

    fn augment_args_for_update(command: Command) -> Command {
        Self::augment_args(command)
    }
}
