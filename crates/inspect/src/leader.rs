//! Whether a manager is at work. Without one, all status on the hub is as old as its last write.

use flotilla_runtime::is_any_manager_running;

use super::{
    diagnosis::{Problem, State},
    hub::Hub,
};

pub(super) enum Leader {
    Running,
    Absent,
    /// The Leases cannot be read, for this reason.
    Unknown(String),
}

impl Leader {
    pub(super) async fn find(hub: &Hub) -> Self {
        match is_any_manager_running(&hub.server).await {
            Ok(true) => Self::Running,
            Ok(false) => Self::Absent,
            Err(error) => Self::Unknown(error.to_string()),
        }
    }

    pub(super) fn problem(&self) -> Option<Problem> {
        match self {
            Self::Running => None,
            Self::Absent => Some(Problem::new(
                "no manager holds a Lease, so nothing is delivered and all status may be out of date",
                "start the manager, or read its log for why it does not lead",
            )),
            Self::Unknown(cause) => Some(Problem::new(
                format!("cannot tell whether a manager is running, so all status may be out of date: {cause}"),
                "get the right to list Leases in karmada-system",
            )),
        }
    }

    /// Takes back a report of health that nobody keeps up to date.
    pub(super) fn qualify(&self, state: &mut State, message: &mut String) {
        if matches!(self, Self::Absent) && *state == State::Healthy {
            *state = State::Unknown;
            *message = ["no manager is running", message].join("; ").trim_end_matches("; ").to_owned();
        }
    }
}
