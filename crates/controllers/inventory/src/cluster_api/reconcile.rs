//! Joins the source of one name, or keeps its Cluster in step with it.

use std::{sync::Arc, time::Duration};

use flotilla_api::{Condition, ObjectKey, Time, cluster::Cluster, conditions};
use flotilla_hub::Cached;
use flotilla_informer::Object;
use flotilla_join::{MemberAdmin, add_impersonator, cluster_name, join_push};
use flotilla_manifest::metadata::ANNOTATIONS;
use flotilla_runtime::{Error, Outcome, Result, ResultExt};
use serde_json::{Value, json};

use super::{
    JOIN_FAILED, NAME_TAKEN, SYNC_FAILED, kubeconfig,
    plan::{self, FOLLOWS_CLUSTER_API},
    removal,
    state::State,
};

/// An Event that is not repeated expires.
const REMINDER: Duration = Duration::from_secs(60);

pub(super) async fn reconcile(state: Arc<State>, key: ObjectKey) -> Result<Outcome> {
    let mut waiting = state.by_name.get(key.name());
    waiting.retain(|source| plan::is_to_be_joined(source));
    let Some(cluster) = state.clusters.get(&key).known()? else {
        return join_first(&state, &waiting).await.map(|()| Outcome::Gone);
    };
    if cluster.is_deleting() {
        return Ok(Outcome::Done);
    }
    let Some(own) = plan::source_of(&cluster) else {
        let hub = &state.cx.hub;
        cluster
            .update_status(hub, |status| _ = conditions::remove(&mut status.conditions, FOLLOWS_CLUSTER_API))
            .await?;
        let Some(source) = waiting.first() else { return Ok(Outcome::Done) };
        let message = format!(
            "{source} of Cluster API has this name; if it is this member, annotate the Cluster with {}={}",
            plan::SOURCE,
            source.key()
        );
        state.cx.events.warning(&cluster, NAME_TAKEN, message);
        return Ok(Outcome::After(REMINDER));
    };
    waiting.retain(|source| *source.key() != own);
    for other in &waiting {
        let message = format!(
            "{other} of Cluster API is not joined, because the Cluster is for {own}; if that was moved, set the \
             annotation {} to {}",
            plan::SOURCE,
            other.key()
        );
        state.cx.events.warning(&cluster, NAME_TAKEN, message);
    }
    let done = if waiting.is_empty() { Outcome::Done } else { Outcome::After(REMINDER) };
    let followed = cluster.annotation(plan::SOURCE_UID);
    let deleted = state.seen_deletions.uid_of(&own).filter(|uid| followed.as_ref() == Some(uid));
    let source = state.sources.get(&own).known()?;
    let outcome = match source.filter(|source| deleted.as_deref().is_none_or(|uid| uid == source.uid())) {
        Some(source)
            if followed.as_deref() != Some(source.uid())
                && let Err(doubt) = check_is_member(&state, &cluster, &source).await =>
        {
            keep(&state, &cluster, plan::namesake(&source, &doubt.to_string())).await.map(|()| Outcome::After(REMINDER))
        }
        Some(source) => follow(&state, &cluster, &source).await.map(|()| done),
        None => match removal::unjoin_if_deleted(&state, &cluster, &own, deleted).await {
            Ok(Some(outcome)) => Ok(outcome),
            Ok(None) => keep(&state, &cluster, plan::missing(&own)).await.map(|()| done),
            Err(error) => Err(error),
        },
    };
    outcome.warn_on(&cluster, SYNC_FAILED)
}

/// A source that cannot be joined does not keep a namesake in another namespace from it.
async fn join_first(state: &State, sources: &[Arc<Object>]) -> Result<()> {
    let mut result = Ok(());
    for source in sources {
        let (subject, joined) = (stand_in(source.name(), source.uid())?, join(state, source).await);
        state.count("join", joined.is_ok());
        if joined.is_ok() {
            return Ok(());
        }
        result =
            result.and(joined.context(format!("cannot join {source} of Cluster API")).warn_on(&subject, JOIN_FAILED));
    }
    result
}

/// What an Event names in place of a Cluster that does not exist.
pub(super) fn stand_in(name: &str, uid: &str) -> Result<Arc<Object>> {
    let metadata = json!({"name": name, "uid": uid});
    Ok(Object::from_value(&json!({"apiVersion": Cluster::GVK.api_version(), "kind": "Cluster", "metadata": metadata}))?)
}

fn explained(error: anyhow::Error) -> Error {
    Error::new(format!("{error:#}"))
}

async fn connect(state: &State, source: &Object) -> Result<MemberAdmin> {
    let config = kubeconfig::of(&state.management, source.key()).await?;
    MemberAdmin::connect(source.name(), config, state.cx.hub.fence()).await.map_err(explained)
}

async fn check_is_member(state: &State, cluster: &Cached<Cluster>, source: &Object) -> Result<()> {
    let is_member = connect(state, source).await?.id.is(&*cluster.shared()?);
    if is_member { Ok(()) } else { Err(Error::new("its kubeconfig leads to another cluster")) }
}

async fn join(state: &State, source: &Object) -> Result<()> {
    let hub = &state.cx.hub;
    let name = cluster_name(source.name()).map_err(Error::new).context("no member can have its name")?;
    // `join_push` would take over a Cluster that the cache has yet to show.
    if hub.get(&Cluster::GVK, &ObjectKey::global(&name)).await?.is_some() {
        return Ok(());
    }
    let mut fields = json!({"metadata": {}});
    plan::follow(source, state.management.cluster_uid().await?.as_deref(), &mut fields);
    let member = connect(state, source).await?;
    state.seen_deletions.forget(source.key());
    for remark in join_push(hub, &member, None, &fields, None).await.map_err(explained)? {
        tracing::info!(cluster = name, "{remark}");
    }
    if !state.cx.standalone {
        add_impersonator(hub, &member).await.map_err(explained)?;
    }
    tracing::info!(cluster = name, source = %source.key(), "joined a cluster of Cluster API");
    Ok(())
}

async fn follow(state: &State, cluster: &Cached<Cluster>, source: &Object) -> Result<()> {
    let management_uid = state.management.cluster_uid().await.context("cannot identify the management cluster")?;
    let edit = |cluster: &mut Value| plan::follow(source, management_uid.as_deref(), cluster);
    write(state, cluster, edit, plan::following(source)).await
}

/// Without the record of its management cluster, a later outage of the member cannot pass for its deletion.
async fn keep(state: &State, cluster: &Cached<Cluster>, why: Condition) -> Result<()> {
    let edit = |cluster: &mut Value| ANNOTATIONS.remove(cluster, plan::MANAGEMENT_CLUSTER);
    write(state, cluster, edit, why).await
}

async fn write(
    state: &State,
    cluster: &Cached<Cluster>,
    edit: impl FnOnce(&mut Value),
    condition: Condition,
) -> Result<()> {
    let (hub, stored) = (&state.cx.hub, cluster.to_value()?);
    let mut wanted = stored.clone();
    edit(&mut wanted);
    let cluster = if wanted == stored { cluster.clone() } else { hub.patch_to(cluster, &wanted).await?.into() };
    cluster.update_status(hub, |status| _ = conditions::set(&mut status.conditions, condition, Time::now())).await?;
    Ok(())
}
