//! Runs the real controllers against a live hub while holding back every write.

use std::{collections::BTreeSet, time::Duration};

use anyhow::{Result, bail, ensure};
use flotilla_informer::{BlindSpot, Difference, Fence, Members, Object, RateLimit, Rehearsal};
use flotilla_runtime::{Context, Settings};
use serde_json::Value;
use tokio::{
    task::JoinSet,
    time::{Instant, sleep},
};

use super::{controllers, preflight, selection::Selection};

/// Longer than any pause that a controller makes on the way from a template to its status.
const QUIET: Duration = Duration::from_secs(3);
const POLL: Duration = Duration::from_millis(50);
/// A hub that changes all the time never lets the controllers rest.
const PATIENCE: Duration = Duration::from_secs(120);

/// Controllers whose writes are only pretended. They stop when this is dropped.
pub(crate) struct Stage {
    /// Its hub shows pretended objects, and what is written to it is pretended too.
    pub(crate) cx: Context,
    rehearsal: Rehearsal,
    controllers: JoinSet<Result<()>>,
}

/// Who gives a new policy its defaults and permanent id on a Karmada hub.
#[derive(Clone, Copy, PartialEq, Eq)]
pub(crate) enum Webhook {
    /// Karmada's webhook has, as every policy is a real one.
    Real,
    /// The controllers do, as on a standalone hub: no webhook sees a pretended policy.
    Imitated,
}

/// What the controllers would have written.
pub(crate) struct Settled {
    pub(crate) differences: Vec<Difference>,
    blind_spots: BTreeSet<BlindSpot>,
    /// False if they were still busy when patience ran out.
    at_rest: bool,
}

impl Settled {
    /// Fails unless the controllers saw all of the hub that they need, and finished their work on it.
    pub(crate) fn ensure_complete(&self) -> Result<()> {
        if let Some(BlindSpot { gvk, cause, .. }) = self.blind_spots.iter().find(|spot| spot.member.is_none()) {
            bail!("cannot tell what would change, as the hub's {} objects cannot be listed: {cause}", gvk.kind());
        }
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

impl Stage {
    pub(crate) async fn start(
        config: kube::Config,
        (hub_limit, member_limit): (RateLimit, RateLimit),
        settings: Settings,
        mut chosen: Selection,
        webhook: Webhook,
    ) -> Result<Self> {
        // A message to an agent cannot be pretended.
        chosen.broker = None;
        let rehearsal = Rehearsal::default();
        let fence = Fence::rehearsing(&rehearsal);
        let (hub, standalone) = preflight::connect(config, hub_limit, fence.clone(), Duration::ZERO).await?;
        let standalone = standalone || webhook == Webhook::Imitated;
        let cx = Context::new(hub.clone(), Members::new(&hub, member_limit, fence), settings, standalone);
        let (mut controllers, their_cx) = (JoinSet::new(), cx.clone());
        controllers.spawn(async move { controllers::run(&their_cx, &chosen).await });
        Ok(Self { cx, rehearsal, controllers })
    }

    /// Waits until the controllers rest, and returns what they would have changed since the last call.
    pub(crate) async fn settle(&mut self) -> Result<Settled> {
        let deadline = Instant::now() + PATIENCE;
        loop {
            sleep(POLL).await;
            if let Some(ended) = self.controllers.try_join_next() {
                ended??;
                bail!("the controllers stopped");
            }
            let at_rest = self.rehearsal.quiet_for().min(self.cx.without_backlog_for()) >= QUIET;
            if at_rest || Instant::now() > deadline {
                let (differences, blind_spots) = (self.rehearsal.take_differences(), self.rehearsal.blind_spots());
                return Ok(Settled { differences, blind_spots, at_rest });
            }
        }
    }
}

/// The text of a pretended Event, if it is a Warning.
pub(crate) fn warning(event: &Object) -> Result<Option<String>> {
    let event = event.to_value()?;
    let [severity, kind, name, message] = ["/type", "/involvedObject/kind", "/involvedObject/name", "/message"]
        .map(|pointer| event.pointer(pointer).and_then(Value::as_str).unwrap_or_default());
    Ok((severity == "Warning").then(|| format!("{kind} {name}: {}", message.replace('\n', " "))))
}
