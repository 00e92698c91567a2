//! Policies, filed by what they select.
//!
//! Each selector is filed at the end of a path: its namespace and kind, then its name or the labels that it demands,
//! in order of their keys. A template walks only paths that its own name and labels spell, so the policies that
//! are meant for others cost it nothing. A selector that spans kinds is filed under the kind that spells it, and one for
//! a Helm release under the release's name.

use std::{
    collections::{BTreeMap, BTreeSet, HashMap, hash_map::Entry},
    hash::{DefaultHasher, Hash, Hasher},
    sync::Arc,
};

use flotilla_api::{
    Gvk, LabelSelector, ObjectKey, helm,
    policy::{ALL_KINDS, HELM_RELEASE},
};
use flotilla_informer::{DecodeError, Object};

use super::{
    policy::{Match, Moment, Policy, Selection},
    template::Template,
};

/// Further labels of a selector are tested but not filed, which bounds a walk.
const LONGEST_PATH: usize = 4;

/// The propagation policies of a hub, of both scopes.
#[derive(Default)]
pub struct Policies {
    by_key: HashMap<ObjectKey, Arc<Policy>>,
    nodes: HashMap<Place, Node>,
    /// Pairs of an override policy and a policy that depends on it.
    by_override: BTreeSet<(ObjectKey, ObjectKey)>,
    /// The policies with a selector that spans kinds, and whether one of those reaches cluster-scoped objects.
    spanning: HashMap<ObjectKey, bool>,
    /// The present value of [`Moment::seen`].
    pub(crate) changes: u64,
}

/// The hash of a path. A collision costs time only, since every candidate is tested.
#[derive(Clone, Copy, PartialEq, Eq, Hash)]
struct Place(u64);

#[derive(Clone, Copy, Hash)]
enum Step<'a> {
    Name(&'a str),
    LabelIs(&'a str, &'a str),
    LabelExists(&'a str),
}

#[derive(Default)]
struct Node {
    /// The selectors whose path ends here, best first.
    selectors: Vec<Match>,
    /// How many paths end here or pass through.
    paths: usize,
}

impl Place {
    fn of(value: impl Hash) -> Self {
        let mut hasher = DefaultHasher::new();
        value.hash(&mut hasher);
        Self(hasher.finish())
    }

    fn root(namespace: &str, gvk: &Gvk) -> Self {
        Self::of((namespace, gvk.group(), gvk.kind()))
    }

    fn then(self, step: Step) -> Self {
        Self::of((self, step))
    }
}

impl Policies {
    /// Adds a PropagationPolicy or ClusterPropagationPolicy, in place of an earlier state of it.
    /// One that cannot be read is left out.
    pub fn insert(&mut self, object: Arc<Object>) -> Result<(), DecodeError> {
        let earlier = self.remove(object.key());
        let selection = Selection::of(&object)?;
        self.changes += 1;
        let unchanged = earlier.filter(|old| old.object.uid() == object.uid() && old.selection == selection);
        let unchanged = unchanged.filter(|old| !object.is_older_than(old.object.resource_version()));
        let now = Moment { stored: object.resource_version().parse().ok(), seen: self.changes };
        let policy = Arc::new(Policy { since: unchanged.map_or(now, |old| old.since), object, selection });

        Match::all_of(&policy).for_each(|selector| self.file(&selector));
        self.by_override.extend(policy.dependent_overrides().map(|needed| (needed, policy.key().clone())));
        let reaches_all = policy.reaches_across_kinds().map(str::is_empty).max();
        self.spanning.extend(reaches_all.map(|reaches_all| (policy.key().clone(), reaches_all)));
        self.by_key.insert(policy.key().clone(), policy);
        Ok(())
    }

    pub(crate) fn remove(&mut self, key: &ObjectKey) -> Option<Arc<Policy>> {
        let policy = self.by_key.remove(key)?;
        self.spanning.remove(key);
        Match::all_of(&policy).for_each(|selector| self.unfile(&selector));
        for needed in policy.dependent_overrides() {
            self.by_override.remove(&(needed, key.clone()));
        }
        Some(policy)
    }

    fn file(&mut self, selector: &Match) {
        for path in paths(selector) {
            for (depth, &place) in path.iter().enumerate() {
                let node = self.nodes.entry(place).or_default();
                node.paths += 1;
                if depth + 1 == path.len() {
                    let position = node.selectors.partition_point(|other| other.precedence() <= selector.precedence());
                    node.selectors.insert(position, selector.clone());
                }
            }
        }
    }

    fn unfile(&mut self, selector: &Match) {
        for place in paths(selector).into_iter().flatten() {
            let Entry::Occupied(mut node) = self.nodes.entry(place) else { continue };
            node.get_mut().selectors.retain(|other| !Arc::ptr_eq(&other.policy, &selector.policy));
            node.get_mut().paths -= 1;
            if node.get().paths == 0 {
                node.remove();
            }
        }
    }

    pub(crate) fn get(&self, key: &ObjectKey) -> Option<&Arc<Policy>> {
        self.by_key.get(key)
    }

    pub(crate) fn all(&self) -> impl Iterator<Item = &Arc<Policy>> {
        self.by_key.values()
    }

    pub(crate) fn spans_kinds(&self) -> bool {
        !self.spanning.is_empty()
    }

    pub(crate) fn spans_cluster_scoped_kinds(&self) -> bool {
        self.spanning.values().any(|reaches_all| *reaches_all)
    }

    /// The policies that list the override policy `key` in `dependentOverrides`.
    pub(crate) fn depending_on(&self, key: &ObjectKey) -> Vec<Arc<Policy>> {
        let pairs = self.by_override.range((key.clone(), ObjectKey::global(""))..);
        pairs.take_while(|(needed, _)| needed == key).filter_map(|(_, policy)| self.get(policy).cloned()).collect()
    }

    /// The best selector that matches `template` and is `eligible`. Terminating policies have none.
    pub(crate) fn best(&self, template: &Template, eligible: impl Fn(&Match) -> bool) -> Option<&Match> {
        let labels: Vec<_> = template.metadata.labels.iter().map(|(key, value)| (&**key, &**value)).collect();
        let mut nodes = self.nodes_naming(template, &template.gvk, template.id.key.name());
        for root in roots(template, &template.gvk) {
            self.walk(root, &labels, LONGEST_PATH, &mut nodes);
        }
        if self.spans_kinds() {
            for root in roots(template, &ALL_KINDS) {
                self.walk(root, &labels, LONGEST_PATH, &mut nodes);
            }
            for name in helm::release_names(&template.metadata) {
                nodes.extend(self.nodes_naming(template, &HELM_RELEASE, name));
            }
        }
        best_of(nodes, template, eligible)
    }

    /// Like [`Policies::best`], among selectors that give the template's name.
    pub(crate) fn best_naming(&self, template: &Template, eligible: impl Fn(&Match) -> bool) -> Option<&Match> {
        best_of(self.nodes_naming(template, &template.gvk, template.id.key.name()), template, eligible)
    }

    /// The nodes of the selectors of `gvk` and `name` that can reach the template's namespace.
    fn nodes_naming(&self, template: &Template, gvk: &Gvk, name: &str) -> Vec<&Node> {
        roots(template, gvk).filter_map(|root| self.nodes.get(&root.then(Step::Name(name)))).collect()
    }

    fn walk<'a>(&'a self, place: Place, mut labels: &[(&str, &str)], steps_left: usize, found: &mut Vec<&'a Node>) {
        let Some(node) = self.nodes.get(&place) else { return };
        found.push(node);
        if steps_left == 0 || node.paths == node.selectors.len() {
            return;
        }
        while let [(key, value), later @ ..] = labels {
            for step in [Step::LabelIs(key, value), Step::LabelExists(key)] {
                self.walk(place.then(step), later, steps_left - 1, found);
            }
            labels = later;
        }
    }
}

fn best_of<'a>(nodes: Vec<&'a Node>, template: &Template, eligible: impl Fn(&Match) -> bool) -> Option<&'a Match> {
    let fits = |found: &&Match| !found.policy.object.is_deleting() && found.holds_for(template) && eligible(found);
    let best_of_each = nodes.into_iter().filter_map(|node| node.selectors.iter().find(fits));
    best_of_each.min_by_key(|found| found.precedence())
}

/// Where selectors of `gvk` for the template's namespace start, and those for all namespaces.
fn roots(template: &Template, gvk: &Gvk) -> impl Iterator<Item = Place> {
    let own = Some(template.id.key.namespace()).filter(|namespace| !namespace.is_empty());
    own.into_iter().chain([""]).map(|namespace| Place::root(namespace, gvk))
}

/// The paths to file a selector under, each as all its places from the root on.
fn paths(filed: &Match) -> Vec<Vec<Place>> {
    let selector = filed.selector();
    let root = Place::root(selector.reach(filed.policy.key().namespace()), &selector.gvk());
    let levels = match &selector.label_selector {
        _ if !selector.name.is_empty() => vec![vec![Step::Name(&selector.name)]],
        Some(labels) => demands(labels),
        None => Vec::new(),
    };
    let mut paths = vec![vec![root]];
    for alternatives in levels {
        let extended = |path: &Vec<Place>, step| [path, &[path.last().unwrap_or(&root).then(step)][..]].concat();
        paths = paths.iter().flat_map(|path| alternatives.iter().map(|&step| extended(path, step))).collect();
    }
    paths
}

/// For some label keys, in order, the alternatives of which a matching template must meet one.
fn demands(selector: &LabelSelector) -> Vec<Vec<Step<'_>>> {
    let exact = selector.match_labels.iter().map(|(key, value)| (&**key, vec![Step::LabelIs(key, value)]));
    let mut by_key: BTreeMap<&str, Vec<Step>> = exact.collect();
    // A second list of values would multiply the paths.
    let mut has_branched = false;
    for test in &selector.match_expressions {
        let alternatives: Vec<_> = match test.operator.as_str() {
            "In" if test.values.len() == 1 || !has_branched => {
                has_branched |= test.values.len() > 1;
                test.values.iter().map(|value| Step::LabelIs(&test.key, value)).collect()
            }
            "In" | "Exists" => vec![Step::LabelExists(&test.key)],
            _ => continue,
        };
        by_key.entry(&test.key).or_insert(alternatives);
    }
    by_key.into_values().take(LONGEST_PATH).collect()
}

#[cfg(test)]
impl Policies {
    pub(crate) fn is_empty(&self) -> bool {
        self.by_key.is_empty() && self.nodes.is_empty() && self.by_override.is_empty() && self.spanning.is_empty()
    }
}
