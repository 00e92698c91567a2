//! Resolves a resource type such as `deploy` as kubectl does.

use std::sync::Arc;

use anyhow::{Result, bail};
use flotilla_informer::{Discovery, Resource};
use flotilla_runtime::did_you_mean;

/// The kind that `typed` stands for.
pub fn resolve(discovery: &Discovery, typed: &str) -> Result<Arc<Resource>> {
    let typed = typed.to_lowercase();
    let (word, qualifier) = typed.split_once('.').map_or((typed.as_str(), None), |(word, rest)| (word, Some(rest)));
    let is_meant = |resource: &&Arc<Resource>| {
        let gvk = &resource.gvk;
        let names =
            [resource.plural.as_str(), gvk.kind()].into_iter().chain(resource.short_names.iter().map(String::as_str));
        names.into_iter().any(|name| name.eq_ignore_ascii_case(word))
            && qualifier
                .is_none_or(|given| given == gvk.group() || given == format!("{}.{}", gvk.version(), gvk.group()))
    };
    let preferred = discovery.preferred_resources();
    // As with kubectl, Kubernetes' own groups go before a custom kind of the same name.
    let own_first =
        |resource: &&Arc<Resource>| resource.gvk.group().contains('.') && !resource.gvk.group().ends_with(".k8s.io");
    let any_version = || discovery.group_versions().flat_map(|(_, resources)| resources).find(is_meant);
    match preferred.iter().filter(is_meant).min_by_key(own_first).or_else(any_version) {
        Some(resource) => Ok(resource.clone()),
        None => {
            let suggestion = did_you_mean(word, preferred.iter().map(|resource| resource.plural.as_str()));
            bail!("the hub has no resource type {typed:?}{suggestion}")
        }
    }
}
