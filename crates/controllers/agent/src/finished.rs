//! Remembers which objects have run to their end, so that they are not created again.

use std::{collections::HashMap, sync::Arc};

use flotilla_api::keys;
use flotilla_apply::{Run, Target};
use flotilla_informer::Object;
use parking_lot::Mutex;
use serde_json::{Value, json};

use crate::claims::Claim;

/// The largest status that a record keeps. A Secret holds 1 MiB, of which the bundle may take half.
const STATUS_LIMIT: usize = 256 * 1024;

/// How one object's run ended, and the object's state at that time.
type End = (Run, Arc<Object>);

/// The ends that the watches have reported and no pass has recorded yet, by work.
#[derive(Default)]
pub(crate) struct Ends(Mutex<HashMap<String, Vec<End>>>);

impl Ends {
    pub(crate) fn note(&self, work: &str, end: End) {
        self.0.lock().entry(work.to_owned()).or_default().push(end);
    }

    /// Applies the work's ends to the claims that they belong to, and forgets them.
    pub(crate) fn record(&self, work: &str, claims: &mut [Claim]) {
        for (run, object) in self.0.lock().remove(work).into_iter().flatten() {
            let template_uid = object.annotation(keys::TEMPLATE_UID).filter(|uid| !uid.is_empty());
            for claim in claims.iter_mut().filter(|claim| claim.is_on(&Target::from(&*object))) {
                if claim.marks.template_uid == template_uid && claim.marks.are_on(&object) {
                    claim.set_run(run.clone());
                }
            }
        }
    }
}

impl Claim {
    pub(crate) fn set_run(&mut self, run: Run) {
        self.finished = match &run {
            Run::Finished(Some(object)) => {
                let status = object.status::<Value>().ok().filter(|_| object.status_json().len() <= STATUS_LIMIT);
                Some(json!({"metadata": {"generation": object.generation()}, "status": status}))
            }
            _ => None,
        };
        self.run = run;
    }

    /// Whether the object is to be created if the member does not have it.
    pub(crate) fn may_create(&self) -> bool {
        self.finished.is_none() && self.run.may_create()
    }

    /// What feedback is read from once the finished object is gone: `manifest` with the object's last status.
    pub(crate) fn last_state(&self, manifest: &Value) -> Option<Arc<Object>> {
        let mut state = manifest.clone();
        json_patch::merge(&mut state, self.finished.as_ref()?);
        Object::from_value(&state).ok()
    }
}
