//! `clusterAPI`: follows the Clusters of a Cluster API management cluster, here called *sources*.
//!
//! A key is a name on the hub, so that sources of one name in two namespaces are never joined at the same time.

mod kubeconfig;
pub(crate) mod plan;
mod reconcile;
mod removal;
mod state;
mod watches;

use std::{sync::Arc, time::Duration};

use clap::Args;
use flotilla_api::Gvk;
use flotilla_hub::{Store, rights};
use flotilla_informer::{self as informer, Client, ListOptions, RateLimit, context_config};
use flotilla_runtime::{Context, Controller, Descriptor, Resources, Rights, Settings, StartError, metrics};
use kube::config::{Kubeconfig, KubeconfigError};
use tokio::time::sleep;

use self::state::State;

/// The reason of the Event for a source that cannot be joined.
pub const JOIN_FAILED: &str = "ClusterAPIJoinFailed";
/// The same for a source whose name another source's Cluster has.
pub const NAME_TAKEN: &str = "ClusterAPINameTaken";
/// The same for a Cluster that cannot be updated or unjoined.
pub const SYNC_FAILED: &str = "ClusterAPISyncFailed";

/// Newest first.
static VERSIONS: [Gvk; 2] =
    [Gvk::fixed("cluster.x-k8s.io/v1beta2", "Cluster"), Gvk::fixed("cluster.x-k8s.io/v1beta1", "Cluster")];
const DISCOVERY_PERIOD: Duration = Duration::from_secs(5);

/// The controller. The chart also lets it write the Secrets in `karmada-cluster`.
pub const CLUSTER_API: Descriptor = Descriptor {
    flags: Flags::augment_args,
    required_flag: Some("cluster-api-kubeconfig"),
    check: |settings| read_flags(settings).map(drop),
    rights: Rights::to(&[
        rights::CLUSTERS.allow(&["create", "patch", "delete"]),
        rights::UPDATE_CLUSTER_STATUS,
        Resources("", &["namespaces"]).allow(&["create"]),
    ])
    .with_member_secrets(),
    ..Descriptor::new("clusterAPI", "Joins and unjoins the clusters of Cluster API", |cx| Box::pin(run(cx)))
};

#[derive(Args)]
struct Flags {
    /// A kubeconfig for the Cluster API management cluster whose clusters are joined
    #[arg(long, value_name = "FILE")]
    cluster_api_kubeconfig: Option<String>,
    /// The management cluster's context in that kubeconfig
    #[arg(long, value_name = "NAME")]
    cluster_api_context: Option<String>,
}

/// The kubeconfig and its context. An empty value is none, as in Karmada.
fn read_flags(settings: &Settings) -> Result<Option<(Kubeconfig, Option<String>)>, StartError> {
    let flags: Flags = settings.flags()?;
    let Some(path) = flags.cluster_api_kubeconfig.filter(|path| !path.is_empty()) else { return Ok(None) };
    let file = Kubeconfig::read_from(&path).map_err(|error| match error {
        // A parser's message would quote the file, credentials included.
        KubeconfigError::Parse(_) => StartError(format!("--cluster-api-kubeconfig {path} is malformed")),
        error => StartError(format!("cannot read --cluster-api-kubeconfig: {error}")),
    })?;
    Ok(Some((file, flags.cluster_api_context.filter(|context| !context.is_empty()))))
}

async fn run(cx: Context) -> Result<(), StartError> {
    let Some((file, context)) = read_flags(&cx.settings)? else { return Ok(()) };
    let unusable = |error| StartError(format!("cannot use --cluster-api-kubeconfig: {error}"));
    let config = context_config(file, context.as_deref()).await.map_err(unusable)?;
    let management = Client::member("the management cluster", &config.into(), RateLimit::NONE, cx.hub.fence());
    let management = management.map_err(unusable)?;
    loop {
        let gvk = served_version(&cx, &management).await;
        // An upgrade of Cluster API may end the version that is being watched.
        let is_dropped = async {
            while management.discover(DISCOVERY_PERIOD).await.resource(gvk).is_ok() {
                sleep(DISCOVERY_PERIOD * 6).await;
            }
        };
        tokio::select! {
            () = follow(&cx, &management, gvk) => {}
            () = is_dropped => {}
        }
    }
}

/// Waits until the management cluster serves a version that can be read.
async fn served_version(cx: &Context, management: &Client) -> &'static Gvk {
    let help = "1 once the management cluster is known to serve Cluster API.";
    let served = metrics::int_gauge("flotilla_cluster_api_served", help, &[]).with_label_values::<&str>(&[]);
    let mut has_warned = false;
    loop {
        let discovery = management.discover(Duration::ZERO).await;
        let found = VERSIONS.iter().find(|gvk| discovery.resource(gvk).is_ok());
        served.set(found.is_some().into());
        if let Some(gvk) = found {
            return gvk;
        }
        let cause = discovery.failure().unwrap_or("it serves neither v1beta2 nor v1beta1 of cluster.x-k8s.io");
        report_failure(cx, cause);
        if !std::mem::replace(&mut has_warned, true) {
            tracing::warn!("clusterAPI waits for the management cluster: {cause}");
        }
        sleep(DISCOVERY_PERIOD).await;
    }
}

/// No object on the hub stands for the management cluster, so the Event names a Cluster that cannot exist.
fn report_failure(cx: &Context, cause: &str) {
    if let Ok(subject) = reconcile::stand_in("cluster.x-k8s.io", "management") {
        cx.events.warning(&subject, JOIN_FAILED, format!("cannot read the management cluster: {cause}"));
    }
}

async fn follow(cx: &Context, management: &Client, gvk: &Gvk) {
    let sources = management.watch(gvk, ListOptions::all());
    let report_failures = async {
        loop {
            sleep(DISCOVERY_PERIOD).await;
            if let informer::State::Failing(error) = sources.state() {
                report_failure(cx, &error.to_string());
            }
        }
    };
    tokio::join!(reconcile_all(cx, management, sources.clone()), report_failures);
}

async fn reconcile_all(cx: &Context, management: &Client, sources: informer::Store) {
    sources.synced().await;
    let queue = cx.queue("cluster-api-controller", 3).build();
    let help = "Attempts to join or unjoin a cluster of Cluster API.";
    let state = Arc::new(State {
        cx: cx.clone(),
        management: management.clone(),
        by_name: sources.index_content(|source| vec![source.name().to_owned()]),
        sources,
        clusters: Store::watch(&cx.hub),
        seen_deletions: Default::default(),
        operations: metrics::counter("flotilla_cluster_api_operations_total", help, &["operation", "result"]),
    });
    Controller::new(&state, &queue)
        .watches(&state.sources, watches::source_changed)
        .watches(&state.clusters, watches::cluster_changed)
        .run(reconcile::reconcile)
        .await;
}
