//! The Kubernetes kinds that these controllers watch.

use flotilla_api::Gvk;

pub(crate) const LEASE: Gvk = Gvk::fixed("coordination.k8s.io/v1", "Lease");
pub(crate) const NAMESPACE: Gvk = Gvk::fixed("v1", "Namespace");
