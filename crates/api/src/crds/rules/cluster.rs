//! The rules for Clusters.

use super::cel::{
    AdmissionPolicy, LABEL_KEY, LABEL_VALUE, Validation, is_label_key, is_label_value, is_plain_url, is_unique, rule,
    variable,
};
use crate::cluster::Cluster;

pub(super) fn policy() -> AdmissionPolicy {
    AdmissionPolicy {
        name: "clusters",
        kinds: vec![Cluster::GVK],
        field: "spec",
        variables: vec![
            variable("spec", "object.?spec.orValue({})"),
            variable("taints", "variables.spec.?taints.orValue([])"),
            variable("models", "variables.spec.?resourceModels.orValue([])"),
            variable("grades", "variables.models.map(model, int(model.?grade.orValue(0)))"),
            variable("ranges", "variables.models.map(model, model.?ranges.orValue([]))"),
        ],
        rules: [connection(), location(), taints(), resource_models()].concat(),
    }
}

fn connection() -> Vec<Validation> {
    vec![
        rule("spec.syncMode is required: Push or Pull", "has(variables.spec.syncMode)"),
        rule(
            "spec.apiEndpoint must be a URL such as https://host:6443, without user, query or fragment",
            format!(
                "variables.spec.?apiEndpoint.orValue('') == '' || {}",
                is_plain_url("variables.spec.apiEndpoint", "([a-z][-+.a-z0-9]*:)?")
            ),
        ),
        rule(
            "spec.secretRef and spec.impersonatorSecretRef each need a namespace and a name",
            "['secretRef', 'impersonatorSecretRef'].all(ref, !(ref in variables.spec)
                || ['namespace', 'name'].all(part, variables.spec[ref][?part].orValue('') != ''))",
        ),
        rule(
            "spec.proxyURL must be an http, https or socks5 URL",
            "variables.spec.?proxyURL.orValue('') == ''
                || (isURL(variables.spec.proxyURL) && variables.spec.proxyURL.matches('^(?i)(http|https|socks5):'))",
        ),
    ]
}

fn location() -> Vec<Validation> {
    vec![
        rule(
            "spec: set zone or zones, not both",
            "variables.spec.?zone.orValue('') == '' || size(variables.spec.?zones.orValue([])) == 0",
        ),
        rule(
            format!("spec: provider, region and each zone must be {LABEL_VALUE}"),
            format!(
                "(['provider', 'region', 'zone'].map(field, variables.spec[?field].orValue(''))
                    + variables.spec.?zones.orValue([])).all(place, {})",
                is_label_value("place")
            ),
        ),
    ]
}

fn taints() -> Vec<Validation> {
    let each = |test: &str| format!("variables.taints.all(taint, {test})");
    vec![
        rule(format!("spec.taints: key must be {LABEL_KEY}"), each(&is_label_key("taint.?key.orValue('')"))),
        rule(format!("spec.taints: value must be {LABEL_VALUE}"), each(&is_label_value("taint.?value.orValue('')"))),
        rule(
            "spec.taints: effect must be NoSchedule or NoExecute",
            each("taint.?effect.orValue('') in ['NoSchedule', 'NoExecute']"),
        ),
        rule(
            "spec.taints: each pair of key and effect can be used only once",
            is_unique("variables.taints.map(taint, taint.?key.orValue('') + ':' + taint.?effect.orValue(''))"),
        ),
    ]
}

/// Models may come in any order, and defaulting replaces the lowest minimum and the highest maximum.
fn resource_models() -> Vec<Validation> {
    const AT: &str = "spec.resourceModels";
    let text = |range: &str, bound: &str| format!("string({range}[?'{bound}'].orValue(dyn(0)))");
    let amount = |range: &str, bound: &str| format!("quantity({})", text(range, bound));
    let ranges_of = |grade: &str| format!("variables.ranges[variables.grades.indexOf({grade})]");
    let each_bounded_range = |test: String| {
        let ranges = ranges_of("grade");
        format!("variables.grades.all(grade, grade == variables.grades.max() || {ranges}.all(range, {test}))")
    };
    let next_ranges = ranges_of("variables.grades.filter(higher, higher > grade).min()");
    vec![
        rule(format!("{AT}: each grade can be used only once"), is_unique("variables.grades")),
        rule(
            format!("{AT}: every grade must list the same resources in the same order"),
            "variables.ranges.all(ranges, ranges.map(range, range.?name.orValue(''))
                == variables.ranges[0].map(range, range.?name.orValue('')))",
        ),
        rule(
            format!("{AT}: min and max must be quantities such as 2, 250m or 4Gi"),
            format!(
                "variables.ranges.all(ranges, ranges.all(range, isQuantity({}) && isQuantity({})))",
                text("range", "min"),
                text("range", "max")
            ),
        ),
        rule(
            format!("{AT}: max must be above min"),
            each_bounded_range(format!(
                "{}.isGreaterThan(grade == variables.grades.min() ? quantity('0') : {})",
                amount("range", "max"),
                amount("range", "min")
            )),
        ),
        rule(
            format!("{AT}: each max must equal the min of the next grade"),
            each_bounded_range(format!(
                "{next_ranges}.exists(next, next.?name == range.?name && {}.compareTo({}) == 0)",
                amount("next", "min"),
                amount("range", "max")
            )),
        ),
    ]
}
