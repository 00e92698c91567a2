//! Whether the controllers beyond delivery cost in proportion: each does its job for 20 objects, and for 200.

use std::{thread, time::Duration};

use anyhow::{Context, ensure};
use flotilla_e2e::{
    ApiServer, Kind, MetricsServer, Result, World,
    kinds::{self, BINDING, CLUSTER, CONFIG_MAP, DEPLOYMENT, POD, QUOTA, ROLLOUT, SERVICE},
    objects::{self, With, object},
    pages, rollouts, until, until_eq,
};
use serde_json::{Value, json};

use crate::{
    FLAGS, MEMBERS, clusters,
    load::{Job, LONG_AGO, Load},
};

const AUTOSCALING: &str = "autoscaling.karmada.io/v1alpha1";
const MULTICLUSTER: &str = "multicluster.x-k8s.io/v1alpha1";
const REPLICA_SET: Kind = Kind::new("apps/v1", "ReplicaSet");
const SLICE: Kind = Kind::new("discovery.k8s.io/v1", "EndpointSlice");
const MORE_FLAGS: [&str; 5] = [
    "--controllers=*,scheduler,descheduler",
    "--feature-gates=Failover=true,MultiClusterService=true,FederatedQuotaEnforcement=true",
    "--enable-no-execute-taint-eviction",
    // The default rate and interval would set the time.
    "--resource-eviction-rate=1000",
    "--descheduling-interval=5s",
];

/// The eviction takes all that is on a member, so it is first. Those that leave periodic work behind are last.
const JOBS: [Job; 12] = [
    ("eviction", eviction),
    ("rollouts", rollout),
    ("rebalancer", rebalancer),
    ("application-failover", application_failover),
    ("quotas", quotas),
    ("quota-enforcement", quota_enforcement),
    ("hpa-marker", hpa_marker),
    ("multi-cluster-services", multi_cluster_services),
    ("service-imports", service_imports),
    ("descheduler", descheduler),
    ("federated-hpas", federated_hpas),
    ("cron-hpas", cron_hpas),
];

/// Runs the jobs with these names, or all if there is no name.
pub(crate) fn run(names: &[String]) -> Result<()> {
    let known = Vec::from_iter(JOBS.iter().chain(&clusters::JOBS).map(|(name, _)| *name));
    for name in names {
        ensure!(known.contains(&name.as_str()), "there is no job {name}; the jobs are {}", known.join(", "));
    }
    let is_chosen = |(name, _): &Job| names.is_empty() || names.iter().any(|it| it == name);
    let [on_members, on_clusters] =
        [&JOBS[..], &clusters::JOBS].map(|jobs| Vec::from_iter(jobs.iter().copied().filter(is_chosen)));
    for count in [20, 200] {
        if !on_members.is_empty() {
            run_on_members(&on_members, count)?;
        }
        if !on_clusters.is_empty() {
            clusters::run(&on_clusters, count)?;
        }
    }
    Ok(())
}

/// Each job has a namespace of its name.
fn run_on_members(jobs: &[Job], count: usize) -> Result<()> {
    let world = &World::builder().flags(&[&FLAGS[..], &MORE_FLAGS].concat()).start()?;
    for &(name, job) in jobs {
        world.hub.create(&object(kinds::NAMESPACE, "", name))?;
        for member in &world.members {
            until("the namespace", || member.has(kinds::NAMESPACE, "", name))?;
        }
        job(&Load { world, name, ns: name, count }).context(name)?;
    }
    Ok(())
}

/// Places on `member1`, and on `member2` if that fails.
fn with_backup() -> Value {
    let terms = MEMBERS.map(|name| json!({"affinityName": name, "clusterNames": [name]}));
    json!({"placement": {"clusterAffinity": null, "clusterAffinities": terms}})
}

fn eviction(load: &Load<'_>) -> Result<()> {
    let taint = |taints| load.world.hub.patch(CLUSTER, "", MEMBERS[0], json!({"spec": {"taints": taints}})).map(drop);
    load.deploy(1, with_backup())?;
    load.measure(|| {
        taint(json!([{"key": "maintenance", "effect": "NoExecute"}]))?;
        load.report_ready(&load.world.members[1])?;
        load.until(&load.world.members[0], DEPLOYMENT, "/kind", Value::Null)
    })?;
    taint(json!([]))
}

fn rollout(load: &Load<'_>) -> Result<()> {
    let hub = &load.world.hub;
    load.send(CONFIG_MAP, &MEMBERS, json!({}))?;
    load.create(CONFIG_MAP, |_| json!({"data": {"v": "1"}}))?;
    load.until_all_on(&load.world.members[1], CONFIG_MAP)?;
    let spec = |name: &str| json!({"resourceSelectors": [CONFIG_MAP.named(name)], "soak": "1s"});
    load.each(|name| rollouts::protect(hub, load.ns, name, spec(name)))?;
    load.measure(|| {
        load.each(|name| hub.patch(CONFIG_MAP, load.ns, name, json!({"data": {"v": "2"}})).map(drop))?;
        load.world.members.iter().try_for_each(|member| load.until(member, CONFIG_MAP, "/data/v", json!("2")))?;
        load.until(hub, ROLLOUT, "/status/phase", json!("Complete"))
    })
}

fn rebalancer(load: &Load<'_>) -> Result<()> {
    let (hub, kind) = (&load.world.hub, Kind::new("apps.karmada.io/v1alpha1", "WorkloadRebalancer"));
    load.deploy(2, json!({"placement": {"replicaScheduling": {"replicaSchedulingType": "Duplicated"}}}))?;
    let workload = |number| DEPLOYMENT.named(&format!("app{number}")).with(json!({"namespace": load.ns}));
    load.measure(|| {
        let workloads = Vec::from_iter((0..load.count).map(workload));
        hub.create(&object(kind, "", "all").with_spec(json!({"workloads": workloads})))?;
        until("the end", || Ok(hub.field(kind, "", "all", "/status/finishTime")?.is_string()))
    })
}

fn application_failover(load: &Load<'_>) -> Result<()> {
    let (hub, members) = (&load.world.hub, &load.world.members);
    let failover = json!({"application": {"decisionConditions": {"tolerationSeconds": 10}, "purgeMode": "Gracefully"}});
    load.deploy(1, with_backup().with(json!({"failover": failover, "propagateDeps": true})))?;
    load.measure(|| {
        let failed = json!({"readyReplicas": 0, "availableReplicas": 0});
        load.each(|name| members[0].patch_status(DEPLOYMENT, load.ns, name, failed.clone()).map(drop))?;
        load.report_ready(&members[1])?;
        let tasks =
            |name: &str| hub.field(BINDING, load.ns, &format!("{name}-deployment"), "/spec/gracefulEvictionTasks/0");
        load.each(|name| until_eq("the eviction's end", || tasks(name), Value::Null))
    })
}

fn quotas(load: &Load<'_>) -> Result<()> {
    let shares = MEMBERS.map(|name| json!({"clusterName": name, "hard": {"cpu": "5"}}));
    load.measure(|| {
        load.create(QUOTA, |_| json!({"spec": {"overall": {"cpu": "10"}, "staticAssignments": shares}}))?;
        load.until_all_on(&load.world.members[1], Kind::new("v1", "ResourceQuota"))
    })
}

/// Each Deployment asks for 100m twice on each of two members.
fn quota_enforcement(load: &Load<'_>) -> Result<()> {
    let hub = &load.world.hub;
    hub.create(&object(QUOTA, load.ns, "team").with_spec(json!({"overall": {"cpu": "1000"}})))?;
    load.send(DEPLOYMENT, &MEMBERS, json!({}))?;
    load.measure(|| {
        load.create(DEPLOYMENT, |name| objects::deployment(load.ns, name, 2))?;
        let used = || hub.field(QUOTA, load.ns, "team", "/status/overallUsed/cpu");
        until_eq("the usage", used, (load.count * 4 / 10).to_string())
    })
}

fn autoscaler(name: &str) -> Value {
    let cpu = json!({"name": "cpu", "target": {"type": "Utilization", "averageUtilization": 50}});
    let metrics = json!([{"type": "Resource", "resource": cpu}]);
    json!({"spec": {"scaleTargetRef": DEPLOYMENT.named(name), "maxReplicas": 12, "metrics": metrics}})
}

fn hpa_marker(load: &Load<'_>) -> Result<()> {
    let kind = Kind::new("autoscaling/v2", "HorizontalPodAutoscaler");
    load.deploy(2, json!({}))?;
    load.send(kind, &MEMBERS, json!({}))?;
    load.measure(|| {
        load.create(kind, autoscaler)?;
        let label = "/metadata/labels/resourcetemplate.karmada.io~1retain-replicas";
        load.until(&load.world.members[1], DEPLOYMENT, label, json!("true"))
    })
}

/// Gives each Service a slice on `member1`, and waits for as many on `member2`.
fn share_endpoints(load: &Load<'_>) -> Result<()> {
    let slice = json!({"addressType": "IPv4", "endpoints": [{"addresses": ["10.1.0.1"]}], "ports": [{"port": 80}]});
    load.each(|name| {
        let labelled = object(SLICE, load.ns, name).with_labels(json!({"kubernetes.io/service-name": name}));
        load.world.members[0].create(&labelled.with(slice.clone())).map(drop)
    })?;
    until_eq("the slices", || Ok(load.world.members[1].list(SLICE, load.ns)?.len()), load.count)
}

fn multi_cluster_services(load: &Load<'_>) -> Result<()> {
    let [provider, consumer] = MEMBERS.map(|name| json!([{"name": name}]));
    let spec = json!({"types": ["CrossCluster"], "providerClusters": provider, "consumerClusters": consumer});
    load.create(SERVICE, |_| json!({"spec": {"ports": [{"port": 80}]}}))?;
    load.measure(|| {
        load.create(Kind::new("networking.karmada.io/v1alpha1", "MultiClusterService"), |_| json!({"spec": spec}))?;
        share_endpoints(load)
    })
}

fn service_imports(load: &Load<'_>) -> Result<()> {
    let [export, import] = ["ServiceExport", "ServiceImport"].map(|kind| Kind::new(MULTICLUSTER, kind));
    for crds in pages::examples("docs/services.md")?.iter().filter(|it| it["metadata"]["namespace"].is_null()) {
        load.world.hub.create(crds)?;
    }
    for (kind, member) in [export, import].into_iter().zip(MEMBERS) {
        let apis = || load.world.hub.field(CLUSTER, "", member, "/status/apiEnablements");
        until("the kind", || Ok(apis()?.to_string().contains(kind.name)))?;
        load.send(kind, &[member], json!({}))?;
    }
    load.measure(|| {
        load.create(export, |_| json!({}))?;
        load.create(import, |_| json!({"spec": {"type": "ClusterSetIP", "ports": [{"port": 80}]}}))?;
        share_endpoints(load)
    })
}

/// One of each Deployment's two pods finds no node on `member1`, so its replica moves to `member2`.
fn descheduler(load: &Load<'_>) -> Result<()> {
    let (hub, full, free) = (&load.world.hub, &load.world.members[0], &load.world.members[1]);
    let add_node = |member: &ApiServer| {
        member.add_node("node", "64", "256Gi")?;
        until_eq("the node", || hub.field(CLUSTER, "", member.name(), "/status/nodeSummary/totalNum"), 1)
    };
    let create_owned = |object: Value, owner: &Value| {
        let metadata = &owner["metadata"];
        let owner = Kind::of(owner)?.all().with(json!({"name": metadata["name"], "uid": metadata["uid"]}));
        full.create(&object.with(json!({"metadata": {"ownerReferences": [owner]}})))
    };
    add_node(full)?;
    load.deploy(1, json!({"placement": {"replicaScheduling": {"replicaDivisionPreference": "Aggregated"}}}))?;
    load.each(|name| {
        let copy = full.patch_status(DEPLOYMENT, load.ns, name, json!({"readyReplicas": 1, "availableReplicas": 1}))?;
        let set = objects::deployment(load.ns, name, 2).with(object(REPLICA_SET, load.ns, &format!("{name}-1")));
        let set = create_owned(set, &copy)?;
        create_owned(object(POD, load.ns, name).with(objects::pod_template(name)), &set).map(drop)
    })?;
    add_node(free)?;
    let stuck = json!({"conditions": [{
        "type": "PodScheduled", "status": "False", "reason": "Unschedulable", "lastTransitionTime": LONG_AGO,
    }]});
    load.measure(|| {
        load.each(|name| full.patch_status(POD, load.ns, name, stuck.clone()).map(drop))?;
        load.each(|name| {
            until_eq("the smaller share", || full.field(DEPLOYMENT, load.ns, name, "/spec/replicas"), 1)?;
            full.delete(POD, load.ns, name)
        })?;
        load.until_all_on(free, DEPLOYMENT)
    })
}

/// A minute in which the load is on target.
fn federated_hpas(load: &Load<'_>) -> Result<()> {
    let (hub, kind) = (&load.world.hub, Kind::new(AUTOSCALING, "FederatedHPA"));
    load.deploy(2, json!({}))?;
    let mut servers = Vec::new();
    for member in &load.world.members {
        servers.push(MetricsServer::start(member, "v1beta2")?);
        load.each(|name| {
            member.create(&object(POD, load.ns, name).with(objects::pod_template(name)))?;
            member.patch_status(POD, load.ns, name, objects::running()).map(drop)
        })?;
    }
    servers.iter().for_each(|server| server.set(load.ns, "*", "app/cpu", 50));
    load.create(kind, autoscaler)?;
    load.until(hub, kind, "/status/currentMetrics/0/resource/current/averageUtilization", json!(50))?;
    load.measure(|| {
        thread::sleep(Duration::from_secs(60));
        Ok(())
    })?;
    load.each(|name| hub.delete(kind, load.ns, name))
}

/// The time includes the wait for the next full minute.
fn cron_hpas(load: &Load<'_>) -> Result<()> {
    let rules = json!([{"name": "up", "schedule": "* * * * *", "targetReplicas": 3}]);
    load.deploy(2, json!({}))?;
    load.measure(|| {
        let spec = |name: &str| json!({"spec": {"scaleTargetRef": DEPLOYMENT.named(name), "rules": rules}});
        load.create(Kind::new(AUTOSCALING, "CronFederatedHPA"), spec)?;
        load.until(&load.world.members[1], DEPLOYMENT, "/spec/replicas", json!(3))
    })
}
