//! Which of several Clusters stands for a member. No client and no cache.

use std::sync::Arc;

use flotilla_api::{
    cluster::{Cluster, READY, SyncMode},
    conditions,
    identity::Identity,
};

/// A Cluster, and the member that it has stood for so far.
pub(super) struct Candidate {
    pub(super) cluster: Arc<Cluster>,
    /// As this process has admitted it, or else as its status records.
    pub(super) held: Option<Identity>,
    recorded: Option<Identity>,
}

impl Candidate {
    pub(super) fn new(cluster: Arc<Cluster>, admitted: Option<&Identity>) -> Self {
        let recorded = Identity::of(&cluster);
        Self { held: admitted.cloned().or_else(|| recorded.clone()), recorded, cluster }
    }

    /// Whether the endpoint of `other` has to be asked before this Cluster can stand for `member`.
    ///
    /// Most are not, so that one which hangs holds up no other: their records tell enough, or they are known to be down.
    pub(super) fn must_ask(&self, other: &Self, member: &Identity) -> bool {
        let is_down = conditions::find(&other.cluster.status.conditions, READY).is_some_and(|ready| !ready.is_true());
        // A member that was rebuilt has a new UID, which its Cluster may have yet to record.
        let may_be_it = match &other.held {
            Some(held) => held.has_address_of(member) || self.cluster.is_refused(),
            None => !is_down,
        };
        other.cluster.spec.sync_mode == SyncMode::Push && may_be_it && other.rank(member) < self.rank(member)
    }

    /// The name of the Cluster that stands for `member` ahead of this one. Each comes with what its endpoint answered.
    pub(super) fn yields_to(
        &self,
        others: impl Iterator<Item = (Self, Option<Identity>)>,
        member: &Identity,
    ) -> Option<String> {
        let is_rival = |(other, found): &(Self, Option<Identity>)| {
            other.held.iter().chain(found).any(|identity| identity.is_same_cluster(member))
        };
        let rivals: Vec<_> = others.filter(is_rival).map(|(other, _)| other).collect();
        let first = rivals.iter().min_by_key(|rival| rival.rank(member))?;
        (first.rank(member) < self.rank(member)).then(|| first.cluster.metadata.name.clone())
    }

    /// The lowest goes first: one that stands for the member already, then one that is Ready, then the oldest.
    fn rank(&self, member: &Identity) -> impl Ord + '_ {
        let is_it = |identity: &Option<Identity>| {
            identity
                .as_ref()
                .is_some_and(|identity| identity.is_same_cluster(member) || identity.has_address_of(member))
        };
        // A Cluster that was Ready under another member has no head start on this one.
        let is_in_use = self.cluster.is_ready() && (self.held.is_none() || is_it(&self.held));
        let metadata = &self.cluster.metadata;
        (!is_it(&self.recorded), !is_it(&self.held), !is_in_use, metadata.creation_timestamp, metadata.name.as_str())
    }
}

#[cfg(test)]
mod tests {
    use flotilla_api::{Condition, Time};

    use super::*;

    fn member(uid: &str) -> Identity {
        Identity { uid: Some(uid.into()), address: Some(format!("{uid}.example")) }
    }

    fn candidate(name: &str, created: i64, is_ready: Option<bool>, recorded: Option<&str>) -> Candidate {
        let mut cluster = Cluster::default();
        (cluster.metadata.name, cluster.metadata.creation_timestamp) = (name.into(), Some(Time::from_unix(created)));
        cluster.status.conditions.extend(is_ready.map(|is_ready| Condition::new(READY, is_ready, "R", "")));
        cluster.status.conditions.extend(recorded.map(|uid| member(uid).condition()));
        Candidate::new(cluster.into(), None)
    }

    /// The names of those that are admitted if both endpoints lead to the member `m`.
    fn admitted(pair: &[Candidate; 2]) -> Vec<&str> {
        let m = member("m");
        let is_admitted = |own: &Candidate, other: &Candidate| {
            let found = own.must_ask(other, &m).then(|| m.clone());
            let other = Candidate::new(other.cluster.clone(), other.held.as_ref());
            own.yields_to([(other, found)].into_iter(), &m).is_none()
        };
        let both = [(&pair[0], &pair[1]), (&pair[1], &pair[0])];
        both.into_iter()
            .filter(|(own, other)| is_admitted(own, other))
            .map(|(own, _)| &*own.cluster.metadata.name)
            .collect()
    }

    #[test]
    fn exactly_the_cluster_that_had_the_member_first_is_admitted() {
        let in_process = |it: Candidate| Candidate::new(it.cluster, Some(&member("m")));
        for (case, pair) in [
            ("both new", [candidate("first", 1, None, None), candidate("a", 2, None, None)]),
            ("within one second", [candidate("first", 1, None, None), candidate("second", 1, None, None)]),
            ("both Ready, no records", [candidate("first", 1, Some(true), None), candidate("a", 2, Some(true), None)]),
            (
                "an older one edited",
                [candidate("first", 2, Some(true), Some("m")), candidate("a", 1, Some(true), Some("x"))],
            ),
            ("an older one fixed", [candidate("first", 2, Some(true), None), candidate("a", 1, Some(false), None)]),
            ("during an outage", [candidate("first", 2, Some(false), Some("m")), candidate("a", 1, None, None)]),
            ("not yet recorded", [in_process(candidate("first", 2, None, None)), candidate("a", 1, None, None)]),
            (
                "a copied status",
                [candidate("first", 1, Some(true), Some("m")), candidate("a", 2, Some(true), Some("m"))],
            ),
        ] {
            assert_eq!(admitted(&pair), ["first"], "{case}");
        }
    }

    #[test]
    fn a_new_cluster_waits_for_no_member_that_is_identified_or_down() {
        let new = candidate("new", 9, None, None);
        for other in [candidate("known", 1, Some(true), Some("x")), candidate("down", 1, Some(false), None)] {
            assert!(!new.must_ask(&other, &member("m")));
            assert_eq!(new.yields_to([(other, None)].into_iter(), &member("m")), None);
        }
    }
}
