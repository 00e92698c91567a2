//! Whether a manager is running. Without one, all status on the hub may be stale.

use flotilla_informer::Error;
use flotilla_runtime::is_any_manager_running;

use crate::{HubReader, NotSeen, Problem, WorkloadState, not_seen};

/// Whether a manager is running, or why the Leases cannot be read.
pub(crate) struct ManagerState(Result<bool, Error>);

impl ManagerState {
    pub(crate) async fn find(hub: &HubReader) -> Self {
        Self(is_any_manager_running(&hub.client).await)
    }

    /// Tenants are not meant to read Leases, so that is no problem.
    pub(crate) fn problem(&self, not_seen: &mut NotSeen) -> Option<Problem> {
        match &self.0 {
            Ok(true) => None,
            Err(cause) if cause.is_forbidden() => {
                not_seen.note(not_seen::LEASES);
                None
            }
            Ok(false) => Some(Problem::new(
                "no manager holds a Lease, so nothing is delivered and all status may be out of date",
                "start the manager, or read its log for why it does not lead",
            )),
            Err(cause) => Some(Problem::new(
                format!("cannot tell whether a manager is running, so all status may be out of date: {cause}"),
                "try again, and check the hub's API server",
            )),
        }
    }

    pub(crate) fn is_absent(&self) -> bool {
        matches!(self.0, Ok(false))
    }

    /// Turns `Healthy` and `Held` into `Unknown` if no manager keeps the status up to date.
    pub(crate) fn qualify(&self, state: &mut WorkloadState, message: &mut String) {
        if self.is_absent() && !state.is_problem() {
            *state = WorkloadState::Unknown;
            *message = ["no manager is running", message].join("; ").trim_end_matches("; ").to_owned();
        }
    }
}
