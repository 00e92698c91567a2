//! The member that `join` and `unjoin` are about: its name, and an administrator's connection to it.

use std::path::PathBuf;

use anyhow::{Context, Result};
use flotilla_api::{ObjectKey, cluster::Cluster};
use flotilla_informer::{Client, Fence, RateLimit};

use super::objects::NAMESPACE;
use crate::kubeconfig;

const LONGEST_NAME: usize = 48;

#[derive(clap::Args)]
pub(crate) struct MemberFlags {
    /// An administrator's kubeconfig for the member
    #[arg(long, value_name = "FILE")]
    cluster_kubeconfig: Option<PathBuf>,
    /// The member's context in that kubeconfig, or else in $KUBECONFIG or ~/.kube/config
    #[arg(long, value_name = "NAME")]
    cluster_context: Option<String>,
}

/// A member, reached with its administrator's rights.
pub(crate) struct MemberAdmin {
    pub(crate) client: Client,
    pub(super) config: kube::Config,
    /// The UID of its `kube-system`, which tells clusters apart whatever their address.
    pub(crate) id: String,
}

impl MemberAdmin {
    /// Whether `cluster` has this member's id or address.
    pub(crate) fn is(&self, cluster: &Cluster) -> bool {
        let address = self.config.cluster_url.to_string();
        cluster.spec.id == self.id || cluster.spec.api_endpoint.trim_end_matches('/') == address.trim_end_matches('/')
    }
}

impl MemberFlags {
    /// `None` if neither flag was given: the default kubeconfig is the hub's.
    pub(crate) async fn connect(&self, name: &str) -> Result<Option<MemberAdmin>> {
        if self.cluster_kubeconfig.is_none() && self.cluster_context.is_none() {
            return Ok(None);
        }
        let config = kubeconfig::load(self.cluster_kubeconfig.as_deref(), self.cluster_context.as_deref()).await?;
        let client = Client::member(name, &config.clone().into(), RateLimit::NONE, Fence::default())?;
        let id = identity(&client).await.with_context(|| format!("cannot use the member at {}", config.cluster_url))?;
        Ok(Some(MemberAdmin { client, config, id }))
    }
}

pub(crate) fn cluster_name(text: &str) -> Result<String, String> {
    let is_plain = text.chars().all(|c| c.is_ascii_lowercase() || c.is_ascii_digit() || c == '-');
    if !is_plain || !(1..=LONGEST_NAME).contains(&text.len()) || text.starts_with('-') || text.ends_with('-') {
        return Err(format!("expected up to {LONGEST_NAME} lower-case letters, digits and inner dashes"));
    }
    Ok(text.to_owned())
}

pub(super) async fn identity(client: &Client) -> Result<String> {
    let system = client.get(&NAMESPACE, &ObjectKey::global("kube-system")).await?;
    Ok(system.context("it has no namespace kube-system")?.uid().to_owned())
}
