//! The harness's own promises.

use std::{
    env,
    io::{BufRead, BufReader},
    net::TcpStream,
    path::Path,
    process::{Command, Stdio},
};

use anyhow::Context;
use flotilla_e2e::{
    AggregatedApi, ApiServer, Client, Kind, Result, Shared, Site,
    kinds::{CONFIG_MAP, DEPLOYMENT},
    objects, until,
};
use serde_json::json;

static SERVER: Shared<ApiServer> = Shared::new(ApiServer::lone);

#[test]
fn the_audit_log_holds_the_managers_writes_only() -> Result<()> {
    SERVER.test(|server, ns| {
        let mark = server.mark();
        server.create(&objects::config_map(ns, "by-admin", json!({})))?;
        let manager = Client::new(server.url(), server.site().pki(), "manager")?;
        manager.create(&objects::config_map(ns, "by-manager", json!({})))?;
        manager.get(CONFIG_MAP, ns, "by-admin")?;
        until("one write", || Ok(mark.writes_in(ns)?.iter().map(|write| &write.name).eq(["by-manager"])))
    })
}

#[test]
fn a_reported_workload_satisfies_kubectl() -> Result<()> {
    SERVER.test(|server, ns| {
        server.create(&objects::deployment(ns, "web", 3))?;
        server.report_ready(DEPLOYMENT, ns, "web")?;
        server.kubectl(&["rollout", "status", "deployment/web", "--timeout=60s", "-n", ns]).map(drop)
    })
}

#[test]
fn kinds_can_be_added_and_broken() -> Result<()> {
    SERVER.test(|server, ns| {
        let kind = Kind::new("toys.example.io/v1", "Kite");
        server.install(&objects::custom_kind(kind, true))?;
        server.create(&objects::object(kind, ns, "red"))?;

        let api = AggregatedApi::register(server, "meters.example.io")?;
        until("discovery", || Ok(server.call("GET", "/apis/meters.example.io/v1", None).is_ok()))?;
        api.set_broken(true)?;
        until("failing discovery", || Ok(server.call("GET", "/apis/meters.example.io/v1", None).is_err()))
    })
}

/// Runs itself again as the victim, which starts a site and waits to be killed.
#[test]
fn a_killed_test_leaves_nothing_behind() -> Result<()> {
    const ROLE: &str = "FLOTILLA_E2E_VICTIM";
    if env::var_os(ROLE).is_some() {
        let site = Site::start()?;
        eprintln!("{} {}", site.etcd_url(), site.dir().display());
        return Ok(std::io::stdin().read_line(&mut String::new()).map(drop)?);
    }
    let mut victim = Command::new(env::current_exe()?);
    victim.args(["--exact", "a_killed_test_leaves_nothing_behind", "--nocapture"]).env(ROLE, "1");
    let mut victim = victim.stdin(Stdio::piped()).stdout(Stdio::null()).stderr(Stdio::piped()).spawn()?;
    let mut line = String::new();
    BufReader::new(victim.stderr.take().context("no pipe")?).read_line(&mut line)?;
    let (etcd, dir) = line.trim().trim_start_matches("http://").split_once(' ').context("no site")?;
    until("etcd", || Ok(TcpStream::connect(etcd).is_ok()))?;

    victim.kill()?;
    victim.wait()?;
    until("etcd and its directory to go", || Ok(TcpStream::connect(etcd).is_err() && !Path::new(dir).exists()))
}
