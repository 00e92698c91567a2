//! The rules for propagation policies.

use super::cel::{
    self, AdmissionPolicy, FIELD_SELECTOR, LABEL_KEY, Validation, has_valid_fields, is_label_key, is_unique, rule,
    variable,
};
use crate::{keys, policy::PropagationPolicy};

pub(super) fn policy() -> AdmissionPolicy {
    AdmissionPolicy {
        name: "propagation-policies",
        kinds: vec![PropagationPolicy::GVK, PropagationPolicy::CLUSTER_GVK],
        field: "spec",
        variables: vec![
            variable("placement", "object.spec.?placement.orValue({})"),
            variable("terms", "variables.placement.?clusterAffinities.orValue([])"),
            variable("overflowing", "variables.terms.filter(term, size(term.?overflowAffinities.orValue([])) > 0)"),
            variable("spread", "variables.placement.?spreadConstraints.orValue([])"),
            variable(
                "spreadFields",
                "variables.spread.filter(c, c.?spreadByLabel.orValue('') == '')
                    .map(c, c.?spreadByField.orValue('cluster'))",
            ),
            variable("application", "object.spec.?failover.?application.orValue({})"),
        ],
        rules: [general(), affinities(), overflow(), spread(), workload_affinity(), failover()].concat(),
    }
}

/// Claims name a policy by its id, so only the manager may replace one, as it must when a policy is a copy of another.
/// Anyone can send flotilla's field manager name, so that test only catches an administrator's mistake. What tells the
/// manager from a tenant is the right to update ClusterPropagationPolicies.
pub(super) fn identity() -> AdmissionPolicy {
    let (namespaced, global) = (keys::POLICY_ID, keys::CLUSTER_POLICY_ID);
    AdmissionPolicy {
        name: "policy-ids",
        kinds: vec![PropagationPolicy::GVK, PropagationPolicy::CLUSTER_GVK],
        field: "metadata.?labels",
        variables: vec![
            variable("label", &format!("has(object.metadata.namespace) ? '{namespaced}' : '{global}'")),
            variable("id", "oldObject.metadata.?labels[?variables.label].orValue('')"),
        ],
        rules: vec![rule(
            "metadata.labels: the permanent-id label cannot be changed or removed; use kubectl apply, not replace",
            "oldObject == null || variables.id == ''
                || object.metadata.?labels[?variables.label].orValue('') == variables.id
                || (request.options.?fieldManager.orValue('') == 'flotilla' && authorizer.group('policy.karmada.io')
                    .resource('clusterpropagationpolicies').check('update').allowed())",
        )],
    }
}

fn general() -> Vec<Validation> {
    vec![
        cel::selectors_stay_in_namespace(),
        rule(
            "spec.resourceSelectors: with preemption Always, every selector needs a name",
            "object.spec.preemption != 'Always' || object.spec.resourceSelectors.all(s, s.?name.orValue('') != '')",
        ),
        rule(
            "spec.schedulerName cannot be changed",
            "oldObject == null || object.spec.schedulerName == oldObject.spec.schedulerName
                || [object, oldObject].all(policy, policy.spec.schedulerName in ['', 'default-scheduler'])",
        ),
        rule(
            "spec.suspension: set dispatching or dispatchingOnClusters, not both",
            "!object.spec.?suspension.?dispatching.orValue(false)
                || size(object.spec.suspension.?dispatchingOnClusters.?clusterNames.orValue([])) == 0",
        ),
        rule(
            "spec.placement.clusterTolerations: the operator must be Equal or Exists",
            "variables.placement.?clusterTolerations.orValue([]).all(t, !(t.?operator.orValue('') in ['Lt', 'Gt']))",
        ),
    ]
}

fn affinities() -> Vec<Validation> {
    vec![
        rule(
            "spec.placement: set clusterAffinity or clusterAffinities, not both",
            "!has(variables.placement.clusterAffinity) || size(variables.terms) == 0",
        ),
        rule(
            format!("spec.placement.clusterAffinity: fieldSelector {FIELD_SELECTOR}"),
            has_valid_fields("variables.placement.?clusterAffinity"),
        ),
        rule(
            format!("spec.placement.clusterAffinities: fieldSelector {FIELD_SELECTOR}"),
            format!("variables.terms.all(term, {})", has_valid_fields("term")),
        ),
        rule(
            format!("spec.placement.clusterAffinities: affinityName must be {LABEL_KEY}"),
            format!("variables.terms.all(term, {})", is_label_key("term.affinityName")),
        ),
        rule(
            "spec.placement.clusterAffinities: each affinityName must be unique",
            is_unique("variables.terms.map(term, term.affinityName)"),
        ),
    ]
}

fn overflow() -> Vec<Validation> {
    const AT: &str = "spec.placement.clusterAffinities[].overflowAffinities";
    let each_tier = |test| format!("variables.overflowing.all(term, term.overflowAffinities.all(tier, {test}))");
    let names = "[term.affinityName] + term.overflowAffinities.map(tier, tier.affinityName)";
    vec![
        rule(
            format!("{AT} needs replicas that are Divided by a dynamicWeight or Aggregated"),
            "size(variables.overflowing) == 0 || (has(variables.placement.replicaScheduling)
                && [variables.placement.replicaScheduling].all(replicas, replicas.replicaSchedulingType == 'Divided'
                    && (replicas.?replicaDivisionPreference.orValue('') == 'Aggregated'
                        || replicas.?weightPreference.?dynamicWeight.hasValue())))",
        ),
        rule(
            format!("{AT} needs a term that picks clusters of its own"),
            "variables.overflowing.all(term, has(term.labelSelector) || has(term.fieldSelector)
                || size(term.?clusterNames.orValue([])) > 0 || size(term.?exclude.orValue([])) > 0)",
        ),
        rule(format!("{AT}: affinityName must be {LABEL_KEY}"), each_tier(is_label_key("tier.affinityName"))),
        rule(
            format!("{AT}: each affinityName must differ from the others and from the term's"),
            format!("variables.overflowing.all(term, {})", is_unique(names)),
        ),
        rule(format!("{AT}: fieldSelector {FIELD_SELECTOR}"), each_tier(has_valid_fields("tier"))),
    ]
}

fn spread() -> Vec<Validation> {
    const AT: &str = "spec.placement.spreadConstraints";
    vec![
        rule(
            format!("{AT}: set spreadByField or spreadByLabel, not both"),
            "variables.spread.all(c, !has(c.spreadByField) || c.?spreadByLabel.orValue('') == '')",
        ),
        rule(
            format!("{AT}: minGroups and maxGroups cannot be negative"),
            "variables.spread.all(c, c.?minGroups.orValue(0) >= 0 && c.?maxGroups.orValue(0) >= 0)",
        ),
        rule(
            format!("{AT}: maxGroups cannot be below minGroups"),
            "variables.spread.all(c, c.?maxGroups.orValue(0) == 0 || c.maxGroups >= c.?minGroups.orValue(0))",
        ),
        rule(format!("{AT}: each spreadByField can be used only once"), is_unique("variables.spreadFields")),
        rule(
            format!("{AT}: spreading by region, zone or provider also needs a constraint with spreadByField cluster"),
            "size(variables.spreadFields) == 0 || 'cluster' in variables.spreadFields",
        ),
    ]
}

fn workload_affinity() -> Vec<Validation> {
    const AT: &str = "spec.placement.workloadAffinity";
    let keys = "variables.placement.?workloadAffinity.orValue({})
        .map(side, variables.placement.workloadAffinity[side].groupByLabelKey)";
    vec![
        rule(format!("{AT}: groupByLabelKey must be {LABEL_KEY}"), format!("{keys}.all(key, {})", is_label_key("key"))),
        rule(format!("{AT}: affinity and antiAffinity cannot have the same groupByLabelKey"), is_unique(keys)),
    ]
}

fn failover() -> Vec<Validation> {
    const AT: &str = "spec.failover.application";
    vec![
        rule(
            format!("{AT} needs propagateDeps: true, so that dependencies move with the workload"),
            "size(variables.application) == 0 || object.spec.?propagateDeps.orValue(false)
                || object.spec.resourceSelectors
                    .exists(s, s.kind == 'ServiceImport' && s.apiVersion == 'multicluster.x-k8s.io/v1alpha1')",
        ),
        rule(
            format!("{AT}.decisionConditions.tolerationSeconds cannot be negative"),
            "variables.application.?decisionConditions.?tolerationSeconds.orValue(0) >= 0",
        ),
        rule(
            format!("{AT}.gracePeriodSeconds needs purgeMode Gracefully"),
            "!has(variables.application.gracePeriodSeconds)
                || variables.application.purgeMode in ['Gracefully', 'Graciously']",
        ),
        rule(
            format!("{AT}.gracePeriodSeconds must be above 0"),
            "variables.application.?gracePeriodSeconds.orValue(1) > 0",
        ),
        rule(
            format!("spec.failover: the aliasLabelName of a statePreservation rule must be {LABEL_KEY}"),
            format!(
                "object.spec.?failover.orValue({{}}).all(cause,
                    object.spec.failover[cause].?statePreservation.?rules.orValue([]).all(rule, {}))",
                is_label_key("rule.aliasLabelName")
            ),
        ),
    ]
}
