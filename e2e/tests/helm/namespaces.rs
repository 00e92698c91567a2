//! What a selector for all kinds sends, and what it costs.

use flotilla_e2e::{
    Kind, Result,
    kinds::{CONFIG_MAP, POLICY, SERVICE_ACCOUNT},
    objects::{self, With, object},
    until_eq,
};
use serde_json::json;

use crate::{BOTH, WORLD};

const ALL_KINDS: Kind = Kind::new("flotilla.io/v1alpha1", "AllKinds");
const LIMIT_RANGE: Kind = Kind::new("v1", "LimitRange");
const POD_TEMPLATE: Kind = Kind::new("v1", "PodTemplate");
const GADGET: Kind = Kind::new("late.example.io/v1", "Gadget");

#[test]
fn a_kind_is_cached_only_once_an_object_of_it_is_selected() -> Result<()> {
    WORLD.exclusive(|world, ns| {
        let hub = &world.hub;
        hub.create(&object(LIMIT_RANGE, "default", "elsewhere"))?;
        hub.create(&object(SERVICE_ACCOUNT, ns, "default"))?;
        hub.create(&objects::config_map(ns, "before", json!({})))?;
        hub.create(&objects::policy(ns, "all", &[ALL_KINDS.all()], &BOTH))?;
        until_eq("what was there", || world.holders(CONFIG_MAP, ns, "before"), BOTH)?;

        let is_cached = || {
            let metrics = world.manager.metrics()?;
            Ok(metrics.lines().any(|it| it.contains("\"hub\"") && it.contains("LimitRange") && !it.ends_with(" 0")))
        };
        let unselected = || Ok((is_cached()?, world.holders(SERVICE_ACCOUNT, ns, "default")?));
        world.stays("what is not selected", unselected, (false, vec![]))?;

        hub.create(&objects::policy("default", "all", &[ALL_KINDS.labelled(json!({"sent": "yes"}))], &BOTH))?;
        hub.create(&object(POD_TEMPLATE, "default", "passed").with(json!({
            "metadata": {"labels": {"sent": "later"}}, "template": objects::pod_template("passed"),
        })))?;
        hub.create(&object(LIMIT_RANGE, ns, "after"))?;
        until_eq("the first of its kind", || world.holders(LIMIT_RANGE, ns, "after"), BOTH)?;
        until_eq("the cache", is_cached, true)?;
        // The watch has passed the PodTemplate by, so its kind must be listed again.
        let later = json!({"spec": {"resourceSelectors": [ALL_KINDS.labelled(json!({"sent": "later"}))]}});
        hub.patch(POLICY, "default", "all", later)?;
        until_eq("what a new selector picks", || world.holders(POD_TEMPLATE, "default", "passed"), BOTH)?;

        world.install_everywhere(&objects::custom_kind(GADGET, true))?;
        hub.create(&object(GADGET, ns, "new").with_spec(json!({"size": 1})))?;
        until_eq("a kind that came later", || world.holders(GADGET, ns, "new"), BOTH)?;

        world.manager.kill()?;
        hub.patch(GADGET, ns, "new", json!({"spec": {"size": 2}}))?;
        world.manager.restart(&[])?;
        until_eq("an edit while no manager ran", || world.members[0].field(GADGET, ns, "new", "/spec/size"), 2)
    })
}
