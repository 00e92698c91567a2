//! `flotilla status`: clusters, then workloads by cluster, problems first.

use std::io::{self, IsTerminal, Write};

use anyhow::Result;
use flotilla_inspect::status::{self, StatusReport};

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
    /// Print again whenever something changes
    #[arg(short, long)]
    watch: bool,
    #[command(flatten)]
    output: OutputFlags,
}

pub(crate) async fn run(flags: Flags) -> Result<()> {
    let (hub, namespace) = flags.hub.connect_in(&flags.namespace).await?;
    let (namespace, output) = ((!flags.all_namespaces).then_some(namespace.as_str()), &flags.output);
    if !flags.watch {
        return output.print(&status::read(&hub, namespace).await?, text);
    }
    let before = if output.is_text() && io::stdout().is_terminal() { CLEAR_SCREEN } else { "" };
    let mut shown = String::new();
    let show = |report| {
        let text = output.render(&report, text)?;
        if text != shown {
            let gap = if before.is_empty() && output.is_text() && !shown.is_empty() { "\n" } else { "" };
            write!(io::stdout(), "{before}{gap}{text}")?;
            shown = text;
        }
        Ok(())
    };
    status::watch(&hub, namespace, show).await
}

fn text(report: &StatusReport, style: Style) -> String {
    let tone = |is_problem| if is_problem { Tone::Bad } else { Tone::Plain };
    let or_dash = |text: &str| if text.is_empty() { "-".to_owned() } else { text.to_owned() };
    let clusters = report.clusters.iter().map(|row| {
        let problems: Vec<_> = row.problems.iter().map(|problem| problem.what.as_str()).collect();
        let (ready, nodes) = (if row.ready { "yes" } else { "no" }, format!("{}/{}", row.ready_nodes, row.nodes));
        let cells = [row.name.clone(), ready.into(), or_dash(&row.version), nodes, problems.join("; ")];
        (tone(!problems.is_empty()), cells)
    });
    let workloads = report.workloads.iter().map(|row| {
        let name = format!("{}/{}", row.kind.to_lowercase(), row.name);
        let replicas = row.replicas.map_or("-".to_owned(), |count| count.to_string());
        let (cluster, namespace) = (or_dash(&row.cluster), or_dash(&row.namespace));
        let cells = [cluster, namespace, name, replicas, row.state.to_string(), row.message.clone()];
        (tone(row.needs_attention()), cells)
    });
    let clusters = match report.clusters.is_empty() {
        true => "No clusters; add one with `flotilla join`.\n".to_owned(),
        false => style.table(["CLUSTER", "READY", "VERSION", "NODES", "PROBLEMS"], clusters.collect()),
    };
    let workloads = match report.workloads.is_empty() {
        true => "No workloads here; -A shows all namespaces, and `flotilla explain` why one is missing.\n".to_owned(),
        false => style.table(["CLUSTER", "NAMESPACE", "WORKLOAD", "REPLICAS", "STATE", "MESSAGE"], workloads.collect()),
    };
    let problems: String = report.problems.iter().map(|problem| style.problem(problem) + "\n").collect();
    format!("{problems}{clusters}\n{workloads}")
}
