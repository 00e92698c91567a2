//! What a propagation policy selects, and which of those it holds.

use std::collections::BTreeSet;

use anyhow::{Context, Result};
use flotilla_api::{
    cluster::Cluster,
    policy::{PropagationPolicy, best_rank},
};
use flotilla_detector::{Template, explain as match_template};
use flotilla_informer::{Error, Object, Scope};
use flotilla_runtime::Settings;
use serde::Serialize;

use super::matching::{Matching, policy_name, selected_by, warnings};
use crate::commands::{
    diagnosis::Problem,
    hub::Hub,
    output::{Node, Style, Tone},
};

#[derive(Serialize)]
pub(super) struct Report {
    policy: String,
    matches: Vec<Match>,
    problems: Vec<Problem>,
}

#[derive(Serialize)]
#[serde(rename_all = "camelCase")]
struct Match {
    template: String,
    selected_by: &'static str,
    /// Why the policy does not propagate it; `None` if it does.
    hindrance: Option<String>,
}

pub(super) async fn explain(hub: &Hub, settings: &Settings, object: &Object) -> Result<Report> {
    let policy: PropagationPolicy = object.decode()?;
    let selectors = &policy.spec.resource_selectors;
    let scope = match object.namespace() {
        "" => Scope::all(),
        namespace => Scope::all().in_namespace(namespace),
    };
    let matching = Matching::read(hub, settings, Some(scope.clone())).await?;
    let mut report = Report { policy: object.to_string(), matches: Vec::new(), problems: Vec::new() };
    for gvk in selectors.iter().map(|selector| selector.gvk()).collect::<BTreeSet<_>>() {
        let templates = match hub.server.list(&gvk, &scope).await {
            Err(error @ Error::NotServed(_)) => {
                let remedy = "mend the selector's apiVersion and kind, or install the CRD on the hub";
                report.problems.push(Problem::new(error.to_string(), remedy));
                continue;
            }
            other => other.with_context(|| format!("cannot list each {}", gvk.kind()))?,
        };
        let reachable = |template: &&std::sync::Arc<Object>| ["", template.namespace()].contains(&object.namespace());
        for template in templates.iter().filter(reachable) {
            let Some(rank) = best_rank(selectors, &gvk, template.key(), |key| template.label(key)) else { continue };
            let outcome = match_template(&Template::read(template)?, &matching.policies, &matching);
            let loss = outcome.losers.iter().find(|(key, _)| key == object.key()).map(|(_, loss)| loss.to_string());
            let hindrance = match (outcome.winner, loss) {
                (Some(winner), Some(loss)) => Some(format!("{} holds it instead: {loss}", policy_name(&winner.policy))),
                (Some(winner), None) => winner.obstacle.map(|obstacle| obstacle.to_string()),
                (None, loss) => loss,
            };
            report.matches.push(Match { template: template.to_string(), selected_by: selected_by(rank), hindrance });
        }
    }
    if report.matches.is_empty() && report.problems.is_empty() {
        report.problems.push(Problem::new("it selects nothing", "check the kinds, names and labels in its selectors"));
    }
    // The author of a policy need not have the right to list Clusters.
    if let Ok(clusters) = hub.server.list(&Cluster::GVK, &Scope::all()).await {
        report.problems.extend(super::placement::unknown_clusters(&policy.spec.placement, &clusters));
    }
    report.problems.extend(warnings(hub, object, &[]).await);
    Ok(report)
}

impl Report {
    pub(super) fn text(&self, style: Style) -> String {
        let node = |found: &Match| {
            let outcome = found.hindrance.as_deref().unwrap_or("propagated by this policy");
            let tone = if found.hindrance.is_none() { Tone::Good } else { Tone::Plain };
            Node::new(format!("{} (by {}): {outcome}", found.template, found.selected_by)).toned(tone)
        };
        style.tree(&Node::new(&self.policy).with(self.matches.iter().map(node)))
            + &super::verdict(&self.problems, style)
    }
}
