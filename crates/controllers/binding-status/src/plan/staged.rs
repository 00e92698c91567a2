//! What a rollout's status says of a template that it is changing.

use flotilla_api::{binding::ObjectReference, revision::TemplateRevision, rollout::StagedRollout};

/// A template that the target revision of `rollout` adds, changes or removes.
#[derive(Clone, Copy, Debug)]
pub(crate) struct StagedEdit<'a> {
    rollout: &'a StagedRollout,
    /// The state of the template that the rollout has acted on.
    seen: &'a str,
}

impl<'a> StagedEdit<'a> {
    pub(crate) fn of(rollout: &'a StagedRollout, template: &ObjectReference) -> Option<Self> {
        let object = rollout.covered(&template.gvk(), &template.key()).filter(|object| object.changed)?;
        Some(Self { rollout, seen: &object.seen })
    }

    /// Why `cluster` does not get the edit, if it is held back.
    pub(crate) fn hold(self, cluster: &str) -> Option<String> {
        let revision = self.rollout.status.revision_of(cluster);
        (revision != self.rollout.status.target)
            .then(|| format!("held at revision {revision} by {}", self.rollout.title()))
    }

    /// Why the template in the state `revision` will not be rolled out, if it will not. A later edit has its own chance.
    pub(crate) fn failure(self, revision: &TemplateRevision) -> Option<String> {
        let failure =
            self.rollout.status.failure.as_ref().filter(|_| self.seen == format!("{:016x}", revision.authored))?;
        Some(format!("{}: {}", self.rollout.title(), failure.message))
    }
}
