//! Which deletions on one member may go ahead. No client, no cache and no clock.

#[cfg(test)]
mod tests;

use std::{
    collections::{HashMap, HashSet, VecDeque},
    time::{Duration, Instant},
};

use flotilla_api::ObjectKey;
use serde::{Deserialize, Serialize};

use crate::{DeletionRate, Displacement};

/// The most objects that one change may take off a member without a release.
pub(super) const MOST_OBJECTS: usize = 20;
/// Moves that follow each other within this time count as one change, such as one `kubectl apply` of many policies.
const SAME_CHANGE: Duration = Duration::from_secs(2);
/// The longest that a move waits for others, so that a steady trickle of moves is not taken for one change.
const LONGEST_CHANGE: Duration = Duration::from_secs(10);
/// How long another cluster gets to take a template before the wait for it is reported.
const TIME_TO_ARRIVE: Duration = Duration::from_secs(10);

/// Why a deletion does not go ahead. Later ones outrank earlier ones in a Cluster's condition.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Serialize, Deserialize)]
pub enum Hold {
    /// The size of the change, or the copy that replaces this one, will be known within seconds.
    Deciding,
    /// No other cluster has taken the template.
    LastCopy,
    /// One change would take too many objects off the member.
    Mass,
    /// The member's deletions have passed the brake's rate.
    Rate,
}

/// The deletion of a copy whose template still exists.
pub(super) struct Move {
    pub(super) displacement: Displacement,
    /// Whether another cluster has a copy.
    pub(super) is_taken: bool,
    /// Whether the Work says that it was held before, maybe by an earlier process.
    pub(super) was_held: bool,
}

/// The moves whose change has to be sized up.
pub(super) struct Batch {
    pub(super) new: HashSet<ObjectKey>,
    /// Works that belong to earlier changes.
    pub(super) earlier: HashSet<ObjectKey>,
}

#[derive(Debug)]
struct Entry {
    since: Instant,
    /// When it last asked.
    asked: Instant,
    hold: Option<Hold>,
    displacement: Option<Displacement>,
    size: Size,
}

/// Whether the change that a move belongs to has been sized up.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
enum Size {
    NotAsked,
    AskedAt(Instant),
    Known,
}

/// Time releases nothing that is held: a mass deletion that is only slowed down still ends with everything gone.
#[derive(Debug, Default)]
pub(super) struct Ledger {
    rate: Option<DeletionRate>,
    /// When each deletion within the rate's window was admitted, and the id of its object.
    recent: VecDeque<(Instant, String)>,
    is_over_rate: bool,
    is_mass_deletion: bool,
    entries: HashMap<ObjectKey, Entry>,
    /// The Works whose deletions a user has released.
    released: HashSet<ObjectKey>,
}

impl Ledger {
    /// `engaged` is what an earlier process left on the Cluster.
    pub(super) fn new(rate: Option<DeletionRate>, engaged: Option<Hold>) -> Self {
        let is_over_rate = rate.is_some() && engaged == Some(Hold::Rate);
        Self { rate, is_over_rate, is_mass_deletion: engaged == Some(Hold::Mass), ..Self::default() }
    }

    /// Whether `work` may delete the object with this id now. A retry counts only once.
    pub(super) fn admit(&mut self, work: &ObjectKey, id: &str, moved: Option<Move>, now: Instant) -> Result<(), Hold> {
        if self.released.contains(work) {
            return Ok(());
        }
        let fresh = Entry { since: now, asked: now, hold: None, displacement: None, size: Size::NotAsked };
        let mut entry = self.entries.remove(work).unwrap_or(fresh);
        let guarded = moved.as_ref().and_then(|moved| self.guard(&mut entry, moved, now));
        let hold = guarded.or_else(|| self.brake(id, now));
        let displacement = moved.map(|moved| moved.displacement);
        self.entries.insert(work.clone(), Entry { asked: now, hold, displacement, ..entry });
        hold.map_or(Ok(()), Err)
    }

    fn guard(&self, entry: &mut Entry, moved: &Move, now: Instant) -> Option<Hold> {
        let destinations = moved.displacement.destinations.as_ref();
        if destinations.is_some() && self.is_mass_deletion {
            entry.size = Size::Known;
            return Some(Hold::Mass);
        }
        if destinations.is_some() && entry.size == Size::NotAsked {
            entry.size = Size::AskedAt(now);
        }
        if moved.is_taken {
            return (entry.size != Size::Known).then_some(Hold::Deciding);
        }
        let may_arrive = destinations.is_none_or(|clusters| !clusters.is_empty()) && now < entry.since + TIME_TO_ARRIVE;
        Some(if may_arrive && !moved.was_held { Hold::Deciding } else { Hold::LastCopy })
    }

    fn brake(&mut self, id: &str, now: Instant) -> Option<Hold> {
        let rate = self.rate?;
        while self.recent.front().is_some_and(|(then, _)| now.saturating_duration_since(*then) >= rate.window) {
            self.recent.pop_front();
        }
        if self.recent.iter().any(|(_, admitted)| admitted == id) {
            return None;
        }
        self.is_over_rate |= self.recent.len() >= rate.count as usize;
        if !self.is_over_rate {
            self.recent.push_back((now, id.to_owned()));
        }
        self.is_over_rate.then_some(Hold::Rate)
    }

    /// The moves of one change, once no more are coming or there are too many already.
    pub(super) fn due_batch(&self, now: Instant) -> Option<Batch> {
        let asked = |(work, entry): (&ObjectKey, &Entry)| match entry.size {
            Size::AskedAt(time) if entry.displacement.is_some() => Some((work.clone(), time)),
            _ => None,
        };
        let new: HashMap<_, _> = self.entries.iter().filter_map(asked).collect();
        let (first, last) = (*new.values().min()?, *new.values().max()?);
        let is_due = new.len() > MOST_OBJECTS || now >= last + SAME_CHANGE || now >= first + LONGEST_CHANGE;
        let known = self.entries.iter().filter(|(_, entry)| entry.size == Size::Known).map(|(work, _)| work);
        is_due
            .then(|| Batch { new: new.into_keys().collect(), earlier: known.chain(&self.released).cloned().collect() })
    }

    /// Notes that the change behind `batch` takes `objects` off the member. Returns the Works that must ask again.
    pub(super) fn record_size(&mut self, batch: &Batch, objects: usize) -> Vec<ObjectKey> {
        self.is_mass_deletion |= objects > MOST_OBJECTS;
        for (_, entry) in self.entries.iter_mut().filter(|(work, _)| batch.new.contains(work)) {
            entry.size = Size::Known;
            entry.hold = if self.is_mass_deletion { Some(Hold::Mass) } else { entry.hold };
        }
        batch.new.iter().cloned().collect()
    }

    /// The held moves that must ask again, as their binding has changed or time may have changed the answer.
    pub(super) fn take_outdated(
        &mut self,
        version: impl Fn(&ObjectKey) -> Option<String>,
        now: Instant,
    ) -> Vec<ObjectKey> {
        let mut outdated = Vec::new();
        for (work, entry) in self.entries.iter_mut().filter(|(_, entry)| entry.hold.is_some()) {
            let Some(displacement) = &mut entry.displacement else { continue };
            let current = version(&displacement.binding);
            let is_overdue = entry.hold == Some(Hold::Deciding) && now >= entry.since + TIME_TO_ARRIVE;
            // Without a binding, nothing tells of the template's deletion.
            let is_unwatched = current.is_none() && now >= entry.asked + TIME_TO_ARRIVE;
            if current != displacement.version || (is_overdue && now >= entry.asked + SAME_CHANGE) || is_unwatched {
                (displacement.version, entry.asked) = (current, now);
                outdated.push(work.clone());
            }
        }
        outdated
    }

    /// Takes back an admission whose deletion the member refused.
    pub(super) fn refund(&mut self, id: &str) {
        self.recent.retain(|(_, admitted)| admitted != id);
    }

    /// Notes that `work` has nothing left to delete.
    pub(super) fn finish(&mut self, work: &ObjectKey) {
        self.released.remove(work);
        self.entries.remove(work);
    }

    /// Lets the held Works through, with those `shown_as_held` that have not asked yet, and returns them all.
    pub(super) fn release(&mut self, shown_as_held: impl Iterator<Item = ObjectKey>) -> HashSet<ObjectKey> {
        let held = self.entries.extract_if(|_, entry| entry.hold > Some(Hold::Deciding));
        let works: HashSet<_> = held.map(|(work, _)| work).chain(shown_as_held).collect();
        if self.is_over_rate {
            self.recent.clear();
        }
        (self.is_over_rate, self.is_mass_deletion) = (false, false);
        self.released.extend(works.iter().cloned());
        works
    }

    pub(super) fn is_released(&self, work: &ObjectKey) -> bool {
        self.released.contains(work)
    }

    /// Disengages if nothing is held any more. The deletions already made still count towards the rate.
    pub(super) fn relax(&mut self) {
        if self.holds().is_empty() {
            (self.is_over_rate, self.is_mass_deletion) = (false, false);
        }
    }

    /// The cause of each deletion that waits for a release.
    pub(super) fn holds(&self) -> Vec<Hold> {
        self.entries.values().filter_map(|entry| entry.hold).filter(|hold| *hold > Hold::Deciding).collect()
    }

    /// Whether a deletion may go ahead within seconds. That of a Work which has stopped asking will not.
    pub(super) fn is_deciding(&self, now: Instant) -> bool {
        let is_recent = |entry: &Entry| now < entry.since + TIME_TO_ARRIVE + SAME_CHANGE * 2;
        let mut deciding = self.entries.values().filter(|entry| entry.hold == Some(Hold::Deciding));
        deciding.any(|entry| matches!(entry.size, Size::AskedAt(_)) || is_recent(entry))
    }

    pub(super) fn is_waiting(&self) -> bool {
        self.entries.values().any(|entry| entry.hold.is_some())
    }
}
