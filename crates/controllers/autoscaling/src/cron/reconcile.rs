//! Makes the runs of one CronFederatedHPA that are due, and waits for the next.

use std::{
    sync::Arc,
    time::{Duration, Instant},
};

use flotilla_api::{
    ObjectKey, Time,
    autoscaling::{CronFederatedHpa, LocalReference},
};
use flotilla_hub::Store;
use flotilla_informer::{Client, Error};
use flotilla_runtime::{Context, Outcome, Result, ResultExt, metrics};

use super::plan::{self, Action, Plan};
use crate::{result_label, target::Target};

/// Timers do not follow the wall clock when that is set, so no pause is longer than this.
pub(super) const LONGEST_PAUSE: Duration = Duration::from_secs(30);

pub(super) struct State {
    pub(super) cx: Context,
    pub(super) autoscalers: Store<CronFederatedHpa>,
}

pub(super) async fn reconcile(state: Arc<State>, key: ObjectKey) -> Result<Outcome> {
    let started = Instant::now();
    let outcome = run_rules(&state, &key).await;
    metrics::histogram("cronfederatedhpa_process_duration_seconds", "Time of one check of the rules.", &["result"], 12)
        .with_label_values(&[result_label(outcome.is_ok())])
        .observe(started.elapsed().as_secs_f64());
    outcome
}

async fn run_rules(State { cx, autoscalers }: &State, key: &ObjectKey) -> Result<Outcome> {
    let Some(stored) = autoscalers.get(key).known()?.filter(|it| !it.is_deleting()) else { return Ok(Outcome::Gone) };
    let autoscaler = stored.read().warn_on(&stored, "StartRuleFailed")?;
    let Plan { mut histories, runs, warnings } = plan::plan(&autoscaler, Time::now());
    for (reason, message) in warnings {
        cx.events.warning(&stored, reason, message);
    }
    for run in runs {
        let (rule, started) = (&autoscaler.spec.rules[run.rule], Instant::now());
        let result = apply(&cx.hub, key.namespace(), &autoscaler.spec.scale_target_ref, run.action).await;
        metrics::histogram("cronfederatedhpa_rule_process_duration_seconds", "Time of one run.", &["result"], 12)
            .with_label_values(&[result_label(result.is_ok())])
            .observe(started.elapsed().as_secs_f64());
        match &result {
            Err(error) if is_final(error) => {
                cx.events.warning(&stored, "ScaleFailed", format!("rule {}: {error}", rule.name));
            }
            // The status stays as it is, so the retry makes all these runs again, in their order.
            _ => result.clone().context(format!("rule {}", rule.name)).warn_on(&stored, "ScaleFailed")?,
        }
        plan::record(&mut histories[run.rule], rule, &run, result.map_err(|error| error.to_string()), Time::now());
    }
    let next = histories.iter().filter_map(|history| history.next_execution_time).min();
    let written = stored.update_status(&cx.hub, |status| status.execution_histories = histories).await;
    written.warn_on(&stored, "UpdateStatusFailed")?;
    Ok(next.map_or(Outcome::Done, |next| Outcome::After(Time::now().until(next).min(LONGEST_PAUSE))))
}

async fn apply(hub: &Client, namespace: &str, reference: &LocalReference, action: Action) -> Result<(), Error> {
    let target = Target::find(hub, namespace, reference).await?;
    match action {
        Action::Replicas(replicas) => target.rescale(hub, replicas, |_| true).await.map(drop),
        Action::Bounds { min, max } => {
            let stored = hub.get(&target.gvk, &target.key).await?.ok_or_else(|| target.absent())?;
            let spec: serde_json::Value = stored.spec().unwrap_or_default();
            let bounds = [("minReplicas", min), ("maxReplicas", max)].into_iter();
            let changes = bounds.filter_map(|(field, bound)| Some((field, bound.filter(|it| spec[field] != *it)?)));
            match serde_json::Value::from_iter(changes) {
                changes if changes.as_object().is_some_and(|it| it.is_empty()) => Ok(()),
                changes => hub.merge_patch(&stored, serde_json::json!({"spec": changes})).await.map(drop),
            }
        }
    }
}

/// Whether trying again would meet the same refusal.
fn is_final(error: &Error) -> bool {
    matches!(error, Error::BadRequest(_) | Error::NotServed(_) | Error::Api { code: 400 | 403 | 404 | 422, .. })
}
