//! The time to match one template against 100 and against 10,000 policies, all in its namespace.
//!
//! Run it with `cargo bench -p flotilla-detector`.

use std::{error::Error, hint::black_box, time::Instant};

use flotilla_api::{Gvk, ObjectKey, keys};
use flotilla_detector::{Hub, Policies, Template, winner};
use flotilla_informer::Object;
use serde_json::{Value, json};

const TEMPLATES: usize = 100;
const ROUNDS: usize = 50;

/// The selector of the policy with a number. It matches the template with that number.
type Shape = fn(usize) -> Value;

const SHAPES: [(&str, Shape); 6] = [
    ("names", |n| json!({"name": format!("app{n}")})),
    ("one label each", |n| json!({"labelSelector": {"matchLabels": {"name": format!("app{n}")}}})),
    (
        "a shared label and an own one",
        |n| json!({"labelSelector": {"matchLabels": {"env": "prod", "name": format!("app{n}")}}}),
    ),
    (
        "a grid of two labels",
        |n| json!({"labelSelector": {"matchLabels": {"row": (n / 100).to_string(), "column": (n % 100).to_string()}}}),
    ),
    ("In expressions", |n| {
        let test = json!({"key": "name", "operator": "In", "values": [format!("app{n}"), format!("old{n}")]});
        json!({"labelSelector": {"matchExpressions": [test]}})
    }),
    ("all matching", |_| json!({"labelSelector": {"matchLabels": {"env": "prod"}}})),
];

struct OpenHub;

impl Hub for OpenHub {
    fn allows_preemption(&self) -> bool {
        true
    }

    fn propagates(&self, _: &Gvk) -> bool {
        true
    }

    fn skips_namespace(&self, _: &str) -> bool {
        false
    }

    fn has_override(&self, _: &ObjectKey) -> bool {
        true
    }
}

fn main() -> Result<(), Box<dyn Error>> {
    println!("{:<32}{:>14}{:>17}{:>8}", "selectors", "100 policies", "10,000 policies", "ratio");
    for (name, shape) in SHAPES {
        let (few, many) = (microseconds(shape, 100)?, microseconds(shape, 10_000)?);
        println!("{name:<32}{few:>11.2} µs{many:>14.2} µs{:>8.2}", many / few);
    }
    Ok(())
}

/// The time per template in the quickest round, which other work on the machine disturbed least.
fn microseconds(shape: Shape, count: usize) -> Result<f64, Box<dyn Error>> {
    let mut policies = Policies::default();
    for number in 0..count {
        policies.insert(Object::from_value(&policy(number, shape(number)))?)?;
    }
    let mut templates = Vec::new();
    for number in (0..count).step_by(count / TEMPLATES) {
        templates.push(Template::read(&*Object::from_value(&deployment(number))?)?);
    }
    let mut quickest = f64::MAX;
    for _ in 0..ROUNDS {
        let started = Instant::now();
        for template in &templates {
            black_box(winner(template, &policies, &OpenHub)).ok_or("a template found no policy")?;
        }
        quickest = quickest.min(started.elapsed().as_secs_f64());
    }
    Ok(quickest * 1e6 / TEMPLATES as f64)
}

fn policy(number: usize, mut selector: Value) -> Value {
    json_patch::merge(&mut selector, &json!({"apiVersion": "apps/v1", "kind": "Deployment"}));
    json!({
        "apiVersion": "policy.karmada.io/v1alpha1",
        "kind": "PropagationPolicy",
        "metadata": {"namespace": "team", "name": format!("p{number}"), "labels": {keys::POLICY_ID: "id"}},
        "spec": {"resourceSelectors": [selector]},
    })
}

fn deployment(number: usize) -> Value {
    let name = format!("app{number}");
    let (row, column) = ((number / 100).to_string(), (number % 100).to_string());
    let labels = json!({"name": name, "env": "prod", "row": row, "column": column});
    json!({"apiVersion": "apps/v1", "kind": "Deployment", "metadata": {"namespace": "team", "name": name, "labels": labels}})
}
