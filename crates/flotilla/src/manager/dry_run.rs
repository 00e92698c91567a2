//! `flotilla manager --dry-run`: prints what a take-over would write. It names fields, never their values.

use std::io::{self, Write};

use anyhow::Result;
use flotilla_informer::Difference;
use flotilla_inspect::preview::event_warning;
use flotilla_manifest::field_changes::{self, FieldChange};
use flotilla_runtime::printable;

use super::{
    advice,
    flags::Flags,
    selection::Selection,
    simulation::{Purpose, Simulation},
};
use crate::kubeconfig;

const MOST_FIELDS: usize = 6;

pub(super) async fn run(flags: &Flags, chosen: Selection) -> Result<()> {
    tracing::info!("this is a dry run: the writes and deletions that later lines report are only pretended");
    let config = kubeconfig::load(flags.kubeconfig.as_deref(), flags.context.as_deref()).await?;
    let (limits, is_main) = ((flags.hub_limit(), flags.member_limit()), advice::is_main_manager(flags, &chosen));
    let mut simulation = Simulation::start(config, limits, flags.settings.clone(), chosen, Purpose::TakeOver).await?;
    let settled = simulation.settle().await?;
    let mut report = Report::default();
    for difference in &settled.differences {
        report.add(difference)?;
    }
    report.warnings.extend(settled.unseen_on_members());
    if is_main {
        report.warnings.extend(advice::unserved::warnings(&simulation.cx).await);
    }
    write!(io::stdout(), "{}", printable(&report.text()))?;
    settled.ensure_complete()
}

#[derive(Default)]
struct Report {
    members: Vec<String>,
    hub: Vec<String>,
    status: Vec<String>,
    warnings: Vec<String>,
}

impl Report {
    fn add(&mut self, difference: &Difference) -> Result<()> {
        let (lines, place) = match &difference.member {
            Some(member) => (&mut self.members, format!(" on {member}")),
            None => (&mut self.hub, String::new()),
        };
        match (&difference.before, &difference.after) {
            (_, Some(event)) if event.gvk().kind() == "Event" => self.warnings.extend(event_warning(event)?),
            (None, Some(after)) => lines.push(format!("create {after}{place}")),
            (Some(before), None) => lines.push(format!("delete {before}{place}")),
            (Some(before), Some(after)) if after.is_deleting() && !before.is_deleting() => {
                lines.push(format!("delete {before}{place}"));
            }
            (Some(before), Some(after)) => {
                let changes = field_changes::between(&before.to_value()?, &after.to_value()?);
                let (status, rest): (Vec<_>, Vec<_>) = changes.into_iter().partition(|it| it.is_within("status"));
                lines.extend(fields(rest).map(|fields| format!("update {after}{place}: {fields}")));
                self.status.extend(fields(status).map(|fields| format!("{after}{place}: {fields}")));
            }
            (None, None) => {}
        }
        Ok(())
    }

    fn text(self) -> String {
        let sections = [
            ("Writes to members", self.members),
            ("Writes to the hub, apart from status", self.hub),
            ("Writes to status", self.status),
            ("Warnings", self.warnings),
        ];
        let section = |(title, mut lines): (&str, Vec<String>)| {
            lines.sort_by_key(|line| !line.starts_with("delete "));
            let count = if lines.is_empty() { "none".to_owned() } else { lines.len().to_string() };
            lines.iter().fold(format!("{title}: {count}\n"), |text, line| text + "  " + line + "\n")
        };
        sections.map(section).concat()
    }
}

/// Fields that get a value come first: on a member, those that go are mostly defaults which its server puts back.
fn fields(mut changes: Vec<FieldChange>) -> Option<String> {
    changes.sort_by_key(|change| change.after.is_none());
    let mut named: Vec<_> = changes.iter().take(MOST_FIELDS).map(|change| change.path.clone()).collect();
    if changes.len() > MOST_FIELDS {
        named.push(format!("and {} more", changes.len() - MOST_FIELDS));
    }
    (!named.is_empty()).then(|| named.join(", "))
}
