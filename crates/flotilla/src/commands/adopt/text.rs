//! The plan of an adoption as text.

use flotilla_inspect::{
    adoption::{Adoption, Plan, Replicas},
    preview::MemberChange,
};

use crate::commands::{
    diff::field,
    output::{Node, Style, Tone},
    preview::change_text,
};

pub(super) fn plan(plan: &Plan, unplanned: &[&MemberChange], style: Style) -> String {
    let mut text: String = plan.adoptions.iter().map(|adoption| style.tree(&node(adoption)) + "\n").collect();
    text.extend(plan.left_out.iter().map(|why| style.line(Tone::Plain, &format!("Left out: {why}"))));
    text.extend(plan.notes.iter().map(|note| style.line(Tone::Plain, &format!("Note: {note}"))));
    text.extend(unplanned.iter().map(|change| change_text(change, style)));
    text
}

pub(super) fn clusters(adoption: &Adoption) -> String {
    Vec::from_iter(adoption.differences.keys().map(String::as_str)).join(", ")
}

fn node(adoption: &Adoption) -> Node {
    let Adoption { target, source, policy_name, .. } = adoption;
    let differing = adoption.differences.iter().filter(|(_, fields)| !fields.is_empty()).map(|(cluster, fields)| {
        Node::new(format!("{cluster} differs from {source}")).with(fields.iter().map(|change| Node::new(field(change))))
    });
    let replicas = match &adoption.replicas {
        Replicas::Copied => String::new(),
        Replicas::Retained => ", and leaves the replicas to the members' autoscalers".into(),
        Replicas::Divided(counts) => {
            let shares = Vec::from_iter(counts.values().map(i64::to_string)).join(":");
            format!(", and divides {} replicas as {shares}", counts.values().sum::<i64>())
        }
    };
    let scope = if target.key.namespace().is_empty() { "Cluster" } else { "" };
    let overrides = format!("{scope}OverridePolicy {policy_name} keeps the members' own fields");
    Node::new(format!("{target}, from {source}"))
        .with(differing)
        .with([Node::new(format!(
            "{scope}PropagationPolicy {policy_name} places it on {}{replicas}",
            clusters(adoption)
        ))])
        .with(adoption.has_overrides().then(|| Node::new(overrides)))
        .with(adoption.notes.iter().map(Node::new))
}
