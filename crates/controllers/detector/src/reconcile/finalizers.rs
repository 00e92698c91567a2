//! Tells that a deleted template waits for a finalizer. Its copies stay on the members meanwhile.

use flotilla_api::{
    Condition, Time,
    binding::{BindingStatus, TEMPLATE_DELETING},
    conditions,
};
use flotilla_informer::Object;
use flotilla_runtime::Result;

use crate::{plan::template::TemplateId, state::Detector};

/// The hub's garbage collector removes these.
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
    pub(super) async fn report_finalizers(&self, id: &TemplateId, template: &Object) -> Result<()> {
        let awaited = awaited_finalizers(template);
        let Some(binding) = self.find_binding(id).filter(|binding| !binding.is_deleting()) else { return Ok(()) };
        let has_condition = |status: BindingStatus| conditions::find(&status.conditions, TEMPLATE_DELETING).is_some();
        if awaited.is_none() && !binding.status().is_ok_and(has_condition) {
            return Ok(());
        }
        let condition = awaited.as_ref().map(|message| Condition::new(TEMPLATE_DELETING, true, REASON, message));
        let written = binding.update_status(&self.cx.hub, |status| {
            match condition {
                Some(condition) => conditions::set(&mut status.conditions, condition, Time::now()),
                None => conditions::remove(&mut status.conditions, TEMPLATE_DELETING),
            };
        });
        if let (Some(_), Some(message)) = (written.await?, awaited) {
            self.cx.events.warning(template, REASON, message);
        }
        Ok(())
    }
}
