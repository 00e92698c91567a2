//! What a workload's pods ask of a cluster.

use std::collections::BTreeMap;

use flotilla_api::binding::{BindingSpec, Component, NodeClaim};
use flotilla_api::{Quantity, ResourceList};

/// The resource that counts pods.
pub const PODS: &str = "pods";

/// Amounts by resource: cpu in millicores, the rest in whole units.
pub type Amounts = BTreeMap<String, i64>;

/// Pods that are alike. One replica is a single `PodSet` of one pod, and a set of components has one for each.
#[derive(Clone, Debug, Default, PartialEq)]
pub struct PodSet {
    /// How many there are.
    pub pods: i64,
    /// What each requests, itself included as one of [`PODS`]. All amounts are positive.
    pub request: Amounts,
    /// The nodes that they can run on.
    pub claim: NodeClaim,
    /// Their pod priority class.
    pub priority_class: String,
}

impl PodSet {
    /// So many replicas of the workload.
    pub fn replicas(spec: &BindingSpec, pods: i64) -> Self {
        let needs = spec.replica_requirements.clone().unwrap_or_default();
        Self::new(pods, &needs.resource_request, needs.node_claim, needs.priority_class_name)
    }

    /// One whole set of the workload's components.
    pub fn components(spec: &BindingSpec) -> Vec<Self> {
        let pod_set = |component: &Component| {
            let needs = component.replica_requirements.clone().unwrap_or_default();
            Self::new(component.replicas.into(), &needs.resource_request, needs.node_claim, needs.priority_class_name)
        };
        spec.components.iter().filter(|component| component.replicas > 0).map(pod_set).collect()
    }

    fn new(pods: i64, request: &ResourceList, claim: Option<NodeClaim>, priority_class: String) -> Self {
        let mut request = amounts(request);
        request.insert(PODS.into(), 1);
        Self { pods, request, claim: claim.unwrap_or_default(), priority_class }
    }

    /// What all pods of `sets` request together.
    pub fn total<'a>(sets: impl IntoIterator<Item = &'a Self>) -> Amounts {
        let mut totals = Amounts::new();
        for set in sets {
            for (resource, each) in &set.request {
                let total = totals.entry(resource.clone()).or_default();
                *total = total.saturating_add(each.saturating_mul(set.pods));
            }
        }
        totals
    }
}

fn amounts(list: &ResourceList) -> Amounts {
    let all = list.iter().map(|(resource, quantity)| (resource.clone(), amount(resource, *quantity)));
    all.filter(|(_, amount)| *amount > 0).collect()
}

/// `quantity` in the unit that [`Amounts`] have for `resource`.
pub fn amount(resource: &str, quantity: Quantity) -> i64 {
    if resource == "cpu" { quantity.milli_value() } else { quantity.value() }
}
