//! Remembers which of a Work's objects have run to their end, so that they are not created again.

use std::{collections::HashMap, sync::Arc};

use flotilla_api::{Condition, ObjectKey, conditions, keys, work::APPLIED};
use flotilla_apply::{Run, Target};
use flotilla_informer::{Change, Object};
use flotilla_interpreter::{can_finish, has_finished};
use flotilla_work::{Manifest, WorkView, identified};
use parking_lot::Mutex;

use crate::record::Record;

/// Present on a Work with a kind that can finish. Its message lists the objects that have.
pub(crate) const FINISHED: &str = "Finished";

const LIST_FOLLOWS: &str = "Finished, and not created again if the member deletes it: ";
const SEPARATOR: &str = "; ";

/// How one object's run ended, and the object's state at that time.
pub(crate) type End = (Run, Arc<Object>);

/// The ends that the members' watches have reported and execution has yet to record, by Work.
#[derive(Default)]
pub(crate) struct Ends(Mutex<HashMap<ObjectKey, Vec<End>>>);

impl Ends {
    /// Returns whether `change` ended a run. The Work must then be executed.
    pub(crate) fn note(&self, work: &ObjectKey, change: &Change) -> bool {
        let Some(run) = Run::ended_by(change) else { return false };
        self.0.lock().entry(work.clone()).or_default().push((run, change.last().clone()));
        true
    }

    /// Moves the Work's new ends to `pending`.
    pub(crate) fn take(&self, work: &ObjectKey, pending: &mut Vec<End>) {
        pending.extend(self.0.lock().remove(work).into_iter().flatten());
    }
}

/// Applies the record's pending ends to the manifests that they belong to.
pub(crate) fn record_ends(work: &WorkView, record: &mut Record) {
    for (run, object) in std::mem::take(&mut record.ends) {
        let template_uid = object.annotation(keys::TEMPLATE_UID).filter(|uid| !uid.is_empty());
        for (manifest, placed) in work.manifests.iter().zip(&mut record.placed) {
            let is_same = manifest.target.is_same_object(&Target::from(&*object))
                && manifest.template_uid() == template_uid.as_deref();
            if is_same && work.owner(Some(manifest)).owns(&object) {
                placed.run = run.clone();
            }
        }
    }
}

/// What tells the run of this manifest from that of another template of the same name. `None` if it cannot finish.
pub(crate) fn run_id(work: &WorkView, manifest: &Manifest) -> Option<Box<str>> {
    can_finish(&manifest.target.gvk).then(|| match manifest.template_uid() {
        Some(uid) => format!("{} of template {}", manifest.target, uid.escape_debug()).into(),
        None => format!("{} of Work {}", manifest.target, work.object.uid()).into(),
    })
}

/// What the Work's stored status says of a manifest's run. `is_delivered` if that status is of this very manifest.
pub(crate) fn recall(work: &WorkView, manifest: &Manifest, is_delivered: bool) -> Run {
    let Some(id) = run_id(work, manifest) else { return Run::Due };
    let condition = |type_| conditions::find(&work.status.conditions, type_);
    let list = condition(FINISHED).and_then(|it| it.message.strip_prefix(LIST_FOLLOWS));
    let is_listed = list.is_some_and(|list| list.split(SEPARATOR).any(|listed| listed == &*id));

    // Where Karmada or a release without the condition reported last, only the reflected status tells.
    let is_kept_up = condition(FINISHED).is_some() && condition(APPLIED).is_some_and(|it| it.observed_generation != 0);
    let is_reflected = || {
        let mut entries = work.status.manifest_statuses.iter();
        let entry = entries.find(|entry| identified(&entry.identifier).is_same_object(&manifest.target));
        let mut object = manifest.value.clone();
        object["status"] = entry.and_then(|entry| entry.status.clone()).unwrap_or_default();
        has_finished(&object)
    };
    if is_listed || (is_delivered && !is_kept_up && is_reflected()) { Run::Finished(None) } else { Run::Due }
}

/// The [`FINISHED`] condition.
pub(crate) fn condition(record: &Record) -> Option<Condition> {
    let runs = || record.placed.iter().filter_map(|placed| Some((placed.run_id.as_deref()?, &placed.run)));
    runs().next()?;
    let finished: Vec<_> = runs().filter(|(_, run)| run.is_finished()).map(|(id, _)| id).collect();
    Some(match finished.is_empty() {
        true => Condition::new(FINISHED, false, "NotFinished", "Nothing has run to its end."),
        false => Condition::new(FINISHED, true, "Finished", format!("{LIST_FOLLOWS}{}", finished.join(SEPARATOR))),
    })
}
