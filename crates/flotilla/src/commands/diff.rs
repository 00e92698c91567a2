//! `flotilla diff`: how one object differs between the hub and the members.

use std::process::ExitCode;

use anyhow::Result;
use flotilla_api::ObjectKey;
use flotilla_inspect::members::diff::{self, ClusterDiff, CopyState, DiffReport, FieldChange};
use serde_json::Value;

use super::{
    hub::{HubFlags, NamespaceFlags},
    members::{ClusterFlags, MemberFlags, subject},
    output::{Node, OutputFlags, Style, Tone},
};

/// How many characters of a value are shown.
const LONGEST_VALUE: usize = 100;

#[derive(clap::Args)]
pub(crate) struct Flags {
    /// The object, as TYPE/NAME or TYPE NAME
    #[arg(value_name = "TYPE/NAME", num_args = 1..=2, required = true)]
    subject: Vec<String>,
    /// Compare with this member's copy; else with the hub's template, or with the first copy if there is none
    #[arg(long, value_name = "CLUSTER")]
    against: Option<String>,
    /// Exit with 1 if a copy differs or is missing, or a member is not seen
    #[arg(long)]
    exit_code: bool,
    #[command(flatten)]
    clusters: ClusterFlags,
    #[command(flatten)]
    hub: HubFlags,
    #[command(flatten)]
    namespace: NamespaceFlags,
    #[command(flatten)]
    output: OutputFlags,
    #[command(flatten)]
    members: MemberFlags,
}

pub(crate) async fn run(flags: Flags) -> Result<ExitCode> {
    let (typed, name) = subject(&flags.subject);
    let (members, namespace) = flags.members.connect(&flags.hub, &flags.namespace).await?;
    let mut named = flags.clusters.cluster.clone();
    named.extend(flags.against.clone().filter(|_| !flags.clusters.cluster.is_empty()));
    let chosen = members.choose(&named, &namespace).await?;
    let resource = members.resolve(&chosen, typed).await?;
    let key = ObjectKey::new(if resource.namespaced { &namespace } else { "" }, name);
    let report = diff::compare(&members, &chosen, (&resource.gvk, &key), flags.against.as_deref()).await?;
    flags.output.print(&report, text)?;
    Ok(if flags.exit_code && !report.is_same() { ExitCode::FAILURE } else { ExitCode::SUCCESS })
}

fn text(report: &DiffReport, style: Style) -> String {
    let against = report.against.as_deref().unwrap_or("the hub's template");
    let unseen =
        report.unseen.iter().map(|it| Node::new(format!("{}: not seen: {}", it.cluster, it.reason)).toned(Tone::Bad));
    let copies =
        report.clusters.iter().filter(|it| it.cluster != against || it.drift.iter().flatten().next().is_some());
    let tree =
        Node::new(format!("{}, compared with {against}", report.object)).with(copies.map(copy_node)).with(unseen);
    let notes = report.notes.iter().map(|note| style.line(Tone::Plain, &format!("Note: {note}")));
    style.tree(&tree) + &notes.collect::<String>()
}

fn copy_node(ClusterDiff { cluster, state, fields, drift }: &ClusterDiff) -> Node {
    let drift = drift.as_deref().unwrap_or_default();
    let (finding, tone) = match (state, fields.len()) {
        (CopyState::Missing, _) => ("missing, although the hub places it here".to_owned(), Tone::Bad),
        (_, 0) => ("the same".to_owned(), if drift.is_empty() { Tone::Good } else { Tone::Plain }),
        (_, 1) => ("1 field differs".to_owned(), Tone::Plain),
        (_, count) => (format!("{count} fields differ"), Tone::Plain),
    };
    let owner = if *state == CopyState::Unmanaged { " (not managed)" } else { "" };
    let field_node = |change| Node::new(field(change));
    let drift = (!drift.is_empty())
        .then(|| Node::new("differs from what the hub sends").toned(Tone::Bad).with(drift.iter().map(field_node)));
    Node::new(format!("{cluster}{owner}: {finding}")).toned(tone).with(fields.iter().map(field_node)).with(drift)
}

/// Such as `spec.replicas: 5 -> 2`. Long values are cut so that their first difference shows.
pub(super) fn field(FieldChange { path, before, after }: &FieldChange) -> String {
    let [before, after] = [before, after].map(|value| value.as_ref().map_or("(none)".to_owned(), Value::to_string));
    let shared = before.chars().zip(after.chars()).take_while(|(left, right)| left == right).count();
    let is_long = [&before, &after].iter().any(|text| text.chars().count() > LONGEST_VALUE);
    let skipped = if is_long && shared > LONGEST_VALUE / 2 { shared - LONGEST_VALUE / 4 } else { 0 };
    let brief = |text: &str| {
        let mut rest = text.chars().skip(skipped);
        let shown: String = rest.by_ref().take(LONGEST_VALUE).collect();
        format!("{}{shown}{}", if skipped > 0 { "..." } else { "" }, if rest.next().is_some() { "..." } else { "" })
    };
    format!("{path}: {} -> {}", brief(&before), brief(&after))
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn long_values_show_where_they_differ() {
        let value = |middle: &str| Some(format!("{0}{middle}{0}", "é".repeat(500)).into());
        let line = field(&FieldChange { path: "data.a".into(), before: value("old"), after: value("new") });
        assert!(line.contains("éoldé") && line.contains("énewé") && line.chars().count() < 230, "{line}");
    }
}
