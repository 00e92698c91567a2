//! Helm releases of which policies send some objects and leave others on the hub.

use std::{
    collections::{BTreeSet, HashSet},
    sync::Arc,
};

use flotilla_api::{
    Gvk, LabelSelector, ObjectMeta, Requirement,
    binding::Binding,
    helm::{self, Release},
    keys,
    policy::stays_on_hub,
};
use flotilla_informer::{Error, ListOptions, Object, Resource};
use flotilla_runtime::Settings;

use crate::{HubReader, NotSeen, Problem, all_kinds, not_seen::plural, reader::within};

/// A policy has claimed an object with either of the first two labels. With the third, its author keeps it on the hub.
const CLAIMS: [&str; 3] = [keys::POLICY_ID, keys::CLUSTER_POLICY_ID, keys::CLAIMED_BY];
const HIDES: &str = "whether a Helm release is only partly sent";

/// One problem for each such release of `namespace`, or else of all. What cannot be listed is added to `not_seen`.
pub(crate) async fn problems(hub: &HubReader, namespace: Option<&str>, not_seen: &mut NotSeen) -> Vec<Problem> {
    if !has_release(hub, namespace, not_seen).await {
        return Vec::new();
    }
    // `status` is not told the manager's flags.
    let Ok(settings) = Settings::from_flags(&[], []) else { return Vec::new() };
    let mut unsent = unclaimed(hub, &settings, namespace, not_seen).await;
    let homes = unsent.iter().map(|(_, it)| Release::of(it).map_or(it.namespace.as_str(), |release| release.namespace));
    let mut namespaces: BTreeSet<_> = homes.filter(|home| namespace.is_none_or(|it| it == *home)).collect();
    if namespaces.is_empty() {
        return Vec::new();
    }
    namespaces.extend(unsent.iter().map(|(_, it)| it.namespace.as_str()).chain([""]));

    // A dependency has a binding and no claim.
    let (mut bound, mut lists) = (HashSet::new(), Vec::new());
    for namespace in namespaces {
        let within =
            |options: ListOptions| if namespace.is_empty() { options } else { options.in_namespace(namespace) };
        let bindings = hub.list::<Binding>(&Binding::gvk(namespace), &within(ListOptions::all())).await;
        let bindings = not_seen.unless_failed(bindings, (&plural(&Binding::gvk(namespace)), HIDES)).unwrap_or_default();
        let kinds: BTreeSet<_> = bindings.iter().map(|binding| binding.spec.resource.gvk()).collect();
        let resources = kinds.iter().filter_map(|gvk| hub.client.discovery().resource(gvk).ok());
        lists.extend(resources.map(|resource| (resource, within(managed_by_helm()))));
        bound.extend(bindings.into_iter().map(|binding| binding.spec.resource.uid));
    }
    unsent.retain(|(object, _)| !bound.contains(object.uid()));
    let (sent, failures) = all_kinds::list(hub, lists).await;
    note_unlisted(&failures, not_seen);
    let mut sent = with_metadata(sent);
    sent.retain(|(object, _)| bound.contains(object.uid()));

    let releases: BTreeSet<_> = sent.iter().filter_map(|(_, metadata)| Release::of(metadata)).collect();
    let known = BTreeSet::from_iter(sent.iter().chain(&unsent).filter_map(|(_, metadata)| Release::of(metadata)));
    let problem_of = |release: &Release| {
        let own = unsent.iter().filter(|(_, it)| release_of(it, &known, &releases) == Some(*release));
        problem(*release, &Vec::from_iter(own.map(|(object, _)| &**object)), &settings)
    };
    releases
        .iter()
        .filter(|release| namespace.is_none_or(|it| it == release.namespace))
        .filter_map(problem_of)
        .collect()
}

/// The one of the `known` releases that `object` counts for. A hook's name may fit several: as with selectors the longest
/// name wins, and of namesakes one that is `sent`.
fn release_of<'a>(
    object: &ObjectMeta,
    known: &BTreeSet<Release<'a>>,
    sent: &BTreeSet<Release<'a>>,
) -> Option<Release<'a>> {
    known.iter().filter(|it| it.includes(object)).max_by_key(|it| (it.name.len(), sent.contains(it))).copied()
}

/// Whether Helm keeps a record of any release, which spares other hubs a list of every kind.
async fn has_release(hub: &HubReader, namespace: Option<&str>, not_seen: &mut NotSeen) -> bool {
    let options = within(namespace.unwrap_or_default()).labelled("owner", "helm");
    for kind in ["Secret", "ConfigMap"] {
        match hub.client.list_some(&Gvk::new("v1", kind), &options, 1).await {
            Ok(records) if records.is_empty() => {}
            Ok(_) => return true,
            Err(_) => not_seen.note(("Helm's records of releases", HIDES)),
        }
    }
    false
}

fn note_unlisted(failures: &[(Arc<Resource>, Error)], not_seen: &mut NotSeen) {
    let kinds: BTreeSet<_> = failures.iter().map(|(resource, _)| plural(&resource.gvk)).collect();
    if !kinds.is_empty() {
        not_seen.note((&all_kinds::some_of(&Vec::from_iter(kinds)), HIDES));
    }
}

/// Helm's objects that nothing has claimed. On a hub in good order there are none, so these lists are short.
async fn unclaimed(
    hub: &HubReader,
    settings: &Settings,
    namespace: Option<&str>,
    not_seen: &mut NotSeen,
) -> Vec<(Arc<Object>, ObjectMeta)> {
    let lacks = |key: &str| Requirement { key: key.into(), operator: "DoesNotExist".into(), values: Vec::new() };
    let selector = LabelSelector { match_expressions: CLAIMS.map(lacks).into(), ..LabelSelector::default() };
    let options = managed_by_helm().selected_by(&selector);
    let resources = all_kinds::selectable(hub, settings);
    let (mut objects, failures) =
        all_kinds::list(hub, resources.into_iter().map(|it| (it, options.clone())).collect()).await;
    note_unlisted(&failures, not_seen);
    // A release may reach beyond its namespace, where a tenant may not look.
    if let Some(namespace) = namespace {
        let refused = failures.into_iter().filter(|(resource, error)| resource.namespaced && error.is_forbidden());
        let narrower = refused.map(|(resource, _)| (resource, options.clone().in_namespace(namespace))).collect();
        objects.extend(all_kinds::list(hub, narrower).await.0);
    }
    let mut objects = with_metadata(objects);
    objects.retain(|(object, it)| {
        !it.is_deleting() && !helm::release_names(it).is_empty() && stays_on_hub(object.gvk(), it).is_none()
    });
    objects
}

fn managed_by_helm() -> ListOptions {
    ListOptions::all().labelled(helm::MANAGED_BY, "Helm")
}

fn with_metadata(objects: Vec<Arc<Object>>) -> Vec<(Arc<Object>, ObjectMeta)> {
    objects.into_iter().filter_map(|object| object.metadata().ok().map(|metadata| (object, metadata))).collect()
}

/// `own` are the objects of `release` that are not sent. `None` if there are none.
fn problem(release: Release, own: &[&Object], settings: &Settings) -> Option<Problem> {
    let Release { namespace, name } = release;
    let listed = all_kinds::some_of(&own.iter().map(ToString::to_string).collect::<Vec<_>>());
    let what = format!("the Helm release {namespace}/{name} is only partly sent: no policy has claimed {listed}");
    let selector =
        format!("{{apiVersion: flotilla.io/v1alpha1, kind: HelmRelease, namespace: {namespace}, name: {name}}}");
    let remedy = if own.iter().all(|object| settings.skips_namespace(object.namespace())) {
        let skipped = own.first()?.namespace();
        format!("have the chart use another namespace than {skipped}, which is in --skipped-propagating-namespaces")
    } else if own.iter().any(|object| object.namespace() != namespace) {
        format!("select the whole release in a ClusterPropagationPolicy, with {selector}")
    } else {
        format!("select the whole release, with {selector}")
    };
    Some(Problem::new(what, remedy))
}

#[cfg(test)]
mod tests {
    use serde_json::{from_value, json};

    use super::*;

    #[test]
    fn an_unlabelled_hook_counts_for_one_release() {
        let [shop, admin, twin] =
            [("a", "shop"), ("a", "shop-admin"), ("b", "shop")].map(|(namespace, name)| Release { namespace, name });
        let owner = |namespace: &str, name: &str| {
            let hook = json!({"namespace": namespace, "name": name, "annotations": {"helm.sh/hook": "pre-install"}});
            release_of(&from_value(hook).unwrap(), &[shop, admin, twin].into(), &[shop].into())
        };
        assert_eq!([owner("a", "shop-admin-migrate"), owner("a", "shop-migrate")], [Some(admin), Some(shop)]);
        assert_eq!([owner("", "shop-role"), owner("a", "shopping")], [Some(shop), None]);
    }
}
