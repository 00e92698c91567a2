//! `flotilla release-deletions`: lists the held deletions, and lets exactly those go ahead.

use std::io::{self, IsTerminal, Write};

use anyhow::{Context, Result, bail, ensure};
use flotilla_api::{cluster::Cluster, keys, work::Work};
use flotilla_informer::ListOptions;
use serde_json::json;

use super::{
    hub::HubFlags,
    output::{Style, Tone, say},
    remaining::{self, Held},
};

#[derive(clap::Args)]
pub(crate) struct Flags {
    /// The members whose held deletions are meant; else all
    #[arg(value_name = "CLUSTER")]
    clusters: Vec<String>,
    /// Release what is listed without asking
    #[arg(short, long)]
    yes: bool,
    #[command(flatten)]
    hub: HubFlags,
}

pub(crate) async fn run(flags: Flags) -> Result<()> {
    let hub = flags.hub.connect().await?;
    let mut clusters = hub.list::<Cluster>(&Cluster::GVK, &ListOptions::all()).await?;
    if let Some(unknown) = flags.clusters.iter().find(|name| clusters.iter().all(|it| it.metadata.name != **name)) {
        bail!("the hub has no Cluster {unknown:?}");
    }
    clusters.retain(|cluster| flags.clusters.is_empty() || flags.clusters.contains(&cluster.metadata.name));
    let held = remaining::held(&hub, &clusters).await?;
    if held.is_empty() {
        return say("No deletion is held.");
    }
    let rows: Vec<_> = held.iter().flat_map(rows).collect();
    let count = rows.len();
    write!(io::stdout(), "{}", Style::default().table(["CLUSTER", "OBJECT", "WHY"], rows))?;
    if !flags.yes && !is_confirmed(count)? {
        return say("Nothing was released. To delete these objects, run this again with --yes.");
    }
    for Held { work, .. } in &held {
        // The generation ties the release to the state that was listed.
        let annotations = json!({keys::RELEASE_DELETIONS: work.generation().to_string()});
        let patch = json!({"metadata": {"uid": work.uid(), "annotations": annotations}});
        match hub.server.merge_patch_unguarded(&Work::GVK, work.key(), &patch).await {
            // The deletion was called off meanwhile, and another Work may have the name now.
            Err(error) if error.is_not_found() || error.is_conflict() || error.code() == Some(422) => {}
            patched => drop(patched.with_context(|| format!("cannot release {work}"))?),
        }
    }
    say(format!("Released {count} deletions."))
}

fn rows(held: &Held) -> impl Iterator<Item = (Tone, [String; 3])> {
    held.objects.iter().map(|object| (Tone::Plain, [held.cluster.clone(), object.to_string(), held.why.clone()]))
}

fn is_confirmed(count: usize) -> Result<bool> {
    if !io::stdin().is_terminal() {
        return Ok(false);
    }
    eprint!("Delete these {count} objects from their members? [y/N] ");
    let mut answer = String::new();
    ensure!(io::stdin().read_line(&mut answer)? > 0, "there was no answer");
    Ok(matches!(answer.trim().to_lowercase().as_str(), "y" | "yes"))
}
