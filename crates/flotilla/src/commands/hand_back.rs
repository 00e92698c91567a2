//! `flotilla check-hand-back`: lists the objects on members that Karmada's manager would change.

use anyhow::Result;
use flotilla_inspect::hand_back::{self, HandBackReport, Risk};

use super::{
    hub::HubFlags,
    output::{OutputFlags, Style, Tone},
};

#[derive(clap::Args)]
pub(crate) struct Flags {
    #[command(flatten)]
    hub: HubFlags,
    #[command(flatten)]
    output: OutputFlags,
}

pub(crate) async fn run(flags: Flags) -> Result<()> {
    flags.output.print(&hand_back::check(&flags.hub.connect().await?).await?, text)
}

fn text(report: &HandBackReport, style: Style) -> String {
    let row = |it: &Risk| (Tone::Plain, [it.cluster.clone(), it.object.clone(), it.risk.clone()]);
    let table = match &report.at_risk[..] {
        [] => style.line(Tone::Good, "No object would lose a field or a node port."),
        risks => style.table(["CLUSTER", "OBJECT", "RISK"], risks.iter().map(row).collect()),
    };
    let families = report.own_ip_families.iter().map(|(cluster, services)| {
        let count = services.len();
        let note = format!("If {cluster} has other IP families than the hub, it would refuse {count} Service(s).");
        style.line(Tone::Plain, &note)
    });
    [table].into_iter().chain(families).collect()
}
