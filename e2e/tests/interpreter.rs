//! The interpreter against one real API server: what it, kubectl and Helm make of the statuses that we sum.

use std::{fs, process::Command};

use anyhow::ensure;
use flotilla_e2e::{
    ApiServer, Kind, Manager, Result, Shared, flotilla,
    kinds::{CUSTOMIZATION, DAEMON_SET, DEPLOYMENT, JOB, POD, SERVICE, STATEFUL_SET},
    objects::{self, With},
    output, pages, until,
};
use serde_json::{Value, json};

static SERVER: Shared<ApiServer> = Shared::new(ApiServer::lone);

const EARLY: &str = "2026-01-01T01:00:00Z";
const LATE: &str = "2026-01-01T02:00:00Z";

/// Sums two members' statuses into the stored object. The server must accept the sum and keep it as it is, or the
/// manager would write it again and again.
fn report(server: &ApiServer, object: &Value, statuses: [&Value; 2]) -> Result<Value> {
    let (kind, metadata) = (Kind::of(object)?, &object["metadata"]);
    let [namespace, name] = ["namespace", "name"].map(|field| metadata[field].as_str().unwrap_or_default());
    let item = |(status, cluster): (&Value, &str)| {
        let health = if status["availableReplicas"] == 2 { "Healthy" } else { "Unhealthy" };
        json!({"clusterName": cluster, "applied": true, "health": health, "status": status})
    };
    let items: Value = statuses.into_iter().zip(["a", "b"]).map(item).collect();
    let items = server.site().write(&format!("{namespace}-{name}-items.json"), items.to_string())?;
    let sum = |template: &Value| -> Result<Value> {
        let arguments = ["interpret", "aggregate", "-f", "-", "-o", "json", "--status"];
        Ok(serde_json::from_str(&output(flotilla()?.args(arguments).arg(&items), &template.to_string())?)?)
    };

    let mut template = server.get(kind, namespace, name)?;
    template["status"] = sum(&template)?;
    let stored = server.call("PUT", &(server.path(kind, namespace, name)? + "/status"), Some(&template))?;
    let again = sum(&stored)?;
    ensure!(again == stored["status"], "the server stored {} but the sum is {again}", stored["status"]);
    Ok(stored)
}

/// A member that has observed the first generation, and has all of its `count` pods updated and ready.
fn pods(count: u32) -> Value {
    json!({
        "generation": 1, "observedGeneration": 1, "resourceTemplateGeneration": 1,
        "replicas": count, "updatedReplicas": count, "readyReplicas": count, "availableReplicas": count,
        "desiredNumberScheduled": 2, "updatedNumberScheduled": count, "numberAvailable": count, "numberReady": count,
    })
}

fn workload(kind: Kind, ns: &str, replicas: u32) -> Value {
    objects::deployment(ns, "web", replicas).with(kind.all())
}

fn never_restarting() -> Value {
    objects::pod_template("run").with_spec(json!({"restartPolicy": "Never"}))
}

#[test]
fn kubectl_waits_for_a_member_that_has_observed_but_has_no_pod_yet() -> Result<()> {
    SERVER.test(|server, ns| {
        for (kind, name) in [(DEPLOYMENT, "deployment/web"), (STATEFUL_SET, "sts/web"), (DAEMON_SET, "ds/web")] {
            let template = server.create(&workload(kind, ns, 2))?;
            for (slower, waits) in [(0, true), (2, false)] {
                report(server, &template, [&pods(2), &pods(slower)])?;
                let outcome = server.kubectl(&["rollout", "status", name, "--watch=false", "-n", ns])?;
                ensure!(outcome.starts_with("Waiting") == waits, "{name} with {slower} pods: {outcome}");
            }
        }
        server.kubectl(&["wait", "--for=condition=Available", "deployment/web", "-n", ns]).map(drop)
    })
}

#[test]
fn helm_waits_until_divided_replicas_are_all_ready() -> Result<()> {
    SERVER.test(|server, ns| {
        let (chart, templates) =
            (server.site().dir().join(ns), [DEPLOYMENT, STATEFUL_SET].map(|kind| workload(kind, ns, 4)));
        fs::create_dir_all(chart.join("templates"))?;
        fs::write(chart.join("Chart.yaml"), "{apiVersion: v2, name: web, version: 1.0.0}")?;
        fs::write(chart.join("templates/web.yaml"), format!("{:#}\n---\n{:#}", templates[0], templates[1]))?;
        let mut helm = Command::new("helm");
        helm.args(["install", "web", "--wait", "-n", ns])
            .arg(&chart)
            .arg("--kubeconfig")
            .arg(server.kubeconfig("admin")?);
        let helm = server.site().spawn("helm", helm)?;
        until("the release", || Ok(server.has(DEPLOYMENT, ns, "web")? && server.has(STATEFUL_SET, ns, "web")?))?;

        for slower in [1, 2] {
            helm.ensure_running()?;
            templates.iter().try_for_each(|template| report(server, template, [&pods(2), &pods(slower)]).map(drop))?;
        }
        ensure!(helm.wait()?.success(), "{}", helm.log()?);
        Ok(())
    })
}

#[test]
fn a_job_ends_whatever_its_members_report_on_the_way() -> Result<()> {
    SERVER.test(|server, ns| {
        let holds = |condition: &str| json!([{"type": condition, "status": "True"}]);
        let (silent, suspended) = (Value::Null, json!({"conditions": holds("Suspended")}));
        let running = json!({"startTime": LATE, "active": 1, "succeeded": 2, "failed": 1});
        let failed = json!({"startTime": EARLY, "failed": 1, "conditions": holds("Failed")});
        let complete =
            json!({"startTime": EARLY, "completionTime": EARLY, "succeeded": 1, "conditions": holds("Complete")});
        for (name, history, ending) in [
            ("beside-running", vec![[&failed, &running]], "Failed"),
            ("beside-silent", vec![[&silent, &failed]], "Failed"),
            ("after-success", vec![[&complete, &running], [&complete, &failed]], "Failed"),
            ("moved", vec![[&running, &running], [&silent, &running], [&complete, &complete]], "Complete"),
            ("resumed", vec![[&running, &running], [&suspended, &suspended], [&complete, &complete]], "Complete"),
        ] {
            let mut job =
                server.create(&objects::object(JOB, ns, name).with_spec(json!({"template": never_restarting()})))?;
            for statuses in history {
                job = report(server, &job, statuses)?;
            }
            ensure!(objects::condition(&job, ending)["status"] == "True", "{name}: {}", job["status"]);
        }
        Ok(())
    })
}

#[test]
fn a_pod_may_end_in_one_member_and_run_on_in_another() -> Result<()> {
    SERVER.test(|server, ns| {
        let container = |state: Value| json!([{"name": "app", "ready": state["running"].is_object(), "state": state}]);
        let running = json!({
            "phase": "Running", "conditions": [{"type": "Ready", "status": "True"}],
            "containerStatuses": container(json!({"running": {"startedAt": EARLY}})),
        });
        let end = json!({"terminated": {"exitCode": 0, "startedAt": EARLY, "finishedAt": LATE}});
        let ended = json!({"phase": "Succeeded", "containerStatuses": container(end)});
        let mut pod = server.create(&objects::object(POD, ns, "run").with(never_restarting()))?;
        for statuses in [[&running, &running], [&ended, &running], [&running, &ended], [&ended, &ended]] {
            pod = report(server, &pod, statuses)?;
        }
        ensure!(pod["status"]["phase"] == "Succeeded", "{}", pod["status"]);
        Ok(())
    })
}

#[test]
fn every_other_kind_is_stored_as_it_was_summed() -> Result<()> {
    SERVER.test(|server, ns| {
        let address =
            json!({"loadBalancer": {"ingress": [{"ip": "192.0.2.1", "ports": [{"port": 80, "protocol": "TCP"}]}]}});
        let (size, modes, bound) = (json!({"storage": "1Gi"}), ["ReadWriteOnce"], json!({"phase": "Bound"}));
        let target = json!({"apiVersion": "apps/v1", "kind": "Deployment", "name": "web"});
        for (kind, spec, status) in [
            (Kind::new("apps/v1", "ReplicaSet"), objects::deployment(ns, "web", 2)["spec"].clone(), pods(2)),
            (SERVICE, json!({"type": "LoadBalancer", "ports": [{"port": 80}]}), address.clone()),
            (
                Kind::new("networking.k8s.io/v1", "Ingress"),
                json!({"defaultBackend": {"service": {"name": "web", "port": {"number": 80}}}}),
                address,
            ),
            (
                Kind::new("batch/v1", "CronJob"),
                json!({"schedule": "@daily", "jobTemplate": {"spec": {"template": never_restarting()}}}),
                json!({"active": [{"name": "run"}], "lastScheduleTime": EARLY}),
            ),
            (
                Kind::new("v1", "PersistentVolumeClaim"),
                json!({"accessModes": modes, "resources": {"requests": size}}),
                bound.clone(),
            ),
            (
                Kind::new("v1", "PersistentVolume"),
                json!({"accessModes": modes, "capacity": size, "hostPath": {"path": "/data"}}),
                bound,
            ),
            (
                Kind::new("policy/v1", "PodDisruptionBudget"),
                json!({"minAvailable": 1}),
                json!({"currentHealthy": 1, "disruptedPods": {"web": EARLY}}),
            ),
            (
                Kind::new("autoscaling/v2", "HorizontalPodAutoscaler"),
                json!({"scaleTargetRef": target, "maxReplicas": 9}),
                json!({"currentReplicas": 1, "desiredReplicas": 2}),
            ),
        ] {
            let namespace = if kind.all()["kind"] == "PersistentVolume" { "" } else { ns };
            let template = server.create(&objects::object(kind, namespace, "other").with_spec(spec))?;
            for second in [&Value::Null, &status] {
                report(server, &template, [&status, second])?;
            }
        }
        Ok(())
    })
}

#[test]
fn the_guides_example_works() -> Result<()> {
    let example = Value::from(pages::examples("docs/interpreters.md")?).to_string();
    let interpret = |operation| output(flotilla()?.args(["interpret", operation, "-f", "-"]), &example);
    interpret("check")?;
    let (printed, page) = (interpret("replicas")?, include_str!("../../docs/interpreters.md"));
    ensure!(page.contains(&format!("-f crawler.yaml\n{printed}```")), "the guide does not show:\n{printed}");
    Ok(())
}

#[test]
fn a_script_that_does_not_compile_is_reported_on_its_customization() -> Result<()> {
    SERVER.exclusive(|server, _| {
        server.install_flotilla_crds()?;
        let manager = Manager::new(server, "manager", &["--controllers=detector", "--leader-elect=false"])?;
        manager.restart(&[])?;
        let target = json!({"apiVersion": "example.io/v1", "kind": "Widget"});
        let spec = json!({"target": target, "customizations": {"retention": {"luaScript": "\nend"}}});
        server.create(&objects::object(CUSTOMIZATION, "", "broken").with_spec(spec))?;
        until("the Event", || {
            let messages = server.events("", "broken", "InvalidInterpreter")?;
            Ok(messages.iter().any(|message| message.starts_with("customization broken, line 2: Retain")))
        })?;
        manager.kill()
    })
}
