//! Notices that Karmada's manager is alive, whose detector would work against ours.

use std::{
    convert::Infallible,
    time::{Duration, Instant},
};

use flotilla_api::ObjectKey;
use flotilla_informer::{Client, ListOptions, Object};
use flotilla_runtime::Election;
use serde::Deserialize;

/// Looking reads only caches, so it can be done often.
const PAUSE: Duration = Duration::from_secs(1);

/// Watches Karmada's Lease in each of `namespaces`, and tells `report` after each look whether one is being renewed.
pub(super) async fn keep_looking(hub: &Client, namespaces: &[&str], report: impl Fn(bool)) -> Infallible {
    let follow = |namespace: &&str| {
        let store = hub.watch(&Election::LEASE, ListOptions::all().in_namespace(namespace));
        (store, ObjectKey::new(namespace, Election::KARMADA_LEASE), Renewals::default())
    };
    let (mut leases, mut said) = (namespaces.iter().map(follow).collect::<Vec<_>>(), false);
    loop {
        let mut alive = false;
        for (store, key, renewals) in &mut leases {
            alive |= renewals.is_renewed(store.get(key).found().as_deref(), Instant::now());
        }
        report(alive);
        if alive && !said {
            said = true;
            tracing::warn!(
                "Karmada's manager is alive and cannot switch off its detector and dependencies controller; add \
                 -detector,-dependencies to --controllers, or stop it"
            );
        }
        tokio::time::sleep(PAUSE).await;
    }
}

#[derive(Deserialize)]
#[serde(rename_all = "camelCase")]
struct Spec {
    holder_identity: String,
    renew_time: String,
    lease_duration_seconds: u32,
}

/// The renewals of one Lease, timed by our own clock.
#[derive(Default)]
struct Renewals {
    renew_time: Option<String>,
    last_renewal: Option<Instant>,
}

impl Renewals {
    /// Whether a holder other than flotilla was seen to renew `lease` within its duration.
    fn is_renewed(&mut self, lease: Option<&Object>, now: Instant) -> bool {
        let is_rivals = |spec: &Spec| !spec.holder_identity.is_empty() && !Election::is_flotilla(&spec.holder_identity);
        let Some(spec) = lease.and_then(|lease| lease.spec().ok()).filter(is_rivals) else {
            *self = Self::default();
            return false;
        };
        if self.renew_time.as_ref().is_some_and(|earlier| *earlier != spec.renew_time) {
            self.last_renewal = Some(now);
        }
        self.renew_time = Some(spec.renew_time);
        self.last_renewal.is_some_and(|at| now - at < Duration::from_secs(spec.lease_duration_seconds.into()))
    }
}

#[cfg(test)]
mod tests {
    use serde_json::json;

    use super::*;

    #[test]
    fn only_a_lease_that_someone_else_keeps_renewing_shows_a_rival() {
        let (mut renewals, start) = (Renewals::default(), Instant::now());
        for (second, holder, renewed, is_alive) in [
            (0, "karmada", "a", false),
            (1, "karmada", "a", false),
            (2, "karmada", "b", true),
            (16, "karmada", "b", true),
            (17, "karmada", "b", false),
            (18, "karmada", "c", true),
            (19, "", "d", false),
            (20, "host_flotilla-1", "e", false),
            (21, "host_flotilla-1", "f", false),
        ] {
            let spec = json!({"holderIdentity": holder, "renewTime": renewed, "leaseDurationSeconds": 15});
            let lease = json!({"apiVersion": "v1", "kind": "Lease", "metadata": {"name": "l"}, "spec": spec});
            let lease = Object::from_value(&lease).unwrap();
            assert_eq!(renewals.is_renewed(Some(&lease), start + Duration::from_secs(second)), is_alive, "at {second}");
        }
    }
}
