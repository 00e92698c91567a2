//! Turns a template into the manifest for one cluster. Everything here is a pure function of JSON values.
//!
//! ```text
//! template --apply_all_overrides (cluster policies, then namespaced ones)--> overridden --seal--> manifest in a Work
//! ```
//!
//! No error quotes a manifest, which may be a Secret.

pub mod field_changes;
mod json_text;
pub mod metadata;
mod originals;
mod overrides;
mod patch;
mod prune;
mod seal;
mod yaml;

pub use originals::{drop_last_applied, drop_replaced_secret_values};
pub use overrides::{
    AppliedOverrides, AppliedRule, Bounds, OverrideError, apply_all_overrides, apply_overrides, override_selects,
};
pub use prune::prune;
pub use seal::{WorkIdentity, seal, stamp};

/// Whose rules to follow where flotilla's differ from Karmada's.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Dialect {
    /// Built-in kinds are told by group and name, and an image keeps a digest that follows its tag.
    Flotilla,
    /// Kinds are told by name alone, and such a digest is lost. This serves to recognise what Karmada wrote.
    Karmada,
}

impl Dialect {
    /// The name of the built-in kind whose rules apply to `object`.
    fn built_in_kind(self, object: &serde_json::Value) -> Option<&'static str> {
        const KINDS: [(&str, &[&str]); 10] = [
            ("Pod", &[""]),
            ("Secret", &[""]),
            ("Service", &[""]),
            ("ServiceAccount", &[""]),
            ("PersistentVolumeClaim", &[""]),
            ("Job", &["batch"]),
            ("Deployment", &["apps"]),
            ("ReplicaSet", &["apps"]),
            // OpenKruise's kinds of these names extend the built-in ones field by field.
            ("DaemonSet", &["apps", "apps.kruise.io"]),
            ("StatefulSet", &["apps", "apps.kruise.io"]),
        ];
        let gvk = flotilla_api::Gvk::of(object)?;
        let (kind, groups) = KINDS.into_iter().find(|(kind, _)| *kind == gvk.kind())?;
        (self == Self::Karmada || groups.contains(&gvk.group())).then_some(kind)
    }
}
