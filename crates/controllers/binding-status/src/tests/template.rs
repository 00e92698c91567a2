use flotilla_interpreter::Interpreter;

use super::*;
use crate::plan::template::{Aggregation, Template};

/// Claims the present generation whatever the members say.
const NAIVE: &str = "function AggregateStatus(template, items)
  local generation, replicas = template.metadata.generation, 0
  for _, item in ipairs(items or {}) do replicas = replicas + ((item.status or {}).replicas or 0) end
  template.status = {
    replicas = replicas, observedGeneration = generation, conditions = {{type = 'Ready', observedGeneration = generation}},
  }
  return template
end";

fn naive_interpreter() -> Interpreter {
    let interpreter = Interpreter::default();
    let spec = json!({
        "target": {"apiVersion": "apps/v1", "kind": "Deployment"},
        "customizations": {"statusAggregation": {"luaScript": NAIVE}},
    });
    interpreter.set_customizations([serde_json::from_value(json!({"spec": spec})).unwrap()]);
    interpreter
}

impl Fixture {
    fn stored(&self, inline: bool) -> Template {
        let generation = self.template["metadata"]["generation"].as_i64().unwrap();
        Template { object: self.template.clone(), generation, edited_generation: generation, inline }
    }

    async fn plan(&self, interpreter: &Interpreter, inline: bool) -> Option<Value> {
        Aggregation::new(&self.stored(inline), &self.state()).plan(interpreter).await.unwrap()
    }

    /// Plans a status, and stores it as a server without `/status` would.
    async fn write_inline(&mut self, interpreter: &Interpreter) -> Value {
        self.template["status"] = self.plan(interpreter, true).await.unwrap();
        let metadata = &mut self.template["metadata"];
        metadata["generation"] = json!(metadata["generation"].as_i64().unwrap() + 1);
        metadata["resourceVersion"] = json!("later");
        self.template["status"].clone()
    }
}

/// States in which every Work is applied, and yet the template as it is now has not been observed.
const UNOBSERVED: [Disturbance; 6] = [
    ("the detector has not seen an edit", |fixture| fixture.template["spec"]["paused"] = json!(true)),
    ("a member's controller lags", |fixture| fixture.report()["observedGeneration"] = json!(8)),
    ("a Work says that the controller lags", |fixture| {
        fixture.works[1]["status"]["conditions"] =
            json!([condition("Applied", "True", 2), condition("Observed", "False", 2)]);
    }),
    ("a member has no status", |fixture| *fixture.report() = json!({})),
    ("a member is unreachable", |fixture| fixture.unreachable.push("b")),
    ("no cluster fits", |fixture| {
        fixture.binding["spec"]["clusters"] = json!([]);
        fixture.binding["status"]["conditions"] = json!([condition("Scheduled", "False", 0)]);
    }),
];

#[tokio::test]
async fn a_settled_template_is_observed_and_written_once() {
    let interpreter = Interpreter::default();
    for mut fixture in [Fixture::settled(), Fixture::settled().by_karmada()] {
        fixture.template["status"] = fixture.plan(&interpreter, false).await.unwrap();
        assert_eq!(
            [&fixture.template["status"]["observedGeneration"], &fixture.template["status"]["replicas"]],
            [5, 4]
        );
        assert_eq!(fixture.plan(&interpreter, false).await, None);
    }
}

#[tokio::test]
async fn no_rule_can_claim_a_generation_early() {
    let naive = naive_interpreter();
    for (name, disturb) in UNDER_WAY.iter().chain(&BLOCKED).chain(&UNOBSERVED) {
        let mut fixture = Fixture::settled().disturbed(*disturb);
        let status = fixture.plan(&naive, false).await.unwrap();
        assert_eq!(status["observedGeneration"], Value::Null, "{name}");
        assert_eq!(status["conditions"][0]["observedGeneration"], 4, "{name}");

        fixture.template["status"] = json!({"observedGeneration": 2, "replicas": 77});
        for interpreter in [&naive, &Interpreter::default()] {
            assert_eq!(fixture.plan(interpreter, false).await.unwrap()["observedGeneration"], 2, "{name}");
        }
    }
}

#[tokio::test]
async fn an_edit_that_karmadas_detector_has_not_seen_is_not_observed() {
    let mut fixture = Fixture::settled().by_karmada();
    fixture.template["metadata"]["generation"] = json!(6);
    fixture.template["metadata"]["resourceVersion"] = json!("60");
    assert_eq!(fixture.plan(&naive_interpreter(), false).await.unwrap()["observedGeneration"], Value::Null);
}

#[tokio::test]
async fn a_workload_scaled_to_nothing_is_observed() {
    let mut template = Fixture::settled().template;
    template["spec"]["replicas"] = json!(0);
    let fixture = Fixture::of(template).disturbed(|fixture| fixture.binding["spec"]["clusters"] = json!([]));
    assert_eq!(fixture.plan(&Interpreter::default(), false).await.unwrap()["observedGeneration"], 5);
}

#[tokio::test]
async fn unreachable_and_evicted_members_leave_the_sum() {
    let unreachable: fn(&mut Fixture) = |fixture| {
        fixture.unreachable.push("b");
        fixture.binding["spec"]["failover"] = json!({"cluster": {"statePreservation": {"rules": []}}});
    };
    let evicted: fn(&mut Fixture) = |fixture| {
        fixture.binding["spec"]["clusters"].as_array_mut().unwrap().pop();
        fixture.binding["spec"]["gracefulEvictionTasks"] =
            json!([{"fromCluster": "b", "reason": "r", "producer": "p"}]);
    };
    for disturb in [unreachable, evicted] {
        let status = Fixture::settled().disturbed(disturb).plan(&Interpreter::default(), false).await.unwrap();
        assert_eq!(status["replicas"], 2);
    }
}

#[tokio::test]
async fn an_inline_status_names_the_generation_that_its_write_produces() {
    for interpreter in [naive_interpreter(), Interpreter::default()] {
        let mut fixture = Fixture::settled();
        assert_eq!(fixture.write_inline(&interpreter).await["observedGeneration"], 6);
        assert_eq!(fixture.plan(&interpreter, true).await, None);

        fixture.unreachable.push("b");
        assert_eq!(fixture.write_inline(&interpreter).await["observedGeneration"], 7, "what was observed still is");
        assert_eq!(fixture.plan(&interpreter, true).await, None);
    }
}

#[tokio::test]
async fn inline_writes_before_the_last_member_neither_claim_nor_prevent_the_generation() {
    for interpreter in [naive_interpreter(), Interpreter::default()] {
        let mut fixture = Fixture::settled();
        let late = fixture.works.pop().unwrap();
        assert_eq!(fixture.write_inline(&interpreter).await["observedGeneration"], Value::Null);
        assert_eq!(fixture.plan(&interpreter, true).await, None);
        fixture.works.push(late);
        assert_eq!(fixture.write_inline(&interpreter).await["observedGeneration"], 7);
    }
}

#[tokio::test]
async fn an_inline_member_may_lag_by_its_own_report_and_no_more() {
    let naive = naive_interpreter();
    let mut just_reported = Fixture::settled().disturbed(|fixture| fixture.report()["observedGeneration"] = json!(8));
    assert_eq!(just_reported.write_inline(&naive).await["observedGeneration"], 6);

    let mut edited_since = Fixture::settled().disturbed(|fixture| fixture.report()["observedGeneration"] = json!(7));
    assert_eq!(edited_since.write_inline(&naive).await["observedGeneration"], Value::Null);

    let mut said_to_lag = Fixture::settled().disturbed(UNOBSERVED[2].1);
    assert_eq!(said_to_lag.write_inline(&naive).await["observedGeneration"], Value::Null);
}

#[tokio::test]
async fn the_fingerprint_follows_the_members_and_not_our_own_writes() {
    let fingerprint = |fixture: &Fixture| Aggregation::new(&fixture.stored(true), &fixture.state()).fingerprint();
    let mut fixture = Fixture::settled();
    let before = fingerprint(&fixture);
    fixture.write_inline(&naive_interpreter()).await;
    fixture.report()["resourceTemplateGeneration"] = json!(6);
    assert_eq!(fingerprint(&fixture), before);
    fixture.report()["replicas"] = json!(1);
    assert_ne!(fingerprint(&fixture), before);
}

#[tokio::test]
async fn a_kind_without_a_rule_gets_no_status() {
    let mut template = Fixture::settled().template;
    template["kind"] = json!("Gadget");
    assert_eq!(Fixture::of(template).plan(&Interpreter::default(), false).await, None);
}
