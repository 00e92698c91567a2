//! Which policy holds a template.

#[cfg(test)]
mod tests;

use std::sync::Arc;

use flotilla_api::{Gvk, ObjectKey, keys, names};

use super::{
    claim::Claim,
    index::Policies,
    policy::{Match, Moment, Policy},
    template::Template,
};

/// What a choice depends on besides the policies and the template.
pub trait Hub {
    /// Whether the gate `PropagationPolicyPreemption` is on.
    fn allows_preemption(&self) -> bool;

    /// Whether the kind is served in this version and is not among the skipped APIs.
    fn propagates(&self, gvk: &Gvk) -> bool;

    /// Whether `--skipped-propagating-namespaces` covers the namespace.
    fn skips_namespace(&self, namespace: &str) -> bool;

    /// Whether the OverridePolicy exists or, for a key without a namespace, the ClusterOverridePolicy.
    fn has_override(&self, key: &ObjectKey) -> bool;
}

/// What keeps a template from being bound although a policy selects it.
#[derive(Clone, Debug, PartialEq, Eq, thiserror::Error)]
pub enum PolicyBlockedReason {
    /// The template's namespace is reserved or skipped, or the template is the API server's own.
    #[error("objects in this namespace are not propagated")]
    SkippedNamespace,
    /// The kind is skipped, or not served in the version that the policy selects.
    #[error("this version of its API is skipped or not served")]
    SkippedApi,
    /// The template has the label `resourcetemplate.karmada.io/claimed-by`.
    #[error("it is claimed by the controller {0:?}")]
    ClaimedByController(String),
    /// The template is terminating, so no policy claims it anew.
    #[error("it is being deleted")]
    Terminating,
    /// The policy has not been given its permanent id yet.
    #[error("the policy has no permanent id yet")]
    NoPermanentId,
    /// An entry of the policy's `dependentOverrides` does not exist.
    #[error("the policy waits for the override policy {0:?}")]
    MissingOverride(String),
}

/// Why a policy holds a template.
#[derive(Clone, Debug)]
pub(crate) enum ClaimBasis {
    /// It is the best match for a template that nobody held.
    Best,
    /// It has claimed the template before, and claims are sticky.
    Holder,
    /// It takes the template from this policy.
    Preempts(Arc<Policy>),
}

#[derive(Clone, Debug)]
pub(crate) enum Choice {
    /// No policy selects the template: it carries no claim.
    Nobody,
    /// The best policy cannot claim it yet: it carries no claim.
    Waiting(Match, PolicyBlockedReason),
    /// The claim stays, but the binding is left as it is.
    Frozen(Match, PolicyBlockedReason),
    /// The template carries this claim, and the binding follows the policy.
    Bound(Match, Claim, ClaimBasis),
}

/// Decides which policy holds `template`.
///
/// `claimed` is when this process made the template's claim, if that was moments ago. A better policy that was
/// stored before then but seen only afterwards still wins: a lagging watch must not make the wrong claim stick.
pub(crate) fn choose(template: &Template, policies: &Policies, hub: &dyn Hub, claimed: Option<Moment>) -> Choice {
    let usable = |found: &Match| hub.propagates(&found.gvk_for(template));
    let excluded = exclusion(template, hub);
    let Some(held) = holder(template, policies, usable) else {
        let Some(best) = policies.best(template, usable) else { return Choice::Nobody };
        let terminating = template.metadata.is_deleting().then_some(PolicyBlockedReason::Terminating);
        return match excluded.or(terminating).map_or_else(|| readiness(&best.policy, hub), Err) {
            Ok(claim) => Choice::Bound(best.clone(), claim, ClaimBasis::Best),
            Err(reason) => Choice::Waiting(best.clone(), reason),
        };
    };
    if let Some(reason) = excluded {
        return Choice::Frozen(held, reason);
    }

    let is_ready =
        |found: &Match| !template.metadata.is_deleting() && usable(found) && readiness(&found.policy, hub).is_ok();
    let preemptor = policies.best_naming(template, |found| {
        hub.allows_preemption() && preempts(found, &held.policy, template) && is_ready(found)
    });
    let latecomer = || {
        let claimed = claimed?;
        let best = policies.best(template, |found| was_overlooked(&found.policy, claimed) && is_ready(found))?;
        (best.precedence() < held.precedence()).then_some(best)
    };
    let (winner, basis) = match preemptor {
        Some(preemptor) => (preemptor.clone(), ClaimBasis::Preempts(held.policy)),
        None if let Some(latecomer) = latecomer() => (latecomer.clone(), ClaimBasis::Best),
        None => (held, ClaimBasis::Holder),
    };
    match readiness(&winner.policy, hub) {
        Ok(_) if !usable(&winner) => Choice::Frozen(winner, PolicyBlockedReason::SkippedApi),
        Ok(claim) => Choice::Bound(winner, claim, basis),
        Err(reason) => Choice::Frozen(winner, reason),
    }
}

/// Whether a selector that spans kinds picks `template`, and its policy could ever claim it.
pub(crate) fn is_selected_across_kinds(template: &Template, policies: &Policies, hub: &dyn Hub) -> bool {
    policies.best(template, |found| found.selector().spans_kinds()).is_some() && exclusion(template, hub).is_none()
}

/// The policy that the template's claim names, as long as that still has its reason. A namesake with a new id inherits.
fn holder(template: &Template, policies: &Policies, usable: impl Fn(&Match) -> bool) -> Option<Match> {
    let policy = policies.get(&template.claim.as_ref()?.policy).filter(|policy| !policy.object.is_deleting())?;
    policy.matches(template).max_by_key(|found| (usable(found), found.rank()))
}

/// Why no policy may touch the template, whatever it selects.
fn exclusion(template: &Template, hub: &dyn Hub) -> Option<PolicyBlockedReason> {
    let (namespace, name) = (template.id.key.namespace(), template.id.key.name());
    let is_servers_own =
        (&*template.id.kind, namespace, name) == ("ConfigMap", "kube-system", "extension-apiserver-authentication");
    if is_servers_own || names::is_reserved_namespace(namespace) || hub.skips_namespace(namespace) {
        return Some(PolicyBlockedReason::SkippedNamespace);
    }
    let controller = template.metadata.label(keys::CLAIMED_BY).filter(|controller| !controller.is_empty())?;
    Some(PolicyBlockedReason::ClaimedByController(controller.to_owned()))
}

fn readiness(policy: &Policy, hub: &dyn Hub) -> Result<Claim, PolicyBlockedReason> {
    match policy.dependent_overrides().find(|needed| !hub.has_override(needed)) {
        Some(missing) => Err(PolicyBlockedReason::MissingOverride(missing.name().to_owned())),
        None => policy.claim().ok_or(PolicyBlockedReason::NoPermanentId),
    }
}

/// A policy preempts only templates that it names in full, with their namespace.
fn preempts(naming: &Match, holder: &Policy, template: &Template) -> bool {
    naming.policy.selection.preempts
        && naming.policy.outranks(holder)
        && naming.selector().namespace == template.id.key.namespace()
}

/// Whether `policy` was on the hub at the moment of a claim, unknown to the process that made it.
pub(crate) fn was_overlooked(policy: &Policy, claimed: Moment) -> bool {
    let stored_before = matches!((policy.since.stored, claimed.stored), (Some(policy), Some(claim)) if policy < claim);
    stored_before && policy.since.seen > claimed.seen
}
