//! The hub that the chart brings.

use std::fs;

use anyhow::{Context, ensure};
use flotilla_e2e::{
    ApiServer, Client, Kind, Result,
    jobs::job,
    kinds::{CLUSTER_ROLE, DEPLOYMENT, JOB, SECRET, SERVICE},
    objects::{With, base64, config_map, object, policy},
    output, until, until_eq,
};
use serde_json::json;

use crate::{
    CLUSTERS, Clusters,
    helm::Release,
    hub_pods::{self, HubPod, start_manager, users_client},
    job,
    pod::claim_dir,
};

#[test]
fn the_charts_hub_starts_from_its_rendered_arguments() -> Result<()> {
    CLUSTERS.test(|Clusters { host, member }, ns| {
        let hub = json!({"encryption": true, "etcd": {"extraArgs": ["--unsafe-no-fsync"]}});
        let mut release = Release::new(host, ns, "flotilla", hub_pods::values(ns)?.with(json!({"hub": hub})));
        release.install()?;
        let (user, pods) = (users_client(&release)?, HubPod::start_all(&release)?);
        ensure!(pods[0].pod.is_selected_by(&host.field(SERVICE, ns, "flotilla-hub", "/spec/selector")?));

        let (manager, _manager) = start_manager(&release)?;
        // Each replica does this at each start.
        output(&mut manager.command("hub-objects")?, "")?;
        // The collector would learn of the new kinds only within 30 s.
        pods[0].containers[2].1.restart()?;
        job::join(&user, member)?;
        job::run(&user, member, "own-hub")?;
        manager.ensure_never_forbidden()?;
        the_manager_has_its_own_priority_level(&user, ns)?;
        roles_are_aggregated_and_jobs_expire(&user, member)?;
        etcd_holds_no_secret_in_clear(&release, &user, member)?;

        let refusal =
            release.upgrade(json!({"hub": {"replicas": 3}})).err().context("the hub grew without its data")?;
        ensure!(refusal.to_string().contains("cannot change from 1 to 3"), "{refusal}");

        let claim = Kind::new("v1", "PersistentVolumeClaim");
        let mut template = object(claim, "own-hub", "data");
        template["spec"] = json!({"accessModes": ["ReadWriteOnce"], "resources": {"requests": {"storage": "1Gi"}}});
        ensure!(user.create(&template)?["metadata"]["finalizers"].is_null(), "nothing on a hub removes that finalizer");
        webhooks_are_templates_and_admission_holds(&user)
    })
}

fn webhooks_are_templates_and_admission_holds(hub: &Client) -> Result<()> {
    let metrics = hub.call("GET", "/metrics", None)?.to_string();
    let runs = |plugin: &str| metrics.contains(&format!("admission_duration_seconds_count{{name=\\\"{plugin}\\\""));
    ensure!(
        runs("ValidatingAdmissionPolicy") && !runs("ValidatingAdmissionWebhook") && !runs("MutatingAdmissionWebhook")
    );
    let nameless =
        policy("own-hub", "nameless", &[DEPLOYMENT.all()], &["a"]).with_spec(json!({"preemption": "Always"}));
    let refusal = hub.create(&nameless).err().map(|error| format!("{error:#}")).unwrap_or_default();
    ensure!(refusal.contains("every selector needs a name"), "{refusal}");
    Ok(())
}

fn the_manager_has_its_own_priority_level(hub: &Client, ns: &str) -> Result<()> {
    let metrics = hub.call("GET", "/metrics", None)?;
    let served = |schema: &str, level: &str| {
        let series = format!("dispatched_requests_total{{flow_schema={schema:?},priority_level={level:?}}}");
        metrics.as_str().is_some_and(|metrics| metrics.contains(&series))
    };
    let name = format!("{ns}.flotilla");
    ensure!(served(&name, &name) && served(&format!("{name}.lease"), "leader-election"));
    Ok(())
}

fn roles_are_aggregated_and_jobs_expire(hub: &Client, member: &ApiServer) -> Result<()> {
    let ns = "own-hub";
    until("the rules of the role edit", || {
        Ok(hub.field(CLUSTER_ROLE, "", "edit", "/rules")?.to_string().contains("deployments"))
    })?;
    hub.create(&policy(ns, "jobs", &[JOB.all()], &[member.name()]))?;
    hub.create(&job(ns, "task").with_spec(json!({"ttlSecondsAfterFinished": 0})))?;
    member.complete_job(ns, "task")?;
    until_eq("the Job to go", || Ok([hub.has(JOB, ns, "task")?, member.has(JOB, ns, "task")?]), [false; 2])
}

fn etcd_holds_no_secret_in_clear(release: &Release, hub: &Client, member: &ApiServer) -> Result<()> {
    let (ns, password, setting) = ("own-hub", "correct horse battery staple", "an ordinary setting");
    hub.create(&policy(ns, "secrets", &[SECRET.all()], &[member.name()]))?;
    hub.create(&object(SECRET, ns, "login").with(json!({"data": {"password": base64(password)}})))?;
    until_eq("the Secret", || member.field(SECRET, ns, "login", "/data/password"), base64(password))?;
    hub.create(&config_map(ns, "after", json!({"a": setting})))?;

    let database = claim_dir(release.server, release.namespace, "data-flotilla-hub-0").join("data/member/snap/db");
    let holds = |text: &str| Ok(String::from_utf8_lossy(&fs::read(&database)?).contains(text));
    until("the later write in etcd's file", || holds(setting))?;
    ensure!(!holds(password)? && !holds(&base64(password))?, "the Secret or its Work is in clear");
    Ok(())
}
