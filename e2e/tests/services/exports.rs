//! ServiceExports, ServiceImports and derived Services.

use crate::*;

fn import(ns: &str, name: &str, type_: &str) -> Value {
    object(IMPORT, ns, name).with_spec(json!({"type": type_, "ips": ["10.9.9.9"], "ports": [{"port": 80}]}))
}

#[test]
fn exported_endpoints_reach_the_importer_and_leave_with_the_export() -> Result<()> {
    WORLD.test(|world, ns| {
        let (provider, consumer) = (&world.members[0], &world.members[1]);
        provide(provider, ns, &["10.1.0.1"])?;
        export_and_import(world, ns)?;
        wait_addresses(consumer, ns, "derived-web", &["10.1.0.1"])?;
        ensure!(consumer.field(SLICE, ns, "imported-member1-web-1", "/ports/0/port")? == 8080);
        until_eq("the derived Service", || consumer.field(SERVICE, ns, "derived-web", "/spec/ports/0/name"), "http")?;

        for wanted in [&["10.1.0.1", "10.1.0.2"][..], &[], &["10.1.0.3"]] {
            provider.patch(SLICE, ns, "web-1", endpoints(wanted))?;
            wait_addresses(consumer, ns, "derived-web", wanted)?;
        }
        provider.delete(SLICE, ns, "web-1")?;
        until_eq("the slice to go", || consumer.has(SLICE, ns, "imported-member1-web-1"), false)?;
        provide(provider, ns, &["10.1.0.4"])?;
        wait_addresses(consumer, ns, "derived-web", &["10.1.0.4"])?;

        let live = provider.get(SLICE, ns, "web-1")?;
        world.hub.delete(EXPORT, ns, "web")?;
        wait_addresses(consumer, ns, "derived-web", &[])?;
        until("the collected Work to go", || Ok(world.works_of(SLICE, ns, "web-1")?.is_empty()))?;
        ensure!(provider.get(SLICE, ns, "web-1")? == live);
        world.hub.delete(IMPORT, ns, "web")?;
        until_eq("the derived Service to go", || consumer.has(SERVICE, ns, "derived-web"), false)
    })
}

#[test]
fn a_users_service_is_left_alone_and_karmadas_is_taken_over() -> Result<()> {
    WORLD.test(|world, ns| {
        let hub = &world.hub;
        let service = |name| object(SERVICE, ns, name).with_spec(json!({"ports": [{"port": 1}]}));
        let users = hub.create(&service("derived-users"))?;
        let as_karmada = hub.path(SERVICE, ns, "")? + "?fieldManager=karmada-controller-manager";
        hub.call("POST", &as_karmada, Some(&service("derived-karmadas").with_labels(json!({"team": "a"}))))?;
        for name in ["users", "karmadas"] {
            hub.create(&import(ns, name, "ClusterSetIP"))?;
        }
        until_eq("the new port", || hub.field(SERVICE, ns, "derived-karmadas", "/spec/ports/0/port"), 80)?;
        ensure!(hub.field(SERVICE, ns, "derived-karmadas", "/metadata/labels/team")? == "a");
        until("the warning", || {
            Ok(hub.events(ns, "users", "SyncDerivedServiceFailed")?.concat().contains("not derived"))
        })?;
        until_it_says(world, &["status", "-n", ns], &["no Service derived-users is derived from it"])?;

        for name in ["users", "karmadas"] {
            hub.delete(IMPORT, ns, name)?;
        }
        until_eq("Karmada's Service to go", || hub.has(SERVICE, ns, "derived-karmadas"), false)?;
        world.stays("the user's Service", || hub.get(SERVICE, ns, "derived-users"), users)
    })
}

#[test]
fn a_headless_import_with_a_long_name_gets_a_service() -> Result<()> {
    WORLD.test(|world, ns| {
        let (name, consumer) = (&"long".repeat(15), &world.members[1]);
        world.hub.create(&objects::policy(ns, "imports", &[IMPORT.all()], &[consumer.name()]))?;
        world.hub.create(&import(ns, name, "Headless"))?;
        let is_headless = |server: &ApiServer| {
            Ok(Vec::from_iter(server.list(SERVICE, ns)?.iter().map(|service| service["spec"]["clusterIP"] == "None")))
        };
        until_eq("the headless Service", || is_headless(consumer), [true])?;
        world.hub.patch(IMPORT, ns, name, json!({"spec": {"type": "ClusterSetIP"}}))?;
        until_eq("a Service with an address", || is_headless(consumer), [false])
    })
}
