//! A Work's id and finalizer.

use flotilla_api::{binding::Binding, keys};
use flotilla_hub::preserve;
use flotilla_informer::Client;
use serde_json::json;

use crate::{Error, WorkView};

/// Gives a hand-written Work its id and finalizer, before anything of it reaches the member.
pub async fn admit(hub: &Client, work: &WorkView) -> Result<(), Error> {
    let mut finalizers = work.object.finalizers();
    let has_finalizer = finalizers.iter().any(|finalizer| finalizer == keys::WORK_FINALIZER);
    if has_finalizer && work.object.label(keys::WORK_ID).as_ref() == Some(&work.id) {
        return Ok(());
    }
    if !has_finalizer {
        finalizers.push(keys::WORK_FINALIZER.to_owned());
    }
    let patch = json!({"metadata": {"labels": {keys::WORK_ID: work.id}, "finalizers": finalizers}});
    let patched = hub.merge_patch(&work.object, patch).await;
    patched.map(drop).map_err(|error| Error::Hub("give the Work its id and finalizer", error))
}

/// Whether the policy of the Work's binding, read from the hub itself, asks to preserve.
pub async fn does_policy_preserve(hub: &Client, work: &WorkView) -> Result<bool, Error> {
    let Some(key) = work.binding() else { return Ok(false) };
    let binding = hub.get(&Binding::gvk(key.namespace()), &key).await;
    let Some(binding) = binding.map_err(|error| Error::Hub("read the Work's binding", error))? else {
        return Ok(false);
    };
    preserve::of_binding(hub, &binding.decode()?).await.map_err(|error| Error::Hub("read the Work's policy", error))
}

/// Lets a Work that is being deleted go.
pub async fn remove_finalizer(hub: &Client, work: &WorkView) -> Result<(), Error> {
    let mut finalizers = work.object.finalizers();
    finalizers.retain(|finalizer| finalizer != keys::WORK_FINALIZER);
    match hub.merge_patch(&work.object, json!({"metadata": {"finalizers": finalizers}})).await {
        Err(error) if !error.is_not_found() => Err(Error::Hub("remove the Work's finalizer", error)),
        _ => Ok(()),
    }
}
