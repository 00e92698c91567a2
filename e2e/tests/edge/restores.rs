//! The member and the hub are restored from etcd snapshots while the agent and the manager run.

use flotilla_e2e::{
    Result,
    kinds::{CLUSTER, DEPLOYMENT, SECRET},
    objects::{self, condition},
    until, until_eq,
};
use serde_json::Value;

use crate::{EDGE, Edge, SHOP, policy};

/// The names of the agent's records.
fn records(edge: &Edge) -> Result<Vec<Value>> {
    let secrets = edge.member().list(SECRET, "kube-system")?;
    let records = secrets.iter().filter(|secret| secret["type"] == "flotilla.io/work-record");
    Ok(records.map(|secret| secret["metadata"]["name"].clone()).collect())
}

#[test]
fn a_restored_member_gets_its_objects_and_records_back() -> Result<()> {
    EDGE.exclusive(|edge, ns| {
        edge.hub().create(&policy(ns))?;
        edge.deploy(ns, "web")?;
        let snapshot = edge.member().snapshot()?;
        edge.deploy(ns, "newer")?;
        edge.scale(ns, "web", 3)?;
        edge.roll_out(ns, "web", 3)?;
        let before = records(edge)?;

        edge.member().restore_snapshot(&snapshot)?;
        edge.wait_replicas(ns, "web", 3)?;
        edge.wait_replicas(ns, "newer", 2)?;
        until_eq("the records", || records(edge), before)?;
        edge.scale(ns, "web", 4)?;
        edge.roll_out(ns, "web", 4)
    })
}

#[test]
fn a_restored_hub_is_followed_although_its_versions_are_lower() -> Result<()> {
    EDGE.exclusive(|edge, ns| {
        edge.hub().create(&policy(ns))?;
        edge.deploy(ns, "web")?;
        let snapshot = edge.hub().snapshot()?;
        edge.deploy(ns, "newer")?;
        for replicas in [3, 4] {
            edge.scale(ns, "web", replicas)?;
            edge.roll_out(ns, "web", replicas)?;
        }

        edge.world.restore_hub(&snapshot)?;
        edge.roll_out(ns, "web", 2)?;
        edge.scale(ns, "web", 5)?;
        edge.roll_out(ns, "web", 5)?;

        let orphans =
            || anyhow::Ok(condition(&edge.hub().get(CLUSTER, "", SHOP)?, "OrphanedObjects")["message"].to_string());
        until("the orphan named", || Ok(orphans()?.contains(&format!("Deployment {ns}/newer"))))?;
        let uid = edge.member().field(DEPLOYMENT, ns, "newer", "/metadata/uid")?;
        edge.hub().create(&objects::deployment(ns, "newer", 3))?;
        edge.roll_out(ns, "newer", 3)?;
        until("the orphan taken up", || Ok(!orphans()?.contains("newer")))?;
        assert_eq!(edge.member().field(DEPLOYMENT, ns, "newer", "/metadata/uid")?, uid);
        edge.hub().delete(DEPLOYMENT, ns, "newer")?;
        until_eq("its deletion", || edge.member().has(DEPLOYMENT, ns, "newer"), false)
    })
}
