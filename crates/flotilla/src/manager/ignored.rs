//! Flags of Karmada's manager that have no effect here. They are accepted, so that its arguments start flotilla.

use clap::{Arg, ArgMatches, Command};

const WITH_VALUE: &[&str] = &[
    "alsologtostderrthreshold",
    "cluster-cache-sync-timeout",
    "concurrent-clusterresourcebinding-syncs",
    "federated-resource-quota-sync-period",
    "horizontal-pod-autoscaler-downscale-delay",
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
    "legacy-stderr-threshold-behavior",
    "log-json-split-stream",
    "log-text-split-stream",
    "logtostderr",
    "one-output",
    "skip-headers",
    "skip-log-headers",
];

pub(crate) fn add_to(manager: Command) -> Command {
    let hidden = |name: &&'static str| Arg::new(*name).long(*name).hide(true);
    let switch = |name| hidden(name).num_args(0..=1).require_equals(true).default_missing_value("true");
    manager.args(WITH_VALUE.iter().map(hidden)).args(SWITCHES.iter().map(switch))
}

/// The names of those that the whole command line gives to the manager or the agent.
pub(crate) fn given(matches: &ArgMatches) -> Vec<&'static str> {
    let is_given = |name: &&str| matches.subcommand().is_some_and(|(_, it)| it.contains_id(name));
    WITH_VALUE.iter().chain(SWITCHES).copied().filter(is_given).collect()
}
