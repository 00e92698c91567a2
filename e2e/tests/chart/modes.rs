//! What each mode installs, and which values are refused.

use anyhow::{Context, ensure};
use flotilla_e2e::{
    Result,
    kinds::{DEPLOYMENT, SECRET},
    objects::{With, base64, object},
    output,
};
use serde_json::{Value, json};

use crate::{
    CLUSTERS,
    helm::{Release, render},
    pod::{Pod, items},
};

const NO_PORTS: [&str; 2] = ["--metrics-bind-address=0", "--health-probe-bind-address=0"];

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
fn a_pull_members_agent_gets_the_hubs_kubeconfig_and_its_own_account() -> Result<()> {
    CLUSTERS.test(|clusters, ns| {
        let data = json!({"karmada-kubeconfig": base64("kind: Config")});
        clusters.host.create(&object(SECRET, ns, "karmada-kubeconfig").with(json!({"data": data})))?;
        let values = json!({"mode": "agent", "agent": {"clusterName": "shop1", "pull": true}});
        let release = Release::new(&clusters.host, ns, "flotilla-pull", values);
        release.install()?;
        let pod = clusters.host.field(DEPLOYMENT, ns, "flotilla-pull", "/spec/template/spec")?;
        ensure!(pod["automountServiceAccountToken"] == true);
        for wanted in ["--controllers=*,certRotation", "--report-secrets=None"] {
            ensure!(items(&pod["containers"][0]["args"]).any(|given| given == wanted), "{pod}");
        }
        // It takes its arguments, and gets as far as that file.
        let error = output(Pod::of(&release, DEPLOYMENT, "")?.command("agent")?.args(NO_PORTS), "").err();
        ensure!(format!("{error:?}").contains("--karmada-kubeconfig: cannot use the kubeconfig"), "{error:?}");
        Ok(())
    })
}

#[test]
fn a_release_holds_only_what_belongs_in_its_cluster() -> Result<()> {
    let kinds = |settings: &str| {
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
        "ClusterRole ClusterRoleBinding CustomResourceDefinition FlowSchema Namespace PriorityLevelConfiguration Role RoleBinding ServiceAccount"
    );
    assert_eq!(
        kinds("mode=beside,manager.enabled=false")?,
        "ClusterRole ClusterRoleBinding FlowSchema PriorityLevelConfiguration Role RoleBinding ServiceAccount"
    );
    for (settings, has_crds) in [
        ("mode=replace", true),
        ("mode=replace,crds.install=false", false),
        ("mode=replace,controllers.rollout=false", false),
        ("mode=beside,controllers.rollout=true,controllers.binding=true", true),
    ] {
        assert_eq!(kinds(settings)?.contains("CustomResourceDefinition"), has_crds, "{settings}");
        let elsewhere = kinds(&format!("{settings},hub.kubeconfigSecret.name=hub"))?;
        assert_eq!(elsewhere.contains("ConfigMap"), has_crds, "{settings}");
    }
    assert_eq!(
        kinds("mode=agent,agent.clusterName=shop1,mqtt.secretName=broker")?,
        "ClusterRoleBinding Deployment Service ServiceAccount"
    );
    Ok(())
}

#[test]
fn the_manager_has_only_the_memory_limit_that_the_user_sets() -> Result<()> {
    for (settings, limit) in [("", Value::Null), ("resources.requests=null,resources.limits.memory=2Gi", json!("2Gi"))]
    {
        let deployment =
            render(settings)?.into_iter().find(|it| it["kind"] == "Deployment").context("no Deployment")?;
        let resources = &deployment["spec"]["template"]["spec"]["containers"][0]["resources"];
        assert_eq!(resources["limits"]["memory"], limit, "{settings}");
    }
    Ok(())
}

#[test]
fn etcds_quota_fits_its_volume() -> Result<()> {
    for (size, quota) in [("8Gi", 2_u64 << 30), ("1.5G", 375_000_000), ("1Ti", 8 << 30)] {
        let objects = Value::from(render(&format!("hub.create=true,hub.storage.size={size}"))?).to_string();
        ensure!(objects.contains(&format!("\"--quota-backend-bytes={quota}\"")), "{size}");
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
    has("clusterFailoverAfter=5m", ["manager", "--cluster-failover-after=5m"])?;
    has(
        "rolloutPrometheus.main=http://main:9090,rolloutPrometheus.eu=https://eu/prometheus",
        ["--rollout-prometheus=main=http://main:9090", "--rollout-prometheus=eu=https://eu/prometheus"],
    )?;
    has(
        "mode=beside,clusterAPI.kubeconfigSecret.name=management",
        ["--controllers=bindingStatus,clusterAPI", "--cluster-api-kubeconfig=/etc/flotilla/cluster-api/kubeconfig"],
    )?;
    has("mode=beside", ["--controllers=bindingStatus", "--leader-elect-resource-name=flotilla"])?;
    has(
        "mode=replace,controllers.namespace=false,mqtt.secretName=broker",
        [
            "--controllers=agentcsrapproving,applicationFailover,binding,bindingStatus,cluster,clusterProfile,\
             clusterStatus,clustertaintpolicy,cronFederatedHorizontalPodAutoscaler,dependencies,detector,edgeSource,\
             endpointSlice,endpointsliceCollect,endpointsliceDispatch,execution,\
             federatedHorizontalPodAutoscaler,federatedResourceQuotaEnforcement,federatedResourceQuotaStatus,\
             federatedResourceQuotaSync,gracefulEviction,hpaScaleTargetMarker,multiclusterservice,remedy,rollout,\
             serviceExport,serviceImport,unifiedAuth,workStatus,workloadRebalancer",
            "--leader-elect-resource-name=karmada-controller-manager",
        ],
    )
}

#[test]
fn values_that_cannot_work_are_refused_with_the_reason() {
    for (settings, reason) in [
        ("image.repository=", "no image is published"),
        ("image.repository=registry.example:5000/flotilla:v1", "put that in image.tag"),
        ("image.repository=https://registry.example/flotilla", "must be a name such as"),
        ("image.repository=null", "no image is published"),
        ("mode=besides", "/mode"),
        ("controllers.clusterstatus=true", "clusterstatus"),
        ("mode=beside,controllers.detector=true", "cannot switch off its detector"),
        ("mode=beside,controllers.bindingStatus=false", "all controllers are switched off"),
        ("mode=beside,controllers.rollout=true", "needs controllers.binding=true"),
        ("rolloutPrometheus.main=prometheus:9090", "/rolloutPrometheus/main"),
        ("mode=beside,lease.name=karmada-controller-manager", "any other in mode=beside"),
        ("mode=replace,lease.name=other", "must be karmada-controller-manager"),
        ("mode=replace,hub.create=true", "needs mode=standalone"),
        ("hub.create=true,hub.kubeconfigSecret.name=hub", "cannot go with"),
        ("hub.create=true,hub.replicas=2", "must be 1 or 3"),
        ("hub.create=true,hub.restore=a.db", "needs hub.snapshots.claimName"),
        ("hub.create=true,hub.storage.size=8GB", "a quantity such as"),
        ("hub.create=true,hub.etcd.external.secretName=etcd", "needs hub.etcd.external.endpoints"),
        ("hub.create=true,hub.etcd.external.endpoints={https://etcd},hub.snapshots.claimName=a", "own etcd"),
        ("hub.encryption=true", "need hub.create"),
        ("manager.enabled=false,hub.kubeconfigSecret.name=hub", "on the hub itself"),
        ("controllers.edgeSource=true", "needs mqtt.secretName"),
        ("controllers.clusterAPI=true", "needs clusterAPI.kubeconfigSecret.name"),
        ("mode=agent", "needs agent.clusterName"),
        ("mode=agent,agent.clusterName=a,agent.pull=true,mqtt.secretName=broker", "either agent.pull or"),
        ("agent.pull=true", "needs mode=agent"),
    ] {
        let error = render(settings).err().map(|error| error.to_string()).unwrap_or_default();
        let said = error.split_once("Error:").map_or("", |(_, said)| said);
        assert!(said.contains(reason), "{settings}: {error}");
    }
}
