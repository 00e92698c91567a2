//! What happened to one object.

use std::sync::Arc;

use flotilla_api::{Gvk, ObjectKey};

use crate::Object;

/// One object before and after. For a subscriber that lags, several changes of one key merge into one.
#[derive(Clone, Debug)]
pub struct Change {
    old: Option<Arc<Object>>,
    last: Arc<Object>,
    deleted: bool,
    initial: bool,
    recent: bool,
    merged: bool,
    bulk: bool,
    author: Option<u64>,
}

impl Change {
    pub(crate) fn written(old: Option<Arc<Object>>, new: Arc<Object>, initial: bool) -> Self {
        Self { old, last: new, deleted: false, initial, recent: false, merged: false, bulk: false, author: None }
    }

    pub(crate) fn cached(object: Arc<Object>, recent: bool) -> Self {
        Self { recent, ..Self::written(None, object, true) }
    }

    pub(crate) fn deleted(old: Arc<Object>, last: Arc<Object>) -> Self {
        Self { deleted: true, ..Self::written(Some(old), last, false) }
    }

    pub(crate) fn merge(&mut self, later: Self) {
        *self = Self {
            old: self.old.take(),
            merged: true,
            bulk: self.bulk && later.bulk,
            author: self.author.filter(|_| self.author == later.author),
            ..later
        };
    }

    pub(crate) fn by(self, author: Option<u64>) -> Self {
        Self { author, ..self }
    }

    pub(crate) fn in_bulk(self, bulk: bool) -> Self {
        Self { bulk, ..self }
    }

    /// Whether it came while a [bulk](crate::Urgency::Bulk) reconcile in this process was writing the object.
    pub fn is_bulk(&self) -> bool {
        self.bulk
    }

    /// The [reconcile](crate::reconciling) in this process whose write this is. `None` if the watch told of it first.
    pub fn author(&self) -> Option<u64> {
        self.author
    }

    /// Whether this initial state is among the newest of its kind after a take-over. It may be an edit that the former
    /// leader has not seen or not finished, and that somebody is waiting for.
    pub fn is_recent(&self) -> bool {
        self.recent
    }

    /// The object before, if there was one, and [`Change::last`].
    pub fn states(&self) -> impl Iterator<Item = &Arc<Object>> {
        self.old.iter().chain([&self.last])
    }

    /// The object's key.
    pub fn key(&self) -> &ObjectKey {
        self.last.key()
    }

    /// The object's kind.
    pub fn gvk(&self) -> &Gvk {
        self.last.gvk()
    }

    /// Exactly what this subscriber was last given as [`Change::new`], so counts and indexes can be kept from the pair.
    ///
    /// It may have another UID than the new object, and is `None` beside a `None` if the object came and went unseen.
    pub fn old(&self) -> Option<&Arc<Object>> {
        self.old.as_ref()
    }

    /// The object now, or `None` if it is gone.
    #[allow(clippy::new_ret_no_self, clippy::wrong_self_convention, reason = "the twin of `old`")]
    pub fn new(&self) -> Option<&Arc<Object>> {
        (!self.deleted).then_some(&self.last)
    }

    /// The object now, or its last known state if it is gone.
    pub fn last(&self) -> &Arc<Object> {
        &self.last
    }

    /// Whether the object is only being made known, by the first list or to a late subscriber.
    pub fn is_initial(&self) -> bool {
        self.initial
    }

    /// Whether the object is now in an earlier state than before, because the server was restored from a backup.
    pub fn went_back(&self) -> bool {
        self.old().is_some_and(|old| self.last.is_older_than(old.resource_version()))
    }

    /// Whether the part that `view` picks may have changed.
    ///
    /// Always true when the object came, went, was replaced or began to terminate, and for merged changes, whose
    /// steps in between a worker may have acted on.
    pub fn differs<'a, T: PartialEq>(&'a self, view: impl Fn(&'a Object) -> T) -> bool {
        self.single_update().is_none_or(|(old, new)| view(old) != view(new))
    }

    /// Whether anything may have changed but `status`, `resourceVersion` and a `generation` that a status write raised.
    pub fn spec_changed(&self) -> bool {
        self.single_update().is_none_or(|(old, new)| {
            let raised_by_status = i64::from(old.status_json() != new.status_json());
            let raised = new.generation().saturating_sub(old.generation());
            !old.same_content(new) || !(0..=raised_by_status).contains(&raised)
        })
    }

    /// Whether `status` may have changed.
    pub fn status_changed(&self) -> bool {
        self.differs(Object::status_json)
    }

    fn single_update(&self) -> Option<(&Object, &Object)> {
        let (old, new) = (self.old()?, self.new()?);
        (!self.merged && old.uid() == new.uid() && old.is_deleting() == new.is_deleting()).then_some((old, new))
    }
}

#[cfg(test)]
mod tests {
    use serde_json::{Value, json};

    use super::*;

    fn update(edit: impl FnOnce(&mut Value)) -> Change {
        let old = json!({"apiVersion": "v1", "kind": "Thing", "spec": {"n": 1}, "status": {"done": 0},
            "metadata": {"name": "a", "uid": "u", "resourceVersion": "1", "generation": 1}});
        let mut new = old.clone();
        new["metadata"]["resourceVersion"] = json!("2");
        edit(&mut new);
        Change::written(Some(Object::from_value(&old).unwrap()), Object::from_value(&new).unwrap(), false)
    }

    #[test]
    fn status_and_bookkeeping_are_no_spec_change() {
        assert!(!update(|_| ()).spec_changed());
        assert!(!update(|new| new["status"] = json!({"done": 1})).spec_changed());
        assert!(!update(|new| new["metadata"]["managedFields"] = json!([{}])).spec_changed());
        let inline_write = update(|new| (new["status"], new["metadata"]["generation"]) = (json!({}), json!(2)));
        assert!(!inline_write.spec_changed() && inline_write.status_changed());
    }

    #[test]
    fn everything_else_is_a_spec_change() {
        assert!(update(|new| new["spec"]["n"] = json!(2)).spec_changed());
        assert!(update(|new| new["data"] = json!({})).spec_changed());
        for field in ["labels", "annotations", "finalizers", "ownerReferences", "uid", "deletionTimestamp"] {
            assert!(update(|new| new["metadata"][field] = json!("x")).spec_changed(), "{field}");
        }
        assert!(update(|new| new["metadata"]["generation"] = json!(2)).spec_changed());
    }

    #[test]
    fn an_edit_that_is_merged_with_a_bulk_change_is_no_bulk() {
        for (first, second) in [(true, true), (true, false), (false, true)] {
            let mut change = update(|_| ()).in_bulk(first);
            change.merge(update(|_| ()).in_bulk(second));
            assert_eq!(change.is_bulk(), first && second);
        }
    }

    #[test]
    fn an_edit_that_was_undone_unseen_still_counts() {
        let mut change = update(|new| new["spec"]["n"] = json!(2));
        change.merge(update(|_| ()));
        assert!(change.spec_changed() && change.differs(Object::spec_json));
    }
}
