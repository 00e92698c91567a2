//! The pages of a rollout and of a cluster, and their buttons.

use flotilla_e2e::{
    kinds::{POLICY, ROLLOUT},
    rollouts::{protect, with_deployment_controllers},
};

use crate::*;

#[test]
fn a_rollout_is_paused_resumed_and_approved_for_the_revision_that_was_shown() -> Result<()> {
    browse(|world, ns, browser| {
        deploy(world, ns, "web", &BOTH)?;
        let stages = json!([{"name": "canary", "clusters": {"clusterNames": ["member1"]}},
            {"name": "production", "approval": true}]);
        protect(
            &world.hub,
            ns,
            "web",
            json!({"resourceSelectors": [DEPLOYMENT.all()], "stages": stages, "soak": "1s"}),
        )?;
        let rollout = |pointer: &str| world.hub.field(ROLLOUT, ns, "web", pointer);
        with_deployment_controllers(&world.members, || {
            world.hub.patch(DEPLOYMENT, ns, "web", image("app:2"))?;
            // While the canary is unhealthy, another card pushes the link aside, and a click can miss it.
            until_eq("the canary to pass", || rollout("/status/waitingFor/reason"), "Approval")?;
            let read_only = sign_in(world, browser, &["-n", ns])?;
            browser.click("[aria-label=Rollouts] a", "web")?;
            browser.wait_text("main", &["Waiting for an approval", "canary", "Passed", "soak 1s", "app:2"])?;
            browser.wait_text("button:disabled", &["Pause", "Approve"])?;
            drop(read_only);

            let _console = sign_in(world, browser, &["-n", ns, "--allow-actions"])?;
            browser.click("[aria-label=Rollouts] a", "web")?;
            for (label, paused, situation) in [("Pause", true, "is paused"), ("Resume", false, "needs approval")] {
                browser.click("main button", label)?;
                browser.click("dialog button", label)?;
                until_eq("spec.paused", || Ok(rollout("/spec/paused")? == true), paused)?;
                // The buttons move once more when the status follows.
                browser.wait_text(".situation", &[situation])?;
            }

            browser.click("main button", "Approve")?;
            browser.wait_text("dialog", &["Let revision 2 enter production?", "app:2"])?;
            world.hub.patch(DEPLOYMENT, ns, "web", image("app:3"))?;
            until_eq("the next revision", || rollout("/status/target"), 3)?;
            browser.click("dialog button", "Approve")?;
            browser.wait_text("dialog", &["is revision 3, not 2"])?;
            assert_eq!(rollout("/status/approvals")?, Value::Null);
            browser.click("dialog button", "Close")?;

            browser.wait_text(".situation", &["Revision 3 needs approval"])?;
            browser.click("main button", "Approve")?;
            browser.click("dialog button", "Approve")?;
            browser.wait_text("main", &["Complete", "Revision 3 is stable"])
        })
    })
}

#[test]
fn a_cluster_shows_its_capacity_and_releases_only_the_deletions_that_were_shown() -> Result<()> {
    browse(|world, ns, browser| {
        world.members[0].add_node(ns, "8", "32Gi")?;
        ["first", "second"].iter().try_for_each(|name| deploy(world, ns, name, &["member1"]))?;
        let mistype = |name| {
            let placement = json!({"clusterAffinity": {"clusterNames": ["member-1"]}});
            world.hub.patch(POLICY, ns, name, json!({"spec": {"placement": placement}}))
        };
        let _console = sign_in(world, browser, &["-n", ns, "--allow-actions"])?;
        wait_healthy(browser, 2)?;
        browser.click("thead a", "member1")?;
        browser.wait_text("main", &["Ready", "of 8 cores", "of 32 GiB", "first", "second"])?;

        mistype("first")?;
        browser.wait_text("[aria-label='Held deletions']", &[&format!("Deployment {ns}/first"), "last copy"])?;
        browser.click("main button", "Release")?;
        mistype("second")?;
        browser.wait_text("[aria-label='Held deletions']", &[&format!("Deployment {ns}/second")])?;
        browser.click("dialog button", "Release")?;
        browser.wait_text("#toast", &["Released 1 deletion."])?;
        until_eq("the deletion", || world.members[0].has(DEPLOYMENT, ns, "first"), false)?;
        world.stays("the other copy", || world.members[0].has(DEPLOYMENT, ns, "second"), true)?;

        world.hub.delete(DEPLOYMENT, ns, "second")?;
        until_eq("the hold to end", || world.cluster_condition("member1", "DeletionsHeld"), "False")
    })
}
