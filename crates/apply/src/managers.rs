//! Who wrote a field, according to an object's `managedFields`.
//!
//! An API server notes a write's fields after it has added defaults, and before admission and allocation. So a default
//! belongs to the writer, and what admission adds belongs to nobody.

use serde_json::{Map, Value};

use crate::diff::Step;

/// The field managers under which manifests are delivered.
const DELIVERERS: [&str; 3] = ["flotilla", "karmada-controller-manager", "karmada-agent"];

/// The writers of one object.
#[derive(Debug, Default)]
pub(crate) struct Managers(Vec<(Role, Value)>);

/// Where several hold one field, the last in this order counts.
#[derive(Clone, Debug, PartialEq, Eq, PartialOrd, Ord)]
enum Role {
    Deliverer,
    Person,
    Controller(String),
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(crate) enum Holder<'a> {
    /// We sent the field, or the server added it to our write as a default.
    Us,
    /// We were the last to change an atomic map or list around the field, whose parts the server does not track.
    UsAtomically,
    /// Somebody with kubectl.
    Person,
    Controller(&'a str),
    Nobody,
    /// The object has no `managedFields`.
    Untracked,
}

impl Managers {
    pub(crate) fn new(entries: Vec<Value>) -> Self {
        let read = |mut entry: Value| {
            let name = entry.get("manager").and_then(Value::as_str).unwrap_or("unknown");
            // An update cannot undo what went through another subresource, such as the container of `kubectl debug`.
            let is_undoable = entry.get("subresource").is_none_or(|subresource| subresource == "scale");
            let role = match name {
                _ if DELIVERERS.contains(&name) => Role::Deliverer,
                _ if is_undoable && (name == "kubectl" || name.starts_with("kubectl-")) => Role::Person,
                _ => Role::Controller(plain(name)),
            };
            Some((role, entry.get_mut("fieldsV1")?.take()))
        };
        Self(entries.into_iter().filter_map(read).collect())
    }

    /// Counts the earlier author of an adopted object as us: that is whoever holds most of the manifest's fields.
    pub(crate) fn succeed_author(&mut self, manifest: &Value) {
        let overlap_of = |fields: &Value| {
            let body = fields.as_object().into_iter().flatten();
            let body = body.filter(|(key, _)| !matches!(key.as_str(), "f:metadata" | "f:status"));
            body.map(|(key, fields)| overlap(key, fields, manifest)).sum::<usize>()
        };
        let most = self.0.iter().map(|(_, fields)| overlap_of(fields)).max();
        for (role, _) in self.0.iter_mut().filter(|(_, fields)| Some(overlap_of(fields)) == most) {
            *role = Role::Deliverer;
        }
    }

    pub(crate) fn holder(&self, path: &[Step<'_>]) -> Holder<'_> {
        let holders = self.0.iter().filter_map(|(role, fields)| Some((holds_exactly(fields, path)?, role)));
        match holders.max() {
            None if self.0.is_empty() => Holder::Untracked,
            None => Holder::Nobody,
            Some((true, Role::Deliverer)) => Holder::Us,
            Some((false, Role::Deliverer)) => Holder::UsAtomically,
            Some((_, Role::Person)) => Holder::Person,
            Some((_, Role::Controller(name))) => Holder::Controller(name),
        }
    }
}

/// Whether `fields` hold the field at `path` itself or only something atomic around it. `None` if neither.
fn holds_exactly(fields: &Value, path: &[Step<'_>]) -> Option<bool> {
    let mut children = fields.as_object().filter(|children| !children.is_empty())?;
    for step in path {
        if children.is_empty() {
            return Some(false);
        }
        children = match step {
            Step::Key(key) => children.get(&format!("f:{key}"))?,
            Step::Named(entry) | Step::Position(_, entry) => children.iter().find(|(key, _)| selects(key, entry))?.1,
        }
        .as_object()?;
    }
    // Whoever changed a field of an entry does not hold the entry.
    let is_entry = !matches!(path.last(), Some(Step::Key(_)));
    (!is_entry || children.is_empty() || children.contains_key(".")).then_some(true)
}

/// Whether a key such as `k:{"port":80}` or `v:"text"` stands for this entry of a list.
fn selects(key: &str, entry: &Value) -> bool {
    match key.split_once(':') {
        Some(("v", value)) => serde_json::from_str::<Value>(value).is_ok_and(|value| value == *entry),
        Some(("k", keys)) => serde_json::from_str::<Map<String, Value>>(keys)
            .is_ok_and(|keys| keys.iter().all(|(key, value)| entry.get(key).is_none_or(|own| own == value))),
        _ => false,
    }
}

/// How many of the `fields` under `key` a value has.
fn overlap(key: &str, fields: &Value, parent: &Value) -> usize {
    let value = match key.strip_prefix("f:") {
        _ if key == "." => return 1,
        Some(name) => parent.get(name),
        None => parent.as_array().and_then(|list| list.iter().find(|entry| selects(key, entry))),
    };
    let within = |value| fields.as_object().into_iter().flatten().map(move |(key, fields)| overlap(key, fields, value));
    value.map_or(0, |value| within(value).sum::<usize>().max(1))
}

/// A manager's name is any text. This form of it is safe in a receipt and in a message.
fn plain(name: &str) -> String {
    name.chars().take(64).map(|c| if c.is_ascii_alphanumeric() || "-./".contains(c) { c } else { '_' }).collect()
}

#[cfg(test)]
mod tests {
    use serde_json::json;

    use super::{Step::*, *};

    fn managers(entries: &[(&str, Value)]) -> Managers {
        let entry = |(name, spec): &(&str, Value)| json!({"manager": name, "fieldsV1": {"f:spec": spec}});
        Managers::new(entries.iter().map(entry).collect())
    }

    #[test]
    fn finds_the_holder_of_a_key_an_entry_and_a_part_of_an_atomic_value() {
        let managers = managers(&[
            ("karmada-agent", json!({"f:selector": {}, "f:ports": {r#"k:{"port":80}"#: {".": {}, "f:name": {}}}})),
            ("kubectl-edit", json!({"f:ports": {r#"k:{"port":81}"#: {"f:name": {}}}})),
            ("my operator,\n", json!({"f:ports": {r#"k:{"port":80}"#: {"f:appProtocol": {}}}})),
        ]);
        let (web, injected) = (json!({"port": 80}), json!({"port": 81}));
        for (path, holder) in [
            (vec![Key("selector"), Key("app")], Holder::UsAtomically),
            (vec![Key("ports"), Named(&web)], Holder::Us),
            (vec![Key("ports"), Position(0, &web), Key("appProtocol")], Holder::Controller("my_operator__")),
            (vec![Key("ports"), Named(&web), Key("nodePort")], Holder::Nobody),
            (vec![Key("ports"), Named(&injected)], Holder::Nobody),
            (vec![Key("ports"), Named(&injected), Key("name")], Holder::Person),
        ] {
            assert_eq!(managers.holder(&[vec![Key("spec")], path.clone()].concat()), holder, "{path:?}");
        }
        assert_eq!(Managers::default().holder(&[Key("spec")]), Holder::Untracked);
    }

    #[test]
    fn adoption_succeeds_the_author_and_no_controller() {
        let mut managers = managers(&[
            ("helm", json!({"f:a": {}, "f:b": {}, "f:old": {}})),
            ("injector", json!({"f:c": {}, "f:caBundle": {}})),
        ]);
        managers.succeed_author(&json!({"spec": {"a": 1, "b": 1, "c": 1}}));
        assert_eq!(managers.holder(&[Key("spec"), Key("old")]), Holder::Us);
        assert_eq!(managers.holder(&[Key("spec"), Key("caBundle")]), Holder::Controller("injector"));
    }
}
