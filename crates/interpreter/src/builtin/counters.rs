//! Status fields that add up, and the two kinds that have little else.

use flotilla_api::{Time, binding::AggregatedStatusItem};
use serde_json::{Map, Value};

use crate::json::{Invalid, number, set_unless_zero, status_of};

/// The counters in the status of one kind.
pub(super) struct Counters {
    /// The counters that an API server writes even when they are zero.
    pub(super) always: &'static [&'static str],
    /// Those that it leaves out then.
    pub(super) optional: &'static [&'static str],
}

const BUDGET: Counters =
    Counters { always: &["currentHealthy", "desiredHealthy", "disruptionsAllowed", "expectedPods"], optional: &[] };
const AUTOSCALER: Counters = Counters { always: &["desiredReplicas"], optional: &["currentReplicas"] };

impl Counters {
    /// The counters in the status of `object`.
    pub(super) fn pick(&self, object: &Value) -> Result<Map<String, Value>, Invalid> {
        let mut picked = Map::new();
        self.write(&mut picked, |field| {
            let count = count(&object["status"][field]).map_err(|why| Invalid(format!("status.{field} {why}")))?;
            Ok(count.unwrap_or(0))
        })?;
        Ok(picked)
    }

    /// `status` with each counter set to its sum over the members.
    pub(super) fn sum(
        &self,
        mut status: Map<String, Value>,
        items: &[AggregatedStatusItem],
    ) -> Result<Map<String, Value>, Invalid> {
        self.write(&mut status, |field| {
            items.iter().try_fold(0_i32, |sum, item| match count(&status_of(item)[field]) {
                Ok(count) => Ok(sum.saturating_add(count.unwrap_or(0))),
                Err(why) => Err(Invalid(format!("{field} of cluster {} {why}", item.cluster_name))),
            })
        })?;
        Ok(status)
    }

    fn write(
        &self,
        status: &mut Map<String, Value>,
        count: impl Fn(&str) -> Result<i32, Invalid>,
    ) -> Result<(), Invalid> {
        for &field in self.always {
            status.insert(field.to_owned(), count(field)?.into());
        }
        for &field in self.optional {
            set_unless_zero(status, field, count(field)?);
        }
        Ok(())
    }
}

/// Reads a count of pods, which may be absent.
pub(super) fn count(value: &Value) -> Result<Option<i32>, &'static str> {
    if value.is_null() {
        return Ok(None);
    }
    let count = value.as_u64().and_then(|count| i32::try_from(count).ok());
    count.map(Some).ok_or("is not a whole number from 0 to 2147483647")
}

pub(super) fn reflect_budget(budget: &Value) -> Result<Option<Value>, Invalid> {
    let mut status = BUDGET.pick(budget)?;
    set_unless_zero(&mut status, "disruptedPods", budget["status"]["disruptedPods"].clone());
    Ok(Some(status.into()))
}

pub(super) fn budget_health(budget: &Value) -> bool {
    number(&budget["status"]["currentHealthy"]) >= number(&budget["status"]["desiredHealthy"])
}

pub(super) fn aggregate_budget(_: &Value, items: &[AggregatedStatusItem], _: Time) -> Result<Value, Invalid> {
    let mut disrupted = Map::new();
    for item in items {
        for (pod, time) in status_of(item)["disruptedPods"].as_object().into_iter().flatten() {
            disrupted.insert(format!("{}/{pod}", item.cluster_name), time.clone());
        }
    }
    let mut status = BUDGET.sum(Map::new(), items)?;
    set_unless_zero(&mut status, "disruptedPods", disrupted);
    Ok(status.into())
}

pub(super) fn reflect_autoscaler(autoscaler: &Value) -> Result<Option<Value>, Invalid> {
    Ok(Some(without_metrics(AUTOSCALER.pick(autoscaler)?)))
}

pub(super) fn aggregate_autoscaler(_: &Value, items: &[AggregatedStatusItem], _: Time) -> Result<Value, Invalid> {
    Ok(without_metrics(AUTOSCALER.sum(Map::new(), items)?))
}

/// An API server writes this field as null instead of leaving it out.
fn without_metrics(mut status: Map<String, Value>) -> Value {
    status.insert("currentMetrics".to_owned(), Value::Null);
    status.into()
}
