//! What each mode installs, and which values are refused.

use anyhow::{Context, ensure};
use flotilla_e2e::{
    Result,
    kinds::{CRD, DEPLOYMENT, NAMESPACE, SECRET, WORK},
    objects::{With, base64, custom_kind, object},
    output,
};
use serde_json::{Value, json};

use crate::{
    CLUSTERS,
    helm::{Release, render},
    pod::{Pod, items},
};

#[test]
fn karmadas_crds_are_left_alone() -> Result<()> {
    CLUSTERS.test(|clusters, _| {
        // The host gets flotilla's CRDs from another test, whose manager brings all but reserved namespaces here.
        let (karmada, ns) = (&clusters.member, "karmada-system");
        karmada.install(&custom_kind(WORK, true))?;
        for namespace in [ns, "karmada-cluster"] {
            karmada.create(&object(NAMESPACE, "", namespace))?;
        }
        let specs = || anyhow::Ok(karmada.list(CRD, "")?.iter().map(|crd| crd["spec"].clone()).collect::<Vec<_>>());
        let before = specs()?;

        let mut release = Release::new(karmada, ns, "flotilla", json!({}));
        let refusal = release.install().err().context("a standalone install took Karmada's CRDs")?;
        ensure!(refusal.to_string().contains("works.work.karmada.io"), "{refusal}");
        release.values["mode"] = json!("beside");
        ensure!(release.install()?.contains("--controllers=*,-bindingStatus\n"));
        ensure!(release.upgrade(json!({"controllers": {"clusterStatus": true}}))?.contains("members that join later"));
        release.upgrade(json!({"mode": "replace"}))?;
        release.uninstall()?;
        assert_eq!(specs()?, before);
        Ok(())
    })
}

#[test]
fn the_binary_takes_the_arguments_of_an_agent_and_of_a_manager_with_a_broker() -> Result<()> {
    CLUSTERS.test(|clusters, ns| {
        let data = json!({"config.yaml": base64("brokerHost: 127.0.0.1:1883"), "kubeconfig": base64("kind: Config")});
        clusters.host.create(&object(SECRET, ns, "files").with(json!({"data": data})))?;
        let agent = json!({"mode": "agent", "agent": {"clusterName": "shop1"}});
        let manager = json!({"mode": "replace", "hub": {"kubeconfigSecret": {"name": "files"}}});
        for (container, mut values) in [("agent", agent), ("manager", manager)] {
            values["mqtt"] = json!({"secretName": "files"});
            let release = Release::new(&clusters.host, ns, &format!("flotilla-{container}"), values);
            release.install()?;
            let mut command = Pod::of(&release, DEPLOYMENT, "")?.command(container)?;
            let config = command.get_args().find_map(|arg| arg.to_str()?.strip_prefix("--mqtt-config="));
            ensure!(std::fs::read_to_string(config.context("no --mqtt-config")?)?.starts_with("brokerHost"));
            // All that comes before it is parsed first.
            output(command.arg("--help"), "")?;
        }
        Ok(())
    })
}

#[test]
fn a_release_holds_only_what_belongs_in_its_cluster() -> Result<()> {
    let kinds = |settings| {
        let mut kinds: Vec<_> =
            render(settings)?.iter().filter_map(|it| it["kind"].as_str().map(String::from)).collect();
        kinds.sort();
        kinds.dedup();
        anyhow::Ok(kinds.join(" "))
    };
    assert_eq!(kinds("hub.kubeconfigSecret.name=hub")?, "Deployment PodDisruptionBudget Service ServiceAccount");
    assert_eq!(kinds("mode=replace,dryRun=true,hub.kubeconfigSecret.name=hub")?, "Job ServiceAccount");
    assert_eq!(
        kinds("mode=replace,manager.enabled=false")?,
        "ClusterRole ClusterRoleBinding Role RoleBinding ServiceAccount"
    );
    assert_eq!(
        kinds("mode=agent,agent.clusterName=shop1,mqtt.secretName=broker")?,
        "ClusterRoleBinding Deployment Service ServiceAccount"
    );
    Ok(())
}

#[test]
fn a_request_that_does_not_fit_the_default_memory_limit_takes_it_off() -> Result<()> {
    for (settings, limit) in [
        ("resources.requests.memory=1.5Gi", json!("2Gi")),
        ("resources.requests.memory=3G", Value::Null),
        ("resources.requests=null", Value::Null),
        ("resources.requests.memory=3Gi,resources.limits.memory=4Gi", json!("4Gi")),
    ] {
        let deployment =
            render(settings)?.into_iter().find(|it| it["kind"] == "Deployment").context("no Deployment")?;
        let resources = &deployment["spec"]["template"]["spec"]["containers"][0]["resources"];
        assert_eq!(resources["limits"]["memory"], limit, "{settings}");
    }
    Ok(())
}

#[test]
fn each_mode_has_its_controllers_and_its_lease() -> Result<()> {
    let has = |settings, wanted: [&str; 2]| {
        let deployment = render(settings)?.into_iter().find(|it| it["kind"] == "Deployment").unwrap_or(Value::Null);
        let args = &deployment["spec"]["template"]["spec"]["containers"][0]["args"];
        ensure!(wanted.iter().all(|arg| items(args).any(|given| given == arg)), "{settings}: {args}");
        Ok(())
    };
    has("mode=beside", ["--controllers=bindingStatus", "--leader-elect-resource-name=flotilla"])?;
    has(
        "mode=replace,controllers.namespace=false,mqtt.secretName=broker",
        [
            "--controllers=binding,bindingStatus,cluster,clusterStatus,dependencies,detector,edgeSource,execution,\
             gracefulEviction,workStatus,workloadRebalancer",
            "--leader-elect-resource-name=karmada-controller-manager",
        ],
    )
}

#[test]
fn values_that_cannot_work_are_refused_with_the_reason() {
    for (settings, reason) in [
        ("image.repository=", "no image is published"),
        ("mode=besides", "/mode"),
        ("controllers.clusterstatus=true", "clusterstatus"),
        ("mode=beside,controllers.detector=true", "cannot switch off its detector"),
        ("mode=beside,controllers.bindingStatus=false", "all controllers are switched off"),
        ("mode=beside,lease.name=karmada-controller-manager", "any other in mode=beside"),
        ("mode=replace,lease.name=other", "must be karmada-controller-manager"),
        ("mode=replace,hub.create=true", "needs mode=standalone"),
        ("hub.create=true,hub.kubeconfigSecret.name=hub", "cannot go with"),
        ("manager.enabled=false,hub.kubeconfigSecret.name=hub", "on the hub itself"),
        ("controllers.edgeSource=true", "needs mqtt.secretName"),
        ("mode=agent", "needs agent.clusterName"),
    ] {
        let error = render(settings).err().map(|error| error.to_string()).unwrap_or_default();
        let said = error.split_once("Error:").map_or("", |(_, said)| said);
        assert!(said.contains(reason), "{settings}: {error}");
    }
}
