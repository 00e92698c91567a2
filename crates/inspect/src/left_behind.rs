//! What stays on a member that its binding has left: claims, volumes, and copies outside their namespace's limit.

use anyhow::Result;
use flotilla_api::{Gvk, binding::Binding, keys, names, work::Work};
use flotilla_apply::Target;
use flotilla_informer::ListOptions;
use flotilla_work::{Manifest, WorkView};

use crate::HubReader;

fn left_behind(kind: &Gvk, removal: &str) -> String {
    let how = match kind.holds_data() {
        true => "with its data",
        false => "by the limit of its namespace, and gets no edits until it is scheduled there again",
    };
    format!("it is left behind {how}; to remove it, {removal}")
}

/// The clusters in which the binding's claim or volume is left behind, each with the way to remove it.
pub(crate) fn of_binding(binding: &Binding) -> impl Iterator<Item = (&str, String)> {
    binding.metadata.annotations.iter().filter_map(|(key, work)| {
        let cluster = key.strip_prefix(keys::LEFT_ON_PREFIX)?;
        let (kind, name) = (binding.spec.resource.kind.to_lowercase(), &binding.spec.resource.name);
        let (binding_kind, namespace) = match binding.metadata.namespace.as_str() {
            "" => ("clusterresourcebinding", String::new()),
            namespace => ("resourcebinding", format!(" -n {namespace}")),
        };
        let removal = match work.as_str() {
            "" => format!(
                "run `kubectl delete {kind} {name}{namespace}` on the member, and `kubectl annotate {binding_kind} {}{namespace} {key}-` on the hub",
                binding.metadata.name
            ),
            work => removal_of(work, cluster),
        };
        Some((cluster, left_behind(&binding.spec.resource.gvk(), &removal)))
    })
}

/// The claims and volumes that are left behind for none of `bindings`, each with its cluster and the way to remove it.
pub(crate) async fn without_binding(hub: &HubReader, bindings: &[Binding]) -> Result<Vec<(String, Target, String)>> {
    let mut left = Vec::new();
    for value in ["true", "preserved"] {
        for work in hub.client.list(&Work::GVK, &ListOptions::all().labelled(keys::LEFT_BEHIND, value)).await? {
            let view = WorkView::outline(&work)?;
            let is_listed = bindings.iter().any(|binding| view.binding() == Some(binding.metadata.key()));
            let Some(cluster) = names::cluster_of(work.namespace()).filter(|_| !is_listed) else { continue };
            for Manifest { target, .. } in view.manifests {
                let message = left_behind(&target.gvk, &removal_of(work.name(), cluster));
                left.push((cluster.to_owned(), target, message));
            }
        }
    }
    Ok(left)
}

fn removal_of(work: &str, cluster: &str) -> String {
    format!(
        "delete its template, or for this cluster alone run `kubectl annotate work {work} -n {} {}=true`",
        names::execution_namespace(cluster),
        keys::RELEASE_DELETIONS
    )
}
