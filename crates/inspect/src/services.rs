//! Where a shared Service's endpoints come from, and why they do not arrive.

use std::{collections::BTreeMap, sync::Arc};

use flotilla_api::{
    ObjectKey, ObjectMeta, conditions, keys, names,
    services::{
        CONSUMERS_SKIPPED, ENDPOINT_SLICE, ENDPOINTS_WITHDRAWN, IMPORTER, MultiClusterService, NamedCluster, SERVICE,
        SERVICE_APPLIED, SERVICE_NAME, SLICE_MANAGER, SLICES_DISPATCHED, ServiceExport, ServiceImport, WITHDRAWN,
    },
};
use flotilla_informer::{ListOptions, Object};
use flotilla_runtime::did_you_mean;
use serde::Serialize;

use crate::{HubReader, NotSeen, Problem, not_seen::Subject, reader::within};

const IMPORTED: Subject = ("Services and EndpointSlices", "whether ServiceImports have endpoints");
const PROVIDER_DOWN: &str = "bring that member back; its endpoints return once it is Ready";

/// How a Service's endpoints pass between clusters.
#[derive(Serialize)]
pub struct Sharing {
    /// The MultiClusterService, or the derived Service.
    pub object: String,
    /// Who provides and who consumes.
    pub findings: Vec<String>,
    #[serde(skip)]
    pub(crate) problems: Vec<Problem>,
}

/// The MultiClusterService that holds `template` in place of a policy.
pub(crate) fn claimant(template: &Object) -> Option<String> {
    let kind = MultiClusterService::GVK.kind().to_owned();
    let is_claimed = *template.gvk() == SERVICE && template.label(keys::CLAIMED_BY).as_ref() == Some(&kind);
    is_claimed.then(|| format!("{kind} {}", template.key()))
}

/// `None` unless `template` is a Service with a MultiClusterService, a ServiceExport or a ServiceImport.
pub(crate) async fn read(
    hub: &HubReader,
    template: &Object,
    joined: Option<&[&str]>,
    not_seen: &mut NotSeen,
) -> Option<Sharing> {
    let (gvk, key) = (template.gvk(), template.key());
    if *gvk == SERVICE {
        hub.client.discovery().resource(&MultiClusterService::GVK).ok()?;
        let shared = hub.get(&MultiClusterService::GVK, key).await;
        return of_multi_cluster(&not_seen.unless_failed(shared, ("MultiClusterServices", "their problems"))??, joined);
    }
    if ![ServiceExport::GVK, ServiceImport::GVK].contains(gvk) {
        return None;
    }
    let on_hub = not_seen.unless_failed(Imported::read(hub, &within(key.namespace())).await, IMPORTED)?;
    Some(on_hub.sharing(key, (*gvk == ServiceImport::GVK).then(|| template.uid())))
}

/// The problems of `shared` and of `imports`, which are those in `scope`.
pub(crate) async fn problems(
    hub: &HubReader,
    (shared, imports): (&[MultiClusterService], &[ServiceImport]),
    scope: &ListOptions,
    joined: Option<&[&str]>,
    not_seen: &mut NotSeen,
) -> Vec<Problem> {
    let mut all = Vec::from_iter(shared.iter().filter_map(|shared| of_multi_cluster(shared, joined)));
    if !imports.is_empty()
        && let Some(on_hub) = not_seen.unless_failed(Imported::read(hub, scope).await, IMPORTED)
    {
        all.extend(imports.iter().map(|import| on_hub.sharing(&import.metadata.key(), Some(&import.metadata.uid))));
    }
    all.into_iter().flat_map(|sharing| sharing.problems).collect()
}

fn of_multi_cluster(shared: &MultiClusterService, joined: Option<&[&str]>) -> Option<Sharing> {
    let MultiClusterService { metadata, spec, status, .. } = shared;
    if !spec.is_cross_cluster() {
        return None;
    }
    let object = format!("MultiClusterService {}", metadata.key());
    let problem = |what: &str, remedy: &str| Problem::new(format!("{object}: {what}"), remedy);
    let condition = |type_| conditions::find(&status.conditions, type_);
    let failed = |type_| condition(type_).filter(|condition| !condition.is_true());
    let mut problems = Vec::new();
    if condition(SERVICE_APPLIED).is_none() {
        problems.push(problem("nothing has acted on it", "run the manager with the feature gate MultiClusterService"));
    }
    problems.extend(failed(SERVICE_APPLIED).map(|it| problem(&it.message, "it needs a Service of the same name")));
    let remedy = "check that the Service has pods in a provider, that a Pull provider's agent has the feature gate \
                  MultiClusterService, and that consumers accept EndpointSlices";
    problems.extend(failed(SLICES_DISPATCHED).map(|it| problem(&it.message, remedy)));
    problems.extend(condition(ENDPOINTS_WITHDRAWN).map(|it| problem(&it.message, PROVIDER_DOWN)));
    problems.extend(condition(CONSUMERS_SKIPPED).map(|it| problem(&it.message, "list only consumers that it may use")));
    for name in spec.named_clusters().filter(|name| joined.is_some_and(|joined| !joined.contains(name))) {
        problems.push(problem(&format!("it lists {name}, which is no Cluster"), "fix the name, or join that cluster"));
    }
    let listed = |clusters: &[NamedCluster]| match clusters {
        [] => "all clusters".to_owned(),
        _ => Vec::from_iter(clusters.iter().map(|cluster| cluster.name.as_str())).join(", "),
    };
    let findings =
        vec![format!("from {}", listed(&spec.provider_clusters)), format!("to {}", listed(&spec.consumer_clusters))];
    Some(Sharing { object, findings, problems })
}

/// The hub's Services, and its imported slices by their derived Service.
struct Imported {
    services: BTreeMap<ObjectKey, Arc<Object>>,
    slices: BTreeMap<ObjectKey, Vec<Arc<Object>>>,
}

impl Imported {
    async fn read(hub: &HubReader, scope: &ListOptions) -> anyhow::Result<Self> {
        let services = hub.list_raw(&SERVICE, scope).await?.into_iter().map(|it| (it.key().clone(), it)).collect();
        let mut slices = BTreeMap::<_, Vec<_>>::new();
        for slice in hub.list_raw(&ENDPOINT_SLICE, &scope.clone().labelled(SLICE_MANAGER, IMPORTER)).await? {
            let service = ObjectKey::new(slice.namespace(), &slice.label(SERVICE_NAME).unwrap_or_default());
            slices.entry(service).or_default().push(slice);
        }
        Ok(Self { services, slices })
    }

    /// For the import with that UID, or without one for the export.
    fn sharing(&self, key: &ObjectKey, import_uid: Option<&str>) -> Sharing {
        let derived = ObjectKey::new(key.namespace(), &names::derived_service(key.name()));
        let kind = if import_uid.is_some() { "ServiceImport" } else { "ServiceExport" };
        let problem = |what: &str, remedy: &str| Problem::new(format!("{kind} {key}: {what}"), remedy);
        let (mut providers, mut problems) = (BTreeMap::<String, usize>::new(), Vec::new());
        for slice in self.slices.get(&derived).into_iter().flatten() {
            let namespace = slice.annotation(keys::WORK_NAMESPACE).unwrap_or_default();
            let provider = names::cluster_of(&namespace).unwrap_or("an unknown cluster");
            if slice.annotation(WITHDRAWN).is_some() && !providers.contains_key(provider) {
                problems.push(problem(&format!("the endpoints of {provider} are withdrawn"), PROVIDER_DOWN));
            }
            let count = slice.to_value().ok().and_then(|slice| slice["endpoints"].as_array().map(Vec::len));
            *providers.entry(provider.to_owned()).or_default() += count.unwrap_or_default();
        }
        if providers.is_empty() {
            let remedy = "send a ServiceExport of this name to a Push or Pull member that has the Service";
            problems.push(problem("no member has reported an EndpointSlice", remedy));
        }
        let offered =
            Vec::from_iter(self.slices.get(&derived).into_iter().flatten().flat_map(|it| port_names(it, "/ports")));
        let wanted = self.services.get(&derived).map(|service| port_names(service, "/spec/ports")).unwrap_or_default();
        for port in wanted.iter().filter(|port| import_uid.is_some() && !offered.is_empty() && !offered.contains(port))
        {
            let what = format!(
                "no provider has a port named {port:?}{}",
                did_you_mean(port, offered.iter().map(String::as_str))
            );
            problems.push(problem(&what, "give the import's ports the names of the exported Service's"));
        }
        let owners = self.services.get(&derived).and_then(|service| service.metadata::<ObjectMeta>().ok());
        if import_uid.is_some_and(|uid| owners.iter().flat_map(|it| &it.owner_references).all(|it| it.uid != uid)) {
            let what = format!("no Service {} is derived from it", derived.name());
            problems.push(problem(&what, "read the import's Events with `kubectl describe`"));
        }
        let findings = providers.into_iter().map(|(provider, count)| format!("{count} from {provider}")).collect();
        Sharing { object: format!("Service {derived}"), findings, problems }
    }
}

/// A port without a name has the empty one.
fn port_names(object: &Object, pointer: &str) -> Vec<String> {
    let object = object.to_value().unwrap_or_default();
    let ports = object.pointer(pointer).and_then(|ports| ports.as_array()).into_iter().flatten();
    ports.map(|port| port["name"].as_str().unwrap_or_default().to_owned()).collect()
}
