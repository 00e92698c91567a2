//! What the interpreter makes of one of the member's objects.

use flotilla_api::{nesting, work::Health};
use flotilla_interpreter::Interpreter;
use flotilla_runtime::Context;
use serde_json::Value;

use crate::WorkView;

/// The status and health of one object.
#[derive(Clone, Debug)]
pub struct InterpretedStatus {
    /// The reflected status.
    pub status: Option<Value>,
    /// Whether the object works.
    pub health: Health,
    /// The generation that the member's controller has seen, if `status` does not tell whether that is the latest.
    pub observed_generation: Option<i64>,
    /// Whether a script or webhook failed, so that asking again may tell more.
    pub has_failed: bool,
}

impl InterpretedStatus {
    /// Interprets `object`. A failure becomes an Event on `work`.
    pub async fn of(cx: &Context, interpreter: &Interpreter, work: &WorkView, object: &Value) -> Self {
        let warn =
            |reason, error: &flotilla_interpreter::Error| cx.events.warning(&work.object, reason, error.to_string());
        let status = interpreter.reflect_status(object).await.inspect_err(|error| warn("ReflectStatusFailed", error));
        let health = interpreter.health(object).await.inspect_err(|error| warn("InterpretHealthFailed", error));
        let has_failed = status.is_err() || health.is_err();
        let status = status.ok().flatten().filter(Value::is_object);
        if let Some(Err(fault)) = status.as_ref().map(nesting::check) {
            cx.events.warning(&work.object, "ReflectStatusFailed", format!("The status is left out: {fault}"));
            return Self { status: None, health: Health::Unknown, observed_generation: None, has_failed };
        }
        let health = match health {
            Ok(Some(false)) => Health::Unhealthy,
            Ok(Some(true) | None) => Health::Healthy,
            Err(_) => Health::Unknown,
        };
        let tells_itself = status.as_ref().is_some_and(|status| status.get("generation").is_some());
        Self { status, health, observed_generation: observed_generation(object).filter(|_| !tells_itself), has_failed }
    }
}

/// Some controllers write the number as a string.
fn observed_generation(object: &Value) -> Option<i64> {
    let observed = object.pointer("/status/observedGeneration")?;
    observed.as_i64().or_else(|| observed.as_str()?.parse().ok())
}
