//! Runs the real controllers against a live hub while holding back every write.

use std::{collections::BTreeSet, time::Duration};

use anyhow::{Result, bail, ensure};
use flotilla_informer::{BlindSpot, Difference, DryRun, Fence, Members, RateLimit};
use flotilla_revisions::Rollouts;
use flotilla_runtime::{Context, Settings};
use tokio::{task::JoinSet, time::timeout};

use super::{preflight, selection::Selection};

/// A hub that changes all the time never lets the controllers rest.
const TIMEOUT: Duration = Duration::from_secs(120);

/// Controllers whose writes are only pretended. They stop when this is dropped.
pub(crate) struct Simulation {
    /// Its hub shows pretended objects, and what is written to it is pretended too.
    pub(crate) cx: Context,
    dry_run: DryRun,
    controllers: JoinSet<Result<()>>,
}

/// What a simulation is to show.
pub(crate) enum Purpose {
    /// What a manager would write now.
    TakeOver,
    /// What pretended objects would lead to in the end, so rollouts hold nothing back. No webhook of Karmada's sees a
    /// pretended policy, so the controllers give it its defaults and permanent id, as on a standalone hub.
    Preview(DryRun),
}

/// What the controllers would have written.
pub(crate) struct Settled {
    pub(crate) differences: Vec<Difference>,
    blind_spots: BTreeSet<BlindSpot>,
    /// False if they were still busy at the timeout.
    at_rest: bool,
}

impl Settled {
    /// Fails unless the controllers saw all of the hub that they need, and finished their work on it.
    pub(crate) fn ensure_complete(&self) -> Result<()> {
        let unlisted = self.blind_spots.iter().filter(|spot| spot.member.is_none());
        let unlisted =
            unlisted.map(|spot| format!("the hub's {} objects cannot be listed: {}", spot.gvk.kind(), spot.cause));
        let unlisted = Vec::from_iter(unlisted).join("; ");
        ensure!(unlisted.is_empty(), "cannot tell what would change, as {unlisted}");
        ensure!(self.at_rest, "cannot tell all that would change: the hub kept changing, or a server kept us waiting");
        Ok(())
    }

    /// A warning for each kind that a member did not show.
    pub(crate) fn unseen_on_members(&self) -> impl Iterator<Item = String> {
        self.blind_spots.iter().filter_map(|BlindSpot { member, gvk, cause, .. }| {
            Some(format!("{} objects on {} cannot be listed, and are left out: {cause}", gvk.kind(), member.as_ref()?))
        })
    }
}

impl Simulation {
    pub(crate) async fn start(
        config: kube::Config,
        (hub_limit, member_limit): (RateLimit, RateLimit),
        settings: Settings,
        chosen: Selection,
        purpose: Purpose,
    ) -> Result<Self> {
        let (dry_run, is_preview) = match purpose {
            Purpose::TakeOver => (DryRun::default(), false),
            Purpose::Preview(dry_run) => (dry_run, true),
        };
        let fence = Fence::dry_run(&dry_run);
        let (hub, standalone) = preflight::connect(config, hub_limit, fence.clone(), Duration::ZERO).await?;
        let standalone = standalone || is_preview;
        let cx =
            Context::new(hub.clone(), Members::new(&hub, member_limit, fence), settings, standalone, &chosen.names());
        if is_preview {
            Rollouts::disregard(&cx);
        }
        let (mut controllers, their_cx) = (JoinSet::new(), cx.clone());
        controllers.spawn(async move { chosen.run(&their_cx).await });
        Ok(Self { cx, dry_run, controllers })
    }

    /// Waits until the controllers rest, and returns what they would have changed since the last call.
    pub(crate) async fn settle(&mut self) -> Result<Settled> {
        let at_rest = tokio::select! {
            rested = timeout(TIMEOUT, self.cx.at_rest(&self.dry_run)) => rested.is_ok(),
            Some(ended) = self.controllers.join_next() => {
                ended??;
                bail!("the controllers stopped");
            }
        };
        Ok(Settled { differences: self.dry_run.take_differences(), blind_spots: self.dry_run.blind_spots(), at_rest })
    }
}
