//! The flags that concern every controller, and the way to each controller's own. Names are Karmada's, where it has the flag.

pub mod flag;
mod gates;
mod skipped;

use std::time::Duration;

use clap::{ArgMatches, Args, Command, FromArgMatches};
use flotilla_api::{Gvk, names};
use regex::Regex;

pub use self::gates::Gate;
use self::{
    flag::{GoBool, period},
    gates::Gates,
    skipped::SkippedApis,
};
use crate::StartError;

/// Flags and feature gates, as parsed.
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

    /// Also record an Event for each step that succeeds, as Karmada does
    #[arg(long, default_value = "false", go_bool())]
    pub(crate) routine_events: bool,

    /// The pause after an object's first failure; it doubles with each further one
    #[arg(long, value_name = "DURATION", default_value = "5ms", value_parser = period)]
    pub rate_limiter_base_delay: Duration,
    /// The longest pause between two tries of one object
    #[arg(long, value_name = "DURATION", default_value = "1m", value_parser = period)]
    pub rate_limiter_max_delay: Duration,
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

    /// A controller's own flags, which its [`crate::Descriptor::flags`] must have added.
    pub fn flags<F: FromArgMatches>(&self) -> Result<F, StartError> {
        F::from_arg_matches(&self.all.0).map_err(|error| StartError(error.to_string()))
    }

    /// Whether the flag of that name, such as `mqtt-config`, has a value.
    pub fn has_flag(&self, name: &str) -> bool {
        self.all.0.try_contains_id(&name.replace('-', "_")).unwrap_or(false)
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

#[cfg(test)]
mod tests {
    use super::*;
    use crate::Descriptor;

    #[test]
    fn namespace_patterns_match_whole_names_and_replace_the_default() {
        assert!(Settings::from_flags(&[], []).unwrap().skips_namespace("kube-system"));
        let settings = Settings::from_flags(&[], ["--skipped-propagating-namespaces=a|b,team-.*"]).unwrap();
        let skipped = ["a", "b", "ab", "team-x", "my-team-x", "kube-system", "karmada-es-x", ""];
        assert_eq!(
            skipped.map(|name| settings.skips_namespace(name)),
            [true, true, false, true, false, false, true, false]
        );
    }

    #[test]
    fn controllers_may_share_a_flag() {
        #[derive(Args)]
        struct Flags {
            #[arg(long, default_value = "1")]
            workers: u8,
        }
        let one =
            Descriptor { flags: Flags::augment_args, ..Descriptor::new("one", "", |_| Box::pin(async { Ok(()) })) };
        let settings = Settings::from_flags(&[one, Descriptor { name: "two", ..one }], ["--workers=3"]).unwrap();
        assert_eq!(settings.flags::<Flags>().unwrap().workers, 3);
        assert!(Settings::from_flags(&[], ["--workers=3"]).is_err());
    }
}
