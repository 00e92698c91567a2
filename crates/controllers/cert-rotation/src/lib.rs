//! `certRotation`: renews the certificate or token with which a Pull member's agent reaches the hub.
//!
//! ```text
//! Secret on the member --due?--> CertificateSigningRequest or TokenRequest --works?--> Secret, and this process
//! ```
//!
//! Only time makes a credential due, so there is nothing to watch. [`MEMBER_TOKENS`] does the like in the manager,
//! for the other direction.

mod certificate;
mod member_tokens;
mod plan;
mod reconcile;

use std::{sync::Arc, time::Duration};

use clap::Args;
use flotilla_api::{
    ObjectKey,
    names::{AGENT_KUBECONFIG, SYSTEM_NAMESPACE},
};
use flotilla_runtime::{Backoff, Context, Controller, Descriptor, Priority, StartError, flag};

pub use crate::member_tokens::MEMBER_TOKENS;
use crate::reconcile::State;

/// A try may leave a request or a token behind, so there are few.
const BACKOFF: Backoff = Backoff::new(Duration::from_secs(5), Duration::from_secs(300));

/// The controller.
pub const CERT_ROTATION: Descriptor = Descriptor {
    on_by_default: false,
    flags: Flags::augment_args,
    ..Descriptor::new("certRotation", "Renews the agent's certificate or token for the hub", |cx| Box::pin(run(cx)))
};

#[derive(Args)]
struct Flags {
    /// How often certRotation checks the certificate or token for the hub
    #[arg(long, value_name = "DURATION", default_value = "5m", value_parser = flag::period)]
    cert_rotation_checking_interval: Duration,
    /// The share of its life that is left when it is renewed
    #[arg(long, value_name = "SHARE", default_value = "0.2", value_parser = flag::rate)]
    cert_rotation_remaining_time_threshold: f64,
    /// The member's namespace with the Secret karmada-kubeconfig, which certRotation rewrites
    #[arg(long, value_name = "NAMESPACE", default_value = SYSTEM_NAMESPACE)]
    karmada_kubeconfig_namespace: String,
}

async fn run(cx: Context) -> Result<(), StartError> {
    let (flags, queue): (Flags, _) = (cx.settings.flags()?, cx.queue("cert-rotation", 1).with_backoff(BACKOFF).build());
    queue.add(ObjectKey::new(&flags.karmada_kubeconfig_namespace, AGENT_KUBECONFIG), Priority::Normal);
    Controller::new(&Arc::new(State { cx, flags }), &queue).run(reconcile::reconcile).await;
    Ok(())
}
