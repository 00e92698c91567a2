//! OverridePolicy and ClusterOverridePolicy.

use serde_json::Value;

use super::{ClusterAffinity, ResourceSelector};
use crate::{
    Gvk, Kind, StringMap,
    wire::{wire_enums, wire_structs},
};

wire_structs! {
    /// Changes the copies of templates that some clusters get.
    pub struct OverridePolicy {
        object_header,
        /// What to change, and where.
        required spec: OverrideSpec,
    }

    /// What to change, and where.
    pub struct OverrideSpec {
        /// The templates to change. Without selectors, all of them.
        optional resource_selectors: Vec<ResourceSelector>,
        /// The changes, applied in order.
        optional override_rules: Vec<OverrideRule>,
        /// The clusters of a single rule. Use overrideRules instead.
        optional target_cluster: Option<ClusterAffinity>,
        /// The changes of a single rule. Use overrideRules instead.
        always overriders: Overriders,
    }

    /// Changes for some clusters.
    pub struct OverrideRule {
        /// The clusters. Unset means all of them.
        optional target_cluster: Option<ClusterAffinity>,
        /// The changes.
        required overriders: Overriders,
    }

    /// Changes to a manifest, applied in this order: image, command, args, labels, annotations, field, plaintext.
    pub struct Overriders {
        /// JSON Patch operations.
        optional plaintext: Vec<PlaintextOverrider>,
        /// Changes to container images.
        optional image_overrider: Vec<ImageOverrider>,
        /// Changes to a container's command.
        optional command_overrider: Vec<CommandArgsOverrider>,
        /// Changes to a container's arguments.
        optional args_overrider: Vec<CommandArgsOverrider>,
        /// Changes to the object's labels.
        optional labels_overrider: Vec<LabelAnnotationOverrider>,
        /// Changes to the object's annotations.
        optional annotations_overrider: Vec<LabelAnnotationOverrider>,
        /// Changes inside a string that holds JSON or YAML.
        optional field_overrider: Vec<FieldOverrider>,
    }

    /// One JSON Patch operation on the manifest.
    pub struct PlaintextOverrider {
        /// A JSON pointer to the field.
        required path: String,
        /// What to do there.
        required operator: Operator,
        /// The new value. Not used by remove.
        always value: Value,
    }

    /// Changes one part of an image reference.
    pub struct ImageOverrider {
        /// Where the image is. Unset means every container of a built-in workload.
        optional predicate: Option<ImagePredicate>,
        /// The part to change.
        required component: ImageComponent,
        /// Add appends to the part, replace sets it and remove clears it.
        required operator: Operator,
        /// The text to append or set.
        optional value: String,
    }

    /// Says where an image reference is.
    pub struct ImagePredicate {
        /// A JSON pointer to the string.
        required path: String,
    }

    /// Changes the command or arguments of one container.
    pub struct CommandArgsOverrider {
        /// The container.
        required container_name: String,
        /// Add appends the items. Remove drops every equal item.
        #[schemars(with = "String", extend("enum" = ["add", "remove"]))]
        required operator: Operator,
        /// The items.
        optional value: Vec<String>,
    }

    /// Changes labels or annotations.
    pub struct LabelAnnotationOverrider {
        /// Add sets the keys. Replace and remove touch only keys that exist.
        required operator: Operator,
        /// The keys and their values.
        required value: StringMap,
    }

    /// Changes a JSON or YAML document that is stored in a string.
    pub struct FieldOverrider {
        /// A JSON pointer to the string.
        required field_path: String,
        /// Operations on a JSON document.
        optional json: Vec<FieldOperation>,
        /// Operations on a YAML document.
        optional yaml: Vec<FieldOperation>,
    }

    /// One JSON Patch operation on an embedded document.
    pub struct FieldOperation {
        /// A JSON pointer into the document.
        required sub_path: String,
        /// What to do there.
        required operator: Operator,
        /// The new value. Not used by remove.
        always value: Value,
    }
}

wire_enums! {
    /// What an overrider does.
    #[derive(Default)]
    #[serde(rename_all = "lowercase")]
    pub enum Operator {
        /// Adds a value.
        #[default]
        Add,
        /// Removes a value.
        Remove,
        /// Replaces a value.
        Replace,
    }

    /// A part of an image reference.
    #[derive(Default)]
    pub enum ImageComponent {
        /// The host.
        #[default]
        Registry,
        /// The path between host and tag.
        Repository,
        /// The tag or digest.
        Tag,
    }
}

impl Kind for OverridePolicy {
    const GVKS: &'static [Gvk] = &[Self::GVK, Self::CLUSTER_GVK];
}

impl OverridePolicy {
    /// The namespaced kind.
    pub const GVK: Gvk = Gvk::fixed("policy.karmada.io/v1alpha1", "OverridePolicy");
    /// The cluster-scoped kind.
    pub const CLUSTER_GVK: Gvk = Gvk::fixed("policy.karmada.io/v1alpha1", "ClusterOverridePolicy");

    /// The kind that lives in `namespace`: the cluster-scoped one if it is empty.
    pub fn gvk(namespace: &str) -> Gvk {
        if namespace.is_empty() { Self::CLUSTER_GVK } else { Self::GVK }
    }
}

impl OverrideSpec {
    /// Each rule's clusters and changes, in order. Without `overrideRules` the top-level fields form one rule.
    pub fn rules(&self) -> impl Iterator<Item = (Option<&ClusterAffinity>, &Overriders)> {
        let listed = self.override_rules.iter().map(|rule| (rule.target_cluster.as_ref(), &rule.overriders));
        listed.chain(self.override_rules.is_empty().then_some((self.target_cluster.as_ref(), &self.overriders)))
    }
}
