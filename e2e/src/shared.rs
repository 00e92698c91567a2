//! One set of servers for all tests of a binary.

use std::{
    sync::{
        OnceLock,
        atomic::{AtomicUsize, Ordering},
    },
    thread,
};

use anyhow::{Context, Result, anyhow};
use parking_lot::RwLock;

use crate::{
    ApiServer, Signal, Site, World,
    kinds::{CLUSTER, NAMESPACE},
    objects::object,
};

/// Servers that tests can share.
pub trait Fixture {
    /// The server on which each test gets a namespace.
    fn main_server(&self) -> &ApiServer;

    /// Fails if something has died that should be running.
    fn check(&self) -> Result<()> {
        Ok(())
    }

    /// Undoes what an exclusive test may have stopped, frozen or started with other flags.
    fn restore(&self) -> Result<()>;
}

impl Fixture for ApiServer {
    fn main_server(&self) -> &ApiServer {
        self
    }

    fn restore(&self) -> Result<()> {
        self.resume()
    }
}

impl Fixture for World {
    fn main_server(&self) -> &ApiServer {
        &self.hub
    }

    fn check(&self) -> Result<()> {
        self.programs().try_for_each(|it| it.process().map_or(Ok(()), |process| process.ensure_running()))
    }

    fn restore(&self) -> Result<()> {
        self.servers().try_for_each(ApiServer::resume)?;
        self.collector.signal(Signal::CONT)?;
        let Ok(manager) = self.manager.process() else { return Ok(()) };
        manager.signal(Signal::CONT)?;
        if !self.manager.runs_as_configured() {
            self.manager.restart(&[])?;
        }
        if let Some(agent) = self.agent.as_ref().filter(|agent| !agent.runs_as_configured()) {
            agent.restart(&[])?;
        }
        for member in &self.members {
            if self.hub.has(CLUSTER, "", member.name())? {
                self.wait_schedulable(member.name())?;
            }
        }
        Ok(())
    }
}

/// A [`World`] or an [`ApiServer`] in a `static`, started by the first test that needs it.
///
/// Each test gets a new namespace, whose name also serves to keep its cluster-scoped objects apart.
/// When a test fails, the logs are kept and named.
pub struct Shared<F> {
    start: fn() -> Result<F>,
    fixture: OnceLock<Result<F>>,
    turns: RwLock<()>,
    tests: AtomicUsize,
}

impl<F: Fixture> Shared<F> {
    /// `start` runs at most once.
    pub const fn new(start: fn() -> Result<F>) -> Self {
        Self { start, fixture: OnceLock::new(), turns: RwLock::new(()), tests: AtomicUsize::new(0) }
    }

    /// Runs a test beside others.
    pub fn test(&self, test: impl FnOnce(&F, &str) -> Result<()>) -> Result<()> {
        let _turn = self.turns.read();
        self.run(|fixture, namespace| {
            let outcome = test(fixture, namespace);
            fixture.check().and(outcome)
        })
    }

    /// Runs a test alone, so that it may stop, freeze and restart things, or count all requests.
    /// However it ends, the servers and the manager are then brought back.
    pub fn exclusive(&self, test: impl FnOnce(&F, &str) -> Result<()>) -> Result<()> {
        let _turn = self.turns.write();
        self.run(|fixture, namespace| {
            let _restore = Restore(fixture);
            test(fixture, namespace)
        })
    }

    fn run(&self, test: impl FnOnce(&F, &str) -> Result<()>) -> Result<()> {
        let fixture = self.fixture.get_or_init(self.start).as_ref();
        let fixture = fixture.map_err(|error| anyhow!("the servers did not start: {error:#}"))?;
        let server = fixture.main_server();
        let _keep = KeepLogsOnPanic(server.site());
        let namespace = format!("test{}", self.tests.fetch_add(1, Ordering::Relaxed));
        let outcome = server.create(&object(NAMESPACE, "", &namespace)).and_then(|_| test(fixture, &namespace));
        outcome.with_context(|| format!("failed in namespace {namespace}; {}", server.site().keep_logs()))
    }
}

struct Restore<'a, F: Fixture>(&'a F);

impl<F: Fixture> Drop for Restore<'_, F> {
    fn drop(&mut self) {
        if let Err(error) = self.0.restore() {
            eprintln!("cannot restore the servers for the next test: {error:#}");
        }
    }
}

struct KeepLogsOnPanic<'a>(&'a Site);

impl Drop for KeepLogsOnPanic<'_> {
    fn drop(&mut self) {
        if thread::panicking() {
            eprintln!("{}", self.0.keep_logs());
        }
    }
}
