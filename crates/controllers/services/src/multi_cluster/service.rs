//! Claims and releases the Service of a MultiClusterService, and that Service's binding.

use std::sync::Arc;

use flotilla_api::{
    ObjectKey, ObjectMeta,
    binding::Binding,
    keys, names,
    revision::TemplateRevision,
    services::{MultiClusterService, SERVICE},
};
use flotilla_hub::{Bindings, Cached};
use flotilla_informer::{Client, NotSynced, Object};
use flotilla_runtime::{Error, Result, ResultExt};
use serde_json::json;

use super::plan;
use crate::reach::Reach;

/// Claims `service`, and has it placed in the providers and consumers. Returns whether that took a write.
pub(super) async fn propagate(
    hub: &Client,
    bindings: &Bindings,
    owner: &MultiClusterService,
    service: Option<Arc<Object>>,
    reach: &Reach,
) -> Result<bool> {
    let key = owner.metadata.key();
    let service = service.filter(|service| !service.is_deleting());
    let service = service.ok_or_else(|| Error::new(format!("the hub has no Service {key}")))?;
    if let Some(other) = service.label(keys::CLAIMED_BY).filter(|it| !it.is_empty() && it != plan::CLAIMANT) {
        return Err(Error::new(format!("the Service {key} is claimed by the controller {other:?}")));
    }
    let claimed = edit_metadata(hub, &service, |it| plan::claim(it, keys::CLAIMED_BY, &owner.metadata)).await;
    let service = claimed.context("cannot claim the Service")?.unwrap_or(service);
    let (metadata, revision) = (service.metadata::<ObjectMeta>()?, TemplateRevision::of(&service.to_value()?, true));
    let wanted = |stored: &Binding| plan::binding(stored, owner, (&metadata, &revision), reach);

    let Some(stored) = binding_of(bindings, &key) else {
        // The cache may still hold a Service whose binding has just been collected.
        if hub.get(&SERVICE, &key).await?.is_none_or(|live| live.uid() != service.uid()) {
            return Err(NotSynced.into());
        }
        let binding = wanted(&plan::blank_binding(&free_name(bindings, &key)?));
        return hub.create(&json!(binding)).await.context("cannot create the Service's binding").map(|_| true);
    };
    if stored.is_deleting() || plan::outlived_its_owner(&stored.read()?, &metadata) {
        return Err(Error::new(format!("waiting for the earlier {} to go", *stored)));
    }
    let patched = stored.patch(hub, |binding| *binding = wanted(binding)).await;
    Ok(patched.context("cannot update the Service's binding")?.is_some())
}

/// The binding and the members' Services stay, for a policy to claim.
pub(super) async fn release(hub: &Client, bindings: &Bindings, key: &ObjectKey) -> Result<()> {
    if let Some(service) = hub.get(&SERVICE, key).await? {
        let released = edit_metadata(hub, &service, |it| plan::release(it, keys::CLAIMED_BY)).await;
        released.context("cannot release the Service")?;
    }
    if let Some(stored) = binding_of(bindings, key) {
        let released = stored.patch(hub, |it| plan::release(&mut it.metadata, keys::BINDING_MANAGED_BY)).await;
        released.context("cannot release the Service's binding")?;
    }
    Ok(())
}

pub(super) fn binding_of(bindings: &Bindings, service: &ObjectKey) -> Option<Cached<Binding>> {
    let names = binding_names(service);
    bindings.of_template(&SERVICE, service).into_iter().find(|binding| names.contains(binding.key()))
}

/// A Service of another API group may hold the usual name.
fn free_name(bindings: &Bindings, service: &ObjectKey) -> Result<ObjectKey> {
    for key in binding_names(service) {
        if bindings.get(&key).known()?.is_none() {
            return Ok(key);
        }
    }
    Err(Error::new("the bindings of other objects hold both names for the Service's binding"))
}

fn binding_names(service: &ObjectKey) -> [ObjectKey; 2] {
    [names::binding, names::alternative_binding]
        .map(|name| ObjectKey::new(service.namespace(), &name(&SERVICE, service)))
}

/// Patches the labels and annotations that `edit` changes. Returns the new state if that took a write.
async fn edit_metadata(
    hub: &Client,
    object: &Object,
    edit: impl FnOnce(&mut ObjectMeta),
) -> Result<Option<Arc<Object>>> {
    let stored: ObjectMeta = object.metadata()?;
    let mut edited = stored.clone();
    edit(&mut edited);
    if edited == stored {
        return Ok(None);
    }
    let mut wanted = object.to_value()?;
    for (field, map) in [("labels", edited.labels), ("annotations", edited.annotations)] {
        wanted["metadata"][field] = json!((!map.is_empty()).then_some(map));
    }
    Ok(Some(hub.patch_to(object, &wanted).await?))
}
