//! Checks that the hub can be worked with, and says what to do if it cannot.

use std::time::Duration;

use anyhow::{Context, Result, bail, ensure};
use flotilla_api::{
    Gvk,
    binding::Binding,
    cluster::Cluster,
    config::{ResourceInterpreterCustomization, ResourceInterpreterWebhookConfiguration},
    policy::{OverridePolicy, PropagationPolicy},
    work::Work,
};
use flotilla_informer::{Client, Discovery, Error, Fence, RateLimit};
use tokio::time::{Instant, sleep};

/// A hub that is starting, or whose CRDs were applied a moment ago, gets this long from the manager.
pub(super) const START_TIMEOUT: Duration = Duration::from_secs(5);
const FIRST_ANSWER: Duration = Duration::from_secs(10);
const PAUSE: Duration = Duration::from_millis(250);

static NEEDED: [Gvk; 10] = [
    Cluster::GVK,
    PropagationPolicy::GVK,
    PropagationPolicy::CLUSTER_GVK,
    OverridePolicy::GVK,
    OverridePolicy::CLUSTER_GVK,
    Binding::GVK,
    Binding::CLUSTER_GVK,
    Work::GVK,
    ResourceInterpreterCustomization::GVK,
    ResourceInterpreterWebhookConfiguration::GVK,
];

/// Returns the hub and whether it is standalone: its Clusters come from a CRD, not from Karmada's own API server.
pub(crate) async fn connect(
    config: kube::Config,
    limit: RateLimit,
    fence: Fence,
    timeout: Duration,
) -> Result<(Client, bool)> {
    let (address, deadline) = (config.cluster_url.to_string(), Instant::now() + timeout);
    let hub = Client::hub(&config.into(), limit, fence)
        .context("cannot use the hub's kubeconfig; check its server, certificates and credentials")?;
    let standalone = loop {
        match attempt(&hub, &address).await {
            Err(_) if Instant::now() < deadline => sleep(PAUSE).await,
            result => break result?,
        }
    };
    tracing::info!(hub = address, standalone, "connected");
    Ok((hub, standalone))
}

async fn attempt(hub: &Client, address: &str) -> Result<bool> {
    match hub.probe("/api", FIRST_ANSWER).await {
        // A hub that sheds load is there, and discovery waits as long as it asks.
        Ok(_) | Err(Error::Api { code: 429, .. }) => check_kinds(&*hub.discover(Duration::ZERO).await, address),
        Err(error @ Error::Api { code: 401 | 403, .. }) => {
            bail!("the hub at {address} refuses our credentials: {error}; check the user in the kubeconfig")
        }
        Err(error) => bail!(
            "cannot reach the hub at {address}: {error}; check that it runs, and the server and certificate authority \
             in the kubeconfig"
        ),
    }
}

fn check_kinds(discovery: &Discovery, address: &str) -> Result<bool> {
    if let Some(failure) = discovery.failure().filter(|_| NEEDED.iter().any(|gvk| discovery.resource(gvk).is_err())) {
        bail!("cannot tell which APIs the hub at {address} serves: {failure}; check it with `kubectl api-resources`");
    }
    let is_missing = |gvk: &&Gvk| matches!(discovery.resource(gvk), Err(Error::NotServed(_)));
    let missing: Vec<_> = NEEDED.iter().filter(is_missing).map(Gvk::kind).collect();
    ensure!(
        missing.is_empty(),
        "the hub at {address} lacks the CRDs for {}; install them with `flotilla crds | kubectl apply --server-side \
         -f -`, unless this kubeconfig leads to a member, or to the cluster that hosts the hub",
        missing.join(", ")
    );
    // Only an aggregated API can be listed and yet unknown.
    Ok(discovery.resource(&Cluster::GVK).is_ok_and(|clusters| !clusters.serves_proxy))
}
