//! The latest value of `preserveResourcesOnDeletion`.
//!
//! A binding repeats its policy's value, but late: the policy may have been changed a moment before a deletion, or
//! while no manager ran. So whoever causes a deletion on a member asks the hub for the policy itself.

use std::collections::BTreeMap;

use flotilla_api::{ObjectMeta, binding::Binding, policy::PropagationPolicy};
use flotilla_informer::{Client, Error};
use serde::{Deserialize, Serialize};

const BY_CLUSTER: &str = "flotilla.io/parting-wishes";

#[derive(Deserialize)]
#[serde(rename_all = "camelCase")]
struct Spec {
    preserve_resources_on_deletion: Option<bool>,
}

/// The value in the policy that claims the object with this metadata; `None` if there is no claim, or the policy is gone.
pub async fn of_policy(hub: &Client, claimed: &ObjectMeta) -> Result<Option<bool>, Error> {
    let Some(key) = claimed.claiming_policy() else { return Ok(None) };
    let policy = hub.get(&PropagationPolicy::gvk(key.namespace()), &key).await?;
    let spec = policy.and_then(|policy| policy.spec::<Spec>().ok());
    Ok(spec.map(|spec| spec.preserve_resources_on_deletion == Some(true)))
}

/// The value in the policy that claims `binding`; `None` if there is no claim. A policy that is gone has left its last
/// value in the binding, perhaps only after `binding` was cached.
pub async fn of_claim(hub: &Client, binding: &ObjectMeta) -> Result<Option<bool>, Error> {
    let preserve = of_policy(hub, binding).await?;
    if preserve.is_some() || binding.claiming_policy().is_none() {
        return Ok(preserve);
    }
    let live = hub.get(&Binding::gvk(&binding.namespace), &binding.key()).await?;
    Ok(live
        .filter(|live| live.uid() == binding.uid)
        .and_then(|live| live.spec::<Spec>().ok()?.preserve_resources_on_deletion))
}

/// [`of_claim`], or else the binding's own value.
pub async fn of_binding(hub: &Client, binding: &Binding) -> Result<bool, Error> {
    Ok(of_claim(hub, &binding.metadata).await?.or(binding.spec.preserve_resources_on_deletion) == Some(true))
}

/// An annotation on the binding of a dependency. For each cluster that the dependency has left, it holds the value of
/// the last workload that needed the dependency there.
#[derive(Clone, Debug, Default, PartialEq, Eq, Serialize, Deserialize)]
pub struct PreserveByCluster(BTreeMap<String, bool>);

impl PreserveByCluster {
    /// Reads a binding's annotation.
    pub fn of(binding: &ObjectMeta) -> Self {
        binding.annotation(BY_CLUSTER).and_then(|text| serde_json::from_str(text).ok()).unwrap_or_default()
    }

    /// Whether the copy in `cluster` is to be preserved, if that is recorded.
    pub fn get(&self, cluster: &str) -> Option<bool> {
        self.0.get(cluster).copied()
    }

    /// Sets the value for `cluster`, or removes it.
    pub fn set(&mut self, cluster: &str, preserve: Option<bool>) {
        match preserve {
            Some(preserve) => self.0.insert(cluster.into(), preserve),
            None => self.0.remove(cluster),
        };
    }

    /// Writes a binding's annotation, or removes the annotation if no cluster has a value.
    pub fn record(&self, binding: &mut ObjectMeta) {
        match serde_json::to_string(self).ok().filter(|_| !self.0.is_empty()) {
            Some(text) => binding.annotations.insert(BY_CLUSTER.into(), text),
            None => binding.annotations.remove(BY_CLUSTER),
        };
    }
}
