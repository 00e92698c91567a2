//! Follows one rollout until it has an outcome.

use std::{collections::BTreeSet, time::Duration};

use anyhow::{Context, Result};
use flotilla_api::{ObjectKey, rollout::StagedRollout};
use flotilla_informer::Error;
use flotilla_runtime::Settings;
use tokio::time::{Instant, timeout};

use super::{Outcome, RolloutReport, live::Live, unseen::Unseen};
use crate::{HubReader, lists::Lists};

/// The controller cuts a revision after 3 quiet seconds. The rest is for its watches and its write.
pub(super) const QUIET_TIME: Duration = Duration::from_secs(6);

/// For how long a rollout is followed.
pub struct Following {
    /// Whether to wait for a rollout that is under way.
    pub watch: bool,
    /// When to give up.
    pub timeout: Option<Duration>,
}

/// The present state, with no wait for what cannot be checked.
pub(crate) async fn read(lists: &mut Lists, settings: &Settings, rollout: &StagedRollout) -> Result<RolloutReport> {
    let live = Live::read(lists, settings, rollout).await?;
    Ok(RolloutReport::new(rollout, &live, &Unseen::find(rollout, &live)?, true))
}

/// Gives `show` each new report, and returns the outcome of the last.
pub async fn follow(
    hub: &HubReader,
    settings: &Settings,
    key: &ObjectKey,
    following: &Following,
    mut show: impl FnMut(&RolloutReport) -> Result<()>,
) -> Result<Outcome> {
    let mut follower =
        Follower { lists: Lists::watched(hub), settings, key, possible: BTreeSet::new(), quiet_since: Instant::now() };
    let mut last = None::<RolloutReport>;
    let until_ended = async {
        loop {
            let report = match (follower.report().await, &last) {
                (Ok(Some(report)), _) => report,
                (Ok(None), Some(last)) => last.saying(Outcome::Failed, format!("{} is deleted.", last.summary.title())),
                (Ok(None), None) => anyhow::bail!("the rollout {key} is deleted"),
                // A rollout can take hours, and must outlast a restart of the hub's API server.
                (Err(error), Some(last)) if following.watch && may_pass(&error) => {
                    last.saying(Outcome::Pending, format!("Waiting for the hub to answer: {error:#}"))
                }
                (Err(error), _) => return Err(error),
            };
            if last.as_ref() != Some(&report) {
                show(&report)?;
            }
            match last.insert(report).outcome {
                Outcome::Unconfirmed => {}
                Outcome::Pending if following.watch => {}
                outcome => return Ok(outcome),
            }
            follower.lists.changed().await;
        }
    };
    let Some(limit) = following.timeout else { return until_ended.await };
    if let Ok(ended) = timeout(limit, until_ended).await {
        return ended;
    }
    let last = last.with_context(|| format!("timed out after {limit:?}, before the hub had answered"))?;
    show(&last.saying(Outcome::Pending, format!("Timed out after {limit:?}: {}", last.summary.message)))?;
    Ok(Outcome::Pending)
}

struct Follower<'a> {
    lists: Lists,
    settings: &'a Settings,
    key: &'a ObjectKey,
    /// The new objects that may or may not be listed. Each gets the whole quiet time.
    possible: BTreeSet<String>,
    quiet_since: Instant,
}

impl Follower<'_> {
    /// `None` if the rollout is gone.
    async fn report(&mut self) -> Result<Option<RolloutReport>> {
        // Taken before the reads, so that the status is from after the quiet time.
        let now = Instant::now();
        let gvk = StagedRollout::gvk(self.key.namespace());
        let Some(rollout) = self.lists.get(&gvk, self.key).await? else { return Ok(None) };
        let rollout = rollout.decode()?;
        let live = Live::read(&mut self.lists, self.settings, &rollout).await?;
        let unseen = Unseen::find(&rollout, &live)?;
        if !unseen.possible.is_subset(&self.possible) {
            self.possible.extend(unseen.possible.iter().cloned());
            self.quiet_since = Instant::now();
        }
        Ok(Some(RolloutReport::new(&rollout, &live, &unseen, now >= self.quiet_since + QUIET_TIME)))
    }
}

impl RolloutReport {
    fn saying(&self, outcome: Outcome, message: String) -> Self {
        let mut report = self.clone();
        (report.outcome, report.summary.message) = (outcome, message);
        report
    }
}

/// A server that is starting can give any error. Only credentials that it rejects will not get better.
fn may_pass(error: &anyhow::Error) -> bool {
    error.downcast_ref::<Error>().is_some_and(|error| error.code() != Some(401))
}
