//! Explanations and previews as text.

use std::collections::BTreeMap;

use flotilla_inspect::{
    Problem,
    explain::{Dependency, MemberCopy, ObjectReport, PolicyMatch, PolicyReport, TemplateReport},
    field_changes::FieldChange,
    preview::{Action, Preview},
};
use serde_json::Value;

use crate::commands::output::{Node, Style, Tone};

const LONGEST_VALUE: usize = 60;

pub(super) fn object(report: &ObjectReport, style: Style) -> String {
    match report {
        ObjectReport::Template(report) => template(report, style),
        ObjectReport::Policy(report) => policy(report, style),
    }
}

fn template(report: &TemplateReport, style: Style) -> String {
    let reasons = |verb: &str, reasons: &BTreeMap<String, String>| -> Vec<_> {
        reasons.iter().map(|(name, why)| Node::new(format!("{name} {verb}: {why}"))).collect()
    };
    let policy = match (&report.policy, report.selected_by) {
        (Some(policy), Some(by)) => format!("Policy: {policy}, which selects it by {by}"),
        _ => "Policy: none".to_owned(),
    };
    let placement = report.binding.as_ref().map(|binding| {
        let (lag, unused) = match report.policy_change_pending {
            true => (", which lacks the policy's latest change", "is not used by the earlier policy"),
            false => ("", "is not used"),
        };
        Node::new(format!("Placement: {binding}{lag}"))
            .with(report.required_by.iter().map(|parent| Node::new(format!("follows {parent} as a dependency"))))
            .with(report.members.iter().map(member_node))
            .with(reasons(unused, &report.other_clusters))
    });
    let synced = (report.binding.is_none() && !report.members.is_empty()).then(|| {
        Node::new("Placement: every member gets every Namespace").with(report.members.iter().map(member_node))
    });
    let policy = Node::new(policy).with(reasons("lost", &report.other_policies));
    let dependencies = (!report.dependencies.is_empty())
        .then(|| Node::new("Dependencies").with(report.dependencies.iter().map(dependency_node)));
    let tree = Node::new(&report.template).with([policy]).with(placement.or(synced)).with(dependencies);
    style.tree(&tree) + &summary(&report.problems, style)
}

fn member_node(copy: &MemberCopy) -> Node {
    let replicas = match copy.replicas {
        Some(1) => ", 1 replica".to_owned(),
        Some(count) => format!(", {count} replicas"),
        None => String::new(),
    };
    let status: Vec<_> = copy.status.iter().map(|(field, value)| format!("{field}={value}")).collect();
    Node::new(format!("{}{replicas}: {}", copy.cluster, copy.state))
        .toned(if copy.state.is_problem() { Tone::Bad } else { Tone::Good })
        .with(copy.overrides.iter().map(|applied| Node::new(format!("overridden by {applied}"))))
        .with(copy.kept_fields.iter().map(|fields| Node::new(format!("keeps for other writers: {fields}"))))
        .with((!status.is_empty()).then(|| Node::new(format!("reports {}", status.join(" ")))))
}

fn dependency_node(dependency: &Dependency) -> Node {
    let (note, tone) = match dependency.on_hub {
        _ if dependency.out_of_reach => (": outside the namespace", Tone::Bad),
        Some(true) => ("", Tone::Plain),
        Some(false) => (": missing on the hub", Tone::Bad),
        None => (": cannot be read", Tone::Plain),
    };
    Node::new(format!("{}{note}", dependency.object)).toned(tone)
}

fn policy(report: &PolicyReport, style: Style) -> String {
    let node = |found: &PolicyMatch| {
        let outcome = found.blocked_reason.as_deref().unwrap_or("propagated by this policy");
        let tone = if found.blocked_reason.is_none() { Tone::Good } else { Tone::Plain };
        Node::new(format!("{} (by {}): {outcome}", found.template, found.selected_by)).toned(tone)
    };
    style.tree(&Node::new(&report.policy).with(report.matches.iter().map(node))) + &summary(&report.problems, style)
}

/// The closing lines of an explanation.
fn summary(problems: &[Problem], style: Style) -> String {
    match problems {
        [] => "\n".to_owned() + &style.line(Tone::Good, "Nothing is wrong."),
        _ => "\n".to_owned() + &problems.iter().map(|problem| style.problem(problem)).collect::<String>(),
    }
}

pub(super) fn preview(report: &Preview, style: Style) -> String {
    let mut text = String::new();
    for change in &report.changes {
        let action = format!("{:?}", change.action).to_lowercase();
        let held = if change.suspended { " (once dispatching is resumed)" } else { "" };
        let tone = if change.action == Action::Delete { Tone::Bad } else { Tone::Plain };
        text += &style.line(tone, &format!("{action} {} on {}{held}", change.object, change.cluster));
        for FieldChange { path, before, after } in &change.fields {
            text += &style.line(Tone::Plain, &format!("  {path}: {} -> {}", brief(before), brief(after)));
        }
    }
    if report.changes.is_empty() {
        text += &style.line(Tone::Plain, "Nothing would change on any member.");
    }
    report.warnings.iter().fold(text, |text, warning| text + &style.line(Tone::Bad, &format!("Warning: {warning}")))
}

fn brief(value: &Option<Value>) -> String {
    let text = value.as_ref().map_or("(none)".to_owned(), Value::to_string);
    match text.char_indices().nth(LONGEST_VALUE) {
        Some((end, _)) => format!("{}...", &text[..end]),
        None => text,
    }
}
