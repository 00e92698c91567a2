//! Rules for Kubernetes' own kinds: one table row for each.

mod conditions;
mod counters;
mod dependencies;
mod deployment;
mod job;
mod load_balancer;
mod phases;
mod retention;
mod workloads;

pub use deployment::fail_deployment;
use flotilla_api::{Gvk, Time, binding::AggregatedStatusItem, config::DependentObjectReference};
use serde_json::Value;

use crate::{
    Operation, Replicas,
    json::{Invalid, at, set_at},
    pod,
    rules::{Rules, no_rule},
};

type Reflect = fn(&Value) -> Result<Option<Value>, Invalid>;
type Aggregate = fn(&Value, &[AggregatedStatusItem], Time) -> Result<Value, Invalid>;

struct BuiltIn {
    replicas: Option<ReplicaCount>,
    dependencies: Option<fn(&Value) -> Vec<DependentObjectReference>>,
    retain: Option<fn(&mut Value, &Value)>,
    reflect: Reflect,
    health: Option<fn(&Value) -> bool>,
    aggregate: Option<Aggregate>,
}

#[derive(Clone, Copy)]
enum ReplicaCount {
    /// `spec.replicas`.
    Replicas,
    /// `spec.parallelism`, but no more than `spec.completions`.
    Parallelism,
    /// The object is a pod.
    One,
}

const OTHER: BuiltIn =
    BuiltIn { replicas: None, dependencies: None, retain: None, reflect: whole_status, health: None, aggregate: None };

pub(crate) fn rules_for(kind: &Gvk) -> &'static dyn Rules {
    match (kind.group(), kind.kind()) {
        ("apps", "Deployment") => &BuiltIn {
            replicas: Some(ReplicaCount::Replicas),
            dependencies: Some(dependencies::of_pod_template),
            reflect: deployment::reflect,
            health: Some(workloads::deployment_health),
            aggregate: Some(deployment::aggregate),
            ..OTHER
        },
        ("apps", "StatefulSet") => &BuiltIn {
            replicas: Some(ReplicaCount::Replicas),
            dependencies: Some(dependencies::of_stateful_set),
            reflect: |object| workloads::STATEFUL_SET.reflect(object),
            health: Some(workloads::stateful_set_health),
            aggregate: Some(|template, items, _| workloads::STATEFUL_SET.aggregate(template, items)),
            ..OTHER
        },
        ("apps", "ReplicaSet") => &BuiltIn {
            replicas: Some(ReplicaCount::Replicas),
            dependencies: Some(dependencies::of_pod_template),
            reflect: |object| workloads::REPLICA_SET.reflect(object),
            health: Some(workloads::replica_set_health),
            aggregate: Some(|template, items, _| workloads::REPLICA_SET.aggregate(template, items)),
            ..OTHER
        },
        ("apps", "DaemonSet") => &BuiltIn {
            dependencies: Some(dependencies::of_pod_template),
            reflect: |object| workloads::DAEMON_SET.reflect(object),
            health: Some(workloads::daemon_set_health),
            aggregate: Some(|template, items, _| workloads::DAEMON_SET.aggregate(template, items)),
            ..OTHER
        },
        ("batch", "Job") => &BuiltIn {
            replicas: Some(ReplicaCount::Parallelism),
            dependencies: Some(dependencies::of_pod_template),
            retain: Some(retention::job),
            reflect: job::reflect,
            aggregate: Some(job::aggregate),
            ..OTHER
        },
        ("batch", "CronJob") => &BuiltIn {
            dependencies: Some(dependencies::of_cron_job),
            aggregate: Some(job::aggregate_cron_job),
            ..OTHER
        },
        ("", "Pod") => &BuiltIn {
            replicas: Some(ReplicaCount::One),
            dependencies: Some(dependencies::of_pod),
            retain: Some(retention::pod),
            health: Some(phases::pod_health),
            aggregate: Some(phases::aggregate_pod),
            ..OTHER
        },
        ("", "Service") => &BuiltIn {
            retain: Some(retention::service),
            reflect: load_balancer::reflect_service,
            health: Some(load_balancer::service_health),
            aggregate: Some(load_balancer::aggregate_service),
            ..OTHER
        },
        ("networking.k8s.io", "Ingress") => &BuiltIn {
            dependencies: Some(dependencies::of_ingress),
            health: Some(load_balancer::has_address),
            aggregate: Some(load_balancer::aggregate_ingress),
            ..OTHER
        },
        ("", "PersistentVolumeClaim") => &BuiltIn {
            retain: Some(retention::claim),
            health: Some(|claim| claim["status"]["phase"] == "Bound"),
            aggregate: Some(phases::aggregate_claim),
            ..OTHER
        },
        ("", "PersistentVolume") => {
            &BuiltIn { retain: Some(retention::volume), aggregate: Some(phases::aggregate_volume), ..OTHER }
        }
        ("", "Secret") => &BuiltIn { retain: Some(retention::secret), ..OTHER },
        ("policy", "PodDisruptionBudget") => &BuiltIn {
            reflect: counters::reflect_budget,
            health: Some(counters::budget_health),
            aggregate: Some(counters::aggregate_budget),
            ..OTHER
        },
        ("autoscaling", "HorizontalPodAutoscaler") if kind.version() == "v2" => {
            &BuiltIn { reflect: counters::reflect_autoscaler, aggregate: Some(counters::aggregate_autoscaler), ..OTHER }
        }
        ("apiregistration.k8s.io", "APIService") => {
            &BuiltIn { health: Some(|service| conditions::is_true(&service["status"], "Available")), ..OTHER }
        }
        ("multicluster.x-k8s.io", "ServiceImport") => {
            &BuiltIn { dependencies: Some(dependencies::of_service_import), ..OTHER }
        }
        _ => &OTHER,
    }
}

impl Rules for BuiltIn {
    fn answers(&self, operation: Operation) -> bool {
        match operation {
            Operation::InterpretReplica => self.replicas.is_some(),
            Operation::InterpretComponent => false,
            Operation::ReviseReplica => self.replicas.and_then(ReplicaCount::field).is_some(),
            Operation::Retain => self.retain.is_some(),
            Operation::InterpretDependency => self.dependencies.is_some(),
            Operation::InterpretStatus => true,
            Operation::AggregateStatus => self.aggregate.is_some(),
            Operation::InterpretHealth => self.health.is_some(),
        }
    }

    fn replicas(&self, object: &Value, priority_class: bool) -> Result<Replicas, Invalid> {
        let in_template = at(object, &["spec", "template", "spec"]);
        let (count, pod_spec) = match self.replicas {
            Some(ReplicaCount::Replicas) => (spec_count(object, "replicas")?.unwrap_or(0), in_template),
            Some(ReplicaCount::Parallelism) => {
                let parallelism = spec_count(object, "parallelism")?.unwrap_or(0);
                (parallelism.min(spec_count(object, "completions")?.unwrap_or(parallelism)), in_template)
            }
            Some(ReplicaCount::One) => (1, &object["spec"]),
            None => return no_rule(),
        };
        Ok(Replicas { count, requirements: pod::requirements(pod_spec, priority_class)? })
    }

    fn dependencies(&self, object: &Value) -> Result<Vec<DependentObjectReference>, Invalid> {
        self.dependencies.map_or_else(no_rule, |dependencies| Ok(dependencies(object)))
    }

    fn revise_replicas(&self, object: &mut Value, replicas: i32) -> Result<(), Invalid> {
        let Some(field) = self.replicas.and_then(ReplicaCount::field) else { return no_rule() };
        if let Some(count) = object.get_mut("spec").and_then(|spec| spec.get_mut(field)) {
            *count = replicas.into();
        }
        Ok(())
    }

    fn retain(&self, desired: &mut Value, observed: &Value) -> Result<(), Invalid> {
        let Some(retain) = self.retain else { return no_rule() };
        retain(desired, observed);
        Ok(())
    }

    fn retain_replicas(&self, desired: &mut Value, observed: &Value) {
        let field = self.replicas.and_then(ReplicaCount::field).unwrap_or("replicas");
        if let count @ Value::Number(_) = &observed["spec"][field] {
            set_at(desired, &["spec", field], count.clone());
        }
    }

    fn reflect_status(&self, object: &Value) -> Result<Option<Value>, Invalid> {
        match &object["status"] {
            Value::Null => Ok(None),
            Value::Object(_) => (self.reflect)(object),
            _ => Err(Invalid("status is not an object".to_owned())),
        }
    }

    fn health(&self, object: &Value) -> Result<bool, Invalid> {
        self.health.map_or_else(no_rule, |health| Ok(health(object)))
    }

    fn aggregate_status(&self, template: &Value, items: &[AggregatedStatusItem]) -> Result<Value, Invalid> {
        self.aggregate.map_or_else(no_rule, |aggregate| aggregate(template, items, Time::now()))
    }
}

impl ReplicaCount {
    fn field(self) -> Option<&'static str> {
        match self {
            Self::Replicas => Some("replicas"),
            Self::Parallelism => Some("parallelism"),
            Self::One => None,
        }
    }
}

fn spec_count(object: &Value, field: &str) -> Result<Option<i32>, Invalid> {
    counters::count(&object["spec"][field]).map_err(|why| Invalid(format!("spec.{field} {why}")))
}

fn whole_status(object: &Value) -> Result<Option<Value>, Invalid> {
    Ok(Some(object["status"].clone()))
}

#[cfg(test)]
mod tests;
