//! The flags that name the member which `join` and `unjoin` are about.

use std::path::PathBuf;

use anyhow::Result;
use flotilla_informer::Fence;
use flotilla_join::MemberAdmin;

use crate::kubeconfig;

#[derive(clap::Args)]
pub(crate) struct MemberFlags {
    /// An administrator's kubeconfig for the member
    #[arg(long, value_name = "FILE")]
    cluster_kubeconfig: Option<PathBuf>,
    /// The member's context in that kubeconfig, or else in $KUBECONFIG or ~/.kube/config
    #[arg(long, value_name = "NAME")]
    cluster_context: Option<String>,
}

impl MemberFlags {
    /// `None` if neither flag was given: the default kubeconfig is the hub's.
    pub(crate) async fn connect(&self, name: &str) -> Result<Option<MemberAdmin>> {
        if self.cluster_kubeconfig.is_none() && self.cluster_context.is_none() {
            return Ok(None);
        }
        let config = kubeconfig::load(self.cluster_kubeconfig.as_deref(), self.cluster_context.as_deref()).await?;
        Ok(Some(MemberAdmin::connect(name, config, Fence::default()).await?))
    }
}
