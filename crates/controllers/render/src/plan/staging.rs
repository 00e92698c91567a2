//! What one cluster gets of a template that a rollout covers.

use std::sync::Arc;

use flotilla_api::{Gvk, job, rollout::RolloutStatus};
use flotilla_revisions::{Entry, Stamp, goes_first, is_forward_only};

/// What becomes of the Work in one cluster.
#[derive(Clone)]
pub(crate) enum Step {
    /// It is rendered from the live template and the live override policies, as without a rollout.
    Unstaged,
    /// Its manifest stays as it is. If there is no Work, none is made.
    Keep,
    /// It is deleted.
    Remove,
    /// It is rendered from this entry, and gets this stamp.
    Render(Arc<Entry>, Stamp),
}

/// The other templates of a revision that must be in a cluster before a [`Step`] is taken there.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(crate) enum Prerequisite {
    /// Those that [`goes_first`] must be applied.
    ConfigApplied,
    /// All must be applied. A rollback does not wait for health, since what it removes may be what is harmful.
    AllApplied,
    /// All must be healthy, so that no old pod still uses what is removed.
    AllHealthy,
}

/// One covered template in one cluster.
pub(crate) struct Pinned<'a> {
    pub(crate) gvk: &'a Gvk,
    pub(crate) status: &'a RolloutStatus,
    /// The cluster's revision, and that revision's entry for the template.
    pub(crate) revision: i64,
    pub(crate) entry: Option<&'a Arc<Entry>>,
    /// That of the cluster's Work.
    pub(crate) stamp: Option<Stamp>,
    /// The content hash of the live template, unless that is deleted.
    pub(crate) live: Option<u64>,
    /// Whether a workload that this rollout does not stage needs the template in the cluster.
    pub(crate) is_needed_by_others: bool,
}

impl Pinned<'_> {
    /// The step to take, and what has to come before it.
    pub(crate) fn step(&self) -> (Step, Option<Prerequisite>) {
        let is_stable = self.revision == self.status.stable;
        // Rendering an earlier Job where its successor is held back would run that Job again.
        let is_earlier_job =
            |entry: &&Arc<Entry>| job::is_job(self.gvk) && self.stamp.is_none() && self.live != Some(entry.content);
        let Some(entry) = self.entry.filter(|entry| !is_earlier_job(entry)) else {
            return match self.stamp {
                _ if self.is_needed_by_others && self.live.is_some() => (Step::Unstaged, None),
                Some(_) if is_forward_only(self.gvk) => (Step::Keep, None),
                Some(_) if is_stable && self.live.is_some() => (Step::Remove, Some(Prerequisite::AllApplied)),
                Some(_) => (Step::Remove, Some(Prerequisite::AllHealthy)),
                None => (Step::Keep, None),
            };
        };
        let stamp = Stamp { revision: self.revision, hash: entry.hash, ..Stamp::default() };
        match self.stamp {
            _ if entry.template.is_none() => (Step::Keep, None),
            Some(known) if known.hash == entry.hash => (Step::Render(entry.clone(), known), None),
            Some(known) if known.stays_ahead(self.gvk, self.revision, self.status) => (Step::Keep, None),
            // A failover waits for nothing.
            None if is_stable => (Step::Render(entry.clone(), stamp), None),
            _ => (Step::Render(entry.clone(), stamp), (!goes_first(self.gvk)).then_some(Prerequisite::ConfigApplied)),
        }
    }
}

#[cfg(test)]
mod tests {
    use super::{Prerequisite::*, *};

    const DEPLOYMENT: Gvk = Gvk::fixed("apps/v1", "Deployment");
    const CONFIG: Gvk = Gvk::fixed("v1", "ConfigMap");
    const CLAIM: Gvk = Gvk::fixed("v1", "PersistentVolumeClaim");
    const JOB: Gvk = Gvk::fixed("batch/v1", "Job");

    /// Revision 6 is stable and 7 the target. Content is named by the revision that brought it.
    fn step(
        gvk: &Gvk,
        pin: i64,
        entry: Option<u64>,
        work: Option<u64>,
        live: Option<u64>,
    ) -> (String, Option<Prerequisite>) {
        let template = serde_json::value::to_raw_value(&0).ok();
        let entry = entry.map(|hash| Arc::new(Entry { hash, content: hash, template, ..Entry::default() }));
        let stamp = work.map(|hash| Stamp { revision: hash.try_into().unwrap(), hash, ..Stamp::default() });
        let status = &RolloutStatus { stable: 6, target: 7, ..RolloutStatus::default() };
        let entry = entry.as_ref();
        let pinned = Pinned { gvk, status, revision: pin, entry, stamp, live, is_needed_by_others: false };
        match pinned.step() {
            (Step::Render(entry, _), first) => (format!("render {}", entry.hash), first),
            (Step::Keep, first) => ("keep".into(), first),
            (Step::Remove, first) => ("remove".into(), first),
            (Step::Unstaged, first) => ("unstaged".into(), first),
        }
    }

    #[test]
    fn each_cluster_gets_its_pin_in_a_safe_order() {
        let cases = [
            ("held", DEPLOYMENT, 6, Some(6), Some(6), Some(7), "render 6", None),
            ("failover", DEPLOYMENT, 6, Some(6), None, Some(7), "render 6", None),
            ("config goes first", CONFIG, 7, Some(7), Some(6), Some(7), "render 7", None),
            ("a workload follows", DEPLOYMENT, 7, Some(7), Some(6), Some(7), "render 7", Some(ConfigApplied)),
            ("so it does in a rollback", DEPLOYMENT, 6, Some(6), Some(7), Some(7), "render 6", Some(ConfigApplied)),
            ("an addition is held", CONFIG, 6, None, None, Some(7), "keep", None),
            ("an addition is rolled back", CONFIG, 6, None, Some(7), Some(7), "remove", Some(AllApplied)),
            ("a deletion is held", CONFIG, 6, Some(6), Some(6), None, "render 6", None),
            ("a deletion comes last", CONFIG, 7, None, Some(6), None, "remove", Some(AllHealthy)),
            ("a deletion is rolled back", CONFIG, 6, Some(6), None, None, "render 6", None),
            ("a claim is not rolled back", CLAIM, 6, Some(6), Some(7), Some(7), "keep", None),
            ("no pin removes a claim", CLAIM, 7, None, Some(6), None, "keep", None),
            ("a replaced Job does not run again", JOB, 6, Some(6), None, Some(7), "keep", None),
        ];
        for (case, gvk, pin, entry, work, live, wanted, first) in cases {
            assert_eq!(step(&gvk, pin, entry, work, live), (wanted.into(), first), "{case}");
        }
    }
}
