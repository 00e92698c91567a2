//! What this process saw happen and the hub does not record. Nothing stays here for long once a template is reconciled.
//!
//! These maps are not the queue's per-key state: a reconcile takes its own entry out, and a deletion must be remembered
//! after its template is gone.

use std::{
    collections::HashMap,
    time::{Duration, Instant},
};

use flotilla_api::{ObjectKey, binding::Binding};
use parking_lot::Mutex;

use crate::plan::{policy::Moment, template::TemplateId};

/// Far longer than one watch lags behind another.
const CLAIM_MEMORY: Duration = Duration::from_secs(30);
/// The longest that an edit waits for the scheduler to be done with the one before it.
const SCHEDULERS_TURN: Duration = Duration::from_secs(1);

/// What has happened to a template since it was last reconciled.
#[derive(Clone, Debug, Default, PartialEq)]
pub(crate) struct RecentChanges {
    /// More than its status changed.
    pub(crate) change: bool,
    /// Its user made or edited it, or deleted its binding.
    pub(crate) edit: bool,
    /// The UID of a claimed template of this name that was deleted.
    pub(crate) deletion: Option<String>,
    /// Its binding, which is being deleted.
    pub(crate) predecessor: Option<Box<Binding>>,
}

#[derive(Default)]
pub(crate) struct Memory {
    recent: Mutex<HashMap<TemplateId, RecentChanges>>,
    fresh_claims: Mutex<HashMap<TemplateId, (Moment, Instant)>>,
    claiming: Mutex<HashMap<TemplateId, ObjectKey>>,
    /// When an edit of each template was last written to its binding.
    passed_on: Mutex<HashMap<TemplateId, Instant>>,
}

/// Says, until it is dropped, that a policy's claim may be on its way to a template or its binding.
pub(crate) struct Claiming<'a>(&'a Memory, TemplateId);

impl Drop for Claiming<'_> {
    fn drop(&mut self) {
        self.0.claiming.lock().remove(&self.1);
    }
}

impl Memory {
    /// Adds to the template's recent changes.
    pub(crate) fn note(&self, id: &TemplateId, more: RecentChanges) {
        if more != RecentChanges::default() {
            let mut all = self.recent.lock();
            let recent = all.entry(id.clone()).or_default();
            recent.change |= more.change;
            recent.edit |= more.edit;
            recent.deletion = recent.deletion.take().or(more.deletion);
            recent.predecessor = recent.predecessor.take().or(more.predecessor);
        }
    }

    pub(crate) fn take(&self, id: &TemplateId) -> RecentChanges {
        self.recent.lock().remove(id).unwrap_or_default()
    }

    pub(crate) fn start_claiming(&self, id: &TemplateId, policy: &ObjectKey) -> Claiming<'_> {
        self.claiming.lock().insert(id.clone(), policy.clone());
        Claiming(self, id.clone())
    }

    /// Whether `test` holds for any template and the policy that is claiming it right now.
    pub(crate) fn is_claiming(&self, test: impl Fn(&TemplateId, &ObjectKey) -> bool) -> bool {
        self.claiming.lock().iter().any(|(id, policy)| test(id, policy))
    }

    /// Records when a claim was made that a policy which is still on its way may correct; `None` makes it final.
    pub(crate) fn set_claimed(&self, id: &TemplateId, moment: Option<Moment>) {
        match moment {
            Some(moment) => self.fresh_claims.lock().insert(id.clone(), (moment, Instant::now())),
            None => self.fresh_claims.lock().remove(id),
        };
    }

    pub(crate) fn claimed(&self, id: &TemplateId) -> Option<Moment> {
        self.fresh_claims.lock().get(id).map(|(moment, _)| *moment)
    }

    /// The templates with a fresh claim at a moment for which `test` holds.
    pub(crate) fn claimed_when(&self, test: impl Fn(Moment) -> bool) -> Vec<TemplateId> {
        self.fresh_claims.lock().iter().filter(|(_, (moment, _))| test(*moment)).map(|(id, _)| id.clone()).collect()
    }

    pub(crate) fn note_passed_on(&self, id: &TemplateId) {
        self.passed_on.lock().insert(id.clone(), Instant::now());
    }

    /// Whether the template's last edit has only just been passed on.
    pub(crate) fn is_schedulers_turn(&self, id: &TemplateId) -> bool {
        self.passed_on.lock().get(id).is_some_and(|at| at.elapsed() < SCHEDULERS_TURN)
    }

    pub(crate) fn forget_old(&self) {
        let mut passed_on = self.passed_on.lock();
        passed_on.retain(|_, at| at.elapsed() < SCHEDULERS_TURN);
        passed_on.shrink_to_fit();
        let mut claims = self.fresh_claims.lock();
        claims.retain(|_, (_, made)| made.elapsed() < CLAIM_MEMORY);
        claims.shrink_to_fit();
        self.recent.lock().shrink_to_fit();
    }
}
