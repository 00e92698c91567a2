//! Object metadata.

use std::collections::BTreeMap;

use crate::{Gvk, ObjectKey, Time, keys, wire::wire_structs};

/// Labels, annotations and the like, sorted by key as Go writes maps.
pub type StringMap = BTreeMap<String, String>;

wire_structs! {
    /// The part of an object's metadata that controllers read and write.
    pub struct ObjectMeta {
        /// Unique within the kind and namespace.
        optional name: String,
        /// Empty for a cluster-scoped object.
        optional namespace: String,
        /// Tells this object from earlier and later ones of the same name.
        optional uid: String,
        /// Changes on every write.
        optional resource_version: String,
        /// Rises when the desired state changes.
        optional generation: i64,
        /// When the object was created.
        optional creation_timestamp: Option<Time>,
        /// Set while deletion waits for finalizers.
        optional deletion_timestamp: Option<Time>,
        /// Values that selectors can match.
        optional labels: StringMap,
        /// Values that selectors cannot match.
        optional annotations: StringMap,
        /// The objects whose deletion collects this one.
        optional owner_references: Vec<OwnerReference>,
        /// The controllers that must finish before the object goes.
        optional finalizers: Vec<String>,
    }

    /// Names an object whose deletion collects the holder of the reference.
    pub struct OwnerReference {
        /// The owner's group and version.
        required api_version: String,
        /// The owner's kind.
        required kind: String,
        /// The owner's name.
        required name: String,
        /// The owner's UID.
        required uid: String,
        /// Whether this is the one managing owner.
        optional controller: Option<bool>,
        /// Whether foreground deletion of the owner waits for the holder.
        optional block_owner_deletion: Option<bool>,
    }
}

impl OwnerReference {
    /// The reference to the one managing owner, whose foreground deletion waits for the holder.
    pub fn controller(gvk: &Gvk, name: &str, uid: &str) -> Self {
        Self {
            api_version: gvk.api_version().into(),
            kind: gvk.kind().into(),
            name: name.into(),
            uid: uid.into(),
            controller: Some(true),
            block_owner_deletion: Some(true),
        }
    }
}

impl ObjectMeta {
    /// The object's namespace and name.
    pub fn key(&self) -> ObjectKey {
        ObjectKey::new(&self.namespace, &self.name)
    }

    /// The value of one label.
    pub fn label(&self, key: &str) -> Option<&str> {
        self.labels.get(key).map(String::as_str)
    }

    /// The value of one annotation.
    pub fn annotation(&self, key: &str) -> Option<&str> {
        self.annotations.get(key).map(String::as_str)
    }

    /// Whether deletion has begun.
    pub fn is_deleting(&self) -> bool {
        self.deletion_timestamp.is_some()
    }

    /// The propagation policy that has claimed the object. A ClusterPropagationPolicy has no namespace.
    pub fn claiming_policy(&self) -> Option<ObjectKey> {
        let namespaced = self.annotation(keys::POLICY_NAMESPACE).zip(self.annotation(keys::POLICY_NAME));
        let (namespace, name) = namespaced.or(self.annotation(keys::CLUSTER_POLICY_NAME).map(|name| ("", name)))?;
        Some(ObjectKey::new(namespace, name))
    }

    /// The managing owner.
    pub fn controller(&self) -> Option<&OwnerReference> {
        self.owner_references.iter().find(|owner| owner.controller == Some(true))
    }
}
