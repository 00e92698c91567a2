//! The agent of a Pull member: registers the member, wins its Lease, and runs the manager's controllers for it alone.

use std::{convert::Infallible, fs, path::Path, time::Duration};

use anyhow::{Context as _, Result, anyhow, ensure};
use flotilla_cert_rotation::CERT_ROTATION;
use flotilla_informer::{Backoff, Client, Error, Fence, Members, RateLimit};
use flotilla_join::{MemberAdmin, cluster_name, register};
use flotilla_runtime::{Context, Election, Leadership};
use kube::config::Kubeconfig;
use tokio::time::sleep;

use super::Flags;
use crate::{
    controllers::AGENT_CONTROLLERS,
    kubeconfig,
    leadership::release,
    manager::{Selection, preflight},
    serving,
};

/// Ending instead would leave the pause to the kubelet, which soon waits for minutes.
const START_BACKOFF: Backoff = Backoff::new(Duration::from_millis(500), Duration::from_secs(10));
const KUBECONFIG_POLL: Duration = Duration::from_secs(2);

pub(super) async fn run(flags: &Flags, ignored: &[&str]) -> Result<()> {
    cluster_name(&flags.cluster_name).map_err(|fault| anyhow!("--cluster-name: {fault}"))?;
    let chosen = Selection::among(AGENT_CONTROLLERS, &flags.pull.controllers, &flags.settings)?;
    if chosen.has(&CERT_ROTATION) {
        check_renewable(flags)?;
    }
    for flag in ignored {
        tracing::warn!("the flag --{flag} has no effect in flotilla");
    }
    let (fence, mut leadership) = (Fence::default(), None);
    // Every step is safe to break off: the next agent works from what the servers hold.
    let result = serving::until_stopped(serve(flags, &chosen, &fence, &mut leadership)).await;
    fence.close();
    tracing::info!("stopping");
    release(leadership).await;
    result
}

/// The renewal of another user's credential would let the agent's own expire.
fn check_renewable(flags: &Flags) -> Result<()> {
    let chosen = flags.pull.karmada_context.as_ref().filter(|context| !context.is_empty());
    let file = flags.pull.karmada_kubeconfig.as_ref().filter(|path| path.is_file());
    if let Some((chosen, Ok(file))) = chosen.zip(file.map(Kubeconfig::read_from)) {
        ensure!(
            file.current_context.as_ref() == Some(chosen),
            "certRotation renews the user of the kubeconfig's current-context; make that --karmada-context {chosen:?}"
        );
    }
    Ok(())
}

async fn serve(flags: &Flags, chosen: &Selection, fence: &Fence, leadership: &mut Option<Leadership>) -> Result<()> {
    let name = &flags.cluster_name;
    let election = flags.pull.election.for_lease(&format!("{}{name}", Election::AGENT_LEASE_PREFIX))?;
    serving::announce_start(&chosen.names());
    let config = kubeconfig::load(flags.kubeconfig.as_deref(), flags.context.as_deref()).await?;
    let member = Client::member(name, &config.clone().into(), flags.pull.member_limit(), fence.clone())
        .context("cannot use the member's kubeconfig; check its server, certificates and credentials")?;
    let endpoints = flags.serving.endpoints().await?;
    let mut file = HubKubeconfig { flags, content: None };
    let (hub, standalone) = start(&mut file, &config, fence).await?;
    hub.act_as_agent_of(name);
    endpoints.set_ready();

    let work = async {
        if let Some(election) = election {
            *leadership = Some(election.win(&hub, fence.clone(), async {}).await);
        }
        let lost = async {
            match leadership {
                Some(leadership) => leadership.keep().await,
                None => std::future::pending().await,
            }
        };
        let cx = Context::new(hub.clone(), Members::only(member), flags.settings.clone(), standalone, &chosen.names());
        tokio::select! {
            result = chosen.run(&cx) => result,
            lost = lost => Err(lost.into()),
        }
    };
    tokio::select! {
        result = work => result,
        never = file.follow(&hub) => match never {},
    }
}

/// Connects to the hub and registers the member, for as long as that takes. Returns the hub, and whether it is standalone.
async fn start(file: &mut HubKubeconfig<'_>, member: &kube::Config, fence: &Fence) -> Result<(Client, bool)> {
    let flags = file.flags;
    let limit = RateLimit { qps: flags.kube_api_qps, burst: flags.kube_api_burst };
    let (mut config, mut said, mut failures) = (file.load().await?, String::new(), 0);
    loop {
        let error = match preflight::connect(config.clone(), limit, fence.clone(), Duration::ZERO).await {
            Err(error) => error,
            Ok(connected) => {
                let registered = async {
                    let member = MemberAdmin::connect(&flags.cluster_name, member.clone(), fence.clone()).await?;
                    register(&connected.0, &member, &flags.pull.registration()).await
                };
                match registered.await {
                    Ok(()) => return Ok(connected),
                    Err(error) if may_pass(&error) => error,
                    Err(error) => return Err(error),
                }
            }
        };
        let error = format!("{error:#}");
        if error != said {
            tracing::warn!(error, "cannot register the member; trying again");
        }
        sleep(START_BACKOFF.delay(failures)).await;
        (said, failures) = (error, failures.saturating_add(1));
        if file.has_changed() {
            config = file.load().await?;
        }
    }
}

/// Whether a request failed for another cause than what it sent. Rights may be granted later.
fn may_pass(error: &anyhow::Error) -> bool {
    let mut requests = error.chain().filter_map(|cause| cause.downcast_ref::<Error>());
    requests.any(|error| !matches!(error, Error::BadRequest(_) | Error::Api { code: 400 | 422, .. }))
}

/// `--karmada-kubeconfig`, and what the file held when it was last loaded.
struct HubKubeconfig<'a> {
    flags: &'a Flags,
    content: Option<Vec<u8>>,
}

impl HubKubeconfig<'_> {
    fn path(&self) -> Option<&Path> {
        self.flags.pull.karmada_kubeconfig.as_deref()
    }

    /// A pipe can be read only once.
    fn read(&self) -> Option<Vec<u8>> {
        let file = fs::File::open(self.path().filter(|path| path.is_file())?);
        file.and_then(flotilla_api::documents::load).ok()
    }

    fn has_changed(&self) -> bool {
        self.read().is_some_and(|content| Some(content) != self.content)
    }

    async fn load(&mut self) -> Result<kube::Config> {
        self.content = self.read();
        let context = self.flags.pull.karmada_context.as_deref().filter(|context| !context.is_empty());
        kubeconfig::load(self.path(), context).await.context("--karmada-kubeconfig")
    }

    /// A standby follows the file too, because the leader's renewal reaches it in no other way.
    async fn follow(&mut self, hub: &Client) -> Infallible {
        loop {
            sleep(KUBECONFIG_POLL).await;
            if self.has_changed() {
                match self.load().await.and_then(|config| Ok(hub.reconnect(&config.into())?)) {
                    Ok(()) => tracing::info!("the hub's kubeconfig has changed, and is in use"),
                    Err(error) => tracing::warn!(error = format!("{error:#}"), "keeping the hub's former kubeconfig"),
                }
            }
        }
    }
}
