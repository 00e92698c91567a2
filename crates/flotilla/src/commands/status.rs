//! `flotilla status`: clusters, then workloads by cluster, problems first.

use std::io::{self, IsTerminal, Write};

use anyhow::Result;
use flotilla_api::LabelSelector;
use flotilla_inspect::status::{self, Filter, StatusReport};

use super::{
    hub::{HubFlags, NamespaceFlags},
    output::{OutputFlags, Style, Tone},
};

const CLEAR_SCREEN: &str = "\x1b[H\x1b[2J";

#[derive(clap::Args)]
pub(crate) struct Flags {
    #[command(flatten)]
    hub: HubFlags,
    #[command(flatten)]
    namespace: NamespaceFlags,
    /// Workloads of all namespaces, and cluster-scoped ones
    #[arg(short = 'A', long)]
    all_namespaces: bool,
    /// Only the clusters and workloads that need attention
    #[arg(long)]
    problems: bool,
    /// Only these clusters; may be repeated
    #[arg(long, value_name = "NAME", value_delimiter = ',')]
    cluster: Vec<String>,
    /// Only the clusters with these labels, such as env=prod
    #[arg(long, value_name = "SELECTOR")]
    cluster_selector: Option<LabelSelector>,
    /// Only the workloads whose templates have these labels, such as app=web
    #[arg(short = 'l', long, value_name = "SELECTOR")]
    selector: Option<LabelSelector>,
    /// Print each cause once, with its remedy, in place of the tables
    #[arg(long)]
    by_cause: bool,
    /// Print again whenever something changes
    #[arg(short, long)]
    watch: bool,
    #[command(flatten)]
    output: OutputFlags,
}

pub(crate) async fn run(flags: Flags) -> Result<()> {
    let (hub, namespace) = flags.hub.connect_in(&flags.namespace).await?;
    let is_confined = flags.all_namespaces && hub.is_confined().await;
    let (namespace, output) = ((is_confined || !flags.all_namespaces).then_some(namespace.as_str()), &flags.output);
    let with_scope = |mut report: StatusReport| {
        if let Some(namespace) = namespace.filter(|_| is_confined) {
            report.not_seen.note_confinement(namespace);
        }
        report
    };
    let Flags { problems, cluster: clusters, cluster_selector, selector, .. } = flags;
    let is_filtered = problems || !clusters.is_empty() || cluster_selector.is_some() || selector.is_some();
    let filter = Filter { problems, clusters, cluster_selector, selector };
    let text = |report: &StatusReport, style: Style| {
        let problems: String = report.problems.iter().map(|problem| style.problem(problem) + "\n").collect();
        let body = if flags.by_cause { causes(report, style) } else { tables(report, is_filtered, style) };
        let limit = namespace.and_then(|namespace| report.limits.get_key_value(namespace));
        let limit =
            limit.map(|(name, selector)| format!("\nThe namespace {name} is limited to clusters with {selector}.\n"));
        problems + &body + &limit.unwrap_or_default() + &style.not_seen(&report.not_seen)
    };
    if !flags.watch {
        return output.print(&with_scope(status::read_filtered(&hub, namespace, &filter).await?), text);
    }
    let before = if output.is_text() && io::stdout().is_terminal() { CLEAR_SCREEN } else { "" };
    let mut shown = String::new();
    let show = |report| {
        let text = output.render(&with_scope(report), text)?;
        if text != shown {
            let gap = if before.is_empty() && output.is_text() && !shown.is_empty() { "\n" } else { "" };
            write!(io::stdout(), "{before}{gap}{text}")?;
            shown = text;
        }
        Ok(())
    };
    status::watch_filtered(&hub, namespace, &filter, show).await
}

fn causes(report: &StatusReport, style: Style) -> String {
    let mut text = String::new();
    for group in &report.causes {
        text += &style.cause(group);
        if !group.remedy.is_empty() {
            text += &style.line(Tone::Plain, &format!("  To do: {}", group.remedy));
        }
    }
    if text.is_empty() { style.line(Tone::Plain, "No workload needs attention.") } else { text }
}

fn tables(report: &StatusReport, is_filtered: bool, style: Style) -> String {
    let tone = |is_problem| if is_problem { Tone::Bad } else { Tone::Plain };
    let or_dash = |text: &str| if text.is_empty() { "-".to_owned() } else { text.to_owned() };
    let clusters = report.clusters.iter().map(|row| {
        let problems: Vec<_> = row.problems.iter().map(|problem| problem.what.as_str()).collect();
        let (ready, nodes) = (if row.ready { "yes" } else { "no" }, format!("{}/{}", row.ready_nodes, row.nodes));
        let labels = Vec::from_iter(row.labels.iter().map(|(key, value)| format!("{key}={value}")));
        let [labels, taints] = [&labels, &row.taints].map(|list| or_dash(&list.join(",")));
        let cells = [row.name.clone(), ready.into(), or_dash(&row.version), nodes, labels, taints, problems.join("; ")];
        (tone(!problems.is_empty()), cells)
    });
    let workloads = report.workloads.iter().map(|row| {
        let name = format!("{}/{}", row.kind.to_lowercase(), row.name);
        let replicas = row.replicas.map_or("-".to_owned(), |count| count.to_string());
        let (cluster, namespace) = (or_dash(&row.cluster), or_dash(&row.namespace));
        let images = or_dash(&row.images.join(","));
        let cells = [cluster, namespace, name, replicas, images, row.state.to_string(), row.message.clone()];
        (tone(row.needs_attention()), cells)
    });
    let clusters = match report.clusters.is_empty() {
        true if is_filtered || report.not_seen.lacks_clusters() => String::new(),
        true => "No clusters; add one with `flotilla join`.\n".to_owned(),
        false => {
            style.table(["CLUSTER", "READY", "VERSION", "NODES", "LABELS", "TAINTS", "PROBLEMS"], clusters.collect())
        }
    };
    let head = ["CLUSTER", "NAMESPACE", "WORKLOAD", "REPLICAS", "IMAGES", "STATE", "MESSAGE"];
    let workloads = match report.workloads.is_empty() {
        true if is_filtered => "No workload passes the filters.\n".to_owned(),
        true => "No workloads here; -A shows all namespaces, and `flotilla explain` why one is missing.\n".to_owned(),
        false => style.table(head, workloads.collect()),
    };
    let shared = report.causes.iter().filter(|group| group.workloads > 1).map(|group| style.cause(group));
    let parts = [shared.collect(), clusters, workloads];
    Vec::from_iter(parts.into_iter().filter(|part| !part.is_empty())).join("\n")
}
