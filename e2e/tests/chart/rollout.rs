//! A rollout under the chart's rights.

use flotilla_e2e::{
    ApiServer, Client, Result,
    kinds::{CONFIG_MAP, DEPLOYMENT, NAMESPACE, ROLLOUT, SECRET},
    objects::{self, With, object},
    rollouts::{self, REVISIONS},
    until, until_eq,
};
use serde_json::json;

const NS: &str = "staged";

/// Leaves a rollout that was halted by a check on the source `main`.
pub(crate) fn halt(hub: &Client, member: &ApiServer) -> Result<()> {
    hub.create(&object(NAMESPACE, "", NS))?;
    let policy = objects::policy(NS, "web", &[DEPLOYMENT.all()], &[member.name()]);
    hub.create(&policy.with_spec(json!({"propagateDeps": true})))?;
    hub.create(&objects::config_map(NS, "conf", json!({"edit": "0"})))?;
    let volumes = json!([{"name": "conf", "configMap": {"name": "conf"}}]);
    hub.create(&objects::deployment(NS, "web", 1).with_spec(json!({"template": {"spec": {"volumes": volumes}}})))?;
    member.report_ready(DEPLOYMENT, NS, "web")?;
    until("the dependency", || member.has(CONFIG_MAP, NS, "conf"))?;

    let checks = json!([{"name": "errors", "source": "main", "query": "vector(1)", "max": 0}]);
    rollouts::protect(
        hub,
        NS,
        "web",
        json!({"resourceSelectors": [DEPLOYMENT.all()], "soak": "1s", "checks": checks}),
    )?;
    edit(hub, member, "1", "Halted")
}

/// Takes the rollout that [`halt`] has left through a good revision, and deletes it with its revisions.
pub(crate) fn mend_and_delete(hub: &Client, member: &ApiServer) -> Result<()> {
    hub.patch(ROLLOUT, NS, "web", json!({"spec": {"checks": null}}))?;
    edit(hub, member, "2", "Complete")?;
    hub.delete(ROLLOUT, NS, "web")?;
    until("the rollout to go", || Ok(!hub.has(ROLLOUT, NS, "web")? && hub.list(SECRET, REVISIONS)?.is_empty()))
}

fn edit(hub: &Client, member: &ApiServer, value: &str, phase: &str) -> Result<()> {
    hub.patch(CONFIG_MAP, NS, "conf", json!({"data": {"edit": value}}))?;
    until_eq("the edit", || member.field(CONFIG_MAP, NS, "conf", "/data/edit"), value)?;
    let reached = || {
        member.report_ready(DEPLOYMENT, NS, "web")?;
        hub.field(ROLLOUT, NS, "web", "/status/phase")
    };
    until_eq("the rollout's phase", reached, phase)
}
