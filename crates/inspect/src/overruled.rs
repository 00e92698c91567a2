//! The edits of a template that overrides keep from a cluster. They are found by applying the overrides.

use std::{collections::BTreeSet, sync::Arc};

use flotilla_api::{cluster::Cluster, policy::OverridePolicy};
use flotilla_manifest::{
    Dialect, OverrideError, apply_all_overrides,
    field_changes::{FieldChange, between},
};
use serde_json::Value;

use crate::content;

/// An edited field whose new value a cluster does not get.
#[derive(Debug, PartialEq, Eq, PartialOrd, Ord)]
pub(crate) struct Overruled {
    pub(crate) path: String,
    /// The kind and name of the override policy that wins.
    pub(crate) policy: String,
}

/// The fields in which `after` differs from `before`, and the copy in `cluster` does not follow.
pub(crate) fn edits(
    before: &Value,
    after: &Value,
    cluster: &Cluster,
    policies: &[Arc<OverridePolicy>],
) -> Vec<Overruled> {
    let Some((paths, applied)) = lost_paths(before, after, cluster, policies) else { return Vec::new() };
    let overruled = |path: String| {
        let suffices = |policy: &&Arc<OverridePolicy>| {
            lost_paths(before, after, cluster, &[Arc::clone(policy)]).is_some_and(|(paths, _)| paths.contains(&path))
        };
        let metadata = &applied.iter().rfind(suffices).or(applied.last())?.metadata;
        let policy = format!("{} {}", OverridePolicy::gvk(&metadata.namespace).kind(), metadata.name);
        Some(Overruled { path, policy })
    };
    paths.into_iter().filter_map(overruled).collect()
}

/// The images of `template` whose next tag would not reach `cluster`.
pub(crate) fn images(template: &Value, cluster: &Cluster, policies: &[Arc<OverridePolicy>]) -> Vec<Overruled> {
    let mut next = template.clone();
    retag(&mut next["spec"]);
    edits(template, &next, cluster, policies)
}

/// Gives every image within `value` another tag.
fn retag(value: &mut Value) {
    if let Some(Value::String(image)) = value.get_mut("image") {
        let name = image.split('@').next().unwrap_or_default();
        let name = name.rsplit_once(':').filter(|(_, tag)| !tag.contains('/')).map_or(name, |(name, _)| name);
        *image = format!("{name}:some-later-tag");
    }
    match value {
        Value::Object(fields) => fields.values_mut().for_each(retag),
        Value::Array(items) => items.iter_mut().for_each(retag),
        _ => {}
    }
}

/// Also returns the policies that apply, in their order. `None` if an override fails, which rendering reports.
fn lost_paths(
    before: &Value,
    after: &Value,
    cluster: &Cluster,
    policies: &[Arc<OverridePolicy>],
) -> Option<(BTreeSet<String>, Vec<Arc<OverridePolicy>>)> {
    let changes = |old: &Value, new: &Value| between(&content::unrecorded(old), &content::unrecorded(new));
    let ((old, _), (new, applied)) = (overridden(before, cluster, policies)?, overridden(after, cluster, policies)?);
    let (edited, arriving, differing) = (changes(before, after), changes(&old, &new), changes(after, &new));
    let overlap = |a: &FieldChange, b: &FieldChange| a.is_within(&b.path) || b.is_within(&a.path);
    // An override that inserts into a list moves the entries behind it, so an edit may arrive at another path.
    let is_moved = |edit: &FieldChange| {
        let is_alike = |it: &&FieldChange| it.before == edit.before && it.after == edit.after;
        let count = |changes: &[FieldChange]| changes.iter().filter(is_alike).count();
        count(&arriving) >= count(&edited)
    };
    let is_lost = |edit: &&FieldChange| {
        differing.iter().any(|it| overlap(edit, it)) && !arriving.iter().any(|it| overlap(edit, it)) && !is_moved(edit)
    };
    Some((edited.iter().filter(is_lost).map(|edit| edit.path.clone()).collect(), applied))
}

fn overridden(
    template: &Value,
    cluster: &Cluster,
    policies: &[Arc<OverridePolicy>],
) -> Option<(Value, Vec<Arc<OverridePolicy>>)> {
    let of = |namespace: &str| Vec::from_iter(policies.iter().filter(|it| it.metadata.namespace == namespace).cloned());
    let mut copy = template.clone();
    let passes =
        apply_all_overrides::<OverrideError>(&mut copy, cluster, |it, _| Ok(of(it)), Dialect::Flotilla).ok()?;
    let mut applied = Vec::new();
    for (pass, namespace) in passes.iter().zip(["", copy["metadata"]["namespace"].as_str().unwrap_or_default()]) {
        let candidates = of(namespace);
        let named = |name: &str| candidates.iter().find(|it| it.metadata.name == name).cloned();
        applied.extend(pass.rules.iter().filter_map(|rule| named(&rule.policy_name)));
    }
    Some((copy, applied))
}

#[cfg(test)]
mod tests {
    use serde_json::{from_value, json};

    use super::*;

    const IMAGE: &str = "/spec/template/spec/containers/0/image";

    fn web(images: &[&str]) -> Value {
        let containers = Vec::from_iter(images.iter().map(|image| json!({"image": image})));
        json!({"apiVersion": "apps/v1", "kind": "Deployment", "metadata": {"namespace": "shop", "name": "web"},
            "spec": {"template": {"spec": {"containers": containers}}}})
    }

    fn policy(namespace: &str, name: &str, overriders: Value) -> Arc<OverridePolicy> {
        let spec = json!({"overrideRules": [{"overriders": overriders}]});
        Arc::new(from_value(json!({"metadata": {"namespace": namespace, "name": name}, "spec": spec})).unwrap())
    }

    fn patch(operator: &str, path: &str, value: Value) -> Value {
        json!({"plaintext": [{"path": path, "operator": operator, "value": value}]})
    }

    fn set(component: &str) -> Value {
        json!({"imageOverrider": [{"component": component, "operator": "replace", "value": "other.test"}]})
    }

    #[test]
    fn the_last_policy_that_sets_the_tag_wins() {
        let winners = |policies: &[_]| {
            Vec::from_iter(
                images(&web(&["host:1/app:1"]), &Cluster::default(), policies).into_iter().map(|it| it.policy),
            )
        };
        let (tag, mirror) = (policy("", "z", set("Tag")), policy("shop", "mirror", set("Registry")));
        let pin = policy("shop", "a", patch("replace", IMAGE, json!("app:2")));
        assert_eq!(winners(&[mirror.clone(), pin, tag.clone()]), ["OverridePolicy a"]);
        assert_eq!(winners(&[mirror.clone(), tag]), ["ClusterOverridePolicy z"]);
        assert!(winners(&[mirror, policy("other", "a", set("Tag"))]).is_empty());
    }

    #[test]
    fn an_edit_is_lost_only_if_the_copy_ends_without_it() {
        let lost = |after: &[&str], overriders: Value| {
            let policies = [policy("shop", "p", overriders)];
            let found = edits(&web(&["app:1", "app:1"]), &web(after), &Cluster::default(), &policies);
            Vec::from_iter(found.into_iter().map(|it| it.path))
        };
        let pin = || patch("replace", IMAGE, json!("app:2"));
        assert_eq!(lost(&["app:3", "app:3"], pin()), ["spec.template.spec.containers[0].image"]);
        assert!(lost(&["app:2", "app:1"], pin()).is_empty());
        let sidecar = patch("add", "/spec/template/spec/containers/0", json!({"image": "proxy"}));
        assert!(lost(&["app:1", "app:3"], sidecar.clone()).is_empty());
        assert!(lost(&["app:3", "app:3"], sidecar).is_empty());
    }
}
