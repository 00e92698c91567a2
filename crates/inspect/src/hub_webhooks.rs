//! Admission webhooks that the hub calls although they are meant for members, and its own that it does not call.

use std::time::Duration;

use flotilla_api::{Gvk, ObjectKey, ObjectMeta, services::SERVICE};
use flotilla_informer::{ListOptions, Object};
use k8s_openapi::api::admissionregistration::v1::ValidatingWebhook;
use serde::Deserialize;
use tokio::sync::OnceCell;

use crate::{HubReader, NotSeen, Problem, all_kinds::some_of};

/// Each kind of configuration, with the admission plugin that obeys it.
static KINDS: [(Gvk, &str); 2] = [
    (Gvk::fixed("admissionregistration.k8s.io/v1", "MutatingWebhookConfiguration"), "MutatingAdmissionWebhook"),
    (Gvk::fixed("admissionregistration.k8s.io/v1", "ValidatingWebhookConfiguration"), "ValidatingAdmissionWebhook"),
];
/// Has a series for each plugin that has seen a write. An API server writes its own Lease every few seconds.
const PLUGIN_METRIC: &str = "apiserver_admission_controller_admission_duration_seconds_count{";
const METRICS_DEADLINE: Duration = Duration::from_secs(5);

/// Mutating webhooks have all the fields that are read here, too.
#[derive(Deserialize)]
struct Configuration {
    metadata: ObjectMeta,
    webhooks: Option<Vec<ValidatingWebhook>>,
}

/// The problems of all webhook configurations that can be read.
pub(crate) async fn problems(hub: &HubReader, not_seen: &mut NotSeen) -> Vec<Problem> {
    let (mut problems, metrics) = (Vec::new(), OnceCell::new());
    for (gvk, _) in &KINDS {
        let listed = hub.list_raw(gvk, &ListOptions::all()).await;
        for object in not_seen.unless_failed(listed, ("Webhook configurations", "their problems")).unwrap_or_default() {
            problems.extend(check(hub, &object, &metrics).await);
        }
    }
    if metrics.get().is_some_and(|metrics| !String::from_utf8_lossy(metrics).contains(PLUGIN_METRIC)) {
        not_seen.note(("The hub's metrics", "whether it calls admission webhooks"));
    }
    problems
}

/// The problem of `object`, if it is a webhook configuration and has one.
pub(crate) async fn problem_of(hub: &HubReader, object: &Object) -> Option<Problem> {
    check(hub, object, &OnceCell::new()).await
}

/// The hub's `metrics` are long, so they are read only when needed.
async fn check(hub: &HubReader, object: &Object, metrics: &OnceCell<Vec<u8>>) -> Option<Problem> {
    let (_, plugin) = KINDS.iter().find(|(gvk, _)| gvk == object.gvk())?;
    let configuration: Configuration = object.decode().ok()?;
    // Karmada's hubs always have their own, and do not work without calling them.
    configuration.active().find(|webhook| !webhook.name.ends_with(".karmada.io"))?;
    let read = || async { hub.client.probe("/metrics", METRICS_DEADLINE).await.unwrap_or_default().1 };
    let is_called = runs(plugin, &String::from_utf8_lossy(metrics.get_or_init(read).await));
    match is_for_members(hub, &configuration).await {
        true => misdirected(object, &configuration, is_called),
        false => (is_called == Some(false)).then(|| idle(object)),
    }
}

/// Whether a policy sends the configuration, or a Service that it calls.
async fn is_for_members(hub: &HubReader, configuration: &Configuration) -> bool {
    if configuration.metadata.claiming_policy().is_some() {
        return true;
    }
    let Some(service) = configuration.active().find_map(|it| it.client_config.service.as_ref()) else { return false };
    let service = hub.get_raw(&SERVICE, &ObjectKey::new(&service.namespace, &service.name)).await;
    let metadata = service.ok().flatten().and_then(|service| service.metadata::<ObjectMeta>().ok());
    metadata.is_some_and(|metadata| metadata.claiming_policy().is_some())
}

/// Whether the API server with these `metrics` runs an admission plugin, if they tell.
fn runs(plugin: &str, metrics: &str) -> Option<bool> {
    let mut series = metrics.lines().filter(|line| line.starts_with(PLUGIN_METRIC)).peekable();
    series.peek()?;
    let label = format!("name=\"{plugin}\"");
    Some(series.any(|line| line.contains(&label)))
}

impl Configuration {
    /// The webhooks that no match condition switches off.
    fn active(&self) -> impl Iterator<Item = &ValidatingWebhook> {
        let is_off = |it: &ValidatingWebhook| it.match_conditions.iter().flatten().any(|it| it.expression == "false");
        self.webhooks.iter().flatten().filter(move |webhook| !is_off(webhook))
    }
}

fn misdirected(object: &Object, configuration: &Configuration, is_called: Option<bool>) -> Option<Problem> {
    let blocking = configuration
        .active()
        .filter(|it| it.client_config.service.is_some() && it.failure_policy.as_deref() != Some("Ignore"));
    let rules = blocking.flat_map(|webhook| webhook.rules.iter().flatten());
    let mut resources = Vec::new();
    for rule in rules {
        for group in rule.api_groups.iter().flatten() {
            let dot = if group.is_empty() { "" } else { "." };
            resources.extend(rule.resources.iter().flatten().map(|resource| format!("{resource}{dot}{group}")));
        }
    }
    if resources.is_empty() || is_called == Some(false) {
        return None;
    }
    let resources = some_of(&resources);
    let what = match is_called {
        Some(_) => {
            format!("the hub obeys {object}, whose pods run only on members, so it refuses writes of {resources}")
        }
        None => format!(
            "{object} is meant for members; if the hub calls webhooks, which its /metrics would tell, it refuses \
             writes of {resources}"
        ),
    };
    let remedy = "if the hub needs no webhook, add MutatingAdmissionWebhook and ValidatingAdmissionWebhook to its API \
                  server's --disable-admission-plugins; otherwise, as with Karmada, give this webhook the match \
                  condition \"false\" and remove that by an override, as docs/helm.md shows";
    Some(Problem::new(what, remedy))
}

fn idle(object: &Object) -> Problem {
    Problem::new(
        format!("{object} has no effect: the hub calls no admission webhooks, and no policy sends it"),
        "select it in a ClusterPropagationPolicy; if it is meant for the hub, set the chart's hub.admissionWebhooks, \
         or enable the two admission plugins for webhooks",
    )
}

#[cfg(test)]
mod tests {
    use serde_json::{Value, json};

    use super::*;

    #[test]
    fn only_a_webhook_that_would_block_the_hub_is_reported() {
        let what = |more: Value, is_called| {
            let rule = json!({"apiGroups": ["networking.k8s.io"], "resources": ["ingresses"]});
            let mut webhook = json!({"name": "a.b.c", "sideEffects": "None", "admissionReviewVersions": ["v1"],
                "rules": [rule], "clientConfig": {"service": {"namespace": "a", "name": "b"}}});
            json_patch::merge(&mut webhook, &more);
            let gvk = &KINDS[1].0;
            let value = json!({"apiVersion": gvk.api_version(), "kind": gvk.kind(), "metadata": {"name": "nginx"},
                "webhooks": [webhook]});
            let object = Object::from_value(&value).unwrap();
            misdirected(&object, &object.decode().unwrap(), is_called).map(|problem| problem.what)
        };
        assert!(what(json!({}), Some(true)).unwrap().ends_with("so it refuses writes of ingresses.networking.k8s.io"));
        assert!(what(json!({}), None).unwrap().contains("if the hub calls webhooks"));
        assert_eq!(what(json!({}), Some(false)), None);
        for harmless in [
            json!({"failurePolicy": "Ignore"}),
            json!({"matchConditions": [{"name": "off", "expression": "false"}]}),
            json!({"clientConfig": {"service": null, "url": "https://webhook.example"}}),
        ] {
            assert_eq!(what(harmless, Some(true)), None);
        }
    }

    #[test]
    fn metrics_without_any_plugin_tell_nothing() {
        let metrics = format!("{PLUGIN_METRIC}name=\"ValidatingAdmissionPolicy\",operation=\"CREATE\"}} 1\n");
        assert_eq!(runs("ValidatingAdmissionPolicy", &metrics), Some(true));
        assert_eq!(runs("ValidatingAdmissionWebhook", &metrics), Some(false));
        assert_eq!(runs("ValidatingAdmissionWebhook", ""), None);
    }
}
