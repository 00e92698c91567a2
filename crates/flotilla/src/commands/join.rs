//! `flotilla join`: gives the hub an account on a member, and registers the member as a Cluster. Safe to repeat.

mod description;
mod edge;
mod member;
mod pull;

use std::time::Duration;

use anyhow::{Context, Result};
use flotilla_join::join_push;
pub(super) use flotilla_join::{MemberAdmin, cluster_name};
use flotilla_runtime::flag;
use http::uri::{Authority, Scheme, Uri};
use serde_json::json;

pub(super) use self::member::MemberFlags;
use super::{hub::HubFlags, output::say};

#[derive(clap::Args)]
pub(crate) struct Flags {
    /// The name that the member gets on the hub
    #[arg(value_parser = cluster_name)]
    name: String,
    #[command(flatten)]
    member: MemberFlags,
    /// The member's address as the manager reaches it, if that is not the one in its kubeconfig
    #[arg(long, value_name = "URL", value_parser = address)]
    cluster_endpoint: Option<String>,
    /// How long each of the hub's tokens for the member lasts, or 0 for ever. On a standalone hub the default is 2160h
    #[arg(long, value_name = "DURATION", value_parser = flag::duration, conflicts_with_all = ["edge", "pull"])]
    token_lifetime: Option<Duration>,
    #[command(flatten)]
    description: description::DescriptionFlags,
    #[command(flatten)]
    edge: edge::EdgeFlags,
    #[command(flatten)]
    pull: pull::PullFlags,
    #[command(flatten)]
    hub: HubFlags,
}

/// The token must not travel in clear.
fn address(text: &str) -> Result<String, &'static str> {
    let has_sound_port = |url: &Uri| url.port_u16().is_some() || url.authority().map(Authority::as_str) == url.host();
    let url = text.parse::<Uri>().ok().filter(|url| url.scheme() == Some(&Scheme::HTTPS) && has_sound_port(url));
    url.map(|_| text.to_owned()).ok_or("expected a URL such as https://api.example:6443")
}

pub(crate) async fn run(flags: Flags) -> Result<()> {
    let name = &flags.name;
    if flags.edge.edge {
        return edge::run(name, &flags.edge, &flags.description, &flags.hub.connect().await?).await;
    }
    let member = flags.member.connect(name).await?;
    if flags.pull.pull {
        return pull::run(name, &flags.pull, &flags.description, member.as_ref(), &flags.hub).await;
    }
    let member = member.context("name the member with --cluster-kubeconfig or --cluster-context")?;
    let hub = flags.hub.connect().await?;
    let (endpoint, fields) = (flags.cluster_endpoint.as_deref(), flags.description.add_to(json!({})));
    for remark in join_push(&hub.client, &member, endpoint, &fields, flags.token_lifetime).await? {
        say(remark)?;
    }
    say(format!("{name} is joined; `flotilla status` shows when it is ready"))
}

#[test]
fn an_address_is_an_https_url() {
    for good in
        ["https://api.example", "https://10.0.0.1:6443/", "https://[::1]:6443", "https://rancher.example/k8s/c1"]
    {
        assert_eq!(address(good).as_deref(), Ok(good));
    }
    for bad in ["", "https://", "10.0.0.1:6443", "htps://api.example", "http://api.example", "https://a:330111"] {
        assert!(address(bad).is_err(), "{bad}");
    }
}
