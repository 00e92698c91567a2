//! What a release is given to deliver before its objects are recorded.

use flotilla_e2e::{
    Kind, Result, World,
    jobs::job,
    kinds::*,
    objects::{self, With, object},
    until, until_eq,
};
use serde_json::{Value, json};

pub(crate) const NS: &str = "shop";
/// What an override makes of the Secret `password`.
pub(crate) const OVERRIDDEN: &str = "bWVtYmVy";

const WIDGET: Kind = Kind::new("example.com/v1", "Widget");
const BOTH: [&str; 2] = ["member1", "member2"];
const TEMPLATES: [Kind; 8] = [CLAIM, CONFIG_MAP, DEPLOYMENT, JOB, SECRET, SERVICE, SERVICE_ACCOUNT, WIDGET];

pub(crate) fn widgets() -> Value {
    objects::custom_kind(WIDGET, false)
}

fn policies() -> Vec<Value> {
    let policy = |name, selectors: &[Value]| objects::policy(NS, name, selectors, &BOTH);
    let divided = json!({"replicaSchedulingType": "Divided", "replicaDivisionPreference": "Weighted"});
    let (plain, workloads) = (
        [CONFIG_MAP.labelled(json!({"sent": "yes"})), SECRET.all(), SERVICE.all(), SERVICE_ACCOUNT.all(), WIDGET.all()],
        [DEPLOYMENT.named("web"), DEPLOYMENT.named("idle"), JOB.named("done")],
    );
    let overrides = |name, selector: Value, path, value: Value| {
        let overriders = json!({"plaintext": [{"path": path, "operator": "replace", "value": value}]});
        let rule = json!({"targetCluster": {"clusterNames": ["member1"]}, "overriders": overriders});
        object(OVERRIDE_POLICY, NS, name).with_spec(json!({"resourceSelectors": [selector], "overrideRules": [rule]}))
    };
    vec![
        overrides("password", SECRET.all(), "/data/value", json!(OVERRIDDEN)),
        overrides("standby", DEPLOYMENT.named("released"), "/spec/replicas", json!(0)),
        policy("plain", &plain),
        policy("workloads", &workloads).with_spec(json!({"propagateDeps": true})),
        policy("divided", &[DEPLOYMENT.named("api"), JOB.named("batch")])
            .with_spec(json!({"placement": {"replicaScheduling": divided}})),
        policy("released", &[DEPLOYMENT.named("released")]),
        objects::policy("", "roles", &[CLUSTER_ROLE.named(NS)], &BOTH),
    ]
}

fn templates() -> Vec<Value> {
    let config_map = |name| objects::config_map(NS, name, json!({"v": "1"}));
    vec![
        config_map("conf"),
        config_map("edited").with_labels(json!({"sent": "yes"})),
        config_map("deleted").with_labels(json!({"sent": "yes"})),
        objects::claim(NS, "data"),
        objects::mounting_deployment(NS, "web", 2).with(json!({"metadata": {"annotations": {
            "meta.helm.sh/release-name": NS,
            "meta.helm.sh/release-namespace": NS,
        }}})),
        objects::deployment(NS, "api", 5),
        objects::deployment(NS, "idle", 0),
        objects::deployment(NS, "released", 3),
        job(NS, "done"),
        job(NS, "batch").with_spec(json!({"parallelism": 3, "completions": 9})),
        object(SECRET, NS, "password").with(json!({"data": {"value": "aHVi"}})),
        object(SERVICE, NS, "web").with_spec(json!({"type": "NodePort", "ports": [{"port": 80}]})),
        object(SERVICE_ACCOUNT, NS, "web").with(json!({"imagePullSecrets": [{"name": "password"}]})),
        object(WIDGET, NS, "widget").with_spec(json!({"size": 1})),
        object(CLUSTER_ROLE, "", NS),
    ]
}

/// Lets the manager settle the scenario, and returns one line of `[server, object]` for each object.
pub(crate) fn record() -> Result<String> {
    let world = World::builder().start()?;
    world.install_everywhere(&widgets())?;
    let objects = [vec![object(NAMESPACE, "", NS)], policies(), templates()].concat();
    world.hub.kubectl_apply(&json!({"apiVersion": "v1", "kind": "List", "items": objects}).to_string())?;
    for member in &world.members {
        member.complete_job(NS, "done")?;
        ["web", "api", "released"].into_iter().try_for_each(|name| member.report_ready(DEPLOYMENT, NS, name))?;
    }
    until_eq("the sum", || world.hub.field(DEPLOYMENT, NS, "api", "/status/readyReplicas"), 5)?;
    world.hub.delete(POLICY, NS, "released")?;
    until("the release", || Ok(!world.hub.has(POLICY, NS, "released")?))?;
    world.settle()?;
    world.manager.kill()?;

    let is_ours = |object: &Value| {
        let metadata = &object["metadata"];
        let is_execution_namespace = metadata["name"].as_str().is_some_and(|name| name.starts_with("karmada-es-"));
        let is_karmadas = object["apiVersion"].as_str().is_some_and(|version| version.contains("karmada.io/"));
        metadata["namespace"] == NS || metadata["name"] == NS || is_execution_namespace || is_karmadas
    };
    let on_hub = [CLUSTER, CLUSTER_POLICY, POLICY, OVERRIDE_POLICY, CLUSTER_BINDING, BINDING, WORK];
    let mut lines = String::new();
    for server in world.servers() {
        let own: &[Kind] = if server.name() == world.hub.name() { &on_hub } else { &[] };
        for kind in [&[NAMESPACE, CLUSTER_ROLE], &TEMPLATES[..], own].concat() {
            let stored = |item: Value| item.with(kind.all()).with(json!({"metadata": {"resourceVersion": null}}));
            for object in server.list(kind, "")?.into_iter().map(stored).filter(is_ours) {
                lines += &format!("{}\n", json!([server.name(), object]));
            }
        }
    }
    Ok(lines)
}
