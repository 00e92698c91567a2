//! The Available and Progressing conditions of a Deployment, which `kubectl wait`, Helm and Argo CD read.

use flotilla_api::{Time, binding::AggregatedStatusItem, work::Health};
use serde_json::{Value, json};

use super::{
    conditions::{self, Conditions, NewCondition},
    workloads::{DEPLOYMENT, TIMED_OUT, all_caught_up, caught_up, deployment_health, is_known},
};
use crate::json::{Invalid, number, set_at, status_of};

/// An unhealthy member also reports the gist of its conditions. A healthy one is available by definition, and reports
/// just what Karmada would.
pub(super) fn reflect(object: &Value) -> Result<Option<Value>, Invalid> {
    let Some(mut status) = DEPLOYMENT.reflect(object)? else { return Ok(None) };
    let gist = |kind| {
        let condition = conditions::find(&object["status"], kind);
        let reason = condition["reason"].as_str().unwrap_or_default();
        condition["status"].as_str().map(|status| json!({ "type": kind, "status": status, "reason": reason }))
    };
    let gists: Vec<Value> = ["Available", "Progressing"].into_iter().filter_map(gist).collect();
    if !gists.is_empty() && !deployment_health(object) {
        set_at(&mut status, &["conditions"], gists.into());
    }
    Ok(Some(status))
}

pub(super) fn aggregate(template: &Value, items: &[AggregatedStatusItem], now: Time) -> Result<Value, Invalid> {
    let mut status = DEPLOYMENT.aggregate(template, items)?;
    let anyone_reported = items.iter().any(|item| number(&status_of(item)["observedGeneration"]) > 0);
    // Until there is something to report, conditions would only cost a write.
    if !anyone_reported && !all_caught_up(template, items) && status["conditions"].is_null() {
        return Ok(status);
    }
    let progressing = progressing(template, items);
    let mut conditions = Conditions::of(&status, "lastUpdateTime", now);
    if let Some(status) = status.as_object_mut() {
        // kubectl reports a missed deadline only for an observed generation.
        if progressing.reason == TIMED_OUT && all_caught_up(template, items) {
            status.insert("observedGeneration".to_owned(), template["metadata"]["generation"].clone());
        }
        conditions.set("Available", available(template, items));
        conditions.set("Progressing", progressing);
        conditions.store(status);
    }
    Ok(status)
}

/// Makes the aggregated `status` of a Deployment at `generation` say that its rollout has failed, with the one reason for
/// which `kubectl rollout status` and Helm stop waiting. Times that are `stored` stay.
pub fn fail_deployment(status: &mut Value, stored: &Value, generation: i64, message: &str, now: Time) {
    let mut conditions = Conditions::of(status, "lastUpdateTime", now);
    let Some(status) = status.as_object_mut() else { return };
    let known = conditions::find(stored, "Progressing");
    let condition = if known["reason"] == TIMED_OUT && known["message"] == message {
        known.clone()
    } else {
        json!({"type": "Progressing", "status": "False", "reason": TIMED_OUT, "message": message,
            "lastUpdateTime": now, "lastTransitionTime": now})
    };
    status.insert("observedGeneration".to_owned(), generation.into());
    conditions.put(condition);
    conditions.store(status);
}

fn available(template: &Value, items: &[AggregatedStatusItem]) -> NewCondition {
    if items.is_empty() && !all_caught_up(template, items) {
        return NewCondition::new("False", "MinimumReplicasUnavailable", "No cluster runs this Deployment");
    }
    let is_available = |item: &AggregatedStatusItem| match conditions::find(status_of(item), "Available") {
        Value::Null => item.health == Some(Health::Healthy),
        condition => condition["status"] == "True",
    };
    let unavailable = NewCondition::new("False", "MinimumReplicasUnavailable", "Too few replicas are available in");
    let unknown = NewCondition::new("Unknown", "MemberStatusUnknown", "Nothing is known of the replicas in");
    unavailable
        .naming(items.iter().filter(|item| is_known(item) && !is_available(item)))
        .or_else(|| unknown.naming(items.iter().filter(|item| !is_known(item))))
        .unwrap_or_else(|| {
            NewCondition::new("True", "MinimumReplicasAvailable", "Every cluster has enough replicas available")
        })
}

fn progressing(template: &Value, items: &[AggregatedStatusItem]) -> NewCondition {
    if items.is_empty() && !all_caught_up(template, items) {
        return NewCondition::new("Unknown", "MemberStatusUnknown", "No cluster runs this Deployment");
    }
    let timed_out = |item: &&AggregatedStatusItem| {
        caught_up(template, item) && conditions::find(status_of(item), "Progressing")["reason"] == TIMED_OUT
    };
    let unfinished = |item: &&AggregatedStatusItem| {
        !caught_up(template, item) || !(DEPLOYMENT.member_finished)(&template["spec"], item)
    };
    let underway = NewCondition::new("True", "ReplicaSetUpdated", "Waiting for the rollout in");
    NewCondition::new("False", TIMED_OUT, "The rollout has exceeded its deadline in")
        .naming(items.iter().filter(timed_out))
        .or_else(|| underway.naming(items.iter().filter(unfinished)))
        .unwrap_or_else(|| {
            NewCondition::new("True", "NewReplicaSetAvailable", "Every cluster has finished the rollout")
        })
}
