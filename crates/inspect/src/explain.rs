//! Why a template is where it is, and what a propagation policy selects.

mod cluster;
mod dependencies;
mod events;
mod matcher;
mod member_copy;
mod members;
mod moves;
mod placement;
mod policy;
mod template;

use std::sync::Arc;

use anyhow::{Context, Result, bail};
use flotilla_api::autoscaling::FederatedHpa;
use flotilla_api::{
    Gvk, ObjectKey,
    binding::Binding,
    cluster::Cluster,
    policy::PropagationPolicy,
    rollout::StagedRollout,
    services::{MultiClusterService, SERVICE},
    work::Work,
};
use flotilla_informer::{Discovery, Resource};
use flotilla_runtime::{Settings, did_you_mean};
use serde::Serialize;

pub(crate) use self::matcher::{PolicyMatcher, override_selects};
pub use self::{
    cluster::{ClusterDetails, ClusterReport, cluster, cluster_from},
    dependencies::Dependency,
    member_copy::MemberCopy,
    policy::{PolicyMatch, PolicyReport},
    template::TemplateReport,
};
use crate::{
    HubReader,
    lists::Lists,
    rollout::{self, RolloutReport},
};
pub use crate::{autoscaling::Autoscaler, services::Sharing};

/// The explanation of one object.
#[derive(Serialize)]
#[serde(untagged)]
pub enum ObjectReport {
    /// For a template or its binding.
    Template(Box<TemplateReport>),
    /// For a propagation policy.
    Policy(PolicyReport),
    /// For a rollout.
    Rollout(Box<RolloutReport>),
}

/// Explains a template, a binding, a propagation policy or a rollout, as a manager with `settings` would treat it.
pub async fn object(hub: &HubReader, settings: &Settings, gvk: &Gvk, key: &ObjectKey) -> Result<ObjectReport> {
    let read = |gvk: Gvk, key: ObjectKey| async move {
        if let Some(object) = hub.get_raw(&gvk, &key).await? {
            return Ok(object);
        }
        let rollouts = rollout::Rollouts::read(&mut Lists::once(hub), key.namespace()).await;
        let staged =
            rollouts.covering(&gvk, &key).map(|it| format!("; its deletion is staged: {}", it.command("status")));
        bail!("the hub has no {} {key}{}", gvk.kind(), staged.unwrap_or_default())
    };
    let template = if *gvk == PropagationPolicy::gvk(key.namespace()) {
        let policy = read(gvk.clone(), key.clone()).await?;
        return Ok(ObjectReport::Policy(policy::explain(hub, settings, &policy).await?));
    } else if *gvk == StagedRollout::gvk(key.namespace()) {
        let found = read(gvk.clone(), key.clone()).await?.decode()?;
        return Ok(ObjectReport::Rollout(rollout::read(&mut Lists::once(hub), settings, &found).await?.into()));
    } else if *gvk == Binding::gvk(key.namespace()) {
        let bound = read(gvk.clone(), key.clone()).await?.decode::<Binding>()?.spec.resource;
        read(bound.gvk(), bound.key()).await?
    } else if *gvk == MultiClusterService::GVK {
        read(gvk.clone(), key.clone()).await?;
        read(SERVICE, key.clone()).await?
    } else if gvk.group() == FederatedHpa::GVK.group() {
        let target = read(gvk.clone(), key.clone()).await?.to_value()?["spec"]["scaleTargetRef"].take();
        let [kind, name] = ["kind", "name"].map(|field| target[field].as_str().unwrap_or_default());
        bail!("an autoscaler is explained with the workload that it scales; this one names {kind}/{name}");
    } else if [Cluster::GVK, PropagationPolicy::GVK, Work::GVK].iter().any(|own| own.group() == gvk.group()) {
        bail!(
            "explain takes a template, its binding, a propagation policy, a rollout or a Cluster, and no {}; \
             a template shows its overrides and Works",
            gvk.kind()
        );
    } else {
        read(gvk.clone(), key.clone()).await?
    };
    Ok(ObjectReport::Template(template::explain(hub, settings, &template).await?.into()))
}

/// The kind that a resource type such as `deploy` stands for, as with kubectl.
pub fn resolve(discovery: &Discovery, typed: &str) -> Result<Arc<Resource>> {
    let typed = typed.to_lowercase();
    let (word, qualifier) = typed.split_once('.').map_or((typed.as_str(), None), |(word, rest)| (word, Some(rest)));
    let is_meant = |resource: &&Arc<Resource>| {
        let (gvk, group) = (&resource.gvk, resource.gvk.group());
        let mut names = resource.short_names.iter().map(String::as_str).chain([resource.plural.as_str(), gvk.kind()]);
        names.any(|name| name.eq_ignore_ascii_case(word))
            && qualifier.is_none_or(|given| given == group || given == format!("{}.{group}", gvk.version()))
    };
    let preferred = discovery.preferred_resources();
    // As with kubectl, Kubernetes' own groups go before a custom kind of the same name.
    let is_custom = |it: &&Arc<Resource>| it.gvk.group().contains('.') && !it.gvk.group().ends_with(".k8s.io");
    let any_version = || discovery.group_versions().flat_map(|(_, resources)| resources).find(is_meant);
    let found = preferred.iter().filter(is_meant).min_by_key(is_custom).or_else(any_version);
    let suggestion = || did_you_mean(word, preferred.iter().map(|resource| resource.plural.as_str()));
    found.cloned().with_context(|| format!("the hub has no resource type {typed:?}{}", suggestion()))
}
