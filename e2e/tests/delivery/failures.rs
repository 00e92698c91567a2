//! Members that refuse, lack something or do not answer.

use anyhow::ensure;
use flotilla_e2e::{HttpsServer, kinds::*, objects::*};

use crate::*;

#[test]
fn a_refused_update_is_reported_beside_fresh_status_and_deletes_nothing() -> Result<()> {
    WORLD.test(|world, ns| {
        let member = &world.members[0];
        deliver(world, ns, &[deployment(ns, "web", 2)])?;
        let uid = member.field(DEPLOYMENT, ns, "web", "/metadata/uid")?;

        let labels = json!({"app": "other"});
        let reselected = json!({"selector": {"matchLabels": labels}, "template": {"metadata": {"labels": labels}}});
        set_manifests(world, ns, &[deployment(ns, "web", 2).with_spec(reselected)])?;
        wait_failed(world, ns, "field is immutable")?;

        member.report_ready(DEPLOYMENT, ns, "web")?;
        let ready = || world.hub.field(WORK, WORKS, ns, "/status/manifestStatuses/0/status/readyReplicas");
        until_eq("status despite the failure", ready, 2)?;
        ensure!(member.field(DEPLOYMENT, ns, "web", "/metadata/uid")? == uid);
        Ok(())
    })
}

#[test]
fn a_work_waits_for_its_namespace_and_its_kind() -> Result<()> {
    const LATE: Kind = Kind::new("failures.example.io/v1", "Latecomer");
    WORLD.test(|world, ns| {
        let home = format!("{ns}-late");
        world.hub.create(&work(ns, &[object(LATE, &home, "x")]))?;
        wait_failed(world, ns, "does not serve failures.example.io/v1 Latecomer")?;
        world.members[0].install(&custom_kind(LATE, true))?;
        wait_failed(world, ns, "its namespace does not exist")?;
        world.hub.create(&object(NAMESPACE, "", &home))?;
        wait_applied(world, ns)
    })
}

#[test]
fn a_secret_value_that_the_member_quotes_shows_nowhere() -> Result<()> {
    const VALUE: &str = "planted-9f2c41d7";
    const GUARD: Kind = Kind::new("admissionregistration.k8s.io/v1", "ValidatingWebhookConfiguration");
    WORLD.test(|world, ns| {
        let (member, pki) = (&world.members[0], world.site().pki());
        let guard = HttpsServer::start(pki, |_, review| {
            let message = format!("{VALUE} is too weak: {}", review["request"]["object"]["data"]);
            let response = json!({"uid": review["request"]["uid"], "allowed": false, "status": {"message": message}});
            (200, json!({"apiVersion": "admission.k8s.io/v1", "kind": "AdmissionReview", "response": response}))
        })?;
        member.create(&object(GUARD, "", ns).with(json!({"webhooks": [{
            "name": "guard.example.io",
            "clientConfig": {"url": format!("https://127.0.0.1:{}/", guard.port()), "caBundle": base64(&pki.ca)},
            "rules": [{"apiGroups": [""], "apiVersions": ["v1"], "operations": ["CREATE"], "resources": ["secrets"]}],
            "namespaceSelector": {"matchLabels": {"kubernetes.io/metadata.name": ns}},
            "sideEffects": "None",
            "admissionReviewVersions": ["v1"],
        }]})))?;
        let secret = object(SECRET, ns, "db").with(json!({"data": {"password": base64(VALUE)}}));
        wait_for_namespace(world, ns)?;
        until("the member quoting the value", || {
            let answer = member.call("POST", &(member.path(SECRET, ns, "")? + "?dryRun=All"), Some(&secret));
            Ok(answer.is_err_and(|refusal| format!("{refusal:#}").contains(&base64(VALUE))))
        })?;

        world.hub.create(&policy(ns, "all", &[SECRET.all()], &["member1"]))?;
        world.hub.create(&secret)?;
        let cause = "denied by admission webhook guard.example.io";
        let binding_status = || Ok(world.hub.field(BINDING, ns, "db-secret", "/status")?.to_string());
        until("the cause in the binding", || binding_status().map(|status: String| status.contains(cause)))?;
        until("the cause in an Event", || Ok(world.hub.events(ns, "db", "SyncFailed")?.concat().contains(cause)))?;

        let shown = [
            ("the log", world.manager.log()?),
            ("the metrics", world.manager.metrics()?),
            ("an Event", Value::from(world.hub.list(EVENT, "")?).to_string()),
            ("the binding", binding_status()?),
            ("the Work's status", world.works_of(SECRET, ns, "db")?[0]["status"].to_string()),
        ];
        for (place, text) in shown {
            ensure!(!text.contains(VALUE) && !text.contains(&base64(VALUE)), "the value is in {place}");
        }
        Ok(())
    })
}

#[test]
fn an_outage_delays_deletions_says_so_and_is_caught_up_on() -> Result<()> {
    WORLD.exclusive(|world, ns| {
        let member = &world.members[0];
        let [deleted, preserved, late] = ["deleted", "preserved", "late"].map(|name| format!("{ns}-{name}"));
        world.manager.restart(&[
            "--cluster-status-update-frequency=500ms",
            "--cluster-failure-threshold=1s",
            "--cluster-success-threshold=1s",
        ])?;
        deliver(world, &deleted, &[empty_config_map(ns, "deleted")])?;
        deliver(world, &preserved, &[empty_config_map(ns, "preserved")])?;
        world.hub.patch(WORK, WORKS, &preserved, json!({"spec": {"preserveResourcesOnDeletion": true}}))?;

        member.freeze()?;
        until_eq("the outage seen", || world.cluster_condition("member1", "Ready"), "False")?;
        world.hub.create(&work(&late, &[empty_config_map(ns, "late")]))?;
        world.hub.delete(WORK, WORKS, &deleted)?;
        delete_work(world, &preserved)?;
        let waits_for = || Ok(work_condition(world, &deleted, "RemovalPending")?["reason"].clone());
        until_eq("the finalizer explained", waits_for, "ClusterNotReady")?;

        member.resume()?;
        until_eq("the member caught up", || names(world, CONFIG_MAP, ns), ["late", "preserved"])?;
        until_eq("the preserved object released", || member.field(CONFIG_MAP, ns, "preserved", MANAGED), Value::Null)
    })
}

#[test]
fn a_member_that_forbids_watching_one_kind_is_still_served() -> Result<()> {
    WORLD.exclusive(|world, ns| {
        let member = &world.members[1];
        let rules = json!([
            {"apiGroups": [""], "resources": ["*"], "verbs": ["*"]},
            {"apiGroups": ["apps"], "resources": ["deployments"], "verbs": ["get", "create", "update", "delete"]},
        ]);
        let set_token = |token: &str| {
            world.hub.patch(SECRET, "karmada-cluster", "member2", json!({"data": {"token": base64(token)}})).map(drop)
        };
        let works = "karmada-es-member2";
        world.hub.create(&work(ns, &[deployment(ns, "web", 2)]).with(json!({"metadata": {"namespace": works}})))?;
        until("delivery", || member.has(DEPLOYMENT, ns, "web"))?;

        set_token(&member.account_token(ns, rules)?)?;
        until("the refusal", || Ok(world.manager.log()?.contains("cannot list resource")))?;
        member.report_ready(DEPLOYMENT, ns, "web")?;
        let health =
            until_eq("status", || world.hub.field(WORK, works, ns, "/status/manifestStatuses/0/health"), "Healthy");
        set_token("manager").and(health)
    })
}

#[test]
fn a_restart_during_an_outage_takes_back_no_success() -> Result<()> {
    WORLD.exclusive(|world, ns| {
        deliver(world, ns, &[empty_config_map(ns, "settings")])?;
        let status = || world.hub.field(WORK, WORKS, ns, "/status");
        let before = status()?;

        world.manager.kill()?;
        world.members[0].stop()?;
        world.manager.restart(&[])?;

        let failed = || world.manager.metric("work_sync_workload_duration_seconds_count", &[("result", "error")]);
        until("a failed check", || Ok(failed()? > Some(0.0)))?;
        flotilla_e2e::stays_after(
            || until("a further failed check", || Ok(failed()? > Some(1.0))),
            "the status",
            status,
            before,
        )
    })
}

#[test]
fn a_status_too_large_for_its_work_is_reported_as_unknown() -> Result<()> {
    const BULKY: Kind = Kind::new("bulky.example.io/v1", "Report");
    WORLD.test(|world, ns| {
        let member = &world.members[0];
        member.install(&custom_kind(BULKY, true))?;
        deliver(world, ns, &["a", "b"].map(|name| object(BULKY, ns, name)))?;

        for name in ["a", "b"] {
            member.patch_status(BULKY, ns, name, json!({"log": "x".repeat(900_000)}))?;
        }

        let health = || world.hub.field(WORK, WORKS, ns, "/status/manifestStatuses/1/health");
        until_eq("the health", health, "Unknown")?;
        until("an Event", || Ok(world.hub.events(WORKS, ns, "ReflectStatusFailed")?.concat().contains("too large")))?;
        member.delete(BULKY, ns, "a")?;
        until_eq("the health once it fits", health, "Healthy")?;
        delete_work(world, ns)
    })
}
