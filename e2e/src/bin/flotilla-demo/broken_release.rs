//! The end of the demo's story: a rollout keeps a broken release on the canary, and takes it back.

use anyhow::{Result, ensure};
use flotilla_e2e::{
    ApiServer, World,
    kinds::{DEPLOYMENT, ROLLOUT},
    objects::pod_template,
    rollouts::{self, BROKEN, with_deployment_controllers},
    until_eq,
};
use serde_json::{Value, json};

use crate::story::{NAME, NAMESPACE};

const IMAGE: &str = "/spec/template/spec/containers/0/image";

pub(crate) fn tell(world: &World) -> Result<()> {
    let (hub, canary, other) = (&world.hub, &world.members[0], &world.members[1]);
    println!("\n5. A StagedRollout makes {} the canary of nginx. Then the hub gets a broken image.", canary.name());
    let stages = json!([{"name": "canary", "clusters": {"clusterNames": [canary.name()]}}, {"name": "production"}]);
    let spec = json!({"resourceSelectors": [DEPLOYMENT.named(NAME)], "stages": stages, "onFailure": "Rollback"});
    rollouts::protect(hub, NAMESPACE, NAME, spec)?;
    let image = |server: &ApiServer| server.field(DEPLOYMENT, NAMESPACE, NAME, IMAGE);
    let status = |field: &str| hub.field(ROLLOUT, NAMESPACE, NAME, &format!("/status/{field}"));
    let (good, broken, audit) = (image(hub)?, json!(format!("nginx:{BROKEN}")), other.mark());

    let set_image = |image: &Value| {
        let mut template = pod_template(NAME);
        template["spec"]["containers"][0]["image"] = image.clone();
        hub.patch(DEPLOYMENT, NAMESPACE, NAME, json!({"spec": {"template": template}}))
    };
    set_image(&broken)?;
    until_eq("the canary to get the image", || image(canary), broken)?;
    println!("   {} gets {}, and {} keeps {}.", canary.name(), image(canary)?, other.name(), image(other)?);

    println!("   The demo writes on {} that nginx has missed its progress deadline.", canary.name());
    with_deployment_controllers(&world.members[..1], || {
        until_eq("the rollback", || status("phase"), "RolledBack")?;
        until_eq("the canary to return", || image(canary), good.clone())
    })?;
    println!("   The rollout says: {}", status("message")?.as_str().unwrap_or_default());
    let writes = audit.writes_in(NAMESPACE)?;
    ensure!(writes.is_empty(), "{} was written to: {writes:?}", other.name());
    println!(
        "   {} is back on {good}. The audit log of {} shows {} writes.",
        canary.name(),
        other.name(),
        writes.len()
    );

    // The playground starts from a rollout that holds nothing.
    set_image(&good).map(drop)
}
