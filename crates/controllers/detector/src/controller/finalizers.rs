//! Tells that a deleted template waits for a finalizer. Its copies stay on the members meanwhile.

use flotilla_api::{
    Condition, Time,
    binding::{BindingStatus, TEMPLATE_DELETING},
    conditions,
};
use flotilla_informer::Object;
use serde_json::json;

use super::Detector;
use crate::{error::Error, template::TemplateId};

/// The hub's garbage collector lifts these.
const COLLECTORS: [&str; 2] = ["foregroundDeletion", "orphan"];
const REASON: &str = "WaitingForFinalizers";

/// What the deletion of `template` waits for, unless the hub ends that by itself.
pub fn awaited_finalizers(template: &Object) -> Option<String> {
    let mut finalizers = template.is_deleting().then(|| template.finalizers())?;
    finalizers.retain(|finalizer| !COLLECTORS.contains(&finalizer.as_str()));
    let names = (!finalizers.is_empty()).then(|| finalizers.join(", "))?;
    Some(format!("the template is deleted, but its copies stay until the finalizer {names} is removed on the hub"))
}

impl Detector {
    /// Keeps the binding's condition `TemplateDeleting`, with an Event on the template each time that it changes.
    pub(super) async fn report_finalizers(&self, id: &TemplateId, template: &Object) -> Result<(), Error> {
        let awaited = awaited_finalizers(template);
        let is_concerned = |binding: &Object| awaited.is_some() || binding.status_json().contains(TEMPLATE_DELETING);
        let Some(binding) = self.find_binding(id).filter(|binding| !binding.is_deleting() && is_concerned(binding))
        else {
            return Ok(());
        };
        let mut all = binding.status::<BindingStatus>()?.conditions;
        let has_changed = match &awaited {
            Some(message) => {
                conditions::set(&mut all, Condition::new(TEMPLATE_DELETING, true, REASON, message), Time::now())
            }
            None => conditions::remove(&mut all, TEMPLATE_DELETING),
        };
        if has_changed {
            self.cx.hub.merge_patch_status(&binding, json!({"status": {"conditions": all}})).await?;
            awaited.inspect(|message| self.cx.events.warning(template, REASON, message));
        }
        Ok(())
    }
}
