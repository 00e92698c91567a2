//! The program under test.

use std::{
    collections::BTreeMap,
    env, fs,
    io::{Read, Write},
    net::{Ipv4Addr, TcpStream},
    path::Path,
    process::Command,
    sync::Arc,
    time::Duration,
};

use anyhow::{Context, Result, ensure};
use parking_lot::Mutex;

use crate::{ApiServer, Process, Site, free_port, until};

/// Members' health is judged within seconds.
const USUAL_FLAGS: [&str; 4] = [
    "--leader-elect=false",
    "--cluster-status-update-frequency=1s",
    "--cluster-success-threshold=1s",
    "--cluster-failure-threshold=3s",
];

/// The `flotilla` command: `FLOTILLA_BIN`, or else the one in the target directory that this program is in.
pub fn flotilla() -> Result<Command> {
    if let Some(path) = env::var_os("FLOTILLA_BIN") {
        return Ok(Command::new(path));
    }
    let this = env::current_exe()?;
    let built = this.ancestors().skip(1).take(2).map(|dir| dir.join("flotilla")).find(|path| path.is_file());
    built.map(Command::new).context("no flotilla binary: run `cargo build -p flotilla` or set FLOTILLA_BIN")
}

/// `flotilla manager` on one hub, or a Pull member's agent, across restarts. Flags have the form `--name=value`, and a later one
/// replaces an earlier one of the same name.
pub struct Manager {
    command: &'static str,
    name: String,
    flags: Vec<String>,
    metrics_port: u16,
    health_port: u16,
    /// The last process started, and whether it got flags beyond `flags`.
    current: Mutex<Option<(Arc<Process>, bool)>>,
    site: Arc<Site>,
}

impl Manager {
    /// A manager that is not yet running. It acts as `user`, `manager` or `standby`, and logs to `<user>.log`.
    pub fn new(hub: &ApiServer, user: &str, flags: &[impl AsRef<str>]) -> Result<Self> {
        let flags = ["--controllers=*,scheduler"].into_iter().chain(flags.iter().map(AsRef::as_ref));
        Self::of("manager", user, hub, user, &Vec::from_iter(flags))
    }

    /// An agent for `member` that is not yet running. It acts there as `manager`, and logs to `agent-<member>.log`.
    pub fn agent(member: &ApiServer, hub_kubeconfig: &Path) -> Result<Self> {
        let name = member.name();
        let flags = [&format!("--cluster-name={name}"), &format!("--karmada-kubeconfig={}", hub_kubeconfig.display())];
        Self::of("agent", &format!("agent-{name}"), member, "manager", &[flags[0], flags[1], "--report-secrets=None"])
    }

    fn of(command: &'static str, name: &str, server: &ApiServer, user: &str, flags: &[&str]) -> Result<Self> {
        let (metrics_port, health_port) = (free_port()?, free_port()?);
        let mut all = vec![
            format!("--kubeconfig={}", server.kubeconfig(user)?.display()),
            format!("--metrics-bind-address=127.0.0.1:{metrics_port}"),
            format!("--health-probe-bind-address=127.0.0.1:{health_port}"),
        ];
        all.extend(USUAL_FLAGS.into_iter().chain(flags.iter().copied()).map(str::to_owned));
        let (name, site) = (name.to_owned(), Arc::clone(server.site()));
        Ok(Self { command, name, flags: all, metrics_port, health_port, current: Mutex::default(), site })
    }

    /// Kills it if it runs, starts it with `extra` flags for this run, and waits until it is ready.
    pub fn restart(&self, extra: &[&str]) -> Result<()> {
        let process = self.launch(extra)?;
        until(&format!("the {} to be ready", self.command), || {
            Ok(process.exit_status().is_some() || self.probe("/readyz")? == 200)
        })?;
        process.ensure_running()
    }

    /// Like [`restart`](Self::restart), without the wait.
    pub fn launch(&self, extra: &[&str]) -> Result<Arc<Process>> {
        self.kill()?;
        let flags = self.flags.iter().map(String::as_str).chain(extra.iter().copied());
        let by_name: BTreeMap<_, _> = flags.map(|flag| (flag.split('=').next(), flag)).collect();
        let mut command = flotilla()?;
        command.arg(self.command).args(by_name.values());
        let process = Arc::new(self.site.spawn(&self.name, command)?);
        *self.current.lock() = Some((Arc::clone(&process), !extra.is_empty()));
        Ok(process)
    }

    /// Kills it without warning, if it runs.
    pub fn kill(&self) -> Result<()> {
        self.current.lock().as_ref().map_or(Ok(()), |(process, _)| process.kill())
    }

    /// The last process started, for signals and its exit status.
    pub fn process(&self) -> Result<Arc<Process>> {
        let current = self.current.lock();
        current.as_ref().map(|(process, _)| Arc::clone(process)).context("the manager was never started")
    }

    pub(crate) fn runs_as_configured(&self) -> bool {
        self.current.lock().as_ref().is_some_and(|(process, altered)| !altered && process.exit_status().is_none())
    }

    /// All that it has logged, earlier runs included.
    pub fn log(&self) -> Result<String> {
        Ok(fs::read_to_string(self.site.dir().join(format!("{}.log", self.name)))?)
    }

    /// The HTTP status of `/healthz` or `/readyz`.
    pub fn probe(&self, path: &str) -> Result<u16> {
        Ok(http_get(self.health_port, path)?.0)
    }

    /// The port on 127.0.0.1 that serves `/metrics`.
    pub fn metrics_port(&self) -> u16 {
        self.metrics_port
    }

    /// The text of `/metrics`.
    pub fn metrics(&self) -> Result<String> {
        let (code, text) = http_get(self.metrics_port, "/metrics")?;
        ensure!(code == 200, "/metrics answered {code}");
        Ok(text)
    }

    /// The sum of the series called `name` that have all of `labels`, or `None` if there is no such series.
    pub fn metric(&self, name: &str, labels: &[(&str, &str)]) -> Result<Option<f64>> {
        let is_wanted = |series: &str| {
            series.split('{').next() == Some(name)
                && labels.iter().all(|(label, value)| series.contains(&format!("{label}={value:?}")))
        };
        let text = self.metrics()?;
        let samples = text.lines().filter_map(|line| line.rsplit_once(' ')).filter(|(series, _)| is_wanted(series));
        Ok(samples.filter_map(|(_, value)| value.parse::<f64>().ok()).reduce(|sum, value| sum + value))
    }
}

/// HTTP/1.0 has no chunks: the body is all that follows the headers.
fn http_get(port: u16, path: &str) -> Result<(u16, String)> {
    let mut socket = TcpStream::connect((Ipv4Addr::LOCALHOST, port))?;
    socket.set_read_timeout(Some(Duration::from_secs(20)))?;
    socket.write_all(format!("GET {path} HTTP/1.0\r\nHost: localhost\r\n\r\n").as_bytes())?;
    let mut answer = String::new();
    socket.read_to_string(&mut answer)?;
    let (head, body) = answer.split_once("\r\n\r\n").context("an answer without headers")?;
    Ok((head.split(' ').nth(1).context("an answer without a status")?.parse()?, body.to_owned()))
}
