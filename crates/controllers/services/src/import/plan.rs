//! The hub's EndpointSlice for a collected one.

use std::{collections::BTreeSet, sync::Arc};

use flotilla_api::{
    ObjectKey, keys, names,
    services::{IMPORTER, WITHDRAWN},
};
use flotilla_informer::Object;
use flotilla_manifest::metadata::{ANNOTATIONS, LABELS};
use flotilla_runtime::{Error, Result};
use serde_json::Value;

use crate::{reach::Source, slice::Slice};

pub(super) fn imported(service: &ObjectKey, source: &Source) -> Slice {
    source.slice.copy_for(service, &format!("imported-{}", source.provider), IMPORTER)
}

/// The providers whose slices in `imported` are withdrawn.
pub(super) fn withdrawn_in(imported: &[Arc<Object>]) -> BTreeSet<String> {
    let withdrawn = imported.iter().filter(|slice| slice.annotation(WITHDRAWN).is_some());
    withdrawn.filter_map(|slice| Some(names::cluster_of(&slice.annotation(keys::WORK_NAMESPACE)?)?.into())).collect()
}

/// The EndpointSlice to write, or `None` if `stored` is right.
pub(super) fn object(source: &Source, slice: &Slice, stored: Option<Value>) -> Result<Option<Value>> {
    // The slice `b-c` of the cluster `a` and the slice `c` of `a-b` want one name.
    let holder = stored.as_ref().and_then(|it| names::cluster_of(ANNOTATIONS.get(it, keys::WORK_NAMESPACE)?));
    if let Some(holder) = holder.filter(|holder| *holder != source.provider) {
        return Err(Error::new(format!("its name is taken by a slice of the cluster {holder}")));
    }
    let mut wanted = stored.clone().unwrap_or_else(|| slice.manifest());
    if Slice::of(&wanted).as_ref() != Some(slice) {
        slice.write_to(&mut wanted);
    }
    if let Some(id) = source.work.label(keys::WORK_ID) {
        LABELS.set(&mut wanted, keys::WORK_ID, id);
    }
    ANNOTATIONS.set(&mut wanted, keys::WORK_NAMESPACE, source.work.namespace());
    ANNOTATIONS.set(&mut wanted, keys::WORK_NAME, source.work.name());
    Ok((stored.as_ref() != Some(&wanted)).then_some(wanted))
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::reach::tests::collected;

    fn planned(provider: &str, slice: Slice, stored: Option<&Value>) -> Result<Option<Value>> {
        let source = Source { provider: provider.into(), work: collected(provider, &slice), slice };
        object(&source, &imported(&ObjectKey::new("team", "derived-web"), &source), stored.cloned())
    }

    #[test]
    fn a_slice_stays_in_its_services_namespace_and_is_not_taken_by_a_namesake() {
        let mut stored = planned("a", Slice::example("b-c", "10.0.0.1"), None).unwrap().unwrap();
        assert_eq!(Slice::of(&stored).unwrap().key, ObjectKey::new("team", "imported-a-b-c"));
        LABELS.set(&mut stored, "users", "own");
        assert_eq!(planned("a", Slice::example("b-c", "10.0.0.1"), Some(&stored)).unwrap(), None);
        let changed = planned("a", Slice::example("b-c", "10.0.0.2"), Some(&stored)).unwrap().unwrap();
        assert_eq!(LABELS.get(&changed, "users"), Some("own"));
        assert!(planned("a-b", Slice::example("c", "10.0.0.3"), Some(&stored)).is_err());
    }
}
