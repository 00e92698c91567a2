//! Makes the rollout an owner of its templates' bindings, so that the garbage collector leaves the binding of a deleted
//! template alone, and the deletion can be staged.

use flotilla_api::{
    OwnerReference,
    binding::Binding,
    job,
    rollout::{CoveredObject, StagedRollout},
};
use flotilla_runtime::{Result, ResultExt};

use crate::state::State;

impl State {
    /// A Job is left out: it is often deleted by its time to live, or to be run again.
    pub(super) async fn own(&self, rollout: &StagedRollout, template: &CoveredObject) -> Result<()> {
        let (gvk, metadata) = (StagedRollout::gvk(&rollout.metadata.namespace), &rollout.metadata);
        let owner = OwnerReference {
            controller: None,
            block_owner_deletion: None,
            ..OwnerReference::controller(&gvk, &metadata.name, &metadata.uid)
        };
        // A binding that its template does not own must not go when the rollout does.
        let own = |Binding { metadata, .. }: &mut Binding| {
            if metadata.controller().is_some() && !metadata.owner_references.contains(&owner) {
                metadata.owner_references.push(owner.clone());
            }
        };
        for binding in
            self.bindings.owning(&template.gvk(), &template.key()).iter().filter(|_| !job::is_job(&template.gvk()))
        {
            binding.patch(&self.cx.hub, own).await.context(format!("cannot become an owner of {}", ***binding))?;
        }
        Ok(())
    }

    /// Undoes [`State::own`]. If the template `is_deleted`, this deletes the binding in the garbage collector's place.
    pub(super) async fn disown(
        &self,
        rollout: &StagedRollout,
        template: &CoveredObject,
        is_deleted: bool,
    ) -> Result<()> {
        let disown =
            |binding: &mut Binding| binding.metadata.owner_references.retain(|it| it.uid != rollout.metadata.uid);
        for binding in self.bindings.owning(&template.gvk(), &template.key()) {
            match is_deleted {
                true => self.cx.hub.delete(&binding).await?,
                false => drop(binding.patch(&self.cx.hub, disown).await?),
            }
        }
        Ok(())
    }
}
