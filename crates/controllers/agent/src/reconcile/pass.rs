//! One go at all manifests of a work.

use std::time::Duration;

use flotilla_api::ObjectKey;
use flotilla_apply::{Cause, Target, Verb};
use flotilla_edge::{bundle::Bundle, status::ResourceMeta};
use flotilla_informer::{Lookup, Object, State};

use crate::{
    Agent, Work,
    claims::Claim,
    feedback,
    place::{Failure, Placement},
    report::{Finding, Presence},
    terms,
};

/// flotilla's source asks for whole statuses.
const FLOTILLAS_RAW_LIMIT: usize = 256 * 1024;
/// How often an object that cannot be watched is read, if its terms ask for a watch.
const BRISK_POLL: Duration = Duration::from_secs(1);

pub(super) struct Pass<'a> {
    agent: &'a Agent,
    work: &'a Work,
    entries: Vec<Entry<'a>>,
    feedback_budget: usize,
    /// The objects that were written.
    pub written: Vec<Target>,
    /// When to look again at objects whose changes are not heard of.
    pub poll: Option<Duration>,
}

struct Entry<'a> {
    target: Target,
    finding: Finding,
    /// `None` if the manifest cannot be applied, as the finding says.
    placement: Option<Placement<'a>>,
}

impl<'a> Pass<'a> {
    /// Finds each manifest's resource and terms. With a `refusal`, nothing is to be applied.
    pub(super) async fn plan(agent: &'a Agent, work: &'a Work, bundle: &'a Bundle, refusal: Option<&str>) -> Self {
        let (earlier, mut entries) = (agent.claims.lock().of(work.id()), Vec::<Entry<'_>>::new());
        for (ordinal, manifest) in (0..).zip(&bundle.manifests) {
            let Some(target) = Target::of(manifest) else { continue };
            let resource = agent.member.resource(&target.gvk).await;
            let target = scoped(target, resource.as_ref().ok().map(|resource| resource.namespaced), &earlier);
            let meta = meta(ordinal, &target, resource.as_ref().map_or("", |resource| &resource.plural));
            let placement = match (refusal, resource) {
                (Some(_), _) => Err("the bundle is refused".to_owned()),
                (None, Err(error)) => Err(format!("cannot apply {target}: {error}")),
                _ if entries.iter().any(|entry| entry.target.is_same_object(&target)) => {
                    Err(format!("manifest {ordinal} repeats {target}"))
                }
                (None, Ok(resource)) => {
                    let claim = earlier.iter().find(|claim| claim.is_on(&target));
                    Ok(Placement::new(
                        (work, bundle),
                        (target.clone(), manifest.clone()),
                        &resource,
                        &agent.identity,
                        claim,
                    ))
                }
            };
            let applied = Err(placement.as_ref().err().map_or("it was not tried", String::as_str).to_owned());
            let finding = Finding {
                meta,
                applied,
                presence: Presence::Unknown("the object was not read".into()),
                kept: String::new(),
            };
            entries.push(Entry { target, finding, placement: placement.ok() });
        }
        Self { agent, work, entries, feedback_budget: feedback::BUDGET, written: Vec::new(), poll: None }
    }

    /// `earlier`, with the claims of this bundle added or brought up to date.
    pub(super) fn claims(&self, mut earlier: Vec<Claim>) -> Vec<Claim> {
        for placement in self.placements() {
            match earlier.iter_mut().find(|claim| claim.is_on(&placement.target)) {
                Some(claim) if placement.is_claimed() => claim.clone_from(&placement.claim),
                // An object that is now only read is let go of, never deleted.
                Some(claim) => claim.orphan = true,
                None if placement.is_claimed() => earlier.push(placement.claim.clone()),
                None => {}
            }
        }
        earlier
    }

    /// Whether the bundle still asks for the claim.
    pub(super) fn upholds(&self, claim: &Claim) -> bool {
        let entry = self.entries.iter().find(|entry| claim.is_on(&entry.target));
        entry.is_some_and(|entry| entry.placement.as_ref().is_none_or(Placement::is_claimed))
    }

    /// Whether a kind is missing that a CRD of this very pass may bring.
    pub(super) fn awaits_own_crd(&self) -> bool {
        self.written.iter().any(|target| target.is_container() && !target.is_namespace())
            && self.entries.iter().any(|entry| entry.finding.meta.resource.is_empty())
    }

    pub(super) async fn carry_out(&mut self) {
        let mut entries = std::mem::take(&mut self.entries);
        let mut ranked: Vec<_> = entries.iter_mut().collect();
        ranked.sort_by_key(|entry| terms::rank(entry.target.gvk.kind()));
        for Entry { finding, placement, .. } in ranked {
            if let Some(placement) = placement {
                (finding.applied, finding.presence) = self.place(placement).await;
                if self.work.is_flotillas() {
                    finding.kept = std::mem::take(&mut placement.kept);
                }
            }
        }
        self.entries = entries;
    }

    pub(super) fn findings(self) -> Vec<Finding> {
        self.entries.into_iter().map(|entry| entry.finding).collect()
    }

    fn placements(&self) -> impl Iterator<Item = &Placement<'a>> {
        self.entries.iter().filter_map(|entry| entry.placement.as_ref())
    }

    async fn place(&mut self, placement: &mut Placement<'_>) -> (Result<(), String>, Presence) {
        let cached = self.cached(placement).await;
        let rival = self.agent.claims.lock().rival_of(self.work.id(), &placement.claim);
        let result = match rival {
            Some(id) => Err(Failure::Declined(format!("work {id:?} has a newer manifest for {}", placement.target))),
            None => placement.carry_out(self.agent, cached.clone()).await,
        };
        match result {
            Ok((object, was_written)) => {
                self.written.extend(was_written.then(|| placement.target.clone()));
                (Ok(()), self.presence(placement, object.as_deref()))
            }
            // Not being able to look does not undo what was applied.
            Err(Failure::Member(error)) if error.verb() == Verb::Read && matches!(error.cause(), Cause::Failed(_)) => {
                let applied = if placement.claim.applied { Ok(()) } else { Err(error.to_string()) };
                self.poll_within(self.agent.options.status_sync_interval);
                (applied, Presence::Unknown(error.to_string()))
            }
            Err(failure @ Failure::Gone(_)) => {
                placement.claim.run.note_missing();
                self.poll_within(BRISK_POLL);
                (if placement.claim.applied { Ok(()) } else { Err(failure.to_string()) }, Presence::Absent)
            }
            Err(failure) => {
                placement.claim.applied = false;
                let is_ours = |object: &&Object| !self.work.is_flotillas() || placement.claim.marks.are_on(object);
                let presence = match placement.live(self.agent, cached).await {
                    Ok(object) => self.presence(placement, object.as_deref().filter(is_ours)),
                    Err(error) => Presence::Unknown(error.to_string()),
                };
                (Err(failure.to_string()), presence)
            }
        }
    }

    /// What the watch knows, if it covers the object and is current. If not, the object is polled.
    async fn cached(&mut self, placement: &Placement<'_>) -> Lookup {
        if let Some(store) = self.agent.kinds.store(&placement.target.gvk).filter(|_| placement.is_claimed()) {
            store.settled().await;
            if matches!(store.state(), State::Synced) {
                return store.get(&placement.target.key);
            }
        }
        self.poll_within(if placement.terms.is_watched { BRISK_POLL } else { self.agent.options.status_sync_interval });
        Lookup::Unknown
    }

    fn poll_within(&mut self, period: Duration) {
        self.poll = Some(self.poll.map_or(period, |shortest| shortest.min(period)));
    }

    fn presence(&mut self, placement: &Placement<'_>, object: Option<&Object>) -> Presence {
        let (Some(object), rules) = (object, placement.terms.feedback) else { return Presence::Absent };
        if rules.is_empty() {
            return Presence::Present(None);
        }
        let limit = if self.work.is_flotillas() { FLOTILLAS_RAW_LIMIT } else { self.agent.options.max_json_raw_length };
        match object.to_value() {
            Ok(value) => {
                Presence::Present(Some(feedback::read(rules, object.gvk(), &value, limit, &mut self.feedback_budget)))
            }
            Err(error) => Presence::Unknown(error.to_string()),
        }
    }
}

/// Drops a namespace from the name of a cluster-scoped object.
///
/// Where discovery has no answer, an earlier claim gives the scope, or it would pass for a dropped manifest's.
fn scoped(target: Target, is_namespaced: Option<bool>, earlier: &[Claim]) -> Target {
    let global = Target { gvk: target.gvk.clone(), key: ObjectKey::global(target.key.name()) };
    let is_namespaced = is_namespaced.unwrap_or_else(|| !earlier.iter().any(|claim| claim.is_on(&global)));
    if is_namespaced { target } else { global }
}

fn meta(ordinal: i32, Target { gvk, key }: &Target, plural: &str) -> ResourceMeta {
    ResourceMeta {
        ordinal,
        group: gvk.group().into(),
        version: gvk.version().into(),
        kind: gvk.kind().into(),
        resource: plural.into(),
        name: key.name().into(),
        namespace: key.namespace().into(),
    }
}

#[cfg(test)]
mod tests {
    use flotilla_api::Gvk;
    use flotilla_edge::bundle::ResourceId;

    use super::*;

    #[test]
    fn a_stray_namespace_costs_no_claim_while_discovery_fails() {
        let named = Target { gvk: Gvk::new("v1", "PersistentVolume"), key: ObjectKey::new("shop", "disk") };
        let object = ResourceId { name: "disk".into(), ..ResourceId::default() };
        let claims = [Claim { object, kind: "PersistentVolume".into(), ..Claim::default() }];
        assert!(claims[0].is_on(&scoped(named.clone(), None, &claims)));
        assert!(claims[0].is_on(&scoped(named.clone(), Some(false), &[])));
        assert_eq!(scoped(named.clone(), None, &[]).key, named.key);
        assert_eq!(scoped(named.clone(), Some(true), &claims).key, named.key);
    }
}
