//! `flotilla explain`: why an object is where it is, what a policy selects, and what applying files would change.

mod text;

use std::path::PathBuf;

use anyhow::{Result, anyhow};
use flotilla_api::ObjectKey;
use flotilla_informer::RateLimit;
use flotilla_inspect::{
    explain::{self, ObjectReport},
    preview::{self, Preview},
};
use flotilla_runtime::{Settings, printable};

use super::{
    files,
    hub::{HubFlags, NamespaceFlags},
    output::{OutputFlags, exit_for_usage},
};
use crate::manager::{Selection, Simulation, Webhook};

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
    let settings = Settings::from_flags(crate::controllers::CONTROLLERS, flags.manager_flag.iter().map(String::as_str))
        .map_err(|error| anyhow!("--manager-flag: {}", error.to_string().lines().next().unwrap_or_default()))?;
    if !flags.files.is_empty() {
        return flags.output.print(&preview_files(&flags, settings).await?, text::preview);
    }
    let (typed, name) = match &flags.subject[..] {
        [typed, name] => (typed.as_str(), name.as_str()),
        [both] if let Some(parts) = both.split_once('/') => parts,
        _ => exit_for_usage("name an object as TYPE/NAME, such as deployment/web"),
    };
    let (hub, namespace) = flags.hub.connect_in(&flags.namespace).await?;
    let resource = explain::resolve(&hub.client.discovery(), typed)?;
    let key = ObjectKey::new(if resource.namespaced { &namespace } else { "" }, name);
    let report = explain::object(&hub, &settings, &resource.gvk, &key).await?;
    if let ObjectReport::Template(template) = &report
        && let Some(error) = &template.works_error
    {
        eprintln!("warning: overrides are not shown: {}", printable(error));
    }
    flags.output.print(&report, text::object)
}

/// Applies the files in a dry run of the real controllers.
async fn preview_files(flags: &Flags, settings: Settings) -> Result<Preview> {
    let config = flags.hub.config().await?;
    let documents = files::read_all(&flags.files)?;
    preview::check_spelling(&documents)?;
    let fallback = config.default_namespace.clone();
    let limits = (RateLimit::NONE, RateLimit::NONE);
    let mut simulation =
        Simulation::start(config, limits, settings, Selection::up_to_works(&documents), Webhook::Imitated).await?;
    // Writes that are due anyway are not caused by the files.
    simulation.settle().await?.ensure_complete()?;
    let mut changed = false;
    for document in documents {
        changed |= preview::apply(&simulation.cx.hub, document, flags.namespace.given(), &fallback).await?;
    }
    if !changed {
        return Ok(Preview::default());
    }
    let settled = simulation.settle().await?;
    settled.ensure_complete()?;
    Preview::of(&settled.differences)
}
