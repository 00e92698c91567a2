//! Tells messages that were overtaken from those that count.
//!
//! A source may use an id again after a deletion, starting at version 1, so versions alone cannot order a spec and a
//! deletion. The times that the source put on them can.

use flotilla_edge::Action;
use indexmap::IndexMap;
use jiff::Timestamp;

use crate::work::ManifestWork;

const REMEMBERED: usize = 2048;

/// Where a message stands among those about one id.
#[derive(Clone, Copy, Debug)]
pub(super) struct Stamp {
    pub version: i32,
    pub time: Option<Timestamp>,
}

/// The latest deletions.
#[derive(Default)]
pub(super) struct Deletions {
    /// Oldest first.
    by_id: IndexMap<String, Stamp>,
}

impl Deletions {
    pub(super) fn admits_spec(&self, id: &str, held: Option<&ManifestWork>, spec: Stamp, action: Action) -> bool {
        let recorded = |work: &ManifestWork| {
            let time = work.metadata.deletion_timestamp.and_then(|time| Timestamp::from_second(time.unix() + 1).ok());
            Stamp { version: work.version(), time }
        };
        match (held, self.by_id.get(id).copied().or(held.map(recorded))) {
            (Some(work), _) if !work.metadata.is_deleting() => {
                let is_of_an_earlier_life = self.by_id.get(id).is_some_and(|deletion| {
                    spec.time.is_some() && spec.time < deletion.time && spec.version <= deletion.version
                });
                !is_of_an_earlier_life && (spec.version == 0 || spec.version >= work.version())
            }
            (_, Some(deletion)) => {
                let is_later = spec.time.is_none() || spec.time > deletion.time;
                spec.version > deletion.version || (is_later && action != Action::Update)
            }
            (_, None) => true,
        }
    }

    /// Notes a deletion, unless it repeats one that the source has since undone with a new spec.
    pub(super) fn admit_deletion(&mut self, id: &str, held: Option<&ManifestWork>, deletion: Stamp) -> bool {
        let earlier = self.by_id.get(id).copied();
        if earlier.is_some_and(|earlier| deletion.time <= earlier.time) {
            return held.is_none_or(|work| work.metadata.is_deleting());
        }
        let version = deletion.version.max(held.map_or(0, ManifestWork::version));
        self.by_id.insert(id.into(), Stamp { version, ..deletion });
        if self.by_id.len() > REMEMBERED {
            self.by_id.shift_remove_index(0);
        }
        true
    }
}

#[cfg(test)]
mod tests {
    use flotilla_edge::{WorkRef, bundle::Bundle};

    use super::*;

    fn at(version: i32, second: i64) -> Stamp {
        Stamp { version, time: Timestamp::from_second(second).ok() }
    }

    fn held(version: i32) -> ManifestWork {
        ManifestWork::new("hub", "shop", WorkRef { id: "w".into(), version, metadata: None }, &Bundle::default())
    }

    #[test]
    fn only_a_lower_version_is_ignored() {
        let admits = |version| Deletions::default().admits_spec("w", Some(&held(2)), at(version, 1), Action::Update);
        assert_eq!([0, 1, 2, 3].map(admits), [true, false, true, true]);
    }

    #[test]
    fn a_deletion_divides_two_lives_of_an_id() {
        let mut deletions = Deletions::default();
        assert!(deletions.admit_deletion("w", Some(&held(3)), at(1, 50)), "its version is not checked");
        assert!(!deletions.admits_spec("w", None, at(3, 40), Action::Resync));
        assert!(!deletions.admits_spec("w", None, at(1, 10), Action::Create));
        assert!(deletions.admit_deletion("w", None, at(1, 50)), "a repeat is answered again");
        assert!(deletions.admits_spec("w", None, at(1, 60), Action::Create));
        assert!(!deletions.admits_spec("w", Some(&held(1)), at(3, 40), Action::Update));
        assert!(!deletions.admit_deletion("w", Some(&held(1)), at(1, 50)), "a repeat spares the new life");
        assert!(deletions.admit_deletion("w", Some(&held(1)), at(1, 70)));
    }
}
