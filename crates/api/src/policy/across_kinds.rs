//! The two selectors of a propagation policy that pick objects of any kind.
//!
//! They are spelt as kinds of the group `flotilla.io`. Karmada's schema and webhook accept that, and since no object of
//! that group is ever propagated, such a selector has no other meaning.

use super::{PropagationPolicy, Rank, ResourceSelector, best_rank};
use crate::{
    Gvk, LabelSelector, ObjectMeta,
    helm::{self, Release},
};

/// Selects the objects of a namespace, or those with some labels.
pub const ALL_KINDS: Gvk = Gvk::fixed("flotilla.io/v1alpha1", "AllKinds");
/// Selects the objects and hooks of a Helm release.
pub const HELM_RELEASE: Gvk = Gvk::fixed("flotilla.io/v1alpha1", "HelmRelease");

/// Labels and annotations of what Kubernetes makes in every cluster.
const BUILT_IN_MARKS: [&str; 4] = [
    "kubernetes.io/bootstrapping",
    "kube-aggregator.kubernetes.io/automanaged",
    "apf.kubernetes.io/autoupdate-spec",
    "endpoints.kubernetes.io/managed-by",
];

/// In each method, `own` is the namespace of the selector's policy, and empty for a ClusterPropagationPolicy.
impl ResourceSelector {
    /// Whether this is [`ALL_KINDS`] or [`HELM_RELEASE`].
    pub fn spans_kinds(&self) -> bool {
        self.is(&ALL_KINDS) || self.is_release()
    }

    /// Whether this is [`HELM_RELEASE`].
    pub fn is_release(&self) -> bool {
        self.is(&HELM_RELEASE)
    }

    /// How specific the selector is, given that it matches.
    pub fn specificity(&self) -> Rank {
        match &self.label_selector {
            _ if self.is_release() => Rank::Release,
            _ if !self.name.is_empty() => Rank::Name,
            Some(_) => Rank::Labels,
            None if self.spans_kinds() => Rank::Namespace,
            None => Rank::Kind,
        }
    }

    /// The one namespace in which it can match. Empty if it can match in all, and cluster-scoped objects too.
    pub fn reach<'a>(&'a self, own: &'a str) -> &'a str {
        if own.is_empty() && !self.is_release() { &self.namespace } else { own }
    }

    /// Why a selector that spans kinds matches nothing. Nobody means to send all that a hub holds.
    pub fn incompleteness(&self, own: &str) -> Option<&'static str> {
        let lacks_namespace = own.is_empty() && self.namespace.is_empty();
        if self.is_release() {
            (self.name.is_empty() || lacks_namespace).then_some("HelmRelease needs the release's name and namespace")
        } else if !self.is(&ALL_KINDS) {
            None
        } else if !self.name.is_empty() {
            Some("AllKinds takes no name; give a namespace or a labelSelector")
        } else {
            let is_unbounded = lacks_namespace && !self.label_selector.as_ref().is_some_and(demands_a_label);
            is_unbounded.then_some("AllKinds needs a namespace, or a labelSelector that demands a label")
        }
    }

    /// Whether the selector spans kinds and takes in `object`. It selects the object unless that [`stays_on_hub`].
    pub fn covers(&self, own: &str, object: &ObjectMeta) -> bool {
        let namespace = if self.namespace.is_empty() { own } else { &self.namespace };
        self.spans_kinds()
            && ["", namespace].contains(&own)
            && ["", &object.namespace].contains(&self.reach(own))
            && self.incompleteness(own).is_none()
            && (!self.is_release() || Release { namespace, name: &self.name }.includes(object))
            && self.label_selector.as_ref().is_none_or(|labels| labels.matches_map(&object.labels))
    }

    fn is(&self, gvk: &Gvk) -> bool {
        self.kind == gvk.kind() && self.api_version == gvk.api_version()
    }
}

impl PropagationPolicy {
    /// The rank of its most specific selector that matches an object.
    pub fn rank(&self, gvk: &Gvk, object: &ObjectMeta) -> Option<Rank> {
        let (selectors, own) = (&self.spec.resource_selectors, self.metadata.namespace.as_str());
        let of_kind = best_rank(selectors, gvk, &object.key(), |key| object.label(key));
        let spanning = selectors.iter().filter(|it| it.covers(own, object) && stays_on_hub(gvk, object).is_none());
        let ranks = spanning.map(ResourceSelector::specificity).chain(of_kind);
        ranks.max().filter(|_| ["", &object.namespace].contains(&own))
    }
}

fn demands_a_label(selector: &LabelSelector) -> bool {
    !selector.match_labels.is_empty()
        || selector.match_expressions.iter().any(|test| matches!(test.operator.as_str(), "In" | "Exists"))
}

/// Whether only a selector that names the kind selects its objects. Namespaces reach members without a policy, and the
/// other kinds describe the hub itself.
pub fn kind_stays_on_hub(gvk: &Gvk) -> bool {
    matches!(
        (gvk.group(), gvk.kind()),
        ("", "Namespace" | "Node")
            | ("networking.k8s.io", "IPAddress" | "ServiceCIDR")
            | ("certificates.k8s.io", "CertificateSigningRequest")
            | ("storage.k8s.io", "CSINode" | "VolumeAttachment")
    )
}

/// Why no selector that spans kinds selects an object, if that is so.
pub fn stays_on_hub(gvk: &Gvk, object: &ObjectMeta) -> Option<&'static str> {
    let (namespace, name) = (object.namespace.as_str(), object.name.as_str());
    let is_built_in = match (gvk.group(), gvk.kind()) {
        ("", "ServiceAccount") => name == "default",
        ("", "ConfigMap") => name == "kube-root-ca.crt",
        ("", "Service" | "Endpoints") | ("discovery.k8s.io", "EndpointSlice") => {
            (namespace, name) == ("default", "kubernetes")
        }
        _ => false,
    };
    let is_marked = |key: &&str| object.label(key).or(object.annotation(key)).is_some();
    let defines_control_plane = (gvk.group(), gvk.kind()) == ("apiextensions.k8s.io", "CustomResourceDefinition")
        && [".karmada.io", ".flotilla.io"].iter().any(|group| name.ends_with(group));
    if helm::is_release_record(gvk, name) {
        Some("it is Helm's own record of a release")
    } else if kind_stays_on_hub(gvk) || defines_control_plane {
        Some("it is part of the hub itself")
    } else if is_built_in || BUILT_IN_MARKS.iter().any(is_marked) {
        Some("each cluster makes its own")
    } else {
        object.controller().map(|_| "a controller on the hub made it")
    }
}
