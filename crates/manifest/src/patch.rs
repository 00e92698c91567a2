//! The `add`, `remove` and `replace` operations of RFC 6902, with the negative list indexes that Karmada accepts.

use flotilla_api::policy::Operator;
use serde_json::{Map, Value};

/// Why a path cannot be resolved. The texts quote the path, which a policy wrote, and never the document.
#[derive(Clone, Debug, PartialEq, Eq, thiserror::Error)]
pub(crate) enum PathError {
    #[error("a path must start with \"/\"")]
    NotAPointer,
    #[error("{0:?} does not exist")]
    Missing(String),
    #[error("{0:?} is not an index of that list")]
    BadIndex(String),
    #[error("the parent of {0:?} is neither a map nor a list")]
    NotAContainer(String),
    #[error("the whole document can only be replaced by a map or a list")]
    WholeDocument,
}

/// A document that can be patched.
pub(crate) trait Tree: Sized {
    /// The children of this node, if it is a map or a list.
    fn children(&mut self) -> Option<Children<'_, Self>>;
}

/// The inside of a map or a list.
pub(crate) enum Children<'a, T> {
    Fields(&'a mut dyn Fields<T>),
    Items(&'a mut Vec<T>),
}

/// The entries of a map.
pub(crate) trait Fields<T> {
    fn field(&mut self, key: &str) -> Option<&mut T>;
    fn set(&mut self, key: String, value: T);
    fn unset(&mut self, key: &str) -> Option<T>;
}

/// The node at `path`.
pub(crate) fn locate<'a, T: Tree>(root: &'a mut T, path: &str) -> Result<&'a mut T, PathError> {
    if path.is_empty() {
        return Ok(root);
    }
    let segments = path.strip_prefix('/').ok_or(PathError::NotAPointer)?;
    segments.split('/').try_fold(root, |node, segment| child(node, unescape(segment)))
}

/// Carries out one operation. Missing parents are not created, and `remove` ignores `value`.
pub(crate) fn apply<T: Tree>(root: &mut T, path: &str, operator: Operator, mut value: T) -> Result<(), PathError> {
    if path.is_empty() {
        if operator == Operator::Remove || value.children().is_none() {
            return Err(PathError::WholeDocument);
        }
        *root = value;
        return Ok(());
    }
    let (parent, last) = path.rsplit_once('/').ok_or(PathError::NotAPointer)?;
    let (parent, key) = (locate(root, parent)?, unescape(last));
    let added = match operator {
        Operator::Replace => return child(parent, key).map(|node| *node = value),
        Operator::Add => Some(value),
        Operator::Remove => None,
    };
    match (parent.children(), added) {
        (None, _) => return Err(PathError::NotAContainer(key)),
        (Some(Children::Fields(fields)), Some(value)) => fields.set(key, value),
        (Some(Children::Fields(fields)), None) => drop(fields.unset(&key).ok_or(PathError::Missing(key))?),
        (Some(Children::Items(items)), Some(value)) if key == "-" => items.push(value),
        (Some(Children::Items(items)), Some(value)) => items.insert(position(&key, items.len() + 1)?, value),
        (Some(Children::Items(items)), None) => drop(items.remove(position(&key, items.len())?)),
    }
    Ok(())
}

fn child<T: Tree>(node: &mut T, key: String) -> Result<&mut T, PathError> {
    match node.children() {
        None => Err(PathError::NotAContainer(key)),
        Some(Children::Fields(fields)) => fields.field(&key).ok_or(PathError::Missing(key)),
        Some(Children::Items(items)) => {
            let index = position(&key, items.len())?;
            items.get_mut(index).ok_or(PathError::BadIndex(key))
        }
    }
}

/// Which of `places` positions `key` names; `-1` is the last.
fn position(key: &str, places: usize) -> Result<usize, PathError> {
    let index = key.parse::<isize>().ok().and_then(|index| match usize::try_from(index) {
        Ok(from_start) => Some(from_start),
        Err(_) => places.checked_add_signed(index),
    });
    index.filter(|index| *index < places).ok_or_else(|| PathError::BadIndex(key.to_owned()))
}

fn unescape(segment: &str) -> String {
    segment.replace("~1", "/").replace("~0", "~")
}

impl Tree for Value {
    fn children(&mut self) -> Option<Children<'_, Self>> {
        match self {
            Self::Object(fields) => Some(Children::Fields(fields)),
            Self::Array(items) => Some(Children::Items(items)),
            _ => None,
        }
    }
}

impl Fields<Value> for Map<String, Value> {
    fn field(&mut self, key: &str) -> Option<&mut Value> {
        self.get_mut(key)
    }

    fn set(&mut self, key: String, value: Value) {
        self.insert(key, value);
    }

    fn unset(&mut self, key: &str) -> Option<Value> {
        self.remove(key)
    }
}

#[cfg(test)]
mod tests {
    use serde_json::json;

    use super::*;

    fn patched(path: &str, (operator, value): (Operator, Value)) -> Result<Value, PathError> {
        let mut document = json!({"l": [1, 2, 3], "a/b": {"~": 0}});
        apply(&mut document, path, operator, value).map(|()| document)
    }

    #[test]
    fn list_indexes_count_from_either_end() {
        let cases = [
            ("/l/-", (Operator::Add, json!(9)), json!([1, 2, 3, 9])),
            ("/l/3", (Operator::Add, json!(9)), json!([1, 2, 3, 9])),
            ("/l/-1", (Operator::Add, json!(9)), json!([1, 2, 3, 9])),
            ("/l/-4", (Operator::Add, json!(9)), json!([9, 1, 2, 3])),
            ("/l/-1", (Operator::Replace, json!(9)), json!([1, 2, 9])),
            ("/l/-3", (Operator::Remove, Value::Null), json!([2, 3])),
        ];
        for (path, edit, wanted) in cases {
            assert_eq!(patched(path, edit).unwrap()["l"], wanted, "{path}");
        }
    }

    #[test]
    fn escaped_keys_are_found() {
        assert_eq!(patched("/a~1b/~0", (Operator::Replace, json!(1))).unwrap()["a/b"], json!({"~": 1}));
    }

    #[test]
    fn a_path_that_leads_nowhere_names_the_segment() {
        let bad_index = |key: &str| PathError::BadIndex(key.into());
        let cases = [
            ("/x/y", (Operator::Add, json!(1)), PathError::Missing("x".into())),
            ("/x", (Operator::Replace, json!(1)), PathError::Missing("x".into())),
            ("/x", (Operator::Remove, Value::Null), PathError::Missing("x".into())),
            ("/l/4", (Operator::Add, json!(1)), bad_index("4")),
            ("/l/-4", (Operator::Remove, Value::Null), bad_index("-4")),
            ("/l/-", (Operator::Remove, Value::Null), bad_index("-")),
            ("/l/-9223372036854775808", (Operator::Remove, Value::Null), bad_index("-9223372036854775808")),
            ("/l/0/x", (Operator::Add, json!(1)), PathError::NotAContainer("x".into())),
            ("l/0", (Operator::Remove, Value::Null), PathError::NotAPointer),
            ("", (Operator::Replace, json!(1)), PathError::WholeDocument),
        ];
        for (path, edit, wanted) in cases {
            assert_eq!(patched(path, edit), Err(wanted), "{path}");
        }
    }
}
