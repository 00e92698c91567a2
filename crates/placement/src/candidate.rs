//! A cluster that passed the filters, reduced to what selection and assignment look at.

use std::cmp::Reverse;

/// The head start of a cluster that already holds the workload.
const TARGET_SCORE: i64 = 100;

#[derive(Clone, Copy, Debug, Default)]
pub(crate) struct Candidate<'a> {
    pub(crate) name: &'a str,
    pub(crate) region: &'a str,
    /// 0 for the affinity term itself, then 1, 2, ... for its overflow affinities.
    pub(crate) tier: usize,
    /// The replicas assigned so far; `None` for a cluster that is no target.
    pub(crate) held: Option<i32>,
    /// How many further replicas fit.
    pub(crate) room: i32,
    /// Whether it is not Ready or is being drained, and so gets no further replicas, whatever its weight.
    pub(crate) is_closed: bool,
    /// The largest static weight among the rules that match; 0 when none does.
    pub(crate) weight: i64,
}

impl<'a> Candidate<'a> {
    pub(crate) fn assigned(&self) -> i64 {
        i64::from(self.held.unwrap_or(0).max(0))
    }

    /// How many replicas the cluster could hold in all.
    pub(crate) fn available(&self) -> i64 {
        self.assigned() + i64::from(self.room)
    }

    pub(crate) fn score(&self) -> i64 {
        if self.held.is_some() { TARGET_SCORE } else { 0 }
    }

    /// Sorts the most preferred candidate first.
    pub(crate) fn rank(&self) -> impl Ord + use<'a> {
        (self.tier, Reverse(self.score()), Reverse(self.available()), self.name)
    }
}

pub(crate) fn total_available(candidates: &[Candidate]) -> i64 {
    candidates.iter().map(Candidate::available).sum()
}
