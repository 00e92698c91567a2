//! Works out what quotas charge for a template, and updates its binding unless a quota refuses that.

use std::sync::Arc;

use flotilla_api::{
    Condition, Time,
    binding::Binding,
    conditions,
    quota::{Charge, QUOTA_EXCEEDED},
};
use flotilla_hub::{Admission, Cached};
use flotilla_informer::Object;
use flotilla_runtime::{Error, Result};
use serde_json::Value;

use crate::{
    plan::{binding::Demand, limits},
    state::Detector,
};

impl Detector {
    /// The charge for the `content` of a template, whose demand is `demand`. It is empty unless this process enforces.
    pub(super) async fn charge(&self, template: &Arc<Object>, content: &Value, demand: &Demand) -> Result<Charge> {
        if !self.quotas.are_checked_here(template.namespace()) {
            return Ok(Charge::default());
        }
        let Some(limits) = limits::as_requests(content) else { return Ok(demand.charge()) };
        Ok(demand.charge().raised_to(self.demand(template, &limits).await?.charge().limits()))
    }

    /// While a quota refuses, the binding keeps its revision and has a condition that says why.
    pub(super) async fn update_binding(&self, stored: Cached<Binding>, own: &Binding, wanted: &Binding) -> Result<()> {
        let admission = if wanted == own {
            Admission::Admitted(stored.clone())
        } else {
            self.quotas.patch(&stored, wanted).await?
        };
        match admission {
            Admission::Admitted(_) if own.refused_edit().is_none() => Ok(()),
            Admission::Admitted(stored) => {
                let hub = &self.cx.hub;
                stored.update_status(hub, |it| _ = conditions::remove(&mut it.conditions, QUOTA_EXCEEDED)).await?;
                Ok(())
            }
            Admission::Refused(message) => {
                let (hub, refused) = (&self.cx.hub, Condition::new(QUOTA_EXCEEDED, true, "EditRefused", &message));
                stored.update_status(hub, |it| _ = conditions::set(&mut it.conditions, refused, Time::now())).await?;
                Err(Error::new(message))
            }
        }
    }
}
