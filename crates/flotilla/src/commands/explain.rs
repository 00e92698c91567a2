//! `flotilla explain`: why an object is where it is, what a policy selects, and what applying files would change.

mod applying;
mod matching;
mod policy;
mod preview;
mod subject;
mod template;

use std::path::PathBuf;

use anyhow::{Context, Result, anyhow};
use flotilla_api::{ObjectKey, policy::PropagationPolicy};
use flotilla_runtime::Settings;

use super::{
    diagnosis::Problem,
    hub::{HubFlags, NamespaceFlags},
    output::{OutputFlags, Style, Tone},
};

#[derive(clap::Args)]
pub(crate) struct Flags {
    /// A template or a propagation policy, as TYPE/NAME or TYPE NAME
    #[arg(value_name = "TYPE/NAME", num_args = 1..=2, required_unless_present = "files", conflicts_with = "files")]
    subject: Vec<String>,
    /// Show what applying this file or folder would change on each member, and write nothing; - is standard input
    #[arg(short, long = "filename", value_name = "FILE")]
    files: Vec<PathBuf>,
    #[command(flatten)]
    hub: HubFlags,
    #[command(flatten)]
    namespace: NamespaceFlags,
    /// A flag that the manager runs with and that changes the answer, such as --feature-gates=...; may be repeated
    #[arg(long, value_name = "FLAG", allow_hyphen_values = true)]
    manager_flag: Vec<String>,
    #[command(flatten)]
    output: OutputFlags,
}

pub(crate) async fn run(flags: Flags) -> Result<()> {
    let settings = Settings::from_flags(flags.manager_flag.iter().map(String::as_str))
        .map_err(|error| anyhow!("--manager-flag: {}", error.to_string().lines().next().unwrap_or_default()))?;
    if !flags.files.is_empty() {
        let report = preview::run(flags.hub.config().await?, settings, &flags.files, &flags.namespace).await?;
        return flags.output.print(&report, preview::Report::text);
    }
    let hub = flags.hub.connect().await?;
    let (resource, name) = subject::resolve(&hub.server.catalog(), &flags.subject)?;
    let key = ObjectKey::new(if resource.namespaced { hub.namespace(&flags.namespace) } else { "" }, name);
    let shown = format!("{} {key}", resource.gvk.kind());
    let found = hub.server.get(&resource.gvk, &key).await.with_context(|| format!("cannot read {shown}"))?;
    let object = found.with_context(|| format!("the hub has no {shown}"))?;
    if *object.gvk() == PropagationPolicy::gvk(key.namespace()) {
        flags.output.print(&policy::explain(&hub, &settings, &object).await?, policy::Report::text)
    } else {
        flags.output.print(&template::explain(&hub, &settings, &object).await?, template::Report::text)
    }
}

/// The closing lines of an explanation.
fn verdict(problems: &[Problem], style: Style) -> String {
    let entry = |problem: &Problem| {
        style.line(Tone::Bad, &format!("Wrong: {}", problem.what))
            + &style.line(Tone::Plain, &format!("  To do: {}", problem.remedy))
    };
    match problems {
        [] => "\n".to_owned() + &style.line(Tone::Good, "Nothing is wrong."),
        _ => "\n".to_owned() + &problems.iter().map(entry).collect::<String>(),
    }
}
