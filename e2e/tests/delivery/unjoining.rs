//! What an unjoin leaves on the member.

use anyhow::ensure;
use flotilla_e2e::{kinds::*, objects::*};

use crate::*;

#[test]
fn unjoining_obeys_a_wish_to_preserve_that_no_binding_has_heard_of() -> Result<()> {
    WORLD.exclusive(|world, ns| {
        let member = world.spare_server(ns)?;
        world.join(ns, member.url(), "manager")?;
        for name in ["kept", "plain"] {
            world.hub.create(&policy(ns, name, &[CONFIG_MAP.named(name)], &[ns]))?;
            world.hub.create(&empty_config_map(ns, name))?;
            until("delivery", || member.has(CONFIG_MAP, ns, name))?;
        }

        world.manager.restart(&["--controllers=cluster,execution"])?;
        world.hub.patch(POLICY, ns, "kept", json!({"spec": {"preserveResourcesOnDeletion": true}}))?;
        world.hub.delete(CLUSTER, "", ns)?;

        until("the Works gone", || Ok(world.hub.list(WORK, &format!("karmada-es-{ns}"))?.is_empty()))?;
        ensure!(member.has(CONFIG_MAP, ns, "kept")? && !member.has(CONFIG_MAP, ns, "plain")?);
        world.manager.restart(&[])?;
        until_eq("the Cluster gone", || world.hub.has(CLUSTER, "", ns), false)
    })
}
