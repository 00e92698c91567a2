//! `flotilla ui`.

use std::{
    env,
    ffi::OsStr,
    sync::atomic::{AtomicUsize, Ordering},
};

use anyhow::{Context, Result};

use crate::{Process, Site, World, flotilla, until};

/// A running console. Dropping it stops it.
pub struct Console(Process);

impl Console {
    /// Starts one for the administrator of the hub and of every member.
    pub fn as_admin(world: &World, flags: &[&str]) -> Result<Self> {
        let kubeconfigs = world.servers().map(|server| server.kubeconfig("admin")).collect::<Result<Vec<_>>>()?;
        Self::start(world.site(), env::join_paths(kubeconfigs)?, flags)
    }

    /// Starts one with `kubeconfig` as `$KUBECONFIG`, and waits for its link.
    pub fn start(site: &Site, kubeconfig: impl AsRef<OsStr>, flags: &[&str]) -> Result<Self> {
        static STARTED: AtomicUsize = AtomicUsize::new(0);
        let mut command = flotilla()?;
        command.arg("ui").args(flags).env("KUBECONFIG", kubeconfig);
        let console = Self(site.spawn(&format!("console{}", STARTED.fetch_add(1, Ordering::Relaxed)), command)?);
        until("the console's link", || Ok(console.0.exit_status().is_some() || console.link().is_ok()))?;
        console.0.ensure_running().map(|()| console)
    }

    /// The link that it has printed last.
    pub fn link(&self) -> Result<String> {
        let log = self.0.log()?;
        let (whole_lines, _) = log.rsplit_once('\n').unwrap_or_default();
        let link = whole_lines.split_whitespace().rfind(|word| word.contains("/#key="));
        link.map(str::to_owned).context("it has printed no link")
    }

    /// Such as `http://127.0.0.1:40000`.
    pub fn origin(&self) -> Result<String> {
        Ok(self.link()?.split("/#").next().unwrap_or_default().to_owned())
    }
}
