//! The clusters to which an administrator has limited a namespace.

use std::fmt;

use crate::{
    Gvk, InvalidSelector, LabelSelector, ObjectKey, ObjectMeta, StringMap,
    binding::Binding,
    keys,
    policy::{ClusterAffinity, Placement},
};

/// What a Namespace's [`keys::CLUSTER_SELECTOR`] says. An invalid one neither admits nor excludes any cluster.
#[derive(Clone, Debug, PartialEq)]
pub struct ClusterLimit {
    /// The Namespace's name.
    pub namespace: String,
    /// The labels of the Clusters that it may reach.
    pub selector: Result<LabelSelector, InvalidSelector>,
}

impl ClusterLimit {
    /// The limit that `annotation` sets on `namespace`.
    pub fn new(namespace: &str, annotation: &str) -> Self {
        Self { namespace: namespace.into(), selector: annotation.parse() }
    }

    /// The namespace whose limit holds for an object: the one that it is in, or that it is. Empty if there is none.
    pub fn namespace_of<'a>(gvk: &Gvk, key: &'a ObjectKey) -> &'a str {
        if (gvk.group(), gvk.kind()) == ("", "Namespace") { key.name() } else { key.namespace() }
    }

    /// The same for a binding. That of a cluster-scoped dependency is in its workload's namespace.
    pub fn namespace_of_binding(binding: &Binding) -> String {
        let template = &binding.spec.resource;
        match binding.metadata.namespace.as_str() {
            "" => Self::namespace_of(&template.gvk(), &template.key()).into(),
            namespace => namespace.into(),
        }
    }

    /// Whether anything may be sent to a Cluster with these labels.
    pub fn admits(&self, labels: &StringMap) -> bool {
        self.selector.as_ref().is_ok_and(|selector| selector.matches_map(labels))
    }

    /// Whether a Cluster with these labels is known to be outside.
    pub fn excludes(&self, labels: &StringMap) -> bool {
        self.selector.is_ok() && !self.admits(labels)
    }

    /// Adds the selector to each affinity of `placement`, so that any scheduler keeps to it.
    pub fn narrow(&self, placement: &mut Placement) {
        let Ok(selector) = &self.selector else { return };
        let narrow = |affinity: &mut ClusterAffinity| {
            let tests = &mut affinity.label_selector.get_or_insert_default().match_expressions;
            tests.extend(selector.match_expressions.iter().cloned());
        };
        if placement.cluster_affinities.is_empty() {
            placement.cluster_affinity.get_or_insert_default();
        }
        placement.cluster_affinity.iter_mut().for_each(narrow);
        for term in &mut placement.cluster_affinities {
            narrow(&mut term.affinity);
            term.overflow_affinities.iter_mut().for_each(|tier| narrow(&mut tier.affinity));
        }
    }
}

impl fmt::Display for ClusterLimit {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        let (namespace, key) = (&self.namespace, keys::CLUSTER_SELECTOR);
        match &self.selector {
            Ok(selector) => write!(f, "the namespace {namespace} is limited to clusters with {selector}"),
            Err(why) => write!(f, "nothing new is sent, as {key} of the namespace {namespace} is invalid: {why}"),
        }
    }
}

/// What a namespace's limit has done to a binding since its Works last followed it.
///
/// It is written with the placement or the clusters, so it tells why a cluster was dropped even once the limit or the
/// Cluster's labels have changed again.
pub struct AppliedLimits {
    /// Oldest first. The last is the present one, and is empty if the limit was lifted.
    selectors: Vec<String>,
    dropped: Vec<String>,
}

impl AppliedLimits {
    /// What the binding with this metadata has on record.
    pub fn of(binding: &ObjectMeta) -> Self {
        let list = |key| binding.annotation(key).into_iter().flat_map(|it| it.split(';')).map(str::to_owned).collect();
        Self { selectors: list(keys::APPLIED_LIMITS), dropped: list(keys::DROPPED_FOR_LIMIT) }
    }

    /// Records that the placement now has `limit`. An invalid one changes no placement.
    pub fn record(binding: &mut ObjectMeta, limit: Option<&ClusterLimit>) {
        let present = match limit.map(|limit| &limit.selector) {
            Some(Ok(selector)) => selector.to_string(),
            Some(Err(_)) => return,
            None => String::new(),
        };
        let mut applied = Self::of(binding);
        applied.selectors.retain(|known| !known.is_empty() && *known != present);
        applied.selectors.push(present);
        applied.store(binding);
    }

    /// Records that the scheduler drops `cluster` because the limit excludes it.
    pub fn record_dropped(binding: &mut ObjectMeta, cluster: &str) {
        let mut applied = Self::of(binding);
        applied.dropped.retain(|known| known != cluster);
        applied.dropped.push(cluster.into());
        applied.store(binding);
    }

    /// Keeps only the present limit.
    pub fn forget_former(binding: &mut ObjectMeta) {
        Self { selectors: Vec::from_iter(Self::of(binding).selectors.pop()), dropped: Vec::new() }.store(binding);
    }

    /// Whether more than the present limit is on record.
    pub fn has_former(&self) -> bool {
        self.selectors.len() > 1 || !self.dropped.is_empty()
    }

    /// Whether the scheduler has dropped `cluster` for the limit.
    pub fn has_dropped(&self, cluster: &str) -> bool {
        self.dropped.iter().any(|known| known == cluster)
    }

    /// The limit that the placement has now, of which `namespace` is the namespace.
    pub fn present(&self, namespace: &str) -> Option<ClusterLimit> {
        self.selectors.last().filter(|text| !text.is_empty()).map(|text| ClusterLimit::new(namespace, text))
    }

    /// The former limits and the present one.
    pub fn limits(&self, namespace: &str) -> Vec<ClusterLimit> {
        self.selectors.iter().filter(|text| !text.is_empty()).map(|text| ClusterLimit::new(namespace, text)).collect()
    }

    fn store(&self, binding: &mut ObjectMeta) {
        for (key, list) in [(keys::APPLIED_LIMITS, &self.selectors), (keys::DROPPED_FOR_LIMIT, &self.dropped)] {
            match list.join(";") {
                text if text.is_empty() => binding.annotations.remove(key),
                text => binding.annotations.insert(key.into(), text),
            };
        }
    }
}

#[cfg(test)]
mod tests {
    use serde_json::{Value, from_value, json};

    use super::*;

    #[test]
    fn an_invalid_limit_neither_admits_nor_excludes() {
        let labels = StringMap::from([("env".into(), "dev".into())]);
        let judge =
            |text| (ClusterLimit::new("n", text).admits(&labels), ClusterLimit::new("n", text).excludes(&labels));
        assert_eq!(["env=dev", "env=prod"].map(judge), [(true, false), (false, true)]);
        assert_eq!(["env in dev", ""].map(judge), [(false, false); 2]);
    }

    #[test]
    fn a_lifted_limit_stays_on_record_until_it_is_forgotten() {
        let (mut binding, limit) = (ObjectMeta::default(), ClusterLimit::new("n", "env in (dev,test),!gpu"));
        for limit in [None, Some(&limit), Some(&ClusterLimit::new("n", "env in dev")), None, None] {
            AppliedLimits::record(&mut binding, limit);
        }
        AppliedLimits::record_dropped(&mut binding, "a");
        let applied = AppliedLimits::of(&binding);
        assert_eq!((applied.limits("n"), applied.present("n"), applied.has_dropped("a")), (vec![limit], None, true));
        AppliedLimits::forget_former(&mut binding);
        assert!(binding.annotations.is_empty());
    }

    #[test]
    fn every_affinity_is_narrowed_and_keeps_what_it_had() {
        let narrowed = |placement: Value| {
            let mut placement = from_value(placement).unwrap();
            ClusterLimit::new("n", "env=dev").narrow(&mut placement);
            json!(placement)
        };
        let tests = json!([{"key": "env", "operator": "In", "values": ["dev"]}]);
        let only = json!({"matchExpressions": tests});
        assert_eq!(narrowed(json!({})), json!({"clusterAffinity": {"labelSelector": only}}));
        assert_eq!(
            narrowed(json!({"clusterAffinity": {"labelSelector": {"matchLabels": {"env": "prod"}}}})),
            json!({"clusterAffinity": {"labelSelector": {"matchLabels": {"env": "prod"}, "matchExpressions": tests}}}),
        );
        let term = json!({"affinityName": "a", "clusterNames": ["x"], "overflowAffinities": [{"affinityName": "b"}]});
        let wanted = json!({"affinityName": "a", "clusterNames": ["x"], "labelSelector": only,
            "overflowAffinities": [{"affinityName": "b", "labelSelector": only}]});
        assert_eq!(narrowed(json!({"clusterAffinities": [term]})), json!({"clusterAffinities": [wanted]}));
    }
}
