//! When a lazy policy takes effect.
//!
//! It does when the user next changes the template. So that a restart neither loses such a change nor invents one,
//! the template is compared with a stored hash: the binding's revision or, where that cannot serve, [`DORMANT`].

use flotilla_api::{ObjectMeta, binding::Binding, revision::TemplateRevision};
use serde_json::Value;

use super::{binding::recorded_revision, claim::Claim, policy::Policy, template::Template};

/// Annotation on a template that a lazy policy has claimed but not bound: the hash of what its user had written then.
pub(crate) const DORMANT: &str = "flotilla.io/dormant-at";

/// A hash of what the user wrote in `template`.
pub(crate) fn authored(mut template: Value) -> u64 {
    if let Some(Value::Object(annotations)) = template.pointer_mut("/metadata/annotations") {
        annotations.remove(DORMANT);
    }
    TemplateRevision::of(&template, true).authored
}

#[derive(Debug, PartialEq, Eq)]
pub(crate) enum Activation {
    /// The binding follows the policy.
    Now,
    /// The binding stays as it is, and the template has this value for [`DORMANT`].
    Later(Option<String>),
}

/// A template that a lazy policy holds, or is about to claim.
pub(crate) struct Lazy<'a> {
    pub(crate) template: &'a Template,
    /// Its [`authored`] hash.
    pub(crate) authored: u64,
    pub(crate) binding: Option<&'a Binding>,
    pub(crate) policy: &'a Policy,
    pub(crate) claim: &'a Claim,
    /// Whether this process saw the user edit the template or delete its binding.
    pub(crate) seen_edit: bool,
    /// Whether no Karmada manager can have made the claim.
    pub(crate) standalone: bool,
}

impl Lazy<'_> {
    pub(crate) fn activation(&self) -> Activation {
        if self.seen_edit || self.was_edited() {
            return Activation::Now;
        }
        // Other controllers renew the revision of a binding that they share.
        let binding_remembers = self.policy_binding().is_some_and(|binding| {
            binding.spec.required_by.is_empty()
                && recorded_revision(binding).is_some_and(|old| old.authored == self.authored)
        });
        // The annotation is written together with the claim, because taking over from Karmada must cause no write.
        let is_claiming = self.template.claim.as_ref() != Some(self.claim);
        let annotate = self.template.metadata.annotation(DORMANT).is_some() || (is_claiming && !binding_remembers);
        Activation::Later(annotate.then(|| self.hash()))
    }

    fn hash(&self) -> String {
        format!("{:016x}", self.authored)
    }

    /// The binding, unless only dependants have asked for it so far.
    fn policy_binding(&self) -> Option<&Binding> {
        self.binding.filter(|binding| binding.spec.placement.is_some())
    }

    fn was_edited(&self) -> bool {
        if let Some(dormant) = self.template.metadata.annotation(DORMANT) {
            return dormant != self.hash();
        }
        let predates_policy = self.template.claim.is_none() && !self.is_newer_than_policy();
        match (self.policy_binding(), &self.template.claim) {
            _ if predates_policy => false,
            (Some(binding), _) => {
                recorded_revision(binding).is_some_and(|old| old.authored != self.authored) || self.is_overdue(binding)
            }
            (None, None) => true,
            // A claim that we left dormant has the annotation, so this one lost its binding. Karmada's may be either.
            (None, Some(_)) => self.standalone || self.was_created_under_this_policy(),
        }
    }

    fn is_newer_than_policy(&self) -> bool {
        let own = self.template.metadata.resource_version.parse::<u64>().ok();
        own.zip(self.policy.since.stored).is_some_and(|(template, policy)| template > policy)
    }

    /// The binding took in an edit that came after the policy's last change, which had not reached our cache yet.
    fn is_overdue(&self, binding: &Binding) -> bool {
        Claim::in_metadata(&binding.metadata).as_ref() == Some(self.claim)
            && self.policy.object.is_older_than(&binding.spec.resource.resource_version)
    }

    fn was_created_under_this_policy(&self) -> bool {
        let policy = self.policy.object.metadata::<ObjectMeta>().unwrap_or_default();
        policy.generation == 1 && self.template.metadata.creation_timestamp > policy.creation_timestamp
    }
}

#[cfg(test)]
mod tests {
    use flotilla_api::revision::TEMPLATE_REVISION;
    use serde_json::json;

    use super::*;
    use crate::plan::{claim, fixtures::*};

    /// A binding made for `deployment`, at its version 20.
    fn binding(deployment: &Value, with_revision: bool) -> Binding {
        let mut binding = Binding::default();
        binding.metadata.namespace = "team".into();
        claim::set(&mut binding.metadata, template(deployment).claim.as_ref());
        (binding.spec.placement, binding.spec.resource.resource_version) = (Some(Default::default()), "20".into());
        let revision = with_revision.then(|| TemplateRevision::of(deployment, true).to_string());
        binding.metadata.annotations.extend(revision.map(|revision| (TEMPLATE_REVISION.into(), revision)));
        binding
    }

    /// What a new process makes of `deployment` and the policy `team/p` at `policy_version`.
    fn decide(deployment: &Value, binding: Option<&Binding>, policy_version: &str, standalone: bool) -> Activation {
        let version = json!({"metadata": {"resourceVersion": policy_version}});
        let policies = policies(&[merged(policy("team/p", json!({}), json!({})), version)]);
        let (template, claim, policy) =
            (&template(deployment), &claim_of("team/p"), policies.get(&key("team/p")).unwrap());
        let authored = authored(deployment.clone());
        Lazy { template, authored, binding, policy, claim, seen_edit: false, standalone }.activation()
    }

    fn edited(deployment: &Value) -> Value {
        merged(deployment.clone(), json!({"spec": {"replicas": 3}}))
    }

    #[test]
    fn a_policy_change_waits_for_an_edit() {
        let held = deployment("team/p");
        let bound = binding(&held, true);
        assert_eq!(decide(&held, Some(&bound), "30", true), Activation::Later(None));
        assert_eq!(decide(&edited(&held), Some(&bound), "30", true), Activation::Now);
        assert_eq!(decide(&held, Some(&bound), "19", true), Activation::Now, "the policy changed before the last edit");
    }

    #[test]
    fn a_template_older_than_its_policy_lies_dormant_until_it_is_edited() {
        assert_eq!(decide(&deployment(""), None, "10", true), Activation::Now);
        let Activation::Later(Some(hash)) = decide(&deployment(""), None, "30", true) else { panic!("not dormant") };

        let dormant = merged(deployment("team/p"), json!({"metadata": {"annotations": {DORMANT: hash}}}));
        assert_eq!(decide(&dormant, None, "10", true), Activation::Later(Some(hash)));
        assert_eq!(decide(&edited(&dormant), None, "30", true), Activation::Now);
    }

    #[test]
    fn a_change_of_hands_activates_nothing() {
        let held = deployment("team/former");
        assert_eq!(decide(&held, Some(&binding(&held, true)), "10", true), Activation::Later(None));
        let edited_while_unclaimed = edited(&deployment(""));
        let decided = decide(&edited_while_unclaimed, Some(&binding(&deployment(""), true)), "30", true);
        assert!(matches!(decided, Activation::Later(Some(_))));
    }

    #[test]
    fn a_take_over_activates_nothing_and_writes_nothing() {
        let held = deployment("team/p");
        assert_eq!(decide(&held, Some(&binding(&held, false)), "30", false), Activation::Later(None));
        assert_eq!(decide(&held, None, "10", false), Activation::Later(None));
        assert_eq!(decide(&held, None, "10", true), Activation::Now, "our own claim, whose binding is missing");
    }
}
