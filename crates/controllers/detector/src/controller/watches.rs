//! The kinds of template that are watched, and their objects by claim.

use std::{
    collections::HashMap,
    sync::{Arc, Weak},
};

use flotilla_api::{Gvk, ObjectKey};
use flotilla_informer::{Client, Index, ListOptions, Object, State, Store, Subscription};
use parking_lot::Mutex;
use tokio_util::task::AbortOnDropHandle;

use super::Detector;
use crate::claim::{self, Claim};

/// A store whose objects can be found by the policy that has claimed them.
#[derive(Clone)]
pub(super) struct Claims {
    store: Store,
    index: Index,
}

impl Claims {
    /// A claimed object is filed under its policy, and any other under its namespace.
    pub(super) fn new(store: Store) -> Self {
        let index = store.index_content(|object| {
            vec![Claim::on(object).map_or_else(|| object.namespace().to_owned(), |claim| filed_under(&claim.policy))]
        });
        Self { store, index }
    }

    pub(super) fn store(&self) -> &Store {
        &self.store
    }

    pub(super) fn held_by(&self, policy: &ObjectKey) -> Vec<Arc<Object>> {
        self.index.get(&filed_under(policy))
    }

    pub(super) fn one_held_by(&self, policy: &ObjectKey) -> Option<Arc<Object>> {
        self.index.first(&filed_under(policy))
    }

    /// The objects without a claim in `namespace`, or in all if that is empty.
    pub(super) fn unclaimed(&self, namespace: &str) -> Vec<Arc<Object>> {
        if namespace.is_empty() {
            return self.store.list().into_iter().filter(|object| Claim::on(object).is_none()).collect();
        }
        self.index.get(namespace)
    }

    pub(super) fn marked(&self) -> impl Iterator<Item = Arc<Object>> + use<> {
        self.store.list().into_iter().filter(|object| claim::is_marked(object))
    }
}

/// The slash tells it from any namespace.
fn filed_under(policy: &ObjectKey) -> String {
    format!("{}/{}", policy.namespace(), policy.name())
}

/// A kind is watched while a policy names it, and after that until its last claim is gone.
pub(super) struct Watches {
    hub: Client,
    detector: Weak<Detector>,
    kinds: Mutex<HashMap<Gvk, Watched>>,
}

struct Watched {
    claims: Claims,
    /// How many selectors name it.
    selectors: usize,
    /// It was of no use at the last look, too. Waiting for a second one spares a replaced policy a new list.
    was_idle: bool,
    _subscription: Subscription,
    _returns: AbortOnDropHandle<()>,
}

impl Watched {
    fn start(store: Store, detector: Weak<Detector>) -> Self {
        let _returns = AbortOnDropHandle::new(tokio::spawn(follow_returns(store.clone(), detector.clone())));
        let _subscription = store.subscribe(move |change| {
            if let Some(detector) = detector.upgrade() {
                detector.template_changed(change);
            }
        });
        Self { claims: Claims::new(store), selectors: 0, was_idle: false, _subscription, _returns }
    }
}

/// While a kind is not served its templates are out of sight, and when it returns with them nothing has changed
/// that would wake them. Their policies may have, though.
async fn follow_returns(store: Store, detector: Weak<Detector>) {
    while store.states().wait_for(|state| matches!(state, State::NotServed)).await.is_ok() {
        store.synced().await;
        if let Some(detector) = detector.upgrade() {
            detector.recheck(store.list());
        }
    }
}

impl Watches {
    pub(super) fn new(hub: Client, detector: Weak<Detector>) -> Self {
        Self { hub, detector, kinds: Mutex::default() }
    }

    /// Watches `gvk` for the sake of `selectors` more selectors; with none, only for its claims.
    pub(super) fn want(&self, gvk: &Gvk, selectors: usize) {
        let mut kinds = self.kinds.lock();
        let start = || Watched::start(self.hub.watch(gvk, ListOptions::all()), self.detector.clone());
        let watched = kinds.entry(gvk.clone()).or_insert_with(start);
        watched.selectors += selectors;
        watched.was_idle = false;
    }

    /// Undoes the wish of one selector.
    pub(super) fn unwant(&self, gvk: &Gvk) {
        if let Some(watched) = self.kinds.lock().get_mut(gvk) {
            watched.selectors = watched.selectors.saturating_sub(1);
        }
    }

    pub(super) fn matching(&self, wanted: impl Fn(&Gvk) -> bool) -> Vec<Claims> {
        self.kinds.lock().iter().filter(|(gvk, _)| wanted(gvk)).map(|(_, watched)| watched.claims.clone()).collect()
    }

    /// Ends the watches that have had no selector and no claim, made or `being_claimed`, at two calls in a row.
    pub(super) fn stop_idle(&self, being_claimed: impl Fn(&Gvk) -> bool) {
        let discovery = self.hub.discovery();
        self.kinds.lock().retain(|gvk, watched| {
            let may_have_claims = || {
                let is_listable = discovery.resource(gvk).is_ok_and(|resource| resource.propagatable);
                let claims = &watched.claims;
                is_listable && (being_claimed(gvk) || !claims.store.has_synced() || claims.marked().next().is_some())
            };
            let is_idle = watched.selectors == 0 && !may_have_claims();
            !(std::mem::replace(&mut watched.was_idle, is_idle) && is_idle)
        });
    }
}
