//! What the sums over nodes and over pods have in common.

use flotilla_api::ResourceList;
use serde::de::DeserializeOwned;

/// The resource that counts pods.
pub(super) const PODS: &str = "pods";

/// Sums over the objects of one kind, kept up by a list and a watch.
pub(super) trait Sums: Default + Send + 'static {
    /// The part of an object that is read.
    type Item: DeserializeOwned;

    /// A list of all objects follows, as calls of [`put`](Self::put).
    fn begin_list(&mut self);
    /// An object is new or has changed.
    fn put(&mut self, item: &Self::Item);
    /// An object is gone.
    fn remove(&mut self, item: &Self::Item);
    /// The list is complete, so what it left out is gone.
    fn end_list(&mut self);
}

pub(super) fn add(total: &mut ResourceList, amounts: &ResourceList) {
    for (name, &amount) in amounts {
        match total.get_mut(name) {
            Some(sum) => *sum += amount,
            None => drop(total.insert(name.clone(), amount)),
        }
    }
}
