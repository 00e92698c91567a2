//! What quotas charge for one replica, or for one whole set of components.

use serde::{Deserialize, Serialize};

use super::total;
use crate::{
    Quantity, QuantityFormat, ResourceList,
    binding::{Binding, Component, ReplicaRequirements},
    moves::Record,
};

/// The key under which pods are counted.
pub(super) const PODS: &str = "count/pods";
/// Each key that bounds limits, with its resource.
pub(super) const LIMITS: [(&str, &str); 3] =
    [("limits.cpu", "cpu"), ("limits.memory", "memory"), ("limits.ephemeral-storage", "ephemeral-storage")];

/// The amounts of one replica, or of one set of components, by quota key. A binding records those that are higher than
/// its spec tells.
#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize)]
pub struct Charge(ResourceList);

impl Record for Charge {
    const KEY: &str = "flotilla.io/quota-charge";
}

impl Charge {
    /// What these fields of a binding's spec tell. They hold no limits, so the requests stand in for those.
    pub fn new(requirements: Option<&ReplicaRequirements>, components: &[Component]) -> Self {
        let pod = |requests: Option<&ResourceList>| {
            let mut amounts = requests.cloned().unwrap_or_default();
            amounts.extend(LIMITS.iter().filter_map(|(key, name)| Some(((*key).into(), *requests?.get(*name)?))));
            amounts.insert(PODS.into(), Quantity::new(1, QuantityFormat::Decimal));
            Self(amounts)
        };
        if components.is_empty() {
            return pod(requirements.map(|it| &it.resource_request));
        }
        let part = |it: &Component| {
            pod(it.replica_requirements.as_ref().map(|it| &it.resource_request)).times(it.replicas.max(0).into())
        };
        Self(total(&Vec::from_iter(components.iter().map(part))))
    }

    /// What the spec of `binding` tells, raised to its record.
    pub(super) fn of(binding: &Binding) -> Self {
        let told = Self::new(binding.spec.replica_requirements.as_ref(), &binding.spec.components);
        told.raised_to(Self::read(&binding.metadata).unwrap_or_default())
    }

    /// The higher amount of each key.
    #[must_use]
    pub fn raised_to(mut self, other: Self) -> Self {
        if let Some(higher) = other.beyond(&self) {
            self.0.extend(higher.0);
        }
        self
    }

    /// The amounts that are higher than those of `other`, if there are any.
    pub fn beyond(mut self, other: &Self) -> Option<Self> {
        self.0.retain(|key, amount| other.0.get(key).is_none_or(|others| *amount > *others));
        (!self.0.is_empty()).then_some(self)
    }

    /// Only the keys that bound limits.
    #[must_use]
    pub fn limits(mut self) -> Self {
        self.0.retain(|key, _| is_limit(key));
        self
    }

    /// A negative request, which only a custom kind can have, must not make room for others.
    pub(super) fn times(&self, count: i64) -> ResourceList {
        let amounts = self.0.iter().map(|(key, amount)| (key.clone(), amount.times(count)));
        amounts.filter(|(_, amount)| *amount > Quantity::ZERO).collect()
    }
}

pub(super) fn is_limit(key: &str) -> bool {
    LIMITS.iter().any(|(limit, _)| *limit == key)
}
