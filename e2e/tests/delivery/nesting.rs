//! Objects that are nested up to the limit, and beyond it.

use flotilla_e2e::{
    ApiServer, Result, World,
    kinds::{BINDING, Kind, POLICY},
    objects::{self, With},
    until, until_eq,
};
use serde_json::{Value, json};

use crate::{WORKS, WORLD, delete_work, wait_failed, wait_for_namespace, work};

const NEST: Kind = Kind::new("nesting.example.io/v1", "Nest");
const LIMIT: &str = "the limit is 100 levels";

/// An object of `levels` levels, itself included.
fn nest(ns: &str, name: &str, levels: usize) -> Value {
    objects::object(NEST, ns, name).with(json!({"spec": (2..levels).fold(json!({}), |inner, _| json!({"a": inner}))}))
}

/// kubectl reads any depth, which the tests' own client does not.
fn patch(server: &ApiServer, resource: &str, ns: &str, name: &str, path: &str, value: &Value) -> Result<()> {
    let patch = json!([{"op": "replace", "path": path, "value": value}]).to_string();
    server.kubectl(&["patch", resource, name, "-n", ns, "--type=json", "-p", &patch]).map(drop)
}

fn has(server: &ApiServer, resource: &str, ns: &str, name: &str) -> Result<bool> {
    Ok(!server.kubectl(&["get", resource, name, "-n", ns, "--ignore-not-found", "-o=name"])?.is_empty())
}

fn refusal(world: &World, ns: &str, name: &str) -> Result<bool> {
    Ok(world.hub.get(BINDING, ns, &format!("{name}-nest"))?["status"].to_string().contains(LIMIT))
}

#[test]
fn an_object_beyond_the_limit_is_refused_and_one_that_is_there_can_be_deleted() -> Result<()> {
    WORLD.exclusive(|world, ns| {
        let (hub, member) = (&world.hub, &world.members[0]);
        world.install_everywhere(&objects::custom_kind(NEST, true))?;
        wait_for_namespace(world, ns)?;
        hub.create(&objects::policy(ns, "all", &[NEST.all()], &["member1"]))?;
        hub.create(&nest(ns, "beyond", 101))?;
        hub.create(&work(ns, &[nest(ns, "by-hand", 101)]))?;
        let names = ["deleted", "preserved", "fixed"];
        for name in names {
            hub.create(&nest(ns, name, 100))?;
            until("delivery at the limit", || member.has(NEST, ns, name))?;
        }
        until("the binding to give the limit", || refusal(world, ns, "beyond"))?;
        wait_failed(world, ns, LIMIT)?;
        assert!(!member.has(NEST, ns, "beyond")? && !member.has(NEST, ns, "by-hand")?);
        delete_work(world, ns)?;

        // As a manager without the limit leaves them.
        world.manager.kill()?;
        let work_of =
            |name| Ok(world.works_of(NEST, ns, name)?[0]["metadata"]["name"].as_str().unwrap_or("").to_owned());
        let works = names.into_iter().map(work_of).collect::<Result<Vec<_>>>()?;
        for ((name, work), levels) in names.into_iter().zip(&works).zip([124, 300, 124]) {
            let spec = &nest(ns, name, levels)["spec"];
            [hub, member].into_iter().try_for_each(|server| patch(server, "nests", ns, name, "/spec", spec))?;
            patch(hub, "works", WORKS, work, "/spec/workload/manifests/0/spec", spec)?;
        }
        world.manager.restart(&[])?;
        until("the binding to give the limit", || refusal(world, ns, "deleted"))?;

        patch(hub, "nests", ns, "fixed", "/spec", &json!({"flat": true}))?;
        until_eq("the fixed object", || member.field(NEST, ns, "fixed", "/spec"), json!({"flat": true}))?;
        hub.kubectl(&["delete", "nests", "deleted", "-n", ns])?;
        until_eq("the Work to go", || has(hub, "works", WORKS, &works[0]), false)?;
        assert!(!has(member, "nests", ns, "deleted")?);

        hub.patch(POLICY, ns, "all", json!({"spec": {"preserveResourcesOnDeletion": true}}))?;
        hub.kubectl(&["delete", "nests", "preserved", "-n", ns])?;
        until_eq("the Work to go", || has(hub, "works", WORKS, &works[1]), false)?;
        assert!(has(member, "nests", ns, "preserved")?);
        Ok(())
    })
}
