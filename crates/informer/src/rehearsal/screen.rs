//! Stands between a watch and its sink during a rehearsal: pretended objects hide their real states.

use std::{collections::BTreeMap, sync::Arc};

use flotilla_api::ObjectKey;
use parking_lot::Mutex;

use super::{BlindSpot, Difference, Place, Rehearsal, within};
use crate::{Object, Scope, Sink, State};

pub(super) struct Screen {
    rehearsal: Rehearsal,
    place: Place,
    scope: Scope,
    sink: Arc<dyn Sink>,
    state: Mutex<State>,
}

impl Screen {
    pub(super) fn new(rehearsal: &Rehearsal, place: Place, scope: &Scope, sink: Arc<dyn Sink>) -> Self {
        Self { rehearsal: rehearsal.clone(), place, scope: scope.clone(), sink, state: Mutex::new(State::Syncing) }
    }

    /// `None` if the sink knows what the server holds.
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
        let stage = self.rehearsal.0.lock();
        let is_pretended = |pretended: &BTreeMap<ObjectKey, Difference>| {
            Object::parse(&Arc::new(self.place.1.clone()), json).is_ok_and(|real| pretended.contains_key(real.key()))
        };
        if !stage.objects.get(&self.place).is_some_and(is_pretended) {
            pass();
        }
    }
}

impl Sink for Screen {
    fn list_started(&self) {
        self.sink.list_started();
    }

    fn applied(&self, json: &str) {
        self.unless_pretended(json, || self.sink.applied(json));
    }

    fn list_finished(&self) {
        let stage = self.rehearsal.0.lock();
        for object in stage.objects.get(&self.place).into_iter().flat_map(|pretended| within(&self.scope, pretended)) {
            self.sink.applied(object.json());
        }
        self.sink.list_finished();
    }

    fn deleted(&self, json: &str) {
        self.unless_pretended(json, || self.sink.deleted(json));
    }

    fn state_changed(&self, state: State) {
        *self.state.lock() = state.clone();
        self.sink.state_changed(state);
    }
}
