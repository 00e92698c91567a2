//! Sharing an object's fields with the member's controllers, webhooks and API server.

use std::sync::{
    Arc,
    atomic::{AtomicBool, Ordering},
};

use anyhow::ensure;
use flotilla_e2e::{ApiServer, HttpsServer, flotilla, kinds::*, objects::*, output};

use crate::*;

const WEBHOOKS: Kind = Kind::new("admissionregistration.k8s.io/v1", "MutatingWebhookConfiguration");

/// Applies a merge patch to `object` under a field manager's name.
fn patch_as(server: &ApiServer, manager: &str, object: &Value, patch: Value) -> Result<()> {
    let text = |field| object["metadata"][field].as_str().unwrap_or_default();
    let path = server.path(Kind::of(object)?, text("namespace"), text("name"))?;
    server.call("PATCH", &format!("{path}?fieldManager={manager}"), Some(&patch)).map(drop)
}

/// Has `member1` apply a JSON patch to each object that is created in the namespace and resource of `sample`.
fn mutate_on_create(world: &World, sample: &Value, resource: &str, patch: Value) -> Result<HttpsServer> {
    let (member, namespace) = (&world.members[0], sample["metadata"]["namespace"].as_str().unwrap_or_default());
    let was_called = Arc::new(AtomicBool::new(false));
    let called = Arc::clone(&was_called);
    let server = HttpsServer::start(world.site().pki(), move |_, review| {
        called.store(true, Ordering::SeqCst);
        let response = json!({"uid": review["request"]["uid"], "allowed": true,
            "patchType": "JSONPatch", "patch": base64(patch.to_string())});
        (200, json!({"apiVersion": "admission.k8s.io/v1", "kind": "AdmissionReview", "response": response}))
    })?;
    let url = format!("https://127.0.0.1:{}/", server.port());
    member.create(&object(WEBHOOKS, "", namespace).with(json!({"webhooks": [{
        "name": "mutate.example.io", "admissionReviewVersions": ["v1"], "sideEffects": "None",
        "clientConfig": {"url": url, "caBundle": base64(&world.site().pki().ca)},
        "namespaceSelector": {"matchLabels": {"kubernetes.io/metadata.name": namespace}},
        "rules": [{"apiGroups": ["*"], "apiVersions": ["*"], "resources": [resource], "operations": ["CREATE"]}],
    }]})))?;
    let dry_run = member.path(Kind::of(sample)?, namespace, "")? + "?dryRun=All";
    until("the webhook in force", || {
        member.call("POST", &dry_run, Some(sample)).map(|_| was_called.load(Ordering::SeqCst))
    })?;
    Ok(server)
}

fn run(world: &World, args: &[&str]) -> Result<String> {
    output(flotilla()?.args(args).arg("--kubeconfig").arg(world.hub.kubeconfig("admin")?), "")
}

fn service(namespace: &str, name: &str, selector: Value) -> Value {
    object(SERVICE, namespace, name).with_spec(json!({"selector": selector, "ports": [{"port": 80}]}))
}

#[test]
fn a_controllers_key_outlasts_repairs_edits_and_a_restart_until_repair_is_strict() -> Result<()> {
    WORLD.exclusive(|world, ns| {
        let (member, web) = (&world.members[0], service(ns, "web", json!({"app": "web", "tier": "a"})));
        let selector = || member.field(SERVICE, ns, "web", "/spec/selector");
        let select = |selector| json!({"spec": {"selector": selector}});
        world.hub.create(&policy(ns, "all", &[SERVICE.all()], &["member1"]))?;
        world.hub.create(&web)?;
        until("the Service", || member.has(SERVICE, ns, "web"))?;
        let listed = |args: &[&str], field: &str| until(field, || Ok(run(world, args)?.contains(field)));
        let explain = ["explain", "service/web", "-n", ns];

        patch_as(member, "rollouts", &web, select(json!({"hash": "1"})))?;
        listed(&explain, "spec.selector.hash (rollouts)")?;
        listed(&["check-hand-back"], "Karmada would remove spec.selector.hash")?;
        patch_as(member, "kubectl-edit", &web, select(json!({"debug": "1", "app": "other"})))?;
        until_eq("the repair", selector, json!({"app": "web", "tier": "a", "hash": "1"}))?;

        world.settle()?;
        world.manager.kill()?;
        world.hub.patch(SERVICE, ns, "web", select(json!({"tier": null})))?;
        patch_as(member, "rollouts", &web, select(json!({"hash": "2"})))?;
        world.manager.restart(&[])?;
        until_eq("the edit", selector, json!({"app": "web", "hash": "2"}))?;
        listed(&explain, "spec.selector.hash (rollouts)")?;

        let repair = |mode: &str| json!({"metadata": {"annotations": {"flotilla.io/drift-repair": mode}}});
        world.hub.patch(SERVICE, ns, "web", repair("strict"))?;
        until_eq("strict repair by annotation", selector, json!({"app": "web"}))?;
        world.hub.patch(SERVICE, ns, "web", repair("strikt"))?;
        let work = || Ok::<_, anyhow::Error>(world.works_of(SERVICE, ns, "web")?.remove(0));
        until("the typo named", || Ok(condition(&work()?, "Applied").to_string().contains("strict or ownership")))?;

        world.hub.patch(
            SERVICE,
            ns,
            "web",
            json!({"metadata": {"annotations": {"flotilla.io/drift-repair": null}}}),
        )?;
        world.manager.restart(&["--drift-repair=strict"])?;
        patch_as(member, "rollouts", &web, select(json!({"hash": "3"})))?;
        until_eq("strict repair by flag", selector, json!({"app": "web"}))
    })
}

#[test]
fn what_a_webhook_did_at_creation_is_no_drift_and_blocks_no_edit() -> Result<()> {
    WORLD.test(|world, ns| {
        let member = &world.members[0];
        let job = |parallelism: u32| {
            let template = pod_template("task").with_spec(json!({"restartPolicy": "Never"}));
            object(JOB, ns, "task").with_spec(json!({"parallelism": parallelism, "template": template}))
        };
        wait_for_namespace(world, ns)?;
        let pod = "/spec/template/spec";
        let patch = json!([
            {"op": "replace", "path": format!("{pod}/containers/0/image"), "value": "mirror/nginx"},
            {"op": "remove", "path": format!("{pod}/containers/0/resources/requests/cpu")},
            {"op": "add", "path": format!("{pod}/containers/0"), "value": {"name": "proxy", "image": "proxy"}},
            {"op": "add", "path": format!("{pod}/nodeSelector"), "value": {"pool": "batch"}},
        ]);
        let _webhook = mutate_on_create(world, &job(1), "jobs", patch)?;
        deliver(world, ns, &[job(1)])?;
        let admitted = member.field(JOB, ns, "task", pod)?;
        ensure!(admitted["containers"][1]["image"] == "mirror/nginx", "{admitted}");

        set_manifests(world, ns, &[job(2)])?;
        wait_applied(world, ns)?;
        ensure!(member.field(JOB, ns, "task", "/spec/parallelism")? == 2);
        ensure!(member.field(JOB, ns, "task", pod)? == admitted);
        let kept = work_condition(world, ns, "FieldsKept")?["message"].clone();
        ensure!(kept.to_string().contains("spec.template.spec.containers[proxy] (admission)"), "{kept}");
        member.delete(WEBHOOKS, "", ns)
    })
}

#[test]
fn a_field_that_the_member_cannot_store_is_named_and_arrives_when_it_can() -> Result<()> {
    const VAULT: Kind = Kind::new("pruned.example.io/v1", "Vault");
    WORLD.test(|world, ns| {
        let member = &world.members[0];
        let versions = |fields: Value| {
            let schema = json!({"type": "object", "properties": {"spec": {"type": "object", "properties": fields}}});
            json!({"versions": [{"name": "v1", "served": true, "storage": true, "schema": {"openAPIV3Schema": schema}}]})
        };
        member.install(&custom_kind(VAULT, false).with_spec(versions(json!({"size": {"type": "string"}}))))?;
        let spec = json!({"size": "s", "backup": false});
        let unknown = deployment(ns, "web", 1).with_spec(json!({"futureField": "x"}));
        // The gate of this field is off, so the server decodes it and then drops it.
        let gated = object(Kind::new("autoscaling/v2", "HorizontalPodAutoscaler"), ns, "web").with_spec(json!({
            "maxReplicas": 2, "scaleTargetRef": {"apiVersion": "apps/v1", "kind": "Deployment", "name": "web"},
            "behavior": {"scaleUp": {"tolerance": "50m"}},
        }));
        let built_in = format!("{ns}-built-in");
        world.hub.create(&work(ns, &[object(VAULT, ns, "v").with_spec(spec.clone())]))?;
        world.hub.create(&work(&built_in, &[unknown, gated]))?;
        wait_failed(world, ns, "dropped spec.backup")?;
        wait_failed(world, &built_in, "dropped spec.futureField")?;
        wait_failed(world, &built_in, "dropped spec.behavior.scaleUp.tolerance")?;

        let mark = member.mark();
        until("another try", || Ok(!mark.writes_in(ns)?.is_empty()))?;
        ensure!(mark.writes_in(ns)?.iter().all(|write| write.uri.contains("dryRun=All")));
        delete_work(world, &built_in)?;

        let upgraded = versions(json!({"size": {"type": "string"}, "backup": {"type": "boolean"}}));
        member.patch(CRD, "", "vaults.pruned.example.io", json!({"spec": upgraded}))?;
        wait_applied(world, ns)?;
        ensure!(member.field(VAULT, ns, "v", "/spec")? == spec);
        Ok(())
    })
}

#[test]
fn a_member_keeps_its_node_ports_at_adoption_and_gets_those_that_the_user_wrote() -> Result<()> {
    WORLD.test(|world, ns| {
        let member = &world.members[0];
        let shop =
            |ports| service(ns, "shop", json!({"app": "a"})).with_spec(json!({"type": "NodePort", "ports": ports}));
        wait_for_namespace(world, ns)?;
        let local = shop(json!([{"name": "http", "port": 80, "nodePort": 30001}]));
        member.create(&local.with_spec(json!({"externalIPs": ["192.0.2.1"]})))?;

        let overwriting = json!({"conflictResolution": "Overwrite"});
        world.hub.create(&policy(ns, "all", &[SERVICE.all()], &["member1"]).with_spec(overwriting))?;
        world
            .hub
            .create(&shop(json!([{"name": "web", "port": 80}, {"name": "admin", "port": 81, "nodePort": 30002}])))?;
        until_eq("adoption", || member.field(SERVICE, ns, "shop", "/spec/ports/0/name"), "web")?;

        let live = member.field(SERVICE, ns, "shop", "/spec")?;
        ensure!(live["ports"][0]["nodePort"] == 30001 && live["ports"][1]["nodePort"] == 30002, "{live}");
        ensure!(live["externalIPs"].is_null(), "the earlier author's field stayed");
        let sent = world.works_of(SERVICE, ns, "shop")?.remove(0)["spec"]["workload"]["manifests"][0]["spec"].take();
        ensure!(sent["ports"][0]["nodePort"].is_null() && sent["ipFamilies"].is_null(), "{sent}");
        let risks = run(world, &["check-hand-back"])?;
        ensure!(
            risks.lines().any(|line| line.contains(&format!("{ns}/shop")) && line.contains("node ports")),
            "{risks}"
        );

        world.hub.patch(SERVICE, ns, "shop", json!({"spec": {"type": "ClusterIP"}}))?;
        until_eq("a change of type", || member.field(SERVICE, ns, "shop", "/spec/type"), "ClusterIP")
    })
}

#[test]
fn what_was_delivered_without_an_itemized_receipt_costs_no_write_and_loses_what_is_dropped() -> Result<()> {
    WORLD.exclusive(|world, ns| {
        let member = &world.members[0];
        let account = |secrets: &[&str]| {
            let secrets: Value = secrets.iter().map(|name| json!({"name": name})).collect();
            object(SERVICE_ACCOUNT, ns, "robot").with(json!({"imagePullSecrets": secrets}))
        };
        let web = |spec| deployment(ns, "web", 1).with_spec(spec);
        let later = format!("{ns}-later");
        deliver(world, ns, &[account(&["old"])])?;
        deliver(world, &later, &[web(json!({"minReadySeconds": 5}))])?;
        world.settle()?;
        world.manager.kill()?;
        for name in [ns, &later] {
            let conditions = ["Dispatching", "Applied"].map(|type_| work_condition(world, name, type_));
            let conditions: Result<Vec<_>> = conditions.into_iter().collect();
            world.hub.patch_status(WORK, WORKS, name, json!({"conditions": conditions?}))?;
        }
        patch_as(member, "registry", &account(&[]), account(&["old", "local"]))?;
        let annotations = json!({"template": {"metadata": {"annotations": {"reloaded": "1"}}}});
        patch_as(member, "reloader", &web(json!({})), json!({"spec": annotations}))?;
        set_manifests(world, &later, &[web(json!({}))])?;

        let mark = member.mark();
        world.manager.restart(&[])?;
        wait_applied(world, &later)?;
        let spec = member.field(DEPLOYMENT, ns, "web", "/spec")?;
        ensure!(spec["minReadySeconds"].is_null() && spec["template"]["metadata"]["annotations"]["reloaded"] == "1");
        until("the account checked", || Ok(!work_condition(world, ns, "FieldsKept")?.is_null()))?;
        world.stays("no write", || Ok(mark.writes()?.iter().any(|write| write.name == "robot")), false)?;

        set_manifests(world, ns, &[account(&["new"])])?;
        let secrets = || member.field(SERVICE_ACCOUNT, ns, "robot", "/imagePullSecrets");
        until_eq("the pull secrets", secrets, json!([{"name": "new"}, {"name": "local"}]))
    })
}
