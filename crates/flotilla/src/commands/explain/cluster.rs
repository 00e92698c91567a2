//! The explanation of a cluster as text.

use flotilla_inspect::explain::{ClusterDetails, ClusterReport};

use super::text::summary;
use crate::commands::output::{Node, Style, Tone};

pub(super) fn text(report: &ClusterReport, style: Style) -> String {
    let counts: Vec<_> = report.workloads.iter().map(|(state, count)| format!("{count} {state}")).collect();
    let scope = report.namespace.as_ref().map(|namespace| format!(" of {namespace}")).unwrap_or_default();
    let counts = if counts.is_empty() { "none".into() } else { counts.join(", ") };
    let tree = Node::new(format!("Cluster {}", report.cluster))
        .with(report.details.iter().flat_map(details))
        .with([Node::new(format!("Workloads{scope}: {counts}"))]);
    let causes: String = report.causes.iter().map(|group| style.cause(group)).collect();
    let problems = match report.problems.is_empty() && !causes.is_empty() {
        true => "\n".to_owned(),
        false => summary(&report.problems, &report.not_seen, style),
    };
    style.tree(&tree) + &problems + &causes + &style.not_seen(&report.not_seen)
}

fn details(details: &ClusterDetails) -> Vec<Node> {
    let row = &details.row;
    let listed =
        |name: &str, items: &[String]| (!items.is_empty()).then(|| Node::new(format!("{name}: {}", items.join(", "))));
    let (state, tone) = if row.ready { ("Ready", Tone::Good) } else { ("Not ready", Tone::Bad) };
    let version = if row.version.is_empty() { String::new() } else { format!(", Kubernetes {}", row.version) };
    let conditions = details.conditions.iter().map(|it| {
        Node::new(format!("{} is {} since {}: {}", it.type_, it.status.as_str(), it.last_transition_time, it.message))
    });
    let health = Node::new(format!("{state}: {} member{version}", details.mode)).toned(tone).with(conditions);
    let places = [("provider", &details.provider), ("region", &row.region), ("zones", &details.zones.join(" "))];
    let places = places.iter().filter(|(_, value)| !value.is_empty()).map(|(name, value)| format!("{name} {value}"));
    let resources = details.allocatable.iter().map(|(name, offered)| {
        let requested = details.allocated.get(name).map_or("0".to_owned(), ToString::to_string);
        Node::new(format!("{name}: {requested} of {offered} requested"))
    });
    let nodes = [
        Some(health),
        listed("Location", &Vec::from_iter(places)),
        listed("Labels", &Vec::from_iter(row.labels.iter().map(|(key, value)| format!("{key}={value}")))),
        listed("ClusterProfile", details.profile.as_slice()),
        listed("Taints", &row.taints),
        Some(Node::new(format!("Nodes: {} of {} ready", row.ready_nodes, row.nodes)).with(resources)),
        listed("Outside the limit of the namespaces", &details.excluded_namespaces),
    ];
    nodes.into_iter().flatten().collect()
}
