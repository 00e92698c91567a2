//! Compares two objects field by field, and builds a third from the side that is chosen for each difference.
//!
//! Maps are compared by key, and lists whose entries all have a `name` by that. Any other list is one value, but is
//! compared by position while its length is the same on both sides.

use std::collections::{HashMap, HashSet};

use serde_json::{Map, Value};

use crate::{
    digest::{digest, index, of_pair, short, step},
    parts,
};

/// One step from an object towards a field.
#[derive(Clone, Copy, Debug)]
pub(crate) enum Step<'a> {
    Key(&'a str),
    /// An entry of a named list: the member's, if it has one.
    Named(&'a Value),
    /// An entry of any other list, as the member has it.
    Position(usize, &'a Value),
}

/// Where a field lies, in hashes that a receipt can hold.
#[derive(Clone, Copy, Default)]
pub(crate) struct Place {
    field: u64,
    /// The innermost map or list around the field that both objects have. Differences side by side share it.
    pub(crate) parent: u64,
    /// The child of `parent` that is or holds the field.
    branch: u64,
    /// Whether the desired object has an empty map or list where the field lies.
    pub(crate) is_parent_empty: bool,
    /// The desired content of the innermost unnamed list around the field.
    list: Option<u64>,
}

/// A field that the two objects do not agree on. For the order of a named list, the values are lists of names.
pub(crate) struct Difference<'a> {
    pub(crate) path: &'a [Step<'a>],
    pub(crate) desired: Option<&'a Value>,
    pub(crate) live: Option<&'a Value>,
    pub(crate) place: Place,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(crate) enum Side {
    Desired,
    Live,
}

impl Difference<'_> {
    /// Changes with the field's path and with either value.
    pub(crate) fn id(&self) -> u32 {
        short(of_pair(self.place.field, self.desired, self.live))
    }

    /// Whether it is about a label or an annotation of the object itself.
    pub(crate) fn is_metadata(&self) -> bool {
        matches!(self.path.first(), Some(Step::Key("metadata")))
    }

    /// Whether an edit took out a field that only the member has. `earlier` is the [`fields`] before the edit.
    pub(crate) fn was_removed_from(&self, earlier: Option<&[u32]>) -> bool {
        match self.place.list {
            Some(list) => !holds(earlier, list),
            None => holds(earlier, self.place.field),
        }
    }

    /// Whether an edit took out a map or list around the field.
    pub(crate) fn lost_its_parent_in(&self, earlier: Option<&[u32]>) -> bool {
        holds(earlier, self.place.branch)
    }

    /// The name of the field and of the field that holds it. Either is empty for an entry of a list.
    pub(crate) fn names(&self) -> (&str, &str) {
        let mut names = self.path.iter().rev().map(|step| if let Step::Key(name) = step { *name } else { "" });
        (names.next().unwrap_or_default(), names.next().unwrap_or_default())
    }

    /// Whether the field is an entry of a list.
    pub(crate) fn is_entry(&self) -> bool {
        !matches!(self.path.last(), Some(Step::Key(_)))
    }

    /// Such as `spec.containers[app].ports[0].hostIP` or `data["a.conf"]`, on one line.
    pub(crate) fn path_text(&self) -> String {
        let text = |step: &Step<'_>| match step {
            Step::Key(key) if !key.is_empty() && key.chars().all(|c| c.is_ascii_alphanumeric() || c == '-') => {
                format!(".{key}")
            }
            Step::Key(key) => format!("[{key:?}]"),
            Step::Named(entry) => format!("[{}]", name_of(entry).unwrap_or_default().escape_debug()),
            Step::Position(position, _) => format!("[{position}]"),
        };
        self.path.iter().map(text).collect::<String>().trim_start_matches('.').to_owned()
    }
}

fn holds(fields: Option<&[u32]>, hash: u64) -> bool {
    fields.is_some_and(|fields| fields.binary_search(&short(hash)).is_ok())
}

/// Sorted hashes of each path in the body of `object`, and of the content of each unnamed list.
pub(crate) fn fields(object: &Value) -> Box<[u32]> {
    fn collect(path: u64, value: &Value, found: &mut Vec<u32>) {
        found.push(short(path));
        match value {
            Value::Object(fields) => fields.iter().for_each(|(key, value)| collect(step(path, key), value, found)),
            Value::Array(list) if is_named(list) => {
                named(path, list).into_iter().for_each(|(path, entry)| collect(path, entry, found));
            }
            Value::Array(_) => found.push(short(digest(path, value))),
            _ => {}
        }
    }
    let mut found = Vec::new();
    parts::body_fields(object, object).for_each(|field| collect(step(0, field), &object[field], &mut found));
    found.sort_unstable();
    found.into()
}

/// `desired`, with the live side of each difference in the body, labels and annotations for which `choose` says so.
pub(crate) fn merge(desired: &Value, live: &Value, choose: impl FnMut(&Difference<'_>) -> Side) -> Value {
    let mut walk = Walk { path: vec![Step::Key("metadata")], choose };
    let rest = desired.as_object().into_iter().flatten().filter(|(field, _)| !parts::is_body(field));
    let mut merged: Map<_, _> = rest.map(|(field, value)| (field.clone(), value.clone())).collect();
    let metadata = Place { field: step(0, "metadata"), ..Place::default() };
    for field in parts::METADATA_MAPS {
        let map = walk.key(metadata, field, parts::metadata_map(desired, field), parts::metadata_map(live, field));
        if let Some(Value::Object(metadata)) = merged.get_mut("metadata") {
            metadata.remove(field);
            metadata.extend(map.map(|map| (field.to_owned(), map)));
        }
    }
    walk.path.clear();
    for field in parts::body_fields(desired, live) {
        let place = Place { branch: step(0, field), ..Place::default() };
        let value = walk.key(place, field, desired.get(field), live.get(field));
        merged.extend(value.map(|value| (field.to_owned(), value)));
    }
    merged.into()
}

struct Walk<'a, F> {
    path: Vec<Step<'a>>,
    choose: F,
}

impl<'a, F: FnMut(&Difference<'_>) -> Side> Walk<'a, F> {
    fn key(&mut self, at: Place, key: &'a str, desired: Option<&'a Value>, live: Option<&'a Value>) -> Option<Value> {
        self.enter(Place { field: step(at.field, key), ..at }, Step::Key(key), desired, live)
    }

    fn enter(&mut self, at: Place, by: Step<'a>, desired: Option<&'a Value>, live: Option<&'a Value>) -> Option<Value> {
        if desired == live {
            return live.cloned();
        }
        self.path.push(by);
        let merged = match (desired, live) {
            // An entry that the manifest lacks stays or goes whole.
            (None, _) if !matches!(by, Step::Key(_)) => self.leaf(at, desired, live),
            (None | Some(Value::Object(_)), Some(Value::Object(theirs))) if desired.is_some() || !theirs.is_empty() => {
                self.map(at, desired.and_then(Value::as_object), theirs)
            }
            (Some(Value::Array(ours)), Some(Value::Array(theirs)))
                if ours.iter().chain(theirs).all(|entry| name_of(entry).is_some()) =>
            {
                self.named_list(at, Some(ours), theirs)
            }
            (None, Some(Value::Array(theirs))) if is_named(theirs) => self.named_list(at, None, theirs),
            (Some(list @ Value::Array(ours)), Some(Value::Array(theirs))) if ours.len() == theirs.len() => {
                let content = digest(at.field, list);
                // An edited list is sent whole, so only the outermost list's content matters.
                let at = Place { list: at.list.or(Some(content)), ..at };
                let entry = |(position, (ours, theirs)): (usize, (&'a Value, &'a Value))| {
                    let at = at.child(index(content, position), Some(false));
                    self.enter(at, Step::Position(position, theirs), Some(ours), Some(theirs))
                };
                Some(ours.iter().zip(theirs).enumerate().filter_map(entry).collect())
            }
            _ => self.leaf(at, desired, live),
        };
        self.path.pop();
        merged
    }

    fn leaf(&mut self, place: Place, desired: Option<&Value>, live: Option<&Value>) -> Option<Value> {
        match (self.choose)(&Difference { path: &self.path, desired, live, place }) {
            Side::Desired => desired.cloned(),
            Side::Live => live.cloned(),
        }
    }

    fn map(
        &mut self,
        at: Place,
        ours: Option<&'a Map<String, Value>>,
        theirs: &'a Map<String, Value>,
    ) -> Option<Value> {
        let only_ours = ours.into_iter().flat_map(Map::keys).filter(|key| !theirs.contains_key(*key));
        let field = |key: &'a String| {
            let at = at.child(step(at.field, key), ours.map(Map::is_empty));
            let value = self.enter(at, Step::Key(key), ours.and_then(|ours| ours.get(key)), theirs.get(key))?;
            Some((key.clone(), value))
        };
        let merged: Map<_, _> = theirs.keys().chain(only_ours).filter_map(field).collect();
        (ours.is_some() || !merged.is_empty()).then(|| merged.into())
    }

    fn named_list(&mut self, at: Place, desired: Option<&'a Vec<Value>>, live: &'a [Value]) -> Option<Value> {
        let lists = [desired.map_or(&[][..], Vec::as_slice), live].map(|list| named(at.field, list));
        let [ours, theirs] = lists.each_ref().map(|list| list.iter().copied().collect::<HashMap<_, _>>());
        let [our_order, their_order] = lists.map(|list| Vec::from_iter(list.into_iter().map(|(id, _)| id)));

        let shared = |order: &[u64]| -> Value {
            let shared = order.iter().filter(|id| theirs.contains_key(id));
            shared.filter_map(|id| ours.get(id)).map(|entry| name_of(entry)).collect()
        };
        let (our_names, their_names) = (shared(&our_order), shared(&their_order));
        let is_reordered = our_names != their_names
            && self.leaf(at, Some(&our_names), Some(&their_names)).is_some_and(|chosen| chosen == our_names);
        let order = if is_reordered { weave(&our_order, &their_order) } else { weave(&their_order, &our_order) };

        let entry = |id: u64| {
            let (ours, theirs) = (ours.get(&id).copied(), theirs.get(&id).copied());
            self.enter(at.child(id, desired.map(Vec::is_empty)), Step::Named(theirs.or(ours)?), ours, theirs)
        };
        let merged: Vec<_> = order.into_iter().filter_map(entry).collect();
        (desired.is_some() || !merged.is_empty()).then(|| merged.into())
    }
}

impl Place {
    /// The place of a `field` within this one, which is empty in the desired object, or not, or absent from it.
    fn child(self, field: u64, is_empty: Option<bool>) -> Self {
        match is_empty {
            Some(is_parent_empty) => Self { field, parent: self.field, branch: field, is_parent_empty, ..self },
            None => Self { field, ..self },
        }
    }
}

fn name_of(entry: &Value) -> Option<&str> {
    entry.get("name")?.as_str()
}

fn is_named(list: &[Value]) -> bool {
    !list.is_empty() && list.iter().all(|entry| name_of(entry).is_some())
}

/// Each entry with the hash of its path. Entries that share a name, as volume mounts may, are numbered.
fn named(path: u64, list: &[Value]) -> Vec<(u64, &Value)> {
    let mut seen = HashMap::<&str, usize>::new();
    let identify = |entry| {
        let name = name_of(entry).unwrap_or_default();
        (index(step(path, name), *seen.entry(name).and_modify(|count| *count += 1).or_default()), entry)
    };
    list.iter().map(identify).collect()
}

/// `base`, with each item that only `other` has behind the item that it follows there.
fn weave(base: &[u64], other: &[u64]) -> Vec<u64> {
    let (in_base, mut followers, mut leader) = (HashSet::<_>::from_iter(base), HashMap::<_, Vec<u64>>::new(), None);
    for item in other {
        if in_base.contains(item) {
            leader = Some(*item);
        } else {
            followers.entry(leader).or_default().push(*item);
        }
    }
    let leaders = [None].into_iter().chain(base.iter().copied().map(Some));
    leaders.flat_map(|leader| leader.into_iter().chain(followers.remove(&leader).unwrap_or_default())).collect()
}
