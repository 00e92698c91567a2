//! Whether a manager is running. Without one, all status on the hub may be stale.

use flotilla_informer::Error;
use flotilla_runtime::is_any_manager_running;

use crate::{HubReader, Problem, WorkloadState};

/// Whether a manager is running, or why the Leases cannot be read.
pub(crate) struct ManagerState(Result<bool, Error>);

impl ManagerState {
    pub(crate) async fn find(hub: &HubReader) -> Self {
        Self(is_any_manager_running(&hub.client).await)
    }

    pub(crate) fn problem(&self) -> Option<Problem> {
        match &self.0 {
            Ok(true) => None,
            Ok(false) => Some(Problem::new(
                "no manager holds a Lease, so nothing is delivered and all status may be out of date",
                "start the manager, or read its log for why it does not lead",
            )),
            Err(cause) => Some(Problem::new(
                format!("cannot tell whether a manager is running, so all status may be out of date: {cause}"),
                "get the right to list Leases in karmada-system",
            )),
        }
    }

    /// Turns `Healthy` into `Unknown` if no manager keeps the status up to date.
    pub(crate) fn qualify(&self, state: &mut WorkloadState, message: &mut String) {
        if matches!(self.0, Ok(false)) && *state == WorkloadState::Healthy {
            *state = WorkloadState::Unknown;
            *message = ["no manager is running", message].join("; ").trim_end_matches("; ").to_owned();
        }
    }
}
