//! The caches that rendering reads, and their indexes.

use std::sync::Arc;

use flotilla_api::{
    ObjectKey,
    binding::{Binding, BindingSnapshot, ObjectReference, TargetCluster},
    cluster::Cluster,
    work::Work,
};
use flotilla_informer::{Client, Index, ListOptions, Lookup, Object, Store};
use serde::Deserialize;

use crate::{controller::cluster_of, owner, policies::Policies};

pub(crate) struct Caches {
    pub(crate) bindings: Bindings,
    pub(crate) works: Store,
    works_by_owner: Index,
    pub(crate) clusters: Store,
    pub(crate) policies: Policies,
}

impl Caches {
    pub(crate) fn watch(hub: &Client) -> Self {
        let works = hub.watch(&Work::GVK, ListOptions::all());
        let owner_terms = |work: &Object| {
            owner::key_on(work).map(|key| key.to_string()).into_iter().chain(owner::id_on(work)).collect()
        };
        Self {
            bindings: Bindings::watch(hub),
            works_by_owner: works.index_content(owner_terms),
            works,
            clusters: hub.watch(&Cluster::GVK, ListOptions::all()),
            policies: Policies::watch(hub),
        }
    }

    /// The Works that carry a binding's permanent id or its name. The latter may be those of an earlier namesake.
    ///
    /// A tenant may be able to write bindings and Works in its own namespace, with any id and name on them.
    pub(crate) fn works_of(&self, binding: &ObjectKey, id: &str) -> Vec<Arc<Object>> {
        let mut works = self.works_by_owner.get(&binding.to_string());
        works.extend(self.works_by_owner.get(id));
        let is_foreign = |work: &Object| owner::key_on(work).is_some_and(|key| key.namespace() != binding.namespace());
        works.retain(|work| cluster_of(work).is_some() && !is_foreign(work));
        works.sort_by(|left, right| left.key().cmp(right.key()));
        works.dedup_by(|left, right| left.key() == right.key());
        works
    }
}

/// ResourceBindings and ClusterResourceBindings as one.
#[derive(Clone)]
pub(crate) struct Bindings {
    pub(crate) stores: [Store; 2],
    indexes: [Index; 2],
}

/// The part of a binding's spec that says what goes where.
#[derive(Default, Deserialize)]
#[serde(default, rename_all = "camelCase")]
struct Route {
    resource: ObjectReference,
    clusters: Vec<TargetCluster>,
    required_by: Vec<BindingSnapshot>,
}

impl Bindings {
    fn watch(hub: &Client) -> Self {
        let stores = [Binding::GVK, Binding::CLUSTER_GVK].map(|gvk| hub.watch(&gvk, ListOptions::all()));
        Self { indexes: stores.each_ref().map(|store| store.index_content(terms)), stores }
    }

    pub(crate) fn get(&self, key: &ObjectKey) -> Lookup {
        let [namespaced, cluster_wide] = &self.stores;
        if key.namespace().is_empty() { cluster_wide.get(key) } else { namespaced.get(key) }
    }

    pub(crate) fn all(&self) -> Vec<Arc<Object>> {
        self.stores.iter().flat_map(Store::list).collect()
    }

    pub(crate) fn in_namespace(&self, namespace: &str) -> Vec<Arc<Object>> {
        self.stores.iter().flat_map(|store| store.in_namespace(namespace)).collect()
    }

    /// The bindings of templates of this kind, in any group, and of this name unless it is empty.
    pub(crate) fn of_templates(&self, kind: &str, name: &str) -> Vec<Arc<Object>> {
        self.filed_under(&template_term(kind, name))
    }

    pub(crate) fn targeting(&self, cluster: &str) -> Vec<Arc<Object>> {
        self.filed_under(cluster)
    }

    fn filed_under(&self, term: &str) -> Vec<Arc<Object>> {
        self.indexes.iter().flat_map(|index| index.get(term)).collect()
    }
}

/// The template that a binding names.
pub(crate) fn resource(binding: &Object) -> Option<ObjectReference> {
    #[derive(Deserialize)]
    struct Spec {
        resource: ObjectReference,
    }
    binding.spec::<Spec>().ok().map(|spec| spec.resource)
}

fn terms(binding: &Object) -> Vec<String> {
    let Route { resource, clusters, required_by } = binding.spec().unwrap_or_default();
    let targets = clusters.into_iter().chain(required_by.into_iter().flat_map(|parent| parent.clusters));
    let templates = [template_term(&resource.kind, ""), template_term(&resource.kind, &resource.name)];
    targets.map(|target| target.name).chain(templates).collect()
}

/// The slash, which no cluster's name holds, keeps the two sorts of term apart.
fn template_term(kind: &str, name: &str) -> String {
    format!("{kind}/{name}")
}
