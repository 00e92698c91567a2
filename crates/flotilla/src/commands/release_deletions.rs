//! `flotilla release-deletions`: lists the held deletions, and lets exactly those go ahead.

use std::io::{self, Write};

use anyhow::Result;
use flotilla_inspect::held_deletions::{self, HeldDeletion};

use super::{
    hub::HubFlags,
    output::{Style, Tone, is_confirmed, say},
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
    let held = held_deletions::list(&hub, &flags.clusters).await?;
    if held.is_empty() {
        return say("No deletion is held.");
    }
    let rows: Vec<_> = held.iter().flat_map(rows).collect();
    let count = rows.len();
    write!(io::stdout(), "{}", Style::default().table(["CLUSTER", "OBJECT", "WHY"], rows))?;
    if !flags.yes && !is_confirmed(&format!("Delete these {count} objects from their members?"))? {
        return say("Nothing was released. To delete these objects, run this again with --yes.");
    }
    for deletion in &held {
        deletion.release(&hub).await?;
    }
    say(format!("Released {count} deletions."))
}

fn rows(held: &HeldDeletion) -> impl Iterator<Item = (Tone, [String; 3])> {
    held.objects.iter().map(|object| (Tone::Plain, [held.cluster.clone(), object.to_string(), held.why.clone()]))
}
