//! `flotilla get`: objects as the members have them, with a cluster column.

use anyhow::{Result, ensure};
use flotilla_inspect::members::get::{self, Item, Listing, Query};

use super::{
    hub::{HubFlags, NamespaceFlags},
    members::{ClusterFlags, MemberFlags, types_and_names},
    output::{Format, OutputFlags, Style, Tone, exit_for_usage},
};

#[derive(clap::Args)]
pub(crate) struct Flags {
    /// What to list, as TYPE[,TYPE] [NAME...] or TYPE/NAME...
    #[arg(value_name = "TYPE", required = true)]
    objects: Vec<String>,
    /// Only objects with these labels, as in app=web,tier!=db
    #[arg(short = 'l', long, value_name = "LABELS", default_value = "", hide_default_value = true)]
    selector: String,
    /// List in every namespace
    #[arg(short = 'A', long)]
    all_namespaces: bool,
    /// Print more columns, or a document with the whole objects. A Secret's values stay hidden
    #[arg(short, long, value_name = "FORMAT")]
    output: Option<Output>,
    #[command(flatten)]
    clusters: ClusterFlags,
    #[command(flatten)]
    hub: HubFlags,
    #[command(flatten)]
    namespace: NamespaceFlags,
    #[command(flatten)]
    members: MemberFlags,
}

#[derive(Clone, Copy, PartialEq, Eq, clap::ValueEnum)]
enum Output {
    Wide,
    Json,
    Yaml,
}

pub(crate) async fn run(flags: Flags) -> Result<()> {
    let asked = types_and_names(&flags.objects);
    if asked.iter().any(|(_, names)| !names.is_empty()) && (flags.all_namespaces || !flags.selector.is_empty()) {
        exit_for_usage("a name cannot be combined with --all-namespaces or --selector");
    }
    let (members, home) = flags.members.connect(&flags.hub, &flags.namespace).await?;
    let namespace = if flags.all_namespaces { String::new() } else { home.clone() };
    let is_confined = flags.all_namespaces && members.hub.is_confined().await;
    let chosen = flags.clusters.choose(&members, if is_confined { &home } else { &namespace }).await?;
    let query = |(typed, names)| Query { typed, names, namespace: namespace.clone(), labels: flags.selector.clone() };
    let queries = Vec::from_iter(asked.into_iter().map(query));
    // Side by side, so that a silent member is waited for once.
    let answers =
        futures::future::join_all(queries.iter().map(|query| get::list(&members, &chosen, query, &home))).await;
    let listings = Vec::from_iter(answers.iter().flatten());
    let names_type = listings.len() > 1 || listings.iter().zip(&queries).any(|(it, query)| it.typed != query.typed);

    let format = match flags.output {
        Some(Output::Json) => Some(Format::Json),
        Some(Output::Yaml) => Some(Format::Yaml),
        Some(Output::Wide) | None => None,
    };
    OutputFlags::from(format).print(&listings, |listings, style| {
        Vec::from_iter(listings.iter().map(|listing| table(listing, &flags, names_type, style))).join("\n")
    })?;
    for (Query { typed, names, .. }, listings) in queries.iter().zip(&answers) {
        ensure!(listings.iter().any(|listing| !listing.answered.is_empty()), "no member has listed {typed}");
        for name in names {
            let is_found = listings.iter().flat_map(|listing| &listing.items).any(|it| it.name == *name);
            ensure!(is_found, "no member that answered has {typed}/{name}");
        }
    }
    Ok(())
}

fn table(listing: &Listing, flags: &Flags, names_type: bool, style: Style) -> String {
    if listing.items.is_empty() && listing.unseen.is_empty() {
        let what = if listing.typed == "all" { "nothing".to_owned() } else { format!("no {}", listing.typed) };
        return style.line(Tone::Plain, &format!("Found {what} on {}.", listing.answered.join(", ")));
    }
    let has_namespaces = flags.all_namespaces && listing.items.iter().any(|item| !item.namespace.is_empty());
    let row = |cluster: &str, namespace: &str, name: String, cells: Vec<String>| {
        let shown = listing.columns.iter().zip(cells).filter(|(it, _)| !it.wide || flags.output == Some(Output::Wide));
        let start = [Some(cluster.to_owned()), has_namespaces.then(|| namespace.to_owned()), Some(name)];
        Vec::from_iter(start.into_iter().flatten().chain(shown.map(|(_, cell)| cell)))
    };
    let item = |Item { cluster, namespace, name, cells, .. }: &Item| {
        let name = if names_type { format!("{}/{name}", listing.typed) } else { name.clone() };
        (Tone::Plain, row(cluster, namespace, name, cells.clone()))
    };
    let unseen =
        listing.unseen.iter().map(|it| (Tone::Bad, vec![it.cluster.clone(), format!("not seen: {}", it.reason)]));
    let mut rows = Vec::from_iter(listing.items.iter().map(item).chain(unseen));
    rows.sort_by(|(_, left), (_, right)| left.first().cmp(&right.first()));
    let headings = listing.columns.iter().map(|column| column.name.to_uppercase()).collect();
    style.columns(row("CLUSTER", "NAMESPACE", "NAME".into(), headings), rows)
}
