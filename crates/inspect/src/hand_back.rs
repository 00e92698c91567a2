//! The objects on members that Karmada's manager would change if it took over.

use std::collections::BTreeMap;

use anyhow::Result;
use flotilla_api::{conditions, job, keys, names, policy::PropagationPolicy, work::Work};
use flotilla_informer::ListOptions;
use flotilla_runtime::Settings;
use flotilla_work::{Manifest, WorkView, conditions::FIELDS_KEPT};
use serde::Serialize;
use serde_json::Value;

use crate::{
    HubReader,
    rollout::{self, Overview},
};

/// What handing the hub back to Karmada's manager would change.
#[derive(Serialize)]
#[serde(rename_all = "camelCase")]
pub struct HandBackReport {
    /// The objects that would change.
    pub at_risk: Vec<Risk>,
    /// The Services whose IP families are their member's choice, by cluster.
    pub own_ip_families: BTreeMap<String, Vec<String>>,
    /// The rollouts, and whether they allow a hand-back.
    #[serde(rename = "stagedRollouts")]
    pub rollouts: Overview,
}

/// One change to one object.
#[derive(Serialize)]
pub struct Risk {
    /// The member's name, or `*` for a policy.
    pub cluster: String,
    /// Its kind and key.
    pub object: String,
    /// What would change.
    pub risk: String,
}

/// Checks every Work, policy and rollout on the hub.
pub async fn check(hub: &HubReader, settings: &Settings) -> Result<HandBackReport> {
    let rollouts = rollout::overview(hub, settings, None).await?;
    let mut report = HandBackReport { at_risk: Vec::new(), own_ip_families: BTreeMap::new(), rollouts };
    for work in hub.list_raw(&Work::GVK, &ListOptions::all()).await? {
        if let Some(cluster) = names::cluster_of(work.namespace()) {
            report.add(cluster, &WorkView::read(&work)?);
        }
    }
    for gvk in [PropagationPolicy::CLUSTER_GVK, PropagationPolicy::GVK] {
        for policy in hub.list::<PropagationPolicy>(&gvk, &ListOptions::all()).await? {
            if let Some(selector) = policy.spec.resource_selectors.iter().find(|selector| selector.spans_kinds()) {
                let risk = format!("Karmada knows no {} selector, so edits would stop reaching members", selector.kind);
                let object = format!("{} {}", gvk.kind(), policy.metadata.key());
                report.at_risk.push(Risk { cluster: "*".into(), object, risk });
            }
        }
    }
    Ok(report)
}

impl HandBackReport {
    fn add(&mut self, cluster: &str, work: &WorkView) {
        let object = match &work.manifests[..] {
            [only] => only.target.to_string(),
            _ => format!("Work {}", work.key().name()),
        };
        let mut add = |risk| self.at_risk.push(Risk { cluster: cluster.into(), object: object.clone(), risk });
        if let Some(kept) = conditions::find(&work.status.conditions, FIELDS_KEPT) {
            add(format!("Karmada would remove {}", kept.message));
        }
        let retains_replicas = |it: &Manifest| {
            it.value["metadata"]["labels"][keys::RETAIN_REPLICAS] == "true"
                && (it.target.gvk.group(), it.target.gvk.kind()) != ("apps", "Deployment")
        };
        if work.manifests.iter().any(retains_replicas) {
            add("Karmada would reset its replicas, as it heeds retain-replicas only on Deployments".into());
        }
        if work.object.annotation(job::SHARES).is_some() {
            add("Karmada would divide its completions anew, which the member refuses if they change".into());
        }
        // Karmada sends a hand-written Work as it is.
        let is_service = |it: &&Manifest| (it.target.gvk.group(), it.target.gvk.kind()) == ("", "Service");
        let service = work.manifests.first().filter(is_service).filter(|_| work.binding().is_some());
        let Some(spec) = service.map(|service| &service.value["spec"]) else { return };
        if has_members_node_ports(spec) {
            add("Karmada would replace its node ports by the hub's".into());
        }
        if spec["type"] != "ExternalName" && spec.get("ipFamilies").is_none() {
            let services = self.own_ip_families.entry(cluster.into()).or_default();
            services.extend(work.manifests.iter().map(|manifest| manifest.target.key.to_string()));
        }
    }
}

fn has_members_node_ports(spec: &Value) -> bool {
    let is_allocating = spec["type"] == "NodePort" || spec["allocateLoadBalancerNodePorts"] == true;
    is_allocating && spec["ports"].as_array().into_iter().flatten().any(|port| port.get("nodePort").is_none())
}
