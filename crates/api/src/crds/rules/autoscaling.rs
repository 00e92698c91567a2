//! The rules for FederatedHPAs and CronFederatedHPAs.

use super::cel::{AdmissionPolicy, Validation, is_unique, rule, variable};
use crate::autoscaling::{CronFederatedHpa, FederatedHpa};

const SEGMENT: &str = "must not be empty, '.' or '..', or hold '/' or '%'";

pub(super) fn federated() -> AdmissionPolicy {
    let variables = vec![
        variable("metrics", "object.spec.?metrics.orValue([])"),
        variable(
            "resources",
            "variables.metrics.map(m, has(m.resource), m.resource)
                + variables.metrics.map(m, has(m.containerResource), m.containerResource)",
        ),
        variable("objects", "variables.metrics.map(m, has(m.object), m.object)"),
        variable("customs", "variables.metrics.map(m, has(m.pods), m.pods) + variables.objects"),
        variable("targets", "(variables.resources + variables.customs).map(source, source.target)"),
        variable(
            "directions",
            "has(object.spec.behavior) ? [object.spec.behavior.scaleUp, object.spec.behavior.scaleDown] : []",
        ),
    ];
    let rules = vec![
        names_a_target(),
        rule(
            "spec.minReplicas must be from 1 to spec.maxReplicas",
            "object.spec.minReplicas >= 1 && object.spec.minReplicas <= object.spec.maxReplicas",
        ),
        rule(
            "spec.metrics: type must be Resource, ContainerResource, Pods or Object, with only the field of that name",
            "variables.metrics.all(m, m.type in ['Resource', 'ContainerResource', 'Pods', 'Object']
                && has(m.resource) == (m.type == 'Resource') && has(m.pods) == (m.type == 'Pods')
                && has(m.containerResource) == (m.type == 'ContainerResource')
                && has(m.object) == (m.type == 'Object'))",
        ),
        rule(
            "spec.metrics: a resource needs a name, and exactly one of averageUtilization and averageValue",
            "variables.resources.all(r, r.name != ''
                && has(r.target.averageUtilization) != has(r.target.averageValue))",
        ),
        rule(
            "spec.metrics: containerResource.container must be a container's name",
            "variables.metrics.all(m, !has(m.containerResource)
                || m.containerResource.container.matches('^[a-z0-9]([-a-z0-9]{0,61}[a-z0-9])?$'))",
        ),
        rule(
            "spec.metrics: pods.target needs averageValue",
            "variables.metrics.all(m, !has(m.pods) || has(m.pods.target.averageValue))",
        ),
        rule(
            "spec.metrics: object.target needs the type Value with value, or the type AverageValue with averageValue",
            "variables.objects.all(o, (o.target.type == 'Value' && has(o.target.value))
                || (o.target.type == 'AverageValue' && has(o.target.averageValue)))",
        ),
        rule(
            format!("spec.metrics: a metric's name, and the kind and name of a describedObject, {SEGMENT}"),
            format!(
                "variables.customs.all(c, {}) && variables.objects.all(o, {})",
                is_segment("c.metric.name"),
                is_reference("o.describedObject")
            ),
        ),
        rule(
            "spec.metrics: a target's type must be Utilization, Value or AverageValue, and its amounts above 0",
            "variables.targets.all(t, t.type in ['Utilization', 'Value', 'AverageValue']
                && [t.?value.orValue(1), t.?averageValue.orValue(1), t.?averageUtilization.orValue(1)]
                    .all(amount, quantity(string(amount)).isGreaterThan(quantity('0'))))",
        ),
        rule(
            "spec.behavior: stabilizationWindowSeconds must be from 0 to 3600",
            "variables.directions.map(d, d.?stabilizationWindowSeconds.orValue(0)).all(s, s >= 0 && s <= 3600)",
        ),
        rule(
            "spec.behavior: selectPolicy must be Max, Min or Disabled",
            "variables.directions.all(d, d.selectPolicy in ['Max', 'Min', 'Disabled'])",
        ),
        rule(
            "spec.behavior: each direction needs a policy, and each policy the type Pods or Percent, a value above 0 \
             and periodSeconds from 1 to 1800",
            "variables.directions.all(d, size(d.policies) > 0 && d.policies.all(p,
                p.type in ['Pods', 'Percent'] && p.value > 0 && p.periodSeconds >= 1 && p.periodSeconds <= 1800))",
        ),
        rule(
            "spec.behavior: tolerance must not be negative",
            "variables.directions.all(d, !quantity(string(d.?tolerance.orValue(0))).isLessThan(quantity('0')))",
        ),
    ];
    AdmissionPolicy { name: "federated-hpas", kinds: vec![FederatedHpa::GVK], field: "spec", variables, rules }
}

pub(super) fn cron() -> AdmissionPolicy {
    let autoscaler = FederatedHpa::GVK;
    let sets_bounds = format!("object.spec.scaleTargetRef.?apiVersion.orValue('') == '{}'", autoscaler.api_version());
    let rules = vec![
        names_a_target(),
        rule(
            "spec.scaleTargetRef: in autoscaling.karmada.io only a FederatedHPA can be scaled",
            "!variables.setsBounds || object.spec.scaleTargetRef.kind == 'FederatedHPA'",
        ),
        rule("spec.rules: names must be unique", is_unique("object.spec.rules.map(r, r.name)")),
        rule(
            "spec.rules: schedule must be five cron fields, each in its range and spelt as in crontab, or @yearly, @annually, @monthly, @weekly, @daily or \
             @hourly",
            format!("object.spec.rules.all(r, r.schedule.trim().matches('{}'))", schedule_pattern()),
        ),
        rule(
            "spec.rules: a rule for a FederatedHPA needs targetMinReplicas or targetMaxReplicas, each above 0, and the \
             first not above the second",
            "!variables.setsBounds || object.spec.rules.all(r, (has(r.targetMinReplicas) || has(r.targetMaxReplicas))
                && r.?targetMinReplicas.orValue(1) >= 1
                && r.?targetMinReplicas.orValue(1) <= r.?targetMaxReplicas.orValue(2147483647))",
        ),
        rule(
            "spec.rules: a rule for a workload needs targetReplicas of 0 or more",
            "variables.setsBounds || object.spec.rules.all(r, r.?targetReplicas.orValue(-1) >= 0)",
        ),
    ];
    let (kinds, variables) = (vec![CronFederatedHpa::GVK], vec![variable("setsBounds", &sets_bounds)]);
    AdmissionPolicy { name: "cron-federated-hpas", kinds, field: "spec", variables, rules }
}

fn names_a_target() -> Validation {
    rule(format!("spec.scaleTargetRef: kind and name {SEGMENT}"), is_reference("object.spec.scaleTargetRef"))
}

fn is_reference(reference: &str) -> String {
    format!("[{reference}.kind, {reference}.name].all(part, {})", is_segment("part"))
}

fn is_segment(text: &str) -> String {
    format!("!{text}.matches('^[.]{{0,2}}$|[/%]')")
}

/// It cannot tell whether a range runs backwards or a date exists. The controller reports those.
fn schedule_pattern() -> String {
    let values = [
        "[0-5]?[0-9]",
        "[01]?[0-9]|2[0-3]",
        "0?[1-9]|[12][0-9]|3[01]",
        "0?[1-9]|1[0-2]|(?i:jan|feb|mar|apr|may|jun|jul|aug|sep|oct|nov|dec)",
        "0?[0-7]|(?i:sun|mon|tue|wed|thu|fri|sat)",
    ];
    let fields = values.map(|value| {
        let item = format!("([*?]|({value})(-({value}))?)(/0*[1-9][0-9]*)?");
        format!("{item}(,{item})*")
    });
    format!("^(@(yearly|annually|monthly|weekly|daily|hourly)|{})$", fields.join("[[:space:]]+"))
}
