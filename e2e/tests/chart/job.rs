//! The manager's main job.

use flotilla_e2e::{
    ApiServer, Client, Result,
    kinds::{CLUSTER, CONFIG_MAP, DEPLOYMENT, NAMESPACE, POLICY, SECRET},
    objects::{self, With, base64, condition, object},
    until_eq,
};
use serde_json::json;

pub(crate) fn join(hub: &Client, member: &ApiServer) -> Result<()> {
    let name = member.name();
    let data = json!({"token": base64("manager"), "caBundle": base64(&member.site().pki().ca)});
    hub.create(&object(SECRET, "karmada-cluster", name).with(json!({"data": data})))?;
    let secret = json!({"namespace": "karmada-cluster", "name": name});
    let spec = json!({"id": name, "syncMode": "Push", "apiEndpoint": member.url(), "secretRef": secret});
    hub.create(&object(CLUSTER, "", name).with_spec(spec))?;
    until_eq("a Ready member", || Ok(condition(&hub.get(CLUSTER, "", name)?, "Ready")["status"].clone()), "True")
}

/// In the new namespace `ns`, a Deployment and its ConfigMap reach the member, report back, change and go.
pub(crate) fn run(hub: &Client, member: &ApiServer, ns: &str) -> Result<()> {
    hub.create(&object(NAMESPACE, "", ns))?;
    let mut policy = objects::policy(ns, "web", &[DEPLOYMENT.all()], &[member.name()]);
    policy["spec"]["propagateDeps"] = true.into();
    let mut web = objects::deployment(ns, "web", 2);
    web["spec"]["template"]["spec"]["volumes"] = json!([{"name": "settings", "configMap": {"name": "settings"}}]);
    for object in [policy, objects::config_map(ns, "settings", json!({"a": "b"})), web] {
        hub.create(&object)?;
    }
    until_eq("the Deployment", || member.field(DEPLOYMENT, ns, "web", "/spec/replicas"), 2)?;
    until_eq("its dependency", || member.field(CONFIG_MAP, ns, "settings", "/data/a"), "b")?;
    member.report_ready(DEPLOYMENT, ns, "web")?;
    until_eq("its status", || hub.field(DEPLOYMENT, ns, "web", "/status/readyReplicas"), 2)?;

    hub.patch(DEPLOYMENT, ns, "web", json!({"spec": {"replicas": 3}}))?;
    until_eq("the change", || member.field(DEPLOYMENT, ns, "web", "/spec/replicas"), 3)?;

    hub.delete(DEPLOYMENT, ns, "web")?;
    until_eq("the Deployment to go", || member.has(DEPLOYMENT, ns, "web"), false)?;
    until_eq("its dependency to go", || member.has(CONFIG_MAP, ns, "settings"), false)?;
    hub.delete(POLICY, ns, "web")?;
    until_eq("the policy to go", || hub.has(POLICY, ns, "web"), false)
}
