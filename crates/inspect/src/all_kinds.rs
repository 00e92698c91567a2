//! Lists objects of whatever kinds the hub serves.

use std::{collections::BTreeSet, sync::Arc};

use flotilla_api::{
    Gvk,
    policy::{PropagationPolicy, kind_stays_on_hub},
};
use flotilla_informer::{Error, ListOptions, Object, Resource};
use flotilla_runtime::Settings;
use futures::{StreamExt, stream};

use crate::{HubReader, not_seen::plural, reader::within};

const LISTS_AT_ONCE: usize = 8;

/// The kinds that a selector for all kinds can match, in their preferred versions.
pub(crate) fn selectable(hub: &HubReader, settings: &Settings) -> Vec<Arc<Resource>> {
    let mut resources = hub.client.discovery().preferred_resources();
    resources.retain(|it| it.propagatable && !settings.skips_api(&it.gvk) && !kind_stays_on_hub(&it.gvk));
    resources
}

/// Sends `lists`, a few at a time. Returns the objects by kind and key, and the lists that failed.
pub(crate) async fn list(
    hub: &HubReader,
    lists: Vec<(Arc<Resource>, ListOptions)>,
) -> (Vec<Arc<Object>>, Vec<(Arc<Resource>, Error)>) {
    let mut requests = Vec::new();
    for (resource, options) in lists {
        let client = hub.client.clone();
        requests.push(async move { client.list(&resource.gvk, &options).await.map_err(|error| (resource, error)) });
    }
    let (mut objects, mut failures) = (Vec::new(), Vec::new());
    for outcome in stream::iter(requests).buffer_unordered(LISTS_AT_ONCE).collect::<Vec<_>>().await {
        match outcome {
            Ok(found) => objects.extend(found),
            Err(failure) => failures.push(failure),
        }
    }
    objects.sort_by(|a, b| (a.gvk().kind(), a.key()).cmp(&(b.gvk().kind(), b.key())));
    (objects, failures)
}

/// The objects that the policy's selectors for all kinds might match, other than those of the `named` kinds, and the
/// kinds that cannot be listed.
pub(crate) async fn within_reach(
    hub: &HubReader,
    settings: &Settings,
    policy: &PropagationPolicy,
    named: &BTreeSet<Gvk>,
) -> (Vec<Arc<Object>>, Vec<String>) {
    let spanning = policy.spec.resource_selectors.iter().filter(|selector| selector.spans_kinds());
    let mut reaches: BTreeSet<_> = spanning.map(|selector| selector.reach(&policy.metadata.namespace)).collect();
    if reaches.contains("") {
        reaches = [""].into();
    }
    let mut lists = Vec::new();
    for resource in selectable(hub, settings) {
        if !named.iter().any(|it| (it.group(), it.kind()) == (resource.gvk.group(), resource.gvk.kind())) {
            let reaches = reaches.iter().filter(|reach| resource.namespaced || reach.is_empty());
            lists.extend(reaches.map(|reach| (resource.clone(), within(reach))));
        }
    }
    let (objects, failures) = list(hub, lists).await;
    let unlisted: BTreeSet<_> = failures.iter().map(|(resource, _)| plural(&resource.gvk)).collect();
    (objects, Vec::from_iter(unlisted))
}

/// The first few of `items`, and how many more there are.
pub(crate) fn some_of(items: &[String]) -> String {
    const SHOWN: usize = 4;
    match items.split_at_checked(SHOWN) {
        Some((first, rest)) if !rest.is_empty() => format!("{} and {} more", first.join(", "), rest.len()),
        _ => items.join(", "),
    }
}
