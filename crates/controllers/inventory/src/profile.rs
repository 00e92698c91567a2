//! `clusterProfile`: keeps a ClusterProfile for each Cluster, once the hub has that kind.

mod plan;
mod reconcile;

use std::sync::Arc;

use clap::Args;
use flotilla_api::{Gvk, ObjectKey, cluster::Cluster, names};
use flotilla_hub::{Cached, Store};
use flotilla_informer::ListOptions;
use flotilla_runtime::{Context, Controller, Descriptor, Resources, Rights, StartError, metrics};

use self::reconcile::State;

/// The kind ClusterProfile.
pub const PROFILE: Gvk = Gvk::fixed("multicluster.x-k8s.io/v1alpha1", "ClusterProfile");
/// The reason of the Event for a Cluster that cannot be published.
pub const PUBLISH_FAILED: &str = "SyncClusterProfileFailed";
const GROUP: &str = "multicluster.x-k8s.io";

/// The controller.
pub const CLUSTER_PROFILE: Descriptor = Descriptor {
    flags: Flags::augment_args,
    rights: Rights::to(&[
        Resources(GROUP, &["clusterprofiles"]).allow(&["get", "list", "watch", "create", "patch", "delete"]),
        Resources(GROUP, &["clusterprofiles/status"]).allow(&["update"]),
    ]),
    ..Descriptor::new("clusterProfile", "Publishes each Cluster as a ClusterProfile, if the hub has that CRD", |cx| {
        Box::pin(run(cx))
    })
};

#[derive(Args)]
struct Flags {
    /// The namespace of the ClusterProfiles
    #[arg(long, value_name = "NAMESPACE", default_value = names::SYSTEM_NAMESPACE, value_parser = namespace)]
    cluster_profile_namespace: String,
    /// Access providers under whose names ClusterProfiles give a member's address and certificate authority
    #[arg(long, value_name = "NAMES", value_delimiter = ',')]
    cluster_profile_access_providers: Vec<String>,
}

fn namespace(text: &str) -> Result<String, &'static str> {
    let is_plain = text.chars().all(|c| c.is_ascii_lowercase() || c.is_ascii_digit() || c == '-');
    let is_valid = is_plain && !text.is_empty() && flotilla_api::is_label_value(text);
    is_valid.then(|| text.to_owned()).ok_or("expected up to 63 lower-case letters, digits and inner dashes")
}

/// The ClusterProfiles that flotilla has published, in any namespace.
pub fn profiles() -> ListOptions {
    ListOptions::all().labelled(plan::MANAGER_LABEL, plan::MANAGER)
}

async fn run(cx: Context) -> Result<(), StartError> {
    let Flags { cluster_profile_namespace: namespace, cluster_profile_access_providers: mut providers } =
        cx.settings.flags()?;
    providers.retain(|name| !name.is_empty());
    let profiles = cx.hub.watch(&PROFILE, ListOptions::all().in_namespace(&namespace));
    profiles.synced().await;
    let queue = cx.queue("cluster-profile-controller", 2).build();
    let help = "1 while a member's ClusterProfile is up to date.";
    let published = metrics::int_gauge("flotilla_cluster_profile_published", help, &["member_cluster"]);
    let state = Arc::new(State { clusters: Store::watch(&cx.hub), profiles, namespace, providers, published, cx });
    let reported = |cluster: &Cached<Cluster>| cluster.shared().ok().map(|cluster| plan::reported(&cluster));
    Controller::new(&state, &queue)
        .watches(&state.clusters, move |_, change, queue| {
            queue.add_all((change.spec_changed() || change.differs(reported)).then(|| change.key().clone()));
        })
        .watches(&state.profiles, |_, change, queue| queue.add(ObjectKey::global(change.key().name())))
        .run(reconcile::reconcile)
        .await;
    Ok(())
}
