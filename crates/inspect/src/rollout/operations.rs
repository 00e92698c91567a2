//! Pauses and approves a rollout, and asks its controller to undo, retry or promote.

use std::{sync::Arc, time::Duration};

use anyhow::{Context, Result, bail, ensure};
use flotilla_api::{
    ObjectKey, conditions,
    rollout::{Action, Approval, REQUEST_REFUSED, Request, RolloutStatus, StagedRollout, WaitReason},
};
use flotilla_informer::Object;
use flotilla_runtime::{Settings, did_you_mean};
use serde_json::json;
use tokio::time::{Instant, timeout};

use super::follow::{QUIET_TIME, read};
use crate::{HubReader, lists::Lists};

const ANSWER_TIMEOUT: Duration = Duration::from_secs(15);
const MOST_ATTEMPTS: usize = 20;

/// Sets `spec.paused`, and returns what to tell the user.
pub async fn set_paused(hub: &HubReader, rollout: &StagedRollout, paused: bool) -> Result<String> {
    let (key, title) = (rollout.metadata.key(), rollout.title());
    let patch = json!({"spec": {"paused": paused.then_some(true)}});
    let patched = hub.client.merge_patch_unguarded(&StagedRollout::gvk(key.namespace()), &key, &patch).await;
    patched.with_context(|| format!("cannot patch {title}"))?;
    Ok(match (rollout.spec.paused, paused) {
        (_, true) => format!("{title} is paused, and starts no batch until you run {}", rollout.command("resume")),
        (true, false) => format!("{title} is resumed."),
        (false, false) => format!("{title} was not paused."),
    })
}

/// Lets the target revision enter `stage`, or else the next stage that needs an approval.
pub async fn approve(
    hub: &HubReader,
    settings: &Settings,
    key: &ObjectKey,
    stage: Option<&str>,
    revision: Option<i64>,
) -> Result<String> {
    let (rollout, _) = once_seen(hub, settings, key).await?;
    // Chosen once: after a conflict with another approver, the default would be the stage after the one that was meant.
    let approval = choose_approval(&rollout, stage, revision)?;
    let add = |status: &mut RolloutStatus| {
        if !status.approvals.contains(&approval) {
            status.approvals.push(approval.clone());
        }
    };
    write_status(hub, &rollout, add).await?;
    Ok(format!("Revision {} of {} may enter stage {}.", approval.revision, rollout.title(), approval.stage))
}

/// Asks for `action`, waits for the controller, and returns the outcome. A refusal is an error.
pub async fn request(
    hub: &HubReader,
    settings: &Settings,
    key: &ObjectKey,
    action: Action,
    to_revision: Option<i64>,
) -> Result<String> {
    let (rollout, is_behind) = once_seen(hub, settings, key).await?;
    let (title, verb) = (rollout.title(), format!("{action:?}").to_lowercase());
    ensure!(
        !is_behind || action != Action::Promote,
        "cannot promote {title}: the latest edits are in no revision yet, and revision {} would go everywhere; see {}",
        rollout.status.target,
        rollout.command("status")
    );
    let request = Request { action, revision: rollout.status.target, to_revision: to_revision.unwrap_or_default() };
    let ask = |status: &mut RolloutStatus| {
        status.request = Some(request.clone());
        conditions::remove(&mut status.conditions, REQUEST_REFUSED);
    };
    let written = write_status(hub, &rollout, ask).await?;
    let Ok(answer) = timeout(ANSWER_TIMEOUT, answer(hub, &written, &request)).await else {
        bail!(
            "no manager has acted within {ANSWER_TIMEOUT:?}; the request to {verb} stays in the status of {title} \
             until one runs the controller rollout"
        );
    };
    let Some(status) = answer? else { return Ok(format!("{title} is deleted.")) };
    ensure!(
        status.request.is_none(),
        "another request to {title} has followed this one; see {}",
        rollout.command("status")
    );
    match conditions::find(&status.conditions, REQUEST_REFUSED).filter(|refused| refused.is_true()) {
        Some(refused) => bail!("cannot {verb} {title}: {}", refused.message),
        None => Ok(status.message),
    }
}

/// The rollout once its controller has seen the latest edits. Right after an edit, the target is still the revision
/// before it, which is not the one that the user means. Also returns whether the wait for that was in vain.
async fn once_seen(hub: &HubReader, settings: &Settings, key: &ObjectKey) -> Result<(StagedRollout, bool)> {
    let (mut lists, gvk) = (Lists::watched(hub), StagedRollout::gvk(key.namespace()));
    let deadline = Instant::now() + QUIET_TIME;
    loop {
        let rollout = lists.get(&gvk, key).await?.with_context(|| format!("the hub has no {} {key}", gvk.kind()))?;
        let rollout = rollout.decode()?;
        // A kind that cannot be read must not stand in the way of an undo.
        let is_behind = read(&mut lists, settings, &rollout).await.is_ok_and(|report| !report.unseen.is_empty());
        if !is_behind || Instant::now() > deadline {
            return Ok((rollout, is_behind));
        }
        lists.changed().await;
    }
}

/// Edits the status, as long as the target revision is that of `seen`.
async fn write_status(hub: &HubReader, seen: &StagedRollout, edit: impl Fn(&mut RolloutStatus)) -> Result<Arc<Object>> {
    let (key, title) = (seen.metadata.key(), seen.title());
    for _ in 0..MOST_ATTEMPTS {
        let current = hub.get_raw(&StagedRollout::gvk(key.namespace()), &key).await?;
        let current =
            current.filter(|it| it.uid() == seen.metadata.uid).with_context(|| format!("{title} is deleted"))?;
        let mut status: RolloutStatus = current.status()?;
        ensure!(
            status.target == seen.status.target,
            "{title} has moved on to revision {}; look at it with {}",
            status.target,
            seen.command("status")
        );
        // Only the fields that change are replaced, so that those of a newer controller stay.
        let before = serde_json::to_value(&status)?;
        edit(&mut status);
        let mut wanted = current.status()?;
        json_patch::patch(&mut wanted, &json_patch::diff(&before, &serde_json::to_value(&status)?))?;
        match hub.client.put_status(&current, &wanted).await {
            Err(error) if error.is_conflict() => {}
            written => return written.with_context(|| format!("cannot update the status of {title}")),
        }
    }
    bail!("the status of {title} keeps changing; try again")
}

/// The first status after `written` that lacks `request`. `None` if the rollout is gone.
async fn answer(hub: &HubReader, written: &Object, request: &Request) -> Result<Option<RolloutStatus>> {
    let mut lists = Lists::watched(hub);
    while let Some(current) = lists.get(written.gvk(), written.key()).await? {
        let status: RolloutStatus = current.status()?;
        if !current.is_older_than(written.resource_version()) && status.request.as_ref() != Some(request) {
            return Ok(Some(status));
        }
        lists.changed().await;
    }
    Ok(None)
}

fn choose_approval(rollout: &StagedRollout, stage: Option<&str>, revision: Option<i64>) -> Result<Approval> {
    let (title, status, target) = (rollout.title(), &rollout.status, rollout.status.target);
    if let Some(revision) = revision {
        ensure!(revision == target, "the target of {title} is revision {target}, not {revision}");
    }
    ensure!(status.holds_edits(), "{title} has no revision under way");
    ensure!(
        status.failure.is_none(),
        "revision {target} of {title} has failed; fix the templates, or run {}",
        rollout.command("retry")
    );
    let stages = &rollout.spec.stages;
    let awaited = status.waiting_for.as_ref().filter(|wait| wait.reason == WaitReason::Approval);
    let stage = match stage.or(awaited.map(|wait| wait.stage.as_str())) {
        Some(name) => stages.iter().find(|stage| stage.name == name).with_context(|| {
            format!("{title} has no stage {name:?}{}", did_you_mean(name, stages.iter().map(|it| it.name.as_str())))
        })?,
        None => {
            let is_skipped = |name: &str| status.stages.iter().any(|it| it.name == name && it.clusters.is_empty());
            let next = stages.iter().find(|it| it.approval && !status.is_approved(&it.name) && !is_skipped(&it.name));
            next.with_context(|| format!("revision {target} of {title} needs no further approval"))?
        }
    };
    ensure!(stage.approval, "stage {} of {title} needs no approval", stage.name);
    Ok(Approval { revision: target, stage: stage.name.clone() })
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn an_approval_is_for_the_target_and_a_stage_that_needs_one() {
        let approved = |revision, stage| json!({"revision": revision, "stage": stage});
        for (status, stage, revision, expected) in [
            (json!({}), None, None, Ok("b")),
            (json!({}), Some("c"), Some(2), Ok("c")),
            (json!({"waitingFor": {"reason": "Approval", "stage": "c"}}), None, None, Ok("c")),
            (json!({"waitingFor": {"reason": "Window", "stage": "a"}}), None, None, Ok("b")),
            (json!({"approvals": [approved(2, "b"), approved(1, "c")]}), None, None, Ok("c")),
            (json!({"stages": [{"name": "b"}]}), None, None, Ok("c")),
            (json!({"approvals": [approved(2, "b"), approved(2, "c")]}), None, None, Err("no further approval")),
            (json!({}), Some("a"), None, Err("needs no approval")),
            (json!({}), Some("x"), None, Err("has no stage")),
            (json!({}), None, Some(1), Err("is revision 2, not 1")),
            (json!({"stable": 2}), None, None, Err("no revision under way")),
            (json!({"failure": {"reason": "R"}}), None, None, Err("has failed")),
        ] {
            let stages = json!([{"name": "a"}, {"name": "b", "approval": true}, {"name": "c", "approval": true}]);
            let mut rollout = json!({"spec": {"stages": stages}, "status": {"stable": 1, "target": 2}});
            json_patch::merge(&mut rollout["status"], &status);
            match (choose_approval(&serde_json::from_value(rollout).unwrap(), stage, revision), expected) {
                (Ok(approval), Ok(stage)) => assert_eq!(approval, Approval { revision: 2, stage: stage.into() }),
                (Err(error), Err(part)) => assert!(error.to_string().contains(part), "{error}"),
                (other, _) => panic!("{status}: {other:?}"),
            }
        }
    }
}
