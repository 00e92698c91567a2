//! What this process saw happen and the hub does not record. Nothing stays here for a settled template.

use std::{
    collections::HashMap,
    time::{Duration, Instant},
};

use flotilla_api::ObjectKey;
use parking_lot::Mutex;

use crate::{policy::Moment, predecessor::Predecessor, template::TemplateId};

/// Far longer than one watch lags behind another.
const CLAIM_MEMORY: Duration = Duration::from_secs(30);

/// What has happened to a template since it was last dealt with.
#[derive(Clone, Debug, Default, PartialEq)]
pub(super) struct Seen {
    /// More than its status changed.
    pub(super) change: bool,
    /// Its user made or edited it, or deleted its binding.
    pub(super) edit: bool,
    /// The UID of a claimed template of this name that was deleted.
    pub(super) deletion: Option<String>,
    /// Its binding, which is being deleted.
    pub(super) predecessor: Option<Box<Predecessor>>,
}

#[derive(Default)]
pub(super) struct Memory {
    seen: Mutex<HashMap<TemplateId, Seen>>,
    fresh_claims: Mutex<HashMap<TemplateId, (Moment, Instant)>>,
    claiming: Mutex<HashMap<TemplateId, ObjectKey>>,
}

/// Says, until it is dropped, that a policy's marks may be on their way to a template or its binding.
pub(super) struct Claiming<'a>(&'a Memory, TemplateId);

impl Drop for Claiming<'_> {
    fn drop(&mut self) {
        self.0.claiming.lock().remove(&self.1);
    }
}

impl Memory {
    /// Adds to what was seen.
    pub(super) fn note(&self, id: &TemplateId, more: Seen) {
        if more != Seen::default() {
            let mut all = self.seen.lock();
            let seen = all.entry(id.clone()).or_default();
            seen.change |= more.change;
            seen.edit |= more.edit;
            seen.deletion = seen.deletion.take().or(more.deletion);
            seen.predecessor = seen.predecessor.take().or(more.predecessor);
        }
    }

    pub(super) fn take(&self, id: &TemplateId) -> Seen {
        self.seen.lock().remove(id).unwrap_or_default()
    }

    pub(super) fn start_claiming(&self, id: &TemplateId, policy: &ObjectKey) -> Claiming<'_> {
        self.claiming.lock().insert(id.clone(), policy.clone());
        Claiming(self, id.clone())
    }

    /// Whether `test` holds for any template and the policy that is claiming it right now.
    pub(super) fn is_claiming(&self, test: impl Fn(&TemplateId, &ObjectKey) -> bool) -> bool {
        self.claiming.lock().iter().any(|(id, policy)| test(id, policy))
    }

    /// Records when a claim was made that a policy which is still on its way may correct; `None` makes it final.
    pub(super) fn set_claimed(&self, id: &TemplateId, moment: Option<Moment>) {
        match moment {
            Some(moment) => self.fresh_claims.lock().insert(id.clone(), (moment, Instant::now())),
            None => self.fresh_claims.lock().remove(id),
        };
    }

    pub(super) fn claimed(&self, id: &TemplateId) -> Option<Moment> {
        self.fresh_claims.lock().get(id).map(|(moment, _)| *moment)
    }

    /// The templates with a fresh claim at a moment for which `test` holds.
    pub(super) fn claimed_when(&self, test: impl Fn(Moment) -> bool) -> Vec<TemplateId> {
        self.fresh_claims.lock().iter().filter(|(_, (moment, _))| test(*moment)).map(|(id, _)| id.clone()).collect()
    }

    pub(super) fn forget_old_claims(&self) {
        let mut claims = self.fresh_claims.lock();
        claims.retain(|_, (_, made)| made.elapsed() < CLAIM_MEMORY);
        claims.shrink_to_fit();
        self.seen.lock().shrink_to_fit();
    }
}
