//! `agentcsrapproving`: approves an agent's request for a client certificate if RBAC lets the requester have one.
//!
//! No request is ever denied, so an administrator can still approve it. The hub's kube-controller-manager signs.

pub(crate) mod plan;
mod reconcile;
mod subject;

use std::sync::Arc;

use clap::Args;
use flotilla_api::Gvk;
use flotilla_hub::Store;
use flotilla_informer::ListOptions;
use flotilla_runtime::{Context, Controller, Descriptor, Resources, Rights, StartError, flag::GoBool, metrics};

use self::reconcile::State;

/// The kind CertificateSigningRequest.
pub const CSR: Gvk = Gvk::fixed("certificates.k8s.io/v1", "CertificateSigningRequest");
const GROUP: &str = "certificates.k8s.io";
const SIGNER: &str = "kubernetes.io/kube-apiserver-client";

/// The controller.
pub const AGENT_CSR_APPROVING: Descriptor = Descriptor {
    flags: Flags::augment_args,
    rights: Rights::to(&[
        Resources(GROUP, &["certificatesigningrequests"]).allow(&["get", "list", "watch"]),
        Resources(GROUP, &["certificatesigningrequests/approval"]).allow(&["update"]),
        Resources(GROUP, &["signers"]).allow(&["approve"]).named(&[SIGNER]),
        Resources("authorization.k8s.io", &["subjectaccessreviews"]).allow(&["create"]),
    ]),
    ..Descriptor::new("agentcsrapproving", "Approves the certificate requests of Pull members' agents", |cx| {
        Box::pin(run(cx))
    })
};

#[derive(Args)]
struct Flags {
    /// Approve a joined member's certificate only for its own agent, and none for the user rbac-generator, which
    /// karmadactl register needs
    #[arg(long, default_value = "false", go_bool())]
    strict_agent_csr_approval: bool,
}

/// The CertificateSigningRequests that may be an agent's.
pub fn agent_requests() -> ListOptions {
    ListOptions::all().with_fields("spec.signerName=kubernetes.io/kube-apiserver-client")
}

async fn run(cx: Context) -> Result<(), StartError> {
    let queue = cx.queue("agent-csr-approving-controller", 1).build();
    let help = "Agents' certificate requests that were approved, or left pending.";
    let state = Arc::new(State {
        is_strict: cx.settings.flags::<Flags>()?.strict_agent_csr_approval,
        requests: cx.hub.watch(&CSR, agent_requests()),
        clusters: Store::watch(&cx.hub),
        counted: queue.state(),
        results: metrics::counter("flotilla_agent_csrs_total", help, &["result"]),
        cx,
    });
    Controller::new(&state, &queue)
        .watches(&state.requests, |_, change, queue| queue.add(change.key().clone()))
        .reads(&state.clusters)
        .run(reconcile::reconcile)
        .await;
    Ok(())
}
