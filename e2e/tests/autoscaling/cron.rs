//! CronFederatedHPA. One run is awaited by the clock. The others are made due through the stored time of the next run.

use anyhow::ensure;
use flotilla_e2e::{
    Client, Kind, Result,
    kinds::DEPLOYMENT,
    objects::{self, With},
    until, until_eq, until_some, within,
};
use jiff::{SignedDuration, Timestamp};
use serde_json::{Value, json};

use crate::{FEDERATED_HPA, FLEET, autoscaler};

const CRON: Kind = Kind::new("autoscaling.karmada.io/v1alpha1", "CronFederatedHPA");

fn cron(ns: &str, target: Value, rules: Value) -> Value {
    objects::object(CRON, ns, "web").with_spec(json!({"scaleTargetRef": target, "rules": rules}))
}

/// Waits for the newest entry in a `list` of the history of the rule at `index`.
fn newest(hub: &Client, ns: &str, index: usize, list: &str) -> Result<Value> {
    let pointer = format!("/status/executionHistories/{index}/{list}/0");
    until_some(&pointer, || Ok(Some(hub.field(CRON, ns, "web", &pointer)?).filter(|entry| !entry.is_null())))
}

/// Leaves the status as a manager would have that stopped so many `minutes` ago, with the rule `tick` still to run.
fn make_due(hub: &Client, ns: &str, minutes: i64) -> Result<()> {
    let due = (Timestamp::now() - SignedDuration::from_mins(minutes)).strftime("%FT%H:%M:00Z").to_string();
    hub.patch_status(CRON, ns, "web", json!({"executionHistories": [{"ruleName": "tick", "nextExecutionTime": due}]}))
        .map(drop)
}

#[test]
fn a_rule_scales_up_from_zero_on_time_beside_rules_that_do_not_run() -> Result<()> {
    FLEET.test(|fleet, ns| {
        let hub = &fleet.world.hub;
        fleet.deploy(ns, 0, "Divided")?;
        let rules = json!([
            {"name": "lost", "schedule": "* * * * *", "timeZone": "Mars/Olympus", "targetReplicas": 9},
            {"name": "tick", "schedule": "* * * * *", "timeZone": "Asia/Kathmandu", "targetReplicas": 2},
            {"name": "idle", "schedule": "* * * * *", "suspend": true, "targetReplicas": 9},
        ]);
        hub.create(&cron(ns, DEPLOYMENT.named("web"), rules))?;
        fleet.until_explained(ns, "cannot run its rule lost: there is no time zone")?;
        fleet.until_printed(ns, &["status"], &format!("CronFederatedHPA {ns}/web cannot run its rule lost"))?;
        let run = within(120, || newest(hub, ns, 1, "successfulExecutions"))?;
        ensure!(run["appliedReplicas"] == 2 && run["scheduleTime"].as_str() <= run["executionTime"].as_str(), "{run}");
        fleet.until_replicas(ns, [2, 1, 1])?;
        fleet.until_explained(ns, "rule tick sets replicas=2, last ran at")?;
        hub.delete(CRON, ns, "web")
    })
}

#[test]
fn a_late_rule_moves_a_federated_hpas_bounds_and_failures_are_recorded() -> Result<()> {
    FLEET.test(|fleet, ns| {
        let hub = &fleet.world.hub;
        fleet.deploy(ns, 2, "Divided")?;
        hub.create(&autoscaler(FEDERATED_HPA, ns, "web"))?;
        let rules = |min, failures| {
            json!([{"name": "tick", "schedule": "* * * * *", "targetMinReplicas": min, "failedHistoryLimit": failures}])
        };
        hub.create(&cron(ns, FEDERATED_HPA.named("web"), rules(4, 3)))?;
        make_due(hub, ns, 60)?;
        fleet.until_replicas(ns, [4, 2, 2])?;
        assert_eq!(newest(hub, ns, 0, "successfulExecutions")?["appliedMinReplicas"], 4);
        let last_failure = || newest(hub, ns, 0, "failedExecutions").map(|run| run["message"].to_string());
ensure!(last_failure()?.contains("left out"));

        // Above maxReplicas, so the hub refuses it.
        hub.patch(CRON, ns, "web", json!({"spec": {"rules": rules(20, 3)}}))?;
        make_due(hub, ns, 1)?;
        until("the refusal", || Ok(last_failure()?.contains("minReplicas")))?;
        hub.patch(CRON, ns, "web", json!({"spec": {"rules": rules(20, 0)}}))?;
        let failures = || hub.field(CRON, ns, "web", "/status/executionHistories/0/failedExecutions");
until_eq("no failures", failures, Value::Null)?;
        hub.delete(CRON, ns, "web")?;
        hub.delete(FEDERATED_HPA, ns, "web")
    })
}
