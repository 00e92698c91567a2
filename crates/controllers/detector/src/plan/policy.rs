//! The part of a propagation policy that decides what it claims.

use std::{cmp::Reverse, sync::Arc};

use flotilla_api::{
    Gvk, ObjectKey, admission, keys,
    policy::{Preemption, PropagationSpec, Rank, ResourceSelector, stays_on_hub},
};
use flotilla_informer::{DecodeError, Object};

use super::{claim::Claim, template::Template};

/// A PropagationPolicy or a ClusterPropagationPolicy. All but its [`Selection`] is decoded on demand.
#[derive(Debug)]
pub(crate) struct Policy {
    pub(crate) object: Arc<Object>,
    pub(crate) selection: Selection,
    /// When the selection last changed.
    pub(crate) since: Moment,
}

/// What a policy selects, and how strongly.
#[derive(Debug, PartialEq)]
pub(crate) struct Selection {
    pub(crate) selectors: Box<[ResourceSelector]>,
    pub(crate) priority: i32,
    pub(crate) preempts: bool,
    pub(crate) dependent_overrides: Box<[String]>,
}

/// A point in time by two clocks.
#[derive(Clone, Copy, Debug)]
pub(crate) struct Moment {
    /// The hub's `resourceVersion`, if it is a number.
    pub(crate) stored: Option<u64>,
    /// The number of policy changes that this process had seen.
    pub(crate) seen: u64,
}

/// Orders policies that match one template. The least wins.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub(crate) struct Precedence<'a> {
    pub(crate) is_global: bool,
    pub(crate) priority: Reverse<i32>,
    pub(crate) rank: Reverse<Rank>,
    /// The name of a hook may begin with those of several Helm releases, of which the longest fits best.
    pub(crate) release_length: Reverse<usize>,
    pub(crate) name: &'a str,
}

/// The spec of a policy with its defaults, whether or not they are stored yet.
pub(crate) fn spec_of(policy: &Object) -> Result<PropagationSpec, DecodeError> {
    let mut spec = policy.spec()?;
    admission::default_propagation_policy(&mut spec, policy.namespace());
    Ok(spec)
}

impl Selection {
    pub(crate) fn of(policy: &Object) -> Result<Self, DecodeError> {
        let spec = spec_of(policy)?;
        Ok(Self {
            selectors: spec.resource_selectors.into(),
            priority: spec.priority.unwrap_or_default(),
            preempts: spec.preemption == Some(Preemption::Always),
            dependent_overrides: spec.dependent_overrides.into(),
        })
    }
}

impl Policy {
    pub(crate) fn key(&self) -> &ObjectKey {
        self.object.key()
    }

    pub(crate) fn is_global(&self) -> bool {
        self.key().namespace().is_empty()
    }

    /// The claim that it makes, once it has a permanent id.
    pub(crate) fn claim(&self) -> Option<Claim> {
        let id = self.object.label(keys::policy_id(self.key().namespace())).filter(|id| !id.is_empty())?;
        Some(Claim { policy: self.key().clone(), id })
    }

    /// The override policies that must exist before it is applied. They have its own scope.
    pub(crate) fn dependent_overrides(&self) -> impl Iterator<Item = ObjectKey> {
        self.selection.dependent_overrides.iter().map(|name| ObjectKey::new(self.key().namespace(), name))
    }

    /// Its selectors that can match at all: a PropagationPolicy does not reach into other namespaces.
    pub(crate) fn selectors(&self) -> impl Iterator<Item = (usize, &ResourceSelector)> {
        let all = self.selection.selectors.iter().enumerate();
        all.filter(|(_, selector)| self.is_global() || selector.namespace == self.key().namespace())
    }

    /// The kinds that it names.
    pub(crate) fn kinds(&self) -> impl Iterator<Item = Gvk> {
        self.selectors().filter(|(_, selector)| !selector.spans_kinds()).map(|(_, selector)| selector.gvk())
    }

    /// The [`ResourceSelector::reach`] of each of its selectors that span kinds and can match.
    pub(crate) fn reaches_across_kinds(&self) -> impl Iterator<Item = &str> {
        let own = self.key().namespace();
        let spanning = self.selectors().filter(move |(_, it)| it.spans_kinds() && it.incompleteness(own).is_none());
        spanning.map(move |(_, selector)| selector.reach(own))
    }

    /// Whether a selector that spans kinds takes in `template`, even if that stays on the hub.
    pub(crate) fn covers(&self, template: &Template) -> bool {
        self.selectors().any(|(_, selector)| selector.covers(self.key().namespace(), &template.metadata))
    }

    /// Its selectors that match `template`, in any version.
    pub(crate) fn matches(self: &Arc<Self>, template: &Template) -> impl Iterator<Item = Match> {
        Match::all_of(self).filter(|candidate| candidate.holds_for(template))
    }

    /// Whether it is strong enough to preempt `holder`.
    pub(crate) fn outranks(&self, holder: &Self) -> bool {
        if self.is_global() == holder.is_global() {
            self.selection.priority > holder.selection.priority
        } else {
            holder.is_global()
        }
    }
}

/// One selector of one policy.
#[derive(Clone, Debug)]
pub(crate) struct Match {
    pub(crate) policy: Arc<Policy>,
    /// A position that [`Policy::selectors`] gave.
    selector: usize,
}

impl Match {
    /// One for each of the policy's selectors.
    pub(crate) fn all_of(policy: &Arc<Policy>) -> impl Iterator<Item = Self> {
        policy.selectors().map(|(selector, _)| Self { policy: policy.clone(), selector })
    }

    pub(crate) fn selector(&self) -> &ResourceSelector {
        &self.policy.selection.selectors[self.selector]
    }

    /// The version in which it selects `template`.
    pub(crate) fn gvk_for(&self, template: &Template) -> Gvk {
        if self.selector().spans_kinds() { template.gvk.clone() } else { self.selector().gvk() }
    }

    pub(crate) fn holds_for(&self, template: &Template) -> bool {
        if self.selector().spans_kinds() {
            return self.selector().covers(self.policy.key().namespace(), &template.metadata)
                && stays_on_hub(&template.gvk, &template.metadata).is_none();
        }
        let gvk = self.selector().gvk();
        let label = |key: &str| template.metadata.label(key);
        template.id.is_a(&gvk) && self.selector().rank(&gvk, &template.id.key, label).is_some()
    }

    /// How specific the selector is, given that it matches.
    pub(crate) fn rank(&self) -> Rank {
        self.selector().specificity()
    }

    /// Whether it selects in `namespace` for a Helm release of another one, by annotations that any author can write.
    pub(crate) fn is_release_outside(&self, namespace: &str) -> bool {
        self.selector().is_release() && !["", self.selector().namespace.as_str()].contains(&namespace)
    }

    pub(crate) fn precedence(&self) -> Precedence<'_> {
        Precedence {
            is_global: self.policy.is_global(),
            priority: Reverse(self.policy.selection.priority),
            rank: Reverse(self.rank()),
            release_length: Reverse(if self.selector().is_release() { self.selector().name.len() } else { 0 }),
            name: self.policy.key().name(),
        }
    }
}

#[cfg(test)]
mod tests {
    use serde_json::json;

    use super::*;

    fn of_release(name: &str) -> Match {
        let selector =
            json!({"apiVersion": "flotilla.io/v1alpha1", "kind": "HelmRelease", "namespace": "a", "name": name});
        let object = Object::from_value(&json!({"apiVersion": "policy.karmada.io/v1alpha1",
            "kind": "ClusterPropagationPolicy", "metadata": {"name": name}, "spec": {"resourceSelectors": [selector]}}))
        .unwrap();
        let (selection, since) = (Selection::of(&object).unwrap(), Moment { stored: None, seen: 0 });
        Match { policy: Arc::new(Policy { object, selection, since }), selector: 0 }
    }

    #[test]
    fn the_release_with_the_longest_name_gets_a_hook() {
        assert!(of_release("shop-admin").precedence() < of_release("shop").precedence());
    }

    #[test]
    fn a_release_is_at_home_in_its_namespace_and_in_none() {
        assert_eq!(["a", "", "b"].map(|it| of_release("shop").is_release_outside(it)), [false, false, true]);
    }
}
