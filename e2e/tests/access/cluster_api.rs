//! Joining and unjoining the clusters of Cluster API. None of its controllers runs here, so a deleted cluster lives on.

use std::fs;

use flotilla_e2e::{
    ApiServer, Kind, Result,
    kinds::{CLUSTER, CRD, SECRET},
    objects::{With, base64, condition, object},
    until, until_eq, until_some,
};
use serde_json::{Value, json};

use crate::{ACCESS, Access, definition};

const V1BETA1: Kind = Kind::new("cluster.x-k8s.io/v1beta1", "Cluster");
const V1BETA2: Kind = Kind::new("cluster.x-k8s.io/v1beta2", "Cluster");
const PROPERTY: Kind = Kind::new("about.k8s.io/v1beta1", "ClusterProperty");
const NS: &str = "default";
const NAME: &str = "made";

#[test]
fn a_cluster_is_joined_when_it_is_up_and_unjoined_only_when_it_is_deleted() -> Result<()> {
    ACCESS.exclusive(|access, _| {
        let made = access.world.spare_server(NAME)?;
        it_joins_under_its_declared_id(access, &made)?;
        it_stays_when_its_source_vanishes_or_moves(access)?;
        it_stays_when_a_namesake_comes_and_goes(access)?;
        it_is_unjoined_when_deleted(access, &made)
    })
}

fn create_source(management: &ApiServer, kind: Kind, name: &str) -> Result<()> {
    management
        .create(&object(kind, NS, name).with_labels(json!({"env": "prod"})).with_spec(json!({"paused": false})))?;
    let status = match kind == V1BETA1 {
        true => json!({"controlPlaneReady": true}),
        false => json!({"initialization": {"controlPlaneInitialized": true}}),
    };
    management.patch_status(kind, NS, name, status).map(drop)
}

fn until_reason(hub: &ApiServer, reason: &str) -> Result<()> {
    until_eq(reason, || Ok(condition(&hub.get(CLUSTER, "", NAME)?, "FollowsClusterAPI")["reason"].clone()), reason)
}

fn it_joins_under_its_declared_id(access: &Access, made: &ApiServer) -> Result<()> {
    let (hub, management) = (&access.world.hub, &access.world.members[0]);
    access.until_it_says(&["status", "-A"], "cannot read the management cluster")?;
    made.install(&definition(PROPERTY, "clusterproperties", "Cluster"))?;
    made.create(&object(PROPERTY, "", "cluster.clusterset.k8s.io").with_spec(json!({"value": "made.example"})))?;
    management.install(&definition(V1BETA1, "clusters", "Namespaced"))?;
    // A namesake of a member that was joined by hand.
    create_source(management, V1BETA1, "member1")?;
    create_source(management, V1BETA1, NAME)?;
    access.until_it_says(&["status", "-A"], "cannot use Secret default/made-kubeconfig")?;
    access.until_it_says(&["status", "-A"], "flotilla.io/cluster-api-source=default/member1")?;
    management.delete(V1BETA1, NS, "member1")?;

    let data = json!({"value": base64(fs::read(made.kubeconfig("admin")?)?)});
    management.create(&object(SECRET, NS, "made-kubeconfig").with(json!({"data": data})))?;
    access.world.wait_ready(NAME)?;
    assert_eq!(hub.field(CLUSTER, "", NAME, "/spec/id")?, "made.example");
    assert_eq!(hub.field(CLUSTER, "", NAME, "/metadata/labels/env")?, "prod");
    hub.patch(CLUSTER, "", NAME, json!({"metadata": {"labels": {"own": "1"}}}))?;
    management.patch(V1BETA1, NS, NAME, json!({"metadata": {"labels": {"env": null, "tier": "2"}}}))?;
    let labels = || {
        let labels = hub.field(CLUSTER, "", NAME, "/metadata/labels")?;
        Ok(json!([labels["env"], labels["tier"], labels["own"]]))
    };
    until_eq("the labels to follow", labels, json!([null, "2", "1"]))?;
    let by_hand = hub.get(CLUSTER, "", "member1")?["metadata"].clone();
    assert_eq!([&by_hand["deletionTimestamp"], &by_hand["labels"]["env"]], [&Value::Null; 2]);
    Ok(())
}

fn it_stays_when_its_source_vanishes_or_moves(access: &Access) -> Result<()> {
    let (hub, management) = (&access.world.hub, &access.world.members[0]);
    access.manager.kill()?;
    management.delete(V1BETA1, NS, NAME)?;
    let mut older = definition(V1BETA1, "clusters", "Namespaced")["spec"]["versions"][0].clone();
    let newer = older.clone().with(json!({"name": "v1beta2"}));
    older["storage"] = false.into();
    management.patch(CRD, "", "clusters.cluster.x-k8s.io", json!({"spec": {"versions": [older, newer]}}))?;
    until("v1beta2", || management.list(V1BETA2, NS).map(|_| true))?;
    access.manager.restart(&[])?;
    until_reason(hub, "SourceMissing")?;
    access.until_it_says(&["status", "-A"], "is gone from Cluster API")?;

    create_source(management, V1BETA2, NAME)?;
    until_reason(hub, "Following")?;
    management.patch(V1BETA2, NS, NAME, json!({"spec": {"paused": true}}))?;
    management.delete(V1BETA2, NS, NAME)?;
    until_reason(hub, "SourceMissing")?;
    assert_eq!(hub.field(CLUSTER, "", NAME, "/metadata/deletionTimestamp")?, Value::Null);
    Ok(())
}

fn it_stays_when_a_namesake_comes_and_goes(access: &Access) -> Result<()> {
    let (hub, management) = (&access.world.hub, &access.world.members[0]);
    let lead_to = |value: Value| management.patch(SECRET, NS, "made-kubeconfig", json!({"data": {"value": value}}));
    let own = management.field(SECRET, NS, "made-kubeconfig", "/data/value")?;
    lead_to(base64(fs::read(management.kubeconfig("admin")?)?).into())?;
    create_source(management, V1BETA2, NAME)?;
    access.until_it_says(&["status", "-A"], "leads to another cluster")?;
    management.delete(V1BETA2, NS, NAME)?;
    access.until_it_says(&["status", "-A"], "is gone from Cluster API")?;
    assert_eq!(hub.field(CLUSTER, "", NAME, "/metadata/deletionTimestamp")?, Value::Null);
    lead_to(own).map(drop)
}

fn it_is_unjoined_when_deleted(access: &Access, made: &ApiServer) -> Result<()> {
    let (hub, management) = (&access.world.hub, &access.world.members[0]);
    create_source(management, V1BETA2, NAME)?;
    until_reason(hub, "Following")?;
    let first = hub.field(CLUSTER, "", NAME, "/metadata/uid")?;
    management.delete(V1BETA2, NS, NAME)?;
    let is_leaving =
        || Ok(!hub.has(CLUSTER, "", NAME)? || hub.field(CLUSTER, "", NAME, "/metadata/deletionTimestamp")?.is_string());
    until("the unjoin to begin", is_leaving)?;
    create_source(management, V1BETA2, NAME)?;
    let another =
        || Ok(Some(hub.field(CLUSTER, "", NAME, "/metadata/uid")?).filter(|uid| uid.is_string() && *uid != first));
    until_some("the join of the successor", another)?;
    access.world.wait_ready(NAME)?;

    access.manager.kill()?;
    management.delete(V1BETA2, NS, NAME)?;
    made.stop()?;
    access.manager.restart(&[])?;
    until_eq("the unjoin of a cluster that was destroyed unseen", || hub.has(CLUSTER, "", NAME), false)
}
