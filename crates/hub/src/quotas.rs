//! Writes to bindings that a FederatedResourceQuota may refuse.
//!
//! On a Karmada hub the webhook checks and charges each write, so only its answer is read here. On a standalone hub the
//! check is made here, from the bindings themselves. No total is stored, so a write that fails has charged nothing.

use std::{
    hash::{BuildHasher, RandomState},
    sync::{Arc, LazyLock},
};

use flotilla_api::{
    binding::Binding,
    quota::{self, Exceeded, FederatedResourceQuota, Usage},
};
use flotilla_informer::{Client, NotSynced};
use flotilla_runtime::{Context, Gate, Result, metrics::counter};
use prometheus::IntCounterVec;
use tokio::sync::Mutex;

use crate::{Cached, Change, Store};

/// Namespaces share this many locks, so that none is kept for a namespace that is gone.
const LOCKS: usize = 256;

static REFUSALS: LazyLock<IntCounterVec> = LazyLock::new(|| {
    counter("flotilla_quota_refusals_total", "Writes to bindings that a quota refused, retries included.", &[])
});

/// How a write through [`Quotas::patch`] ended.
pub enum Admission {
    /// The binding as it is now.
    Admitted(Cached<Binding>),
    /// Nothing was written. The message names the quota.
    Refused(String),
}

/// The way to raise a binding's replicas or requests. All controllers of a process share it.
#[derive(Clone)]
pub struct Quotas {
    hub: Client,
    bindings: Store<Binding>,
    /// Present with the gate `FederatedQuotaEnforcement`. Its changes may end a refusal.
    pub store: Option<Store<FederatedResourceQuota>>,
    standalone: bool,
    locks: Arc<(RandomState, [Mutex<()>; LOCKS])>,
}

impl Quotas {
    /// Those of the context's hub.
    pub fn of(cx: &Context) -> Self {
        REFUSALS.with_label_values::<&str>(&[]);
        cx.shared(|| Self {
            hub: cx.hub.clone(),
            bindings: Store::watch(&cx.hub),
            store: cx.settings.enabled(Gate::FederatedQuotaEnforcement).then(|| Store::watch(&cx.hub)),
            standalone: cx.standalone,
            locks: Arc::new((RandomState::new(), std::array::from_fn(|_| Mutex::default()))),
        })
    }

    /// Whether this process enforces the quotas of `namespace`. Otherwise Karmada's webhook does, or nothing.
    pub fn are_checked_here(&self, namespace: &str) -> bool {
        self.store.is_some() && self.standalone && !namespace.is_empty()
    }

    /// Patches `stored` to `wanted`, unless a quota of its namespace refuses.
    pub async fn patch(&self, stored: &Cached<Binding>, wanted: &Binding) -> Result<Admission> {
        let admission = self.check_and_patch(stored, wanted).await?;
        if matches!(admission, Admission::Refused(_)) {
            REFUSALS.with_label_values::<&str>(&[]).inc();
        }
        Ok(admission)
    }

    /// The bindings that `change` may have made room for, if `is_refused` holds for them.
    pub fn waiting_for(
        &self,
        change: &Change<FederatedResourceQuota>,
        is_refused: fn(&Binding) -> bool,
    ) -> Vec<Cached<Binding>> {
        let mut bindings = self.bindings.in_namespace(change.key().namespace());
        // The search of the text spares decoding all the others.
        bindings.retain(|it| it.status_json().contains(quota::QUOTA_EXCEEDED));
        bindings.retain(|it| it.read().is_ok_and(|binding| is_refused(&binding)));
        bindings
    }

    async fn check_and_patch(&self, stored: &Cached<Binding>, wanted: &Binding) -> Result<Admission> {
        let quotas = self.to_check(stored, wanted).await?;
        // Held until the reply is in the cache, where the namespace's next check finds it.
        let mut _turn = None;
        if !quotas.is_empty() {
            let (hasher, locks) = &*self.locks;
            _turn = Some(locks[hasher.hash_one(stored.namespace()) as usize % LOCKS].lock().await);
            self.bindings.settled().await;
            if !self.bindings.is_current() {
                return Err(NotSynced.into());
            }
            let others = || {
                let others = self.bindings.in_namespace(stored.namespace());
                let others = others.iter().filter(|other| other.key() != stored.key());
                let usages: Vec<Arc<Usage>> = others.filter_map(|other| other.memo().ok()).collect();
                quota::total(usages.iter().map(|usage| &usage.reserved))
            };
            if let Err(exceeded) = quota::admit(&quotas, &stored.read()?, wanted, others) {
                return Ok(Admission::Refused(exceeded.to_string()));
            }
        }
        match stored.patch(&self.hub, |binding| binding.clone_from(wanted)).await {
            Ok(written) => Ok(Admission::Admitted(written.unwrap_or_else(|| stored.clone()))),
            Err(error) if error.code() == Some(403) && Exceeded::is_in(&error.to_string()) => {
                Ok(Admission::Refused(error.to_string()))
            }
            Err(error) => Err(error),
        }
    }

    /// The quotas that this process must check the write against.
    async fn to_check(&self, stored: &Cached<Binding>, wanted: &Binding) -> Result<Vec<FederatedResourceQuota>> {
        let store = self.store.as_ref().filter(|_| self.are_checked_here(stored.namespace()));
        let Some(store) = store else { return Ok(Vec::new()) };
        if wanted.growth_since(&stored.read()?).is_empty() {
            return Ok(Vec::new());
        }
        store.settled().await;
        if !store.is_known() {
            return Err(NotSynced.into());
        }
        let read = |quota: &Cached<FederatedResourceQuota>| Ok(quota.read()?);
        store.in_namespace(stored.namespace()).iter().map(read).collect()
    }
}
