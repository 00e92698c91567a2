//! FederatedHPA and CronFederatedHPA, which set the replicas of a template.

mod cron;
mod federated;
mod metrics;

pub use self::{cron::*, federated::*, metrics::*};
use crate::{Gvk, wire::wire_structs};

/// The API group and version of both kinds.
const API_VERSION: &str = "autoscaling.karmada.io/v1alpha1";

/// Kubernetes' own autoscaler, which runs on members.
pub const HORIZONTAL_POD_AUTOSCALER: Gvk = Gvk::fixed("autoscaling/v2", "HorizontalPodAutoscaler");

wire_structs! {
    /// Names an object in the autoscaler's namespace.
    pub struct LocalReference {
        /// Its group and version.
        optional api_version: String,
        /// Its kind.
        required kind: String,
        /// Its name.
        required name: String,
    }
}

impl LocalReference {
    /// The kind, as it was written.
    pub fn gvk(&self) -> Gvk {
        Gvk::new(&self.api_version, &self.kind)
    }

    /// Whether it names the object `name` of the kind `gvk`, in any version.
    pub fn names(&self, gvk: &Gvk, name: &str) -> bool {
        self.name == name && self.kind == gvk.kind() && self.gvk().group() == gvk.group()
    }
}
