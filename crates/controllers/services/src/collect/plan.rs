//! Which slices are collected, and the Work that reports one.

use flotilla_api::{
    ObjectKey, keys,
    services::{DISPATCHER, IMPORTER},
};
use flotilla_hub::WorkBuilder;
use flotilla_manifest::{
    Dialect,
    metadata::{ANNOTATIONS, LABELS},
};
use serde_json::{Value, json};

use crate::{
    slice::Slice,
    works::{PROVIDER, Purpose},
};

/// A slice that came from another cluster would be passed round for ever.
pub(super) fn is_members_own(slice: &Slice) -> bool {
    ![IMPORTER, DISPATCHER].contains(&slice.manager.as_str())
}

/// The Work to write, or `None` if the stored one is right.
pub(super) fn work(
    mut work: WorkBuilder,
    purpose: Purpose,
    slice: &Slice,
    new_id: impl FnOnce() -> String,
) -> Option<Value> {
    let words = LABELS.get(&work.wanted, keys::COLLECTED_FOR).unwrap_or_default().split('.');
    let mut words = Vec::from_iter(words.filter(|word| !word.is_empty()));
    if !words.contains(&purpose.word()) {
        words.push(purpose.word());
    }
    let words = words.join(".");
    LABELS.set(&mut work.wanted, keys::COLLECTED_FOR, words);
    purpose.label(&mut work.wanted, &ObjectKey::new(slice.key.namespace(), &slice.service));
    // Karmada's manager dispatches over a collected Work of the same name, and then passes that Work over.
    ANNOTATIONS.remove(&mut work.wanted, PROVIDER);

    let mut finalizers = work.wanted["metadata"]["finalizers"].as_array().cloned().unwrap_or_default();
    if !finalizers.contains(&json!(purpose.finalizer())) {
        finalizers.push(json!(purpose.finalizer()));
    }
    work.wanted["metadata"]["finalizers"] = finalizers.into();
    work.set_spec(&["suspendDispatching"], true);
    if work.wanted.pointer(WorkBuilder::MANIFEST).and_then(Slice::of).as_ref() != Some(slice) {
        work.ensure_id(new_id);
        work.set_manifest(slice.manifest(), Dialect::Flotilla, false);
    }
    work.finish()
}

#[cfg(test)]
mod tests {
    use super::*;

    fn planned(stored: Option<&Value>, purpose: Purpose, address: &str) -> Option<Value> {
        let blank = || WorkBuilder::create(&ObjectKey::new("karmada-es-a", "w"));
        let builder = stored.cloned().map_or_else(blank, WorkBuilder::update);
        work(builder, purpose, &Slice::example("s", address), || "id".into())
    }

    #[test]
    fn a_work_is_written_only_when_its_endpoints_change() {
        let mut stored = planned(None, Purpose::Export, "10.0.0.1").unwrap();
        assert_eq!(stored["spec"]["suspendDispatching"], true);
        assert_eq!(stored["metadata"]["finalizers"], json!([keys::IMPORT_FINALIZER]));
        stored["spec"]["workload"]["manifests"][0]["metadata"]["annotations"] = json!({"karmadas": "own"});
        assert_eq!(planned(Some(&stored), Purpose::Export, "10.0.0.1"), None);
        assert!(planned(Some(&stored), Purpose::Export, "10.0.0.2").is_some());
    }

    #[test]
    fn a_shared_work_goes_with_its_last_purpose() {
        let exported = planned(None, Purpose::Export, "10.0.0.1").unwrap();
        let shared = planned(Some(&exported), Purpose::MultiCluster, "10.0.0.1").unwrap();
        assert_eq!(LABELS.get(&shared, keys::COLLECTED_FOR), Some("ServiceExport.MultiClusterService"));
        assert_eq!(planned(Some(&shared), Purpose::Export, "10.0.0.1"), None);
        let left = Purpose::MultiCluster.removed_from(shared).unwrap();
        assert_eq!(left["metadata"]["labels"], exported["metadata"]["labels"]);
        assert_eq!(Purpose::Export.removed_from(left), None);
    }
}
