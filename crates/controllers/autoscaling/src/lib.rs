//! Four controllers that decide how many replicas a workload has.
//!
//! ```text
//! FederatedHPA + members' pods and metrics --federated--> template.spec.replicas
//! CronFederatedHPA + the clock -------------cron--------> template.spec.replicas, or a FederatedHPA's bounds
//! a propagated HorizontalPodAutoscaler -----marker------> the label retain-replicas on its target
//! what the members' autoscalers chose ------syncer------> Deployment.spec.replicas
//! ```
//!
//! The scheduler divides the replicas as it does after any other edit.

mod cron;
mod federated;
mod marker;
mod syncer;
mod target;

pub use cron::{CRON_FEDERATED_HPA, rule_fault};
pub use federated::FEDERATED_HPA;
pub use marker::SCALE_TARGET_MARKER;
pub use syncer::REPLICAS_SYNCER;

const GROUP: &str = "autoscaling.karmada.io";

/// The `result` label of a timing.
fn result_label(succeeded: bool) -> &'static str {
    if succeeded { "success" } else { "error" }
}
