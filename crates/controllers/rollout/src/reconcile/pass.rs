//! One reconcile of one rollout: the stored object, and what is being made of it.

use std::sync::Arc;

use flotilla_api::{Time, rollout::StagedRollout};
use flotilla_hub::Cached;
use flotilla_revisions::Revision;
use flotilla_runtime::Result;

use crate::state::{Memory, State};

pub(super) struct Pass<'a> {
    pub(super) state: &'a State,
    pub(super) stored: Cached<StagedRollout>,
    /// With the status that is to be written.
    pub(super) rollout: StagedRollout,
    /// The revisions that this status names, unless their Secrets are missing.
    pub(super) stable: Option<Arc<Revision>>,
    pub(super) target: Option<Arc<Revision>>,
    pub(super) now: Time,
}

impl Pass<'_> {
    /// Reads the stable and the target revision again.
    pub(super) async fn load(&mut self) -> Result<()> {
        let (rollouts, rollout) = (&self.state.rollouts, &self.rollout);
        self.stable = rollouts.revision(rollout, rollout.status.stable).await?;
        self.target = rollouts.revision(rollout, rollout.status.target).await?;
        Ok(())
    }

    pub(super) fn remember<T>(&self, edit: impl FnOnce(&mut Memory) -> T) -> T {
        self.state.memories.update(self.stored.key(), edit)
    }
}
