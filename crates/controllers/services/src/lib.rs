//! Shares the endpoints of Services between members, in two ways.
//!
//! ```text
//! ServiceExport on a member --collect--> collected Work --import--> slice on the hub --\
//! ServiceImport --derived--> Service on the hub ---------------------------------------+--> follow the import
//!
//! MultiClusterService --multi_cluster--> the Service's binding, and a marker Work for each provider
//! marker Work --collect--> collected Work --dispatch--> one Work for each consumer
//! ```
//!
//! A collected Work reports one EndpointSlice of a member, in that member's execution namespace. Neither it nor a
//! marker is ever delivered. Services and EndpointSlices are watched only while something here refers to them.

mod collect;
mod derived;
mod dispatch;
mod import;
mod metrics;
mod multi_cluster;
mod reach;
mod slice;
mod works;

pub use self::{
    collect::{ENDPOINT_SLICE_COLLECT, SERVICE_EXPORT},
    derived::SERVICE_IMPORT,
    dispatch::ENDPOINT_SLICE_DISPATCH,
    import::ENDPOINT_SLICE_IMPORT,
    multi_cluster::MULTI_CLUSTER_SERVICE,
};
