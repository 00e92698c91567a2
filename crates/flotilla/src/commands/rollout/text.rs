//! Rollouts as text.

use std::collections::BTreeSet;

use flotilla_inspect::rollout::{ClusterProgress, ClusterState, History, Outcome, Overview, RolloutReport};

use crate::commands::output::{Style, Tone};

const MOST_NAMES: usize = 4;

/// What `report` adds to the one shown `before`. It always ends with the sentence.
pub(crate) fn progress(report: &RolloutReport, before: Option<&RolloutReport>, style: Style) -> String {
    let RolloutReport { summary, changes, clusters, warnings, unchecked, .. } = report;
    let mut text = String::new();
    if before.is_none_or(|before| before.unchecked != *unchecked) {
        text += &not_checked(unchecked, style);
    }
    let warnings = warnings.iter().filter(|warning| before.is_none_or(|before| !before.warnings.contains(warning)));
    text.extend(warnings.map(|warning| style.line(Tone::Plain, warning)));
    if !changes.is_empty() && before.is_none_or(|before| before.summary.target != summary.target) {
        text += &style.line(Tone::Plain, &format!("Revision {} of {} changes:", summary.target, summary.title()));
        text.extend(changes.iter().map(|change| style.line(Tone::Plain, &format!("  {change}"))));
    }
    if !clusters.is_empty() && before.is_none_or(|before| before.clusters != *clusters) {
        text += &table(clusters, style);
    }
    match before {
        Some(before) if text.is_empty() && before.summary.message == summary.message => text,
        Some(_) if !text.is_empty() => format!("\n{text}{}", style.line(tone(report.outcome), &summary.message)),
        _ => text + &style.line(tone(report.outcome), &summary.message),
    }
}

fn not_checked(resources: &BTreeSet<String>, style: Style) -> String {
    match Vec::from_iter(resources.iter().map(String::as_str)).join(", ") {
        none if none.is_empty() => none,
        names => style.line(Tone::Plain, &format!("Unchecked, as you may not list them: {names}.")),
    }
}

/// Clusters that stand alike share a row, so that a large fleet fits a screen.
fn table(clusters: &[ClusterProgress], style: Style) -> String {
    let mut groups: Vec<(ClusterProgress, Vec<&str>)> = Vec::new();
    for row in clusters {
        let shared = ClusterProgress { cluster: String::new(), ..row.clone() };
        match groups.iter_mut().find(|(known, _)| *known == shared) {
            Some((_, names)) => names.push(&row.cluster),
            None => groups.push((shared, vec![&row.cluster])),
        }
    }
    let rows = groups.into_iter().map(|(row, names)| {
        let tone = match row.state {
            ClusterState::Failed => Tone::Bad,
            ClusterState::Passed => Tone::Good,
            _ => Tone::Plain,
        };
        let names = match names.split_at_checked(MOST_NAMES) {
            Some((first, rest)) if !rest.is_empty() => format!("{} and {} more", first.join(", "), rest.len()),
            _ => names.join(", "),
        };
        let (state, health) = (format!("{:?}", row.state), or_dash(&row.health.unwrap_or_default()));
        (tone, [or_dash(&row.stage), names, row.revision.to_string(), state, health])
    });
    style.table(["STAGE", "CLUSTERS", "REVISION", "STATE", "LAST REPORT"], rows.collect())
}

pub(crate) fn overview(overview: &Overview, style: Style) -> String {
    let rows = overview.rollouts.iter().map(|RolloutReport { summary, outcome, .. }| {
        let name = format!("{}/{}", summary.kind.to_lowercase(), summary.name);
        let phase = summary.phase.map_or("-".to_owned(), |phase| format!("{phase:?}"));
        let (stable, target) = (summary.stable.to_string(), summary.target.to_string());
        (tone(*outcome), [or_dash(&summary.namespace), name, phase, stable, target, summary.message.clone()])
    });
    let unchecked = overview.rollouts.iter().flat_map(|report| report.unchecked.iter().cloned()).collect();
    let mut text = not_checked(&unchecked, style);
    if !overview.rollouts.is_empty() {
        text += &style.table(["NAMESPACE", "NAME", "PHASE", "STABLE", "TARGET", "MESSAGE"], rows.collect());
    }
    text + &style.line(if overview.safe_to_hand_back == Some(true) { Tone::Good } else { Tone::Bad }, &overview.message)
}

pub(super) fn history(history: &History, style: Style) -> String {
    let mut rows = Vec::new();
    for revision in &history.revisions {
        let record = &revision.record;
        let failure = (!record.failure.is_empty()).then(|| format!("failed: {}", record.failure));
        let mut notes = record.changes.iter().cloned().chain(failure);
        let first = notes.next().unwrap_or_else(|| "-".to_owned());
        let (number, created) = (record.revision.to_string(), record.created.to_string());
        rows.push((Tone::Plain, [number, created, revision.state.to_owned(), first]));
        rows.extend(notes.map(|note| (Tone::Plain, [String::new(), String::new(), String::new(), note])));
    }
    match rows.is_empty() {
        true => style.line(Tone::Plain, "No revision is stored yet."),
        false => style.table(["REVISION", "CREATED", "STATE", "CHANGES"], rows),
    }
}

fn tone(outcome: Outcome) -> Tone {
    match outcome {
        Outcome::Complete => Tone::Good,
        Outcome::Failed => Tone::Bad,
        Outcome::Pending | Outcome::Unconfirmed => Tone::Plain,
    }
}

fn or_dash(text: &str) -> String {
    if text.is_empty() { "-" } else { text }.to_owned()
}
