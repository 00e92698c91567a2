//! Finds the Works of a quota, by Karmada's labels.

use flotilla_api::{ObjectKey, work::Work};
use flotilla_hub::{Cached, Change, Index, Store};
use flotilla_informer::{Client, Object};

pub(crate) const NAMESPACE_LABEL: &str = "federatedresourcequota.karmada.io/namespace";
pub(crate) const NAME_LABEL: &str = "federatedresourcequota.karmada.io/name";

pub(crate) struct QuotaWorks {
    pub(crate) store: Store<Work>,
    index: Index<Work>,
}

impl QuotaWorks {
    pub(crate) fn watch(hub: &Client) -> Self {
        let store = Store::watch(hub);
        Self { index: store.index(|work| labelled_for(work).iter().map(ObjectKey::to_string).collect()), store }
    }

    pub(crate) fn of(&self, quota: &ObjectKey) -> Vec<Cached<Work>> {
        let mut works = self.index.get(&quota.to_string());
        works.retain(|work| quota_of(work).is_some());
        works
    }
}

/// A Work outside an execution namespace may be a tenant's, and one that a binding has taken over keeps the labels.
pub(crate) fn quota_of(work: &Cached<Work>) -> Option<ObjectKey> {
    labelled_for(work).filter(|_| work.cluster().is_some() && work.binding().is_none())
}

/// The quotas that a change of a Work concerns.
pub(crate) fn concerned(change: &Change<Work>) -> impl Iterator<Item = ObjectKey> {
    change.states().filter_map(|work| labelled_for(work))
}

fn labelled_for(work: &Object) -> Option<ObjectKey> {
    let name = work.label(NAME_LABEL).filter(|name| !name.is_empty())?;
    Some(ObjectKey::new(&work.label(NAMESPACE_LABEL).filter(|namespace| !namespace.is_empty())?, &name))
}
