//! The revisions that applying files would start.

use std::collections::BTreeSet;

use anyhow::Result;
use flotilla_api::{
    policy::OverridePolicy,
    rollout::{OnFailure, StagedRollout},
};
use flotilla_hub::SharedInterpreter;
use flotilla_informer::Object;
use flotilla_revisions::{content_hash, goes_at_once, selects};
use flotilla_runtime::Context;
use serde::Serialize;

use super::{
    Action, Edit, MemberChange,
    stages::{self, StagePlan},
};
use crate::{HubReader, explain::override_selects, lists::Lists, rollout::Rollouts};

/// What one rollout would do with the edits.
#[derive(Serialize)]
#[serde(rename_all = "camelCase")]
pub struct RolloutPlan {
    /// Its kind and key.
    pub rollout: String,
    /// The objects whose edits would start a revision. None does if only replicas or credentials change.
    pub staged: BTreeSet<String>,
    /// The stages of that revision.
    pub stages: Vec<StagePlan>,
    /// What follows when a cluster fails.
    pub on_failure: OnFailure,
    /// What else bears on the revision.
    pub notes: Vec<String>,
}

/// A plan for each rollout that `edits` concern. `cx` is that of the dry run in which they caused `changes`.
pub async fn plans(cx: &Context, edits: &[Edit], changes: &[MemberChange]) -> Result<Vec<RolloutPlan>> {
    let hub = HubReader { client: cx.hub.clone() };
    let (mut lists, mut plans) = (Lists::once(&hub), Vec::new());
    let rollouts = Rollouts::read(&mut lists, "").await;
    // A first installation is not staged.
    for rollout in rollouts.iter().filter(|rollout| rollout.status.stable > 0) {
        let covers = |object: &Object| rollout.covered(object.gvk(), object.key()).is_some();
        let is_added = |change: &&MemberChange| {
            let it = &change.manifest;
            change.action == Action::Create && rollouts.covering(it.gvk(), it.key()).is_none() && selects(rollout, it)
        };
        let mut staged = BTreeSet::new();
        for change in changes.iter().filter(is_added) {
            staged.extend((!goes_at_once(&change.manifest.to_value()?)).then(|| change.object.clone()));
        }
        for edit in edits {
            let is_staged = match covers(&edit.after) {
                true => changes_content(cx, edit).await?,
                false => changes_override(&mut lists, rollout, edit).await?,
            };
            staged.extend(is_staged.then(|| edit.after.to_string()));
        }
        if staged.is_empty() && !edits.iter().any(|edit| covers(&edit.after)) {
            continue;
        }

        let arrives = |it: &&MemberChange| matches!(it.action, Action::Update | Action::Create);
        let changed = changes.iter().filter(arrives).filter(|it| covers(&it.manifest) || is_added(it));
        // The edits that are held already are part of the new revision too.
        let held = rollout.status.stages.iter().flat_map(|it| &it.clusters).filter(|_| rollout.status.holds_edits());
        let names: BTreeSet<_> = changed.map(|change| &change.cluster).chain(held).collect();
        let mut plan = RolloutPlan {
            rollout: rollout.title(),
            staged,
            stages: Vec::new(),
            on_failure: rollout.spec.on_failure.unwrap_or(OnFailure::Halt),
            notes: Vec::new(),
        };
        if !plan.staged.is_empty() {
            let clusters = hub.clusters().await?;
            let clusters = clusters.iter().filter(|cluster| names.contains(&cluster.metadata.name));
            (plan.stages, plan.notes) = (stages::plan(&rollout.spec, clusters.collect()), notes(rollout));
        }
        plans.push(plan);
    }
    Ok(plans)
}

async fn changes_content(cx: &Context, edit: &Edit) -> Result<bool> {
    let (interpreter, after) = (SharedInterpreter::of(cx).await, edit.after.to_value()?);
    let Some(before) = edit.before.as_ref().filter(|_| !goes_at_once(&after)) else { return Ok(!goes_at_once(&after)) };
    Ok(content_hash(&interpreter, &before.to_value()?).await? != content_hash(&interpreter, &after).await?)
}

/// Whether `edit` changes the spec of an override policy that selects a covered template, before or afterwards.
async fn changes_override(lists: &mut Lists, rollout: &StagedRollout, Edit { before, after }: &Edit) -> Result<bool> {
    if *after.gvk() != OverridePolicy::gvk(after.namespace()) {
        return Ok(false);
    }
    let policy: OverridePolicy = after.decode()?;
    if before.as_ref().and_then(|before| before.spec().ok()).as_ref() == Some(&policy.spec) {
        return Ok(false);
    }
    for entry in &rollout.status.objects {
        if lists.get(&entry.gvk(), &entry.key()).await?.is_some_and(|template| override_selects(&policy, &template)) {
            return Ok(true);
        }
    }
    Ok(rollout.status.overrides.iter().any(|entry| entry.is(after.gvk(), after.key())))
}

fn notes(rollout: &StagedRollout) -> Vec<String> {
    let status = &rollout.status;
    let replaces = status.holds_edits().then(|| {
        format!(
            "It replaces revision {}, and the changes above are against that. If it restores revision {}, it goes at once.",
            status.target, status.stable
        )
    });
    let paused = rollout.spec.paused.then(|| format!("No batch starts until you run {}", rollout.command("resume")));
    replaces.into_iter().chain(paused).chain(Rollouts::not_ready(rollout)).collect()
}
