//! `flotilla explain`: why an object is where it is, what a policy selects, and what applying files would change.

mod cluster;
mod text;

use std::path::PathBuf;

use anyhow::Result;
use flotilla_api::{ObjectKey, cluster::Cluster};
use flotilla_inspect::{
    explain,
    preview::{Preview, Scope, check_spelling, unknown_clusters},
};
use flotilla_runtime::Settings;

use super::{
    files,
    hub::{HubFlags, ManagerFlags, NamespaceFlags},
    members::{MemberFlags, subject},
    output::OutputFlags,
    preview,
};
use crate::controllers;

#[derive(clap::Args)]
pub(crate) struct Flags {
    /// A template, a propagation policy, a rollout or a cluster, as TYPE/NAME or TYPE NAME
    #[arg(value_name = "TYPE/NAME", num_args = 1..=2, required_unless_present = "files", conflicts_with = "files")]
    subject: Vec<String>,
    /// Show what applying this file or folder would change on each member, and write nothing; - is standard input
    #[arg(short, long = "filename", value_name = "FILE")]
    files: Vec<PathBuf>,
    #[command(flatten)]
    hub: HubFlags,
    #[command(flatten)]
    namespace: NamespaceFlags,
    #[command(flatten)]
    manager: ManagerFlags,
    #[command(flatten)]
    output: OutputFlags,
    #[command(flatten)]
    members: MemberFlags,
}

pub(crate) async fn run(flags: Flags) -> Result<()> {
    let settings = flags.manager.settings()?;
    if !flags.files.is_empty() {
        return flags.output.print(&preview_files(&flags, settings).await?, text::preview);
    }
    let (typed, name) = subject(&flags.subject);
    let (hub, namespace) = flags.hub.connect_in(&flags.namespace).await?;
    let resource = explain::resolve(&hub.client.discovery(), typed)?;
    let key = ObjectKey::new(if resource.namespaced { &namespace } else { "" }, name);
    if *resource.gvk == Cluster::GVK {
        return flags.output.print(&explain::cluster(&hub, name, &namespace).await?, cluster::text);
    }
    let report = explain::object(&hub, &settings, &resource.gvk, &key).await?;
    flags.output.print(&report, text::object)
}

async fn preview_files(flags: &Flags, settings: Settings) -> Result<Preview> {
    let documents = files::read_all(&flags.files)?;
    check_spelling(&controllers::manifests(), &documents)?;
    let (members, namespace) = flags.members.connect(&flags.hub, &flags.namespace).await?;
    let scope = Scope::of(&members, &documents, &namespace).await?;
    let mistyped = unknown_clusters(&members.hub, &documents).await?;
    let mut preview = preview::of(&members, scope, documents, flags.namespace.given(), settings).await?;
    preview.warnings.splice(..0, mistyped);
    Ok(preview)
}
