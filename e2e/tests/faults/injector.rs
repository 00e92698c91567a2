//! The faults, and a world in which the manager and the agent reach every server through a proxy.

use std::fs;

use anyhow::Result;
use fastrand::Rng;
use flotilla_e2e::{AggregatedApi, ApiServer, PULL_MEMBER, World, objects::custom_kind, until};
use tokio::runtime::Runtime;

use crate::{
    desired::GADGET,
    proxy::{Mischief, Proxy},
    tally::Tally,
};

/// Faults that strike together begin in this order, since the first two need the members to be up.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub(crate) enum Fault {
    BreakAggregatedApi,
    CompactEtcd,
    KillManager,
    KillAgent,
    StopMember,
    FreezeMember,
    Proxy(Mischief),
    CutConnections,
}

impl Fault {
    pub(crate) const ALL: [Self; 14] = [
        Self::BreakAggregatedApi,
        Self::KillManager,
        Self::KillManager,
        Self::StopMember,
        Self::FreezeMember,
        Self::CompactEtcd,
        Self::Proxy(Mischief::Throttle),
        Self::Proxy(Mischief::Fail),
        Self::Proxy(Mischief::LoseAnswers),
        Self::Proxy(Mischief::ExpireWatches),
        Self::Proxy(Mischief::FailDiscovery),
        Self::Proxy(Mischief::EmptyDiscovery),
        Self::CutConnections,
        Self::KillAgent,
    ];
}

/// The test itself talks to the servers directly, so that faults hit only the manager and the agent.
pub(crate) struct Injector<'a> {
    pub(crate) world: &'a World,
    pub(crate) tally: Tally,
    /// The hub's, then the members'.
    proxies: Vec<Proxy>,
    aggregated_api: AggregatedApi<'a>,
    kubeconfig_flag: String,
    agent_flags: [String; 2],
    _runtime: Runtime,
}

impl<'a> Injector<'a> {
    /// Starts the proxies and the manager, and joins the members of an idle world.
    pub(crate) fn set_up(world: &'a World) -> Result<Self> {
        let runtime = tokio::runtime::Builder::new_multi_thread().worker_threads(1).enable_all().build()?;
        let tally = Tally::default();
        let proxies = world.servers().map(|server| runtime.block_on(Proxy::start(server, tally.clone())));
        let proxies = proxies.collect::<Result<Vec<_>>>()?;

        let proxied = |flag: &str, server: &ApiServer, proxy: &Proxy, token: &str| {
            let config = fs::read_to_string(server.kubeconfig(token)?)?.replace(server.url(), &proxy.url());
            let file = world.site().write(&format!("proxied-{}-{token}.kubeconfig", server.name()), config)?;
            anyhow::Ok(format!("--{flag}={}", file.display()))
        };
        let kubeconfig_flag = proxied("kubeconfig", &world.hub, &proxies[0], "manager")?;
        let agent_flags = [
            proxied("karmada-kubeconfig", &world.hub, &proxies[0], "agent")?,
            proxied("kubeconfig", &world.members[0], &proxies[1], "manager")?,
        ];

        world.install_everywhere(&custom_kind(GADGET, false))?;
        let aggregated_api = AggregatedApi::register(&world.members[0], "meters.example.io")?;
        world.manager.restart(&[&kubeconfig_flag])?;
        let injector = Self { world, tally, proxies, aggregated_api, kubeconfig_flag, agent_flags, _runtime: runtime };
        injector.join_members().map(|()| injector)
    }

    /// Needs a running manager.
    pub(crate) fn join_members(&self) -> Result<()> {
        let mut members = self.world.members.iter().zip(&self.proxies[1..]);
        members.try_for_each(|(member, proxy)| match self.world.agent.is_some() && member.name() == PULL_MEMBER {
            true => self.world.register_agent(&self.agent_flags()),
            false => self.world.join(member.name(), &proxy.url(), "manager"),
        })
    }

    fn agent_flags(&self) -> [&str; 2] {
        self.agent_flags.each_ref().map(String::as_str)
    }

    /// Begins `faults`, which last until the outage is ended.
    pub(crate) fn strike(&self, faults: &[Fault], dice: &mut Rng) -> Result<Outage<'_>> {
        let mut faults = faults.to_vec();
        faults.sort();
        let (to_stop, to_freeze) = if dice.bool() { (0, 1) } else { (1, 0) };
        for fault in &faults {
            self.tally.count(format!("fault: {fault:?}"));
            match *fault {
                Fault::BreakAggregatedApi => self.aggregated_api.set_broken(true)?,
                Fault::KillManager => self.world.manager.kill()?,
                Fault::KillAgent => self.world.agent.iter().try_for_each(|agent| agent.kill())?,
                Fault::StopMember => self.world.members[to_stop].stop()?,
                Fault::FreezeMember => self.world.members[to_freeze].freeze()?,
                Fault::CompactEtcd => self.world.servers().try_for_each(ApiServer::compact_etcd)?,
                Fault::Proxy(mischief) => self.proxies.iter().for_each(|proxy| proxy.begin(mischief, dice.u64(..))),
                Fault::CutConnections => {}
            }
            // Watches notice a compaction or a 410 only when they start again.
            if matches!(fault, Fault::CutConnections | Fault::CompactEtcd | Fault::Proxy(Mischief::ExpireWatches)) {
                self.proxies.iter().for_each(Proxy::cut);
            }
        }
        Ok(Outage { injector: self, faults })
    }
}

/// Faults that are going on.
pub(crate) struct Outage<'a> {
    injector: &'a Injector<'a>,
    faults: Vec<Fault>,
}

impl Outage<'_> {
    /// Starts a killed manager or agent while the other fault still goes on.
    pub(crate) fn revive_manager(&self) -> Result<()> {
        if self.faults.contains(&Fault::KillManager) {
            self.injector.world.manager.launch(&[&self.injector.kubeconfig_flag])?;
        }
        if let Some(agent) = self.injector.world.agent.as_ref().filter(|_| self.faults.contains(&Fault::KillAgent)) {
            agent.launch(&self.injector.agent_flags())?;
        }
        Ok(())
    }

    /// Mends everything. A manager may give up on a faulty hub as it starts, but never once it runs. An agent never does.
    pub(crate) fn end(self) -> Result<()> {
        let Injector { world, proxies, aggregated_api, .. } = self.injector;
        proxies.iter().for_each(Proxy::behave);
        world.members.iter().try_for_each(|member| member.resume())?;
        if self.faults.contains(&Fault::BreakAggregatedApi) {
            aggregated_api.set_broken(false)?;
        }
        if self.faults.contains(&Fault::KillManager) {
            let manager = world.manager.process()?;
            until("the manager to start or give up", || {
                Ok(manager.exit_status().is_some() || world.manager.probe("/readyz")? == 200)
            })?;
            if manager.exit_status().is_some() {
                self.injector.tally.count("manager: gave up starting on a faulty hub");
                world.manager.restart(&[&self.injector.kubeconfig_flag])?;
            }
        }
        world.programs().try_for_each(|program| program.process()?.ensure_running())
    }
}
