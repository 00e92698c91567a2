//! Lazy activation.

use flotilla_e2e::{
    Result,
    kinds::{CONFIG_MAP, POLICY},
    objects::{With, config_map, policy},
    until_eq,
};
use serde_json::json;

use crate::{WORLD, holder, target};

#[test]
fn only_an_edit_activates_a_lazy_policy_be_the_manager_up_or_down() -> Result<()> {
    WORLD.exclusive(|world, ns| {
        let hub = &world.hub;
        let targets =
            || ["older", "newer", "untouched"].iter().map(|name| target(world, ns, name)).collect::<Result<Vec<_>>>();
        let edit = |name| hub.patch(CONFIG_MAP, ns, name, json!({"data": {"v": "2"}}));

        hub.create(&config_map(ns, "older", json!({})))?;
        world.manager.kill()?;
        hub.create(
            &policy(ns, "p", &[CONFIG_MAP.all()], &["east"]).with_spec(json!({"activationPreference": "Lazy"})),
        )?;
        hub.create(&config_map(ns, "newer", json!({})))?;
        world.manager.restart(&[])?;
        hub.create(&config_map(ns, "untouched", json!({})))?;
        until_eq("templates newer than the policy", targets, ["", "east", "east"])?;
        until_eq("a dormant claim", || Ok(holder(&hub.get(CONFIG_MAP, ns, "older")?)), "p")?;

        hub.patch(POLICY, ns, "p", json!({"spec": {"placement": {"clusterAffinity": {"clusterNames": ["west"]}}}}))?;
        world.stays("the bindings", targets, ["", "east", "east"])?;

        world.manager.kill()?;
        edit("older")?;
        world.manager.restart(&[])?;
        until_eq("an edit made meanwhile", targets, ["west", "east", "east"])?;
        edit("newer")?;
        until_eq("an edit made now", targets, ["west", "west", "east"])?;
        world.stays("the bindings", targets, ["west", "west", "east"])
    })
}
