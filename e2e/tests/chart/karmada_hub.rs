//! What the chart does to a hub that has Karmada's CRDs.

use std::{fs, process::Command};

use anyhow::{Context, ensure};
use flotilla_e2e::{
    ApiServer, Result, flotilla,
    kinds::{CRD, DEPLOYMENT, NAMESPACE, SECRET, SERVICE_ACCOUNT, WORK},
    objects::{With, base64, custom_kind, object},
    output, pages,
    rollouts::REVISIONS,
    until,
};
use serde_json::{Value, json};

use crate::{
    CLUSTERS,
    helm::Release,
    pod::{Pod, text},
};

const SYSTEM: &str = "karmada-system";
const OURS: [&str; 2] = ["clusterstagedrollouts.flotilla.io", "stagedrollouts.flotilla.io"];

#[test]
fn karmadas_crds_are_left_alone_and_only_those_of_rollouts_are_added() -> Result<()> {
    CLUSTERS.test(|clusters, ns| {
        // The host gets flotilla's CRDs from another test, whose manager brings all but reserved namespaces here.
        let karmada = &clusters.member;
        karmada.install(&custom_kind(WORK, true))?;
        for namespace in [SYSTEM, "karmada-cluster"] {
            karmada.create(&object(NAMESPACE, "", namespace))?;
        }
        let before = crds(karmada)?;
        let added = || {
            let (kept, added): (Vec<_>, Vec<_>) = crds(karmada)?.into_iter().partition(|crd| before.contains(crd));
            assert_eq!(kept, before);
            anyhow::Ok(Vec::from_iter(added.into_iter().map(|(name, _)| name)))
        };

        start_elsewhere(&clusters.host, ns, "borrowed", karmada, "admin")?;
        assert_eq!(added()?, OURS);
        OURS.iter().try_for_each(|name| karmada.delete(CRD, "", name))?;
        until("the CRDs to go", || Ok(added()?.is_empty()))?;

        let mut release = Release::new(karmada, SYSTEM, "flotilla", json!({}));
        let refusal = release.install().err().context("a standalone install took Karmada's CRDs")?;
        ensure!(refusal.to_string().contains("works.work.karmada.io"), "{refusal}");
        release.values["mode"] = json!("beside");
        ensure!(release.install()?.contains("--controllers=*,-bindingStatus\n"));
        ensure!(release.upgrade(json!({"controllers": {"clusterStatus": true}}))?.contains("members that join later"));
        ensure!(added()?.is_empty());
        release.upgrade(json!({"mode": "replace"}))?;
        assert_eq!(added()?, OURS);

        let narrow = json!({"templates": [{"apiGroups": ["apps"], "resources": ["deployments"]}]});
        release.upgrade(json!({"manager": {"enabled": false}, "rbac": narrow}))?;
        let path = format!("{}/token", karmada.path(SERVICE_ACCOUNT, SYSTEM, "flotilla")?);
        let granted = karmada.call("POST", &path, Some(&json!({"spec": {}})))?;
        start_elsewhere(&clusters.host, ns, "account", karmada, text(&granted["status"]["token"])?)?;
        upgrade_changes_the_crds(&mut release)?;

        release.uninstall()?;
        assert_eq!(added()?, OURS);
        let namespace = karmada.field(NAMESPACE, "", REVISIONS, "/metadata")?;
        assert_eq!(namespace["labels"]["namespace.karmada.io/skip-auto-propagation"], "true");
        ensure!(namespace["deletionTimestamp"].is_null(), "uninstalling deleted the revisions");
        Ok(())
    })
}

#[test]
fn the_binary_prints_the_same_crds_for_a_hub_without_the_chart() -> Result<()> {
    let print = |group| output(flotilla()?.args(["crds", "--group", group]), "");
    let printed = pages::documents(&print("flotilla.io")?)?;
    let mut names = printed.iter().map(|crd| text(&crd["metadata"]["name"])).collect::<Result<Vec<_>>>()?;
    names.sort_unstable();
    assert_eq!(names, OURS);
    ensure!(print("flotila.io").is_err_and(|error| error.to_string().contains("no CRD in the group")));
    Ok(())
}

fn crds(server: &ApiServer) -> Result<Vec<(String, Value)>> {
    let entry = |crd: &Value| Ok((text(&crd["metadata"]["name"])?.to_owned(), crd["spec"].clone()));
    server.list(CRD, "")?.iter().map(entry).collect()
}

/// Installs a release on `host` that reaches `hub` with `token`, and runs its init container as two replicas would.
fn start_elsewhere(host: &ApiServer, ns: &str, name: &str, hub: &ApiServer, token: &str) -> Result<()> {
    let data = json!({"karmada.config": base64(fs::read(hub.kubeconfig(token)?)?)});
    host.create(&object(SECRET, ns, name).with(json!({"data": data})))?;
    let values = json!({"mode": "replace", "hub": {"kubeconfigSecret": {"name": name, "key": "karmada.config"}}});
    let release = Release::new(host, ns, &format!("flotilla-{name}"), values);
    release.install()?;
    let pod = Pod::of(&release, DEPLOYMENT, "")?;
    (0..2).try_for_each(|_| output(&mut pod.command("hub-objects")?, "").map(drop))
}

/// Helm would refuse this if the init container had become an owner of the CRDs' fields.
fn upgrade_changes_the_crds(release: &mut Release) -> Result<()> {
    let newer = release.server.site().dir().join("newer-chart");
    output(Command::new("cp").arg("-R").arg(&release.chart).arg(&newer), "")?;
    let file = newer.join("files/crds.yaml");
    fs::write(&file, fs::read_to_string(&file)?.replace("name: Phase", "name: Newer"))?;
    release.chart = newer;
    release.upgrade(json!({}))?;
    assert_eq!(release.server.field(CRD, "", OURS[0], "/spec/versions/0/additionalPrinterColumns/0/name")?, "Newer");
    Ok(())
}
