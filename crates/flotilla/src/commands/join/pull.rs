//! `flotilla join --pull`: registers a member whose agent connects to the hub, and hands out that agent's kubeconfig.

use anyhow::Result;
use base64::{Engine, engine::general_purpose::STANDARD};
use flotilla_api::{
    Gvk, ObjectKey,
    names::{AGENT_KUBECONFIG, SYSTEM_NAMESPACE},
};
use flotilla_join::{MemberAdmin, SECRET, authorities, cluster_name, ensure_object, join_pull};
use serde_json::{Value, json};

use super::{address, description::DescriptionFlags};
use crate::commands::{hub::HubFlags, output::say};

#[derive(clap::Args)]
pub(super) struct PullFlags {
    /// Register a member whose agent connects to the hub. Without the member's kubeconfig, this prints the agent's
    #[arg(long, conflicts_with_all = ["edge", "cluster_endpoint"])]
    pub(super) pull: bool,
    /// With --pull: the hub's address as the member reaches it, if that is not the one in your kubeconfig
    #[arg(long, value_name = "URL", requires = "pull", value_parser = address)]
    hub_endpoint: Option<String>,
    /// With --pull: the member's namespace in which the agent will run
    #[arg(long, value_name = "NAME", default_value = SYSTEM_NAMESPACE, requires = "pull", value_parser = cluster_name)]
    agent_namespace: String,
}

pub(super) async fn run(
    name: &str,
    flags: &PullFlags,
    description: &DescriptionFlags,
    member: Option<&MemberAdmin>,
    hub: &HubFlags,
) -> Result<()> {
    let (config, hub, namespace) = (hub.config().await?, hub.connect().await?, &flags.agent_namespace);
    let id = member.map(|member| &member.id);
    let (token, expiry) = join_pull(&hub.client, name, id, description.add_to(json!({}))).await?;
    let kubeconfig = serde_saphyr::to_string(&kubeconfig(name, &config, flags.hub_endpoint.as_deref(), &token))?;
    let install = format!(
        "helm install flotilla charts/flotilla -n {namespace} --kubeconfig MEMBER_KUBECONFIG \
         --set image.repository=IMAGE,mode=agent,agent.pull=true,agent.clusterName={name}"
    );
    let text = match member {
        Some(MemberAdmin { client, .. }) => {
            let data = json!({"data": {AGENT_KUBECONFIG: STANDARD.encode(kubeconfig)}});
            ensure_object(client, &Gvk::NAMESPACE, &ObjectKey::global(namespace), json!({})).await?;
            ensure_object(client, &SECRET, &ObjectKey::new(namespace, AGENT_KUBECONFIG), data).await?;
            format!("{name} is joined as a Pull member. It is ready once its agent runs. On the member:\n  {install}")
        }
        None => format!(
            "# {name} is joined as a Pull member. This is its agent's kubeconfig, with a token that expires at {expiry}.
# Save it as {AGENT_KUBECONFIG}, keep it secret, and run on the member:
#   kubectl create namespace {namespace}
#   kubectl -n {namespace} create secret generic {AGENT_KUBECONFIG} --from-file={AGENT_KUBECONFIG}
#   {install}
{kubeconfig}"
        ),
    };
    text.lines().try_for_each(say)
}

fn kubeconfig(name: &str, hub: &kube::Config, endpoint: Option<&str>, token: &str) -> Value {
    let own_address = hub.cluster_url.to_string();
    let mut cluster = json!({"server": endpoint.unwrap_or(&own_address).trim_end_matches('/')});
    match authorities(hub) {
        Some(pem) if pem.is_empty() => {}
        Some(pem) => cluster["certificate-authority-data"] = STANDARD.encode(pem).into(),
        None => cluster["insecure-skip-tls-verify"] = true.into(),
    }
    if let Some(server_name) = hub.tls_server_name.as_ref().filter(|_| endpoint.is_none()) {
        cluster["tls-server-name"] = json!(server_name);
    }
    json!({
        "apiVersion": "v1", "kind": "Config", "current-context": name,
        "clusters": [{"name": "hub", "cluster": cluster}],
        "users": [{"name": name, "user": {"token": token}}],
        "contexts": [{"name": name, "context": {"cluster": "hub", "user": name}}],
    })
}
