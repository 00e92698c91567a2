//! Which rules of a CronFederatedHPA are due, and what its status records.

use std::iter;

use flotilla_api::{
    Time,
    autoscaling::{
        CronFederatedHpa, CronRule, CronSpec, ExecutionHistory, FailedExecution, FederatedHpa, SuccessfulExecution,
    },
    conditions,
};

use super::schedule::Schedule;

/// A run may be this many seconds late. That outlasts a restart, and keeps a restored backup from replaying old runs.
const GRACE_SECONDS: i64 = 300;
const USUAL_HISTORY: i32 = 3;

/// What a rule does to the target.
#[derive(Clone, Copy, Debug, PartialEq)]
pub(super) enum Action {
    Replicas(i32),
    Bounds { min: Option<i32>, max: Option<i32> },
}

#[derive(Debug, PartialEq)]
pub(super) struct Run {
    /// The rule's place in the spec.
    pub(super) rule: usize,
    pub(super) due: Time,
    pub(super) action: Action,
}

#[derive(Default)]
pub(super) struct Plan {
    /// One for each rule, with its next run, but without the results of `runs`.
    pub(super) histories: Vec<ExecutionHistory>,
    /// Oldest first, so that the latest rule has the last word.
    pub(super) runs: Vec<Run>,
    /// The reason and the message of each Warning Event.
    pub(super) warnings: Vec<(&'static str, String)>,
}

/// Why the rule at `index` of `spec` can never run, if it cannot.
pub fn rule_fault(spec: &CronSpec, index: usize, now: Time) -> Option<String> {
    read_rule(spec, index, now).err()
}

fn read_rule(spec: &CronSpec, index: usize, now: Time) -> Result<(Schedule, Time, Action), String> {
    let (rule, target) = (spec.rules.get(index).ok_or("there is no such rule")?, &spec.scale_target_ref);
    if spec.rules[..index].iter().any(|earlier| earlier.name == rule.name) {
        return Err("an earlier rule has the same name".into());
    }
    let action = match (target.gvk() == FederatedHpa::GVK, rule.target_min_replicas, rule.target_max_replicas) {
        (true, None, None) => return Err("it sets neither targetMinReplicas nor targetMaxReplicas".into()),
        (true, min, max) => Action::Bounds { min, max },
        (false, ..) => Action::Replicas(rule.target_replicas.ok_or("it sets no targetReplicas")?),
    };
    let schedule = Schedule::new(&rule.schedule, &rule.time_zone)?;
    let next =
        schedule.after(now).ok_or_else(|| format!("the schedule {:?} names no day that exists", rule.schedule))?;
    Ok((schedule, next, action))
}

pub(super) fn plan(autoscaler: &CronFederatedHpa, now: Time) -> Plan {
    let (mut plan, oldest) = (Plan::default(), now.plus_seconds(-GRACE_SECONDS));
    for (index, rule) in autoscaler.spec.rules.iter().enumerate() {
        let stored = autoscaler.status.execution_histories.iter().find(|it| it.rule_name == rule.name);
        let mut history = ExecutionHistory { rule_name: rule.name.clone(), ..stored.cloned().unwrap_or_default() };
        let awaited = history.next_execution_time.take().filter(|awaited| *awaited <= now);
        match (!rule.suspend).then(|| read_rule(&autoscaler.spec, index, now)) {
            None => {}
            Some(Err(fault)) => plan.warnings.push(("StartRuleFailed", format!("rule {}: {fault}", rule.name))),
            Some(Ok((schedule, next, action))) => {
                history.next_execution_time = Some(next);
                if let Some(missed) = awaited.filter(|awaited| *awaited < oldest) {
                    let message = format!("the run was not made within {GRACE_SECONDS} s of its time, and is left out");
                    plan.warnings.push(("ScaleFailed", format!("rule {} at {missed}: {message}", rule.name)));
                    record_failure(&mut history, missed, now, message);
                }
                let first = awaited.and_then(|awaited| schedule.after(awaited.max(oldest).plus_seconds(-1)));
                let due = iter::successors(first, |run| schedule.after(*run)).take_while(|run| *run <= now).last();
                plan.runs.extend(due.map(|due| Run { rule: index, due, action }));
            }
        }
        trim(&mut history, rule);
        plan.histories.push(history);
    }
    plan.runs.sort_by_key(|run| run.due);
    plan
}

/// Adds the `result` of a `run` of `rule` to the rule's history.
pub(super) fn record(
    history: &mut ExecutionHistory,
    rule: &CronRule,
    run: &Run,
    result: Result<(), String>,
    now: Time,
) {
    let mut success = SuccessfulExecution { schedule_time: run.due, execution_time: now, ..Default::default() };
    match run.action {
        Action::Replicas(replicas) => success.applied_replicas = Some(replicas),
        Action::Bounds { min, max } => (success.applied_min_replicas, success.applied_max_replicas) = (min, max),
    }
    match result {
        Ok(()) => history.successful_executions.insert(0, success),
        Err(message) => record_failure(history, run.due, now, message),
    }
    trim(history, rule);
}

fn record_failure(history: &mut ExecutionHistory, due: Time, now: Time, message: String) {
    let failure = FailedExecution { schedule_time: due, execution_time: now, message: conditions::bounded(message) };
    history.failed_executions.insert(0, failure);
}

fn trim(history: &mut ExecutionHistory, rule: &CronRule) {
    let length = |limit: Option<i32>| limit.unwrap_or(USUAL_HISTORY).try_into().unwrap_or(0);
    history.successful_executions.truncate(length(rule.successful_history_limit));
    history.failed_executions.truncate(length(rule.failed_history_limit));
}

#[cfg(test)]
mod tests {
    use serde_json::{Value, from_value, json};

    use super::*;

    fn at(clock: &str) -> Time {
        format!("2026-01-01T{clock}:00Z").parse().unwrap()
    }

    /// Rules with a name, a schedule and the next run that the status holds.
    fn autoscaler(rules: &[(&str, &str, Option<&str>)]) -> CronFederatedHpa {
        let specs =
            rules.iter().map(|(name, schedule, _)| json!({"name": name, "schedule": schedule, "targetReplicas": 3}));
        let histories =
            rules.iter().map(|(name, _, next)| json!({"ruleName": name, "nextExecutionTime": next.map(at)}));
        let status = json!({"executionHistories": histories.collect::<Value>()});
        from_value(json!({"spec": {"rules": specs.collect::<Value>()}, "status": status})).unwrap()
    }

    #[test]
    fn a_rule_runs_once_at_its_stored_time_or_a_little_later() {
        for (schedule, stored, now, due, missed, next) in [
            ("0 * * * *", None, "09:00", None, 0, "10:00"),
            ("0 * * * *", Some("09:00"), "08:59", None, 0, "09:00"),
            ("0 * * * *", Some("09:00"), "09:00", Some("09:00"), 0, "10:00"),
            ("0 * * * *", Some("10:00"), "09:00", None, 0, "10:00"),
            ("0 * * * *", Some("09:00"), "09:05", Some("09:00"), 0, "10:00"),
            ("0 * * * *", Some("09:00"), "09:06", None, 1, "10:00"),
            ("*/2 * * * *", Some("07:00"), "09:07", Some("09:06"), 1, "09:08"),
            // The schedule was edited.
            ("30 * * * *", Some("10:00"), "09:10", None, 0, "09:30"),
            ("30 * * * *", Some("09:00"), "09:01", None, 0, "09:30"),
        ] {
            let Plan { histories, runs, .. } = plan(&autoscaler(&[("a", schedule, stored)]), at(now));
            let seen = (runs.first().map(|run| run.due), histories[0].failed_executions.len());
            assert_eq!(seen, (due.map(at), missed), "{schedule} {stored:?} {now}");
            assert_eq!(histories[0].next_execution_time, Some(at(next)), "{schedule} {stored:?} {now}");
        }
    }

    #[test]
    fn late_rules_run_in_the_order_of_their_times_and_idle_ones_hold_up_no_other() {
        let mut autoscaler = autoscaler(&[
            ("invalid", "@5minutes", Some("09:00")),
            ("suspended", "0 9 * * *", Some("09:00")),
            ("later", "2 9 * * *", Some("09:02")),
            ("earlier", "1 9 * * *", Some("09:01")),
        ]);
        autoscaler.spec.rules[1].suspend = true;
        let Plan { histories, runs, warnings } = plan(&autoscaler, at("09:03"));
        assert_eq!(Vec::from_iter(runs.iter().map(|run| run.rule)), [3, 2]);
        assert_eq!(
            Vec::from_iter(histories.iter().map(|it| it.next_execution_time.is_some())),
            [false, false, true, true]
        );
        assert!(matches!(&warnings[..], [("StartRuleFailed", message)] if message.starts_with("rule invalid: ")));
    }

    #[test]
    fn a_history_keeps_the_newest_runs_up_to_its_limits() {
        let rule = CronRule { successful_history_limit: Some(2), failed_history_limit: Some(0), ..CronRule::default() };
        let mut history = ExecutionHistory::default();
        for (count, result) in [(1, Ok(())), (2, Ok(())), (3, Err("refused".into())), (4, Ok(()))] {
            let run = Run { rule: 0, due: at("09:00"), action: Action::Replicas(count) };
            record(&mut history, &rule, &run, result, at("09:00"));
        }
        assert_eq!(Vec::from_iter(history.successful_executions.iter().filter_map(|it| it.applied_replicas)), [4, 2]);
        assert_eq!(history.failed_executions, []);
    }
}
