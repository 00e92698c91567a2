//! Override policies: which rules apply to a manifest in a cluster, and in which order.

mod applied;
mod bounds;
mod containers;
mod fault;
mod fields;
mod image;
mod rule;
#[cfg(test)]
mod tests;

pub use applied::{AppliedOverrides, AppliedRule};
pub use bounds::Bounds;
use flotilla_api::{
    Gvk, ObjectKey,
    cluster::Cluster,
    policy::{OverridePolicy, Rank, best_rank},
};
use serde_json::Value;

use self::{
    fault::{Cause, Fault},
    rule::apply_rule,
};
use crate::{
    Dialect,
    metadata::{self, LABELS},
};

/// A rule that cannot be applied. Its text names the policy, the rule and the path, and quotes nothing of the manifest.
#[derive(Clone, Debug, PartialEq, Eq, thiserror::Error)]
#[error("{kind} {policy}, {rule}{fault}", kind = OverridePolicy::gvk(.policy.namespace()).kind())]
pub struct OverrideError {
    policy: ObjectKey,
    rule: String,
    fault: Box<Fault>,
}

/// Applies those of `policies` that select `manifest`: by rising specificity, then by name, so that the most specific
/// one writes last. The order in which they are given does not matter.
///
/// Call it twice: with the ClusterOverridePolicies, then with the OverridePolicies of the manifest's
/// namespace, whose selectors see the first call's result. After an error `manifest` is half done and must be dropped.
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
            applied.rules.push(AppliedRule { policy: policy.metadata.key(), index, overriders: overriders.clone() });
        }
    }
    out_of_bounds.map_or(Ok(applied), Err)
}

fn rank(policy: &OverridePolicy, manifest: &Value) -> Option<Rank> {
    match policy.spec.resource_selectors.as_slice() {
        [] => Some(Rank::Kind),
        selectors => {
            best_rank(selectors, &Gvk::of(manifest)?, &metadata::key(manifest), |key| LABELS.get(manifest, key))
        }
    }
}
