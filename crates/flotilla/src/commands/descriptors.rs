//! `flotilla crds` and `flotilla controllers`, which print what the controllers' descriptors declare.

use std::io::{self, Write};

use flotilla_runtime::{Resources, Rule};
use serde_json::{Value, json};

use crate::controllers::{CONTROLLERS, manifests, names};

const READ: &[&str] = &["get", "list", "watch"];
const COUNT: &[&str] = &["list", "watch"];

/// What the manager does on the hub whichever controllers it runs.
const COMMON_RULES: &[Rule] = &[
    Resources("cluster.karmada.io", &["clusters"]).allow(READ),
    Resources("config.karmada.io", &["*"]).allow(READ),
    Resources("flotilla.io", &["*"]).allow(READ),
    Resources("policy.karmada.io", &["*"]).allow(READ),
    Resources("work.karmada.io", &["*"]).allow(READ),
    Resources("", &["namespaces"]).allow(READ),
    Resources("", &["events"]).allow(&["get", "create", "patch"]),
    // To tell the deletion of a CRD from that of its objects.
    Resources("apiextensions.k8s.io", &["customresourcedefinitions"]).allow(&["get"]),
    // To warn of an identity that API Priority and Fairness exempts.
    Resources("flowcontrol.apiserver.k8s.io", &["prioritylevelconfigurations"]).allow(&["get"]).named(&["exempt"]),
    // To find an interpreter webhook.
    Resources("", &["services"]).allow(&["get"]),
    // To warn of objects that no controller serves.
    Resources("apps.karmada.io", &["*"]).allow(COUNT),
    Resources("multicluster.x-k8s.io", &["*"]).allow(COUNT),
    Resources("networking.karmada.io", &["*"]).allow(COUNT),
];

pub(crate) fn print_crds(group: Option<&str>) -> anyhow::Result<()> {
    let mut manifests = manifests();
    if let Some(group) = group {
        manifests.retain(|manifest| manifest["spec"]["group"] == group);
        anyhow::ensure!(!manifests.is_empty(), "flotilla has no CRD in the group {group:?}");
    }
    let mut stdout = io::stdout().lock();
    for manifest in manifests {
        write!(stdout, "---\n{}", serde_saphyr::to_string(&manifest)?)?;
    }
    Ok(stdout.flush()?)
}

/// From this, `make generate` writes the chart's rights and schema, and the reference.
pub(crate) fn print_controllers() -> anyhow::Result<()> {
    let controllers: Vec<_> = names(CONTROLLERS).into_iter().map(describe).collect();
    Ok(writeln!(io::stdout(), "{}", json!({"rules": COMMON_RULES, "controllers": controllers}))?)
}

fn describe(name: &str) -> Value {
    let parts = || CONTROLLERS.iter().filter(|controller| controller.name == name);
    json!({
        "name": name,
        "about": Vec::from_iter(parts().map(|part| part.about)).join(". "),
        "onByDefault": parts().all(|part| part.on_by_default),
        "requiredFlag": parts().find_map(|part| part.required_flag),
        "gate": parts().next().and_then(|part| part.gate).map(|gate| format!("{gate:?}")),
        "rules": Vec::from_iter(parts().flat_map(|part| part.rights.rules)),
        "templates": Vec::from_iter(parts().flat_map(|part| part.rights.templates)),
        "memberSecrets": parts().any(|part| part.rights.member_secrets),
    })
}
