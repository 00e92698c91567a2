//! The agent shares an object's fields as delivery to a Push member does.

use flotilla_e2e::{
    Result,
    kinds::{DEPLOYMENT, OVERRIDE_POLICY},
    objects::{With, condition, object},
    until, until_eq,
};
use serde_json::json;

use crate::{EDGE, policy};

#[test]
fn a_controllers_field_stays_and_is_listed_and_a_dropped_field_is_named() -> Result<()> {
    EDGE.test(|edge, ns| {
        let says = |type_, words: &str| {
            let work = || Ok::<_, anyhow::Error>(edge.world.works_of(DEPLOYMENT, ns, "web")?.remove(0));
            until(words, || Ok(condition(&work()?, type_)["message"].to_string().contains(words)))
        };
        let selector = || edge.member().field(DEPLOYMENT, ns, "web", "/spec/template/spec/nodeSelector");
        let add = |manager: &str, key: &str| {
            let path = format!("{}?fieldManager={manager}", edge.member().path(DEPLOYMENT, ns, "web")?);
            let patch = json!({"spec": {"template": {"spec": {"nodeSelector": {key: "1"}}}}});
            edge.member().call("PATCH", &path, Some(&patch))
        };
        edge.hub().create(&policy(ns))?;
        edge.deploy(ns, "web")?;

        add("placer", "pool")?;
        says("FieldsKept", "spec.template.spec.nodeSelector.pool (placer)")?;
        add("kubectl-edit", "debug")?;
        edge.scale(ns, "web", 3)?;
        edge.wait_replicas(ns, "web", 3)?;
        until_eq("the controller's key alone", selector, json!({"pool": "1"}))?;

        let unknown = json!({"plaintext": [{"operator": "add", "path": "/spec/futureField", "value": "x"}]});
        let rules = json!({"overrideRules": [{"overriders": unknown}]});
        edge.hub().create(&object(OVERRIDE_POLICY, ns, "future").with_spec(rules))?;
        says("Applied", "dropped spec.futureField")
    })
}
