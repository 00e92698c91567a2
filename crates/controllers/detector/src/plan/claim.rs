//! The labels and annotations by which a policy holds a template and its binding.

use flotilla_api::{ObjectKey, ObjectMeta, keys};
use flotilla_informer::Object;

const LABELS: [&str; 2] = [keys::POLICY_ID, keys::CLUSTER_POLICY_ID];
const ANNOTATIONS: [&str; 3] = [keys::POLICY_NAMESPACE, keys::POLICY_NAME, keys::CLUSTER_POLICY_NAME];

/// A complete set of those labels and annotations. The policy's namespace is empty for a ClusterPropagationPolicy.
#[derive(Clone, Debug, PartialEq, Eq)]
pub(crate) struct Claim {
    pub(crate) policy: ObjectKey,
    pub(crate) id: String,
}

impl Claim {
    /// The claim on a cached object.
    pub(crate) fn on(object: &Object) -> Option<Self> {
        Self::read(object.namespace(), |key| object.label(key), |key| object.annotation(key))
    }

    /// The claim in decoded metadata.
    pub(crate) fn in_metadata(metadata: &ObjectMeta) -> Option<Self> {
        let ObjectMeta { namespace, labels, annotations, .. } = metadata;
        Self::read(namespace, |key| labels.get(key).cloned(), |key| annotations.get(key).cloned())
    }

    /// Of two complete sets, the PropagationPolicy's counts, unless it names another namespace than the object's.
    fn read(
        namespace: &str,
        label: impl Fn(&str) -> Option<String>,
        annotation: impl Fn(&str) -> Option<String>,
    ) -> Option<Self> {
        let label = |key| label(key).filter(|value| !value.is_empty());
        let annotation = |key| annotation(key).filter(|value| !value.is_empty());
        let namespaced = || {
            let id = label(keys::POLICY_ID)?;
            let policy = ObjectKey::new(&annotation(keys::POLICY_NAMESPACE)?, &annotation(keys::POLICY_NAME)?);
            (policy.namespace() == namespace).then_some(Self { policy, id })
        };
        let global = || {
            let id = label(keys::CLUSTER_POLICY_ID)?;
            Some(Self { policy: ObjectKey::global(&annotation(keys::CLUSTER_POLICY_NAME)?), id })
        };
        namespaced().or_else(global)
    }
}

/// Whether `object` has a policy's id, with or without the rest of the claim.
pub(crate) fn has_policy_id(object: &Object) -> bool {
    LABELS.iter().any(|key| object.label(key).is_some())
}

/// Replaces any claim in `metadata` with `claim`.
pub(crate) fn set(metadata: &mut ObjectMeta, claim: Option<&Claim>) {
    metadata.labels.retain(|key, _| !LABELS.contains(&key.as_str()));
    metadata.annotations.retain(|key, _| !ANNOTATIONS.contains(&key.as_str()));
    let Some(Claim { policy, id }) = claim else { return };
    metadata.labels.insert(keys::policy_id(policy.namespace()).into(), id.clone());
    if policy.namespace().is_empty() {
        metadata.annotations.insert(keys::CLUSTER_POLICY_NAME.into(), policy.name().into());
    } else {
        metadata.annotations.insert(keys::POLICY_NAMESPACE.into(), policy.namespace().into());
        metadata.annotations.insert(keys::POLICY_NAME.into(), policy.name().into());
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_claim_replaces_the_other_scopes_claim_and_nothing_else() {
        let labels = [("app".into(), "web".into())].into();
        let own = ObjectMeta { namespace: "team".into(), labels, ..ObjectMeta::default() };
        let mut metadata = own.clone();
        for (policy, annotations) in [(ObjectKey::new("team", "p"), 2), (ObjectKey::global("c"), 1)] {
            let claim = Claim { policy, id: "1".into() };
            set(&mut metadata, Some(&claim));
            assert_eq!(Claim::in_metadata(&metadata), Some(claim));
            assert_eq!((metadata.labels.len(), metadata.annotations.len()), (2, annotations));
        }
        set(&mut metadata, None);
        assert_eq!(metadata, own);
    }

    #[test]
    fn labels_of_another_namespace_or_with_a_part_missing_are_no_claim() {
        let mut metadata = ObjectMeta { namespace: "team".into(), ..ObjectMeta::default() };
        set(&mut metadata, Some(&Claim { policy: ObjectKey::new("other", "p"), id: "1".into() }));
        assert_eq!(Claim::in_metadata(&metadata), None);
        set(&mut metadata, Some(&Claim { policy: ObjectKey::new("team", "p"), id: "1".into() }));
        metadata.annotations.remove(keys::POLICY_NAMESPACE);
        assert_eq!(Claim::in_metadata(&metadata), None);
    }
}
