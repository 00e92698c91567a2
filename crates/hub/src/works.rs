//! Works, by cluster and by binding.

use flotilla_api::{ObjectKey, keys, names, work::Work};
use flotilla_informer::Object;

use crate::{Cached, Index, IndexedStore};

/// The store of Works with its shared index.
pub type Works = IndexedStore<Work>;

impl Works {
    /// The Works in a cluster's execution namespace.
    pub fn in_cluster(&self, cluster: &str) -> Vec<Cached<Work>> {
        self.in_namespace(&names::execution_namespace(cluster))
    }

    /// The Works that name `binding` or carry its permanent `id`, sorted by key. Those that lack the id are the Works
    /// of an earlier binding of that name.
    ///
    /// A tenant may be able to write bindings and Works in its own namespace, with any id and name on them. So a Work
    /// counts only in an execution namespace, and not if it names a binding of another namespace.
    pub fn of_binding(&self, binding: &ObjectKey, id: Option<&str>) -> Vec<Cached<Work>> {
        let index = self.shared_index();
        let mut works = index.get(&name_term(binding));
        works.extend(id.into_iter().flat_map(|id| index.get(id)));
        let is_foreign = |work: &Cached<Work>| work.binding().is_some_and(|key| key.namespace() != binding.namespace());
        works.retain(|work| work.cluster().is_some() && !is_foreign(work));
        works.sort_by(|left, right| left.key().cmp(right.key()));
        works.dedup_by(|left, right| left.key() == right.key());
        works
    }

    pub(crate) fn shared_index(&self) -> &Index<Work> {
        let terms =
            |work: &Object| binding_of(work).map(|key| name_term(&key)).into_iter().chain(id_on(work)).collect();
        self.shared.get_or_init(|| self.index(terms))
    }
}

impl Cached<Work> {
    /// The cluster that it is for, unless it is in no execution namespace.
    pub fn cluster(&self) -> Option<&str> {
        names::cluster_of(self.namespace())
    }

    /// The binding that it was rendered for. A Work without a binding's id is hand-written, whatever it names.
    pub fn binding(&self) -> Option<ObjectKey> {
        binding_of(self)
    }

    /// The permanent id of that binding.
    pub fn binding_id(&self) -> Option<String> {
        id_on(self)
    }
}

fn binding_of(work: &Object) -> Option<ObjectKey> {
    if work.label(keys::BINDING_ID).is_some() {
        return Some(ObjectKey::new(&work.annotation(keys::BINDING_NAMESPACE)?, &work.annotation(keys::BINDING_NAME)?));
    }
    work.label(keys::CLUSTER_BINDING_ID)?;
    Some(ObjectKey::global(&work.annotation(keys::CLUSTER_BINDING_NAME)?))
}

fn id_on(work: &Object) -> Option<String> {
    work.label(keys::BINDING_ID).or_else(|| work.label(keys::CLUSTER_BINDING_ID)).filter(|id| !id.is_empty())
}

/// No label value holds a slash, so this is no id.
fn name_term(binding: &ObjectKey) -> String {
    format!("{}/{}", binding.namespace(), binding.name())
}
