//! The parts of a policy that admission lets through, here as in Karmada, but that can never take effect.

use crate::{
    LabelSelector, Toleration,
    policy::{ClusterAffinity, OverrideSpec, Overriders, Placement, PropagationSpec, ResourceSelector},
};

/// One part of a policy that can never take effect. The rest of the policy stays in force.
#[derive(Clone, Debug, PartialEq, Eq, thiserror::Error)]
#[error("{field}: {message}")]
pub struct Violation {
    /// The path to the field, such as `spec.resourceSelectors[0].labelSelector`.
    pub field: String,
    /// What is wrong with it.
    pub message: String,
}

/// The faults of a propagation policy in `namespace`, which is empty for the cluster-scoped kind.
pub fn check_propagation_policy(spec: &PropagationSpec, namespace: &str) -> Vec<Violation> {
    let mut found = Findings::default();
    found.resource_selectors(&spec.resource_selectors, namespace);
    found.placement(&spec.placement);
    found.0
}

/// The faults of an override policy in `namespace`, which is empty for the cluster-scoped kind.
pub fn check_override_policy(spec: &OverrideSpec, namespace: &str) -> Vec<Violation> {
    let mut found = Findings::default();
    found.resource_selectors(&spec.resource_selectors, namespace);
    for (index, _) in spec.resource_selectors.iter().enumerate().filter(|(_, selector)| selector.spans_kinds()) {
        let message = "matches nothing: an override policy selects one kind, or all objects if it has no selector";
        found.add(format!("spec.resourceSelectors[{index}]"), message.into());
    }
    if let Some(affinity) = &spec.target_cluster {
        found.affinity("spec.targetCluster", affinity);
    }
    for (index, rule) in spec.override_rules.iter().enumerate() {
        if let Some(affinity) = &rule.target_cluster {
            found.affinity(&format!("spec.overrideRules[{index}].targetCluster"), affinity);
        }
    }
    if !spec.override_rules.is_empty() && spec.overriders != Overriders::default() {
        found.add("spec.overriders".into(), "has no effect beside overrideRules".into());
    }
    found.0
}

#[derive(Default)]
struct Findings(Vec<Violation>);

impl Findings {
    fn add(&mut self, field: String, message: String) {
        self.0.push(Violation { field, message });
    }

    fn resource_selectors(&mut self, selectors: &[ResourceSelector], namespace: &str) {
        for (index, selector) in selectors.iter().enumerate() {
            let at = format!("spec.resourceSelectors[{index}]");
            if !namespace.is_empty() && !selector.namespace.is_empty() && selector.namespace != namespace {
                self.add(format!("{at}.namespace"), "matches nothing: it is not the policy's own namespace".into());
            }
            if let Some(cause) = selector.incompleteness(namespace) {
                self.add(at.clone(), format!("matches nothing: {cause}"));
            }
            if selector.name.is_empty() || selector.is_release() {
                self.label_selector(&at, selector.label_selector.as_ref());
            }
        }
    }

    fn label_selector(&mut self, parent: &str, selector: Option<&LabelSelector>) {
        if let Some(Err(cause)) = selector.map(LabelSelector::validate) {
            self.add(format!("{parent}.labelSelector"), format!("matches nothing: {cause}"));
        }
    }

    fn affinity(&mut self, at: &str, affinity: &ClusterAffinity) {
        self.label_selector(at, affinity.label_selector.as_ref());
        let tests = affinity.field_selector.iter().flat_map(|fields| &fields.match_expressions);
        // Zones are compared as they are; the other fields go through a label selector.
        if let Some(cause) = tests.filter(|test| test.key != "zone").find_map(|test| test.validate().err()) {
            self.add(format!("{at}.fieldSelector"), format!("matches nothing: {cause}"));
        }
    }

    fn placement(&mut self, placement: &Placement) {
        if let Some(affinity) = &placement.cluster_affinity {
            self.affinity("spec.placement.clusterAffinity", affinity);
        }
        for (index, term) in placement.cluster_affinities.iter().enumerate() {
            let at = format!("spec.placement.clusterAffinities[{index}]");
            self.affinity(&at, &term.affinity);
            for (index, tier) in term.overflow_affinities.iter().enumerate() {
                self.affinity(&format!("{at}.overflowAffinities[{index}]"), &tier.affinity);
            }
        }
        let preference = placement.replica_scheduling.iter().flat_map(|scheduling| &scheduling.weight_preference);
        for (index, weight) in preference.flat_map(|preference| &preference.static_weight_list).enumerate() {
            let at = format!("spec.placement.replicaScheduling.weightPreference.staticWeightList[{index}]");
            self.affinity(&format!("{at}.targetCluster"), &weight.target_cluster);
        }
        self.tolerations(&placement.cluster_tolerations);
    }

    fn tolerations(&mut self, tolerations: &[Toleration]) {
        for (index, Toleration { operator, .. }) in tolerations.iter().enumerate() {
            if !matches!(operator.as_str(), "" | "Equal" | "Exists") {
                let message = format!("tolerates nothing: {operator:?} is neither Equal nor Exists");
                self.add(format!("spec.placement.clusterTolerations[{index}].operator"), message);
            }
        }
    }
}
