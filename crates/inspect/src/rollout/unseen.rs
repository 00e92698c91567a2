//! Finds what has changed on the hub since a rollout's status was written.

use std::collections::BTreeSet;

use anyhow::Result;
use flotilla_api::{
    ObjectMeta,
    binding::Binding,
    conditions,
    policy::OverridePolicy,
    rollout::{OBJECTS_LEFT_OUT, StagedRollout, fingerprint},
};
use flotilla_informer::Object;
use flotilla_revisions::{goes_at_once, template_id};

use super::live::Live;
use crate::explain::override_selects;

/// The changes that the status does not account for, each as the object of "to see".
#[derive(Debug, Default, PartialEq)]
pub(super) struct Unseen {
    /// Those that a running controller is sure to act on.
    pub(super) certain: Vec<String>,
    /// New objects that it may never list, such as one that waits under a lazy policy.
    pub(super) possible: BTreeSet<String>,
}

impl Unseen {
    pub(super) fn find(rollout: &StagedRollout, live: &Live) -> Result<Self> {
        let (mut unseen, status) = (Self::default(), &rollout.status);
        if status.observed_generation != rollout.metadata.generation {
            unseen.certain.push(format!("the spec of {}", rollout.title()));
        }
        unseen.certain.extend(status.request.iter().map(|request| format!("the request {:?}", request.action)));

        let mut templates = Vec::new();
        for (index, entry) in status.objects.iter().chain(&status.overrides).enumerate() {
            let Some(listed) = live.listed.get(&(entry.gvk(), entry.namespace.clone())) else { continue };
            let key = entry.key();
            let object = listed.iter().find(|object| *object.key() == key);
            let value = object.map(|object| object.to_value()).transpose()?;
            if value.as_ref().map(fingerprint).unwrap_or_default() != entry.seen {
                let change = if object.is_some() { "edit" } else { "deletion" };
                let is_its = |it: &&Binding| object.is_some_and(|object| it.spec.resource.uid == object.uid());
                let refusal = live.bindings.iter().find(is_its).and_then(Binding::refused_edit);
                let refusal = refusal.map(|why| format!(" (refused: {})", why.trim_end_matches('.')));
                unseen.certain.push(format!("the {change} of {} {key}{}", entry.kind, refusal.unwrap_or_default()));
            }
            // The overrides of a Secret that goes at once are not staged.
            templates
                .extend(object.filter(|_| index < status.objects.len() && !value.as_ref().is_some_and(goes_at_once)));
        }
        for object in &live.overrides {
            let is_listed = status.overrides.iter().any(|entry| entry.is(object.gvk(), object.key()));
            if !is_listed
                && let Ok(policy) = object.decode::<OverridePolicy>()
                && templates.iter().any(|template| override_selects(&policy, template))
            {
                unseen.certain.push(object.to_string());
            }
        }
        for (object, is_claimable) in &live.unlisted {
            unseen.add_unlisted(rollout, live, object, *is_claimable)?;
        }
        Ok(unseen)
    }

    fn add_unlisted(
        &mut self,
        rollout: &StagedRollout,
        live: &Live,
        object: &Object,
        is_claimable: bool,
    ) -> Result<()> {
        let name = object.to_string();
        let left_out = conditions::find(&rollout.status.conditions, OBJECTS_LEFT_OUT).map_or("", |it| &it.message);
        if left_out.contains(&format!("{} is ", template_id(object.gvk(), object.key()))) {
            return Ok(());
        }
        let binding = live.bindings.iter().find(|binding| binding.spec.resource.uid == object.uid());
        let is_sent = binding.is_some_and(|binding| binding.is_claimed() && !binding.spec.clusters.is_empty());
        let is_claimed = object.metadata::<ObjectMeta>()?.claiming_policy().is_some();
        // A message that was cut short may have named it.
        if (is_sent && !left_out.ends_with("...")) || (is_claimable && !is_claimed) {
            self.certain.push(name);
        } else if is_claimed {
            self.possible.insert(name);
        }
        Ok(())
    }
}

#[cfg(test)]
mod tests {
    use std::sync::Arc;

    use flotilla_api::{Gvk, keys};
    use serde_json::{Value, json};

    use super::*;

    fn config_map(name: &str, change: Value) -> Value {
        let mut object =
            json!({"apiVersion": "v1", "kind": "ConfigMap", "metadata": {"namespace": "a", "name": name, "uid": name}});
        json_patch::merge(&mut object, &change);
        object
    }

    fn object(value: &Value) -> Arc<Object> {
        Object::from_value(value).unwrap()
    }

    /// Compares with a rollout that has seen the empty ConfigMap `conf`.
    fn unseen(status: Value, live: &Live) -> Unseen {
        let seen = fingerprint(&config_map("conf", json!({})));
        let entry = json!({"apiVersion": "v1", "kind": "ConfigMap", "namespace": "a", "name": "conf", "seen": seen});
        let mut rollout = json!({"metadata": {"namespace": "a", "name": "web", "generation": 2},
            "status": {"observedGeneration": 2, "objects": [entry]}});
        json_patch::merge(&mut rollout["status"], &status);
        Unseen::find(&serde_json::from_value(rollout).unwrap(), live).unwrap()
    }

    fn holding(config_maps: &[Value]) -> Live {
        let place = (Gvk::fixed("v1", "ConfigMap"), "a".to_owned());
        Live { listed: [(place, config_maps.iter().map(object).collect())].into(), ..Live::default() }
    }

    #[test]
    fn edits_deletions_specs_and_requests_are_awaited() {
        let (same, edited) = (config_map("conf", json!({})), config_map("conf", json!({"data": {"v": "2"}})));
        assert_eq!(unseen(json!({}), &holding(&[same])), Unseen::default());
        assert_eq!(unseen(json!({}), &holding(&[edited])).certain, ["the edit of ConfigMap a/conf"]);
        assert_eq!(unseen(json!({}), &holding(&[])).certain, ["the deletion of ConfigMap a/conf"]);
        let status = json!({"observedGeneration": 1, "request": {"action": "Undo"}});
        assert_eq!(unseen(status, &Live::default()).certain, ["the spec of StagedRollout a/web", "the request Undo"]);
    }

    #[test]
    fn only_an_override_of_a_covered_object_is_awaited() {
        for (namespace, selected, is_awaited) in [("a", "conf", true), ("a", "other", false), ("b", "conf", false)] {
            let policy = json!({"apiVersion": "policy.karmada.io/v1alpha1", "kind": "OverridePolicy",
                "metadata": {"namespace": namespace, "name": "o"},
                "spec": {"resourceSelectors": [{"apiVersion": "v1", "kind": "ConfigMap", "name": selected}]}});
            let live = Live { overrides: vec![object(&policy)], ..holding(&[config_map("conf", json!({}))]) };
            assert_eq!(!unseen(json!({}), &live).certain.is_empty(), is_awaited, "{namespace} {selected}");
        }
    }

    #[test]
    fn a_new_object_is_awaited_without_limit_only_if_it_must_be_listed() {
        let claim = json!({"metadata": {"annotations": {keys::CLUSTER_POLICY_NAME: "p"}}});
        let sent = json!([{"metadata": {"labels": {keys::POLICY_ID: "1"}},
            "spec": {"resource": {"uid": "new"}, "clusters": [{"name": "m"}]}}]);
        for (change, is_claimable, bindings, left_out, expected) in [
            (json!({}), false, json!([]), None, (0, 0)),
            (json!({}), true, json!([]), None, (1, 0)),
            (claim.clone(), true, json!([]), None, (0, 1)),
            (claim.clone(), true, sent.clone(), None, (1, 0)),
            (claim.clone(), true, sent.clone(), Some("ConfigMap a/new is staged by StagedRollout a/other"), (0, 0)),
            (claim.clone(), true, sent.clone(), Some("ConfigMap a/newer is staged"), (1, 0)),
            (claim, true, sent, Some("ConfigMap a/newer is staged..."), (0, 1)),
        ] {
            let unlisted = vec![(object(&config_map("new", change)), is_claimable)];
            let live = Live { unlisted, bindings: serde_json::from_value(bindings).unwrap(), ..Live::default() };
            let conditions = left_out.map(|message| json!([{"type": OBJECTS_LEFT_OUT, "message": message}]));
            let found = unseen(json!({"conditions": conditions}), &live);
            assert_eq!((found.certain.len(), found.possible.len()), expected, "{left_out:?} {found:?}");
        }
    }
}
