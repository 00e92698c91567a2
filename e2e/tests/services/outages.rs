//! Providers that do not answer, and changes while no manager runs.

use flotilla_e2e::{kinds::WORK, stays_after};

use crate::*;

#[test]
fn endpoints_outlast_a_list_that_hangs_and_are_withdrawn_while_their_member_is_down() -> Result<()> {
    WORLD.exclusive(|world, ns| {
        let (provider, consumer) = (&world.members[0], &world.members[1]);
        provide(provider, ns, &["10.1.0.1"])?;
        export_and_import(world, ns)?;
        share(world, ns)?;
        let received = || Ok([addresses(consumer, ns, "web")?, addresses(consumer, ns, "derived-web")?].concat());
        until_eq("the endpoints", received, ["10.1.0.1"; 2])?;

        // The member stays Ready, and its slices cannot be listed.
        provider.freeze()?;
        world.manager.restart(&["--cluster-failure-threshold=10m"])?;
        let collectors_gave_up = || {
            ["service-export-controller", "endpointslice-collect-controller"].iter().try_for_each(|name| {
                let retries = || world.manager.metric("workqueue_retries_total", &[("name", name)]);
                until("a retry", || Ok(retries()? > Some(0.0)))
            })
        };
        stays_after(collectors_gave_up, "the endpoints", received, ["10.1.0.1"; 2])?;

        provider.stop()?;
        world.manager.restart(&["--withdraw-endpoints-after=2s"])?;
        until("the withdrawal", || Ok(received()?.is_empty()))?;
        until_eq("the condition", || Ok(condition(world, ns, "EndpointsWithdrawn")?["status"].clone()), "True")?;
        let problems = ["not Ready are withdrawn: member1", "the endpoints of member1 are withdrawn"];
        until_it_says(world, &["status", "-n", ns], &problems)?;
        provider.resume()?;
        until_eq("their return", received, ["10.1.0.1"; 2])?;
        until("the condition to go", || Ok(condition(world, ns, "EndpointsWithdrawn")?.is_null()))
    })
}

#[test]
fn a_slice_whose_work_was_lost_follows_its_provider_again() -> Result<()> {
    WORLD.exclusive(|world, ns| {
        let (provider, consumer) = (&world.members[0], &world.members[1]);
        provide(provider, ns, &["10.1.0.1"])?;
        share(world, ns)?;
        wait_addresses(consumer, ns, "web", &["10.1.0.1"])?;

        world.manager.kill()?;
        let dispatched = &world.works_of(SLICE, ns, "member1-web-1")?[0]["metadata"]["name"];
        world.hub.remove(WORK, "karmada-es-member2", dispatched.as_str().unwrap_or_default())?;
        provider.patch(SLICE, ns, "web-1", endpoints(&["10.1.0.2"]))?;
        world.manager.restart(&[])?;
        wait_addresses(consumer, ns, "web", &["10.1.0.2"])
    })
}

#[test]
fn a_slice_that_two_works_report_keeps_one() -> Result<()> {
    WORLD.test(|world, ns| {
        let (provider, consumer) = (&world.members[0], &world.members[1]);
        provide(provider, ns, &["10.1.0.1"])?;
        share(world, ns)?;
        wait_addresses(consumer, ns, "web", &["10.1.0.1"])?;

        let work = world.works_of(SLICE, ns, "web-1")?.swap_remove(0);
        let metadata = json!({"name": format!("{ns}-twin"), "uid": null, "resourceVersion": null});
        world.hub.create(&work.with(json!({"metadata": metadata})))?;
        provider.patch(SLICE, ns, "web-1", endpoints(&["10.1.0.2"]))?;
        until_eq("one Work", || Ok(world.works_of(SLICE, ns, "web-1")?.len()), 1)?;
        wait_addresses(consumer, ns, "web", &["10.1.0.2"])
    })
}

#[test]
fn what_changed_while_no_manager_ran_is_caught_up() -> Result<()> {
    WORLD.exclusive(|world, ns| {
        let (hub, provider, consumer) = (&world.hub, &world.members[0], &world.members[1]);
        provide(provider, ns, &["10.1.0.1"])?;
        export_and_import(world, ns)?;
        wait_addresses(consumer, ns, "derived-web", &["10.1.0.1"])?;

        world.manager.kill()?;
        provider.patch(SLICE, ns, "web-1", endpoints(&["10.1.0.2"]))?;
        world.manager.restart(&[])?;
        wait_addresses(consumer, ns, "derived-web", &["10.1.0.2"])?;

        world.manager.kill()?;
        provider.delete(SLICE, ns, "web-1")?;
        let collected = &world.works_of(SLICE, ns, "web-1")?[0]["metadata"]["name"];
        hub.remove(WORK, "karmada-es-member1", collected.as_str().unwrap_or_default())?;
        hub.delete(IMPORT, ns, "web")?;
        until_eq("the derived Service to go", || hub.has(SERVICE, ns, "derived-web"), false)?;
        world.manager.restart(&[])?;
        until_eq("the imported slice to go", || hub.has(SLICE, ns, "imported-member1-web-1"), false)?;
        wait_addresses(consumer, ns, "derived-web", &[])
    })
}
