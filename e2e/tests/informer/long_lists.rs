//! A list of several pages, during which objects change and etcd is compacted.

use std::{
    collections::BTreeMap,
    sync::{Arc, Barrier},
};

use flotilla_e2e::{Result, kinds::CONFIG_MAP, objects, until, until_eq};
use flotilla_informer::{Handler, ListOptions, State};
use parking_lot::Mutex;
use serde_json::{Value, json};

use crate::{CONFIG_MAPS, Informer, SERVER};

/// Two pages.
const OBJECTS: usize = 210;

/// Stops at the first object until the test lets it go on.
struct Paused {
    turn: Barrier,
    lists: Mutex<usize>,
    /// Each object's values in turn, without repeats.
    seen: Mutex<BTreeMap<String, Vec<String>>>,
}

impl Paused {
    fn note(&self, json: &str, gone: bool) {
        let object: Value = serde_json::from_str(json).unwrap_or_default();
        let [name, value] =
            [&object["metadata"]["name"], &object["data"]["v"]].map(|it| it.as_str().unwrap_or_default());
        let mut seen = self.seen.lock();
        let values = seen.entry(name.to_owned()).or_default();
        values.push(if gone { "gone" } else { value }.to_owned());
        values.dedup();
    }
}

impl Handler for Paused {
    fn list_started(&self) {
        *self.lists.lock() += 1;
    }

    fn applied(&self, json: &str) {
        if self.seen.lock().is_empty() {
            self.turn.wait();
            self.turn.wait();
        }
        self.note(json, false);
    }

    fn list_finished(&self) {}

    fn deleted(&self, json: &str) {
        self.note(json, true);
    }

    fn state_changed(&self, _: State) {}
}

#[test]
fn a_list_that_outlasts_a_compaction_ends_and_takes_no_object_back() -> Result<()> {
    SERVER.exclusive(|api, ns| {
        let create = |name: &str| api.create(&objects::config_map(ns, name, json!({"v": "0"})));
        (0..OBJECTS).try_for_each(|number| create(&format!("c{number:03}")).map(drop))?;
        let (informer, mark) = (Informer::of(api)?, api.mark());
        let handler = Arc::new(Paused { turn: Barrier::new(2), lists: Mutex::new(0), seen: Mutex::default() });
        let _inside = informer.runtime.enter();
        let _watcher = informer.client.watch_with(&CONFIG_MAPS, ListOptions::all().in_namespace(ns), handler.clone());

        handler.turn.wait();
        let changed = (|| {
            for (name, value) in [("c000", "1"), ("c205", "1"), ("c205", "2")] {
                api.patch(CONFIG_MAP, ns, name, json!({"data": {"v": value}}))?;
            }
            ["c001", "c206"].into_iter().try_for_each(|name| api.delete(CONFIG_MAP, ns, name))?;
            ["a-new", "z-new"].into_iter().try_for_each(|name| create(name).map(drop))?;
            api.compact_etcd()
        })();
        handler.turn.wait();
        changed?;

        let wanted = json!({"c000": ["0", "1"], "c205": ["2"], "c001": ["0", "gone"], "c206": ["gone"],
            "a-new": ["0"], "z-new": ["0"]});
        let of_changed = || {
            let mut seen = handler.seen.lock().clone();
            seen.retain(|name, _| wanted.get(name).is_some());
            Ok(json!(seen))
        };
        until_eq("the changes", of_changed, wanted.clone())?;
        assert_eq!((*handler.lists.lock(), handler.seen.lock().len()), (1, OBJECTS + 2));
        until("an expired page in the audit log", || Ok(mark.requests()?.iter().any(|request| request.code == 410)))
    })
}
