//! What a new process makes of what it finds.

use anyhow::ensure;
use flotilla_e2e::{kinds::*, objects::*};

use crate::*;

/// A Deployment that the member fills with defaults, and whose quantity it spells otherwise.
fn terse_deployment(namespace: &str, name: &str) -> Value {
    let container = json!({"name": "app", "image": "app:1", "args": [], "resources": {"limits": {"cpu": 0.5}}});
    deployment(namespace, name, 1)
        .with_spec(json!({"paused": false, "template": {"spec": {"containers": [container]}}}))
}

#[test]
fn a_restart_writes_for_what_changed_meanwhile_and_for_nothing_else() -> Result<()> {
    WORLD.exclusive(|world, ns| {
        let member = &world.members[0];
        let service = object(SERVICE, ns, "same").with_spec(json!({"type": "NodePort", "ports": [{"port": 80}]}));
        let secret = object(SECRET, ns, "same").with(json!({"stringData": {"a": "b"}}));
        let (same, changed) = (format!("{ns}-same"), format!("{ns}-changed"));
        let lean = terse_deployment(ns, "edited");
        let padded = lean.clone().with_spec(json!({"minReadySeconds": 5}));
        deliver(world, &same, &[terse_deployment(ns, "same"), service, secret])?;
        deliver(world, &changed, &[terse_deployment(ns, "drifted"), padded, empty_config_map(ns, "dropped")])?;

        world.deliverer().kill()?;
        kubectl_patch(member, ns, "deployment/drifted", json!({"spec": {"minReadySeconds": 9}}))?;
        set_manifests(world, &changed, &[terse_deployment(ns, "drifted"), lean])?;
        let mark = world.mark();
        world.deliverer().restart(&[])?;

        wait_applied(world, &changed)?;
        for name in ["drifted", "edited"] {
            ensure!(member.field(DEPLOYMENT, ns, name, "/spec/minReadySeconds")?.is_null(), "{name} kept its field");
        }
        ensure!(!member.has(CONFIG_MAP, ns, "dropped")?);
        world.stays(
            "no write for the rest",
            || Ok(mark.writes()?.iter().any(|write| write.name.ends_with("same"))),
            false,
        )
    })
}

#[test]
fn what_karmada_delivered_is_taken_over_without_a_write() -> Result<()> {
    WORLD.exclusive(|world, ns| {
        let member = &world.members[0];
        deliver(world, ns, &[terse_deployment(ns, ns)])?;
        world.deliverer().kill()?;
        let as_karmada_writes = |type_| Ok(work_condition(world, ns, type_)?.with(json!({"observedGeneration": null})));
        let conditions: Result<Vec<_>> = ["Dispatching", "Applied"].map(as_karmada_writes).into_iter().collect();
        world.hub.patch_status(WORK, WORKS, ns, json!({"conditions": conditions?}))?;

        let mark = world.mark();
        world.deliverer().restart(&[])?;
        deliver(world, &format!("{ns}-later"), &[deployment(ns, "later", 1)])?;
        world.stays("no write", || Ok(mark.writes()?.iter().any(|write| write.name == ns)), false)?;

        kubectl_patch(member, ns, &format!("deployment/{ns}"), json!({"spec": {"minReadySeconds": 9}}))?;
        until_eq("the repair", || member.field(DEPLOYMENT, ns, ns, "/spec/minReadySeconds"), Value::Null)
    })
}

#[test]
fn a_new_object_costs_one_create_no_read_and_one_status_write() -> Result<()> {
    WORLD.exclusive(|world, ns| {
        wait_for_namespace(world, ns)?;
        let mark = world.mark();
        let admitted = json!({"metadata": {
            "labels": {"work.karmada.io/permanent-id": ns},
            "finalizers": ["karmada.io/execution-controller"],
        }});
        world.hub.create(&work("counted", &[deployment(ns, "counted", 1)]).with(admitted))?;
        wait_applied(world, "counted")?;
        world.settle()?;

        let requests = mark.requests()?.into_iter().filter(|request| request.name == "counted");
        let requests: Vec<_> = requests.map(|request| format!("{} {}", request.verb, request.resource)).collect();
        ensure!(requests == ["update works/status", "create deployments"], "{requests:?}");
        Ok(())
    })
}

#[test]
fn each_half_runs_alone() -> Result<()> {
    WORLD.exclusive(|world, ns| {
        let member = &world.members[0];
        let entry = || world.hub.field(WORK, WORKS, ns, "/status/manifestStatuses/0");
        wait_for_namespace(world, ns)?;
        world.deliverer().restart(&["--controllers=execution"])?;
        deliver(world, ns, &[deployment(ns, "web", 2)])?;
        ensure!(entry()?.is_null());

        world.deliverer().restart(&["--controllers=workStatus"])?;
        let mark = member.mark();
        member.patch(DEPLOYMENT, ns, "web", json!({"spec": {"replicas": 3}}))?;
        member.report_ready(DEPLOYMENT, ns, "web")?;
        until_eq("the status", || Ok(entry()?["status"]["readyReplicas"].clone()), 3)?;
        ensure!(mark.writes()?.is_empty());
        Ok(())
    })
}
