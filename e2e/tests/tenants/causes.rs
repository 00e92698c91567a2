//! The causes and images that members report.

use anyhow::ensure;
use flotilla_e2e::{
    Request, Result,
    kinds::{BINDING, DEPLOYMENT, EVENT, POD},
    objects::{self, With},
    until, until_some,
};
use serde_json::json;

use crate::{BOTH, WORLD, tenant, until_it_says};

#[test]
fn a_tenant_learns_why_a_copy_is_unhealthy_from_one_write() -> Result<()> {
    WORLD.exclusive(|world, ns| {
        let (hub, viewer, member) = (&world.hub, tenant(world, ns, "view")?, &world.members[1]);
        hub.create(&objects::policy(ns, "web", &[DEPLOYMENT.all()], &BOTH))?;
        hub.create(&objects::deployment(ns, "web", 1))?;
        world.members[0].report_ready(DEPLOYMENT, ns, "web")?;
        let generation =
            until_some("the copy", || Ok(member.field(DEPLOYMENT, ns, "web", "/metadata/generation")?.as_i64()))?;

        let pod = member.create(&objects::object(POD, ns, "web-1").with(objects::pod_template("web")))?;
        let wait_with = |reason: &str| {
            let container = json!({"name": "app", "image": "nginx:1.27", "imageID": "", "ready": false,
                "restartCount": 0, "state": {"waiting": {"reason": reason}}});
            member.patch_status(POD, ns, "web-1", json!({"containerStatuses": [container]}))
        };
        wait_with("ErrImagePull")?;
        let about =
            json!({"apiVersion": "v1", "kind": "Pod", "namespace": ns, "name": "web-1", "uid": pod["metadata"]["uid"]});
        let message = format!("Failed to pull image \x1b[2J\nimage{}", "!".repeat(900));
        let warning = json!({"type": "Warning", "reason": "Failed", "message": message, "involvedObject": about});
        member.create(&objects::object(EVENT, ns, "web-1.1").with(warning))?;
        let failed =
            json!({"type": "ReplicaFailure", "status": "True", "reason": "FailedCreate", "message": "over quota"});
        let status = json!({"observedGeneration": generation, "replicas": 1, "conditions": [failed]});
        member.patch_status(DEPLOYMENT, ns, "web", status)?;

        let cause = "ReplicaFailure is True (FailedCreate: over quota); container app is in ImagePullBackOff for \
                     nginx:1.27; latest warning: Failed: Failed to pull image  [2J image!";
        let text = until_it_says(&viewer, &format!("status -n {ns} --problems"), &[cause, "nginx:1.27   Unhealthy"])?;
        ensure!(!text.contains(&"!".repeat(300)) && !text.contains("member1"), "{text}");
        until_it_says(&viewer, &format!("explain deploy/web -n {ns}"), &[cause, "has the image nginx:1.27"])?;

        wait_with("ImagePullBackOff")?;
        member.delete(EVENT, ns, "web-1.1")?;
        world.settle_in(ns)?;
        let (mark, of_healthy) = (world.mark(), world.members[0].mark());
        world.manager.restart(&[])?;
        let asks =
            |request: &Request| request.verb == "list" && request.resource == "events" && request.namespace == ns;
        until("the member to be asked again", || Ok(mark.requests()?.iter().any(asks)))?;
        world.settle_in(ns)?;
        let mut writes = mark.writes()?;
        writes.retain(|write| write.namespace == ns || write.resource.starts_with("works"));
        ensure!(writes.is_empty(), "{writes:?}");
        ensure!(!of_healthy.requests()?.iter().any(asks), "the member with the healthy copy was asked");
        until_it_says(&viewer, &format!("status -n {ns}"), &[cause])?;

        member.report_ready(DEPLOYMENT, ns, "web")?;
        until("the cause to go", || {
            let works = json!(world.works_of(DEPLOYMENT, ns, "web")?);
            Ok(![works, hub.get(BINDING, ns, "web-deployment")?].iter().any(|it| it.to_string().contains("Diagnosed")))
        })
    })
}
