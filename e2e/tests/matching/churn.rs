//! Templates and policies are made, changed and deleted at full speed, across restarts.

use anyhow::{Context, ensure};
use fastrand::Rng;
use flotilla_e2e::{
    Kind, Refusal, Result, World,
    kinds::{BINDING, CLUSTER_POLICY, CONFIG_MAP, POLICY, SECRET},
    objects::{With, object, policy},
    until,
};
use serde_json::{Value, json};

use crate::{WORLD, holder};

const KINDS: [Kind; 2] = [CONFIG_MAP, SECRET];
const STEPS: usize = 150;

/// `FLOTILLA_SEED` picks another sequence.
#[test]
fn every_selected_template_ends_up_claimed_and_nothing_is_left_over() -> Result<()> {
    let seed = std::env::var("FLOTILLA_SEED").map_or(Ok(1), |seed| seed.parse())?;
    WORLD.exclusive(|world, ns| {
        let mut rng = Rng::with_seed(seed);
        for round in 0..3 {
            for step in 0..STEPS {
                if step == STEPS / 2 && round > 0 {
                    world.manager.launch(&[])?;
                }
                change_something(world, ns, &mut rng)?;
            }
            until("claims and bindings to agree with the policies", || check(world, ns).map(|()| true))
                .with_context(|| format!("seed {seed}, round {round}"))?;
        }
        for (kind, policy) in policies(world, ns)? {
            world.hub.delete(kind, text(&policy["metadata"]["namespace"]), text(&policy["metadata"]["name"]))?;
        }
        until("everything to be released", || Ok(policies(world, ns)?.is_empty() && check(world, ns).map(|()| true)?))
    })
}

fn change_something(world: &World, ns: &str, rng: &mut Rng) -> Result<()> {
    let wanted = if rng.bool() { random_template(ns, rng) } else { random_policy(ns, rng) };
    let kind = Kind::of(&wanted)?;
    let (namespace, name) = (text(&wanted["metadata"]["namespace"]), text(&wanted["metadata"]["name"]));
    let outcome = match rng.u8(..4) {
        0 => world.hub.delete(kind, namespace, name),
        1 => world.hub.patch(kind, namespace, name, wanted.clone()).map(drop),
        _ => world.hub.create(&wanted).map(drop),
    };
    // The object may or may not exist by now.
    outcome.or_else(|error| match error.downcast_ref() {
        Some(Refusal { code: 404 | 409, .. }) => Ok(()),
        _ => Err(error),
    })
}

fn random_template(ns: &str, rng: &mut Rng) -> Value {
    let name = format!("t{}", rng.u8(..8));
    object(KINDS[rng.usize(..2)], ns, &name).with_labels(json!({"team": rng.u8(..3).to_string()}))
}

fn random_policy(ns: &str, rng: &mut Rng) -> Value {
    let kind = KINDS[rng.usize(..2)];
    let (selector, preemption) = match rng.u8(..5) {
        0 => (kind.all(), "Never"),
        1 | 2 => (kind.labelled(json!({"team": rng.u8(..3).to_string()})), "Never"),
        _ => (kind.named(&format!("t{}", rng.u8(..8))), if rng.bool() { "Always" } else { "Never" }),
    };
    let number = rng.u8(..8);
    let scope = if number < 6 { ns } else { "" };
    let cluster = format!("c{}", rng.u16(..));
    policy(scope, &format!("{ns}-p{number}"), &[selector.with(json!({"namespace": ns}))], &[&cluster])
        .with_spec(json!({"priority": rng.i32(0..3), "preemption": preemption}))
}

fn policies(world: &World, ns: &str) -> Result<Vec<(Kind<'static>, Value)>> {
    let global = world.hub.list(CLUSTER_POLICY, "")?.into_iter().map(|policy| (CLUSTER_POLICY, policy));
    let own = world.hub.list(POLICY, ns)?.into_iter().map(|policy| (POLICY, policy));
    Ok(own.chain(global).filter(|(_, policy)| policy["spec"]["resourceSelectors"][0]["namespace"] == ns).collect())
}

fn selects(policy: &Value, kind: Kind, template: &Value) -> bool {
    let selector = &policy["spec"]["resourceSelectors"][0];
    let fits = |wanted: &Value, found: &Value| wanted.is_null() || wanted == found;
    selector["kind"] == kind.name
        && fits(&selector["name"], &template["metadata"]["name"])
        && fits(&selector["labelSelector"]["matchLabels"]["team"], &template["metadata"]["labels"]["team"])
}

/// Fails with the first thing that is not yet as it should be.
fn check(world: &World, ns: &str) -> Result<()> {
    let policies: Vec<_> = policies(world, ns)?.into_iter().map(|(_, policy)| policy).collect();
    ensure!(policies.iter().all(|policy| policy["metadata"]["deletionTimestamp"].is_null()), "a policy is terminating");
    let mut bindings = world.hub.list(BINDING, ns)?;
    for kind in KINDS {
        for template in world.hub.list(kind, ns)? {
            let is_own = |binding: &mut Value| binding["spec"]["resource"]["uid"] == template["metadata"]["uid"];
            let binding = bindings.extract_if(.., is_own).next().unwrap_or_default();
            let selecting: Vec<_> = policies.iter().filter(|policy| selects(policy, kind, &template)).collect();
            check_claim(&template, &binding, &selecting).with_context(|| format!("{} {template}", kind.name))?;
        }
    }
    ensure!(bindings.is_empty(), "bindings without a template: {bindings:?}");
    Ok(())
}

fn check_claim(template: &Value, binding: &Value, selecting: &[&Value]) -> Result<()> {
    ensure!(holder(template) == holder(binding), "its binding is claimed by {:?}", holder(binding));
    if selecting.is_empty() {
        ensure!(holder(template).is_empty() && policy_ids(template).is_empty(), "a claim without a reason");
        return Ok(());
    }
    let policy = selecting.iter().find(|policy| policy["metadata"]["name"] == holder(template));
    let policy = policy.context("no policy that selects it holds it")?;
    ensure!(policy_ids(template) == policy_ids(policy) && policy_ids(binding) == policy_ids(policy), "a wrong id");
    ensure!(binding["spec"]["placement"] == policy["spec"]["placement"], "an outdated placement");

    let strength = |policy: &Value| (policy["metadata"]["namespace"].is_string(), policy["spec"]["priority"].as_i64());
    let preempts = |rival: &&Value| rival["spec"]["preemption"] == "Always" && strength(rival) > strength(policy);
    ensure!(!selecting.iter().any(preempts), "a stronger policy has not preempted");
    Ok(())
}

fn policy_ids(object: &Value) -> Vec<(&String, &Value)> {
    let labels = object["metadata"]["labels"].as_object().into_iter().flatten();
    labels.filter(|(key, _)| key.ends_with("propagationpolicy.karmada.io/permanent-id")).collect()
}

fn text(value: &Value) -> &str {
    value.as_str().unwrap_or_default()
}
