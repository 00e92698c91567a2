//! The kinds of template that are watched, and their objects by claim.

use std::{
    collections::HashMap,
    sync::{Arc, OnceLock},
};

use flotilla_api::{Gvk, ObjectKey};
use flotilla_informer::{Change, Client, Index, ListOptions, Object, State, Store, Subscription};
use flotilla_runtime::{Event, Source};
use parking_lot::Mutex;

use crate::plan::claim::{self, Claim};

/// The templates of one kind. A claimed one is indexed by its [`claim_term`], and any other by its namespace.
#[derive(Clone)]
pub(crate) struct Claims {
    pub(crate) store: Store,
    pub(crate) index: Arc<Index>,
}

impl Claims {
    /// The objects without a claim in `namespace`, or in all if that is empty.
    pub(crate) fn unclaimed(&self, namespace: &str) -> Vec<Arc<Object>> {
        if namespace.is_empty() {
            return self.store.list().into_iter().filter(|object| Claim::on(object).is_none()).collect();
        }
        self.index.get(namespace)
    }

    pub(crate) fn with_policy_id(&self) -> impl Iterator<Item = Arc<Object>> + use<> {
        self.store.list().into_iter().filter(|object| claim::has_policy_id(object))
    }
}

/// The index term for a policy's claims. The slash tells it from any namespace.
pub(crate) fn claim_term(policy: &ObjectKey) -> String {
    format!("{}/{}", policy.namespace(), policy.name())
}

pub(crate) enum TemplateEvent {
    Changed(Change),
    /// The kind was not served for a while. Its templates may be unchanged, but their policies may not.
    ServedAgain(Store),
}

impl Event for TemplateEvent {}

type Handler = Arc<dyn Fn(&TemplateEvent) + Send + Sync>;

/// A kind is watched while a policy names it or selects one of its objects, and after that until its last claim is gone.
pub(crate) struct TemplateKinds {
    hub: Client,
    handler: OnceLock<Handler>,
    kinds: Mutex<HashMap<Gvk, Watched>>,
}

struct Watched {
    claims: Claims,
    /// How many selectors name it.
    selectors: usize,
    /// It was unused at the last check, too. Waiting for a second check spares a replaced policy a new list.
    was_idle: bool,
    _subscriptions: Option<[Subscription; 2]>,
}

/// The handler hears only of kinds whose watch starts after this. Nobody waits for their first lists.
impl Source for TemplateKinds {
    type Event = TemplateEvent;

    fn on_event(&self, handler: impl Fn(&TemplateEvent) + Clone + Send + Sync + 'static) -> Vec<Subscription> {
        self.handler.get_or_init(|| Arc::new(handler));
        Vec::new()
    }
}

fn subscribe(store: Store, handler: Handler) -> [Subscription; 2] {
    let on_change = handler.clone();
    let changes = store.subscribe(move |change| on_change(&TemplateEvent::Changed(change.clone())));
    let returns = Subscription::spawn(async move {
        while store.states().wait_for(|state| matches!(state, State::NotServed)).await.is_ok() {
            store.synced().await;
            handler(&TemplateEvent::ServedAgain(store.clone()));
        }
    });
    [changes, returns]
}

impl TemplateKinds {
    pub(crate) fn new(hub: &Client) -> Self {
        Self { hub: hub.clone(), handler: OnceLock::new(), kinds: Mutex::default() }
    }

    /// Watches `gvk` for the sake of `selectors` more selectors; with none, only for its claims.
    pub(crate) fn acquire(&self, gvk: &Gvk, selectors: usize) {
        let mut kinds = self.kinds.lock();
        let watched = kinds.entry(gvk.clone()).or_insert_with(|| {
            let store = self.hub.watch(gvk, ListOptions::all());
            let index = store.index_content(|object| {
                vec![Claim::on(object).map_or_else(|| object.namespace().to_owned(), |it| claim_term(&it.policy))]
            });
            let _subscriptions = self.handler.get().map(|handler| subscribe(store.clone(), handler.clone()));
            Watched { claims: Claims { store, index: index.into() }, selectors: 0, was_idle: false, _subscriptions }
        });
        watched.selectors += selectors;
        watched.was_idle = false;
    }

    /// Counts one selector less.
    pub(crate) fn release(&self, gvk: &Gvk) {
        if let Some(watched) = self.kinds.lock().get_mut(gvk) {
            watched.selectors = watched.selectors.saturating_sub(1);
        }
    }

    pub(crate) fn matching(&self, wanted: impl Fn(&Gvk) -> bool) -> Vec<Claims> {
        self.kinds.lock().iter().filter(|(gvk, _)| wanted(gvk)).map(|(_, watched)| watched.claims.clone()).collect()
    }

    /// Ends the watches that have had no selector and no claim, made or `being_claimed`, at two calls in a row.
    /// A store that `holds_selected` objects stays too.
    pub(crate) fn stop_idle(&self, being_claimed: impl Fn(&Gvk) -> bool, holds_selected: impl Fn(&Store) -> bool) {
        let discovery = self.hub.discovery();
        self.kinds.lock().retain(|gvk, watched| {
            let may_have_claims = || {
                let is_listable = discovery.resource(gvk).is_ok_and(|resource| resource.propagatable);
                let claims = &watched.claims;
                is_listable
                    && (being_claimed(gvk)
                        || !claims.store.has_synced()
                        || claims.with_policy_id().next().is_some()
                        || holds_selected(&claims.store))
            };
            let is_idle = watched.selectors == 0 && !may_have_claims();
            !(std::mem::replace(&mut watched.was_idle, is_idle) && is_idle)
        });
    }
}
