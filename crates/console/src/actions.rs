//! The only requests that write. Each names what the page showed, and does no more than that.

use std::sync::Arc;

use anyhow::{Result, ensure};
use axum::extract::State;
use flotilla_api::ObjectKey;
use flotilla_inspect::{HubReader, held_deletions, rollout};
use serde::Deserialize;

use crate::{
    Backend,
    request::{Json, Refusal},
};

#[derive(Deserialize)]
#[serde(tag = "action", rename_all = "camelCase")]
pub(crate) enum Action {
    Approve { namespace: String, name: String, stage: String, revision: i64 },
    Pause { namespace: String, name: String, paused: bool },
    Release { cluster: String, ids: Vec<String> },
}

/// Answers with what to tell the user.
pub(crate) async fn run(
    State(backend): State<Arc<Backend>>,
    Json(action): Json<Action>,
) -> Result<Json<String>, Refusal> {
    let (hub, options) = (backend.hub(), &backend.options);
    if !options.allow_actions {
        return Err(Refusal::forbidden("the console is read-only; start `flotilla ui` with `--allow-actions`"));
    }
    Ok(Json(match action {
        Action::Approve { namespace, name, stage, revision } => {
            let key = ObjectKey::new(&namespace, &name);
            rollout::approve(hub, &options.settings, &key, Some(&stage), Some(revision)).await?
        }
        Action::Pause { namespace, name, paused } => {
            let typed = namespace.is_empty().then_some("clusterstagedrollouts.flotilla.io");
            rollout::set_paused(hub, &rollout::find(hub, &namespace, typed, &name).await?, paused).await?
        }
        Action::Release { cluster, ids } => release(hub, cluster, &ids).await?,
    }))
}

async fn release(hub: &HubReader, cluster: String, ids: &[String]) -> Result<String> {
    let mut held = held_deletions::list(hub, &[cluster]).await?;
    held.retain(|deletion| ids.contains(&deletion.id()));
    ensure!(held.len() == ids.len(), "the held deletions have changed, so none was released; look at them again");
    let mut count = 0;
    for deletion in &held {
        deletion.release(hub).await?;
        count += deletion.objects.len();
    }
    Ok(format!("Released {count} {}.", if count == 1 { "deletion" } else { "deletions" }))
}
