//! Ties a restored binding to its template again, where no policy or workload would.
//!
//! Tools such as Velero restore a binding without its owner. Its template's deletion would then never reach the members.

use flotilla_api::{OwnerReference, binding::Binding, work::Work};
use flotilla_hub::Cached;
use flotilla_runtime::Result;

use crate::{
    plan::{deletion::was_restored, readiness},
    state::State,
};

impl State {
    /// Gives such a binding its template as owner, and returns whether it did.
    pub(super) async fn adopt_restored(
        &self,
        stored: &Cached<Binding>,
        binding: &Binding,
        works: &[Cached<Work>],
    ) -> Result<bool> {
        let (spec, reference) = (&binding.spec, &binding.spec.resource);
        let is_unmanaged = binding.is_released() || (spec.placement.is_none() && spec.required_by.is_empty());
        let is_ownerless = binding.metadata.controller().is_none() && !reference.uid.is_empty();
        if !(is_unmanaged && is_ownerless && !works.is_empty() && was_restored(binding, works))
            || readiness::names_foreign_template(binding)
        {
            return Ok(false);
        }
        self.awaited.insert(reference.key(), stored.key().clone());
        let Some(store) = self.templates.store(&reference.gvk()) else { return Ok(false) };
        let template = store.lookup(&reference.key()).await.found();
        let Some(template) = template.filter(|it| it.uid() != reference.uid && !it.is_deleting()) else {
            return Ok(false);
        };
        let adopt = |Binding { metadata, spec, .. }: &mut Binding| {
            metadata.owner_references.push(OwnerReference::controller(template.gvk(), template.name(), template.uid()));
            spec.resource.uid = template.uid().into();
            spec.resource.resource_version = template.resource_version().into();
        };
        stored.patch(&self.cx.hub, adopt).await?;
        Ok(true)
    }
}
