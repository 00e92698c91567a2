//! The objects of one controller's job, and what the job costs.

use std::time::Instant;

use flotilla_e2e::{
    ApiServer, Kind, Result, World,
    kinds::DEPLOYMENT,
    objects::{self, With, object},
    until, until_eq,
};
use serde_json::Value;

use crate::{MEMBERS, cpu_seconds, timing::each};

pub(crate) const LONG_AGO: &str = "2020-01-01T00:00:00Z";

/// A name, and what sets the load up and measures it.
pub(crate) type Job = (&'static str, fn(&Load<'_>) -> Result<()>);

/// `count` objects of each kind for the job `name`. The empty namespace means cluster scope.
pub(crate) struct Load<'a> {
    pub(crate) world: &'a World,
    pub(crate) name: &'static str,
    pub(crate) ns: &'static str,
    pub(crate) count: usize,
}

impl Load<'_> {
    pub(crate) fn each(&self, action: impl Fn(&str) -> Result<()> + Sync) -> Result<()> {
        each(self.count, |number| action(&format!("app{number}")))
    }

    pub(crate) fn create(&self, kind: Kind, rest: impl Fn(&str) -> Value + Sync) -> Result<()> {
        self.each(|name| self.world.hub.create(&object(kind, self.ns, name).with(rest(name))).map(drop))
    }

    pub(crate) fn until(&self, server: &ApiServer, kind: Kind, pointer: &str, wanted: Value) -> Result<()> {
        self.each(|name| until_eq(pointer, || server.field(kind, self.ns, name, pointer), wanted.clone()))
    }

    pub(crate) fn until_all_on(&self, member: &ApiServer, kind: Kind) -> Result<()> {
        self.each(|name| until(kind.name, || member.has(kind, self.ns, name)))
    }

    pub(crate) fn send(&self, kind: Kind, clusters: &[&str], spec: Value) -> Result<()> {
        let policy = objects::policy(self.ns, &kind.name.to_lowercase(), &[kind.all()], clusters);
        self.world.hub.create(&policy.with_spec(spec)).map(drop)
    }

    /// Deployments of two replicas that are ready on the first `members` members.
    pub(crate) fn deploy(&self, members: usize, policy: Value) -> Result<()> {
        self.send(DEPLOYMENT, &MEMBERS, policy)?;
        self.create(DEPLOYMENT, |name| objects::deployment(self.ns, name, 2))?;
        self.world.members.iter().take(members).try_for_each(|member| self.report_ready(member))
    }

    pub(crate) fn report_ready(&self, member: &ApiServer) -> Result<()> {
        self.each(|name| member.report_ready(DEPLOYMENT, self.ns, name))
    }

    /// Prints what `work` costs, from a quiet manager to a quiet manager.
    pub(crate) fn measure(&self, work: impl FnOnce() -> Result<()>) -> Result<()> {
        self.world.settle()?;
        let (mark, cpu, started) = (self.world.mark(), cpu_seconds(self.world)?, Instant::now());
        work()?;
        let took = started.elapsed();
        self.world.settle()?;
        let (cpu, writes) = (cpu_seconds(self.world)? - cpu, mark.writes()?.len());
        println!("{}, {}: {took:.1?}, {cpu:.2} s of CPU, {writes} writes", self.name, self.count);
        Ok(())
    }
}
