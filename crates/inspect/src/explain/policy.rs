//! What a propagation policy selects, and which of those it holds.

use std::collections::BTreeSet;

use anyhow::{Context, Result};
use flotilla_api::{
    binding::Binding,
    cluster::Cluster,
    keys,
    policy::{PropagationPolicy, PropagationSpec, best_rank},
};
use flotilla_detector::{Template, explain as match_template, policy_findings};
use flotilla_informer::{Error, ListOptions, Object};
use flotilla_runtime::Settings;
use serde::Serialize;

use super::matching::{Matching, policy_name, selected_by, warnings};
use crate::commands::{
    cluster_names,
    diagnosis::{self, Problem, State},
    hub::Hub,
    leader::Leader,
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
        "" => ListOptions::all(),
        namespace => ListOptions::all().in_namespace(namespace),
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
    match hub.list::<Cluster>(&Cluster::GVK, &ListOptions::all()).await {
        Ok(clusters) => {
            let joined: Vec<_> = clusters.iter().map(|cluster| cluster.metadata.name.as_str()).collect();
            let PropagationSpec { placement, suspension, .. } = &policy.spec;
            report.problems.extend(cluster_names::in_policy(placement, suspension.as_ref(), &joined));
            report.problems.extend(troubled_templates(hub, object, &scope, &clusters).await);
        }
        Err(error) => report.problems.push(Problem::new(
            format!("cannot tell whether its clusters exist: {error:#}"),
            "get the right to list Clusters",
        )),
    }
    // Events outlive their causes, so what the manager warns of is worked out anew.
    let is_told = |message: &str| message.contains("the hub does not serve");
    let findings = policy_findings(&policy, settings, &hub.server.discovery()).into_iter();
    let findings = findings.filter(|(_, message)| !is_told(message));
    report.problems.extend(findings.map(|(_, message)| Problem::new(message, "mend that field of the policy")));
    if object.is_deleting() || object.label(keys::policy_id(object.namespace())).is_none() {
        let state = if object.is_deleting() { "is being deleted" } else { "has not been taken up by the manager" };
        report.problems.push(Problem::new(format!("it {state}"), State::Pending.remedy()));
        report
            .problems
            .extend(warnings(hub, object, &["InvalidPolicy", "SelectorMatchesNothing", "UnsupportedField"]).await);
    }
    report.problems.splice(..0, Leader::find(hub).await.problem());
    Ok(report)
}

/// Names the templates that the policy holds and that are not healthy everywhere.
async fn troubled_templates(hub: &Hub, policy: &Object, scope: &ListOptions, clusters: &[Cluster]) -> Option<Problem> {
    let label = keys::policy_id(policy.namespace());
    let scope = scope.clone().labelled(label, &policy.label(label)?);
    let mut bindings = Vec::<Binding>::new();
    for gvk in BTreeSet::from([Binding::GVK, Binding::gvk(policy.namespace())]) {
        match hub.list(&gvk, &scope).await {
            Ok(found) => bindings.extend(found),
            Err(error) => {
                let what = format!("cannot tell how its templates are doing: {error:#}");
                return Some(Problem::new(what, "get the right to list bindings"));
            }
        }
    }
    bindings.retain(|binding| {
        let state = |name| diagnosis::state_in(binding, name, clusters.iter().find(|it| it.metadata.name == name)).0;
        diagnosis::scheduling_fault(binding).is_some()
            || binding.spec.expected_clusters().into_iter().any(|name| state(name).is_problem())
    });
    let first = &bindings.first()?.spec.resource;
    let what = format!("{} of its templates need attention, such as {} {}", bindings.len(), first.kind, first.key());
    Some(Problem::new(what, "`flotilla status` lists them, and `flotilla explain` says more about each"))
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
