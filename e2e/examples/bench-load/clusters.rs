//! The controllers' jobs that grow with the number of Clusters. Those are Pull members without an agent.

use anyhow::Context;
use flotilla_e2e::{
    Kind, Result, World,
    kinds::{CLUSTER, CLUSTER_ROLE, CLUSTER_ROLE_BINDING, WORK},
    objects::{self, With, base64, object},
    until,
};
use rcgen::{CertificateParams, DistinguishedName, DnType, KeyPair};
use serde_json::{Value, json};

use crate::{
    FLAGS, NAMESPACE,
    load::{Job, LONG_AGO, Load},
};

const SOURCE: Kind = Kind::new("cluster.x-k8s.io/v1beta2", "Cluster");
const MORE_FLAGS: [&str; 2] = [
    "--feature-gates=Failover=true",
    // The Clusters would otherwise turn Unknown in the middle of some job.
    "--cluster-startup-grace-period=24h",
];

/// Those that add to the cost of each later change of a Cluster are last.
pub(crate) const JOBS: [Job; 6] = [
    ("agent-certificates", agent_certificates),
    ("taint-policies", taint_policies),
    ("remedies", remedies),
    ("cluster-api", cluster_api),
    ("unified-auth", unified_auth),
    ("cluster-profiles", cluster_profiles),
];

/// `member1` is not joined. It is the management cluster of Cluster API.
pub(crate) fn run(jobs: &[Job], count: usize) -> Result<()> {
    let world = &World::builder().members(1).flags(&[&FLAGS[..], &MORE_FLAGS].concat()).start_idle()?;
    let management = &world.members[0];
    management.install(&definition(SOURCE))?;
    world.manager.restart(&[&format!("--cluster-api-kubeconfig={}", management.kubeconfig("manager")?.display())])?;
    let load = |name| Load { world, name, ns: "", count };
    load("clusters").create(CLUSTER, |_| json!({"spec": {"syncMode": "Pull"}}))?;
    jobs.iter().try_for_each(|&(name, job)| job(&load(name)).context(name))
}

/// The API server asks for the annotation on the groups of Kubernetes itself.
fn definition(kind: Kind) -> Value {
    let annotations = json!({"api-approved.kubernetes.io": "unapproved, for tests"});
    objects::custom_kind(kind, true).with(json!({"metadata": {"annotations": annotations}}))
}

fn agent_certificates(load: &Load<'_>) -> Result<()> {
    let (hub, kind) = (&load.world.hub, Kind::new("certificates.k8s.io/v1", "CertificateSigningRequest"));
    let request = |name: &str| {
        let mut params = CertificateParams::default();
        params.distinguished_name = DistinguishedName::new();
        params.distinguished_name.push(DnType::OrganizationName, "system:karmada:agents");
        params.distinguished_name.push(DnType::CommonName, format!("system:karmada:agent:{name}"));
        let spec = json!({
            "request": base64(params.serialize_request(&KeyPair::generate()?)?.pem()?),
            "signerName": "kubernetes.io/kube-apiserver-client",
            "usages": ["digital signature", "client auth"],
        });
        hub.create(&object(kind, "", name).with_spec(spec)).map(drop)
    };
    load.measure(|| {
        load.each(request)?;
        load.until(hub, kind, "/status/conditions/0/type", json!("Approved"))
    })
}

/// Gives each Cluster a False condition of this type, and waits for the field at `pointer` to follow.
fn fail(load: &Load<'_>, condition: &str, pointer: &str, wanted: &str) -> Result<()> {
    let status = json!({"conditions": [{
        "type": condition, "status": "False", "reason": "Probed", "message": "", "lastTransitionTime": LONG_AGO,
    }]});
    load.measure(|| {
        load.each(|name| load.world.hub.patch_status(CLUSTER, "", name, status.clone()).map(drop))?;
        load.each(|name| {
            until(wanted, || Ok(load.world.hub.field(CLUSTER, "", name, pointer)?.to_string().contains(wanted)))
        })
    })
}

fn taint_policies(load: &Load<'_>) -> Result<()> {
    let spec = json!({
        "addOnConditions": [{"conditionType": "StorageReady", "operator": "In", "statusValues": ["False"]}],
        "taints": [{"key": "example.com/storage", "effect": "NoSchedule"}],
    });
    let kind = Kind::new("policy.karmada.io/v1alpha1", "ClusterTaintPolicy");
    load.world.hub.create(&object(kind, "", "storage").with_spec(spec))?;
    fail(load, "StorageReady", "/spec/taints", "example.com/storage")
}

fn remedies(load: &Load<'_>) -> Result<()> {
    let dns = "ServiceDomainNameResolutionReady";
    let test = json!({"conditionType": dns, "operator": "Equal", "conditionStatus": "False"});
    let spec = json!({"decisionMatches": [{"clusterConditionMatch": test}], "actions": ["TrafficControl"]});
    load.world.hub.create(&object(Kind::new("remedy.karmada.io/v1alpha1", "Remedy"), "", "dns").with_spec(spec))?;
    fail(load, dns, "/status/remedyActions", "TrafficControl")
}

/// A join needs an API server for each source, so the Clusters get the annotations that it would leave.
fn cluster_api(load: &Load<'_>) -> Result<()> {
    let (hub, management) = (&load.world.hub, &load.world.members[0]);
    let label = |tier: &str| {
        let labelled = json!({}).with_labels(json!({"tier": tier}));
        load.each(|name| management.patch(SOURCE, NAMESPACE, name, labelled.clone()).map(drop))?;
        load.until(hub, CLUSTER, "/metadata/labels/tier", json!(tier))
    };
    load.each(|name| {
        let source = management.create(&object(SOURCE, NAMESPACE, name))?;
        let annotations = json!({
            "flotilla.io/cluster-api-source": format!("{NAMESPACE}/{name}"),
            "flotilla.io/cluster-api-source-uid": source["metadata"]["uid"],
        });
        hub.patch(CLUSTER, "", name, json!({"metadata": {"annotations": annotations}})).map(drop)
    })?;
    label("1")?;
    load.measure(|| label("2"))
}

/// Each Cluster gets a role for its proxy, and a user of its own.
fn unified_auth(load: &Load<'_>) -> Result<()> {
    let hub = &load.world.hub;
    let impersonator = json!({"impersonatorSecretRef": {"namespace": "karmada-cluster", "name": "impersonator"}});
    load.each(|name| hub.patch(CLUSTER, "", name, json!({"spec": impersonator})).map(drop))?;
    let rule = json!({"apiGroups": ["cluster.karmada.io"], "resources": ["clusters/proxy"], "verbs": ["*"]});
    let user = |name: &str| format!("user-of-{name}");
    load.measure(|| {
        load.create(CLUSTER_ROLE, |name| json!({"rules": [rule.clone().with(json!({"resourceNames": [name]}))]}))?;
        load.create(CLUSTER_ROLE_BINDING, |name| {
            let subject = json!({"kind": "User", "name": user(name)});
            json!({"roleRef": {"kind": CLUSTER_ROLE.name, "name": name}, "subjects": [subject]})
        })?;
        let works = |name: &str| hub.list(WORK, &format!("karmada-es-{name}")).map(Value::from);
        load.each(|name| until("the user", || Ok(works(name)?.to_string().contains(&user(name)))))
    })
}

/// The time includes the wait for the manager to notice the CRD.
fn cluster_profiles(load: &Load<'_>) -> Result<()> {
    let (hub, kind) = (&load.world.hub, Kind::new("multicluster.x-k8s.io/v1alpha1", "ClusterProfile"));
    load.measure(|| {
        hub.install(&definition(kind))?;
        load.each(|name| until("the profile", || Ok(hub.field(kind, "karmada-system", name, "/status")?.is_object())))
    })
}
