//! ResourceBindings and ClusterResourceBindings, by template and by cluster.

use flotilla_api::{
    Gvk, ObjectKey,
    binding::{Binding, BindingSnapshot, GracefulEvictionTask, ObjectReference, TargetCluster},
    keys,
};
use flotilla_informer::Object;

use serde::Deserialize;

use crate::{Cached, Index, IndexedStore};

/// The store of bindings with its shared index.
pub type Bindings = IndexedStore<Binding>;

impl Bindings {
    /// The bindings of the template with this kind, in any version, and this key.
    pub fn of_template(&self, gvk: &Gvk, key: &ObjectKey) -> Vec<Cached<Binding>> {
        self.filed_under(&template_term(gvk, key))
    }

    /// Those of [`Bindings::of_template`] that are not being deleted and have the right to place the template.
    pub fn owning(&self, gvk: &Gvk, key: &ObjectKey) -> Vec<Cached<Binding>> {
        let mut bindings = self.of_template(gvk, key);
        bindings.retain(|binding| !binding.is_deleting() && ["", binding.namespace()].contains(&key.namespace()));
        bindings
    }

    /// The bindings of templates of this kind, in any group and namespace, and of this name unless it is empty.
    pub fn of_templates_named(&self, kind: &str, name: &str) -> Vec<Cached<Binding>> {
        self.filed_under(&name_term(kind, name))
    }

    /// The bindings that list `cluster`, among their own clusters or those of a workload that needs them.
    pub fn targeting(&self, cluster: &str) -> Vec<Cached<Binding>> {
        self.filed_under(cluster)
    }

    /// The bindings that have `cluster` in their own `spec.clusters`.
    pub fn scheduled_to(&self, cluster: &str) -> impl Iterator<Item = Cached<Binding>> {
        let is_scheduled =
            move |binding: &Cached<Binding>| binding.summary().clusters.iter().any(|it| it.name == cluster);
        self.targeting(cluster).into_iter().filter(is_scheduled)
    }

    fn filed_under(&self, term: &str) -> Vec<Cached<Binding>> {
        self.shared_index().get(term)
    }

    pub(crate) fn shared_index(&self) -> &Index<Binding> {
        self.shared.get_or_init(|| self.index(terms))
    }
}

/// The part of a binding's spec that says what goes where. It costs less to read than the whole.
#[derive(Default, Deserialize)]
#[serde(default, rename_all = "camelCase")]
pub struct BindingSummary {
    /// The template.
    pub resource: ObjectReference,
    /// Whether its dependencies follow it.
    pub propagate_deps: bool,
    /// The clusters that the scheduler chose.
    pub clusters: Vec<TargetCluster>,
    /// The workloads that need the template.
    pub required_by: Vec<BindingSnapshot>,
    /// The clusters that are being left.
    pub graceful_eviction_tasks: Vec<GracefulEvictionTask>,
}

impl Cached<Binding> {
    /// What goes where. It is empty if the spec cannot be read.
    pub fn summary(&self) -> BindingSummary {
        self.spec().unwrap_or_default()
    }

    /// The template that it names.
    pub fn template(&self) -> Option<ObjectReference> {
        #[derive(Deserialize)]
        struct Spec {
            resource: ObjectReference,
        }
        self.spec::<Spec>().ok().map(|spec| spec.resource)
    }

    /// Its permanent id, once it has one.
    pub fn id(&self) -> Option<String> {
        self.label(keys::binding_id(self.namespace())).filter(|id| !id.is_empty())
    }
}

fn terms(binding: &Object) -> Vec<String> {
    let BindingSummary { resource, clusters, required_by, .. } = binding.spec().unwrap_or_default();
    let targets = clusters.into_iter().chain(required_by.into_iter().flat_map(|parent| parent.clusters));
    let by_name = ["", &resource.name].map(|name| name_term(&resource.kind, name));
    targets.map(|target| target.name).chain(by_name).chain([template_term(&resource.gvk(), &resource.key())]).collect()
}

/// No cluster's name holds a slash, and no kind a space, so the three sorts of term differ.
fn name_term(kind: &str, name: &str) -> String {
    format!("{kind}/{name}")
}

/// The index term for a template, which is the same in every version of its kind.
pub fn template_term(gvk: &Gvk, key: &ObjectKey) -> String {
    format!("{} {} {key}", gvk.kind(), gvk.group())
}
