//! Many Clusters on a few API servers, for benchmarks.
//!
//! The manager refuses a second name for one member, so it gets nothing to recognise the servers by: its token cannot
//! read `kube-system`, and each Cluster has a proxy header, with which its address says nothing.

use anyhow::Result;
use serde_json::{Value, json};

use crate::{
    World,
    kinds::{CLUSTER, SECRET},
    objects::{With, base64, condition, object},
    until,
};

const SECRETS: &str = "karmada-cluster";

/// The Clusters `m0`, `m1` and so on, which take turns among the member servers of an idle world.
pub struct SharedMembers<'a>(&'a World);

impl<'a> SharedMembers<'a> {
    /// Stores a token for each server, and joins no Cluster yet.
    pub fn new(world: &'a World) -> Result<Self> {
        let resources = ["configmaps", "deployments", "nodes", "pods"];
        let rules = json!([{"apiGroups": ["", "apps"], "resources": resources, "verbs": ["*"]}]);
        for server in &world.members {
            let token = server.account_token("bench", rules.clone())?;
            let data = json!({"token": base64(token), "caBundle": base64(&world.site().pki().ca)});
            world.hub.create(&object(SECRET, SECRETS, server.name()).with(json!({"data": data})))?;
        }
        Ok(Self(world))
    }

    /// Joins Clusters until there are `count`, restarts the manager, and returns their names once all can be used.
    pub fn grow_to(&self, count: usize) -> Result<Vec<String>> {
        let World { hub, members, manager, .. } = self.0;
        let names: Vec<_> = (0..count).map(|number| format!("m{number}")).collect();
        for (name, server) in names.iter().zip(members.iter().cycle()).skip(hub.list(CLUSTER, "")?.len()) {
            hub.create(&object(CLUSTER, "", name).with_spec(json!({
                "syncMode": "Push", "apiEndpoint": server.url(), "proxyHeader": {"X-Member": name},
                "secretRef": {"namespace": SECRETS, "name": server.name()},
            })))?;
        }
        manager.restart(&[])?;
        let is_usable = |cluster: &Value| {
            condition(cluster, "Ready")["status"] == "True"
                && cluster["status"]["apiEnablements"].is_array()
                && cluster["spec"]["taints"][0].is_null()
        };
        until("all members", || Ok(hub.list(CLUSTER, "")?.iter().all(is_usable))).map(|()| names)
    }
}
