//! The part of a pod spec that decides where the pod fits.

use crate::{
    Quantity, QuantityFormat, Requirement, ResourceList, StringMap, Toleration,
    wire::{is_zero, wire_structs},
};

wire_structs! {
    /// The part of a pod spec that decides where the pod fits. Any full pod spec decodes as one.
    pub struct PodSpec {
        /// Containers that run one after another, before the others.
        optional init_containers: Vec<Container>,
        /// Containers that run together.
        optional containers: Vec<Container>,
        /// What the pod asks for as a whole, in place of the sum of its containers.
        optional resources: Resources,
        /// What the pod costs beyond its containers.
        optional overhead: ResourceList,
        /// The node it is bound to.
        optional node_name: String,
        /// Labels that its node must have.
        optional node_selector: StringMap,
        /// Further demands on its node.
        optional affinity: Affinity,
        /// The node taints that it accepts.
        optional tolerations: Vec<Toleration>,
        /// Its priority class.
        optional priority_class_name: String,
    }

    /// The part of a container that takes room.
    pub struct Container {
        /// What it asks for.
        optional resources: Resources,
        /// `Always` makes an init container a sidecar, which goes on running beside those after it.
        optional restart_policy: String,
    }

    /// What a container or a pod asks for.
    pub struct Resources {
        /// What is reserved for it.
        optional requests: ResourceList,
        /// The most that it may use.
        optional limits: ResourceList,
    }

    /// A pod's demands on its surroundings.
    pub struct Affinity {
        /// Its demands on the node.
        optional node_affinity: NodeAffinity,
    }

    /// A pod's demands on its node.
    pub struct NodeAffinity {
        /// Those that must be met.
        optional required_during_scheduling_ignored_during_execution: Option<NodeSelector>,
    }

    /// What one replica needs.
    pub struct ReplicaRequirements {
        /// The nodes it can run on.
        optional node_claim: Option<NodeClaim>,
        /// The resources it requests.
        optional resource_request: ResourceList,
        /// The namespace whose quota it uses.
        optional namespace: String,
        /// Its pod priority class.
        optional priority_class_name: String,
    }

    /// The nodes that a replica can run on.
    pub struct NodeClaim {
        /// The pod's required node affinity.
        optional hard_node_affinity: Option<NodeSelector>,
        /// Labels that the node must have.
        optional node_selector: StringMap,
        /// The node taints that are accepted.
        optional tolerations: Vec<Toleration>,
    }

    /// Selects the nodes that match any of its terms.
    #[schemars(extend("x-kubernetes-map-type" = "atomic"))]
    pub struct NodeSelector {
        /// The alternatives.
        required node_selector_terms: Vec<NodeSelectorTerm>,
    }

    /// Tests on a node that must all hold.
    pub struct NodeSelectorTerm {
        /// Tests on its labels.
        optional match_expressions: Vec<Requirement>,
        /// Tests on its fields.
        optional match_fields: Vec<Requirement>,
    }
}

impl NodeClaim {
    /// Whether the selector and the affinity hold for the node called `name`, given a way to look up its labels.
    pub fn selects<'a>(&self, name: &str, label: impl Fn(&str) -> Option<&'a str>) -> bool {
        let holds = |term: &NodeSelectorTerm| {
            let field = |key: &str| (key == "metadata.name").then_some(name);
            !(term.match_expressions.is_empty() && term.match_fields.is_empty())
                && term.match_expressions.iter().all(|test| test.holds_on_node(label(&test.key)))
                && term.match_fields.iter().all(|test| test.holds_on_node(field(&test.key)))
        };
        self.node_selector.iter().all(|(key, wanted)| label(key) == Some(wanted))
            && self.hard_node_affinity.as_ref().is_none_or(|affinity| affinity.node_selector_terms.iter().any(holds))
    }
}

impl PodSpec {
    /// What a stored pod reserves: for each resource, the pod's own request or else the most that its containers ask
    /// for at one time, plus the overhead. In the form of `canonical_resources`.
    pub fn requests(&self) -> ResourceList {
        self.total(|resources| canonical_resources(&resources.requests))
    }

    /// What a pod made from this template will reserve: like [`Self::requests`], but a limit stands in for a missing
    /// request, as it will once an API server has defaulted the pod.
    pub fn template_requests(&self) -> ResourceList {
        self.total(|resources| {
            let mut asked = resources.limits.clone();
            asked.extend(resources.requests.clone());
            canonical_resources(&asked)
        })
    }

    /// What one replica made from this template needs; `None` if it asks for nothing.
    pub fn replica_requirements(&self) -> Option<ReplicaRequirements> {
        let claim = NodeClaim {
            hard_node_affinity: self.affinity.node_affinity.required_during_scheduling_ignored_during_execution.clone(),
            node_selector: self.node_selector.clone(),
            tolerations: self.tolerations.clone(),
        };
        let requirements = ReplicaRequirements {
            node_claim: (!is_zero(&claim)).then_some(claim),
            resource_request: self.template_requests(),
            ..ReplicaRequirements::default()
        };
        (!is_zero(&requirements)).then_some(requirements)
    }

    fn total(&self, asked: impl Fn(&Resources) -> ResourceList) -> ResourceList {
        let (mut total, mut sidecars) = (ResourceList::new(), ResourceList::new());
        for container in &self.init_containers {
            let running = sum(sidecars.clone(), asked(&container.resources));
            raise(&mut total, &running);
            if container.restart_policy == "Always" {
                sidecars = running;
            }
        }
        let containers = self.containers.iter().map(|container| asked(&container.resources));
        raise(&mut total, &containers.fold(sidecars, sum));

        // The pod's limit stands in for its request only where no container asks for the resource.
        for (name, amount) in asked(&self.resources) {
            if self.resources.requests.contains_key(&name) || !total.contains_key(&name) {
                total.insert(name, amount);
            }
        }
        sum(total, canonical_resources(&self.overhead))
    }
}

fn sum(mut total: ResourceList, more: ResourceList) -> ResourceList {
    for (name, amount) in more {
        *total.entry(name).or_default() += amount;
    }
    total
}

fn raise(total: &mut ResourceList, least: &ResourceList) {
    for (name, amount) in least {
        let so_far = total.entry(name.clone()).or_default();
        *so_far = (*amount).max(*so_far);
    }
}

/// `resources` as schedulers count them: CPU rounded up to thousandths and the rest to whole units, bytes written
/// with binary suffixes and the rest with decimal ones. Amounts that are not positive are left out, as are names that
/// no node can offer.
fn canonical_resources(resources: &ResourceList) -> ResourceList {
    let canonical = |name: &str, amount: Quantity| match name {
        "cpu" => Some(Quantity::from_milli(amount.milli_value(), QuantityFormat::Decimal)),
        _ if matches!(name, "memory" | "ephemeral-storage") || name.starts_with("hugepages-") => {
            Some(Quantity::new(amount.value(), QuantityFormat::Binary))
        }
        _ if name == "pods" || name.contains('/') || name.starts_with("attachable-volumes-") => {
            Some(Quantity::new(amount.value(), QuantityFormat::Decimal))
        }
        _ => None,
    };
    let positive = resources.iter().filter(|(_, amount)| **amount > Quantity::ZERO);
    positive.filter_map(|(name, amount)| Some((name.clone(), canonical(name, *amount)?))).collect()
}
