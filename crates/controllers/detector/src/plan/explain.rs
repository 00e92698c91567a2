//! Says which policy holds a template, and why each other one does not.

use std::sync::Arc;

use flotilla_api::{
    ObjectKey,
    policy::{Rank, stays_on_hub},
};

use super::{
    choice::{Choice, ClaimBasis, Hub, PolicyBlockedReason, choose},
    index::Policies,
    policy::{Match, Policy},
    template::Template,
};

/// The outcome of matching one template. Keys without a namespace are those of ClusterPropagationPolicies.
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct Explanation {
    /// The policy that holds the template, or is next to.
    pub winner: Option<Winner>,
    /// Every other policy that covers the template, or names its kind and can reach its namespace, sorted by key.
    pub losers: Vec<(ObjectKey, Loss)>,
}

/// The policy that holds a template, or is next to.
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct Winner {
    /// The policy.
    pub policy: ObjectKey,
    /// How specifically it selects the template.
    pub rank: Rank,
    /// The policy that it takes the template from.
    pub preempts: Option<ObjectKey>,
    /// What keeps it from being applied.
    pub blocked_reason: Option<PolicyBlockedReason>,
}

/// Why a policy does not hold a template.
#[derive(Clone, Debug, PartialEq, Eq, thiserror::Error)]
pub enum Loss {
    /// None of its selectors matches.
    #[error("none of its selectors matches")]
    NoMatch,
    /// It covers the template with a selector for all kinds, which leaves such objects out for this reason.
    #[error("only a selector that names its kind sends it, because {0}")]
    StaysOnHub(&'static str),
    /// It is terminating.
    #[error("it is being deleted")]
    Terminating,
    /// It selects a version that is skipped or not served.
    #[error("it selects a version of the API that is skipped or not served")]
    SkippedApi,
    /// It held the template until the winner preempted it.
    #[error("it is preempted")]
    Preempted,
    /// It would win, were the template unclaimed.
    #[error("the template was claimed first, and this policy does not preempt that claim")]
    ClaimedFirst,
    /// It is a ClusterPropagationPolicy, and the winner is not.
    #[error("a PropagationPolicy goes before any ClusterPropagationPolicy")]
    Scope,
    /// Its priority is lower. The second number is the winner's.
    #[error("its priority {0} is below {1}")]
    Priority(i32, i32),
    /// At equal priority, its selector is less specific.
    #[error("its selector is less specific")]
    Specificity,
    /// All else being equal, its name sorts later.
    #[error("its name sorts later")]
    Name,
}

/// The policy that holds `template` or is next to, as the manager decides it.
pub fn winner(template: &Template, policies: &Policies, hub: &dyn Hub) -> Option<Winner> {
    decide(template, policies, hub).map(|(_, winner)| winner)
}

/// Like [`winner`], with the reason why each other policy lost. It looks at every policy.
pub fn explain(template: &Template, policies: &Policies, hub: &dyn Hub) -> Explanation {
    let decided = decide(template, policies, hub);
    let is_rival = |policy: &&Arc<Policy>| {
        (policy.is_global() || policy.key().namespace() == template.id.key.namespace())
            && (policy.selection.selectors.iter().any(|it| template.id.is_a(&it.gvk())) || policy.covers(template))
            && decided.as_ref().is_none_or(|(_, winner)| winner.policy != *policy.key())
    };
    let with_loss = |policy: &Arc<Policy>| (policy.key().clone(), loss(policy, decided.as_ref(), template, hub));
    let mut losers: Vec<_> = policies.all().filter(is_rival).map(with_loss).collect();
    losers.sort_by(|a, b| a.0.cmp(&b.0));
    Explanation { winner: decided.map(|(_, winner)| winner), losers }
}

fn decide(template: &Template, policies: &Policies, hub: &dyn Hub) -> Option<(Match, Winner)> {
    let (found, preempts, blocked_reason) = match choose(template, policies, hub, None) {
        Choice::Nobody => return None,
        Choice::Waiting(found, reason) | Choice::Frozen(found, reason) => (found, None, Some(reason)),
        Choice::Bound(found, _, ClaimBasis::Preempts(former)) => (found, Some(former.key().clone()), None),
        Choice::Bound(found, ..) => (found, None, None),
    };
    let winner = Winner { policy: found.policy.key().clone(), rank: found.rank(), preempts, blocked_reason };
    Some((found, winner))
}

fn loss(policy: &Arc<Policy>, decided: Option<&(Match, Winner)>, template: &Template, hub: &dyn Hub) -> Loss {
    if policy.matches(template).next().is_none() {
        let reason = stays_on_hub(&template.gvk, &template.metadata).filter(|_| policy.covers(template));
        return reason.map_or(Loss::NoMatch, Loss::StaysOnHub);
    }
    if policy.object.is_deleting() {
        return Loss::Terminating;
    }
    let usable = policy.matches(template).filter(|found| hub.propagates(&found.gvk_for(template)));
    let (Some(own), Some((best, winner))) = (usable.max_by_key(Match::rank), decided) else { return Loss::SkippedApi };
    let (own, best) = (own.precedence(), best.precedence());
    if winner.preempts.as_ref() == Some(policy.key()) {
        Loss::Preempted
    } else if own < best {
        Loss::ClaimedFirst
    } else if own.is_global != best.is_global {
        Loss::Scope
    } else if own.priority != best.priority {
        Loss::Priority(own.priority.0, best.priority.0)
    } else if (own.rank, own.release_length) != (best.rank, best.release_length) {
        Loss::Specificity
    } else {
        Loss::Name
    }
}
