//! Serves FederatedResourceQuotas.
//!
//! ```text
//! spec.staticAssignments --assignments--> one Work per member --status--> status.aggregatedStatus
//! the namespace's bindings --usage--> status.overallUsed
//! ```
//!
//! Nothing is refused here. The detector and the scheduler check their own writes, through `flotilla_hub::Quotas`.

mod assignments;
mod metrics;
mod status;
mod usage;
mod works;

use flotilla_api::{
    crds::{self, CustomResource},
    quota::FederatedResourceQuota,
};
use flotilla_runtime::{Resources, Rule};

pub use self::{assignments::QUOTA_SYNC, status::QUOTA_STATUS, usage::QUOTA_ENFORCEMENT};

const KIND: CustomResource = CustomResource {
    gvk: FederatedResourceQuota::GVK,
    definition: || {
        let columns = [("Overall", "string", ".status.overall"), ("Overall_Used", "string", ".status.overallUsed")];
        crds::namespaced::<FederatedResourceQuota>(&FederatedResourceQuota::GVK, &columns)
    },
};

const UPDATE_STATUS: Rule = Resources("policy.karmada.io", &["federatedresourcequotas/status"]).allow(&["update"]);
