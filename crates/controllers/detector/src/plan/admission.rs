//! What Karmada's webhook would do to a policy, and what its author should hear.

use flotilla_api::{
    ObjectMeta, admission, keys, names,
    policy::{ALL_KINDS, HELM_RELEASE, Preemption, PropagationPolicy, PropagationSpec, ResourceSelector},
};
use flotilla_informer::Discovery;
use flotilla_runtime::{Gate, Settings};

/// `policy` with its permanent id, finalizer and defaults.
///
/// An id that came with it is replaced if it is new, or `is_copy` of an older policy with that id. A policy that is
/// restored from a backup has its finalizer, and keeps the id that its claims carry.
pub(crate) fn admitted(policy: &PropagationPolicy, is_copy: bool) -> PropagationPolicy {
    let mut policy = policy.clone();
    let ObjectMeta { namespace, labels, finalizers, generation, .. } = &mut policy.metadata;
    admission::default_propagation_policy(&mut policy.spec, namespace);
    let lacks_finalizer = !finalizers.iter().any(|finalizer| finalizer == keys::policy_finalizer(namespace));
    if lacks_finalizer {
        finalizers.push(keys::policy_finalizer(namespace).into());
    }
    let id = labels.entry(keys::policy_id(namespace).into()).or_default();
    if id.is_empty() || is_copy || (lacks_finalizer && *generation == 1) {
        *id = names::new_permanent_id();
    }
    policy
}

/// The reason of the Event for a fault that admission let through.
pub(crate) const INVALID_POLICY: &str = "InvalidPolicy";

/// The reason and message of a Warning Event.
pub(crate) type Finding = (&'static str, String);

/// All that is wrong with `policy` or has no effect here.
pub fn findings(policy: &PropagationPolicy, settings: &Settings, discovery: &Discovery) -> Vec<Finding> {
    let (spec, namespace) = (&policy.spec, &*policy.metadata.namespace);
    let violations = admission::check_propagation_policy(spec, namespace);
    let invalid = violations.into_iter().map(|violation| (INVALID_POLICY, violation.to_string()));
    let unmatchable = spec.resource_selectors.iter().enumerate().filter_map(|(index, selector)| {
        let cause = why_unmatchable(selector, namespace, settings, discovery)?;
        Some(("SelectorMatchesNothing", format!("spec.resourceSelectors[{index}] matches nothing: {cause}")))
    });
    let idle = unsupported(spec).chain(gated(spec, settings)).map(|message| ("UnsupportedField", message));
    invalid.chain(unmatchable).chain(idle).collect()
}

fn why_unmatchable(
    selector: &ResourceSelector,
    own: &str,
    settings: &Settings,
    discovery: &Discovery,
) -> Option<String> {
    let gvk = selector.gvk();
    let namespace = if selector.namespace.is_empty() { own } else { &selector.namespace };
    if gvk.group() == ALL_KINDS.group() && !selector.spans_kinds() {
        return Some(format!("of its group, only {ALL_KINDS} and {HELM_RELEASE} can be selected"));
    }
    if settings.skips_api(&gvk) && !selector.spans_kinds() {
        return Some(format!("{gvk} is among the APIs that are never propagated"));
    }
    if settings.skips_namespace(namespace) {
        return Some(format!("{namespace:?} is among the namespaces that are never propagated"));
    }
    if !own.is_empty() && namespace != own {
        return Some("a PropagationPolicy selects only within its own namespace".into());
    }
    match discovery.resource(&gvk) {
        _ if selector.spans_kinds() => None,
        Err(flotilla_informer::Error::NotServed(_)) => Some(format!("the hub does not serve {gvk} yet")),
        Ok(resource) if !resource.propagatable => Some(format!("{gvk} cannot be listed, watched and deleted")),
        Ok(resource) if !resource.namespaced && !namespace.is_empty() => {
            Some(format!("{gvk} has no namespaces; select it in a ClusterPropagationPolicy, without a namespace"))
        }
        _ => None,
    }
}

/// Fields that no controller acts on.
fn unsupported(spec: &PropagationSpec) -> impl Iterator<Item = String> {
    let spreads_by_label = spec.placement.spread_constraints.iter().any(|spread| !spread.spread_by_label.is_empty());
    let preempts_release =
        spec.preemption == Some(Preemption::Always) && spec.resource_selectors.iter().any(ResourceSelector::is_release);
    let all = [
        (preempts_release, "spec.preemption has no effect on a HelmRelease selector; name the objects to take"),
        (spreads_by_label, "spec.placement.spreadConstraints: spreadByLabel has no effect; use spreadByField"),
        (spec.association, "spec.association has no effect; use spec.propagateDeps"),
    ];
    all.into_iter().filter(|(is_used, _)| *is_used).map(|(_, message)| message.to_owned())
}

/// Fields whose feature gate is off.
fn gated(spec: &PropagationSpec, settings: &Settings) -> impl Iterator<Item = String> {
    let cluster_failover = spec.failover.as_ref().and_then(|failover| failover.cluster.as_ref());
    let preserves_state = cluster_failover.is_some_and(|failover| failover.state_preservation.is_some());
    let application = spec.failover.as_ref().and_then(|failover| failover.application.as_ref());
    let preserves_application_state = application.is_some_and(|failover| failover.state_preservation.is_some());
    let all = [
        (spec.preemption == Some(Preemption::Always), "preemption", Gate::PropagationPolicyPreemption),
        (spec.propagate_deps, "propagateDeps", Gate::PropagateDeps),
        (spec.schedule_priority.is_some(), "schedulePriority", Gate::PriorityBasedScheduling),
        (spec.placement.workload_affinity.is_some(), "placement.workloadAffinity", Gate::WorkloadAffinity),
        (preserves_application_state, "failover.application.statePreservation", Gate::StatefulFailoverInjection),
        (preserves_state, "failover.cluster.statePreservation", Gate::StatefulFailoverInjection),
    ];
    let idle = all.into_iter().filter(|(is_used, _, gate)| *is_used && !settings.enabled(*gate));
    idle.map(|(_, field, gate)| format!("spec.{field} has no effect while the feature gate {gate:?} is off"))
}

#[cfg(test)]
mod tests {
    use serde_json::{Value, json};

    use super::*;
    use crate::plan::fixtures::{merged, policy};

    fn typed(selector: Value, spec: Value) -> PropagationPolicy {
        serde_json::from_value(merged(policy("team/p", selector, spec), json!({"metadata": {"labels": null}}))).unwrap()
    }

    #[test]
    fn admission_is_done_in_one_pass() {
        let once = admitted(&typed(json!({}), json!({})), false);
        assert!(once.metadata.label(keys::POLICY_ID).is_some_and(|id| !id.is_empty()));
        assert_eq!(once.metadata.finalizers, [keys::POLICY_FINALIZER]);
        assert_eq!(once.spec.resource_selectors[0].namespace, "team");
        assert_eq!(admitted(&once, false), once);
        assert_ne!(admitted(&once, true).metadata.labels, once.metadata.labels);
    }

    #[test]
    fn each_field_without_effect_is_named() {
        let messages = |selector, spec, flags: &[&str]| {
            let settings = Settings::from_flags(&[], flags.iter().copied()).unwrap();
            let found = findings(&typed(selector, spec), &settings, &Discovery::default());
            found.into_iter().map(|(_, message)| message).collect::<Vec<_>>().join("\n")
        };
        let preempting = || (json!({"name": "web"}), json!({"preemption": "Always"}));
        for ((selector, spec), wanted) in [
            (preempting(), "PropagationPolicyPreemption is off"),
            ((json!({}), json!({"failover": {"application": {"statePreservation": {}}}})), "StatefulFailoverInjection"),
            ((json!({"apiVersion": "flotilla.io/v1", "kind": "AllKinds"}), json!({})), "only flotilla.io/v1alpha1"),
            ((json!({"namespace": "other"}), json!({})), "its own namespace"),
            ((json!({"apiVersion": "v1", "kind": "Event"}), json!({})), "never propagated"),
            ((json!({"labelSelector": {"matchLabels": {"no key": "x"}}}), json!({})), "labelSelector"),
        ] {
            let found = messages(selector, spec, &[]);
            assert!(found.contains(wanted), "{found:?} lacks {wanted:?}");
        }
        assert_eq!(messages(json!({"apiVersion": "flotilla.io/v1alpha1", "kind": "AllKinds"}), json!({}), &[]), "");
        assert_eq!(messages(preempting().0, preempting().1, &["--feature-gates=PropagationPolicyPreemption=true"]), "");
    }
}
