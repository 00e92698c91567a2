//! Sets aside Works whose object an OverridePolicy has given another group, kind or namespace.
//!
//! Rendering refuses such an override, but Karmada and earlier releases did not. The member's object may be somebody
//! else's, so it is neither updated nor deleted: its Work is suspended, preserves the object, and belongs to no binding.

use std::ops::Deref;

use flotilla_api::{ObjectKey, binding::Binding, work::Work};
use flotilla_hub::Cached;
use flotilla_runtime::Result;

use super::write::update;
use crate::{
    plan::{draft::Draft, held::object_out_of_bounds},
    state::State,
};

const REASON: &str = "LeftOutsideNamespace";

impl State {
    /// The Works of the binding `key` that remain after the others are set aside. `binding` is `None` if it is gone.
    pub(super) async fn works_within_bounds(
        &self,
        key: &ObjectKey,
        binding: Option<&Cached<Binding>>,
    ) -> Result<Vec<Cached<Work>>> {
        let mut within = Vec::new();
        for work in self.works.of_binding(key, binding.and_then(Cached::id).as_deref()) {
            let Some(object) = object_out_of_bounds(&work, key, binding) else {
                within.push(work);
                continue;
            };
            let mut draft = Draft::update(work.decode()?);
            draft.set_aside(key.namespace());
            if let Some(edited) = draft.finish() {
                update(&self.cx.hub, &work, &edited).await?;
            }
            let message = format!(
                "an OverridePolicy of namespace {} has placed {:?} {:?} in {}, which only a ClusterOverridePolicy may \
                 do. The object is no longer updated and will not be deleted. Check it, and delete the Work {}",
                key.namespace(),
                object.gvk.kind(),
                object.key.to_string(),
                work.cluster().unwrap_or_default(),
                work.key(),
            );
            for about in binding.map(Deref::deref).into_iter().chain([&*work]) {
                self.cx.events.warning(about, REASON, &message);
            }
        }
        Ok(within)
    }
}
