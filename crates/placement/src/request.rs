//! One binding's question to the scheduler.

use std::cell::OnceCell;
use std::collections::BTreeMap;

use flotilla_api::Gvk;
use flotilla_api::binding::{Binding, BindingSpec, TargetCluster};
use flotilla_api::policy::{
    ClusterAffinity, ClusterAffinityTerm, Placement, ReplicaDivisionPreference, ReplicaSchedulingType, WeightPreference,
};

use crate::demand::PodSet;
use crate::fleet::Fleet;
use crate::options::Options;
use crate::spread;

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(crate) enum Strategy {
    Duplicated,
    StaticWeight,
    DynamicWeight,
    Aggregated,
}

impl Strategy {
    fn of(placement: &Placement) -> Self {
        let scheduling = placement.replica_scheduling.as_ref();
        if placement.scheduling_type() == ReplicaSchedulingType::Duplicated {
            Self::Duplicated
        } else if scheduling.and_then(|it| it.replica_division_preference)
            == Some(ReplicaDivisionPreference::Aggregated)
        {
            Self::Aggregated
        } else if scheduling.and_then(|it| it.weight_preference.as_ref()).is_some_and(|it| it.dynamic_weight.is_some())
        {
            Self::DynamicWeight
        } else {
            Self::StaticWeight
        }
    }

    fn goes_by_room(self) -> bool {
        matches!(self, Self::DynamicWeight | Self::Aggregated)
    }
}

/// Whether the clusters' room decides how the replicas of `binding` are divided.
pub fn divides_by_room(binding: &Binding) -> bool {
    binding.spec.placement.as_ref().is_some_and(|placement| Strategy::of(placement).goes_by_room())
}

#[derive(Clone)]
pub(crate) struct Request<'a> {
    pub(crate) binding: &'a Binding,
    pub(crate) spec: &'a BindingSpec,
    pub(crate) placement: &'a Placement,
    pub(crate) kind: Gvk,
    pub(crate) fleet: &'a Fleet,
    pub(crate) peers: &'a [Binding],
    pub(crate) options: &'a Options,
    /// The placement to start from: replicas by cluster.
    pub(crate) targets: BTreeMap<&'a str, i32>,
    /// Asks what would happen if everything that is not known turned out well.
    pub(crate) hopeful: bool,
    pub(crate) unit: OnceCell<Vec<PodSet>>,
}

impl<'a> Request<'a> {
    /// Returns `None` for a binding without a placement.
    pub(crate) fn new(
        binding: &'a Binding,
        fleet: &'a Fleet,
        peers: &'a [Binding],
        options: &'a Options,
    ) -> Option<Self> {
        let spec = &binding.spec;
        let placement = spec.placement.as_ref()?;
        let (kind, targets) = (spec.resource.gvk(), by_name(&spec.clusters));
        Some(Self {
            binding,
            spec,
            placement,
            kind,
            fleet,
            peers,
            options,
            targets,
            hopeful: false,
            unit: OnceCell::new(),
        })
    }

    /// The same question, asked once the binding is placed on `clusters`.
    pub(crate) fn starting_from<'b>(&'b self, clusters: &'b [TargetCluster]) -> Request<'b> {
        Request { targets: by_name(clusters), ..self.clone() }
    }

    pub(crate) fn strategy(&self) -> Strategy {
        Strategy::of(self.placement)
    }

    pub(crate) fn weights(&self) -> Option<&'a WeightPreference> {
        self.placement.replica_scheduling.as_ref()?.weight_preference.as_ref()
    }

    /// Whether clusters are given a number of replicas. Anything else goes whole to every selected cluster.
    pub(crate) fn counts_replicas(&self) -> bool {
        (self.spec.replicas > 0 || self.spec.replica_requirements.is_some()) && self.spec.components.len() <= 1
    }

    /// Whether the placement tracks the clusters that match. Divided replicas stay until the binding changes.
    pub(crate) fn follows_fleet(&self) -> bool {
        !self.spec.is_workload() || self.strategy() == Strategy::Duplicated
    }

    /// Whether spread constraints limit the selection. Static weights overrule them.
    pub(crate) fn spreads(&self) -> bool {
        let is_weighted_by_hand = self.strategy() == Strategy::StaticWeight
            && self.weights().is_none_or(|weights| !weights.static_weight_list.is_empty());
        !self.placement.spread_constraints.is_empty() && !is_weighted_by_hand
    }

    /// Whether the clusters' room bears on the result.
    pub(crate) fn needs_room(&self) -> bool {
        (self.spec.replicas > 0 || !self.spec.components.is_empty())
            && (self.strategy().goes_by_room() || self.spreads())
    }

    /// What room is counted in: one replica, or one set of components.
    pub(crate) fn unit(&self) -> &[PodSet] {
        self.unit.get_or_init(|| match spread::places_whole_sets(self) {
            true => PodSet::components(self.spec),
            false => vec![PodSet::replicas(self.spec, 1)],
        })
    }

    /// Whether the user asked for a division that disregards the last one.
    ///
    /// Setting `rescheduleTriggeredAt` raises the generation, so a time in the future counts once, not on every pass.
    pub(crate) fn is_fresh(&self) -> bool {
        let times = self.spec.reschedule_triggered_at.zip(self.binding.status.last_scheduled_time);
        times.is_some_and(|(triggered, scheduled)| triggered > scheduled) && !self.is_observed()
    }

    pub(crate) fn is_observed(&self) -> bool {
        self.binding.status.scheduler_observed_generation == self.binding.metadata.generation
    }

    /// The `clusterAffinities` still open to the binding: the one in use and those after it, or all for a fresh scheduling.
    pub(crate) fn open_terms(&self) -> &'a [ClusterAffinityTerm] {
        let terms = &self.placement.cluster_affinities;
        let in_use = &self.binding.status.scheduler_observing_affinity_name;
        let first = terms.iter().position(|term| term.affinity_name == *in_use).filter(|_| !self.is_fresh());
        terms.get(first.unwrap_or(0)..).unwrap_or_default()
    }

    /// The affinities that admit clusters under `term`, by tier. None means that every cluster is admitted.
    pub(crate) fn tiers(&self, term: Option<&'a ClusterAffinityTerm>) -> Vec<&'a ClusterAffinity> {
        match (&self.placement.cluster_affinity, term) {
            (Some(affinity), _) => vec![affinity],
            (None, Some(term)) => {
                let overflow = term.overflow_affinities.iter().filter(|_| self.spec.is_workload());
                [&term.affinity].into_iter().chain(overflow.map(|tier| &tier.affinity)).collect()
            }
            (None, None) => Vec::new(),
        }
    }

    /// Every affinity that may yet admit a cluster.
    pub(crate) fn open_affinities(&self) -> Vec<&'a ClusterAffinity> {
        match self.open_terms() {
            [] => self.tiers(None),
            terms => terms.iter().flat_map(|term| self.tiers(Some(term))).collect(),
        }
    }
}

pub(crate) fn by_name(clusters: &[TargetCluster]) -> BTreeMap<&str, i32> {
    clusters.iter().map(|cluster| (cluster.name.as_str(), cluster.replicas)).collect()
}
