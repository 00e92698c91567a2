//! What was sent and heard about one Work, and when to send again.

use std::{
    sync::Arc,
    time::{Duration, Instant},
};

use flotilla_api::conditions;
use flotilla_edge::{
    SequenceId,
    status::{APPLIED, DELETED, Status},
};
use flotilla_runtime::Backoff;

use crate::keep::Keep;

const RESEND: Backoff = Backoff::new(Duration::from_secs(2), Duration::from_secs(60));
/// An agent that was away asks for what it missed, so little is lost by waiting long.
const RESEND_WHILE_AWAY: Backoff = Backoff::new(RESEND.first, Duration::from_secs(600));
/// How long an agent has to confirm what it held before a gap.
const CONFIRMATION_TIME: Duration = Duration::from_secs(10);

/// A message that is repeated until the agent answers it.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(crate) enum Notice {
    Spec(i64),
    Deletion(Keep),
}

#[derive(Clone, Debug, Default)]
pub(crate) struct Exchange {
    /// The version of which the agent's latest status says how applying went.
    pub(crate) acknowledged: Option<i64>,
    /// The version that the agent last claimed to hold.
    pub(crate) held: i64,
    /// The latest status, until the Work shows it.
    pub(crate) report: Option<Arc<Status>>,
    /// The hash of the latest status.
    pub(crate) hash: String,
    /// Whether the agent has answered our deletion.
    pub(crate) is_deleted: bool,
    /// Whether the agent has said that it lacks the Work as it is.
    pub(crate) is_requested: bool,
    pub(crate) sequence: Option<SequenceId>,
    pub(crate) notice: Option<Notice>,
    pub(crate) attempts: u32,
    due: Option<Instant>,
}

impl Exchange {
    /// Notes a status, unless it is a repeat or was overtaken.
    pub(crate) fn receive(&mut self, sequence: SequenceId, version: i64, status: Status) -> bool {
        if self.sequence.is_some_and(|latest| !sequence.follows(latest)) {
            return false;
        }
        self.sequence = Some(sequence);
        if conditions::is_true(&status.conditions, DELETED) {
            self.is_deleted = matches!(self.notice, Some(Notice::Deletion(_)));
            (self.acknowledged, self.report, self.held) = (None, None, 0);
            self.hash.clear();
            return true;
        }
        self.acknowledged = conditions::find(&status.conditions, APPLIED).map(|applied| applied.observed_generation);
        if self.is_answered() {
            (self.attempts, self.due) = (0, None);
        }
        (self.held, self.hash, self.report) = (version, status.hash(), Some(Arc::new(status)));
        true
    }

    /// Notes the version that the agent lists in a resync request, for a Work at `generation`.
    pub(crate) fn compare(&mut self, listed: Option<i64>, generation: i64) {
        self.held = listed.unwrap_or_default();
        if listed.is_none() {
            // The agent has started afresh, maybe with another clock.
            self.sequence = None;
        }
        if listed != Some(generation) {
            (self.acknowledged, self.is_requested, self.attempts, self.due) = (None, true, 0, None);
        } else if self.acknowledged.is_none() {
            // It may have missed our request for every status, and a matching hash would get no answer.
            self.hash.clear();
        }
    }

    /// After a gap, what was acknowledged has to be confirmed, and what was not goes out at once.
    pub(crate) fn require_confirmation(&mut self, now: Instant) {
        if self.is_answered() {
            self.due = Some(now + spread(CONFIRMATION_TIME));
        } else if self.attempts > 0 {
            self.due = None;
        }
        (self.acknowledged, self.attempts) = (None, 0);
    }

    /// Makes `notice` the one to get across. One that an earlier process got across first waits for confirmation.
    pub(crate) fn set_notice(&mut self, notice: Notice, was_acknowledged: bool, now: Instant) {
        if self.notice != Some(notice) {
            let is_awaited = was_acknowledged && self.notice.is_none() && !self.is_requested && self.hash.is_empty();
            (self.notice, self.attempts) = (Some(notice), 0);
            self.due = is_awaited.then(|| now + spread(CONFIRMATION_TIME));
        }
    }

    /// How long until the notice has to be sent; `None` if it was answered.
    pub(crate) fn wait(&self, now: Instant) -> Option<Duration> {
        (!self.is_answered()).then(|| self.due.map_or(Duration::ZERO, |due| due.saturating_duration_since(now)))
    }

    /// Counts an attempt, and returns the pause before the next.
    pub(crate) fn attempt(&mut self, is_ready: bool, now: Instant) -> Duration {
        let pause = if is_ready { RESEND } else { RESEND_WHILE_AWAY }.delay(self.attempts);
        (self.attempts, self.due, self.is_requested) = (self.attempts.saturating_add(1), Some(now + pause), false);
        pause
    }

    fn is_answered(&self) -> bool {
        match self.notice {
            Some(Notice::Spec(version)) => self.acknowledged == Some(version),
            Some(Notice::Deletion(_)) => self.is_deleted,
            None => false,
        }
    }
}

/// Up to a quarter more, so that what began together does not repeat together.
pub(crate) fn spread(pause: Duration) -> Duration {
    pause.mul_f64(1.0 + fastrand::f64() / 4.0)
}

#[cfg(test)]
mod tests {
    use flotilla_api::Condition;

    use super::*;

    const NOW: Option<Duration> = Some(Duration::ZERO);

    fn saying(type_: &str, version: i64) -> Status {
        Status { conditions: vec![Condition::new(type_, true, "Done", "").observing(version)], ..Status::default() }
    }

    fn with_notice(notice: Notice, was_acknowledged: bool, now: Instant) -> Exchange {
        let mut exchange = Exchange::default();
        exchange.set_notice(notice, was_acknowledged, now);
        exchange
    }

    #[test]
    fn a_version_is_repeated_ever_more_slowly_until_applied_names_it() {
        let now = Instant::now();
        let mut exchange = with_notice(Notice::Spec(2), false, now);
        assert_eq!(exchange.wait(now), NOW);
        for seconds in [2, 4, 8, 16, 32, 60, 60] {
            let (most, pause) = (Duration::from_secs(seconds), exchange.attempt(true, now));
            assert!(pause >= most.mul_f64(0.875) && pause <= most, "{pause:?}");
        }
        exchange.receive(SequenceId::next(), 2, saying(APPLIED, 1));
        assert!(exchange.wait(now).is_some());
        exchange.receive(SequenceId::next(), 2, saying(APPLIED, 2));
        assert_eq!(exchange.wait(now), None);
    }

    #[test]
    fn a_repeated_or_overtaken_status_changes_nothing() {
        let (mut exchange, earlier, later) = (Exchange::default(), SequenceId::next(), SequenceId::next());
        assert!(exchange.receive(later, 2, saying(APPLIED, 2)));
        assert!(!exchange.receive(later, 1, saying(APPLIED, 1)));
        assert!(!exchange.receive(earlier, 1, saying(DELETED, 0)));
        assert_eq!(exchange.acknowledged, Some(2));
    }

    #[test]
    fn after_a_gap_only_what_is_not_confirmed_is_sent() {
        let now = Instant::now();
        let mut exchange = with_notice(Notice::Spec(1), true, now);
        exchange.require_confirmation(now);
        exchange.compare(Some(1), 1);
        assert!(exchange.wait(now) >= Some(CONFIRMATION_TIME));
        exchange.receive(SequenceId::next(), 1, saying(APPLIED, 1));
        assert_eq!(exchange.wait(now), None);
        exchange.require_confirmation(now);
        assert!(exchange.wait(now) >= Some(CONFIRMATION_TIME));
        exchange.compare(Some(1), 1);
        assert_eq!(exchange.hash, "");
        exchange.compare(None, 1);
        assert_eq!(exchange.wait(now), NOW);
    }

    #[test]
    fn deleted_counts_only_as_the_answer_to_a_deletion() {
        let now = Instant::now();
        let mut exchange = with_notice(Notice::Spec(1), false, now);
        exchange.receive(SequenceId::next(), 1, saying(APPLIED, 1));
        exchange.receive(SequenceId::next(), 1, saying(DELETED, 0));
        assert_eq!(exchange.wait(now), NOW);
        exchange.set_notice(Notice::Deletion(Keep::Nothing), false, now);
        assert_eq!(exchange.wait(now), NOW);
        exchange.receive(SequenceId::next(), 1, saying(DELETED, 0));
        assert_eq!(exchange.wait(now), None);
    }
}
