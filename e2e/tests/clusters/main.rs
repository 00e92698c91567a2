//! Members: their status, their namespaces, eviction from them, and unjoining.

mod eviction;
mod identity;
mod namespaces;
mod status;
mod unjoining;

use flotilla_e2e::{Result, Shared, World, kinds::CLUSTER, objects::condition};
use serde_json::Value;

static WORLD: Shared<World> = Shared::new(|| {
    let flags = [
        // A test writes `remedyActions` in place of that controller.
        "--controllers=*,scheduler,-remedy",
        "--feature-gates=Failover=true",
        "--enable-no-execute-taint-eviction",
        "--resource-eviction-rate=20",
        "--cluster-monitor-period=500ms",
        "--cluster-monitor-grace-period=4s",
        "--cluster-startup-grace-period=2s",
    ];
    World::builder().members(2).flags(&flags).start()
});

const BOTH: [&str; 2] = ["member1", "member2"];

/// One field of one condition of a Cluster, or the empty string.
fn condition_text(world: &World, cluster: &str, condition_type: &str, field: &str) -> Result<String> {
    let cluster = world.hub.get(CLUSTER, "", cluster)?;
    Ok(condition(&cluster, condition_type)[field].as_str().unwrap_or_default().to_owned())
}

fn taint_keys(world: &World, cluster: &str) -> Result<Vec<Value>> {
    let taints = world.hub.field(CLUSTER, "", cluster, "/spec/taints")?;
    Ok(taints.as_array().into_iter().flatten().map(|taint| taint["key"].clone()).collect())
}
