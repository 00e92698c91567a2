//! Revisions that need more of a FederatedResourceQuota.

use anyhow::ensure;
use flotilla_e2e::{
    Result, flotilla,
    kinds::{DEPLOYMENT, QUOTA},
    objects::{With, object},
    until, until_eq,
};
use serde_json::json;

use crate::{App, NEW, OLD, WORLD, pod, with_approval};

#[test]
fn a_revision_starts_only_once_it_fits_and_keeps_its_room() -> Result<()> {
    WORLD.exclusive(|world, ns| {
        world.manager.restart(&["--feature-gates=FederatedQuotaEnforcement=true"])?;
        world.hub.create(&object(QUOTA, ns, "team").with_spec(json!({"overall": {"cpu": "3"}})))?;
        let app = App::staged(world, ns, with_approval())?;
        let used = || world.hub.field(QUOTA, ns, "team", "/status/overallUsed/cpu");
        until_eq("the quota", || world.hub.field(QUOTA, ns, "team", "/status/overall/cpu"), "3")?;

        let mut spec = pod(NEW, "conf");
        spec["template"]["spec"]["containers"][0]["resources"] = json!({"requests": {"cpu": "1"}});
        world.hub.patch(DEPLOYMENT, ns, "web", json!({"spec": spec}))?;
        until("the refusal", || {
            let mut command = flotilla()?;
            command.args(["rollout", "status", "web", "--watch=false", "-n", ns, "--kubeconfig"]);
            let printed =
                String::from_utf8(flotilla_e2e::outcome(command.arg(world.hub.kubeconfig("admin")?), "")?.stdout)?;
            ensure!(printed.contains("team) exceeded for resource cpu: requested sum 4, limit 3"), "{printed}");
            Ok(true)
        })?;
        // Another template's edit shows that a revision has been cut since.
        app.set_config("2")?;
        flotilla_e2e::within(120, || until_eq("the next revision", || app.configs(), json!(["2", "1"])))?;
        world.stays("the images", || app.images(), json!([OLD, OLD]))?;

        world.hub.patch(QUOTA, ns, "team", json!({"spec": {"overall": {"cpu": "4"}}}))?;
        until_eq("the canary", || app.images(), json!([NEW, OLD]))?;
        until_eq("room for all clusters", used, "4")?;
        app.approve()?;
        app.run_until(3, "Complete")?;
        world.stays("the usage", used, "4")
    })
}
