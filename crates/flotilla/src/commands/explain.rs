//! `flotilla explain`: why an object is where it is, what a policy selects, and what applying files would change.

mod applying;
mod dependencies;
mod matching;
mod placement;
mod policy;
mod preview;
mod spelling;
mod subject;
mod template;

use std::{path::PathBuf, sync::Arc};

use anyhow::{Context, Result, anyhow, bail};
use flotilla_api::{Gvk, ObjectKey, binding::Binding, cluster::Cluster, policy::PropagationPolicy, work::Work};
use flotilla_informer::Object;
use flotilla_runtime::Settings;

use super::{
    diagnosis::Problem,
    hub::{Hub, HubFlags, NamespaceFlags},
    output::{OutputFlags, Style, Tone, exit_for_usage},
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
    let settings = Settings::from_flags(crate::controllers::CONTROLLERS, flags.manager_flag.iter().map(String::as_str))
        .map_err(|error| anyhow!("--manager-flag: {}", error.to_string().lines().next().unwrap_or_default()))?;
    if !flags.files.is_empty() {
        let report = preview::run(flags.hub.config().await?, settings, &flags.files, &flags.namespace).await?;
        return flags.output.print(&report, preview::Report::text);
    }
    let (typed, name) = subject::split(&flags.subject).unwrap_or_else(|error| exit_for_usage(&error));
    let hub = flags.hub.connect().await?;
    let resource = subject::resolve(&hub.server.discovery(), typed)?;
    let key = ObjectKey::new(if resource.namespaced { hub.namespace(&flags.namespace) } else { "" }, name);
    let gvk: &Gvk = &resource.gvk;
    let template = if *gvk == PropagationPolicy::gvk(key.namespace()) {
        let policy = read(&hub, gvk, &key).await?;
        return flags.output.print(&policy::explain(&hub, &settings, &policy).await?, policy::Report::text);
    } else if *gvk == Binding::gvk(key.namespace()) {
        let bound = read(&hub, gvk, &key).await?.decode::<Binding>()?.spec.resource;
        read(&hub, &bound.gvk(), &bound.key()).await?
    } else if [Cluster::GVK, PropagationPolicy::GVK, Work::GVK].iter().any(|own| own.group() == gvk.group()) {
        bail!(
            "explain takes a template, its binding or a propagation policy, and no {}; \
             a template shows its overrides and Works, and `flotilla status` shows clusters",
            gvk.kind()
        );
    } else {
        read(&hub, gvk, &key).await?
    };
    flags.output.print(&template::explain(&hub, &settings, &template).await?, template::Report::text)
}

async fn read(hub: &Hub, gvk: &Gvk, key: &ObjectKey) -> Result<Arc<Object>> {
    let shown = format!("{} {key}", gvk.kind());
    let found = hub.server.get(gvk, key).await.with_context(|| format!("cannot read {shown}"))?;
    found.with_context(|| format!("the hub has no {shown}"))
}

/// The closing lines of an explanation.
fn verdict(problems: &[Problem], style: Style) -> String {
    match problems {
        [] => "\n".to_owned() + &style.line(Tone::Good, "Nothing is wrong."),
        _ => "\n".to_owned() + &problems.iter().map(|problem| problem.text(style)).collect::<String>(),
    }
}
