//! Checks that no member ever got content that its pin did not allow.
//!
//! A pin reaches a member through a Work, so there are two rules. A Work changes only to what its cluster's pin allows.
//! A member's object changes only to what its Work has held, in the same order.

use std::{
    collections::{BTreeMap, BTreeSet},
    io,
};

use anyhow::{Context, Result, ensure};
use flate2::bufread::GzDecoder;
use flotilla_e2e::{AuditMark, FULLY_AUDITED, Request, Stored, World, rollouts::REVISIONS};
use jiff::{SignedDuration, Timestamp};
use serde_json::Value;

use crate::release::{Content, content};

/// How long a write that was under way when a pin moved may take, with its retries and a frozen hub.
const IN_FLIGHT: SignedDuration = SignedDuration::from_secs(10);
const GZIP_MAGIC: [u8; 3] = [0x1f, 0x8b, 0x08];

/// The hub's history from before the first revision, and the members' audit logs from after it.
pub(crate) struct Pins<'a> {
    world: &'a World,
    first: u64,
    audits: Vec<AuditMark>,
}

/// A position in the hub's history, and the time of that write, rounded down to a second.
#[derive(Clone, Copy, Default)]
struct Moment {
    index: usize,
    time: Timestamp,
}

/// What the hub has said of one cluster, up to some moment.
#[derive(Default)]
struct Cluster {
    /// By rollout: each revision that the cluster was given, as its Secret's name ends.
    pins: BTreeMap<String, Vec<(Moment, String)>>,
    /// By rollout: the last position at which its Deployment was not placed here.
    unplaced_until: BTreeMap<String, usize>,
    /// By the name of their object.
    works: BTreeMap<String, Work>,
}

#[derive(Default)]
struct Work {
    contents: Vec<(Moment, Content)>,
    generation: Value,
    created: usize,
    /// The position of the last write to its spec.
    written: usize,
}

/// What the hub has stored, and what was wrong with it.
#[derive(Default)]
struct Replay {
    /// The text of each revision, by its Secret's name.
    revisions: BTreeMap<String, String>,
    clusters: BTreeMap<String, Cluster>,
    violations: Vec<String>,
    checked: Vec<&'static str>,
}

impl<'a> Pins<'a> {
    pub(crate) fn record(world: &'a World) -> Result<Self> {
        Ok(Self { world, first: world.hub.advance_to(0)?, audits: Vec::new() })
    }

    /// Call it once all rollouts are Ready.
    pub(crate) fn audit_members(&mut self) {
        self.audits = self.world.members.iter().map(|member| member.mark()).collect();
    }

    /// Returns a word on each change that it has checked.
    pub(crate) fn were_obeyed(&self) -> Result<Vec<&'static str>> {
        // The members come first, so that the history has the cause of each of their writes.
        let writes = self.audits.iter().map(|audit| audit.writes_in(FULLY_AUDITED)).collect::<Result<Vec<_>>>()?;
        let clusters = self.world.members.iter().map(|member| (member.name().to_owned(), Cluster::default()));
        let mut replay = Replay { clusters: clusters.collect(), ..Replay::default() };
        replay.hub(&self.world.hub.history(self.first)?)?;
        for (member, writes) in self.world.members.iter().zip(writes) {
            replay.member(member.name(), &writes);
        }
        ensure!(replay.violations.is_empty(), "{}", replay.violations.join("\n"));
        Ok(replay.checked)
    }
}

impl Replay {
    fn hub(&mut self, history: &[Stored]) -> Result<()> {
        let mut latest = BTreeMap::new();
        for (index, Stored { key, value }) in history.iter().enumerate() {
            if key.contains(&format!("/secrets/{REVISIONS}/")) && !value.is_empty() {
                let start =
                    value.windows(3).position(|bytes| bytes == GZIP_MAGIC).context("a revision without gzip")?;
                self.revisions.insert(key.clone(), io::read_to_string(GzDecoder::new(&value[start..]))?);
            }
            if let Ok(object) = serde_json::from_slice::<Value>(value) {
                latest.insert(key, object);
            }
            let Some(object) = latest.get(key) else { continue };
            let fields = object["metadata"]["managedFields"].as_array().into_iter().flatten();
            let times = fields.map(|entry| &entry["time"]).chain([&object["metadata"]["deletionTimestamp"]]);
            let now = Moment { index, time: times.filter_map(|it| text(it).parse().ok()).max().unwrap_or_default() };
            match text(&object["kind"]) {
                "StagedRollout" => self.rollout(now, object),
                "ResourceBinding" => self.binding(now, object),
                "Work" => self.work(now, object, value.is_empty()),
                _ => {}
            }
        }
        Ok(())
    }

    fn rollout(&mut self, now: Moment, rollout: &Value) {
        let status = &rollout["status"];
        for (name, cluster) in &mut self.clusters {
            let pin = items(&status["pins"]).find(|pin| items(&pin["clusters"]).any(|it| it == name));
            let number = pin.map_or(&status["stable"], |pin| &pin["revision"]);
            let Some(record) = items(&status["revisions"]).find(|it| it["revision"] == *number) else { continue };
            let revision = format!("-{number}-{}", text(&record["id"]));
            let pins = cluster.pins.entry(text(&rollout["metadata"]["name"]).to_owned()).or_default();
            if pins.last().is_none_or(|(_, last)| *last != revision) {
                pins.push((now, revision));
            }
        }
    }

    fn binding(&mut self, now: Moment, binding: &Value) {
        let Some(rollout) = text(&binding["spec"]["resource"]["name"]).strip_suffix("-web") else { return };
        for (name, cluster) in &mut self.clusters {
            let is_placed = items(&binding["spec"]["clusters"]).any(|it| it["name"] == *name);
            let until = cluster.unplaced_until.entry(rollout.to_owned()).or_default();
            *until = if is_placed { now.index.min(*until) } else { usize::MAX };
        }
    }

    fn work(&mut self, now: Moment, object: &Value, is_gone: bool) {
        let (metadata, manifest) = (&object["metadata"], &object["spec"]["workload"]["manifests"][0]);
        let (member, name) =
            (text(&metadata["namespace"]).replace("karmada-es-", ""), text(&manifest["metadata"]["name"]));
        let is_ours = manifest["metadata"]["namespace"] == FULLY_AUDITED;
        let Some(cluster) = self.clusters.get_mut(&member).filter(|_| is_ours) else { return };
        let is_deleted = is_gone || !metadata["deletionTimestamp"].is_null();
        let new = if is_deleted { Content::new() } else { content(&manifest.to_string(), name) };
        let (work, rollout) =
            (cluster.works.entry(name.to_owned()).or_default(), name.split('-').next().unwrap_or(name));
        let (written, old) = (work.written, work.contents.last().map(|(_, old)| old.clone()).unwrap_or_default());
        if new != old || work.generation != metadata["generation"] {
            (work.generation, work.written) = (metadata["generation"].clone(), now.index);
        }
        if new == old {
            return;
        }
        if old.is_empty() {
            work.created = now.index;
        }
        work.contents.push((now, new.clone()));

        // A first delivery is not staged.
        let Some([earlier @ .., (moved, pin)]) = cluster.pins.get(rollout).map(Vec::as_slice) else { return };
        let allowed = |pin: &String| -> Content {
            self.revisions.iter().filter(|(key, _)| key.ends_with(pin)).flat_map(|(_, it)| content(it, name)).collect()
        };
        let was_in_flight = written < moved.index && now.time.duration_since(moved.time) <= IN_FLIGHT;
        let was_evicted = !name.contains("-extra") && cluster.unplaced_until.get(rollout) > Some(&work.created);
        if new == allowed(pin) {
            self.checked.push(if is_deleted { "a Work was deleted as pinned" } else { "a Work changed as pinned" });
        } else if is_deleted && was_evicted {
            self.checked.push("a Work was deleted by an eviction");
        } else if was_in_flight && earlier.last().is_some_and(|(_, former)| new == allowed(former)) {
            self.checked.push("a Work changed just after its pin had moved on");
        } else {
            let (at, since, allowed) = (now.time, moved.time, allowed(pin));
            self.violations.push(format!(
                "the Work of {name} for {member} got {new:?} at {at}, but since {since} its pin {pin} allowed {allowed:?}"
            ));
        }
    }

    fn member(&mut self, member: &str, writes: &[Request]) {
        let works = &self.clusters[member].works;
        // How far each object has come in the contents of its Work.
        let mut reached = BTreeMap::new();
        for write in writes.iter().filter(|write| write.code < 300 && !write.uri.contains("dryRun")) {
            let (name, new) = (&write.name, content(&write.answer.to_string(), &write.name));
            let (contents, from) =
                (works.get(name).map_or(&[][..], |work| &work.contents), reached.entry(name).or_insert(0));
            match contents[*from..].iter().position(|(since, held)| *held == new && since.time <= write.received) {
                Some(steps) => {
                    *from += steps;
                    self.checked.push("a member was written as its Work said");
                }
                None => {
                    let (at, held) = (write.received, BTreeSet::from_iter(contents[*from..].iter().map(|(_, it)| it)));
                    self.violations.push(format!("{member} got {name} with {new:?} at {at}; its Work had {held:?}"));
                }
            }
        }
    }
}

fn items(list: &Value) -> impl Iterator<Item = &Value> {
    list.as_array().into_iter().flatten()
}

fn text(value: &Value) -> &str {
    value.as_str().unwrap_or_default()
}
