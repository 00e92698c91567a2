//! Divides a Job's completions among its clusters.
//!
//! The completions of a Job that exists cannot change. So a cluster keeps what it was given, and the completions of a
//! cluster that leaves go to new clusters or, failing that, into a further Job on one that stays.

#[cfg(test)]
mod tests;

use std::collections::BTreeMap;

use flotilla_api::{
    binding::BindingSpec,
    job::{self, Share},
    keys, names,
    policy::ReplicaSchedulingType,
    webster,
    work::Work,
};
use flotilla_hub::Cached;
use flotilla_interpreter::has_finished;
use flotilla_manifest::metadata::{self, ANNOTATIONS};
use serde_json::{Value, json};

use super::{held::manifest_of, manifests::targets};

/// A Job's name becomes a label value, of 63 characters at most. The rest is for the suffix of a further Job.
const NAME_PREFIX: usize = 54;

/// One cluster's part in a Job.
#[derive(Clone, Debug, Default, PartialEq)]
pub(crate) struct JobPart {
    /// One for each of the cluster's Jobs.
    pub(crate) shares: Vec<Share>,
    /// How many of these Jobs, from the first, have finished.
    finished: usize,
    /// How many completions these Jobs have done.
    succeeded: i32,
}

/// The part of each target. Empty unless `template` is a Divided Job with completions. `works` are the binding's.
pub(crate) fn plan(template: &Value, spec: &BindingSpec, works: &[Cached<Work>]) -> BTreeMap<String, JobPart> {
    let is_divided = spec.placement.as_ref().is_some_and(|it| it.scheduling_type() == ReplicaSchedulingType::Divided);
    let job = &template["spec"];
    let Some(total) = count(&job["completions"]).filter(|_| is_divided && job::is_job(&spec.resource.gvk())) else {
        return BTreeMap::new();
    };
    let is_elastic = job["completionMode"] == "Indexed" && job["completions"] == job["parallelism"];
    let weights: Vec<_> = targets(spec).into_iter().map(|target| (target.name.as_str(), target.replicas)).collect();

    let (mut staying, mut done_elsewhere) = (BTreeMap::new(), BTreeMap::new());
    for work in works.iter().filter(|_| !is_elastic) {
        let (Some(cluster), Some(part)) = (work.cluster(), work.to_value().ok().as_ref().and_then(stored_part)) else {
            continue;
        };
        if !weights.iter().any(|(name, _)| *name == cluster) {
            done_elsewhere.insert(work.uid().to_owned(), part.succeeded);
        } else if !work.is_deleting() {
            staying.insert(cluster.to_owned(), part);
        }
    }
    let done_elsewhere = if has_finished(template) { None } else { Some(done_elsewhere) };
    divide(total, &weights, staying, done_elsewhere, metadata::text(template, "uid").unwrap_or(""))
}

/// Hands out the completions that no part in `parts` stands for. `done_elsewhere` is how many each Work that is being
/// left has done, by its UID, or `None` if the Job as a whole has finished and nothing more is to run.
fn divide(
    total: i32,
    weights: &[(&str, i32)],
    mut parts: BTreeMap<String, JobPart>,
    done_elsewhere: Option<BTreeMap<String, i32>>,
    uid: &str,
) -> BTreeMap<String, JobPart> {
    let sum =
        |field: fn(&Share) -> i32| parts.values().flat_map(|it| &it.shares).map(field).fold(0, i32::saturating_add);
    let already_inherited = sum(|share| share.inherited);
    let missing = total.saturating_sub(sum(|share| share.completions)).saturating_sub(already_inherited).max(0);
    let has_finished = done_elsewhere.is_none();
    let mut done = done_elsewhere.unwrap_or_default();
    let is_counted = |work: &String| parts.values().flat_map(|it| &it.shares).any(|share| share.from.contains(work));
    done.retain(|work, done| *done > 0 && !is_counted(work));
    let inherited =
        if has_finished { missing } else { done.values().copied().fold(0, i32::saturating_add).min(missing) };
    let (to_run, mut inheritance) =
        (missing - inherited, Share { completions: 0, inherited, from: done.into_keys().collect() });

    let new: Vec<_> = weights.iter().filter(|(name, _)| !parts.contains_key(*name)).collect();
    if new.is_empty() {
        let largest = weights.iter().max_by_key(|(name, weight)| (*weight, *name));
        if let Some(part) = largest.filter(|_| missing > 0 && !has_finished).and_then(|it| parts.get_mut(it.0)) {
            part.shares.push(Share { completions: to_run, ..inheritance });
        }
        return parts;
    }
    let is_paused = new.iter().all(|(_, weight)| *weight <= 0);
    let weights = new.iter().map(|(name, weight)| (*name, if is_paused { 1 } else { i64::from(*weight) }));
    for (name, completions) in webster::divide(to_run, weights, uid) {
        let shares = vec![Share { completions, ..std::mem::take(&mut inheritance) }];
        parts.insert(name.to_owned(), JobPart { shares, ..JobPart::default() });
    }
    parts
}

/// What a Work says of its part. One without a record has its manifest's completions, unless an override set those.
fn stored_part(work: &Value) -> Option<JobPart> {
    let shares = job::recorded_shares(ANNOTATIONS.get(work, job::SHARES)).or_else(|| {
        let mut overrides = [keys::APPLIED_CLUSTER_OVERRIDES, keys::APPLIED_OVERRIDES].into_iter();
        let is_overridden =
            overrides.any(|key| ANNOTATIONS.get(work, key).is_some_and(|it| it.contains("completions")));
        let completions = count(&manifest_of(work)?["spec"]["completions"]).filter(|_| !is_overridden)?;
        Some(vec![Share { completions, ..Share::default() }])
    })?;
    let statuses = || work["status"]["manifestStatuses"].as_array().into_iter().flatten().map(|entry| &entry["status"]);
    let has_ended = |status: &&Value| has_finished(&json!({"apiVersion": "batch/v1", "kind": "Job", "status": status}));
    Some(JobPart {
        shares,
        finished: statuses().take_while(has_ended).count(),
        succeeded: statuses().filter_map(|status| count(&status["succeeded"])).fold(0, i32::saturating_add),
    })
}

impl JobPart {
    /// `first` and the manifests of the further Jobs. Each of these waits at a parallelism of 0 for those before it.
    pub(crate) fn manifests(&self, first: Value) -> Vec<Value> {
        let name = metadata::text(&first, "name").unwrap_or("");
        let prefix = name.get(..NAME_PREFIX).unwrap_or(name).trim_end_matches(['.', '-']);
        let further = self.shares.iter().enumerate().skip(1).map(|(number, share)| {
            let name = format!("{prefix}-{:08x}", names::fnv1a(&format!("{name}/{number}")));
            let parallelism = if number <= self.finished { first["spec"]["parallelism"].clone() } else { json!(0) };
            let spec = json!({"completions": share.completions, "parallelism": parallelism});
            let mut manifest = first.clone();
            // With this label the member would keep the parallelism of 0.
            let metadata = json!({"name": name, "labels": {keys::RETAIN_REPLICAS: null}});
            json_patch::merge(&mut manifest, &json!({"metadata": metadata, "spec": spec}));
            manifest
        });
        let further: Vec<_> = further.collect();
        [first].into_iter().chain(further).collect()
    }
}

fn count(value: &Value) -> Option<i32> {
    i32::try_from(value.as_u64()?).ok()
}
