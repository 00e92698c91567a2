//! How a command finds the hub.

use std::{path::PathBuf, time::Duration};

use anyhow::Result;
use flotilla_informer::{Fence, RateLimit};
use flotilla_inspect::HubReader;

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

impl HubFlags {
    pub(super) async fn config(&self) -> Result<kube::Config> {
        kubeconfig::load(self.kubeconfig.as_deref(), self.context.as_deref()).await
    }

    pub(super) async fn connect(&self) -> Result<HubReader> {
        Ok(self.connect_in(&NamespaceFlags { namespace: None }).await?.0)
    }

    /// Also returns the namespace that `flags` name, or else that of the kubeconfig's context.
    pub(super) async fn connect_in(&self, flags: &NamespaceFlags) -> Result<(HubReader, String)> {
        let config = self.config().await?;
        let namespace = flags.given().unwrap_or(&config.default_namespace).to_owned();
        let (client, _) = preflight::connect(config, RateLimit::NONE, Fence::default(), Duration::ZERO).await?;
        Ok((HubReader { client }, namespace))
    }
}
