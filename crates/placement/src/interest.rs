//! Which bindings a change to a Cluster concerns.
//!
//! Bindings that follow the fleet are grouped by what they select, so a change is tested once per group, and a report
//! of capacity reaches only the bindings that are short of it.

use std::collections::{HashMap, HashSet};
use std::sync::Arc;

use flotilla_api::binding::Binding;
use flotilla_api::policy::ClusterAffinity;
use flotilla_api::{Gvk, ObjectKey};

use crate::decision::Decision;
use crate::filter;
use crate::fleet::{Fleet, FleetCluster};
use crate::limit;
use crate::options::Options;
use crate::refusal::ExclusionReason;
use crate::request::Request;

/// What could change a binding's decision, apart from the binding itself and the loss of a target. By default, nothing.
#[derive(Debug, Default, PartialEq)]
pub struct Interest(Subject);

#[derive(Debug, Default, PartialEq)]
enum Subject {
    #[default]
    Nothing,
    /// The traits of the clusters that the binding selects.
    Selected(Selection),
    /// The traits of any cluster.
    Traits,
    /// The traits and the capacity of any cluster.
    Room,
}

#[derive(Debug, PartialEq)]
struct Selection {
    kind: Gvk,
    affinities: Vec<ClusterAffinity>,
}

impl Interest {
    /// The interest of `binding` as it was when `decision` was made about it.
    pub fn of(binding: &Binding, fleet: &Fleet, options: &Options, decision: &Decision) -> Self {
        let Some(request) = Request::new(binding, fleet, &[], options) else { return Self::default() };
        let mut refusals = decision.refused.values();
        Self(if decision.failure.is_some() {
            if refusals.any(ExclusionReason::is_eligible) { Subject::Room } else { Subject::Traits }
        } else if request.follows_fleet() || limit::of(binding).is_some() || refusals.any(ExclusionReason::is_unknown) {
            let affinities = request.open_affinities().into_iter().cloned().collect();
            Subject::Selected(Selection { kind: request.kind, affinities })
        } else {
            Subject::Nothing
        })
    }
}

impl Selection {
    fn id(&self) -> Arc<str> {
        format!("{} {}", self.kind, serde_json::to_string(&self.affinities).unwrap_or_default()).into()
    }

    fn may_select(&self, member: &FleetCluster) -> bool {
        !member.readable || filter::tier_of(&self.affinities.iter().collect::<Vec<_>>(), &member.cluster).is_ok()
    }
}

/// The [`Interest`] of every binding.
#[derive(Default)]
pub struct Interests {
    /// Bindings that are being decided. What they will need is not known yet, so every change concerns them.
    deciding: HashSet<ObjectKey>,
    room: HashSet<ObjectKey>,
    traits: HashSet<ObjectKey>,
    groups: HashMap<Arc<str>, (Selection, HashSet<ObjectKey>)>,
    group_of: HashMap<ObjectKey, Arc<str>>,
}

impl Interests {
    /// Call before reading the fleet, so that no change falls between that and [`Interests::set`].
    pub fn begin(&mut self, binding: &ObjectKey) {
        self.deciding.insert(binding.clone());
    }

    /// How many bindings could not be placed as they ask.
    pub fn unplaced(&self) -> usize {
        self.room.len() + self.traits.len()
    }

    /// The bindings that more room in some cluster could help.
    pub fn short_of_room(&self) -> Vec<ObjectKey> {
        self.room.iter().cloned().collect()
    }

    /// Replaces what is known about `binding`.
    pub fn set(&mut self, binding: &ObjectKey, interest: Interest) {
        self.forget(binding);
        match interest.0 {
            Subject::Nothing => {}
            Subject::Room => self.room.extend([binding.clone()]),
            Subject::Traits => self.traits.extend([binding.clone()]),
            Subject::Selected(selection) => {
                let group = self.groups.entry(selection.id());
                self.group_of.insert(binding.clone(), group.key().clone());
                group.or_insert((selection, HashSet::new())).1.insert(binding.clone());
            }
        }
    }

    fn forget(&mut self, binding: &ObjectKey) {
        self.deciding.remove(binding);
        self.room.remove(binding);
        self.traits.remove(binding);
        let Some(id) = self.group_of.remove(binding) else { return };
        if let Some((_, bindings)) = self.groups.get_mut(&id) {
            bindings.remove(binding);
            if bindings.is_empty() {
                self.groups.remove(&id);
            }
        }
    }

    /// The bindings to decide again now that a cluster has changed from `old`, or has joined.
    pub fn concerned(&self, old: Option<&FleetCluster>, new: &FleetCluster) -> Vec<ObjectKey> {
        let short_of_room = self.room.iter().chain(&self.deciding);
        let new_traits = old.is_none_or(|old| traits(old) != traits(new));
        if !new_traits && old.is_some_and(|old| apis(old) == apis(new)) {
            let new_room = old.is_some_and(|old| room(old) != room(new));
            return if new_room { short_of_room.cloned().collect() } else { Vec::new() };
        }
        let notices = |selection: &Selection| {
            (new_traits || old.is_some_and(|old| old.api(&selection.kind) != new.api(&selection.kind)))
                && old.into_iter().chain([new]).any(|member| selection.may_select(member))
        };
        let followers = self.groups.values().filter(|(selection, _)| notices(selection)).flat_map(|(_, keys)| keys);
        short_of_room.chain(&self.traits).chain(followers).cloned().collect()
    }
}

fn traits(member: &FleetCluster) -> impl PartialEq {
    let (labels, spec) = (&member.cluster.metadata.labels, &member.cluster.spec);
    (member.readable, member.cluster.is_ready(), labels, &spec.provider, &spec.region, spec.all_zones(), &spec.taints)
}

fn apis(member: &FleetCluster) -> impl PartialEq {
    (&member.cluster.status.api_enablements, member.has_partial_apis())
}

fn room(member: &FleetCluster) -> impl PartialEq {
    (&member.cluster.status.resource_summary, &member.cluster.spec.resource_models)
}

#[cfg(test)]
mod tests {
    use serde_json::{Value, json};

    use super::*;
    use crate::fixtures::{Hub, cluster, divided, merged, typed};

    fn concerned(patch: Value) -> Vec<String> {
        let only = |name| json!({"clusterAffinity": {"clusterNames": [name]}});
        let mut interests = Interests::default();
        for (name, replicas, placement) in [
            ("copy-on-a", 1, only("a")),
            ("copy-on-b", 1, only("b")),
            ("divided", 1, divided("static")),
            ("misfit", 1, only("nowhere")),
            ("too-large", 99, divided("dynamic")),
        ] {
            let hub = Hub::new([cluster("a", 5), cluster("b", 5)], replicas, placement);
            let (fleet, decision) = (hub.fleet(), hub.decide());
            interests.begin(&ObjectKey::global(name));
            interests.set(&ObjectKey::global(name), Interest::of(&hub.binding, &fleet, &hub.options, &decision));
        }
        let member = |value| FleetCluster::from(typed::<Arc<_>>(value));
        let keys = interests.concerned(Some(&member(cluster("a", 5))), &member(merged(cluster("a", 5), patch)));
        let mut names: Vec<String> = keys.iter().map(ToString::to_string).collect();
        names.sort();
        names
    }

    #[test]
    fn a_change_reaches_only_the_bindings_that_it_could_help() {
        let apps = json!({"groupVersion": "apps/v1", "resources": [{"kind": "Deployment"}]});
        let unplaced = ["misfit", "too-large"];
        for (patch, expected) in [
            (json!({"status": {"kubernetesVersion": "v1.99.0"}}), &[][..]),
            (json!({"status": {"resourceSummary": {"allocated": {"pods": "1"}}}}), &["too-large"]),
            (json!({"status": {"apiEnablements": [apps, {"groupVersion": "other/v1"}]}}), &unplaced),
            (json!({"status": {"apiEnablements": [{"groupVersion": "v1"}]}}), &["copy-on-a", "misfit", "too-large"]),
            (json!({"metadata": {"labels": {"env": "prod"}}}), &["copy-on-a", "misfit", "too-large"]),
        ] {
            assert_eq!(concerned(patch.clone()), expected, "{patch}");
        }
    }
}
