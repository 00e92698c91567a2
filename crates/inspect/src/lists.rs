//! Lists of objects that the user may lack the right to read, each read once or kept current by a watch.

use std::{
    collections::{BTreeSet, HashMap},
    sync::Arc,
    time::Duration,
};

use anyhow::{Context, Result};
use flotilla_api::{Gvk, ObjectKey};
use flotilla_informer::{Client, Error, Object, State, Store, Subscription};
use tokio::{
    sync::Notify,
    time::{sleep, timeout},
};

use crate::{HubReader, NotSeen, not_seen::plural, reader::within};

const DEBOUNCE: Duration = Duration::from_millis(200);
/// Clocks run out and watches break although no object changes.
const LONGEST_WAIT: Duration = Duration::from_secs(1);

pub(crate) struct Lists {
    pub(crate) client: Client,
    /// Set if the lists are watched.
    changed: Option<Arc<Notify>>,
    sources: HashMap<(Gvk, String), Source>,
}

enum Source {
    Listed(Vec<Arc<Object>>),
    Watched { store: Store, _subscription: Subscription },
    Forbidden,
}

impl Lists {
    pub(crate) fn once(hub: &HubReader) -> Self {
        Self { client: hub.client.clone(), changed: None, sources: HashMap::new() }
    }

    pub(crate) fn watched(hub: &HubReader) -> Self {
        Self { changed: Some(Arc::default()), ..Self::once(hub) }
    }

    /// The objects of `namespace`, or of all if it is empty. `None` if the user may not list them.
    pub(crate) async fn list(&mut self, gvk: &Gvk, namespace: &str) -> Result<Option<Vec<Arc<Object>>>> {
        if matches!(self.client.discovery().resource(gvk), Err(Error::NotServed(_))) {
            return Ok(Some(Vec::new()));
        }
        let place = (gvk.clone(), namespace.to_owned());
        if let Some(changed) = self.changed.clone().filter(|_| !self.sources.contains_key(&place)) {
            let store = self.client.watch(gvk, within(namespace));
            let _subscription = store.subscribe(move |_| changed.notify_one());
            store.settled().await;
            self.sources.insert(place.clone(), Source::Watched { store, _subscription });
        }
        match self.sources.get(&place) {
            Some(Source::Forbidden) => return Ok(None),
            Some(Source::Listed(objects)) => return Ok(Some(objects.clone())),
            Some(Source::Watched { store, .. }) if matches!(store.state(), State::Synced) => {
                return Ok(Some(store.list()));
            }
            // The cache of a broken or forbidden watch may be old, so the server is asked.
            _ => {}
        }
        // An API server that has just started refuses everyone until it has read the roles.
        let was_allowed = matches!(self.sources.get(&place), Some(Source::Watched { store, .. }) if store.has_synced());
        match self.client.list(gvk, &within(namespace)).await {
            Err(error) if error.is_forbidden() && !was_allowed => {
                self.sources.insert(place, Source::Forbidden);
                Ok(None)
            }
            listed => {
                let objects = listed.with_context(|| format!("cannot list each {}", gvk.kind()))?;
                self.sources.entry(place).or_insert_with(|| Source::Listed(objects.clone()));
                Ok(Some(objects))
            }
        }
    }

    /// One object. The right to get it is enough, and only the server itself can say that it is absent.
    pub(crate) async fn get(&mut self, gvk: &Gvk, key: &ObjectKey) -> Result<Option<Arc<Object>>> {
        match self.list(gvk, key.namespace()).await?.into_iter().flatten().find(|object| object.key() == key) {
            Some(object) => Ok(Some(object)),
            None => self.client.get(gvk, key).await.with_context(|| format!("cannot read {} {key}", gvk.kind())),
        }
    }

    /// Notes each kind whose list was forbidden, as one that `hides` something.
    pub(crate) fn note_forbidden(&self, not_seen: &mut NotSeen, hides: &str) {
        let forbidden = self.sources.iter().filter(|(_, source)| matches!(source, Source::Forbidden));
        for kind in BTreeSet::from_iter(forbidden.map(|((gvk, _), _)| plural(gvk))) {
            not_seen.note((&kind, hides));
        }
    }

    /// Waits until a watched object changes, or a second has passed.
    pub(crate) async fn changed(&self) {
        if let Some(changed) = &self.changed {
            let _ = timeout(LONGEST_WAIT, changed.notified()).await;
        }
        sleep(DEBOUNCE).await;
    }
}
