//! `flotilla check-hand-back`: lists the objects on members that Karmada's manager would change.

use std::process::ExitCode;

use anyhow::Result;
use flotilla_inspect::hand_back::{self, HandBackReport, Risk};

use super::{
    hub::{HubFlags, ManagerFlags},
    output::{OutputFlags, Style, Tone},
    rollout,
};

#[derive(clap::Args)]
pub(crate) struct Flags {
    #[command(flatten)]
    hub: HubFlags,
    #[command(flatten)]
    manager: ManagerFlags,
    #[command(flatten)]
    output: OutputFlags,
}

pub(crate) async fn run(flags: Flags) -> Result<ExitCode> {
    let report = hand_back::check(&flags.hub.connect().await?, &flags.manager.settings()?).await?;
    let printed = flags.output.print(&report, text);
    if report.rollouts.safe_to_hand_back == Some(false) {
        return Ok(ExitCode::FAILURE);
    }
    printed.map(|()| ExitCode::SUCCESS)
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
    let has_none = report.rollouts.rollouts.is_empty() && report.rollouts.safe_to_hand_back.is_some();
    let rollouts = (!has_none).then(|| "\n".to_owned() + &rollout::text::overview(&report.rollouts, style));
    [table].into_iter().chain(families).chain(rollouts).collect()
}
