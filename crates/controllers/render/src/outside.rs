//! Sets aside Works whose object an OverridePolicy has given another group, kind or namespace.
//!
//! Rendering refuses such an override, but Karmada and earlier releases did not. The member's object may be somebody
//! else's, so it is neither updated nor deleted: its Work is suspended, preserves the object, and belongs to no binding.

use std::sync::Arc;

use flotilla_api::{Gvk, ObjectKey, keys};
use flotilla_informer::Object;
use flotilla_manifest::Bounds;

use crate::{
    caches,
    controller::{Controller, Error, cluster_of},
    manifests::Identity,
    update::update,
    works::{self, Draft},
};

/// Label of a Work that was set aside. Its value is the namespace of the OverridePolicy.
pub(crate) const LEFT_OUTSIDE: &str = "flotilla.io/left-outside-namespace";
const REASON: &str = "LeftOutsideNamespace";

impl Controller {
    /// The Works of the binding `key` that remain after the others are set aside. `binding` is `None` if it is gone.
    pub(crate) async fn works_within_bounds(
        &self,
        key: &ObjectKey,
        binding: Option<&Object>,
        id: &str,
    ) -> Result<Vec<Arc<Object>>, Error> {
        let mut within = Vec::new();
        for work in self.caches.works_of(key, id) {
            match object_out_of_bounds(&work, key, binding) {
                Some(object) => self.set_aside(&work, &object, key, binding).await?,
                None => within.push(work),
            }
        }
        Ok(within)
    }

    async fn set_aside(
        &self,
        work: &Object,
        object: &Identity,
        key: &ObjectKey,
        binding: Option<&Object>,
    ) -> Result<(), Error> {
        let mut draft = Draft::update(work.decode()?);
        draft.set_aside(key.namespace());
        if let Some(edited) = draft.finish() {
            update(&self.cx.hub, work, &edited).await?;
        }
        let message = format!(
            "an OverridePolicy of namespace {} has placed {:?} {:?} in {}, which only a ClusterOverridePolicy may do. \
             The object is no longer updated and will not be deleted. Check it, and delete the Work {}",
            key.namespace(),
            object.gvk.kind(),
            object.key.to_string(),
            cluster_of(work).unwrap_or_default(),
            work.key(),
        );
        for about in binding.into_iter().chain([work]) {
            self.cx.events.warning(about, REASON, &message);
        }
        Ok(())
    }
}

/// The object that `work` holds, if the Work's records show that an OverridePolicy changed its bounds.
pub(crate) fn object_out_of_bounds(work: &Object, key: &ObjectKey, binding: Option<&Object>) -> Option<Identity> {
    work.annotation(keys::APPLIED_OVERRIDES)?;
    let held = works::held_by(work)?;
    let template = match binding.and_then(caches::resource) {
        Some(template) => Bounds::new(&template.gvk(), &template.namespace),
        // A binding's name tells its template's kind, but not its group.
        None if key.name().contains(&format!("-{}", held.gvk.kind().to_lowercase())) => {
            Bounds::new(&held.gvk, key.namespace())
        }
        None => Bounds::new(&Gvk::new(held.gvk.api_version(), ""), key.namespace()),
    };
    let cluster_record = work.annotation(keys::APPLIED_CLUSTER_OVERRIDES);
    (!Bounds::new(&held.gvk, held.key.namespace()).follow_from(&template, cluster_record.as_deref())).then_some(held)
}
