//! What is known of one member's agent, and what it has to be asked.

use std::{
    collections::{HashMap, VecDeque},
    sync::Arc,
    time::{Duration, Instant},
};

use flotilla_api::cluster::ResourceModel;
use flotilla_edge::{
    HeldHash, SequenceId,
    heartbeat::{Heartbeat, Report},
};

use crate::{
    exchange::{Exchange, Notice, spread},
    keep::Keep,
};

/// How often hashes are compared, which finds a lost status.
const COMPARISON_PERIOD: Duration = Duration::from_secs(60);
/// How often every status is asked for, which also finds a work that the agent has lost.
const REVIEW_PERIOD: Duration = Duration::from_secs(600);
/// After this long without a heartbeat in order, one that is out of order means that the agent's clock went back.
const DISORDER_LIMIT: Duration = Duration::from_secs(15);
const LONGEST_HEARTBEAT_PERIOD: Duration = Duration::from_secs(600);
const REPORT_REQUEST_PAUSE: Duration = Duration::from_secs(2);
const MOST_UNKNOWN: usize = 4096;
const MOST_ENDED: usize = 1024;
/// The length of a UID. A longer id was never ours.
const LONGEST_ID: usize = 36;

/// A work that an agent holds and the hub does not have.
pub(crate) struct UnknownWork {
    pub(crate) since: Instant,
    /// The `<namespace>/<name>` of the Work that it was sent for, once a status has told.
    pub(crate) work: Option<String>,
    /// Its objects, named for people.
    pub(crate) objects: Vec<String>,
}

pub(crate) struct Peer {
    /// By the Work's UID, which is its id on the wire.
    pub(crate) exchanges: HashMap<String, Exchange>,
    /// The works that the agent holds and no Work has, by id.
    pub(crate) unknown_works: HashMap<String, UnknownWork>,
    /// The latest works whose deletion the agent has confirmed, and what stayed of each.
    pub(crate) ended: VecDeque<(String, Keep)>,
    /// When we began to listen.
    pub(crate) since: Instant,
    /// The latest report, until the Cluster shows it.
    pub(crate) report: Option<Arc<Report>>,
    /// The last heartbeat, or when we began to listen.
    pub(crate) heard: Instant,
    pub(crate) heartbeat_period: Duration,
    heartbeat: Option<SequenceId>,
    /// The digest of the latest report, and the grades by which it counts nodes.
    reported: Option<(String, Vec<ResourceModel>)>,
    next_report_request: Instant,
    pub(crate) next_comparison: Instant,
    next_review: Instant,
}

impl Peer {
    pub(crate) fn new(now: Instant) -> Self {
        Self {
            exchanges: HashMap::new(),
            unknown_works: HashMap::new(),
            ended: VecDeque::new(),
            since: now,
            report: None,
            heard: now,
            heartbeat_period: Duration::ZERO,
            heartbeat: None,
            reported: None,
            next_report_request: now,
            next_comparison: now,
            next_review: now,
        }
    }

    pub(crate) fn exchange(&mut self, id: &str) -> &mut Exchange {
        self.exchanges.entry(id.to_owned()).or_default()
    }

    /// Only flotilla's agent sends heartbeats, and only it reads the annotations on a deletion.
    pub(crate) fn is_flotillas(&self) -> bool {
        self.heartbeat.is_some()
    }

    pub(crate) fn forget(&mut self, id: &str, now: Instant) {
        match self.exchanges.remove(id) {
            Some(Exchange { is_deleted: true, notice: Some(Notice::Deletion(keep)), .. }) => {
                self.ended.truncate(MOST_ENDED - 1);
                self.ended.push_front((id.to_owned(), keep));
            }
            // The agent still holds it, as after a restore of the hub. Its status names the orphans.
            Some(Exchange { acknowledged: Some(_), is_deleted: false, .. }) => self.review_soon(now),
            _ => {}
        }
    }

    pub(crate) fn note_unknown(&mut self, id: &str, now: Instant) -> Option<&mut UnknownWork> {
        let has_room = self.unknown_works.len() < MOST_UNKNOWN || self.unknown_works.contains_key(id);
        let unnamed = UnknownWork { since: now, work: None, objects: Vec::new() };
        (has_room && id.len() <= LONGEST_ID).then(|| self.unknown_works.entry(id.to_owned()).or_insert(unnamed))
    }

    /// Notes a heartbeat, unless it is a repeat or was overtaken.
    pub(crate) fn receive(&mut self, sequence: SequenceId, heartbeat: Heartbeat, now: Instant) -> bool {
        if self.heartbeat.is_some_and(|latest| !sequence.follows(latest)) {
            if self.heartbeat == Some(sequence) || now.saturating_duration_since(self.heard) < DISORDER_LIMIT {
                return false;
            }
            self.review_soon(now);
        }
        (self.heartbeat, self.heard) = (Some(sequence), now);
        self.heartbeat_period = Duration::from_secs(heartbeat.period_seconds.into()).min(LONGEST_HEARTBEAT_PERIOD);
        match heartbeat.report {
            Some(report) => {
                self.reported = Some((heartbeat.digest, report.resource_models.clone()));
                self.report = Some(Arc::new(report));
            }
            None => drop(self.reported.take_if(|(digest, _)| *digest != heartbeat.digest)),
        }
        true
    }

    /// Whether to ask for a report now, because none is held that counts nodes by `models`.
    pub(crate) fn take_report_request(&mut self, models: &[ResourceModel], now: Instant) -> bool {
        let is_held = self.reported.as_ref().is_some_and(|(_, counted_by)| counted_by == models);
        // An agent that does not answer is asked again only after it has shown a sign of life.
        let is_due = !is_held
            && now >= self.next_report_request
            && self.heard + REPORT_REQUEST_PAUSE >= self.next_report_request;
        if is_due {
            self.next_report_request = now + REPORT_REQUEST_PAUSE;
        }
        is_due
    }

    pub(crate) fn drop_report(&mut self) {
        (self.reported, self.report) = (None, None);
    }

    pub(crate) fn review_soon(&mut self, now: Instant) {
        self.next_review = now;
    }

    /// Notes that the agent is being asked for every status.
    pub(crate) fn begin_review(&mut self, now: Instant) {
        self.exchanges.values_mut().for_each(|exchange| exchange.require_confirmation(now));
        (self.next_comparison, self.next_review) = (now + spread(COMPARISON_PERIOD), now + spread(REVIEW_PERIOD));
    }

    /// The content of the status resync request that is due, if one is. The empty list asks for everything.
    pub(crate) fn take_status_request(&mut self, now: Instant) -> Option<Vec<HeldHash>> {
        if now >= self.next_review {
            self.begin_review(now);
            // Whatever the agent's clock has done, its answers count.
            self.exchanges.values_mut().for_each(|exchange| exchange.sequence = None);
            return Some(Vec::new());
        }
        if now < self.next_comparison || self.exchanges.is_empty() {
            return None;
        }
        self.next_comparison = now + spread(COMPARISON_PERIOD);
        Some(self.exchanges.iter().map(|(id, it)| HeldHash { id: id.clone(), hash: it.hash.clone() }).collect())
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    fn heartbeat(digest: &str, has_report: bool) -> Heartbeat {
        Heartbeat { period_seconds: 10, digest: digest.into(), report: has_report.then(Report::default) }
    }

    #[test]
    fn a_missed_report_is_asked_for_once_for_each_sign_of_life() {
        let start = Instant::now();
        let (mut peer, at) = (Peer::new(start), |seconds| start + Duration::from_secs(seconds));
        peer.receive(SequenceId::next(), heartbeat("a", true), at(0));
        peer.receive(SequenceId::next(), heartbeat("a", false), at(10));
        assert!(!peer.take_report_request(&[], at(10)));
        peer.receive(SequenceId::next(), heartbeat("b", false), at(20));
        assert!(peer.take_report_request(&[], at(21)));
        assert!(!peer.take_report_request(&[], at(29)));
        peer.receive(SequenceId::next(), heartbeat("b", false), at(30));
        assert!(peer.take_report_request(&[], at(30)));
    }

    #[test]
    fn an_old_heartbeat_is_dropped_but_a_clock_that_went_back_is_followed() {
        let (now, earlier, later) = (Instant::now(), SequenceId::next(), SequenceId::next());
        let mut peer = Peer::new(now);
        assert!(peer.receive(later, heartbeat("b", true), now));
        assert!(!peer.receive(earlier, heartbeat("a", true), now));
        assert!(!peer.receive(later, heartbeat("b", true), now + DISORDER_LIMIT));
        assert!(peer.receive(earlier, heartbeat("a", true), now + DISORDER_LIMIT));
    }

    #[test]
    fn statuses_are_compared_by_hash_between_full_reviews() {
        let now = Instant::now();
        let mut peer = Peer::new(now);
        peer.exchange("w").hash = "h".into();
        assert_eq!(peer.take_status_request(now), Some(Vec::new()));
        assert_eq!(peer.take_status_request(now), None);
        let held = HeldHash { id: "w".into(), hash: "h".into() };
        assert_eq!(peer.take_status_request(now + COMPARISON_PERIOD * 2), Some(vec![held]));
        assert_eq!(peer.take_status_request(now + REVIEW_PERIOD * 2), Some(Vec::new()));
    }
}
