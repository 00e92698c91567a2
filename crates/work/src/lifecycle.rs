//! A Work's id and finalizer.

use flotilla_api::{binding::Binding, keys};
use flotilla_hub::preserve;
use flotilla_informer::Client;
use flotilla_runtime::{Result, ResultExt};
use serde_json::json;

use crate::WorkView;

/// Gives a hand-written Work its id and finalizer, before anything of it reaches the member.
pub async fn admit(hub: &Client, work: &WorkView) -> Result<()> {
    if work.is_admitted() {
        return Ok(());
    }
    let mut finalizers = work.object.finalizers();
    if !work.object.has_finalizer(keys::WORK_FINALIZER) {
        finalizers.push(keys::WORK_FINALIZER.to_owned());
    }
    let patch = json!({"metadata": {"labels": {keys::WORK_ID: work.id}, "finalizers": finalizers}});
    let patched = hub.merge_patch(&work.object, patch).await;
    patched.map(drop).context("cannot give the Work its id and finalizer")
}

/// Whether the policy of the Work's binding, read from the hub itself, asks to preserve.
pub async fn does_policy_preserve(hub: &Client, work: &WorkView) -> Result<bool> {
    let Some(key) = work.binding() else { return Ok(false) };
    let binding = hub.get(&Binding::gvk(key.namespace()), &key).await;
    let Some(binding) = binding.context("cannot read the Work's binding")? else {
        return Ok(false);
    };
    preserve::of_binding(hub, &binding.decode()?).await.context("cannot read the Work's policy")
}

/// Lets a Work that is being deleted go.
pub async fn remove_finalizer(hub: &Client, work: &WorkView) -> Result<()> {
    hub.remove_finalizers(&work.object, &[keys::WORK_FINALIZER]).await.context("cannot remove the Work's finalizer")
}
