//! One pass over all manifests of a work.

use std::{
    sync::Arc,
    time::{Duration, Instant},
};

use flotilla_apply::{Attempt, Cause, Error, Run, Target, apply_all};
use flotilla_edge::bundle::Bundle;
use flotilla_informer::{Lookup, Object, State};

use crate::{
    claims::Claim,
    config, feedback,
    plan::{Discovered, Entry, Prepared},
    report::{Finding, Presence},
    state::Agent,
    strategy::Stored,
    work::ManifestWork,
};

/// flotilla's source asks for whole statuses.
const FLOTILLAS_RAW_LIMIT: usize = 256 * 1024;
/// How often an object that cannot be watched is read, if its config asks for a watch.
const FAST_POLL: Duration = Duration::from_secs(1);

/// What a pass found.
pub(crate) struct PassResult<'a> {
    /// With their claims as the pass left them.
    pub entries: Vec<Entry<'a>>,
    /// One for each entry.
    pub findings: Vec<Finding>,
    /// The objects that were written.
    pub written: Vec<Target>,
    /// When to read again the objects whose changes no watch reports.
    pub poll: Option<Duration>,
}

/// What came of one manifest.
struct Step {
    claim: Claim,
    applied: Result<(), String>,
    object: Result<Option<Arc<Object>>, String>,
    kept: String,
    was_written: bool,
    poll: Option<Duration>,
}

/// Asks the member for the resource of each manifest that names an object.
pub(crate) async fn discover(agent: &Agent, bundle: &Bundle) -> Vec<Discovered> {
    let mut discovered = Vec::new();
    for (ordinal, manifest) in bundle.manifests.iter().enumerate() {
        let Some(target) = Target::of(manifest) else { continue };
        let resource = agent.member.resource(&target.gvk).await.map_err(|error| error.to_string());
        discovered.push((ordinal, target, resource));
    }
    discovered
}

impl<'a> PassResult<'a> {
    /// The result if nothing is applied.
    pub(crate) fn untried(entries: Vec<Entry<'a>>) -> Self {
        let finding = |entry: &Entry<'_>| Finding {
            meta: entry.meta.clone(),
            applied: Err(entry.prepared.as_ref().err().map_or("it was not tried", String::as_str).to_owned()),
            presence: Presence::Unknown("the object was not read".into()),
            kept: String::new(),
        };
        Self { findings: entries.iter().map(finding).collect(), entries, written: Vec::new(), poll: None }
    }

    /// Whether a kind is missing that a CRD of this very pass may bring.
    pub(crate) fn awaits_own_crd(&self) -> bool {
        self.written.iter().any(|target| target.is_container() && !target.is_namespace())
            && self.entries.iter().any(|entry| entry.meta.resource.is_empty())
    }
}

/// Applies `entries`, and reads the feedback of their objects.
pub(crate) async fn run<'a>(agent: &'a Agent, work: &'a ManifestWork, entries: Vec<Entry<'a>>) -> PassResult<'a> {
    let steps = apply_all(&entries, |it| config::rank(it.target.gvk.kind()), |it| apply(agent, work, it)).await;
    let limit = if work.is_flotillas() { FLOTILLAS_RAW_LIMIT } else { agent.options.max_json_raw_length };
    let (mut result, mut budget) = (PassResult::untried(entries), feedback::BUDGET);
    for (position, step) in steps {
        let (Some(step), Ok(prepared)) = (step, &mut result.entries[position].prepared) else { continue };
        let (finding, rules) = (&mut result.findings[position], prepared.config.feedback);
        finding.applied = step.applied;
        finding.kept = if work.is_flotillas() { step.kept } else { String::new() };
        finding.presence = match step.object {
            Err(error) => Presence::Unknown(error),
            Ok(None) => Presence::Absent,
            Ok(Some(_)) if rules.is_empty() => Presence::Present(None),
            Ok(Some(object)) => match object.to_value() {
                Ok(value) => Presence::Present(Some(feedback::read(rules, object.gvk(), &value, limit, &mut budget))),
                Err(error) => Presence::Unknown(error.to_string()),
            },
        };
        prepared.claim = step.claim;
        result.written.extend(step.was_written.then(|| prepared.target.clone()));
        result.poll = result.poll.into_iter().chain(step.poll).min();
    }
    result
}

async fn apply(agent: &Agent, work: &ManifestWork, entry: &Entry<'_>) -> Option<Step> {
    let prepared = entry.prepared.as_ref().ok()?;
    let (cached, interval) = (cached(agent, prepared).await, agent.options.status_sync_interval);
    let poll =
        matches!(cached, Lookup::Unknown).then_some(if prepared.config.is_watched { FAST_POLL } else { interval });
    let rival = agent.claims.lock().rival_of(work.id(), &prepared.claim);
    let result = match rival {
        Some(id) => Err(prepared.error(Cause::Refused(format!("work {id:?} has a newer manifest for it")))),
        None => prepared.follow_strategy(agent, cached.clone()).await,
    };

    let claim = prepared.claim.clone();
    let step = |claim, applied, object| Step { claim, applied, object, kept: String::new(), was_written: false, poll };
    let poll_within = |period| poll.into_iter().chain([period]).min();
    let as_before = |error: &Error| if prepared.claim.applied { Ok(()) } else { Err(error.to_string()) };
    let (claim, kept, error) = match Attempt::new(result, claim.finished.is_some()) {
        Attempt::Applied(Stored { object, was_written, receipt, kept, incomplete: None }) => {
            let claim = claim.with_run(object.as_ref().map(Run::of).unwrap_or_default());
            let claim = Claim { applied: true, receipt: receipt.or(claim.receipt), ..claim };
            return Some(Step { kept, was_written, ..step(claim, Ok(()), Ok(object)) });
        }
        Attempt::Finished => {
            let object = claim.last_state(&prepared.manifest);
            return Some(step(Claim { applied: true, ..claim }, Ok(()), Ok(object)));
        }
        Attempt::Unread(error) => {
            return Some(Step {
                poll: poll_within(interval),
                ..step(claim, as_before(&error), Err(error.to_string()))
            });
        }
        Attempt::Missing(error) => {
            let claim = Claim { run: claim.run.missing(Instant::now()), ..claim };
            return Some(Step { poll: poll_within(FAST_POLL), ..step(claim, as_before(&error), Ok(None)) });
        }
        Attempt::Applied(Stored { receipt, kept, incomplete: Some(error), .. }) => {
            (Claim { receipt, ..claim }, kept, error)
        }
        Attempt::Failed(error) => (claim, String::new(), error),
    };
    let object = prepared.live(agent, cached).await.map_err(|error| error.to_string());
    let object = object.map(|object| object.filter(|it| !work.is_flotillas() || claim.ownership.is_on(it)));
    Some(Step { kept, ..step(Claim { applied: false, ..claim }, Err(error.to_string()), object) })
}

/// What the watch knows, if it covers the object and is current. If not, the object is polled.
async fn cached(agent: &Agent, prepared: &Prepared<'_>) -> Lookup {
    if let Some(store) = agent.kinds.store(&prepared.target.gvk).filter(|_| prepared.is_claimed()) {
        store.settled().await;
        if matches!(store.state(), State::Synced) {
            return store.get(&prepared.target.key);
        }
    }
    Lookup::Unknown
}
