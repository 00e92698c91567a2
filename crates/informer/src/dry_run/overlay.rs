//! Stands between a watch and its handler during a dry run: pretended objects hide their real states.

use std::{collections::BTreeMap, sync::Arc};

use flotilla_api::{Gvk, ObjectKey};
use parking_lot::Mutex;

use super::pretended::{Difference, Place, Pretended, within};
use crate::{Handler, ListOptions, Object, State};

/// A kind that is watched but cannot be read. Controllers wait for it, so writes may be due that were not pretended.
#[derive(Clone, Debug, PartialEq, Eq, PartialOrd, Ord)]
#[non_exhaustive]
pub struct BlindSpot {
    /// The member; `None` for the hub.
    pub member: Option<String>,
    /// The kind.
    pub gvk: Gvk,
    /// Why it cannot be read.
    pub cause: String,
}

pub(super) struct Overlay {
    pretended: Arc<Mutex<Pretended>>,
    place: Place,
    options: ListOptions,
    handler: Arc<dyn Handler>,
    state: Mutex<State>,
}

impl Overlay {
    pub(super) fn new(
        pretended: Arc<Mutex<Pretended>>,
        place: Place,
        options: &ListOptions,
        handler: Arc<dyn Handler>,
    ) -> Self {
        Self { pretended, place, options: options.clone(), handler, state: Mutex::new(State::Syncing) }
    }

    /// `None` if the handler knows what the server holds.
    pub(super) fn blind_spot(&self) -> Option<BlindSpot> {
        let cause = match &*self.state.lock() {
            State::Synced | State::NotServed => return None,
            State::Syncing => "no answer yet".to_owned(),
            State::Failing(error) => error.to_string(),
        };
        let (member, gvk) = self.place.clone();
        Some(BlindSpot { member, gvk, cause })
    }

    fn unless_pretended(&self, json: &str, pass: impl FnOnce()) {
        let state = self.pretended.lock();
        let is_pretended = |pretended: &BTreeMap<ObjectKey, Difference>| {
            Object::parse(&Arc::new(self.place.1.clone()), json).is_ok_and(|real| pretended.contains_key(real.key()))
        };
        if !state.objects.get(&self.place).is_some_and(is_pretended) {
            pass();
        }
    }
}

impl Handler for Overlay {
    fn list_started(&self) {
        self.handler.list_started();
    }

    fn applied(&self, json: &str) {
        self.unless_pretended(json, || self.handler.applied(json));
    }

    fn list_finished(&self) {
        let state = self.pretended.lock();
        for object in state.objects.get(&self.place).into_iter().flat_map(|pretended| within(&self.options, pretended))
        {
            self.handler.applied(object.json());
        }
        self.handler.list_finished();
    }

    fn deleted(&self, json: &str) {
        self.unless_pretended(json, || self.handler.deleted(json));
    }

    fn state_changed(&self, state: State) {
        *self.state.lock() = state.clone();
        self.handler.state_changed(state);
    }

    fn is_busy(&self) -> bool {
        matches!(*self.state.lock(), State::Syncing) || self.handler.is_busy()
    }
}
