//! How a command reaches members as its user.

use std::{path::PathBuf, time::Duration};

use anyhow::Result;
use flotilla_informer::{Fence, RateLimit};
use flotilla_inspect::{
    HubReader,
    members::{Access, Chosen, MemberReader, Via},
};
use flotilla_runtime::flag;

use super::{
    hub::{HubFlags, NamespaceFlags},
    output::{exit_for_usage, warn},
};
use crate::{kubeconfig, manager::preflight};

/// What a timeout of 0 stands for.
const NO_TIMEOUT: Duration = Duration::from_secs(24 * 60 * 60);

#[derive(clap::Args)]
#[command(next_help_heading = "Reaching members")]
pub(crate) struct MemberFlags {
    /// The kubeconfig whose contexts lead to members; else the hub's
    #[arg(long, value_name = "FILE")]
    member_kubeconfig: Option<PathBuf>,
    /// The context for a member whose context has another name; may be repeated
    #[arg(long, value_name = "CLUSTER=CONTEXT", value_parser = pair)]
    member_context: Vec<(String, String)>,
    /// Take only this way to members; else a context of the member's name, and then Karmada's proxy
    #[arg(long, value_name = "WAY")]
    via: Option<Way>,
    /// How long a member may take to answer; 0 is for ever
    #[arg(long, value_name = "DURATION", default_value = "10s", value_parser = flag::duration)]
    member_timeout: Duration,
}

#[derive(Clone, Copy, clap::ValueEnum)]
enum Way {
    Context,
    Proxy,
}

#[derive(clap::Args)]
pub(crate) struct ClusterFlags {
    /// Only these members, joined by commas; else all
    #[arg(long, visible_alias = "clusters", value_name = "NAME", value_delimiter = ',')]
    pub(super) cluster: Vec<String>,
}

impl MemberFlags {
    pub(super) async fn access(&self, hub: &HubFlags) -> Result<Access> {
        let (hub, beside_hub) = hub.config_with_file().await?;
        Ok(Access {
            hub,
            kubeconfig: self.member_kubeconfig.as_deref().map_or(Ok(beside_hub), kubeconfig::read)?,
            contexts: self.member_context.iter().cloned().collect(),
            via: self.via.map(|way| if let Way::Proxy = way { Via::Proxy } else { Via::Context }),
            timeout: if self.member_timeout.is_zero() { NO_TIMEOUT } else { self.member_timeout },
        })
    }

    /// Also returns the namespace that `namespace` names, or else that of the hub's context.
    pub(super) async fn connect(&self, hub: &HubFlags, namespace: &NamespaceFlags) -> Result<(MemberReader, String)> {
        let access = self.access(hub).await?;
        let namespace = namespace.given().unwrap_or(&access.hub.default_namespace).to_owned();
        let (client, _) =
            preflight::connect(access.hub.clone(), RateLimit::NONE, Fence::default(), Duration::ZERO).await?;
        Ok((MemberReader::new(HubReader { client }, access), namespace))
    }
}

impl ClusterFlags {
    /// Warns if there may be more members.
    pub(super) async fn choose(&self, members: &MemberReader, namespace: &str) -> Result<Chosen> {
        let chosen = members.choose(&self.cluster, namespace).await?;
        anyhow::ensure!(chosen.names().next().is_some(), "the hub has no member; add one with `flotilla join`");
        chosen.note.iter().for_each(|note| warn(note));
        Ok(chosen)
    }
}

/// `TYPE/NAME` or `TYPE NAME`.
pub(super) fn subject(words: &[String]) -> (&str, &str) {
    match words {
        [typed, name] => (typed, name),
        [both] if let Some(parts) = both.split_once('/') => parts,
        _ => exit_for_usage("name an object as TYPE/NAME, such as deployment/web"),
    }
}

/// Types with names, from `TYPE[,TYPE] [NAME...]` or `TYPE/NAME...`. No name stands for all objects.
pub(super) fn types_and_names(words: &[String]) -> Vec<(String, Vec<String>)> {
    let mut found = Vec::<(String, Vec<String>)>::new();
    match words {
        [types, names @ ..] if words.iter().all(|word| !word.contains('/') && !word.is_empty()) => {
            found.extend(types.split(',').map(|typed| (typed.to_owned(), names.to_vec())));
        }
        _ => {
            for word in words {
                let Some((typed, name)) = word.split_once('/').filter(|(_, name)| !name.is_empty()) else {
                    exit_for_usage("name objects either as TYPE NAME... or as TYPE/NAME...")
                };
                match found.iter_mut().find(|(known, _)| known == typed) {
                    Some((_, names)) => names.push(name.to_owned()),
                    None => found.push((typed.to_owned(), vec![name.to_owned()])),
                }
            }
        }
    }
    found
}

fn pair(text: &str) -> Result<(String, String), &'static str> {
    let parts = text.split_once('=').filter(|(cluster, context)| !cluster.is_empty() && !context.is_empty());
    parts.map(|(cluster, context)| (cluster.to_owned(), context.to_owned())).ok_or("write it as CLUSTER=CONTEXT")
}
