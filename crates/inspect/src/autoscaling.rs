//! Why a template has as many replicas as it has, and what keeps an autoscaler from working.

use std::{fmt::Display, sync::Arc};

use flotilla_api::{
    Gvk, ObjectKey, Time,
    autoscaling::{
        ABLE_TO_SCALE, CronFederatedHpa, CronRule, FederatedHpa, HORIZONTAL_POD_AUTOSCALER, LocalReference,
        MEMBER_METRICS_MISSING, SCALING_ACTIVE, SCALING_LIMITED,
    },
    conditions, keys,
};
use flotilla_autoscaling::rule_fault;
use flotilla_informer::{ListOptions, Object, Resource};
use serde::{Serialize, de::DeserializeOwned};

use crate::{HubReader, Problem, reader::within};

const RETAINED: &str = "has no effect on members, because of the label retain-replicas";

/// An object that sets a template's replicas.
#[derive(Serialize)]
pub struct Autoscaler {
    /// Its kind and name.
    pub object: String,
    /// What it is set to do, and what it last decided.
    pub findings: Vec<String>,
    /// What keeps it from working.
    #[serde(skip)]
    pub(crate) problems: Vec<Problem>,
}

/// The autoscalers of `template`. Kinds that the hub lacks, or that the user may not list, add nothing.
pub(crate) async fn read(hub: &HubReader, template: &Object) -> Vec<Autoscaler> {
    if template.namespace().is_empty() {
        return Vec::new();
    }
    let scope = &within(template.namespace());
    let is_target = |reference: &LocalReference| reference.names(template.gvk(), template.name());
    // An HPA's spec has the fields of a FederatedHPA's.
    let mut on_members: Vec<FederatedHpa> = list(hub, &HORIZONTAL_POD_AUTOSCALER, scope).await;
    let mut federated: Vec<FederatedHpa> = list(hub, &FederatedHpa::GVK, scope).await;
    for autoscalers in [&mut on_members, &mut federated] {
        autoscalers.retain(|it| is_target(&it.spec.scale_target_ref));
    }
    let mut crons: Vec<CronFederatedHpa> = list(hub, &CronFederatedHpa::GVK, scope).await;
    crons.retain(|cron| {
        let target = &cron.spec.scale_target_ref;
        is_target(target) || federated.iter().any(|it| target.names(&FederatedHpa::GVK, &it.metadata.name))
    });
    let is_retained = template.label(keys::RETAIN_REPLICAS).is_some_and(|value| value == "true");
    let federated = federated.iter().map(|it| Autoscaler::federated(&it.metadata.name, it, is_retained));
    let on_members = on_members.iter().map(|it| Autoscaler::on_members(it, is_retained));
    let crons = crons.iter().map(|cron| {
        let mut report = Autoscaler::cron(&cron.metadata.name, cron, Time::now());
        if is_retained && is_target(&cron.spec.scale_target_ref) {
            report.add_problem(RETAINED, "let the rules set a FederatedHPA's bounds, in place of the HPA on members");
        }
        report
    });
    federated.chain(crons).chain(on_members).collect()
}

/// The problems of these autoscalers.
pub(crate) async fn problems(hub: &HubReader, federated: &[FederatedHpa], crons: &[CronFederatedHpa]) -> Vec<Problem> {
    let mut problems = problems_of(federated, crons, Time::now());
    for cron in crons {
        problems.extend(missing_target(hub, cron).await);
    }
    problems
}

/// A rule looks for its target only when it runs, which may be a day after a typo.
async fn missing_target(hub: &HubReader, cron: &CronFederatedHpa) -> Option<Problem> {
    let target = &cron.spec.scale_target_ref;
    let is_named = |it: &Arc<Resource>| target.names(&it.gvk, &target.name);
    if let Some(resource) = hub.client.discovery().preferred_resources().into_iter().find(is_named) {
        let found = hub.get_raw(&resource.gvk, &ObjectKey::new(&cron.metadata.namespace, &target.name)).await;
        found.ok()?.is_none().then_some(())?;
    }
    let what = format!(
        "CronFederatedHPA {} has no target: the hub has no {} {}",
        cron.metadata.key(),
        target.kind,
        target.name
    );
    Some(Problem::new(what, "correct its scaleTargetRef"))
}

fn problems_of(federated: &[FederatedHpa], crons: &[CronFederatedHpa], now: Time) -> Vec<Problem> {
    let federated = federated.iter().map(|it| Autoscaler::federated(it.metadata.key(), it, false));
    let crons = crons.iter().map(|it| Autoscaler::cron(it.metadata.key(), it, now));
    federated.chain(crons).flat_map(|autoscaler| autoscaler.problems).collect()
}

async fn list<T: DeserializeOwned>(hub: &HubReader, gvk: &Gvk, scope: &ListOptions) -> Vec<T> {
    hub.list_if_served(gvk, scope).await.unwrap_or_default()
}

impl Autoscaler {
    fn new(gvk: &Gvk, name: impl Display) -> Self {
        Self { object: format!("{} {name}", gvk.kind()), findings: Vec::new(), problems: Vec::new() }
    }

    fn add_problem(&mut self, what: impl AsRef<str>, remedy: &str) {
        self.problems.push(Problem::new(format!("{} {}", self.object, what.as_ref()), remedy));
    }

    fn federated(
        name: impl Display,
        FederatedHpa { metadata, spec, status, .. }: &FederatedHpa,
        is_retained: bool,
    ) -> Self {
        let mut report = Self::new(&FederatedHpa::GVK, name);
        report.findings.push(format!("keeps the count from {} to {}", spec.min(), spec.max_replicas));
        // Karmada's manager writes no generation.
        if status.conditions.is_empty() || ![0, metadata.generation].contains(&status.observed_generation) {
            let remedy = "check that the manager runs the controller federatedHorizontalPodAutoscaler";
            report.add_problem("has not decided on its latest spec", remedy);
        }
        for type_ in [SCALING_ACTIVE, ABLE_TO_SCALE, SCALING_LIMITED] {
            let Some(condition) = conditions::find(&status.conditions, type_) else { continue };
            let message = &condition.message;
            match (condition.reason.as_str(), condition.is_true()) {
                ("SucceededGetScale" | "ReadyForNewScale" | "DesiredWithinRange", _) => {}
                (MEMBER_METRICS_MISSING, _) if type_ == SCALING_ACTIVE => {
                    let remedy = "restore that member's metrics API, or take the member out of the placement";
                    report.add_problem(format!("cannot scale down: {message}"), remedy);
                }
                ("ScalingDisabled", _) | (_, true) => report.findings.push(message.clone()),
                (_, false) => report.add_problem(format!("cannot scale: {message}"), "fix what this message names"),
            }
        }
        report.findings.extend(status.last_scale_time.map(|time| format!("last changed the count at {time}")));
        if is_retained {
            let remedy = "scale the template with either a FederatedHPA or an HPA, and remove the label for the first";
            report.add_problem(RETAINED, remedy);
        }
        report
    }

    fn on_members(FederatedHpa { metadata, spec, .. }: &FederatedHpa, is_retained: bool) -> Self {
        let mut report = Self::new(&HORIZONTAL_POD_AUTOSCALER, &metadata.name);
        if metadata.claiming_policy().is_none() && !is_retained {
            report.add_problem("is selected by no policy, so it scales nothing", "add it to the workload's policy");
            return report;
        }
        report.findings.push(format!("keeps each member's count from {} to {}", spec.min(), spec.max_replicas));
        if !is_retained {
            let remedy = "run the controller hpaScaleTargetMarker, or label the template retain-replicas=true";
            report.add_problem("has its changes undone, because the members do not keep their own count", remedy);
        }
        report
    }

    fn cron(name: impl Display, CronFederatedHpa { spec, status, .. }: &CronFederatedHpa, now: Time) -> Self {
        let mut report = Self::new(&CronFederatedHpa::GVK, name);
        for (index, rule) in spec.rules.iter().enumerate() {
            let (name, history) = (&rule.name, status.execution_histories.iter().find(|it| it.rule_name == rule.name));
            let last = history.and_then(|it| it.successful_executions.first()).map(|it| it.execution_time);
            let next = match (history.and_then(|it| it.next_execution_time), rule_fault(spec, index, now)) {
                _ if rule.suspend => "is suspended".into(),
                (_, Some(fault)) => {
                    report.add_problem(format!("cannot run its rule {name}: {fault}"), "correct the rule");
                    continue;
                }
                (Some(next), None) => format!("runs next at {next}"),
                (None, None) => "has not been scheduled yet".into(),
            };
            let ran = last.map(|time| format!(", last ran at {time},")).unwrap_or_default();
            report.findings.push(format!("rule {name} sets {}{ran} and {next}", settings(rule)));
            let failure = history.and_then(|it| it.failed_executions.first());
            if let Some(failure) = failure.filter(|it| !rule.suspend && Some(it.execution_time) > last) {
                let what = format!("failed in its rule {name} at {}: {}", failure.schedule_time, failure.message);
                report.add_problem(what, "fix the cause before the next run, and scale by hand until then");
            }
        }
        report
    }
}

fn settings(rule: &CronRule) -> String {
    let fields = [
        ("replicas", rule.target_replicas),
        ("minReplicas", rule.target_min_replicas),
        ("maxReplicas", rule.target_max_replicas),
    ];
    Vec::from_iter(fields.iter().filter_map(|(field, count)| Some(format!("{field}={}", (*count)?)))).join(" ")
}

#[cfg(test)]
mod tests {
    use serde_json::{from_value, json};

    use super::*;

    #[test]
    fn only_autoscalers_that_do_not_work_are_problems() {
        let federated = |name: &str, type_: &str, status: &str, reason: &str| {
            let condition = json!({"type": type_, "status": status, "reason": reason, "message": "why"});
            json!({"metadata": {"namespace": "n", "name": name}, "status": {"conditions": [condition]}})
        };
        let federated: Vec<_> = from_value(json!([
            federated("working", SCALING_ACTIVE, "True", "ValidMetricFound"),
            federated("at-zero", SCALING_ACTIVE, "False", "ScalingDisabled"),
            federated("at-bound", SCALING_LIMITED, "True", "TooManyReplicas"),
            federated("unable", ABLE_TO_SCALE, "False", "FailedGetScale"),
            federated("partial", SCALING_ACTIVE, "True", MEMBER_METRICS_MISSING),
        ]))
        .unwrap();
        let cron = |name: &str, succeeded: i64| {
            let run = |at| json!([{"scheduleTime": Time::from_unix(at), "executionTime": Time::from_unix(at), "message": "why"}]);
            let history = json!({"ruleName": "r", "successfulExecutions": run(succeeded), "failedExecutions": run(60)});
            json!({"metadata": {"namespace": "n", "name": name}, "status": {"executionHistories": [history]},
                "spec": {"rules": [{"name": "r", "schedule": "* * * * *", "targetReplicas": 1}]}})
        };
        let crons: Vec<_> = from_value(json!([cron("recovered", 120), cron("failing", 0)])).unwrap();
        let problems = problems_of(&federated, &crons, Time::from_unix(130));
        let wanted = [
            "FederatedHPA n/unable cannot scale: why",
            "FederatedHPA n/partial cannot scale down: why",
            "CronFederatedHPA n/failing failed in its rule r at 1970-01-01T00:01:00Z: why",
        ];
        assert_eq!(Vec::from_iter(problems.iter().map(|problem| &problem.what)), wanted);
    }
}
