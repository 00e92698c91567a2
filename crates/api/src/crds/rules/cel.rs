//! Pieces of CEL that several rules share. Arguments are expressions too.

use super::policy::{Validation, rule};

pub(super) const LABEL_KEY: &str =
    "a label key: an optional DNS prefix and '/', then up to 63 letters, digits, '-', '_' or '.'";
pub(super) const LABEL_VALUE: &str = "a label value: up to 63 letters, digits, '-', '_' or '.'";
pub(super) const FIELD_SELECTOR: &str = "takes only the keys provider, region and zone, and the operators In and NotIn";

const LABEL_NAME_PATTERN: &str = "[A-Za-z0-9]([-A-Za-z0-9_.]{0,61}[A-Za-z0-9])?";
pub(super) const SUBDOMAIN_PATTERN: &str = "[a-z0-9]([-a-z0-9]*[a-z0-9])?([.][a-z0-9]([-a-z0-9]*[a-z0-9])?)*";

pub(super) fn is_label_key(text: &str) -> String {
    format!("({text}.matches('^({SUBDOMAIN_PATTERN}/)?{LABEL_NAME_PATTERN}$') && {text}.indexOf('/') <= 253)")
}

pub(super) fn is_label_value(text: &str) -> String {
    format!("{text}.matches('^({LABEL_NAME_PATTERN})?$')")
}

/// Whether `text` is a URL that begins with the pattern `scheme` and has a host, but no user, query or fragment.
pub(super) fn is_plain_url(text: &str, scheme: &str) -> String {
    format!("(isURL({text}) && {text}.matches('^(?i){scheme}//[^/?#@]+(/[^?#]*)?[?]?#?$'))")
}

/// Whether no two items of `list` are equal.
pub(super) fn is_unique(list: &str) -> String {
    format!("[{list}].all(items, items.all(item, items.indexOf(item) == items.lastIndexOf(item)))")
}

/// Whether the field selector of a cluster affinity, which may be an optional, tests what it can.
pub(super) fn has_valid_fields(affinity: &str) -> String {
    format!(
        "{affinity}.?fieldSelector.?matchExpressions.orValue([])
            .all(test, test.key in ['provider', 'region', 'zone'] && test.operator in ['In', 'NotIn'])"
    )
}

pub(super) fn selectors_stay_in_namespace() -> Validation {
    rule(
        "spec.resourceSelectors: a namespaced policy can select only in its own namespace",
        "!has(object.metadata.namespace) || object.spec.?resourceSelectors.orValue([])
            .all(selector, selector[?'namespace'].orValue('') in ['', string(object.metadata.namespace)])",
    )
}
