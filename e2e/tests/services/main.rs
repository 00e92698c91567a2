//! Services across clusters: exports and imports, and MultiClusterServices. Members run no controllers, so the tests
//! write their EndpointSlices.

mod exports;
mod multi_cluster;
mod outages;
mod pull;

use std::time::Instant;

use anyhow::ensure;
use flotilla_e2e::{
    ApiServer, Kind, Result, Shared, World, flotilla,
    kinds::{CLUSTER, NAMESPACE, SERVICE},
    objects::{self, With, object},
    outcome, pages, until, until_eq,
};
use serde_json::{Value, json};

static WORLD: Shared<World> = Shared::new(|| start(false));

const SLICE: Kind = Kind::new("discovery.k8s.io/v1", "EndpointSlice");
const EXPORT: Kind = Kind::new("multicluster.x-k8s.io/v1alpha1", "ServiceExport");
const IMPORT: Kind = Kind::new("multicluster.x-k8s.io/v1alpha1", "ServiceImport");
const SHARED: Kind = Kind::new("networking.karmada.io/v1alpha1", "MultiClusterService");
const GATE: &str = "--feature-gates=MultiClusterService=true";
const GUIDE: &str = "docs/services.md";
const SERVICE_NAME: &str = "kubernetes.io/service-name";

/// Also checks what the controllers cost while nothing uses them, and sends the CRDs to the members as the guide does.
fn start(is_pull: bool) -> Result<World> {
    let world = World::builder().members(2).pull(is_pull).flags(&[GATE]).start()?;
    let cached = |kind| world.manager.metric("flotilla_cache_objects", &[("kind", kind)]);
    world.stays("no cache of Services or slices", || Ok([cached(SERVICE.name)?, cached(SLICE.name)?]), [None, None])?;
    for example in pages::examples(GUIDE)?.iter().filter(|it| it["metadata"]["namespace"].is_null()) {
        world.hub.create(example)?;
    }
    for (member, kind) in world.members.iter().flat_map(|member| [(member, EXPORT), (member, IMPORT)]) {
        until("the kind in the Cluster's status", || {
            let apis = world.hub.field(CLUSTER, "", member.name(), "/status/apiEnablements")?;
            Ok(apis.to_string().contains(kind.name))
        })?;
    }
    Ok(world)
}

/// Creates the guide's examples of these names in `ns`.
fn follow_guide(world: &World, ns: &str, wanted: &[(&str, &str)]) -> Result<()> {
    let mut examples = pages::examples(GUIDE)?;
    examples.retain(|it| wanted.iter().any(|(kind, name)| it["kind"] == *kind && it["metadata"]["name"] == *name));
    ensure!(examples.len() == wanted.len(), "the guide lacks one of {wanted:?}");
    examples.into_iter().try_for_each(|it| world.hub.create(&it.with(json!({"metadata": {"namespace": ns}}))).map(drop))
}

/// Exports `web` from `member1` and imports it into `member2`.
fn export_and_import(world: &World, ns: &str) -> Result<()> {
    let policies = ["web-export", "web-import"].map(|name| ("PropagationPolicy", name));
    follow_guide(world, ns, &[(EXPORT.name, "web"), (IMPORT.name, "web"), policies[0], policies[1]])
}

/// Shares `web` of `member1` with `member2`.
fn share(world: &World, ns: &str) -> Result<()> {
    follow_guide(world, ns, &[(SERVICE.name, "web"), (SHARED.name, "web")])
}

fn endpoints(addresses: &[&str]) -> Value {
    json!({"endpoints": Vec::from_iter(addresses.iter().map(|address| json!({"addresses": [address]})))})
}

/// Gives the member a slice `web-1` of `web`, with the label that the slice of a propagated Service inherits.
fn provide(member: &ApiServer, ns: &str, addresses: &[&str]) -> Result<()> {
    until("the namespace on the member", || member.has(NAMESPACE, "", ns))?;
    let slice = object(SLICE, ns, "web-1").with_labels(json!({SERVICE_NAME: "web", "karmada.io/managed": "true"}));
    let body = json!({"addressType": "IPv4", "ports": [{"name": "http", "port": 8080}]});
    member.create(&slice.with(body).with(endpoints(addresses))).map(drop)
}

/// The addresses in the server's slices of `service`, sorted.
fn addresses(server: &ApiServer, ns: &str, service: &str) -> Result<Vec<String>> {
    let slices = server.list(SLICE, ns)?;
    let ours = slices.iter().filter(|slice| slice["metadata"]["labels"][SERVICE_NAME] == service);
    let endpoints = ours.flat_map(|slice| slice["endpoints"].as_array().into_iter().flatten());
    let mut addresses = Vec::from_iter(endpoints.filter_map(|it| it["addresses"][0].as_str().map(str::to_owned)));
    addresses.sort();
    Ok(addresses)
}

fn wait_addresses(server: &ApiServer, ns: &str, service: &str, wanted: &[&str]) -> Result<()> {
    until_eq(&format!("the endpoints of {service} on {}", server.name()), || addresses(server, ns, service), wanted)
}

/// Waits until a command on the hub prints all of `parts`, whatever its exit code.
fn until_it_says(world: &World, args: &[&str], parts: &[&str]) -> Result<()> {
    until(&format!("{args:?} to say {parts:?}"), || {
        let printed = outcome(flotilla()?.arg("--kubeconfig").arg(world.hub.kubeconfig("admin")?).args(args), "")?;
        let text = String::from_utf8([printed.stdout, printed.stderr].concat())?;
        ensure!(parts.iter().all(|part| text.contains(part)), "{text}");
        Ok(true)
    })
}

fn condition(world: &World, ns: &str, type_: &str) -> Result<Value> {
    Ok(objects::condition(&world.hub.get(SHARED, ns, "web")?, type_))
}

#[test]
fn both_ways_share_one_work_merge_a_burst_and_rest_after_a_restart() -> Result<()> {
    WORLD.exclusive(|world, ns| {
        let (provider, consumer) = (&world.members[0], &world.members[1]);
        provide(provider, ns, &["10.1.0.1"])?;
        export_and_import(world, ns)?;
        share(world, ns)?;
        let arrival =
            |wanted| ["web", "derived-web"].iter().try_for_each(|it| wait_addresses(consumer, ns, it, &[wanted]));
        arrival("10.1.0.1")?;
        ensure!(world.works_of(SLICE, ns, "web-1")?.len() == 1);

        let explain = |object, parts| until_it_says(world, &["explain", object, "-n", ns], parts);
        explain("mcs/web", &["Policy: MultiClusterService", "from member1", "to member2", "Nothing is wrong"])?;
        explain("serviceimport/web", &["Endpoints: Service", "1 from member1", "Nothing is wrong"])?;
        let name_port =
            |name| world.hub.patch(IMPORT, ns, "web", json!({"spec": {"ports": [{"name": name, "port": 80}]}}));
        name_port("htp")?;
        explain("serviceimport/web", &["no provider has a port named"])?;
        name_port("http")?;

        let (mark, began) = (world.mark(), Instant::now());
        for last in 2..=40 {
            provider.patch(SLICE, ns, "web-1", endpoints(&[&format!("10.1.0.{last}")]))?;
        }
        // Each way writes at most once in 100 ms, and again if it lost a race with the other.
        let most = 4 * (began.elapsed().as_millis() / 100 + 2);
        arrival("10.1.0.40")?;
        let writes = mark.writes_in("karmada-es-member1")?.len();
        ensure!(writes as u128 <= most, "{writes} writes for one burst");

        world.settle()?;
        let mark = world.mark();
        world.manager.restart(&[])?;
        let counted = || world.manager.metric("flotilla_service_endpoints", &[("service_namespace", ns)]);
        until_eq("the metric", counted, Some(2.0))?;
        world.settle()?;
        ensure!(mark.writes()?.is_empty(), "{:?}", mark.writes()?);

        world.hub.delete(SHARED, ns, "web")?;
        wait_addresses(consumer, ns, "web", &[])?;
        let marks = || {
            let metadata = &world.works_of(SLICE, ns, "web-1")?[0]["metadata"];
            Ok(json!([metadata["labels"]["endpointslice.karmada.io/managed-by"], metadata["finalizers"]]))
        };
        until_eq("the shared Work", marks, json!(["ServiceExport", ["karmada.io/endpointslice-controller"]]))?;
        world.stays("the import", || addresses(consumer, ns, "derived-web"), ["10.1.0.40"])
    })
}
