//! What a propagation policy selects, and which of those it holds.

use std::collections::BTreeSet;

use anyhow::{Context, Result};
use flotilla_api::{
    binding::Binding,
    cluster::Cluster,
    keys,
    policy::{PropagationPolicy, PropagationSpec},
};
use flotilla_detector::{Template, explain as match_template, policy_findings};
use flotilla_informer::{Error, ListOptions, Object};
use flotilla_runtime::Settings;
use serde::Serialize;

use super::{
    events::warnings,
    matcher::{PolicyMatcher, policy_name, selected_by},
};
use crate::{
    HubReader, NotSeen, Problem, WorkloadState, all_kinds, cluster_names, diagnosis,
    leader::ManagerState,
    not_seen::{self, plural},
    reader::within,
    reported,
};

/// What a propagation policy selects.
#[derive(Serialize)]
pub struct PolicyReport {
    /// Its kind and key.
    pub policy: String,
    /// The templates that its selectors match.
    pub matches: Vec<PolicyMatch>,
    /// What is wrong.
    pub problems: Vec<Problem>,
    /// What the user may not read.
    #[serde(rename = "notSeen", skip_serializing_if = "NotSeen::is_empty")]
    pub not_seen: NotSeen,
}

/// A template that a policy selects.
#[derive(Serialize)]
#[serde(rename_all = "camelCase")]
pub struct PolicyMatch {
    /// Its kind and key.
    pub template: String,
    /// `namespace`, `kind`, `release`, `labels` or `name`.
    pub selected_by: &'static str,
    /// Why the policy does not propagate it; `None` if it does.
    #[serde(rename = "hindrance")]
    pub blocked_reason: Option<String>,
}

pub(super) async fn explain(hub: &HubReader, settings: &Settings, object: &Object) -> Result<PolicyReport> {
    let policy: PropagationPolicy = object.decode()?;
    let selectors = &policy.spec.resource_selectors;
    let scope = within(object.namespace());
    let (mut not_seen, mut has_seen_all) = (NotSeen::default(), true);
    let matcher = PolicyMatcher::read(hub, settings, Some(scope.clone()), &mut not_seen).await?;
    let mut report = PolicyReport { policy: object.to_string(), matches: Vec::new(), problems: Vec::new(), not_seen };
    let named = selectors.iter().filter(|it| !it.spans_kinds()).map(|selector| selector.gvk()).collect();
    let (mut templates, unlisted) = all_kinds::within_reach(hub, settings, &policy, &named).await;
    if !unlisted.is_empty() {
        report.not_seen.note((&all_kinds::some_of(&unlisted), "which of them the policy selects"));
        has_seen_all = false;
    }
    for gvk in named {
        let listed = match hub.client.list(&gvk, &scope).await {
            Err(error @ Error::NotServed(_)) => {
                let remedy = "fix the selector's apiVersion and kind, or install the CRD on the hub";
                report.problems.push(Problem::new(error.to_string(), remedy));
                continue;
            }
            Err(error) if error.is_forbidden() => {
                report.not_seen.note((&plural(&gvk), "which of them the policy selects"));
                has_seen_all = false;
                continue;
            }
            other => other.with_context(|| format!("cannot list each {}", gvk.kind()))?,
        };
        templates.extend(listed);
    }
    for template in &templates {
        let Some(rank) = policy.rank(template.gvk(), &template.metadata()?) else { continue };
        let outcome = match_template(&Template::read(template)?, &matcher.policies, &matcher);
        let loss = outcome.losers.iter().find(|(key, _)| key == object.key()).map(|(_, loss)| loss.to_string());
        let blocked_reason = match (outcome.winner, loss) {
            _ if let Some(holder) = matcher.unseen_holder(template) => Some(format!("{holder} holds it instead")),
            (Some(winner), Some(loss)) => Some(format!("{} holds it instead: {loss}", policy_name(&winner.policy))),
            (Some(winner), None) => winner.blocked_reason.map(|reason| reason.to_string()),
            (None, loss) => loss,
        };
        let (template, selected_by) = (template.to_string(), selected_by(rank));
        report.matches.push(PolicyMatch { template, selected_by, blocked_reason });
    }
    if report.matches.is_empty() && report.problems.is_empty() && has_seen_all {
        report.problems.push(Problem::new("it selects nothing", "check the kinds, names and labels in its selectors"));
    }
    let clusters = report.not_seen.unless_forbidden(hub.clusters().await, not_seen::CLUSTERS)?;
    if let Some(joined) = clusters.as_deref().map(cluster_names::of) {
        let PropagationSpec { placement, suspension, .. } = &policy.spec;
        report.problems.extend(cluster_names::in_policy(placement, suspension.as_ref(), &joined));
    }
    report.problems.extend(unhealthy_templates(hub, object, &scope, clusters.as_deref()).await);
    // Events outlive their causes, so what the manager warns of is computed again.
    let is_reported_above = |message: &str| message.contains("the hub does not serve");
    let findings = policy_findings(&policy, settings, &hub.client.discovery()).into_iter();
    let findings = findings.filter(|(_, message)| !is_reported_above(message));
    report.problems.extend(findings.map(|(_, message)| Problem::new(message, "fix that field of the policy")));
    if object.is_deleting() || object.label(keys::policy_id(object.namespace())).is_none() {
        let state = if object.is_deleting() { "is being deleted" } else { "has not been taken up by the manager" };
        report.problems.push(Problem::new(format!("it {state}"), WorkloadState::Pending.remedy()));
        let computed_above = ["InvalidPolicy", "SelectorMatchesNothing", "UnsupportedField"];
        report.problems.extend(warnings(hub, object, &computed_above).await);
    }
    report.problems.splice(..0, ManagerState::find(hub).await.problem(&mut report.not_seen));
    Ok(report)
}

/// Names the templates that the policy holds and that are not healthy everywhere.
async fn unhealthy_templates(
    hub: &HubReader,
    policy: &Object,
    scope: &ListOptions,
    clusters: Option<&[Cluster]>,
) -> Option<Problem> {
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
        let clusters = reported::clusters(binding, clusters);
        let state = |name| diagnosis::state_in(binding, name, clusters.iter().find(|it| it.metadata.name == name)).0;
        diagnosis::scheduling_fault(binding).is_some()
            || binding.spec.expected_clusters().into_iter().any(|name| state(name).is_problem())
    });
    let first = &bindings.first()?.spec.resource;
    let what = format!("{} of its templates need attention, such as {} {}", bindings.len(), first.kind, first.key());
    Some(Problem::new(what, "`flotilla status` lists them, and `flotilla explain` says more about each"))
}
