//! The override rules that turn a template into each member's copy.

use std::collections::BTreeMap;

use json_patch::PatchOperation;
use serde_json::{Map, Value, json};

/// One rule for all members that differ from `template` in the same way.
pub(super) fn rules(template: &Value, copies: &BTreeMap<String, Value>) -> Vec<Value> {
    let mut groups = Vec::<(Map<String, Value>, Vec<&str>)>::new();
    for (cluster, copy) in copies {
        let overriders = overriders(template, copy);
        match groups.iter_mut().find(|(known, _)| *known == overriders) {
            Some((_, clusters)) => clusters.push(cluster),
            None => groups.push((overriders, vec![cluster])),
        }
    }
    groups.retain(|(overriders, _)| !overriders.is_empty());
    let rule = |(overriders, clusters)| json!({"targetCluster": {"clusterNames": clusters}, "overriders": overriders});
    groups.into_iter().map(rule).collect()
}

fn overriders(template: &Value, copy: &Value) -> Map<String, Value> {
    let (mut images, mut plaintext) = (Vec::new(), Vec::new());
    // A patch of the whole map would take the control plane's own keys out of the manifest.
    let [labels, annotations] =
        ["labels", "annotations"].map(|map| entries(&template["metadata"][map], &copy["metadata"][map]));
    for operation in
        json_patch::diff(template, copy).0.iter().filter(|it| !it.path().as_str().starts_with("/metadata/"))
    {
        let path = operation.path().as_str();
        match operation {
            PatchOperation::Replace(it) if let Some(registry) = other_registry(template, path, &it.value) => {
                images.push(json!({"predicate": {"path": path}, "component": "Registry", "operator": "replace", "value": registry}));
            }
            PatchOperation::Replace(it) => {
                plaintext.push(json!({"path": path, "operator": "replace", "value": it.value}))
            }
            PatchOperation::Add(it) => plaintext.push(json!({"path": path, "operator": "add", "value": it.value})),
            _ => plaintext.push(json!({"path": path, "operator": "remove"})),
        }
    }
    let all = [
        ("imageOverrider", images),
        ("labelsOverrider", labels),
        ("annotationsOverrider", annotations),
        ("plaintext", plaintext),
    ];
    all.into_iter().filter(|(_, list)| !list.is_empty()).map(|(name, list)| (name.to_owned(), list.into())).collect()
}

/// The registry of `image`, if nothing else tells it from the template's. A later tag then still reaches the member.
fn other_registry<'a>(template: &Value, path: &str, image: &'a Value) -> Option<&'a str> {
    fn parts(image: &str) -> (Option<&str>, &str) {
        let parts = image.split_once('/').filter(|(host, _)| host.contains(['.', ':']) || *host == "localhost");
        parts.map_or((None, image), |(host, rest)| (Some(host), rest))
    }
    let is_of_container =
        path.ends_with("/image") && (path.contains("/containers/") || path.contains("/initContainers/"));
    let ((_, ours), (registry, theirs)) = (parts(template.pointer(path)?.as_str()?), parts(image.as_str()?));
    registry.filter(|_| is_of_container && ours == theirs)
}

fn entries(ours: &Value, theirs: &Value) -> Vec<Value> {
    let only = |map: &Value, keep: &dyn Fn(&String, &Value) -> bool| -> Map<_, _> {
        map.as_object()
            .into_iter()
            .flatten()
            .filter(|(key, value)| keep(key, value))
            .map(|(key, value)| (key.clone(), value.clone()))
            .collect()
    };
    let added = only(theirs, &|key, value| ours.get(key) != Some(value));
    let removed = only(ours, &|key, _| theirs.get(key).is_none());
    let both = [("add", added), ("remove", removed)].into_iter().filter(|(_, entries)| !entries.is_empty());
    both.map(|(operator, value)| json!({"operator": operator, "value": value})).collect()
}
