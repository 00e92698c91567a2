//! Overrides, Works, dependencies, quotas and Events on real API servers.

mod dependencies;
mod events;
mod overrides;
mod quotas;
mod tenants;
mod works;

use flotilla_e2e::{Kind, Result, Shared, World, objects, objects::With, until_eq};
use serde_json::Value;

static WORLD: Shared<World> =
    Shared::new(|| World::builder().members(2).flags(&["--feature-gates=FederatedQuotaEnforcement=true"]).start());

const BOTH: [&str; 2] = ["member1", "member2"];
const NOWHERE: [&str; 0] = [];

/// Creates `template` with a policy of the same name that also says `spec`, and waits until `clusters` hold it.
fn spread(world: &World, template: &Value, clusters: &[&str], spec: Value) -> Result<()> {
    let text = |field: &str| template["metadata"][field].as_str().unwrap_or_default();
    let (kind, namespace, name) = (Kind::of(template)?, text("namespace"), text("name"));
    world.hub.create(&objects::policy(namespace, name, &[kind.named(name)], clusters).with_spec(spec))?;
    world.hub.create(template)?;
    until_eq("delivery", || world.holders(kind, namespace, name), clusters)
}

/// The value at `pointer` in each member's copy.
fn on_members(world: &World, kind: Kind, namespace: &str, name: &str, pointer: &str) -> Result<Value> {
    world.members.iter().map(|member| member.field(kind, namespace, name, pointer)).collect()
}
