//! Parsers for flag values as Go programs take them.

use std::time::Duration;

use clap::{Arg, ArgAction};

/// Declares a boolean flag: `#[arg(long, default_value = "true", go_bool())]`.
pub trait GoBool {
    /// Takes `--flag` and `--flag=false`, but no value as a word of its own.
    fn go_bool(self) -> Self;
}

impl GoBool for Arg {
    fn go_bool(self) -> Self {
        let flag = self.value_parser(switch).action(ArgAction::Set).value_name("BOOL");
        flag.num_args(0..=1).require_equals(true).default_missing_value("true")
    }
}

/// A boolean.
pub(super) fn switch(text: &str) -> Result<bool, String> {
    match text {
        "1" | "t" | "T" | "true" | "True" | "TRUE" => Ok(true),
        "0" | "f" | "F" | "false" | "False" | "FALSE" => Ok(false),
        _ => Err("expected true or false".into()),
    }
}

/// A duration such as `1m30s`, which may be zero.
pub fn duration(text: &str) -> Result<Duration, String> {
    const LONGEST: Duration = Duration::from_secs(100 * 365 * 24 * 3600);
    let parsed = text.parse::<kube::core::Duration>().ok().filter(|parsed| !text.is_empty() && !parsed.is_negative());
    let parsed = parsed.map(Duration::from).filter(|parsed| *parsed <= LONGEST);
    parsed.ok_or_else(|| "expected a duration such as 500ms, 30s or 1h30m".into())
}

/// A duration above zero.
pub fn period(text: &str) -> Result<Duration, String> {
    Some(duration(text)?).filter(|parsed| !parsed.is_zero()).ok_or_else(|| "must be longer than 0".into())
}

/// A finite number that is not negative.
pub fn rate(text: &str) -> Result<f64, String> {
    let parsed = text.parse().ok().filter(|rate: &f64| rate.is_finite() && *rate >= 0.0);
    parsed.ok_or_else(|| "expected a number of 0 or more".into())
}

/// A number strictly between 0 and 1.
pub fn share(text: &str) -> Result<f64, String> {
    let parsed = text.parse().ok().filter(|share: &f64| *share > 0.0 && *share < 1.0);
    parsed.ok_or_else(|| "expected a number above 0 and below 1".into())
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn values_are_written_as_in_go() {
        assert_eq!(duration("1m30s"), Ok(Duration::from_secs(90)));
        assert_eq!(duration("0"), Ok(Duration::ZERO));
        assert!(duration("").is_err());
        for bad in ["", "10", "-1s", "0s", "1d"] {
            assert!(period(bad).is_err(), "{bad}");
        }
        assert_eq!(["true", "F", "maybe"].map(|text| switch(text).ok()), [Some(true), Some(false), None]);
    }
}
