//! Why a template is where it is, and what a propagation policy selects.

mod dependencies;
mod events;
mod matcher;
mod member_copy;
mod placement;
mod policy;
mod resource_type;
mod template;

use anyhow::{Context, Result, bail};
use flotilla_api::{Gvk, ObjectKey, binding::Binding, cluster::Cluster, policy::PropagationPolicy, work::Work};
use flotilla_runtime::Settings;
use serde::Serialize;

pub use self::{
    dependencies::Dependency,
    member_copy::MemberCopy,
    policy::{PolicyMatch, PolicyReport},
    resource_type::resolve,
    template::TemplateReport,
};
use crate::HubReader;

/// The explanation of one object.
#[derive(Serialize)]
#[serde(untagged)]
pub enum ObjectReport {
    /// For a template or its binding.
    Template(Box<TemplateReport>),
    /// For a propagation policy.
    Policy(PolicyReport),
}

/// Explains a template, a binding or a propagation policy, as a manager with `settings` would treat it.
pub async fn object(hub: &HubReader, settings: &Settings, gvk: &Gvk, key: &ObjectKey) -> Result<ObjectReport> {
    let read = |gvk: Gvk, key: ObjectKey| async move {
        hub.get_raw(&gvk, &key).await?.with_context(|| format!("the hub has no {} {key}", gvk.kind()))
    };
    let template = if *gvk == PropagationPolicy::gvk(key.namespace()) {
        let policy = read(gvk.clone(), key.clone()).await?;
        return Ok(ObjectReport::Policy(policy::explain(hub, settings, &policy).await?));
    } else if *gvk == Binding::gvk(key.namespace()) {
        let bound = read(gvk.clone(), key.clone()).await?.decode::<Binding>()?.spec.resource;
        read(bound.gvk(), bound.key()).await?
    } else if [Cluster::GVK, PropagationPolicy::GVK, Work::GVK].iter().any(|own| own.group() == gvk.group()) {
        bail!(
            "explain takes a template, its binding or a propagation policy, and no {}; \
             a template shows its overrides and Works, and `flotilla status` shows clusters",
            gvk.kind()
        );
    } else {
        read(gvk.clone(), key.clone()).await?
    };
    Ok(ObjectReport::Template(template::explain(hub, settings, &template).await?.into()))
}
