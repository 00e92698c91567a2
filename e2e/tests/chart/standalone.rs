//! A release in the cluster that is the hub, from install to uninstall.

use std::{fs, process::Command};

use anyhow::ensure;
use flotilla_e2e::{
    Client, Kind, Process, Refusal, Result, free_port,
    kinds::{CLUSTER, CLUSTER_ROLE, CONFIG_MAP, CRD, DEPLOYMENT, JOB, NAMESPACE, POLICY, SECRET},
    objects::{self, With, object},
    output,
    rollouts::REVISIONS,
    until, until_eq,
};
use serde_json::{Value, json};

use crate::{CLUSTERS, Clusters, helm::Release, job, monitoring, pod::Pod, rollout};

const CONTROLLERS: [&str; 15] = [
    "binding",
    "bindingStatus",
    "cluster",
    "clusterStatus",
    "cronFederatedHorizontalPodAutoscaler",
    "dependencies",
    "detector",
    "execution",
    "federatedHorizontalPodAutoscaler",
    "gracefulEviction",
    "hpaScaleTargetMarker",
    "namespace",
    "rollout",
    "scheduler",
    "workStatus",
];
const CLUSTERS_CRD: &str = "clusters.cluster.karmada.io";

#[test]
fn a_release_does_the_main_job_with_its_own_rights_and_leaves_its_crds_behind() -> Result<()> {
    CLUSTERS.test(|clusters, ns| {
        let Clusters { host, member } = clusters;
        monitoring::install_crds(host)?;
        // Another project's definition of this kind stays as it is.
        host.install(&objects::custom_kind(Kind::new("multicluster.x-k8s.io/v1alpha1", "ServiceExport"), false))?;
        let mut release = Release::new(host, ns, "flotilla", values()?);
        install_an_older_chart_and_upgrade(&mut release)?;
        assert!(host.field(CRD, "", "serviceexports.multicluster.x-k8s.io", "/spec/names/shortNames")?.is_null());
        let _collector = host.start_collector()?;

        let (pod, manager) = start_manager(&release)?;
        job::join(host, member)?;
        job::run(host, member, "one-process")?;
        a_role_is_propagated(clusters)?;
        monitoring::check(&release, &pod, member)?;
        pod.ensure_never_forbidden()?;
        drop(manager);

        a_dry_run_needs_and_has_only_the_rights_to_read(&mut release)?;
        release.uninstall()?;
        ensure!(!host.has(CLUSTER_ROLE, "", &format!("{ns}:flotilla"))?, "the rights outlived the release");
        for (kind, namespace, name) in [
            (CRD, "", CLUSTERS_CRD),
            (CLUSTER, "", "member1"),
            (NAMESPACE, "", "karmada-cluster"),
            (NAMESPACE, "", REVISIONS),
        ] {
            let kept = host.get(kind, namespace, name)?;
            ensure!(kept["metadata"]["deletionTimestamp"].is_null(), "uninstalling deleted {name}");
        }
        each_controller_needs_only_its_own_rights(clusters, ns)
    })
}

/// Templates are narrowed, because the right to any kind would hide a right that a controller lacks.
fn values() -> Result<Value> {
    let templates = json!([
        {"apiGroups": ["apps"], "resources": ["deployments"]},
        {"apiGroups": [""], "resources": ["configmaps"]},
        {"apiGroups": ["rbac.authorization.k8s.io"], "resources": ["roles"]},
    ]);
    let on = json!({"enabled": true});
    Ok(json!({
        "rbac": {"templates": templates},
        "featureGates": {"Failover": true, "PropagateDeps": true},
        "rolloutPrometheus": {"main": format!("http://127.0.0.1:{}", free_port()?)},
        "extraArgs": ["--enable-no-execute-taint-eviction"],
        "ports": {"metrics": free_port()?, "probes": free_port()?},
        "monitoring": {"serviceMonitor": on, "prometheusRule": on, "dashboard": on},
    }))
}

fn install_an_older_chart_and_upgrade(release: &mut Release) -> Result<()> {
    let (host, current) = (release.server, release.chart.clone());
    release.chart = host.site().dir().join("older-chart");
    output(Command::new("cp").arg("-R").arg(&current).arg(&release.chart), "")?;
    let crds = release.chart.join("files/crds.yaml");
    fs::write(&crds, fs::read_to_string(&crds)?.replace("- karmada-io\n", "- older\n"))?;
    let category = || host.field(CRD, "", CLUSTERS_CRD, "/spec/names/categories/0");

    release.install()?;
    assert_eq!(category()?, "older");
    release.chart = current;
    release.upgrade(json!({}))?;
    assert_eq!(category()?, "karmada-io");
    Ok(())
}

fn start_manager<'a>(release: &Release<'a>) -> Result<(Pod<'a>, Process)> {
    let pod = Pod::of(release, DEPLOYMENT, "")?;
    let process = release.server.site().spawn(&release.name, pod.command("manager")?)?;
    pod.wait_probes("manager")?;
    Ok((pod, process))
}

/// The manager labels a Role that grants what it may not do itself.
fn a_role_is_propagated(Clusters { host, member }: &Clusters) -> Result<()> {
    let (ns, role) = ("one-process", Kind::new("rbac.authorization.k8s.io/v1", "Role"));
    let rules = json!([{"apiGroups": [""], "resources": ["pods"], "verbs": ["delete"]}]);
    host.create(&object(role, ns, "operator").with(json!({"rules": rules})))?;
    host.create(&objects::policy(ns, "roles", &[role.all()], &[member.name()]))?;
    until("the Role", || member.has(role, ns, "operator"))
}

fn a_dry_run_needs_and_has_only_the_rights_to_read(release: &mut Release) -> Result<()> {
    let (host, ns) = (release.server, "one-process");
    let notes = release.upgrade(json!({"dryRun": true}))?;
    ensure!(notes.contains("logs -f job/flotilla-dry-run-3"), "{notes}");
    ensure!(!host.has(DEPLOYMENT, release.namespace, "flotilla")?, "a manager runs beside the dry run");
    let pod = Pod::of(release, JOB, "-dry-run-3")?;
    let account = Client::new(host.url(), host.site().pki(), &pod.token()?)?;
    let write = || account.patch(POLICY, ns, "roles", json!({})).err()?.downcast_ref::<Refusal>().map(|no| no.code);
    until_eq("the right to write to go", || Ok(write()), Some(403))?;

    host.create(&objects::policy(ns, "settings", &[CONFIG_MAP.all()], &["member1"]))?;
    let report = output(&mut pod.command("manager")?, "")?;
    let is_foreseen = |line: &str| ["create ", "ConfigMap", "on member1"].iter().all(|part| line.contains(part));
    ensure!(report.lines().any(is_foreseen), "{report}");
    Ok(())
}

/// One release, ServiceAccount and process for each controller.
fn each_controller_needs_only_its_own_rights(Clusters { host, member }: &Clusters, ns: &str) -> Result<()> {
    let mut managers = Vec::new();
    for controller in CONTROLLERS {
        let name = format!("flotilla-{}", controller.to_lowercase());
        let mut values = values()?;
        values["controllers"] = CONTROLLERS.into_iter().map(|other| (other, other == controller)).collect();
        // Every other release would get the members' Secrets through these two.
        for collector in ["serviceExport", "endpointsliceCollect"] {
            values["controllers"][collector] = false.into();
        }
        values["lease"] = json!({"name": name});
        values["crds"] = json!({"install": false});
        let release = Release::new(host, ns, &name, values);
        release.install()?;
        let (pod, process) = start_manager(&release)?;

        let account = Client::new(host.url(), host.site().pki(), &pod.token()?)?;
        let connects_to_members =
            ["clusterStatus", "execution", "federatedHorizontalPodAutoscaler", "workStatus"].contains(&controller);
        assert_eq!(account.get(SECRET, "karmada-cluster", "member1").is_ok(), connects_to_members, "{controller}");
        let code = |answer: Result<Value>| answer.err()?.downcast_ref::<Refusal>().map(|no| no.code);
        let reads_revisions = ["binding", "dependencies", "detector", "rollout"].contains(&controller);
        assert_eq!(code(account.get(SECRET, REVISIONS, "any")), (!reads_revisions).then_some(403), "{controller}");
        let write = account.patch(SECRET, REVISIONS, "any", json!({}));
        assert_eq!(code(write), Some(if controller == "rollout" { 404 } else { 403 }), "{controller}");
        managers.push((pod, process));
    }
    job::run(host, member, "many-processes")?;
    rollout::mend_and_delete(host, member)?;
    host.delete(CLUSTER, "", member.name())?;
    until_eq("the member to be unjoined", || host.has(CLUSTER, "", member.name()), false)?;
    managers.iter().try_for_each(|(pod, _)| pod.ensure_never_forbidden())
}
