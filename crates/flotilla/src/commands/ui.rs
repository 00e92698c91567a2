//! `flotilla ui`: serves the console on this machine.

use anyhow::Result;
use flotilla_console::Options;

use super::{
    hub::{HubFlags, ManagerFlags, NamespaceFlags},
    members::MemberFlags,
    output::say,
};
use crate::serving::until_stopped;

#[derive(clap::Args)]
#[command(mut_arg("namespace", |arg| arg.help("List only this namespace's workloads; else all that you may list")))]
pub(crate) struct Flags {
    /// The port on 127.0.0.1; else a free one
    #[arg(long, value_name = "NUMBER")]
    port: Option<u16>,
    /// Let the pages approve, pause and resume rollouts, and release held deletions
    #[arg(long)]
    allow_actions: bool,
    #[command(flatten)]
    hub: HubFlags,
    #[command(flatten)]
    namespace: NamespaceFlags,
    #[command(flatten)]
    manager: ManagerFlags,
    #[command(flatten)]
    members: MemberFlags,
}

pub(crate) async fn run(flags: Flags) -> Result<()> {
    let settings = flags.manager.settings()?;
    let (members, namespace) = flags.members.connect(&flags.hub, &flags.namespace).await?;
    let is_confined = members.hub.is_confined().await || flags.namespace.given().is_some();
    // Later errors reach the browser.
    flotilla_informer::hide_plugin_stderr();
    let options = Options {
        port: flags.port.unwrap_or(0),
        namespace: is_confined.then_some(namespace),
        allow_actions: flags.allow_actions,
        settings,
    };
    let mut preface = "Open this link, which works once:";
    let announce = |link: &str| {
        let preface = std::mem::replace(&mut preface, "That link is used. For another browser:");
        say(format!("{preface} {link}"))
    };
    until_stopped(flotilla_console::serve(members, options, announce)).await
}
