//! How a command finds the hub, and learns how its manager runs.

use std::{path::PathBuf, time::Duration};

use anyhow::{Result, anyhow};
use flotilla_informer::{Fence, RateLimit};
use flotilla_inspect::HubReader;
use flotilla_runtime::Settings;

use crate::{controllers::CONTROLLERS, kubeconfig, manager::preflight};

#[derive(clap::Args)]
pub(crate) struct HubFlags {
    /// The hub's kubeconfig; else $KUBECONFIG or ~/.kube/config
    #[arg(long, value_name = "FILE", global = true)]
    kubeconfig: Option<PathBuf>,
    /// The kubeconfig's context to use
    #[arg(long, value_name = "NAME", global = true)]
    context: Option<String>,
}

#[derive(clap::Args)]
pub(crate) struct NamespaceFlags {
    /// The namespace; else that of the kubeconfig's context
    #[arg(short, long, value_name = "NAME", global = true)]
    namespace: Option<String>,
}

#[derive(clap::Args)]
pub(crate) struct ManagerFlags {
    /// A flag that the manager runs with and that changes the answer, such as --feature-gates=...; may be repeated
    #[arg(long, value_name = "FLAG", allow_hyphen_values = true, global = true)]
    manager_flag: Vec<String>,
}

impl ManagerFlags {
    pub(super) fn settings(&self) -> Result<Settings> {
        Settings::from_flags(CONTROLLERS, self.manager_flag.iter().map(String::as_str))
            .map_err(|error| anyhow!("--manager-flag: {}", error.to_string().lines().next().unwrap_or_default()))
    }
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

    pub(super) async fn config_with_file(&self) -> Result<(kube::Config, kube::config::Kubeconfig)> {
        kubeconfig::load_with_file(self.kubeconfig.as_deref(), self.context.as_deref()).await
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
