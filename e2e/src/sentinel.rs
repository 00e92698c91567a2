//! Shows that something does not happen, by sending another object down the same way and waiting for that.

use std::{
    fmt::Debug,
    sync::atomic::{AtomicUsize, Ordering},
};

use anyhow::Result;
use serde_json::{Value, json};

use crate::{
    World,
    kinds::{BINDING, CLUSTER, CONFIG_MAP, POLICY},
    objects::{self, With, condition},
    stays_after, until,
};

/// How the name of each sentinel begins. [`crate::AuditMark::writes`] leaves them out.
pub const SENTINEL: &str = "sentinel-";
const NAMESPACE: &str = "default";

impl World {
    /// Like [`stays_after`], with a ConfigMap as the sentinel. It is claimed, delivered and reported on. With two Ready
    /// members it also moves, and so waits out the deletion guard.
    pub fn stays<T, W>(&self, what: &str, probe: impl FnMut() -> Result<T>, wanted: W) -> Result<()>
    where
        T: PartialEq<W> + Debug,
        W: Debug,
    {
        stays_after(|| self.send_sentinel(), what, probe, wanted)
    }

    fn send_sentinel(&self) -> Result<()> {
        static COUNT: AtomicUsize = AtomicUsize::new(0);
        let (hub, name) = (&self.hub, &format!("{SENTINEL}{}", COUNT.fetch_add(1, Ordering::Relaxed)));
        let policy = objects::policy(NAMESPACE, name, &[CONFIG_MAP.named(name)], &["nowhere"]);
        hub.create(&policy.with_spec(json!({"placement": {"clusterTolerations": [{"operator": "Exists"}]}})))?;
        hub.create(&objects::config_map(NAMESPACE, name, json!({})))?;
        let binding = || hub.get(BINDING, NAMESPACE, &format!("{name}-configmap"));
        until("the sentinel's binding", || binding().map(|_| true))?;

        for cluster in self.ready_clusters()?.iter().take(2) {
            let placement = json!({"clusterAffinity": {"clusterNames": [cluster]}});
            hub.patch(POLICY, NAMESPACE, name, json!({"spec": {"placement": placement}}))?;
            until(&format!("the sentinel on {cluster} alone"), || {
                let report = binding()?["status"]["aggregatedStatus"][0].clone();
                let is_applied = report["clusterName"] == *cluster && report["applied"] == true;
                Ok(is_applied && self.works_of(CONFIG_MAP, NAMESPACE, name)?.len() == 1)
            })?;
        }
        hub.delete(CONFIG_MAP, NAMESPACE, name)?;
        hub.delete(POLICY, NAMESPACE, name)?;
        until("the sentinel's deletion", || Ok(self.works_of(CONFIG_MAP, NAMESPACE, name)?.is_empty()))
    }

    /// The names of the Ready Clusters that stand for the world's members. Tests join others for a while.
    fn ready_clusters(&self) -> Result<Vec<Value>> {
        let is_member = |metadata: &Value| {
            self.members.iter().any(|member| metadata["name"] == member.name())
                || metadata["labels"].get("flotilla.io/edge").is_some()
        };
        let mut clusters = self.hub.list(CLUSTER, "")?;
        clusters.retain(|cluster| is_member(&cluster["metadata"]) && condition(cluster, "Ready")["status"] == "True");
        Ok(clusters.iter().map(|cluster| cluster["metadata"]["name"].clone()).collect())
    }
}
