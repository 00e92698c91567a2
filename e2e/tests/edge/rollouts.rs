//! An edge member under a staged rollout.

use flotilla_e2e::{
    Result,
    kinds::{DEPLOYMENT, ROLLOUT},
    objects::{With, object},
    until_eq,
};
use serde_json::json;

use crate::{EDGE, policy};

#[test]
fn the_gates_wait_for_the_agents_report_of_this_very_revision() -> Result<()> {
    EDGE.test(|edge, ns| {
        let (hub, member) = (edge.hub(), edge.member());
        hub.create(&policy(ns))?;
        edge.deploy(ns, "web")?;
        let spec = json!({"resourceSelectors": [DEPLOYMENT.all()], "soak": "0s", "onFailure": "Rollback"});
        hub.create(&object(ROLLOUT, ns, "web").with_spec(spec))?;
        let status = |field: &str| hub.field(ROLLOUT, ns, "web", &format!("/status/{field}"));
        until_eq("protection", || status("stable"), 1)?;

        let min_ready = || member.field(DEPLOYMENT, ns, "web", "/spec/minReadySeconds");
        let release = |seconds: u32| {
            hub.patch(DEPLOYMENT, ns, "web", json!({"spec": {"minReadySeconds": seconds}}))?;
            until_eq("the edit", min_ready, seconds)
        };
        release(1)?;
        edge.world.stays("the gate, on old status", || status("pins/0/healthySince"), json!(null))?;
        member.report_ready(DEPLOYMENT, ns, "web")?;
        until_eq("completion", || status("stable"), 2)?;

        release(2)?;
        let generation = member.field(DEPLOYMENT, ns, "web", "/metadata/generation")?;
        let conditions = json!([{"type": "Progressing", "status": "False", "reason": "ProgressDeadlineExceeded"}]);
        member.patch_status(
            DEPLOYMENT,
            ns,
            "web",
            json!({"observedGeneration": generation, "conditions": conditions}),
        )?;
        until_eq("the rollback", min_ready, 1)
    })
}
