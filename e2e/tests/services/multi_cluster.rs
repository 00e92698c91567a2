//! MultiClusterServices.

use flotilla_e2e::kinds::BINDING;

use crate::*;

const BOTH: [&str; 2] = ["member1", "member2"];

fn set_clusters(world: &World, ns: &str, providers: &[&str], consumers: &[&str]) -> Result<()> {
    let named = |names: &[&str]| Vec::from_iter(names.iter().map(|name| json!({"name": name})));
    let spec = json!({"providerClusters": named(providers), "consumerClusters": named(consumers)});
    world.hub.patch(SHARED, ns, "web", json!({"spec": spec})).map(drop)
}

#[test]
fn slices_of_one_name_cross_in_both_directions_and_follow_the_spec() -> Result<()> {
    WORLD.test(|world, ns| {
        let (one, two) = (&world.members[0], &world.members[1]);
        provide(one, ns, &["10.1.0.1"])?;
        provide(two, ns, &["10.2.0.1"])?;
        share(world, ns)?;
        wait_addresses(two, ns, "web", &["10.1.0.1", "10.2.0.1"])?;
        until_eq("the Service", || world.holders(SERVICE, ns, "web"), BOTH)?;
        for type_ in ["ServiceApplied", "EndpointSliceDispatched"] {
            until_eq(type_, || Ok(condition(world, ns, type_)?["status"].clone()), "True")?;
        }
        ensure!(addresses(one, ns, "web")? == ["10.1.0.1"] && two.has(SLICE, ns, "member1-web-1")?);

        set_clusters(world, ns, &[], &[])?;
        wait_addresses(one, ns, "web", &["10.1.0.1", "10.2.0.1"])?;
        two.patch(SLICE, ns, "web-1", endpoints(&[]))?;
        one.patch(SLICE, ns, "web-1", endpoints(&["10.1.0.2"]))?;
        world.members.iter().try_for_each(|member| wait_addresses(member, ns, "web", &["10.1.0.2"]))?;

        set_clusters(world, ns, &["member2", "typo"], &["member1"])?;
        wait_addresses(two, ns, "web", &[])?;
        until("the warning", || Ok(world.hub.events(ns, "web", "ClusterNotFound")?.concat().contains("typo")))?;
        let refused = world.hub.patch(SHARED, ns, "web", json!({"spec": {"types": ["LoadBalancer"]}})).err();
        ensure!(refused.is_some_and(|error| format!("{error:#}").contains("spec.types cannot be changed")));

        world.hub.delete(SHARED, ns, "web")?;
        until_eq("the deletion", || world.hub.has(SHARED, ns, "web"), false)?;
        for (kind, name) in [(SHARED, "web"), (SLICE, "web-1"), (SLICE, "member2-web-1")] {
            until("the Works to go", || Ok(world.works_of(kind, ns, name)?.is_empty()))?;
        }
        let own = || Ok([world.holders(SERVICE, ns, "web")?, world.holders(SLICE, ns, "web-1")?].concat().len());
        world.stays("the members' Services and own slices", own, 4)
    })
}

#[test]
fn the_service_passes_from_its_policy_and_back_without_being_made_again() -> Result<()> {
    WORLD.test(|world, ns| {
        let (hub, two) = (&world.hub, &world.members[1]);
        follow_guide(world, ns, &[(SHARED.name, "web")])?;
        let message = || Ok(condition(world, ns, "ServiceApplied")?["message"].clone());
        until_eq("the cause", message, format!("the hub has no Service {ns}/web"))?;
        hub.delete(SHARED, ns, "web")?;
        until_eq("the deletion", || hub.has(SHARED, ns, "web"), false)?;

        hub.create(&objects::policy(ns, "services", &[SERVICE.all()], &BOTH))?;
        follow_guide(world, ns, &[(SERVICE.name, "web")])?;
        until_eq("the Service", || world.holders(SERVICE, ns, "web"), BOTH)?;
        let uid = two.field(SERVICE, ns, "web", "/metadata/uid")?;
        let claimants = || {
            let labels = hub.field(BINDING, ns, "web-service", "/metadata/labels")?;
            let keys = ["propagationpolicy.karmada.io/permanent-id", "binding.karmada.io/managed-by"];
            Ok(keys.map(|key| labels[key].is_string()))
        };
        let edit = |port: u16| {
            hub.patch(SERVICE, ns, "web", json!({"spec": {"ports": [{"name": "http", "port": port}]}}))?;
            until_eq("the edit", || two.field(SERVICE, ns, "web", "/spec/ports/0/port"), port)
        };
        follow_guide(world, ns, &[(SHARED.name, "web")])?;
        until_eq("the claim", claimants, [false, true])?;
        edit(81)?;
        hub.delete(SHARED, ns, "web")?;
        until_eq("the policy's claim", claimants, [true, false])?;
        edit(82)?;
        ensure!(two.field(SERVICE, ns, "web", "/metadata/uid")? == uid);
        Ok(())
    })
}

#[test]
fn a_namespaces_limit_holds_for_the_service_and_its_endpoints() -> Result<()> {
    WORLD.test(|world, ns| {
        let (one, two) = (&world.members[0], &world.members[1]);
        provide(one, ns, &["10.1.0.1"])?;
        share(world, ns)?;
        wait_addresses(two, ns, "web", &["10.1.0.1"])?;
        world.hub.patch(CLUSTER, "", one.name(), json!({"metadata": {"labels": {"tier": "open"}}}))?;
        let limit = json!({"metadata": {"annotations": {"flotilla.io/cluster-selector": "tier=open"}}});
        world.hub.patch(NAMESPACE, "", ns, limit)?;
        wait_addresses(two, ns, "web", &[])?;
        until_it_says(world, &["status", "-n", ns], &["the consumer member2 is skipped"])?;
        until_eq(
            "the placement",
            || world.hub.field(BINDING, ns, "web-service", "/spec/clusters"),
            json!([{"name": "member1"}]),
        )
    })
}
