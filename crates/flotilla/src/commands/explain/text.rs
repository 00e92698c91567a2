//! Explanations and previews as text.

use std::collections::BTreeMap;

use flotilla_inspect::{
    NotSeen, Problem, WorkloadState,
    explain::{Autoscaler, Dependency, MemberCopy, ObjectReport, PolicyMatch, PolicyReport, Sharing, TemplateReport},
    preview::{Preview, RolloutPlan, StagePlan},
};

use crate::commands::{
    output::{Node, Style, Tone},
    preview::change_text,
    rollout,
};

pub(super) fn object(report: &ObjectReport, style: Style) -> String {
    match report {
        ObjectReport::Template(report) => template(report, style),
        ObjectReport::Policy(report) => policy(report, style),
        ObjectReport::Rollout(report) => {
            let covered = report.objects.iter().map(|object| Node::new(format!("covers {object}")));
            let tree = Node::new(report.summary.title()).with(covered);
            style.tree(&tree) + "\n" + &rollout::text::progress(report, None, style)
        }
    }
}

fn template(report: &TemplateReport, style: Style) -> String {
    let reasons = |verb: &str, reasons: &BTreeMap<String, String>| -> Vec<_> {
        reasons.iter().map(|(name, why)| Node::new(format!("{name} {verb}: {why}"))).collect()
    };
    let policy = match (&report.policy, report.selected_by) {
        (Some(policy), Some(by)) => format!("Policy: {policy}, which selects it by {by}"),
        (Some(policy), None) => format!("Policy: {policy}"),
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
    let synced = (report.members.len() + report.other_clusters.len() > 0).then(|| {
        let within = if report.limit.is_some() { "within its limit gets the" } else { "gets every" };
        Node::new(format!("Placement: every member {within} Namespace"))
            .with(report.members.iter().map(member_node))
            .with(reasons("is not used", &report.other_clusters))
    });
    let limit = report.limit.as_ref().map(|limit| Node::new(format!("Limit of the namespace: clusters with {limit}")));
    let policy = Node::new(policy).with(reasons("lost", &report.other_policies));
    let dependencies = (!report.dependencies.is_empty())
        .then(|| Node::new("Dependencies").with(report.dependencies.iter().map(dependency_node)));
    let moves = (!report.moves.is_empty()).then(|| Node::new("Moves").with(report.moves.iter().map(Node::new)));
    let rollout = report.rollout.as_ref().map(|rollout| {
        let revisions = format!("stable revision {}, target {}", rollout.stable, rollout.target);
        Node::new(format!("Rollout: {}, {revisions}", rollout.title())).with([Node::new(&rollout.message)])
    });
    let tree = Node::new(&report.template)
        .with([policy])
        .with(limit)
        .with(rollout)
        .with(placement.or(synced))
        .with(moves)
        .with(dependencies);
    let autoscaler =
        |it: &Autoscaler| Node::new(format!("Replicas: {}", it.object)).with(it.findings.iter().map(Node::new));
    let endpoints =
        |it: &Sharing| Node::new(format!("Endpoints: {}", it.object)).with(it.findings.iter().map(Node::new));
    let tree = tree.with(report.autoscalers.iter().map(autoscaler)).with(report.endpoints.as_ref().map(endpoints));
    style.tree(&tree) + &summary(&report.problems, &report.not_seen, style) + &style.not_seen(&report.not_seen)
}

fn member_node(copy: &MemberCopy) -> Node {
    let replicas = match copy.replicas {
        Some(1) => ", 1 replica".to_owned(),
        Some(count) => format!(", {count} replicas"),
        None => String::new(),
    };
    let status: Vec<_> = copy.status.iter().map(|(field, value)| format!("{field}={value}")).collect();
    let revision = copy.revision.map(|revision| format!(", revision {revision}")).unwrap_or_default();
    Node::new(format!("{}{replicas}{revision}: {}", copy.cluster, copy.state))
        .toned(if copy.state.is_problem() { Tone::Bad } else { Tone::Good })
        .with((copy.state == WorkloadState::Healthy && !copy.message.is_empty()).then(|| Node::new(&copy.message)))
        .with((!copy.images.is_empty()).then(|| Node::new(format!("has the image {}", copy.images.join(", ")))))
        .with(copy.overrides.iter().map(|applied| Node::new(format!("overridden by {applied}"))))
        .with(
            copy.pinned_images
                .iter()
                .map(|(path, policy)| Node::new(format!("a new tag in {path} does not reach it: {policy} wins"))),
        )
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
    style.tree(&Node::new(&report.policy).with(report.matches.iter().map(node)))
        + &summary(&report.problems, &report.not_seen, style)
        + &style.not_seen(&report.not_seen)
}

/// The closing lines of an explanation.
pub(super) fn summary(problems: &[Problem], not_seen: &NotSeen, style: Style) -> String {
    match problems {
        [] if !not_seen.is_empty() => {
            "\n".to_owned() + &style.line(Tone::Good, "Nothing is wrong in what you may see.")
        }
        [] => "\n".to_owned() + &style.line(Tone::Good, "Nothing is wrong."),
        _ => "\n".to_owned() + &problems.iter().map(|problem| style.problem(problem)).collect::<String>(),
    }
}

pub(super) fn preview(report: &Preview, style: Style) -> String {
    let mut text: String = report.changes.iter().map(|change| change_text(change, style)).collect();
    if report.changes.is_empty() {
        let seen = if report.notes.is_empty() { "" } else { ", as far as you may see" };
        text += &style.line(Tone::Plain, &format!("Nothing would change on any member{seen}."));
    }
    let unseen = report.unseen.iter().map(|it| format!("not compared with what {} has: {}", it.cluster, it.reason));
    text.extend(unseen.chain(report.notes.clone()).map(|note| style.line(Tone::Plain, &format!("Note: {note}"))));
    text.extend(report.rollouts.iter().map(|rollout| "\n".to_owned() + &style.tree(&plan_node(rollout))));
    report.warnings.iter().fold(text, |text, warning| text + &style.line(Tone::Bad, &format!("Warning: {warning}")))
}

fn plan_node(plan: &RolloutPlan) -> Node {
    if plan.staged.is_empty() {
        return Node::new(format!(
            "{} would start no revision: replicas and credentials are not staged.",
            plan.rollout
        ));
    }
    let stage_node = |stage: &StagePlan| match &stage.batches[..] {
        [] => Node::new(format!("Stage {} is skipped, as nothing changes on a cluster of it", stage.name)),
        batches => Node::new(format!("Stage {}: {}", stage.name, stage.gates.join(", "))).with(
            (1..).zip(batches).map(|(number, clusters)| Node::new(format!("batch {number}: {}", clusters.join(", ")))),
        ),
    };
    let staged = Vec::from_iter(plan.staged.iter().map(String::as_str)).join(", ");
    Node::new(format!("{} would start a revision for {staged}", plan.rollout))
        .with(plan.stages.iter().map(stage_node))
        .with([Node::new(format!("On failure: {:?}", plan.on_failure))])
        .with(plan.notes.iter().map(Node::new))
}
