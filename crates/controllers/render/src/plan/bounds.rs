//! Whether an OverridePolicy has given a Work's object another group, kind or namespace.

use flotilla_api::{Gvk, ObjectKey, binding::Binding, keys};
use flotilla_hub::Cached;
use flotilla_informer::Object;
use flotilla_manifest::Bounds;

use super::held::{self, ManifestId};

/// The object that `work` holds, if the Work's records show that an OverridePolicy changed its bounds.
pub(crate) fn object_out_of_bounds(
    work: &Object,
    key: &ObjectKey,
    binding: Option<&Cached<Binding>>,
) -> Option<ManifestId> {
    work.annotation(keys::APPLIED_OVERRIDES)?;
    let held = held::held_by(work)?;
    let template = match binding.and_then(Cached::template) {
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
