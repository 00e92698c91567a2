//! Uncached reads from the hub, with errors that name what was read.

use std::sync::Arc;

use anyhow::{Context, Result};
use flotilla_api::{Gvk, ObjectKey, binding::Binding, cluster::Cluster, names};
use flotilla_informer::{Client, ListOptions, Object};
use serde::de::DeserializeOwned;

/// Reads the hub with the rights of whoever asks.
#[derive(Clone)]
pub struct HubReader {
    /// The connection to the hub.
    pub client: Client,
}

impl HubReader {
    /// One object, decoded.
    pub async fn get<T: DeserializeOwned>(&self, gvk: &Gvk, key: &ObjectKey) -> Result<Option<T>> {
        Ok(self.get_raw(gvk, key).await?.map(|object| object.decode()).transpose()?)
    }

    /// Every Cluster.
    pub async fn clusters(&self) -> Result<Vec<Cluster>> {
        self.list(&Cluster::GVK, &ListOptions::all()).await
    }

    /// Whether the user is forbidden to list the workloads of all namespaces, as a tenant is.
    pub async fn is_confined(&self) -> bool {
        self.client.list_some(&Binding::GVK, &ListOptions::all(), 1).await.is_err_and(|error| error.is_forbidden())
    }

    /// The binding of `template`, under either of its names. That of an earlier namesake does not count.
    pub(crate) async fn binding_of(&self, template: &Object) -> Result<Option<Binding>> {
        let (gvk, key) = (template.gvk(), template.key());
        for name in [names::binding(gvk, key), names::alternative_binding(gvk, key)] {
            let found =
                self.get::<Binding>(&Binding::gvk(key.namespace()), &ObjectKey::new(key.namespace(), &name)).await?;
            if let Some(binding) = found.filter(|binding| binding.spec.resource.uid == template.uid()) {
                return Ok(Some(binding));
            }
        }
        Ok(None)
    }

    pub(crate) async fn list<T: DeserializeOwned>(&self, gvk: &Gvk, options: &ListOptions) -> Result<Vec<T>> {
        decode_all(&self.list_raw(gvk, options).await?)
    }

    /// The objects that can be decoded, of a kind that the hub need not have.
    pub(crate) async fn list_if_served<T: DeserializeOwned>(&self, gvk: &Gvk, options: &ListOptions) -> Result<Vec<T>> {
        if self.client.discovery().resource(gvk).is_err() {
            return Ok(Vec::new());
        }
        Ok(self.list_raw(gvk, options).await?.iter().filter_map(|object| object.decode().ok()).collect())
    }

    pub(crate) async fn get_raw(&self, gvk: &Gvk, key: &ObjectKey) -> Result<Option<Arc<Object>>> {
        self.client.get(gvk, key).await.with_context(|| format!("cannot read {} {key}", gvk.kind()))
    }

    pub(crate) async fn list_raw(&self, gvk: &Gvk, options: &ListOptions) -> Result<Vec<Arc<Object>>> {
        self.client.list(gvk, options).await.with_context(|| format!("cannot list each {}", gvk.kind()))
    }
}

pub(crate) fn decode_all<T: DeserializeOwned>(objects: &[Arc<Object>]) -> Result<Vec<T>> {
    Ok(objects.iter().map(|object| object.decode()).collect::<Result<_, _>>()?)
}

/// The objects of `namespace`, or of all namespaces if it is empty.
pub(crate) fn within(namespace: &str) -> ListOptions {
    if namespace.is_empty() { ListOptions::all() } else { ListOptions::all().in_namespace(namespace) }
}
