//! What an OverridePolicy must not change: an object's API group, kind and namespace.

use flotilla_api::{Gvk, policy::Overriders};
use serde::Deserialize;
use serde_json::{Value, json};

use super::rule::apply_rule;
use crate::{Dialect, metadata};

const PATHS: [&str; 3] = ["/apiVersion", "/kind", "/metadata/namespace"];

/// An object's API group, kind and namespace.
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct Bounds([String; 3]);

impl Bounds {
    /// The bounds of an object of kind `gvk` in `namespace`, which is empty if the kind is cluster-scoped.
    pub fn new(gvk: &Gvk, namespace: &str) -> Self {
        Self([gvk.group(), gvk.kind(), namespace].map(String::from))
    }

    pub(super) fn of(object: &Value) -> Self {
        Self::new(&Gvk::of(object).unwrap_or(Gvk::fixed("", "")), metadata::key(object).namespace())
    }

    /// The path of the first field in which `other` differs.
    pub(super) fn changed_path(&self, other: &Self) -> Option<&'static str> {
        (0..PATHS.len()).find(|&field| self.0[field] != other.0[field]).map(|field| PATHS[field])
    }

    /// Whether each field is as in `template`, or as a ClusterOverridePolicy has set it.
    ///
    /// `cluster_record` is a Work's annotation of applied ClusterOverridePolicy rules. The record does not keep the
    /// order in which the rules ran, so each overrider is tried alone.
    pub fn follow_from(&self, template: &Self, cluster_record: Option<&str>) -> bool {
        if self == template {
            return true;
        }
        let [group, kind, namespace] = &template.0;
        let api_version = if group.is_empty() { "v1".to_owned() } else { format!("{group}/v1") };
        let bare =
            json!({"apiVersion": api_version, "kind": kind, "metadata": {"namespace": namespace, "name": "any"}});
        let result_of = |overrider: Overriders| {
            let mut object = bare.clone();
            // An overrider that needs a field which `bare` lacks changes no bounds.
            let _ = apply_rule(&mut object, &overrider, Dialect::Flotilla);
            Self::of(&object)
        };
        let permitted: Vec<_> = single_overriders(cluster_record).map(result_of).chain([template.clone()]).collect();
        (0..PATHS.len()).all(|field| permitted.iter().any(|bounds| bounds.0[field] == self.0[field]))
    }
}

/// Each recorded overrider that can write to any path, as a rule of its own.
fn single_overriders(record: Option<&str>) -> impl Iterator<Item = Overriders> {
    #[derive(Deserialize)]
    struct Entry {
        overriders: Overriders,
    }
    let entries: Vec<Entry> = record.and_then(|text| serde_json::from_str(text).ok()).unwrap_or_default();
    entries.into_iter().flat_map(|Entry { overriders }| {
        let patches =
            overriders.plaintext.into_iter().map(|it| Overriders { plaintext: vec![it], ..Default::default() });
        let images = overriders.image_overrider.into_iter();
        patches.chain(images.map(|it| Overriders { image_overrider: vec![it], ..Default::default() }))
    })
}
