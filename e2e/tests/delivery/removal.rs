//! What is deleted on a member, and what is only let go of.

use anyhow::ensure;
use flotilla_e2e::{kinds::*, objects::*};

use crate::*;

#[test]
fn a_dropped_manifest_goes_alone_and_not_while_an_entry_is_broken() -> Result<()> {
    WORLD.test(|world, ns| {
        let [a, b] = ["a", "b"].map(|name| empty_config_map(ns, name));
        deliver(world, ns, &[a.clone(), b.clone()])?;

        set_manifests(world, ns, &[a.clone(), b.with(json!({"metadata": {"name": null}}))])?;
        wait_failed(world, ns, "(1/2): manifest 1 lacks")?;
        ensure!(names(world, CONFIG_MAP, ns)? == ["a", "b"]);

        set_manifests(world, ns, &[a])?;
        wait_applied(world, ns)?;
        ensure!(names(world, CONFIG_MAP, ns)? == ["a"]);
        ensure!(world.hub.field(WORK, WORKS, ns, "/status/manifestStatuses/1")?.is_null());

        delete_work(world, ns)?;
        ensure!(names(world, CONFIG_MAP, ns)?.is_empty());
        Ok(())
    })
}

#[test]
fn preserving_takes_off_our_marks_and_nothing_else() -> Result<()> {
    WORLD.test(|world, ns| {
        let member = &world.members[0];
        let labels = json!({"app": "x", "clusterpropagationpolicy.karmada.io/permanent-id": "id"});
        deliver(world, ns, &[config_map(ns, "kept", json!({"a": "1"})).with_labels(labels)])?;
        world.hub.patch(WORK, WORKS, ns, json!({"spec": {"suspendDispatching": true}}))?;
        until_eq("suspension", || Ok(work_condition(world, ns, "Dispatching")?["status"].clone()), "False")?;
        member.patch(CONFIG_MAP, ns, "kept", json!({"data": {"a": "edited"}}))?;

        world.hub.patch(WORK, WORKS, ns, json!({"spec": {"preserveResourcesOnDeletion": true}}))?;
        delete_work(world, ns)?;

        let kept = member.get(CONFIG_MAP, ns, "kept")?;
        ensure!(
            kept["metadata"]["labels"] == json!({"app": "x"}) && kept["metadata"]["annotations"].is_null(),
            "{kept}"
        );
        ensure!(kept["data"]["a"] == "edited");
        Ok(())
    })
}

#[test]
fn a_namespace_goes_only_if_it_takes_nobody_elses_objects_along() -> Result<()> {
    WORLD.test(|world, ns| {
        let member = &world.members[0];
        let (shared, own) = (format!("{ns}-shared"), format!("{ns}-own"));
        for name in [&shared, &own] {
            deliver(world, name, &[empty_config_map(name, "ours"), object(NAMESPACE, "", name)])?;
            member.create(&empty_config_map(name, "kube-root-ca.crt"))?;
        }
        member.create(&empty_config_map(&shared, "theirs"))?;

        delete_work(world, &own)?;
        delete_work(world, &shared)?;

        ensure!(member.field(NAMESPACE, "", &own, "/status/phase")? == "Terminating");
        ensure!(member.field(NAMESPACE, "", &shared, "/status/phase")? == "Active");
        ensure!(member.field(NAMESPACE, "", &shared, MANAGED)?.is_null());
        ensure!(names(world, CONFIG_MAP, &shared)? == ["kube-root-ca.crt", "theirs"]);
        until("an Event that says why", || {
            let messages = world.hub.events("default", "member1", "DeletionSkipped")?;
            Ok(messages.iter().any(|message| message.contains(&format!("ConfigMap {shared}/theirs"))))
        })
    })
}

#[test]
fn a_definition_stays_while_someone_else_has_objects_of_it() -> Result<()> {
    const GADGET: Kind = Kind::new("removal.example.io/v1", "Gadget");
    const DEFINITION: &str = "gadgets.removal.example.io";
    WORLD.test(|world, ns| {
        let member = &world.members[0];
        deliver(world, ns, &[object(GADGET, ns, "ours"), custom_kind(GADGET, true)])?;
        member.create(&object(GADGET, ns, "theirs"))?;
        delete_work(world, ns)?;
        ensure!(names(world, GADGET, ns)? == ["theirs"]);

        member.delete(GADGET, ns, "theirs")?;
        let overwrite = json!({"metadata": {"annotations": {"work.karmada.io/conflict-resolution": "overwrite"}}});
        deliver(world, ns, &[custom_kind(GADGET, true).with(overwrite)])?;
        delete_work(world, ns)?;
        until_eq("the unused definition gone", || member.has(CRD, "", DEFINITION), false)
    })
}

#[test]
fn deleting_a_namespace_on_the_hub_spares_it_where_it_holds_a_preserved_object() -> Result<()> {
    WORLD.test(|world, ns| {
        let preserve = json!({"preserveResourcesOnDeletion": true});
        world.hub.create(&policy(ns, "kept", &[CONFIG_MAP.named("kept")], &["member1"]).with_spec(preserve))?;
        world.hub.create(&policy(ns, "plain", &[CONFIG_MAP.named("plain")], &["member2"]))?;
        for (name, member) in [("kept", "member1"), ("plain", "member2")] {
            world.hub.create(&empty_config_map(ns, name))?;
            until_eq("delivery", || world.holders(CONFIG_MAP, ns, name), [member])?;
        }

        world.hub.delete(NAMESPACE, "", ns)?;

        let phase = |member: usize| world.members[member].field(NAMESPACE, "", ns, "/status/phase");
        until_eq("the empty namespace deleted", || phase(1), "Terminating")?;
        until_eq("the other released", || world.members[0].field(NAMESPACE, "", ns, MANAGED), Value::Null)?;
        ensure!(phase(0)? == "Active" && names(world, CONFIG_MAP, ns)? == ["kept"]);
        Ok(())
    })
}

#[test]
fn emptying_a_rendered_work_deletes_nothing() -> Result<()> {
    WORLD.test(|world, ns| {
        let uid = || world.members[0].field(CONFIG_MAP, ns, "settings", "/metadata/uid");
        world.hub.create(&policy(ns, "all", &[CONFIG_MAP.all()], &["member1"]))?;
        world.hub.create(&empty_config_map(ns, "settings"))?;
        let delivered = until_some("delivery", || Ok(Some(uid()?).filter(|uid| !uid.is_null())))?;
        let work = world.works_of(CONFIG_MAP, ns, "settings")?.remove(0);
        let name = work["metadata"]["name"].as_str().unwrap_or_default();

        set_manifests(world, name, &[])?;

        let first_manifest = || world.hub.field(WORK, WORKS, name, "/spec/workload/manifests/0/metadata/name");
        until_eq("the Work repaired", first_manifest, "settings")?;
        wait_applied(world, name)?;
        ensure!(uid()? == delivered);
        Ok(())
    })
}

#[test]
fn a_namespace_goes_when_its_contents_go_at_the_same_time() -> Result<()> {
    WORLD.test(|world, ns| {
        let home = format!("{ns}-home");
        let contents = Vec::from_iter((0..6).map(|number| format!("{ns}-{number}")));
        deliver(world, &home, &[object(NAMESPACE, "", &home)])?;
        contents.iter().try_for_each(|name| deliver(world, name, &[empty_config_map(&home, name)]))?;

        world.hub.delete(WORK, WORKS, &home)?;
        contents.iter().try_for_each(|name| delete_work(world, name))?;

        until_eq(
            "the namespace deleted",
            || world.members[0].field(NAMESPACE, "", &home, "/status/phase"),
            "Terminating",
        )
    })
}

#[test]
fn a_collected_slice_is_never_written_or_deleted_on_its_member() -> Result<()> {
    const SLICE: Kind = Kind::new("discovery.k8s.io/v1", "EndpointSlice");
    const EXECUTION: &str = "karmada.io/execution-controller";
    WORLD.test(|world, ns| {
        let member = &world.members[0];
        wait_for_namespace(world, ns)?;
        // Its labels would pass for those of a copy that the Work delivered.
        let labels = json!({"karmada.io/managed": "true", "work.karmada.io/permanent-id": ns});
        let slice = |address: &str| {
            let body = json!({"addressType": "IPv4", "endpoints": [{"addresses": [address]}]});
            object(SLICE, ns, "web-1").with_labels(labels.clone()).with(body)
        };
        let live = member.create(&slice("10.1.0.1"))?;

        for (is_suspended, finalizers) in [(true, json!([])), (true, json!([EXECUTION])), (false, json!([EXECUTION]))] {
            let labels = json!({"endpointslice.karmada.io/managed-by": "MultiClusterService",
                "work.karmada.io/permanent-id": ns});
            let collected = work(ns, &[slice("10.1.0.2")]).with(json!({
                "metadata": {"labels": labels, "finalizers": finalizers}, "spec": {"suspendDispatching": is_suspended},
            }));
            world.hub.create(&collected)?;
            until_eq("the condition", || Ok(work_condition(world, ns, "Dispatching")?["status"].clone()), "False")?;
            ensure!(world.hub.field(WORK, WORKS, ns, "/metadata/finalizers/0")?.is_null());
            delete_work(world, ns)?;
        }
        world.stays("the member's slice", || member.get(SLICE, ns, "web-1"), live)
    })
}
