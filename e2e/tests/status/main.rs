//! What tools read on the hub is true of the members.

mod custom_kinds;
mod divided_jobs;
mod finished;
mod flux;
mod helm;
mod interpreters;
mod members;
mod workloads;

use flotilla_e2e::{
    Kind, Result, Shared, World,
    kinds::{BINDING, CUSTOMIZATION},
    objects::{self, With},
    until_eq,
};
use serde_json::{Value, json};

const BOTH: [&str; 2] = ["member1", "member2"];

static WORLD: Shared<World> = Shared::new(|| World::builder().members(2).start());

/// Creates `template` and a policy of the same name, and waits until both members hold it.
fn spread(world: &World, template: &Value) -> Result<()> {
    let text = |field: &str| template["metadata"][field].as_str().unwrap_or_default();
    let (kind, ns, name) = (Kind::of(template)?, text("namespace"), text("name"));
    world.hub.create(&objects::policy(ns, name, &[kind.named(name)], &BOTH))?;
    world.hub.create(template)?;
    until_eq("delivery", || world.holders(kind, ns, name), BOTH)
}

/// Waits until both members hold `value` at `pointer`.
fn arrives(world: &World, kind: Kind, ns: &str, name: &str, pointer: &str, value: Value) -> Result<()> {
    let mut members = world.members.iter();
    members.try_for_each(|member| until_eq("the edit", || member.field(kind, ns, name, pointer), value.clone()))
}

fn binding(world: &World, kind: Kind, ns: &str, name: &str) -> Result<Value> {
    world.hub.get(BINDING, ns, &format!("{name}-{}", kind.name.to_lowercase()))
}

/// How many generations the template's `observedGeneration` is behind.
fn lag(world: &World, kind: Kind, ns: &str, name: &str) -> Result<i64> {
    let template = world.hub.get(kind, ns, name)?;
    let number = |pointer| template.pointer(pointer).and_then(Value::as_i64).unwrap_or(0);
    Ok(number("/metadata/generation") - number("/status/observedGeneration"))
}

/// A customization called `name` whose `AggregateStatus` sums `done` and then runs `finish`.
fn summing(kind: Kind, name: &str, finish: &str) -> Value {
    let script = format!(
        "function AggregateStatus(template, items)
           local done = 0
           for _, item in ipairs(items or {{}}) do done = done + ((item.status or {{}}).done or 0) end
           template.status = {{done = done}}
           {finish}
           return template
         end"
    );
    let spec = json!({"target": kind.all(), "customizations": {"statusAggregation": {"luaScript": script}}});
    objects::object(CUSTOMIZATION, "", name).with_spec(spec)
}
