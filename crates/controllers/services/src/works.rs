//! Finds the Works of a Service, by Karmada's labels.

use flotilla_api::{Gvk, ObjectKey, keys, names, services::ServiceExport, work::Work};
use flotilla_hub::{Cached, Index, Works};
use flotilla_informer::{Client, Object};
use flotilla_manifest::metadata::LABELS;
use flotilla_runtime::{Context, Error, Outcome, Result};
use flotilla_work::{Outline, is_hub_only};
use serde_json::Value;

/// Annotation: on a dispatched Work and its slice, the cluster that the endpoints are in.
pub(crate) const PROVIDER: &str = "endpointslice.karmada.io/provision-cluster";

/// One of the two reasons to collect a slice. A Work can serve both.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(crate) enum Purpose {
    Export,
    MultiCluster,
}

impl Purpose {
    /// Its word in [`keys::COLLECTED_FOR`].
    pub(crate) fn word(self) -> &'static str {
        match self {
            Self::Export => "ServiceExport",
            Self::MultiCluster => "MultiClusterService",
        }
    }

    pub(crate) fn finalizer(self) -> &'static str {
        match self {
            Self::Export => keys::IMPORT_FINALIZER,
            Self::MultiCluster => keys::DISPATCH_FINALIZER,
        }
    }

    /// The keys that hold the Service's namespace and name.
    pub(crate) fn name_keys(self) -> [&'static str; 2] {
        match self {
            Self::Export => ["endpointslice.karmada.io/namespace", keys::EXPORT_NAME],
            Self::MultiCluster => ["multiclusterservice.karmada.io/namespace", "multiclusterservice.karmada.io/name"],
        }
    }

    /// The Service that a Work's labels name. A Work outside an execution namespace may be a tenant's.
    pub(crate) fn service_of(self, work: &Object) -> Option<ObjectKey> {
        let [namespace, name] = self.name_keys();
        let label = |key| work.label(key).filter(|value| !value.is_empty());
        let service = ObjectKey::new(&label(namespace)?, &label(name)?);
        names::cluster_of(work.namespace()).map(|_| service)
    }

    pub(crate) fn label(self, work: &mut Value, service: &ObjectKey) {
        let [namespace, name] = self.name_keys();
        LABELS.set(work, namespace, service.namespace());
        LABELS.set(work, name, service.name());
    }

    /// `work` without this purpose, or `None` if that was its last. The finalizer is left to the reader of the Work.
    pub(crate) fn removed_from(self, mut work: Value) -> Option<Value> {
        let words = LABELS.get(&work, keys::COLLECTED_FOR).unwrap_or_default().split('.');
        let others = Vec::from_iter(words.filter(|word| !word.is_empty() && *word != self.word())).join(".");
        if others.is_empty() {
            return None;
        }
        LABELS.set(&mut work, keys::COLLECTED_FOR, others);
        self.name_keys().into_iter().for_each(|key| LABELS.remove(&mut work, key));
        Some(work)
    }

    /// Whether `work` has this purpose's finalizer, and no longer serves it.
    pub(crate) fn is_finished_with(self, work: &Object) -> bool {
        work.has_finalizer(self.finalizer())
            && names::cluster_of(work.namespace()).is_some()
            && (work.is_deleting() || self.service_of(work).is_none())
    }
}

/// What a Work that names a Service is there for.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(crate) enum Role {
    /// It tells whoever collects from its cluster to collect the Service's slices.
    Marker,
    /// It reports a slice of its cluster.
    Collected,
    /// It delivers another cluster's slice.
    Dispatched,
}

impl Role {
    pub(crate) fn of(work: &Object) -> Option<Self> {
        match is_hub_only(work) {
            true if work.label(keys::MULTI_CLUSTER_SERVICE_ID).is_some() => Some(Self::Marker),
            true => Some(Self::Collected),
            false => work.annotation(PROVIDER).map(|_| Self::Dispatched),
        }
    }
}

/// The store of Works, with the one index that this crate's controllers share.
#[derive(Clone)]
pub(crate) struct ServiceWorks {
    pub(crate) store: Works,
    index: Index<Work>,
}

impl ServiceWorks {
    pub(crate) fn of(cx: &Context) -> Self {
        cx.shared(|| {
            let store = Works::of(cx);
            Self { index: store.index(terms), store }
        })
    }

    /// The Works in `role` for the MultiClusterService `key`, in all clusters.
    pub(crate) fn of_multi_cluster(&self, key: &ObjectKey, role: Role) -> Vec<Cached<Work>> {
        self.index.get(&term(&format!("{role:?}"), key))
    }

    /// The Works that report slices for the derived Service `key`, in all clusters.
    pub(crate) fn collected_for_derived(&self, key: &ObjectKey) -> Vec<Cached<Work>> {
        self.index.get(&term("Derived", key))
    }

    /// Whether a Work sends the ServiceExport `key` to `cluster`.
    pub(crate) fn sends_export(&self, cluster: &str, key: &ObjectKey) -> bool {
        self.index.get(&term("Export", key)).iter().any(|work| work.cluster() == Some(cluster))
    }

    /// Removes the finalizer of `purpose` from the Work `key`, if that is due.
    pub(crate) async fn finish(&self, hub: &Client, purpose: Purpose, key: &ObjectKey) -> Result<Outcome> {
        if let Some(work) = self.store.get(key).known()?.filter(|work| purpose.is_finished_with(work)) {
            hub.remove_finalizers(&work, &[purpose.finalizer()]).await?;
        }
        Ok(Outcome::Gone)
    }

    /// The Work of `cluster` under one of `names` that `is_ours`, or else the first of those names that is free.
    pub(crate) fn find_or_name(
        &self,
        cluster: &str,
        names: [String; 2],
        is_ours: impl Fn(&Cached<Work>) -> bool,
    ) -> Result<(ObjectKey, Option<Cached<Work>>)> {
        let (namespace, mut free) = (names::execution_namespace(cluster), None);
        for key in names.iter().map(|name| ObjectKey::new(&namespace, name)) {
            match self.store.get(&key).known()? {
                Some(work) if is_ours(&work) => return Ok((key, Some(work))),
                Some(_) => {}
                None => free = free.or(Some(key)),
            }
        }
        let taken = || Error::new(format!("other Works in {namespace} are called {}", names.join(" and ")));
        Ok((free.ok_or_else(taken)?, None))
    }
}

/// Karmada's name for the Work of an object, and the name for when that is taken.
pub(crate) fn possible_names(gvk: &Gvk, key: &ObjectKey) -> [String; 2] {
    [names::work(gvk, key), names::alternative_work(gvk, key)]
}

/// Creates `object`, or replaces it if it was read from the hub.
pub(crate) async fn store(hub: &Client, object: &Value) -> Result<()> {
    match object.pointer("/metadata/resourceVersion") {
        Some(_) => hub.replace(object).await?,
        None => hub.create(object).await?,
    };
    Ok(())
}

/// The ServiceExports that a Work sends to its cluster.
pub(crate) fn exports_in(work: &Object) -> Vec<ObjectKey> {
    // Every Work passes through here, and a search costs far less than reading its spec.
    if !work.spec_json().contains(ServiceExport::GVK.api_version()) || names::cluster_of(work.namespace()).is_none() {
        return Vec::new();
    }
    let heads = Outline::of(work).map(|outline| outline.heads).unwrap_or_default().into_iter();
    let exports = heads.filter(|head| Gvk::new(&head.api_version, &head.kind) == ServiceExport::GVK);
    exports.map(|head| ObjectKey::new(&head.namespace, &head.name)).collect()
}

/// The key of the Service that is derived from the exports and imports called `key`.
pub(crate) fn derived(key: &ObjectKey) -> ObjectKey {
    ObjectKey::new(key.namespace(), &names::derived_service(key.name()))
}

fn terms(work: &Object) -> Vec<String> {
    let mut terms = Vec::from_iter(exports_in(work).iter().map(|export| term("Export", export)));
    if let Some(service) = Purpose::Export.service_of(work).filter(|_| is_hub_only(work)) {
        terms.push(term("Derived", &derived(&service)));
    }
    if let Some(service) = Purpose::MultiCluster.service_of(work) {
        terms.extend(Role::of(work).map(|role| term(&format!("{role:?}"), &service)));
    }
    terms
}

fn term(sort: &str, key: &ObjectKey) -> String {
    format!("{sort} {key}")
}
