//! `flotilla adopt`: puts what members already run under the hub's management, and changes none of it.

mod text;

use std::{
    io::{self, Write},
    time::Duration,
};

use anyhow::{Context, Result, ensure};
use flotilla_inspect::{
    adoption::{Plan, Takeover},
    members::get::Query,
    preview::Scope,
};
use flotilla_runtime::flag;
use serde_json::json;

use super::{
    hub::{HubFlags, ManagerFlags, NamespaceFlags},
    members::{ClusterFlags, MemberFlags, types_and_names},
    output::{Format, OutputFlags, exit_for_usage, is_confirmed, say, warn},
    preview,
};

#[derive(clap::Args)]
pub(crate) struct Flags {
    /// What to adopt, as TYPE/NAME..., or as TYPE[,TYPE] with names, --selector or --all
    #[arg(value_name = "TYPE/NAME", required = true)]
    objects: Vec<String>,
    /// Adopt the objects with these labels, as in app=web,tier!=db
    #[arg(short = 'l', long, value_name = "LABELS", value_parser = clap::builder::NonEmptyStringValueParser::new())]
    selector: Option<String>,
    /// Adopt every object of these types in the namespace
    #[arg(long, conflicts_with = "selector")]
    all: bool,
    /// The member whose copies become the templates; else one with the commonest copy
    #[arg(long, value_name = "CLUSTER")]
    from: Option<String>,
    /// Adopt what is shown without asking
    #[arg(short, long)]
    yes: bool,
    /// Go on although autoscalers on members or policies on the hub cannot be read, which may change the copies
    #[arg(long)]
    accept_unseen: bool,
    /// Only show what would be adopted
    #[arg(long, conflicts_with = "yes")]
    dry_run: bool,
    /// Print the templates and policies instead of creating them. Secrets are left out
    #[arg(short, long, value_name = "FORMAT", conflicts_with = "yes")]
    output: Option<Format>,
    /// How long each step waits for the manager; 0 is for ever
    #[arg(long, value_name = "DURATION", default_value = "2m", value_parser = flag::duration)]
    timeout: Duration,
    #[command(flatten)]
    clusters: ClusterFlags,
    #[command(flatten)]
    hub: HubFlags,
    #[command(flatten)]
    namespace: NamespaceFlags,
    #[command(flatten)]
    manager: ManagerFlags,
    #[command(flatten)]
    members: MemberFlags,
}

pub(crate) async fn run(flags: Flags) -> Result<()> {
    let (asked, settings) = (types_and_names(&flags.objects), flags.manager.settings()?);
    if asked.iter().any(|(_, names)| names.is_empty() != (flags.all || flags.selector.is_some())) {
        exit_for_usage("choose the objects in one way: by name, with --selector or with --all");
    }
    let (members, namespace) = flags.members.connect(&flags.hub, &flags.namespace).await?;
    let members = members.verified();
    let chosen = flags.clusters.choose(&members, &namespace).await?;
    let labels = flags.selector.unwrap_or_default();
    let query = |(typed, names)| Query { typed, names, namespace: namespace.clone(), labels: labels.clone() };
    let mut plan =
        Plan::read(&members, &chosen, &Vec::from_iter(asked.into_iter().map(query)), flags.from.as_deref()).await?;
    let documents = plan.try_on_hub(&members.hub).await?;
    let preview = match documents.is_empty() || !plan.obstacles.is_empty() {
        true => None,
        false => {
            let scope = Scope::of(&members, &documents, &namespace).await?;
            Some(preview::of(&members, scope, documents, None, settings).await?)
        }
    };
    let unplanned = preview.as_ref().map(|preview| plan.check(preview)).unwrap_or_default();
    plan.judge_unseen(flags.accept_unseen);

    let shown = OutputFlags::from(None).render(&(), |(), style| text::plan(&plan, &unplanned, style))?;
    match flags.output {
        Some(_) => eprint!("{shown}"),
        None => io::stdout().write_all(shown.as_bytes())?,
    }
    ensure!(plan.obstacles.is_empty(), "nothing was adopted:\n{}", plan.obstacles.join("\n"));
    if let Some(format) = flags.output {
        return print_manifests(&plan, format);
    }
    if plan.adoptions.is_empty() {
        return say("There is nothing to adopt.");
    }
    let seen = if plan.notes.is_empty() { "" } else { ", as far as you may see" };
    say(format!("No field would change on any member and no pod would restart{seen}."))?;
    if flags.dry_run || !(flags.yes || is_confirmed("Adopt these objects?")?) {
        return say("Nothing was adopted. To adopt these objects, run this again with --yes.");
    }
    let takeover = Takeover { members: &members, chosen: &chosen, timeout: flags.timeout };
    for adoption in &plan.adoptions {
        takeover.adopt(adoption).await.with_context(|| format!("stopped at {}", adoption.target))?;
        say(format!("Adopted {} unchanged on {}.", adoption.target, text::clusters(adoption)))?;
    }
    Ok(())
}

fn print_manifests(plan: &Plan, format: Format) -> Result<()> {
    let manifests = plan.adoptions.iter().flat_map(|adoption| adoption.manifests());
    let (secrets, items): (Vec<_>, Vec<_>) = manifests.partition(|manifest| manifest["kind"] == "Secret");
    for secret in secrets {
        warn(&format!(
            "Secret {} is left out; supply it to the hub with the members' values",
            secret["metadata"]["name"]
        ));
    }
    let text = match format {
        Format::Json => format.document(&json!({"apiVersion": "v1", "kind": "List", "items": items}))?,
        Format::Yaml => {
            items.iter().map(|item| Ok(format!("---\n{}", format.document(item)?))).collect::<Result<_>>()?
        }
    };
    Ok(io::stdout().write_all(text.as_bytes())?)
}
