//! `config.karmada.io/v1alpha1`: how users teach the control plane about their kinds.

use crate::{Gvk, LabelSelector, wire::wire_structs};

wire_structs! {
    /// Lua scripts that interpret one kind.
    pub struct ResourceInterpreterCustomization {
        object_header,
        /// The kind and its scripts.
        required spec: CustomizationSpec,
    }

    /// A kind and its scripts.
    pub struct CustomizationSpec {
        /// The kind that the scripts interpret.
        required target: CustomizationTarget,
        /// One script for each operation.
        required customizations: Customizations,
    }

    /// Names a kind.
    pub struct CustomizationTarget {
        /// Its group and version.
        required api_version: String,
        /// Its name.
        required kind: String,
    }

    /// One script for each operation.
    pub struct Customizations {
        /// Defines Retain(desired, observed), which keeps what a member changed.
        optional retention: Option<Script>,
        /// Defines GetReplicas(object), which gives the replica count and what one replica needs.
        optional replica_resource: Option<Script>,
        /// Defines GetComponents(object), which lists the parts of a workload with several pod templates.
        optional component_resource: Option<Script>,
        /// Defines ReviseReplica(object, replicas), which sets the replica count.
        optional replica_revision: Option<Script>,
        /// Defines ReflectStatus(object), which picks the status that a member reports.
        optional status_reflection: Option<Script>,
        /// Defines AggregateStatus(object, items), which merges the members' statuses into the template.
        optional status_aggregation: Option<Script>,
        /// Defines InterpretHealth(object), which says whether a member's copy works.
        optional health_interpretation: Option<Script>,
        /// Defines GetDependencies(object), which lists what must travel with the template.
        optional dependency_interpretation: Option<Script>,
    }

    /// A script.
    pub struct Script {
        /// Its Lua 5.1 source.
        required lua_script: String,
    }

    /// HTTPS services that interpret kinds.
    pub struct ResourceInterpreterWebhookConfiguration {
        object_header,
        /// The services.
        required webhooks: Vec<Webhook>,
    }

    /// An HTTPS service that interprets kinds.
    pub struct Webhook {
        /// Unique within the configuration.
        required name: String,
        /// How to reach it.
        required client_config: WebhookClientConfig,
        /// What it answers.
        optional rules: Vec<WebhookRule>,
        /// How long a call may take, from 1 to 30. Defaults to 10.
        optional timeout_seconds: Option<i32>,
        /// The request versions it understands. Must include v1alpha1.
        required interpreter_context_versions: Vec<String>,
    }

    /// How to reach a webhook: by URL or by Service.
    pub struct WebhookClientConfig {
        /// An https URL without user, query or fragment.
        optional url: Option<String>,
        /// A Service.
        optional service: Option<ServiceReference>,
        /// The PEM certificates to trust, in base64. Unset means the system's.
        #[schemars(extend("format" = "byte"))]
        optional ca_bundle: String,
    }

    /// Names the Service of a webhook.
    pub struct ServiceReference {
        /// Its namespace.
        required namespace: String,
        /// Its name.
        required name: String,
        /// The URL path.
        optional path: Option<String>,
        /// The port. Defaults to 443.
        optional port: Option<i32>,
    }

    /// Operations and kinds that a webhook answers. In each list, * alone stands for all.
    pub struct WebhookRule {
        /// The operations, such as InterpretReplica or Retain.
        required operations: Vec<String>,
        /// The API groups. The core group is the empty string.
        required api_groups: Vec<String>,
        /// The versions, without the group.
        required api_versions: Vec<String>,
        /// The kinds.
        required kinds: Vec<String>,
    }

    /// What an interpreter says that a template refers to: one object by name, or several by labels.
    pub struct DependentObjectReference {
        /// Its group and version.
        required api_version: String,
        /// Its kind.
        required kind: String,
        /// Empty for a cluster-scoped object.
        optional namespace: String,
        /// Its name. The label selector is then ignored.
        optional name: String,
        /// The labels of the objects.
        optional label_selector: Option<LabelSelector>,
    }
}

impl ResourceInterpreterCustomization {
    /// The kind.
    pub const GVK: Gvk = Gvk::fixed("config.karmada.io/v1alpha1", "ResourceInterpreterCustomization");
}

impl ResourceInterpreterWebhookConfiguration {
    /// The kind.
    pub const GVK: Gvk = Gvk::fixed("config.karmada.io/v1alpha1", "ResourceInterpreterWebhookConfiguration");
}

impl CustomizationTarget {
    /// The kind named.
    pub fn gvk(&self) -> Gvk {
        Gvk::new(&self.api_version, &self.kind)
    }
}
