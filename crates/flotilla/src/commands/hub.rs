//! How a command finds the hub and reads from it.

use std::{path::PathBuf, time::Duration};

use anyhow::{Context, Result};
use flotilla_api::{Gvk, ObjectKey};
use flotilla_informer::{Client, Fence, ListOptions, RateLimit};
use serde::de::DeserializeOwned;

use crate::{kubeconfig, manager::preflight};

#[derive(clap::Args)]
pub(crate) struct HubFlags {
    /// The hub's kubeconfig; else $KUBECONFIG or ~/.kube/config
    #[arg(long, value_name = "FILE")]
    kubeconfig: Option<PathBuf>,
    /// The kubeconfig's context to use
    #[arg(long, value_name = "NAME")]
    context: Option<String>,
}

#[derive(clap::Args)]
pub(crate) struct NamespaceFlags {
    /// The namespace; else that of the kubeconfig's context
    #[arg(short, long, value_name = "NAME")]
    namespace: Option<String>,
}

impl NamespaceFlags {
    /// As with kubectl, an empty one counts as none.
    pub(super) fn given(&self) -> Option<&str> {
        self.namespace.as_deref().filter(|namespace| !namespace.is_empty())
    }
}

pub(super) struct Hub {
    pub(super) server: Client,
    /// The namespace of the kubeconfig's context.
    namespace: String,
}

impl HubFlags {
    pub(super) async fn config(&self) -> Result<kube::Config> {
        kubeconfig::load(self.kubeconfig.as_deref(), self.context.as_deref()).await
    }

    pub(super) async fn connect(&self) -> Result<Hub> {
        let config = self.config().await?;
        let namespace = config.default_namespace.clone();
        let (server, _) = preflight::connect(config, RateLimit::NONE, Fence::default(), Duration::ZERO).await?;
        Ok(Hub { server, namespace })
    }
}

impl Hub {
    pub(super) fn namespace<'a>(&'a self, flags: &'a NamespaceFlags) -> &'a str {
        flags.given().unwrap_or(&self.namespace)
    }

    pub(super) async fn get<T: DeserializeOwned>(&self, gvk: &Gvk, key: &ObjectKey) -> Result<Option<T>> {
        let found = self.server.get(gvk, key).await.with_context(|| format!("cannot read {} {key}", gvk.kind()))?;
        Ok(found.map(|object| object.decode()).transpose()?)
    }

    pub(super) async fn list<T: DeserializeOwned>(&self, gvk: &Gvk, scope: &ListOptions) -> Result<Vec<T>> {
        let found = self.server.list(gvk, scope).await.with_context(|| format!("cannot list each {}", gvk.kind()))?;
        Ok(found.iter().map(|object| object.decode()).collect::<Result<_, _>>()?)
    }
}
