//! Impersonation, agents' certificates, Cluster API and ClusterProfiles.
//!
//! Those four controllers run in a manager of their own, which has only the rights that they declare.

mod certificates;
mod cluster_api;
mod impersonation;
mod profiles;

use anyhow::{Context, ensure};
use flotilla_e2e::{
    ApiServer, Fixture, Manager, Result, Shared, World, flotilla, objects::With, outcome, output, pages, until,
};
use serde_json::{Value, json};

const CONTROLLERS: [&str; 4] = ["agentcsrapproving", "clusterAPI", "clusterProfile", "unifiedAuth"];

/// `member1` is also the management cluster of Cluster API.
struct Access {
    manager: Manager,
    world: World,
}

static ACCESS: Shared<Access> = Shared::new(|| {
    let others = "--controllers=*,scheduler,-agentcsrapproving,-clusterProfile,-unifiedAuth";
    let world = World::builder().members(1).flags(&[others]).start()?;
    let (hub, management) = (&world.hub, &world.members[0]);
    let on_hub = hub.kubeconfig(&hub.account_token("access", declared_rules()?)?)?;
    let rules = pages::examples("docs/inventory.md")?[0]["rules"].clone();
    let on_management = management.kubeconfig(&management.account_token("cluster-api", rules)?)?;
    let flags = [
        format!("--controllers={}", CONTROLLERS.join(",")),
        format!("--kubeconfig={}", on_hub.display()),
        format!("--cluster-api-kubeconfig={}", on_management.display()),
        "--cluster-profile-access-providers=plugin".into(),
        "--strict-agent-csr-approval=true".into(),
        "--rate-limiter-max-delay=1s".into(),
    ];
    let manager = Manager::new(hub, "standby", &flags)?;
    manager.restart(&[])?;
    Ok(Access { manager, world })
});

impl Fixture for Access {
    fn main_server(&self) -> &ApiServer {
        &self.world.hub
    }

    fn restore(&self) -> Result<()> {
        let is_running = self.manager.process().is_ok_and(|process| process.exit_status().is_none());
        if is_running { Ok(()) } else { self.manager.restart(&[]) }
    }
}

/// What the descriptors ask for, and what the chart adds for Secrets and Leases.
fn declared_rules() -> Result<Value> {
    let all: Value = serde_json::from_str(&output(flotilla()?.arg("controllers"), "")?)?;
    let ours = all["controllers"].as_array().context("no controllers")?.iter();
    let ours = ours.filter(|controller| CONTROLLERS.iter().any(|name| controller["name"] == *name));
    let added = json!({"rules": [
        {"apiGroups": [""], "resources": ["secrets"], "verbs": ["get", "list", "watch", "create", "patch"]},
        {"apiGroups": ["coordination.k8s.io"], "resources": ["leases"], "verbs": ["*"]},
    ]});
    Ok(ours.chain([&all, &added]).filter_map(|part| part["rules"].as_array()).flatten().cloned().collect())
}

impl Access {
    /// Waits until the command prints `text`.
    fn until_it_says(&self, args: &[&str], text: &str) -> Result<()> {
        let kubeconfig = self.world.hub.kubeconfig("admin")?;
        until(text, || {
            let printed = outcome(flotilla()?.args(args).arg("--kubeconfig").arg(&kubeconfig), "")?.stdout;
            ensure!(String::from_utf8_lossy(&printed).contains(text), "{}", String::from_utf8_lossy(&printed));
            Ok(true)
        })
    }
}

/// The example of that kind and name in the guide to access.
fn example(kind: &str, name: &str) -> Result<Value> {
    let mut examples = pages::examples("docs/access.md")?.into_iter();
    examples.find(|it| it["kind"] == kind && it["metadata"]["name"] == name).context("no such example")
}

/// The definition of a kind that accepts any content, in `scope`.
fn definition(kind: flotilla_e2e::Kind, plural: &str, scope: &str) -> Value {
    let group = kind.api_version.split('/').next().unwrap_or_default();
    // The API server asks for this on the groups of Kubernetes itself.
    let annotations = json!({"api-approved.kubernetes.io": "unapproved, for tests"});
    flotilla_e2e::objects::custom_kind(kind, true)
        .with(json!({"metadata": {"name": format!("{plural}.{group}"), "annotations": annotations}}))
        .with_spec(json!({"scope": scope, "names": {"plural": plural}}))
}
