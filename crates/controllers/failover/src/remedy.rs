//! `remedy`: lists the actions of Remedies in the status of the Clusters that they apply to.

mod plan;

use std::sync::{Arc, LazyLock};

use flotilla_api::{
    ObjectKey,
    cluster::Cluster,
    crds::{self, CustomResource},
    remedy::Remedy,
};
use flotilla_hub::{Store, rights};
use flotilla_informer::Client;
use flotilla_runtime::{
    Context, Controller, Descriptor, Outcome, Resources, Result, ResultExt, Rights, StartError, metrics::counter,
};
use prometheus::IntCounterVec;

const FAILED: &str = "RemedyFailed";

static CHANGES: LazyLock<IntCounterVec> = LazyLock::new(|| {
    counter("flotilla_remedy_changes_total", "Changes of a Cluster's remedyActions.", &["member_cluster"])
});

/// The controller.
pub const REMEDY: Descriptor = Descriptor {
    kinds: &[CustomResource {
        gvk: Remedy::GVK,
        definition: || crds::cluster_scoped::<Remedy>(&Remedy::GVK, &[("Actions", "string", ".spec.actions")]),
    }],
    rights: Rights::to(&[
        Resources("remedy.karmada.io", &["remedies"]).allow(&["get", "list", "watch"]),
        rights::UPDATE_CLUSTER_STATUS,
    ]),
    ..Descriptor::new("remedy", "Lists the actions of Remedies in the status of Clusters", |cx| Box::pin(run(cx)))
};

struct State {
    hub: Client,
    remedies: Store<Remedy>,
    clusters: Store<Cluster>,
}

async fn run(cx: Context) -> Result<(), StartError> {
    let queue = cx.queue("remedy-controller", 1).build();
    let state = Arc::new(State { remedies: Store::watch(&cx.hub), clusters: Store::watch(&cx.hub), hub: cx.hub });
    Controller::new(&state, &queue)
        .watches(&state.remedies, |state, _, queue| {
            queue.add_all(state.clusters.list().iter().map(|cluster| cluster.key().clone()));
        })
        .watches(&state.clusters, |state, change, queue| {
            let has_actions = || change.last().shared().is_ok_and(|it| !it.status.remedy_actions.is_empty());
            if !state.remedies.list().is_empty() || has_actions() {
                queue.add(change.key().clone());
            }
        })
        .run(reconcile)
        .await;
    Ok(())
}

async fn reconcile(state: Arc<State>, key: ObjectKey) -> Result<Outcome> {
    let Some(stored) = state.clusters.get(&key).known()?.filter(|cluster| !cluster.is_deleting()) else {
        return Ok(Outcome::Gone);
    };
    // A Remedy that is not known or cannot be read may still apply, so neither shortens the list.
    if !state.remedies.is_current() {
        return Ok(Outcome::Retry);
    }
    let remedies = state.remedies.list();
    let remedies: Result<Vec<_>> = remedies.iter().map(|remedy| remedy.shared().warn_on(remedy, FAILED)).collect();
    let actions = plan::actions(&*stored.shared()?, &remedies?);
    let written = stored.update_status(&state.hub, |status| status.remedy_actions = actions).await;
    if written.context("cannot write remedyActions").warn_on(&stored, FAILED)?.is_some() {
        CHANGES.with_label_values(&[key.name()]).inc();
    }
    Ok(Outcome::Done)
}
