//! The state of a Namespace's copies. They have Works but no binding.

use anyhow::Result;
use flotilla_api::{
    Gvk, ObjectKey, ObjectMeta,
    cluster::Cluster,
    conditions, keys, names,
    work::{APPLIED, Work},
};
use flotilla_apply::UNMANAGED;
use flotilla_informer::ListOptions;
use flotilla_membership::namespace_work;
use flotilla_runtime::did_you_mean;
use serde_json::Value;

use crate::{HubReader, Problem, WorkloadState, content};

/// A Namespace that a member has not accepted.
pub(crate) struct RefusedNamespace {
    pub(crate) cluster: String,
    pub(crate) namespace: String,
    pub(crate) message: String,
    /// Whether the member has its own, and the hub's asks for nothing more than that it exists.
    is_harmless: bool,
}

impl RefusedNamespace {
    fn of(work: &Work) -> Option<Self> {
        let owner = work.metadata.controller().filter(|owner| owner.kind == "Namespace")?;
        let applied = conditions::find(&work.status.conditions, APPLIED).filter(|applied| !applied.is_true())?;
        let cluster = names::cluster_of(&work.metadata.namespace)?.to_owned();
        let is_harmless = applied.message.contains(UNMANAGED) && work.spec.workload.manifests.iter().all(is_bare);
        Some(Self { cluster, namespace: owner.name.clone(), message: applied.message.clone(), is_harmless })
    }

    pub(crate) fn problem(&self) -> Problem {
        let remedy = if self.message.contains(keys::CONFLICT_RESOLUTION) {
            "to take the member's own Namespace over and give it the hub's labels and annotations, annotate the hub's with \
             work.karmada.io/conflict-resolution=overwrite; workloads arrive in it either way"
        } else {
            WorkloadState::NotApplied.remedy()
        };
        Problem::new(format!("the Namespace {} is not applied: {}", self.namespace, self.message), remedy)
    }
}

/// Whether a Namespace has no label or annotation that would mean something on a member.
fn is_bare(manifest: &Value) -> bool {
    let metadata = &content::unrecorded(manifest)["metadata"];
    let mut entries = ["labels", "annotations"].into_iter().filter_map(|map| metadata[map].as_object()).flatten();
    entries.all(|(key, value)| match key.as_str() {
        // `helm install --create-namespace` sets the second.
        "kubernetes.io/metadata.name" | "name" => *value == metadata["name"],
        key => key.starts_with("flotilla.io/"),
    })
}

/// The problem that the hub has no `namespace`, if the user may see that.
pub(crate) async fn absence(hub: &HubReader, namespace: &str) -> Option<Problem> {
    hub.get_raw(&Gvk::NAMESPACE, &ObjectKey::global(namespace)).await.ok()?.is_none().then_some(())?;
    let all = hub.list_raw(&Gvk::NAMESPACE, &ListOptions::all()).await.unwrap_or_default();
    let suggestion = did_you_mean(namespace, all.iter().map(|it| it.name()));
    Some(Problem::new(
        format!("the hub has no namespace {namespace:?}{suggestion}"),
        "name another with -n, or all with -A",
    ))
}

async fn work(hub: &HubReader, namespace: &str, cluster: &str) -> Result<Option<Work>> {
    hub.get(&Work::GVK, &namespace_work(namespace, cluster)).await
}

/// The refusals of `namespace` by `clusters`.
pub(crate) async fn refusals(hub: &HubReader, namespace: &str, clusters: &[&str]) -> Result<Vec<RefusedNamespace>> {
    let mut refusals = Vec::new();
    for cluster in clusters {
        refusals.extend(work(hub, namespace, cluster).await?.as_ref().and_then(RefusedNamespace::of));
    }
    refusals.retain(|refused| !refused.is_harmless);
    Ok(refusals)
}

/// The refusals of any Namespace.
pub(crate) async fn all_refusals(hub: &HubReader) -> Result<Vec<RefusedNamespace>> {
    let mut works = hub.client.list(&Work::GVK, &ListOptions::all()).await?;
    works.retain(|work| work.metadata().is_ok_and(|it: ObjectMeta| it.controller().is_some()));
    let refusals = works.iter().filter_map(|work| RefusedNamespace::of(&work.decode().ok()?));
    Ok(refusals.filter(|refused| !refused.is_harmless).collect())
}

/// The state of `namespace` in `cluster`, and what there is to say of it. `None` if it `is_excluded` and never was there.
pub(crate) async fn state_in(
    hub: &HubReader,
    namespace: &str,
    cluster: &Cluster,
    is_excluded: bool,
) -> Result<Option<(WorkloadState, Option<Problem>)>> {
    let work = work(hub, namespace, &cluster.metadata.name).await?;
    let key = namespace_work(namespace, &cluster.metadata.name);
    let plain = |state: WorkloadState, what| (state, Some(Problem::new(what, state.remedy())));
    Ok(Some(match work {
        None if is_excluded => return Ok(None),
        Some(_) if is_excluded => {
            let what = "it was created before its limit excluded the cluster, and is no longer kept up to date";
            let remedy = format!(
                "delete it on the member once nothing in it is needed, and then its Work: kubectl delete work {} -n {}",
                key.name(),
                key.namespace()
            );
            (WorkloadState::LeftBehind, Some(Problem::new(what, remedy)))
        }
        _ if !cluster.is_ready() => plain(WorkloadState::Unknown, "the cluster is not ready"),
        Some(work) if let Some(refused) = RefusedNamespace::of(&work) => match refused.is_harmless {
            true => plain(WorkloadState::Healthy, "the member has its own, which the hub neither changes nor deletes"),
            false => (WorkloadState::NotApplied, Some(refused.problem())),
        },
        Some(work) if work.is_delivered() => (WorkloadState::Healthy, None),
        _ => plain(WorkloadState::Pending, "the latest revision has not been reported yet"),
    }))
}

#[cfg(test)]
mod tests {
    use serde_json::json;

    use super::*;

    #[test]
    fn a_namespace_is_bare_unless_a_user_has_marked_it_for_members() {
        for (map, key, value, expected) in [
            ("labels", "kubernetes.io/metadata.name", "shop", true),
            ("labels", "name", "shop", true),
            ("labels", keys::MANAGED, "true", true),
            ("annotations", keys::CLUSTER_SELECTOR, "env=dev", true),
            ("annotations", "kubectl.kubernetes.io/last-applied-configuration", "{}", true),
            ("labels", "name", "other", false),
            ("labels", "pod-security.kubernetes.io/enforce", "restricted", false),
            ("annotations", "linkerd.io/inject", "enabled", false),
        ] {
            let manifest =
                json!({"apiVersion": "v1", "kind": "Namespace", "metadata": {"name": "shop", map: {key: value}}});
            assert_eq!(is_bare(&manifest), expected, "{key}");
        }
    }
}
