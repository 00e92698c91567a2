//! The override policies that belong into a revision, and whether they can be applied.

use std::sync::Arc;

use flotilla_api::{
    Gvk,
    cluster::Cluster,
    policy::{OverridePolicy, OverrideSpec},
};
use flotilla_manifest::{Dialect, OverrideError, apply_all_overrides, apply_overrides, metadata, override_selects};
use flotilla_revisions::Entry;
use serde_json::Value;

/// The policies that select `template` in any cluster, given a way to list those of a namespace.
///
/// OverridePolicies select what ClusterOverridePolicies have made of the template, and which of those rules apply
/// depends on Cluster labels, which are not staged. So each rule is tried, alone and after the rules before it.
pub(crate) fn selecting<E>(
    template: &Value,
    policies_of: impl Fn(&str) -> Result<Vec<Arc<OverridePolicy>>, E>,
) -> Result<Vec<Arc<OverridePolicy>>, E> {
    let mut found = policies_of("")?;
    found.retain(|policy| override_selects(policy, template));
    let (mut forms, mut so_far) = (vec![template.clone()], template.clone());
    for (_, overriders) in found.iter().flat_map(|policy| policy.spec.rules()) {
        let spec = OverrideSpec { overriders: overriders.clone(), ..OverrideSpec::default() };
        let rule = OverridePolicy { spec, ..OverridePolicy::default() };
        for form in [&mut template.clone(), &mut so_far] {
            // A rule that fails here fails the rendering too, which reports it.
            let _ = apply_overrides(form, &Cluster::default(), [&rule], Dialect::Flotilla);
            if forms.iter().all(|known| known["metadata"] != form["metadata"] || Gvk::of(known) != Gvk::of(form)) {
                forms.push(form.clone());
            }
        }
    }
    for form in forms.iter().filter(|form| !metadata::key(form).namespace().is_empty()) {
        found.extend(
            policies_of(metadata::key(form).namespace())?.into_iter().filter(|policy| override_selects(policy, form)),
        );
    }
    found.sort_by_key(|policy| policy.metadata.key());
    found.dedup_by_key(|policy| policy.metadata.key());
    Ok(found)
}

/// Applies the policies of `entry` for `cluster`, only to see whether that fails.
pub(crate) fn try_for(entry: &Entry, cluster: &Cluster) -> Result<(), OverrideError> {
    if entry.overrides.is_empty() {
        return Ok(());
    }
    let within = |namespace: &str, _: &Value| {
        Ok(entry.overrides.iter().filter(|policy| policy.metadata.namespace == namespace).cloned().collect())
    };
    apply_all_overrides(&mut entry.to_value(), cluster, within, Dialect::Flotilla).map(drop)
}

#[cfg(test)]
mod tests {
    use std::convert::Infallible;

    use serde_json::json;

    use super::*;

    #[test]
    fn a_policy_counts_if_it_selects_what_a_cluster_policy_makes_of_the_template() {
        let by_label = |value| json!([{"apiVersion": "v1", "kind": "ConfigMap", "labelSelector": {"matchLabels": {"tier": value}}}]);
        let labelling = json!([{"targetCluster": {"clusterNames": ["east"]},
            "overriders": {"labelsOverrider": [{"operator": "add", "value": {"tier": "gold"}}]}}]);
        let policies = [
            json!({"metadata": {"name": "labels"}, "spec": {"overrideRules": labelling}}),
            json!({"metadata": {"name": "too-early"}, "spec": {"resourceSelectors": by_label("gold")}}),
            json!({"metadata": {"name": "gold", "namespace": "shop"}, "spec": {"resourceSelectors": by_label("gold")}}),
            json!({"metadata": {"name": "tin", "namespace": "shop"}, "spec": {"resourceSelectors": by_label("tin")}}),
            json!({"metadata": {"name": "foreign", "namespace": "other"}, "spec": {}}),
        ];
        let policies = policies.map(|policy| serde_json::from_value::<Arc<OverridePolicy>>(policy).unwrap());
        let of = |namespace: &str| {
            Ok::<_, Infallible>(policies.iter().filter(|it| it.metadata.namespace == namespace).cloned().collect())
        };
        let template = json!({"apiVersion": "v1", "kind": "ConfigMap", "metadata": {"namespace": "shop", "name": "c"}});
        let Ok(found) = selecting(&template, of);
        assert_eq!(Vec::from_iter(found.iter().map(|policy| &policy.metadata.name)), ["labels", "gold"]);
    }
}
