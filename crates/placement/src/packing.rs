//! Puts pods on nodes, first fit, to count how many more fit.

use std::collections::BTreeSet;

use crate::demand::PodSet;

/// Bounds the simulation of several pod sets. That count only ranks clusters, so more makes no difference.
pub(crate) const MAX_SIMULATED: i64 = 10_000;

/// A node as far as packing goes.
pub trait Host {
    /// How much of `resource` is left, in the unit of [`crate::Amounts`].
    fn free(&self, resource: &str) -> i64;
    /// Whether such pods may run here at all.
    fn admits(&self, pods: &PodSet) -> bool;
}

/// What fits on some nodes.
pub struct Packed {
    /// How many times the whole unit fits.
    pub units: i64,
    /// How many nodes admit any of its pods.
    pub open_nodes: usize,
}

/// Packs `unit` on `nodes` as often as it fits, once the `reserved` pods have taken their room.
pub fn pack(nodes: &[impl Host], reserved: &[PodSet], unit: &[PodSet]) -> Packed {
    let admitting = |set: &PodSet| Vec::from_iter(nodes.iter().map(|node| node.admits(set)));
    let open = Vec::from_iter(unit.iter().map(admitting));
    let is_open = |node: usize| open.iter().any(|open| open.get(node) == Some(&true));
    let open_nodes = (0..nodes.len()).filter(|node| is_open(*node)).count();

    // The table below has a column for each resource, and a workload can name any number that no node has.
    let is_offered = |set: &&PodSet| set.request.keys().all(|name| nodes.iter().any(|node| node.free(name) > 0));
    if !unit.iter().all(|set| is_offered(&set)) {
        return Packed { units: 0, open_nodes };
    }
    let reserved = Vec::from_iter(reserved.iter().filter(is_offered));
    let names = reserved.iter().copied().chain(unit).flat_map(|set| set.request.keys());
    let resources = Vec::from_iter(BTreeSet::from_iter(names.map(String::as_str)));
    let mut free = vec![0; nodes.len() * resources.len()];
    for (index, (node, row)) in nodes.iter().zip(free.chunks_mut(resources.len().max(1))).enumerate() {
        if is_open(index) || !reserved.is_empty() {
            row.iter_mut().zip(&resources).for_each(|(free, name)| *free = node.free(name).max(0));
        }
    }

    let filler = |set: &PodSet, open| {
        let request = resources.iter().map(|name| set.request.get(*name).copied().unwrap_or(0)).collect();
        Filler { pods: set.pods, request, open, next: 0 }
    };
    for set in reserved {
        filler(set, admitting(set)).place(&mut free);
    }
    let units = match Vec::from_iter(unit.iter().zip(open).map(|(set, open)| filler(set, open))).as_mut_slice() {
        [] => i64::MAX,
        [alike] => {
            let rows = free.chunks(resources.len().max(1)).zip(&alike.open).filter(|(_, is_open)| **is_open);
            rows.map(|(free, _)| fit(free, &alike.request)).fold(0, i64::saturating_add) / alike.pods.max(1)
        }
        fillers => {
            let fails = |_: &i64| !fillers.iter_mut().all(|filler| filler.place(&mut free));
            (0..MAX_SIMULATED).find(fails).unwrap_or(MAX_SIMULATED)
        }
    };
    Packed { units, open_nodes }
}

/// Places one pod set again and again.
struct Filler {
    pods: i64,
    request: Vec<i64>,
    /// Whether each node admits these pods.
    open: Vec<bool>,
    /// Nodes only fill up, so those before this one take no more of these pods.
    next: usize,
}

impl Filler {
    /// Takes the room for the set's pods from the rows of `free`, and says whether all of them found some.
    fn place(&mut self, free: &mut [i64]) -> bool {
        let (mut homeless, width) = (self.pods, self.request.len());
        while let Some(&is_open) = self.open.get(self.next) {
            if let Some(free) = free.get_mut(self.next * width..(self.next + 1) * width).filter(|_| is_open) {
                let housed = fit(free, &self.request).min(homeless);
                free.iter_mut().zip(&self.request).for_each(|(free, each)| *free -= each * housed);
                homeless -= housed;
            }
            if homeless <= 0 {
                return true;
            }
            self.next += 1;
        }
        false
    }
}

fn fit(free: &[i64], request: &[i64]) -> i64 {
    free.iter().zip(request).filter_map(|(free, each)| free.checked_div(*each)).fold(i64::MAX, i64::min)
}

#[cfg(test)]
mod tests {
    use proptest::prelude::*;

    use super::*;
    use crate::{PODS, fixtures::seeded};

    /// Free cpu and pod slots, and whether it admits pods of the class `picky`.
    impl Host for (i64, i64, bool) {
        fn free(&self, resource: &str) -> i64 {
            if resource == PODS { self.1 } else { self.0 }
        }

        fn admits(&self, pods: &PodSet) -> bool {
            self.2 || pods.priority_class != "picky"
        }
    }

    fn pack(nodes: &[(i64, i64, bool)], reserved: &[PodSet], unit: &[PodSet]) -> i64 {
        super::pack(nodes, reserved, unit).units
    }

    fn set(pods: i64, cpu: i64, picky: bool) -> PodSet {
        let request = [("cpu".into(), cpu), (PODS.into(), 1)].into();
        PodSet { pods, request, priority_class: if picky { "picky" } else { "" }.into(), ..PodSet::default() }
    }

    #[test]
    fn room_that_is_spread_thin_holds_nothing() {
        let nodes = [(3, 9, true), (3, 9, false), (-1, 9, true), (8, 1, true)];
        assert_eq!(pack(&nodes, &[], &[set(1, 4, false)]), 1);
        assert_eq!(pack(&nodes, &[], &[set(1, 1, false)]), 7);
        assert_eq!(pack(&nodes, &[], &[set(1, 1, true)]), 4);
        assert_eq!(pack(&nodes, &[set(2, 2, true)], &[set(1, 1, false)]), 4);
        assert_eq!(pack(&nodes, &[], &[set(1, 3, true), set(1, 1, false)]), 2);
    }

    proptest! {
        #![proptest_config(seeded())]

        /// The sum for one pod set, the simulation of several and reservations are three ways to the same count.
        #[test]
        fn pods_that_are_alike_count_the_same_in_any_grouping(
            nodes in prop::collection::vec((-2..20_i64, 0..6_i64, any::<bool>()), 0..8),
            (cpu, picky, first, second) in (1..6_i64, any::<bool>(), 1..4_i64, 1..4_i64),
        ) {
            let of = |pods| set(pods, cpu, picky);
            let singles = pack(&nodes, &[], &[of(1)]);
            prop_assert_eq!(pack(&nodes, &[], &[of(first), of(second)]), singles / (first + second));
            prop_assert_eq!(pack(&nodes, &[of(first)], &[of(1)]), (singles - first).max(0));
        }
    }
}
