//! The user's latest wish for `preserveResourcesOnDeletion`.
//!
//! A binding repeats its policy's wish, but late: the policy may have been changed a moment before a deletion, or
//! while no manager ran. So whoever causes a deletion on a member asks the hub for the policy itself.

use std::collections::BTreeMap;

use flotilla_api::{ObjectMeta, binding::Binding, policy::PropagationPolicy};
use flotilla_informer::{Client, Error};
use serde::{Deserialize, Serialize};

const PARTING_WISHES: &str = "flotilla.io/parting-wishes";

#[derive(Deserialize)]
#[serde(rename_all = "camelCase")]
struct Wish {
    preserve_resources_on_deletion: Option<bool>,
}

/// The wish of the policy whose claim is in `marks`; `None` if there is no claim, or that policy is gone.
pub async fn of_policy(hub: &Client, marks: &ObjectMeta) -> Result<Option<bool>, Error> {
    let Some(key) = marks.claiming_policy() else { return Ok(None) };
    let policy = hub.get(&PropagationPolicy::gvk(key.namespace()), &key).await?;
    let wish = policy.and_then(|policy| policy.spec::<Wish>().ok());
    Ok(wish.map(|wish| wish.preserve_resources_on_deletion == Some(true)))
}

/// The wish of the policy that claims `binding`, or else the last one that the binding heard of.
pub async fn of_binding(hub: &Client, binding: &Binding) -> Result<bool, Error> {
    Ok(of_policy(hub, &binding.metadata).await?.or(binding.spec.preserve_resources_on_deletion) == Some(true))
}

/// On the binding of a dependency: for clusters that it has left, the wish of the last workload that needed it there.
#[derive(Clone, Debug, Default, PartialEq, Eq, Serialize, Deserialize)]
pub struct PartingWishes(BTreeMap<String, bool>);

impl PartingWishes {
    /// Reads a binding's annotation.
    pub fn of(binding: &ObjectMeta) -> Self {
        binding.annotation(PARTING_WISHES).and_then(|text| serde_json::from_str(text).ok()).unwrap_or_default()
    }

    /// Whether the copy in `cluster` is to be preserved, if a wish was left.
    pub fn get(&self, cluster: &str) -> Option<bool> {
        self.0.get(cluster).copied()
    }

    /// Leaves a wish for `cluster`, or withdraws it.
    pub fn set(&mut self, cluster: &str, wish: Option<bool>) {
        match wish {
            Some(wish) => self.0.insert(cluster.into(), wish),
            None => self.0.remove(cluster),
        };
    }

    /// Writes a binding's annotation, or removes it if no wish is left.
    pub fn record(&self, binding: &mut ObjectMeta) {
        match serde_json::to_string(self).ok().filter(|_| !self.0.is_empty()) {
            Some(text) => binding.annotations.insert(PARTING_WISHES.into(), text),
            None => binding.annotations.remove(PARTING_WISHES),
        };
    }
}
