//! Ties a restored binding to its template again, where no policy or workload would.
//!
//! Tools such as Velero restore a binding without its owner. Its template's deletion would then never reach the members.

use std::sync::Arc;

use flotilla_api::{OwnerReference, binding::Binding};
use flotilla_informer::Object;
use serde_json::json;

use crate::{
    controller::{Controller, Error},
    finalize::was_restored,
    gate,
};

impl Controller {
    /// Gives such a binding its template as owner, and returns whether it did.
    pub(crate) async fn adopt_restored(
        &self,
        stored: &Object,
        binding: &Binding,
        works: &[Arc<Object>],
    ) -> Result<bool, Error> {
        let (spec, reference) = (&binding.spec, &binding.spec.resource);
        let is_untended = binding.is_released() || (spec.placement.is_none() && spec.required_by.is_empty());
        let is_ownerless = binding.metadata.controller().is_none() && !reference.uid.is_empty();
        if !(is_untended && is_ownerless && !works.is_empty() && was_restored(binding, works))
            || gate::names_foreign_template(binding)
        {
            return Ok(false);
        }
        self.awaited.insert(reference.key(), stored.key().clone());
        let Some(store) = self.templates.store(&reference.gvk()) else { return Ok(false) };
        let template = store.lookup(&reference.key()).await.found();
        let Some(template) = template.filter(|it| it.uid() != reference.uid && !it.is_deleting()) else {
            return Ok(false);
        };
        let mut owners = binding.metadata.owner_references.clone();
        owners.push(OwnerReference::controller(template.gvk(), template.name(), template.uid()));
        let resource = json!({"uid": template.uid(), "resourceVersion": template.resource_version()});
        let patch = json!({"metadata": {"ownerReferences": owners}, "spec": {"resource": resource}});
        self.cx.hub.merge_patch(stored, patch).await?;
        Ok(true)
    }
}
