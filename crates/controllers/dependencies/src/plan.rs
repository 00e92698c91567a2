//! What a dependency's binding should say. No client and no cache.

use std::collections::{BTreeMap, BTreeSet};

use flotilla_api::{
    ObjectKey, ObjectMeta, OwnerReference, StringMap,
    binding::{Binding, BindingSnapshot, ObjectReference, TargetCluster},
    keys, names,
    policy::ConflictResolution,
    revision::{TEMPLATE_REVISION, TemplateRevision},
};
use flotilla_hub::preserve::PreserveByCluster;
use flotilla_informer::Object;

use crate::references::{Dependency, References};

/// Where a parent needs a dependency.
#[derive(Clone, Debug, PartialEq, Eq)]
pub(crate) enum Need {
    /// It refers to it, so it needs it wherever it runs.
    Everywhere,
    /// It no longer refers to it, but its copies in these clusters still may.
    StillIn(BTreeSet<String>),
    /// Nobody can tell, or the parent has no power over the dependency, so nothing changes.
    Unknown,
    /// It is gone, going, or takes no dependencies along.
    Nowhere,
}

/// A binding that refers to the dependency or did so before.
#[derive(Clone, Debug)]
pub(crate) struct Parent {
    pub(crate) binding: Binding,
    pub(crate) need: Need,
}

/// Parents by key. An entry of `requiredBy` whose parent is not among them is one whose parent is gone.
pub(crate) type Parents = BTreeMap<ObjectKey, Parent>;

pub(crate) fn takes_dependencies_along(parent: &Binding) -> bool {
    parent.spec.propagate_deps && !parent.metadata.is_deleting()
}

/// The need as far as the parent's binding tells it. For a former reference, the clusters are yet to be filled in.
pub(crate) fn need(parent: &Binding, dependency: &Dependency, labels: Option<&StringMap>) -> Need {
    if !takes_dependencies_along(parent) {
        return Need::Nowhere;
    }
    let references = References::recorded(parent.metadata.annotation(keys::DEPENDENCIES));
    match references.and_then(|references| references.include(dependency, labels)) {
        Some(true) if parent.may_reach(dependency.key.namespace()) => Need::Everywhere,
        Some(false) => Need::StillIn(BTreeSet::new()),
        Some(true) | None => Need::Unknown,
    }
}

pub(crate) fn key_of(entry: &BindingSnapshot) -> ObjectKey {
    ObjectKey::new(&entry.namespace, &entry.name)
}

fn blank_entry(parent: &ObjectKey) -> BindingSnapshot {
    BindingSnapshot { namespace: parent.namespace().into(), name: parent.name().into(), clusters: Vec::new() }
}

/// A binding for a dependency that has none.
pub(crate) fn blank_binding(key: &ObjectKey) -> Binding {
    let metadata = ObjectMeta {
        namespace: key.namespace().into(),
        name: key.name().into(),
        labels: [(keys::BINDING_ID.into(), names::new_permanent_id())].into(),
        finalizers: vec![keys::BINDING_FINALIZER.into()],
        ..ObjectMeta::default()
    };
    let (api_version, kind) = (Binding::GVK.api_version().into(), Binding::GVK.kind().into());
    Binding { api_version, kind, metadata, ..Binding::default() }
}

/// By parent: clusters in which a copy of it still runs, although its binding does not say so or is gone.
pub(crate) type RunningCopies = BTreeMap<ObjectKey, BTreeSet<String>>;

/// Whether following `parent` alone would take a cluster out of `entry` without the user having asked for that.
pub(crate) fn may_leave_before_copy(entry: &BindingSnapshot, parent: Option<&Parent>) -> bool {
    match parent {
        Some(Parent { binding, need: Need::Everywhere }) => {
            let running = running_in(binding);
            entry.clusters.iter().any(|listed| running.iter().all(|cluster| cluster.name != listed.name))
        }
        Some(parent) => parent.binding.metadata.is_deleting(),
        None => true,
    }
}

/// Brings `requiredBy`, the parents' labels and what the parents decide in line with `parents` and their `copies`.
pub(crate) fn follow_parents(binding: &mut Binding, parents: &Parents, copies: &RunningCopies) {
    let before = std::mem::take(&mut binding.spec.required_by);
    let listed: BTreeSet<_> = before.iter().map(key_of).collect();
    let joining = parents.iter().filter(|(key, parent)| parent.need == Need::Everywhere && !listed.contains(key));
    let joining = joining.map(|(key, _)| blank_entry(key));

    for entry in before.into_iter().chain(joining) {
        let (key, labels) = (key_of(&entry), &mut binding.metadata.labels);
        let parent = parents.get(&key);
        let mut wanted = parent.and_then(|parent| updated(entry.clone(), parent));
        for cluster in entry.clusters.iter().filter(|it| copies.get(&key).is_some_and(|names| names.contains(&it.name)))
        {
            let wanted = wanted.get_or_insert_with(|| blank_entry(&key));
            if wanted.clusters.iter().all(|known| known.name != cluster.name) {
                wanted.clusters.push(cluster.clone());
            }
        }
        let Some(wanted) = wanted else {
            labels.remove(&names::depended_by_label(&key));
            continue;
        };
        if let Some(parent) = parent {
            let id = parent.binding.metadata.label(keys::BINDING_ID).unwrap_or("");
            labels.insert(names::depended_by_label(&key), id.into());
        }
        // Karmada's scheduler may list the same clusters in another order.
        let is_same = BTreeSet::from_iter(&wanted.clusters) == BTreeSet::from_iter(&entry.clusters);
        binding.spec.required_by.push(if is_same { entry } else { wanted });
    }
    let knows_all = binding.spec.required_by.iter().all(|entry| parents.contains_key(&key_of(entry)));
    if binding.spec.placement.is_none() && knows_all && !(listed.is_empty() && binding.spec.required_by.is_empty()) {
        let settings = ParentSettings::of(binding, parents);
        let any_parent = !binding.spec.required_by.is_empty();
        let resolution =
            if settings.overwrite.contains(&true) { ConflictResolution::Overwrite } else { ConflictResolution::Abort };
        binding.spec.conflict_resolution = Some(resolution);
        binding.spec.preserve_resources_on_deletion = any_parent.then_some(settings.preserve.contains(&true));
    }
}

fn updated(mut entry: BindingSnapshot, parent: &Parent) -> Option<BindingSnapshot> {
    match &parent.need {
        Need::Nowhere => return None,
        Need::Unknown => {}
        Need::StillIn(clusters) => {
            entry.clusters.retain(|cluster| clusters.contains(&cluster.name));
            entry.clusters.first()?;
        }
        Need::Everywhere => entry.clusters = running_in(&parent.binding),
    }
    Some(entry)
}

/// Notes the clusters in which `is_suspended` holds for a parent that needs the dependency there. While a parent's binding
/// is being made again, what was noted for its clusters stands.
pub(crate) fn follow_suspensions(
    binding: &mut Binding,
    parents: &Parents,
    is_suspended: impl Fn(&Binding, &str) -> bool,
) {
    let noted = binding.metadata.annotations.remove(keys::SUSPENDED_ON).unwrap_or_default();
    let mut suspended = BTreeSet::new();
    for entry in &binding.spec.required_by {
        let holds = |cluster: &&str| match parents.get(&key_of(entry)) {
            Some(parent) => is_suspended(&parent.binding, cluster),
            None => noted.split(',').any(|name| name == *cluster),
        };
        suspended.extend(entry.clusters.iter().map(|cluster| cluster.name.as_str()).filter(holds));
    }
    if !suspended.is_empty() {
        binding.metadata.annotations.insert(keys::SUSPENDED_ON.into(), Vec::from_iter(suspended).join(","));
    }
}

/// Lists the parents of `predecessor`, a deleted binding of the same dependency, that `binding` does not list yet.
/// Their own bindings may be waiting to be made again, and their copies need the dependency meanwhile.
pub(crate) fn succeed(binding: &mut Binding, predecessor: &Binding) {
    let listed: BTreeSet<_> = binding.spec.required_by.iter().map(key_of).collect();
    let inherited = predecessor.spec.required_by.iter().filter(|entry| !listed.contains(&key_of(entry)));
    binding.spec.required_by.extend(inherited.cloned());
    if binding.spec.placement.is_none() && listed.is_empty() {
        binding.spec.conflict_resolution = predecessor.spec.conflict_resolution;
        binding.spec.preserve_resources_on_deletion = predecessor.spec.preserve_resources_on_deletion;
    }
    let mut records = predecessor.metadata.annotations.clone();
    records.retain(|key, _| key == keys::SUSPENDED_ON || key.starts_with(keys::LEFT_ON_PREFIX));
    binding.metadata.annotations.extend(records);
}

/// The parent's clusters, and those that it is leaving gracefully.
fn running_in(parent: &Binding) -> Vec<TargetCluster> {
    let mut clusters = parent.spec.clusters.clone();
    for task in parent.spec.graceful_eviction_tasks.iter().filter(|task| !task.purges_directly()) {
        if clusters.iter().all(|cluster| cluster.name != task.from_cluster) {
            clusters.push(TargetCluster::new(&task.from_cluster, task.replicas.unwrap_or(0)));
        }
    }
    clusters
}

/// The values that a dependency's parents have for the fields that they decide.
pub(crate) struct ParentSettings {
    overwrite: BTreeSet<bool>,
    preserve: BTreeSet<bool>,
}

impl ParentSettings {
    pub(crate) fn of(binding: &Binding, parents: &Parents) -> Self {
        let specs =
            || binding.spec.required_by.iter().filter_map(|entry| Some(&parents.get(&key_of(entry))?.binding.spec));
        Self {
            overwrite: specs().map(|spec| spec.conflict_resolution == Some(ConflictResolution::Overwrite)).collect(),
            preserve: specs().map(|spec| spec.preserve_resources_on_deletion == Some(true)).collect(),
        }
    }

    /// What the parents disagree on and what wins, if they disagree.
    pub(crate) fn disagreement(&self) -> Option<String> {
        // Tools look for the part before each comma, which is Karmada's phrase.
        let fields = [
            (&self.overwrite, "ConflictResolution conflicted (Overwrite vs Abort), and Overwrite wins"),
            (&self.preserve, "PreserveResourcesOnDeletion conflicted (true vs false), and true wins"),
        ];
        let conflicts: Vec<_> = fields.iter().filter(|(values, _)| values.len() > 1).map(|(_, text)| *text).collect();
        (!conflicts.is_empty())
            .then(|| format!("the policies of the workloads that need this object disagree: {}", conflicts.join("; ")))
    }
}

/// Points the binding to the template's present state, unless a policy claims it: then the detector does.
pub(crate) fn follow_template(binding: &mut Binding, template: &Object, revision: &TemplateRevision) {
    let Binding { metadata, spec, .. } = binding;
    if spec.required_by.is_empty()
        || metadata.label(keys::POLICY_ID).or(metadata.label(keys::CLUSTER_POLICY_ID)).is_some()
    {
        return;
    }
    let recorded = TemplateRevision::recorded(metadata.annotation(TEMPLATE_REVISION), &spec.resource.resource_version);
    // A copy that a watch has pruned has the version of the whole one, so the recorded content counts first.
    let is_same_version = spec.resource.resource_version == template.resource_version();
    let is_current = template.is_older_than(&spec.resource.resource_version)
        || recorded.map_or(is_same_version, |recorded| recorded.content == revision.content);
    if is_current && spec.resource.uid == template.uid() {
        return;
    }
    let (api_version, kind) = (template.gvk().api_version().to_owned(), template.gvk().kind().to_owned());
    let (name, uid) = (template.name().to_owned(), template.uid().to_owned());
    if metadata.controller().is_none() {
        metadata.owner_references.push(OwnerReference::controller(template.gvk(), &name, &uid));
    }
    let (namespace, resource_version) = (template.namespace().into(), template.resource_version().into());
    spec.resource = ObjectReference { api_version, kind, namespace, name, uid, resource_version };
    metadata.annotations.insert(TEMPLATE_REVISION.into(), revision.to_string());
}

/// The clusters that `after` leaves, each with the parents that needed the dependency there.
pub(crate) fn departures<'a>(before: &'a Binding, after: &Binding) -> BTreeMap<&'a str, Vec<ObjectKey>> {
    let (staying, mut departures) = (after.spec.expected_clusters(), BTreeMap::<_, Vec<_>>::new());
    for entry in &before.spec.required_by {
        for cluster in entry.clusters.iter().filter(|cluster| !staying.contains(cluster.name.as_str())) {
            departures.entry(cluster.name.as_str()).or_default().push(key_of(entry));
        }
    }
    departures
}

/// Records whether to preserve the dependency in each cluster that it leaves, where the Work there may say otherwise.
///
/// `preserves` gives the latest `preserveResourcesOnDeletion` of a departing parent. As while parents share the
/// dependency, `true` wins.
pub(crate) fn record_preserve(before: &Binding, after: &mut Binding, preserves: impl Fn(&ObjectKey) -> Option<bool>) {
    let mut settings = PreserveByCluster::of(&after.metadata);
    after.spec.expected_clusters().into_iter().for_each(|cluster| settings.set(cluster, None));
    let [did_preserve, others_preserve] =
        [before, after].map(|it| it.spec.preserve_resources_on_deletion == Some(true));
    for (cluster, parents) in departures(before, after) {
        let preserve = parents.iter().filter_map(&preserves).max().map(|preserve| preserve || others_preserve);
        settings.set(cluster, preserve.filter(|preserve| *preserve || did_preserve));
    }
    settings.record(&mut after.metadata);
}
