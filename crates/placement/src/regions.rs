//! Choosing a set of regions.
//!
//! A set is *sufficient* when it has enough regions and enough clusters. Of the sets that are only just sufficient,
//! the heaviest wins. Karmada lists them all, which takes exponential time; here, of the partial sets with equal
//! numbers of regions and clusters, only the best is extended, which finds the same winner in polynomial time.

use std::cmp::{Ordering, Reverse};
use std::collections::BTreeMap;

#[derive(Clone, Copy, Debug, PartialEq)]
pub(crate) struct Region<'a> {
    pub(crate) name: &'a str,
    pub(crate) clusters: usize,
    pub(crate) weight: i64,
}

#[derive(Clone, Copy, Debug)]
pub(crate) struct Demand {
    pub(crate) min_regions: usize,
    pub(crate) max_regions: usize,
    pub(crate) min_clusters: usize,
}

impl Demand {
    fn is_met(&self, regions: usize, clusters: usize) -> bool {
        regions >= self.min_regions && clusters >= self.min_clusters
    }
}

#[derive(Clone, Default)]
struct RegionSet {
    weight: i64,
    clusters: usize,
    /// Ascending positions in the search order.
    members: Vec<usize>,
}

impl RegionSet {
    fn with(&self, position: usize, region: &Region) -> Self {
        let members = [self.members.as_slice(), &[position]].concat();
        Self { weight: self.weight + region.weight, clusters: self.clusters + region.clusters, members }
    }

    /// Prefers weight, then clusters, then the set that comes first in the search order.
    fn beats(&self, other: &Self) -> bool {
        let by_size = (self.weight, self.clusters).cmp(&(other.weight, other.clusters));
        by_size.then_with(|| other.members.cmp(&self.members)) == Ordering::Greater
    }
}

/// Returns the chosen regions, heaviest first, or `None` when no set meets the demand.
pub(crate) fn choose(mut regions: Vec<Region>, demand: Demand) -> Option<Vec<Region>> {
    regions.sort_by_key(|region| (region.clusters, Reverse(region.weight), region.name));
    let winner = heaviest_sufficient_set(&regions, demand)?;

    let mut members: Vec<Region> =
        winner.members.iter().filter_map(|&position| regions.get(position)).copied().collect();
    members.sort_by_key(|region| (Reverse(region.weight), region.name));

    // The heaviest members may be sufficient without the rest.
    let mut clusters = 0;
    let last_needed = members.iter().enumerate().position(|(index, region)| {
        clusters += region.clusters;
        demand.is_met(index + 1, clusters)
    })?;
    members.truncate(last_needed + 1);
    Some(members)
}

fn heaviest_sufficient_set(regions: &[Region], demand: Demand) -> Option<RegionSet> {
    let all_clusters = regions.iter().map(|region| region.clusters).sum();
    if demand.max_regions == 0 || !demand.is_met(regions.len(), all_clusters) {
        return None;
    }

    let mut winner: Option<RegionSet> = None;
    let mut partial = BTreeMap::from([((0, 0), RegionSet::default())]);
    for (position, region) in regions.iter().enumerate() {
        let unseen = regions.len() - position;
        partial.retain(|&(size, _), _| size + unseen >= demand.min_regions);

        let grown: Vec<RegionSet> = partial.values().map(|set| set.with(position, region)).collect();
        for set in grown {
            let size = set.members.len();
            if demand.is_met(size, set.clusters) {
                if winner.as_ref().is_none_or(|best| set.beats(best)) {
                    winner = Some(set);
                }
            } else if size < demand.max_regions {
                let shape = (size, set.clusters.min(demand.min_clusters));
                if partial.get(&shape).is_none_or(|best| set.beats(best)) {
                    partial.insert(shape, set);
                }
            }
        }
    }
    winner
}

#[cfg(test)]
mod tests {
    use proptest::prelude::*;

    use super::*;
    use crate::fixtures::seeded;

    /// The definition, in exponential time: list every set, rank them, then step down to listed prefixes.
    fn choose_by_listing(mut regions: Vec<Region>, demand: Demand) -> Option<Vec<Region>> {
        fn list<'a>(set: Vec<Region<'a>>, rest: &[Region<'a>], demand: Demand, sets: &mut Vec<Vec<Region<'a>>>) {
            if demand.is_met(set.len(), set.iter().map(|region| region.clusters).sum()) {
                sets.push(set);
            } else if set.len() < demand.max_regions {
                for (index, region) in rest.iter().enumerate() {
                    list([set.as_slice(), &[*region]].concat(), &rest[index + 1..], demand, sets);
                }
            }
        }
        regions.sort_by_key(|region| (region.clusters, Reverse(region.weight), region.name));
        let mut sets = Vec::new();
        list(Vec::new(), &regions, demand, &mut sets);
        for set in &mut sets {
            set.sort_by_key(|region| (Reverse(region.weight), region.name));
        }
        sets.sort_by_key(|set| Reverse(set.iter().fold((0, 0), |sum, r| (sum.0 + r.weight, sum.1 + r.clusters))));
        sets.into_iter().reduce(|best, next| if best.starts_with(&next) { next } else { best })
    }

    #[test]
    fn half_of_two_hundred_regions_are_found_without_listing_every_set() {
        let names: Vec<String> = (0..200).map(|index| format!("r{index:03}")).collect();
        let regions: Vec<Region> =
            names.iter().zip(0..).map(|(name, weight)| Region { name, clusters: 1, weight }).collect();

        let chosen = choose(regions.clone(), Demand { min_regions: 100, max_regions: 150, min_clusters: 20 }).unwrap();

        assert_eq!(chosen, regions.into_iter().rev().take(100).collect::<Vec<_>>());
    }

    proptest! {
        #![proptest_config(seeded())]

        #[test]
        fn finds_what_listing_every_set_finds(
            shapes in prop::collection::vec((1..4_usize, 0..4_i64), 0..8),
            (min_regions, max_regions, min_clusters) in (1..4_usize, 0..6_usize, 0..9_usize),
        ) {
            let names = ["a", "b", "c", "d", "e", "f", "g"];
            let regions: Vec<Region> =
                shapes.into_iter().zip(names).map(|((clusters, weight), name)| Region { name, clusters, weight }).collect();
            let demand = Demand { min_regions, max_regions, min_clusters };
            prop_assert_eq!(choose(regions.clone(), demand), choose_by_listing(regions, demand));
        }
    }
}
