//! Override policies: which rules apply to a manifest in a cluster, in which order, and the record that a Work carries.

mod bounds;
mod image;
mod rule;
#[cfg(test)]
mod tests;

use std::sync::Arc;

pub use bounds::Bounds;
use flotilla_api::{
    Gvk, ObjectKey,
    cluster::Cluster,
    policy::{OverridePolicy, Overriders, Rank, best_rank},
};
use serde::Serialize;
use serde_json::Value;

use self::rule::{Cause, Fault, apply_rule};
use crate::{
    Dialect, json_text,
    metadata::{self, ANNOTATIONS, LABELS},
};

/// A rule that cannot be applied. Its text names the policy, the rule and the path, and quotes nothing of the manifest.
#[derive(Clone, Debug, PartialEq, Eq, thiserror::Error)]
#[error("{kind} {policy}, {rule}{fault}", kind = OverridePolicy::gvk(.policy.namespace()).kind())]
pub struct OverrideError {
    policy: ObjectKey,
    rule: String,
    fault: Box<Fault>,
}

/// Applies the ClusterOverridePolicies, then the OverridePolicies of the namespace that `manifest` has by then, whose
/// selectors see the first result. Returns the rules that applied, in the same order.
///
/// `candidates` gives the policies of a namespace that may select a manifest; for the empty one, the cluster-scoped.
pub fn apply_all_overrides<E: From<OverrideError>>(
    manifest: &mut Value,
    cluster: &Cluster,
    candidates: impl Fn(&str, &Value) -> Result<Vec<Arc<OverridePolicy>>, E>,
    dialect: Dialect,
) -> Result<[AppliedOverrides; 2], E> {
    let apply = |namespace: &str, manifest: &mut Value| -> Result<_, E> {
        let policies = candidates(namespace, manifest)?;
        Ok(apply_overrides(manifest, cluster, policies.iter().map(Arc::as_ref), dialect)?)
    };
    let cluster_scoped = apply("", manifest)?;
    let namespaced = match metadata::key(manifest).namespace() {
        "" => AppliedOverrides::default(),
        namespace => apply(namespace, manifest)?,
    };
    Ok([cluster_scoped, namespaced])
}

/// Applies those of `policies` that select `manifest`: by rising specificity, then by name, so that the most specific
/// one writes last. The order in which they are given does not matter.
///
/// This is one pass of [`apply_all_overrides`]. After an error `manifest` is half done and must be dropped.
///
/// OverridePolicies fail if their result has other [`Bounds`] than `manifest` came with, by whatever overrider.
pub fn apply_overrides<'a>(
    manifest: &mut Value,
    cluster: &Cluster,
    policies: impl IntoIterator<Item = &'a OverridePolicy>,
    dialect: Dialect,
) -> Result<AppliedOverrides, OverrideError> {
    let mut selecting: Vec<_> =
        policies.into_iter().filter_map(|policy| Some((rank(policy, manifest)?, policy))).collect();
    selecting.sort_by_key(|(rank, policy)| (*rank, policy.metadata.name.as_str()));

    let (bounds, mut out_of_bounds) = (Bounds::of(manifest), None);
    let mut applied = AppliedOverrides::default();
    for (_, policy) in selecting {
        for (index, (target, overriders)) in policy.spec.rules().enumerate() {
            if target.is_some_and(|target| !target.matches(cluster)) {
                continue;
            }
            let failure = |fault: Fault| OverrideError {
                policy: policy.metadata.key(),
                rule: if policy.spec.override_rules.is_empty() {
                    String::new()
                } else {
                    format!("overrideRules[{index}].")
                },
                fault: fault.into(),
            };
            apply_rule(manifest, overriders, dialect).map_err(failure)?;
            if !policy.metadata.namespace.is_empty() {
                let fault = |path| Fault { overrider: "overriders".into(), ..Cause::OutOfBounds.at(path) };
                let changed = bounds.changed_path(&Bounds::of(manifest));
                out_of_bounds = changed.map(|path| out_of_bounds.unwrap_or_else(|| failure(fault(path))));
            }
            let policy_name = policy.metadata.name.clone();
            applied.rules.push(AppliedRule { policy_name, overriders: overriders.clone() });
        }
    }
    out_of_bounds.map_or(Ok(applied), Err)
}

/// Whether the selectors of `policy` match `manifest`, whatever the namespaces of the two.
pub fn override_selects(policy: &OverridePolicy, manifest: &Value) -> bool {
    rank(policy, manifest).is_some()
}

fn rank(policy: &OverridePolicy, manifest: &Value) -> Option<Rank> {
    match policy.spec.resource_selectors.as_slice() {
        [] => Some(Rank::Kind),
        selectors => {
            best_rank(selectors, &Gvk::of(manifest)?, &metadata::key(manifest), |key| LABELS.get(manifest, key))
        }
    }
}

/// The rules that one call of `apply_overrides` applied to a manifest.
#[derive(Clone, Debug, Default, PartialEq)]
pub struct AppliedOverrides {
    /// In the order in which they ran.
    pub rules: Vec<AppliedRule>,
}

/// One rule that was applied, as a Work's annotation lists it.
#[derive(Clone, Debug, PartialEq, Serialize)]
#[serde(rename_all = "camelCase")]
pub struct AppliedRule {
    /// The name of its policy.
    pub policy_name: String,
    overriders: Overriders,
}

impl AppliedOverrides {
    /// The value of the Work's annotation, as Karmada writes it; `None` if no rule applied.
    pub fn annotation(&self) -> Option<String> {
        let mut entries = Vec::from_iter(&self.rules);
        entries.sort_by_key(|entry| &entry.policy_name);
        (!entries.is_empty()).then(|| json_text::encode(&entries))
    }

    /// Sets the annotation `key` of `work`, or removes it if no rule applied. A text that lists the same rules stays.
    pub fn record(&self, work: &mut Value, key: &str) {
        match self.annotation() {
            None => ANNOTATIONS.remove(work, key),
            Some(wanted) if ANNOTATIONS.get(work, key).is_some_and(|stored| same_entries(stored, &wanted)) => {}
            Some(wanted) => ANNOTATIONS.set(work, key, wanted),
        }
    }
}

/// Order is ignored, because Karmada's sort can shuffle the rules of one policy.
fn same_entries(stored: &str, wanted: &str) -> bool {
    let sorted = |text: &str| {
        let mut entries: Vec<Value> = serde_json::from_str(text).ok()?;
        entries.sort_by_cached_key(Value::to_string);
        Some(entries)
    };
    stored == wanted || sorted(stored).is_some_and(|stored| Some(stored) == sorted(wanted))
}
