//! Finds the containers whose logs are asked for on one member.

use anyhow::{Context, Result, bail, ensure};
use flotilla_api::{LabelSelector, ObjectKey};
use flotilla_informer::Client;
use flotilla_manifest::metadata;
use serde::Deserialize;
use serde_json::{Value, json};

use super::Query;
use crate::members::{get, resolve};

pub(super) struct Container {
    /// Tells it from its namesake in a pod that was replaced.
    pub(super) id: String,
    pub(super) pod: ObjectKey,
    pub(super) name: String,
    /// How often it has been restarted.
    pub(super) run: i64,
    pub(super) is_running: bool,
    /// Whether it runs or has run.
    pub(super) has_log: bool,
    /// Why it does not run yet.
    pub(super) waiting: Option<String>,
}

pub(super) async fn containers(member: &Client, query: &Query) -> Result<Vec<Container>> {
    let mut asked =
        get::Query { namespace: query.namespace.clone(), labels: query.labels.clone(), ..get::Query::default() };
    let pods = resolve(member, "pod.v1.").await?;
    if let Some((typed, name)) = &query.subject {
        let resource = resolve(member, typed).await?;
        if resource.gvk == pods.gvk {
            asked.names.push(name.clone());
        } else {
            let key = ObjectKey::new(if resource.namespaced { &query.namespace } else { "" }, name);
            let Some(subject) = member.get(&resource.gvk, &key).await? else { return Ok(Vec::new()) };
            let selector = selector_of(&subject.to_value()?).with_context(|| format!("{subject} selects no pods"))?;
            asked.labels = if asked.labels.is_empty() { selector } else { format!("{selector},{}", asked.labels) };
        }
    }
    let pods = get::table(member, &pods, &asked).await?.rows;
    let found = Vec::from_iter(pods.iter().flat_map(|pod| of_pod(&pod.object, query.container.as_deref())));
    if let Some(name) = query.container.as_ref().filter(|_| found.is_empty() && !pods.is_empty()) {
        bail!("no pod has a container {name:?}");
    }
    Ok(found)
}

/// The object's `spec.selector` as kubectl would take it. Only valid labels pass, so none is read as syntax.
fn selector_of(object: &Value) -> Result<String> {
    let selector = &object["spec"]["selector"];
    let is_plain = selector.as_object().is_some_and(|labels| labels.values().all(Value::is_string));
    let selector = if is_plain { &json!({"matchLabels": selector}) } else { selector };
    let selector = LabelSelector::deserialize(selector).unwrap_or_default();
    selector.validate()?;
    let text = selector.to_string();
    ensure!(!text.is_empty(), "it has no spec.selector; name the pods' labels with --selector");
    Ok(text)
}

/// Without a name: the pod's containers, its sidecars, and the init containers that have started and not succeeded.
fn of_pod(pod: &Value, wanted: Option<&str>) -> Vec<Container> {
    let list = |list: &Value| list.as_array().cloned().unwrap_or_default();
    let mut found = Vec::new();
    for (specs, statuses) in [("initContainers", "initContainerStatuses"), ("containers", "containerStatuses")] {
        for spec in list(&pod["spec"][specs]) {
            let status = list(&pod["status"][statuses]).into_iter().find(|it| it["name"] == spec["name"]);
            let (status, name) = (status.unwrap_or_default(), spec["name"].as_str().unwrap_or_default());
            let (state, is_running) = (&status["state"], status["state"]["running"].is_object());
            let has_log =
                is_running || state["terminated"].is_object() || status["lastState"]["terminated"].is_object();
            let is_of_interest = specs == "containers" || (has_log && state["terminated"]["exitCode"] != 0);
            if wanted.map_or(is_of_interest, |wanted| wanted == name) {
                let reason = state["waiting"]["reason"].as_str().or(pod["status"]["phase"].as_str());
                found.push(Container {
                    id: format!("{}/{name}", metadata::text(pod, "uid").unwrap_or_default()),
                    pod: metadata::key(pod),
                    name: name.to_owned(),
                    run: status["restartCount"].as_i64().unwrap_or_default(),
                    is_running,
                    has_log,
                    waiting: (!is_running).then(|| reason.unwrap_or("Pending").to_owned()),
                });
            }
        }
    }
    found
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn selectors_become_text_only_if_they_are_valid() {
        let text = |selector: Value| selector_of(&json!({"spec": {"selector": selector}})).ok();
        let tests =
            json!([{"key": "b", "operator": "NotIn", "values": ["1", "2"]}, {"key": "c", "operator": "DoesNotExist"}]);
        assert_eq!(
            text(json!({"matchLabels": {"a": "x"}, "matchExpressions": tests})).unwrap(),
            "a=x,b notin (1,2),!c"
        );
        assert_eq!(text(json!({"a": "x"})).unwrap(), "a=x");
        assert_eq!([json!({"a": "x,b"}), json!({}), json!(null)].map(text), [None, None, None]);
    }

    #[test]
    fn an_init_container_shows_until_it_has_succeeded() {
        let ended = |name: &str, code: i32| json!({"name": name, "state": {"terminated": {"exitCode": code}}});
        let pod = json!({"spec": {"initContainers": [{"name": "done"}, {"name": "failed"}, {"name": "later"}],
            "containers": [{"name": "app"}]}, "status": {"initContainerStatuses": [ended("done", 0), ended("failed", 1)]}});
        let names = |wanted| Vec::from_iter(of_pod(&pod, wanted).into_iter().map(|it| (it.name, it.has_log)));
        assert_eq!(names(None), [("failed".into(), true), ("app".into(), false)]);
        assert_eq!(names(Some("done")), [("done".into(), true)]);
    }
}
