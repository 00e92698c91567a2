//! Rules for third-party kinds, written as data in `bundled/kinds/`. [`Rule`] describes the form.

mod conditions;
mod fold;
mod health;
mod path;
mod report;
mod rule;
mod sizing;
#[cfg(test)]
mod tests;

use std::sync::OnceLock;

use flotilla_api::Gvk;
use serde_json::Value;

use self::rule::Rule;

static FILES: [File; 7] = [
    File::new(include_str!("bundled/kinds/argo.yaml"), &["argoproj.io"]),
    File::new(include_str!("bundled/kinds/batch.yaml"), &["volcano.sh", "flink.apache.org", "sparkoperator.k8s.io"]),
    File::new(include_str!("bundled/kinds/flux.yaml"), &["fluxcd.io"]),
    File::new(include_str!("bundled/kinds/kruise.yaml"), &["kruise.io"]),
    File::new(include_str!("bundled/kinds/kubeflow.yaml"), &["kubeflow.org"]),
    File::new(
        include_str!("bundled/kinds/platform.yaml"),
        &["kyverno.io", "cert-manager.io", "gateway.networking.k8s.io"],
    ),
    File::new(include_str!("bundled/kinds/ray.yaml"), &["ray.io"]),
];

/// A list of rules that is parsed when one of its groups is first asked for.
struct File {
    text: &'static str,
    /// How the names of its API groups end.
    domains: &'static [&'static str],
    rules: OnceLock<Vec<Rule>>,
}

impl File {
    const fn new(text: &'static str, domains: &'static [&'static str]) -> Self {
        Self { text, domains, rules: OnceLock::new() }
    }
}

pub(crate) fn rule_for(gvk: &Gvk) -> Option<&'static Rule> {
    let file = FILES.iter().find(|file| file.domains.iter().any(|domain| gvk.group().ends_with(domain)))?;
    let parsed = || parse(file.text).inspect_err(|error| tracing::error!(error, "bundled rules are unusable"));
    file.rules.get_or_init(|| parsed().unwrap_or_default()).iter().find(|rule| rule.covers(gvk))
}

/// Goes through JSON, where an enum is plainly a string or a map with one key.
fn parse(text: &str) -> Result<Vec<Rule>, String> {
    let rules: Value = serde_saphyr::from_str(text).map_err(|error| error.to_string())?;
    serde_json::from_value(rules).map_err(|error| error.to_string())
}
