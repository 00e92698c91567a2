//! Whether an object that runs to an end, such as a Job, may be created when the member does not have it.

use std::{
    sync::Arc,
    time::{Duration, Instant},
};

use flotilla_api::keys;
use flotilla_informer::{Change, Object};
use flotilla_interpreter::{can_finish, has_finished};

use crate::{Owner, Target};

/// How long the watch gets to deliver the last state of an object that a request found missing.
const WATCH_GRACE: Duration = Duration::from_secs(5);

/// How far one template's object has got on one member. An object of a kind that never finishes is always `Due`.
#[derive(Clone, Debug, Default)]
pub enum Run {
    /// It has yet to be created, or was deleted before its end.
    #[default]
    Due,
    /// It exists and has not finished.
    Running,
    /// It has been missing since then, and the watch has not yet told how it ended.
    Missing(Instant),
    /// It ran to its end. Holds the object's last state, unless that was before a restart.
    Finished(Option<Arc<Object>>),
}

impl Run {
    /// What an object that is not being deleted shows.
    pub fn of(object: &Arc<Object>) -> Self {
        match can_finish(object.gvk()) {
            true => Self::finished(object).unwrap_or(Self::Running),
            false => Self::Due,
        }
    }

    /// Whether the object ran to its end.
    pub fn is_finished(&self) -> bool {
        matches!(self, Self::Finished(_))
    }

    /// Whether the object is to be created if the member does not have it.
    pub fn may_create(&self) -> bool {
        match self {
            Self::Due => true,
            Self::Missing(since) => since.elapsed() >= WATCH_GRACE,
            Self::Running | Self::Finished(_) => false,
        }
    }

    /// The run once a request has found, at `now`, that the member does not have the object.
    #[must_use]
    pub fn missing(self, now: Instant) -> Self {
        if matches!(self, Self::Running) { Self::Missing(now) } else { self }
    }

    fn finished(object: &Arc<Object>) -> Option<Self> {
        object.to_value().is_ok_and(|value| has_finished(&value)).then(|| Self::Finished(Some(object.clone())))
    }
}

/// The end of one object's run, as a watch reported it.
#[derive(Clone, Debug)]
pub struct RunEnd {
    /// How the run ended.
    pub run: Run,
    object: Arc<Object>,
}

impl RunEnd {
    /// The end that this change of a member's object shows, if any.
    ///
    /// States after the start of a deletion do not count, since deleting makes a running Pod or Job fail.
    pub fn of(change: &Change) -> Option<Self> {
        let last = change.last();
        let old = change.old().filter(|old| old.uid() == last.uid());
        if !can_finish(change.gvk()) || old.is_some_and(|old| old.is_deleting()) {
            return None;
        }
        let is_going = change.new().is_none() || last.is_deleting();
        let run = Run::finished(last).or_else(|| is_going.then(|| old.and_then(Run::finished).unwrap_or(Run::Due)))?;
        Some(Self { run, object: last.clone() })
    }

    /// Whether the object is the one that `owner` delivered as `target`, from the same template.
    pub fn is_of(&self, target: &Target, owner: Owner<'_>) -> bool {
        let template_uid = self.object.annotation(keys::TEMPLATE_UID).filter(|uid| !uid.is_empty());
        target.is_same_object(&Target::from(&*self.object))
            && owner.template_uid == template_uid.as_deref()
            && owner.owns(&self.object)
    }
}
