//! Services across clusters: ServiceExport, ServiceImport and MultiClusterService.

use serde_json::Value;

use crate::{
    Condition, Gvk, Kind, WithStatus,
    wire::{wire_enums, wire_structs},
};

/// The kind Service.
pub const SERVICE: Gvk = Gvk::fixed("v1", "Service");
/// The kind EndpointSlice.
pub const ENDPOINT_SLICE: Gvk = Gvk::fixed("discovery.k8s.io/v1", "EndpointSlice");

/// The condition that says whether a MultiClusterService has claimed its Service and marked its providers.
pub const SERVICE_APPLIED: &str = "ServiceApplied";
/// The condition that says whether the providers' EndpointSlices were sent to the consumers.
pub const SLICES_DISPATCHED: &str = "EndpointSliceDispatched";
/// The condition that is present while the endpoints of a provider that is not Ready are withdrawn.
pub const ENDPOINTS_WITHDRAWN: &str = "EndpointsWithdrawn";
/// The condition that is present while a listed consumer that is Ready gets no slices.
pub const CONSUMERS_SKIPPED: &str = "ConsumersSkipped";

/// Label: the Service of an EndpointSlice.
pub const SERVICE_NAME: &str = "kubernetes.io/service-name";
/// Label: the controller of an EndpointSlice.
pub const SLICE_MANAGER: &str = "endpointslice.kubernetes.io/managed-by";
/// The [`SLICE_MANAGER`] of slices that were imported for a ServiceExport.
pub const IMPORTER: &str = "endpointslice-controller.karmada.io";
/// The [`SLICE_MANAGER`] of slices that were dispatched for a MultiClusterService.
pub const DISPATCHER: &str = "endpointslice-dispatch-controller.karmada.io";
/// Annotation: `true` on an imported or dispatched slice that is empty because its provider is not Ready.
pub const WITHDRAWN: &str = "flotilla.io/withdrawn";
/// Annotation: on a derived Service, the name of its ServiceImport.
pub const DERIVED_FROM: &str = "flotilla.io/derived-from";

wire_structs! {
    /// Offers the endpoints of the Service of the same name, in each cluster that this object is sent to.
    pub struct ServiceExport {
        object_header,
        /// Stored for other controllers.
        #[schemars(extend("type" = "object"))]
        optional spec: Option<Value>,
        /// Stored for other controllers.
        #[schemars(extend("type" = "object"))]
        optional status: Option<Value>,
    }

    /// Makes the exported endpoints of its name reachable through a derived Service.
    pub struct ServiceImport {
        object_header,
        /// The derived Service.
        #[schemars(extend("x-kubernetes-preserve-unknown-fields" = true))]
        required spec: ImportSpec,
        /// Stored for other controllers.
        #[schemars(extend("type" = "object"))]
        optional status: Option<Value>,
    }

    /// What a derived Service is made from.
    pub struct ImportSpec {
        /// Whether the Service has an address of its own.
        #[serde(rename = "type")]
        required type_: ImportType,
        /// The Service's ports. Their names must be those of the exported Service.
        required ports: Vec<ImportPort>,
        /// Has no effect: each member gives the Service an address.
        optional ips: Vec<String>,
    }

    /// One port of a derived Service.
    pub struct ImportPort {
        /// Needed if there are several ports.
        optional name: String,
        /// TCP, UDP or SCTP. The default is TCP.
        optional protocol: String,
        /// A hint for proxies, such as http.
        optional app_protocol: String,
        /// The number on which the Service listens.
        #[schemars(range(min = 1, max = 65535))]
        required port: i32,
    }

    /// Lets the Service of the same name reach its endpoints in other clusters.
    pub struct MultiClusterService {
        object_header,
        /// Who provides the endpoints, and who gets them.
        required spec: MultiClusterSpec,
        /// How that went.
        optional status: MultiClusterStatus,
    }

    /// Who provides a Service's endpoints, and who gets them.
    pub struct MultiClusterSpec {
        /// CrossCluster, or LoadBalancer, which is left to other controllers. It cannot be changed.
        required types: Vec<String>,
        /// The clusters whose endpoints are collected. Empty for all.
        optional provider_clusters: Vec<NamedCluster>,
        /// The clusters that get those endpoints. Empty for all.
        optional consumer_clusters: Vec<NamedCluster>,
        /// The ports of a load balancer. Has no effect on CrossCluster.
        optional ports: Vec<ExposedPort>,
        /// Has no effect.
        optional range: Option<ExposedRange>,
        /// Has no effect; use providerClusters.
        optional service_provision_clusters: Vec<String>,
        /// Has no effect; use consumerClusters.
        optional service_consumption_clusters: Vec<String>,
    }

    /// One cluster.
    pub struct NamedCluster {
        /// Its name.
        required name: String,
    }

    /// One port of a load balancer.
    pub struct ExposedPort {
        /// Its name.
        optional name: String,
        /// Its number.
        #[schemars(range(min = 1, max = 65535))]
        required port: i32,
    }

    /// Some clusters.
    pub struct ExposedRange {
        /// Their names.
        optional cluster_names: Vec<String>,
    }

    /// The state of a MultiClusterService.
    pub struct MultiClusterStatus {
        /// ServiceApplied, EndpointSliceDispatched and EndpointsWithdrawn.
        optional conditions: Vec<Condition>,
        /// Written by the controller of a load balancer.
        #[schemars(extend("type" = "object"))]
        optional load_balancer: Option<Value>,
    }
}

wire_enums! {
    /// Whether a derived Service has an address of its own.
    #[derive(Default)]
    pub enum ImportType {
        /// It has one in each member.
        #[default]
        #[serde(rename = "ClusterSetIP")]
        ClusterSetIp,
        /// Its name resolves to the endpoints.
        Headless,
    }
}

impl ServiceExport {
    /// The kind.
    pub const GVK: Gvk = Gvk::fixed("multicluster.x-k8s.io/v1alpha1", "ServiceExport");
}

impl ServiceImport {
    /// The kind.
    pub const GVK: Gvk = Gvk::fixed("multicluster.x-k8s.io/v1alpha1", "ServiceImport");
}

impl Kind for ServiceImport {
    const GVKS: &'static [Gvk] = &[Self::GVK];
}

impl MultiClusterService {
    /// The kind.
    pub const GVK: Gvk = Gvk::fixed("networking.karmada.io/v1alpha1", "MultiClusterService");
}

impl Kind for MultiClusterService {
    const GVKS: &'static [Gvk] = &[Self::GVK];
}

impl WithStatus for MultiClusterService {
    type Status = MultiClusterStatus;
}

impl MultiClusterSpec {
    /// Whether it is of the one type that flotilla serves.
    pub fn is_cross_cluster(&self) -> bool {
        self.types.iter().any(|type_| type_ == "CrossCluster")
    }

    /// Whether `cluster` is a provider.
    pub fn provides_from(&self, cluster: &str) -> bool {
        covers(&self.provider_clusters, cluster)
    }

    /// Whether `cluster` is a consumer.
    pub fn is_consumed_in(&self, cluster: &str) -> bool {
        covers(&self.consumer_clusters, cluster)
    }

    /// The providers and consumers that are listed by name.
    pub fn named_clusters(&self) -> impl Iterator<Item = &str> {
        self.provider_clusters.iter().chain(&self.consumer_clusters).map(|cluster| cluster.name.as_str())
    }
}

fn covers(clusters: &[NamedCluster], name: &str) -> bool {
    clusters.is_empty() || clusters.iter().any(|cluster| cluster.name == name)
}
