//! Admission of override policies, which the detector watches anyway.

use std::sync::Arc;

use flotilla_api::{ObjectKey, admission, policy::OverridePolicy};
use flotilla_informer::Object;
use flotilla_runtime::Outcome;

use super::Detector;
use crate::{admission::INVALID_POLICY, edit::edited, error::Error};

impl Detector {
    pub(super) async fn reconcile_override(self: Arc<Self>, key: ObjectKey) -> Result<Outcome, Error> {
        let Some(policy) = self.overrides.of(&key).get(&key).found() else { return Ok(Outcome::Done) };
        self.admit_override(&policy).await.inspect_err(|error| self.report(&policy, error))
    }

    async fn admit_override(&self, object: &Object) -> Result<Outcome, Error> {
        let policy: OverridePolicy = object.decode()?;
        for violation in admission::check_override_policy(&policy.spec, object.namespace()) {
            self.cx.events.warning(object, INVALID_POLICY, violation.to_string());
        }
        let mut admitted = policy.clone();
        admission::default_override_policy(&mut admitted.spec, object.namespace());
        if self.cx.standalone
            && let Some(admitted) = edited(object, &policy, &admitted)?
        {
            self.cx.hub.amend(object, &admitted).await?;
        }
        Ok(Outcome::Done)
    }
}
