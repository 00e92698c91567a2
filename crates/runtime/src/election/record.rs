//! A Lease's spec, and when it expires for someone who watches it.

use std::time::{Duration, Instant};

use flotilla_informer::{Error, Object};
use jiff::Timestamp;
use serde::{Deserialize, Serialize};

#[derive(Clone, Debug, Default, PartialEq, Eq, Deserialize, Serialize)]
#[serde(default, rename_all = "camelCase")]
pub(super) struct Record {
    holder_identity: String,
    lease_duration_seconds: u32,
    acquire_time: Option<String>,
    renew_time: Option<String>,
    lease_transitions: u32,
}

impl Record {
    pub(super) fn of(lease: &Object) -> Result<Self, Error> {
        lease.spec().map_err(|error| Error::BadReply(error.to_string()))
    }

    pub(super) fn holder(&self) -> &str {
        &self.holder_identity
    }

    /// Whether it has a holder whose last renewal is within the Lease's duration of `now`, by the holder's clock.
    pub(super) fn seems_current(&self, now: Timestamp) -> bool {
        let renewed = self.renew_time.as_ref().and_then(|time| time.parse::<Timestamp>().ok());
        let is_recent =
            |renewed: Timestamp| now.as_second().abs_diff(renewed.as_second()) <= self.lease_duration_seconds.into();
        !self.holder().is_empty() && renewed.is_some_and(is_recent)
    }

    /// The record after `identity` has taken or renewed it.
    pub(super) fn held_by(self, identity: &str, duration: Duration, now: Timestamp) -> Self {
        let now = Some(format!("{now:.6}"));
        let taken = self.holder_identity != identity;
        Self {
            holder_identity: identity.to_owned(),
            lease_duration_seconds: duration.as_secs_f64().ceil() as u32,
            lease_transitions: self.lease_transitions.saturating_add(u32::from(taken && self.acquire_time.is_some())),
            acquire_time: if taken { now.clone() } else { self.acquire_time },
            renew_time: now,
        }
    }
}

/// Someone else's record, and when we saw it change.
#[derive(Default)]
pub(super) struct Observer(Option<(Record, Instant)>);

impl Observer {
    /// Returns whether the Lease has a holder that is new to us.
    pub(super) fn see(&mut self, record: &Record, now: Instant) -> bool {
        let known = self.0.as_ref().map(|(known, _)| known);
        let new_holder = !record.holder().is_empty() && known.map(Record::holder) != Some(record.holder());
        if known != Some(record) {
            self.0 = Some((record.clone(), now));
        }
        new_holder
    }

    /// How long the holder has left; `None` if the Lease is free to take.
    pub(super) fn remaining(&self, now: Instant) -> Option<Duration> {
        let (record, seen) = self.0.as_ref().filter(|(record, _)| !record.holder().is_empty())?;
        Duration::from_secs(record.lease_duration_seconds.into()).checked_sub(now.saturating_duration_since(*seen))
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    const SECOND: Duration = Duration::from_secs(1);

    #[test]
    fn a_lease_expires_by_our_clock_whatever_time_it_names() {
        let (mut observer, start) = (Observer::default(), Instant::now());
        let ancient = Record::default().held_by("other", 15 * SECOND, Timestamp::UNIX_EPOCH);
        observer.see(&ancient, start);
        observer.see(&ancient, start + 10 * SECOND);
        assert_eq!(observer.remaining(start + 10 * SECOND), Some(5 * SECOND));
        assert_eq!(observer.remaining(start + 16 * SECOND), None);
        observer.see(&ancient.held_by("other", 15 * SECOND, Timestamp::MAX), start + 16 * SECOND);
        assert_eq!(observer.remaining(start + 16 * SECOND), Some(15 * SECOND));
        observer.see(&Record::default(), start + 17 * SECOND);
        assert_eq!(observer.remaining(start + 17 * SECOND), None);
    }

    #[test]
    fn only_a_recent_renewal_by_a_holder_seems_current() {
        let at = |second| Timestamp::from_second(second).unwrap();
        let held = |holder| Record::default().held_by(holder, 15 * SECOND, at(100));
        assert_eq!([80, 100, 115, 116].map(|now| held("a").seems_current(at(now))), [false, true, true, false]);
        assert!(!held("").seems_current(at(100)));
    }

    #[test]
    fn only_a_change_of_holder_is_a_transition() {
        let first = Record::default().held_by("a", SECOND, Timestamp::UNIX_EPOCH);
        let renewed = first.held_by("a", SECOND, Timestamp::MAX);
        assert_eq!(
            (renewed.lease_transitions, renewed.acquire_time.as_deref()),
            (0, Some("1970-01-01T00:00:00.000000Z"))
        );
        assert_eq!(renewed.held_by("b", SECOND, Timestamp::MAX).lease_transitions, 1);
    }
}
