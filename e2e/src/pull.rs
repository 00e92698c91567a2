//! A Pull member whose agent has exactly the rights that `karmadactl register` grants.

use anyhow::{Context, Result};
use serde_json::{Value, json};

use crate::{
    Kind, Manager, World,
    kinds::{CLUSTER, CLUSTER_ROLE, NAMESPACE},
    objects::{With, object},
    until,
};

/// The member that [`crate::WorldBuilder::pull`] makes a Pull member.
pub const PULL_MEMBER: &str = "member1";
/// Its agent's user on the hub, whose token is `agent`.
pub const AGENT_USER: &str = "system:karmada:agent:member1";
const WORKS: &str = "karmada-es-member1";

impl World {
    /// The agent of [`PULL_MEMBER`].
    pub fn agent(&self) -> Result<&Manager> {
        self.agent.as_ref().context("the world has no Pull member")
    }

    /// The process that delivers to the first member.
    pub fn deliverer(&self) -> &Manager {
        self.agent.as_ref().unwrap_or(&self.manager)
    }

    /// Grants the agent its rights and starts it with `extra` flags. It registers the member itself.
    pub fn register_agent(&self, extra: &[&str]) -> Result<()> {
        self.hub.create(&object(NAMESPACE, "", WORKS))?;
        for (namespace, suffix, rules) in roles() {
            let name = format!("system:karmada:{PULL_MEMBER}:{suffix}");
            let kind = if namespace.is_empty() { CLUSTER_ROLE.name } else { "Role" };
            let of_kind = |kind: &str| object(Kind::new(CLUSTER_ROLE.api_version, kind), namespace, &name);
            self.hub.create(&of_kind(kind).with(json!({"rules": rules})))?;
            self.hub.create(&of_kind(&format!("{kind}Binding")).with(json!({
                "roleRef": {"apiGroup": "rbac.authorization.k8s.io", "kind": kind, "name": name},
                "subjects": [{"kind": "User", "name": AGENT_USER}],
            })))?;
        }
        self.agent()?.restart(extra)?;
        until("the manager's offer to review deletions", || {
            Ok(self.hub.field(CLUSTER, "", PULL_MEMBER, "/metadata/annotations/flotilla.io~1review-deletions")?
                == "true")
        })
    }
}

/// Each role with its namespace and the end of its name.
fn roles() -> [(&'static str, &'static str, Value); 3] {
    let rule = |group: &str, resources: &str, names: &str, verbs: &str| {
        let [resources, names, verbs] = [resources, names, verbs].map(|it| Vec::from_iter(it.split_whitespace()));
        json!({"apiGroups": [group], "resources": resources, "resourceNames": names, "verbs": verbs})
    };
    let interpreters = "resourceinterpretercustomizations resourceinterpreterwebhookconfigurations";
    let everywhere = json!([
        rule("cluster.karmada.io", "clusters", "", "create list watch"),
        rule("cluster.karmada.io", "clusters", PULL_MEMBER, "get delete"),
        rule("cluster.karmada.io", "clusters/status", PULL_MEMBER, "update"),
        rule("config.karmada.io", interpreters, "", "get list watch"),
        rule("coordination.k8s.io", "leases", "", "get create update"),
        rule("certificates.k8s.io", "certificatesigningrequests", "", "get create"),
        rule("", "namespaces", "", "get"),
        rule("", "services", "", "list watch"),
        rule("", "events", "", "create patch update"),
    ]);
    let secrets =
        json!([rule("", "secrets", "", "create"), rule("", "secrets", "member1 member1-impersonator", "get patch")]);
    let works = json!([
        rule("work.karmada.io", "works", "", "get list watch create update delete"),
        rule("work.karmada.io", "works/status", "", "patch update"),
    ]);
    [("", "agent", everywhere), ("karmada-cluster", "agent-secret", secrets), (WORKS, "agent-work", works)]
}
