//! Renews the tokens with which a standalone hub reaches its Push members.
//!
//! ```text
//! Secret on the hub --due?--> TokenRequest on the member --works?--> Secret, and so every connection to the member
//! ```
//!
//! A renewal revokes nothing, so the token in a backup works until it expires.

use std::{
    sync::{Arc, LazyLock},
    time::Duration,
};

use base64::{Engine, engine::general_purpose::STANDARD};
use clap::Args;
use flotilla_api::{ObjectKey, Time, cluster::Cluster, keys};
use flotilla_hub::{Cached, Change, Store, flags::ClusterFlags};
use flotilla_informer::Object;
use flotilla_join::{Claims, Validity, token_in};
use flotilla_runtime::{
    Context, Controller, Descriptor, Enqueue, Error, Outcome, Result, ResultExt, Rights, StartError, metrics::gauge,
};
use kube::config::AuthInfo;
use prometheus::GaugeVec;
use serde_json::json;

use crate::BACKOFF;

/// The share of a token's life that is left when it is renewed. It is the longest outage that the hub gets over alone.
const THRESHOLD: f64 = 0.9;
/// After a renewal. If the member's clock is far behind, each new token is due at once.
const SHORTEST_SPACING: Duration = Duration::from_secs(300);
const FAILED: &str = "TokenRenewalFailed";

static LIFE_LEFT: LazyLock<GaugeVec> = LazyLock::new(|| {
    let help = "The share of its life that the token for a Push member has left, or 1 if it does not expire.";
    gauge("flotilla_member_token_life_left_ratio", help, &["member_cluster"])
});

/// It has the name of a controller that every manager of Push members runs, so that no list of controllers lacks it.
pub const MEMBER_TOKENS: Descriptor = Descriptor {
    flags: ClusterFlags::augment_args,
    rights: Rights::to(&[]).with_member_secrets(),
    ..Descriptor::new("clusterStatus", "Renews the tokens for them on a standalone hub", |cx| Box::pin(run(cx)))
};

struct State {
    cx: Context,
    clusters: Store<Cluster>,
    /// A check reads only caches.
    interval: Duration,
}

async fn run(cx: Context) -> Result<(), StartError> {
    let interval = cx.settings.flags::<ClusterFlags>()?.cluster_status_update_frequency;
    let queue = cx.queue("member-tokens", 1).lanes(ObjectKey::clone);
    let (queue, clusters) = (queue.with_backoff(BACKOFF).build(), Store::watch(&cx.hub));
    let state = Arc::new(State { cx, clusters, interval });
    Controller::new(&state, &queue).watches(&state.clusters, cluster_changed).run(reconcile).await;
    Ok(())
}

fn cluster_changed(_: &State, change: &Change<Cluster>, queue: Enqueue<'_, ObjectKey>) {
    if change.spec_changed() || change.differs(|cluster| cluster.shared().is_ok_and(|cluster| cluster.is_ready())) {
        queue.add(change.key().clone());
    }
}

async fn reconcile(state: Arc<State>, key: ObjectKey) -> Result<Outcome> {
    let (State { cx, clusters, interval }, name) = (&*state, key.name());
    let is_served = |cluster: &Cached<Cluster>| cluster.shared().is_ok_and(|cluster| cx.members.serves(&cluster));
    let Some(cluster) = clusters.get(&key).known()?.filter(is_served) else {
        LIFE_LEFT.remove_label_values(&[name]).ok();
        return Ok(Outcome::Gone);
    };
    // The Cluster's condition `Ready` tells of a Secret that cannot be used.
    let secret = cx.members.secret(name).await.ok();
    let token = secret.as_deref().and_then(expiring_token_in);
    let life_left = token.as_ref().map_or(1.0, |(_, validity)| validity.left(Time::now()));
    LIFE_LEFT.with_label_values(&[name]).set(life_left);

    let may_renew = cx.standalone && !cx.hub.is_dry_run();
    let due = secret.zip(token).filter(|_| may_renew && life_left <= THRESHOLD);
    let Some((secret, (account, validity))) = due else { return Ok(Outcome::After(*interval)) };
    let Some(seconds) = lifetime_of(&secret).warn_on(&cluster, FAILED)? else { return Ok(Outcome::After(*interval)) };
    let (token, expiry) = (format!("the token in {secret}"), Time::from_unix(validity.expires));
    let failure = match life_left > 0.0 {
        true => format!("cannot renew {token}, which expires at {expiry}"),
        false => format!("{token} expired at {expiry}, so run `flotilla join {name}` again"),
    };
    renew(cx, name, &secret, (&account, validity), seconds).await.context(failure).warn_on(&cluster, FAILED)?;
    LIFE_LEFT.with_label_values(&[name]).set(1.0);
    Ok(Outcome::After(SHORTEST_SPACING))
}

/// The ServiceAccount of the Secret's token, and its validity, if it has both.
fn expiring_token_in(secret: &Object) -> Option<(ObjectKey, Validity)> {
    let Claims { account, validity } = Claims::of(token_in(&secret.to_value().ok()?)?.trim())?;
    Some((account, validity?))
}

/// How many seconds a new token is to last, unless the Secret's token is not to be renewed.
fn lifetime_of(secret: &Object) -> Result<Option<i64>> {
    let Some(text) = secret.annotation(keys::TOKEN_LIFETIME) else { return Ok(None) };
    let invalid =
        |_| Error::new(format!("the annotation {} of {secret} is no number of seconds", keys::TOKEN_LIFETIME));
    Ok(Some(i64::from(text.trim().parse::<u32>().map_err(invalid)?)).filter(|seconds| *seconds > 0))
}

/// Stores a new token, unless the member refuses it or the Secret has changed meanwhile.
async fn renew(
    cx: &Context,
    name: &str,
    secret: &Object,
    (account, old): (&ObjectKey, Validity),
    seconds: i64,
) -> Result<()> {
    let member = cx.members.get(name).await?;
    let granted = member.request_token(account, seconds).await?;
    if Claims::of(&granted.token).and_then(|it| it.validity).is_some_and(|new| is_a_loss(old, new, seconds)) {
        return Err(Error::new("the member grants only tokens that expire sooner"));
    }
    let user = AuthInfo { token: Some(granted.token.clone().into()), ..AuthInfo::default() };
    member.try_user(user).await.context("the member does not take the new token")?;
    let stored = cx.hub.merge_patch(secret, json!({"data": {"token": STANDARD.encode(granted.token)}})).await;
    stored.context("cannot store the new token")?;
    tracing::info!(cluster = name, expires = %granted.expiration_timestamp.0, "renewed the member's token");
    Ok(())
}

/// Whether the member has cut the `asked` lifetime so short that the old token would outlast the new one.
fn is_a_loss(old: Validity, new: Validity, asked: i64) -> bool {
    new.seconds() < asked && new.expires < old.expires
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_shorter_token_is_taken_only_if_it_was_asked_for_or_lasts_longer() {
        let (old, short) = (Validity { issued: 0, expires: 9000 }, |issued| Validity { issued, expires: issued + 600 });
        assert!(is_a_loss(old, short(900), 9000));
        assert!(!is_a_loss(old, short(900), 600) && !is_a_loss(old, short(8500), 9000));
    }
}
