//! One entry of the files in `kinds/`, and how it answers each operation.

use std::borrow::Cow;

use flotilla_api::{
    Gvk,
    binding::{AggregatedStatusItem, Component},
    config::DependentObjectReference,
    keys,
    work::Health,
};
use serde::Deserialize;
use serde_json::{Map, Value, json};

use super::{
    fold::Fields,
    health::Test,
    path::{Path, integer},
    report::{Generations, MemberValue},
    sizing::{ComponentRule, ReplicaRule, SizedBy, flink, ray_service, spark},
};
use crate::{
    Operation, Replicas,
    json::Invalid,
    pod, replica_counters,
    rules::{Rules, no_rule},
};

const OBSERVED_GENERATION: &str = "observedGeneration";

/// What some kinds of one group mean. An operation whose field is absent has no hook.
#[derive(Debug, Deserialize)]
#[serde(rename_all = "camelCase", deny_unknown_fields)]
pub(crate) struct Rule {
    pub(super) group: String,
    pub(super) kinds: Vec<String>,
    pub(super) versions: Vec<String>,
    replicas: Option<ReplicaRule>,
    components: Option<Vec<ComponentRule>>,
    sized_by: Option<SizedBy>,
    /// The replica counts besides that of `replicas`, which the label `retain-replicas` leaves to the member.
    #[serde(default)]
    counts: Vec<Path>,
    dependencies: Option<Dependencies>,
    /// Fields whose value on the member wins over the template's.
    retain: Option<Vec<Path>>,
    /// The status fields that a member reports.
    reflect: Option<Vec<String>>,
    /// Also reports the member's generation and the template generation that it holds.
    #[serde(default)]
    generations: bool,
    /// How the members' reports become the template's status.
    status: Option<Fields>,
    /// Blank values for status fields that the kind's schema demands even when no member gives them.
    #[serde(default)]
    required: Map<String, Value>,
    /// With a single member, the template gets that member's whole report.
    #[serde(default)]
    copy_sole_member: bool,
    healthy: Option<Test>,
    /// Whether the status tells of a failure that counts as healthy, because another cluster would not fix it.
    pub(crate) failing: Option<Test>,
    /// Whether the object has run to its end. Only job kinds have this.
    pub(crate) finished: Option<Test>,
    /// The field by which the member deletes the finished object. It is not sent, and a member's value stays.
    pub(crate) time_to_live: Option<Path>,
}

/// Where an object names what it needs from its own namespace.
#[derive(Debug, Default, Deserialize)]
#[serde(default, rename_all = "camelCase", deny_unknown_fields)]
struct Dependencies {
    /// Pod templates.
    pods: Vec<Path>,
    pod_specs: Vec<Path>,
    config_maps: Vec<Path>,
    secrets: Vec<Path>,
    service_accounts: Vec<Path>,
}

impl Rule {
    pub(super) fn covers(&self, gvk: &Gvk) -> bool {
        self.group == gvk.group()
            && self.kinds.iter().any(|kind| kind == gvk.kind())
            && self.versions.iter().any(|version| version == gvk.version())
    }
}

impl Rules for Rule {
    fn answers(&self, operation: Operation) -> bool {
        let sized_by = |kinds: &[SizedBy]| self.sized_by.is_some_and(|kind| kinds.contains(&kind));
        match operation {
            Operation::InterpretReplica => self.replicas.is_some() || sized_by(&[SizedBy::Flink, SizedBy::RayService]),
            Operation::InterpretComponent => self.components.is_some() || sized_by(&[SizedBy::Flink, SizedBy::Spark]),
            Operation::ReviseReplica => {
                self.replicas.as_ref().is_some_and(|rule| rule.count.is_some()) || sized_by(&[SizedBy::RayService])
            }
            Operation::InterpretDependency => self.dependencies.is_some(),
            Operation::Retain => self.retain.is_some() || self.time_to_live.is_some(),
            Operation::InterpretStatus => self.reflect.is_some(),
            Operation::AggregateStatus => self.status.is_some(),
            Operation::InterpretHealth => self.healthy.is_some(),
        }
    }

    fn replicas(&self, object: &Value, priority_class: bool) -> Result<Replicas, Invalid> {
        match (&self.replicas, self.sized_by) {
            (Some(rule), _) => rule.replicas(object, priority_class),
            (None, Some(SizedBy::Flink)) => flink::replicas(object),
            (None, Some(SizedBy::RayService)) => ray_service::replicas(object, priority_class),
            _ => no_rule(),
        }
    }

    fn components(&self, object: &Value, priority_class: bool) -> Result<Vec<Component>, Invalid> {
        match (&self.components, self.sized_by) {
            (Some(rules), _) => {
                let lists = rules.iter().map(|rule| rule.components(object, priority_class));
                Ok(lists.collect::<Result<Vec<_>, _>>()?.concat())
            }
            (None, Some(SizedBy::Flink)) => flink::components(object),
            (None, Some(SizedBy::Spark)) => spark::components(object),
            _ => no_rule(),
        }
    }

    fn dependencies(&self, object: &Value) -> Result<Vec<DependentObjectReference>, Invalid> {
        let Some(rule) = &self.dependencies else { return no_rule() };
        let namespace = object["metadata"]["namespace"].as_str().unwrap_or_default();
        let all = |paths: &[Path]| paths.iter().flat_map(|path| path.all(object)).collect::<Vec<_>>();

        let pod_specs = all(&rule.pods).into_iter().map(|template| &template["spec"]).chain(all(&rule.pod_specs));
        let mut found: Vec<_> = pod_specs.flat_map(|spec| pod::dependencies(spec, namespace)).collect();
        for (kind, paths) in
            [("ConfigMap", &rule.config_maps), ("Secret", &rule.secrets), ("ServiceAccount", &rule.service_accounts)]
        {
            found.extend(pod::references(kind, namespace, all(paths)));
        }
        Ok(found)
    }

    fn revise_replicas(&self, object: &mut Value, replicas: i32) -> Result<(), Invalid> {
        match (&self.replicas, self.sized_by) {
            (Some(rule), _) => {
                rule.count_in(object).into_iter().for_each(|path| path.set(object, json!(replicas)));
                Ok(())
            }
            (None, Some(SizedBy::RayService)) => ray_service::revise(object, replicas),
            _ => no_rule(),
        }
    }

    fn retain(&self, desired: &mut Value, observed: &Value) -> Result<(), Invalid> {
        for path in self.retain.iter().flatten().chain(&self.time_to_live) {
            if let Some(value) = path.first(observed) {
                path.set(desired, value.clone());
            }
        }
        Ok(())
    }

    fn retain_replicas(&self, desired: &mut Value, observed: &Value) {
        let count = self.replicas.as_ref().and_then(|rule| rule.count.as_ref());
        count.into_iter().chain(&self.counts).for_each(|path| path.copy(observed, desired));
    }

    fn reflect_status(&self, object: &Value) -> Result<Option<Value>, Invalid> {
        let Some(status) = object["status"].as_object() else { return Ok(Some(json!({}))) };
        let fields = self.reflect.iter().flatten().filter_map(|key| Some((key.clone(), status.get(key)?.clone())));
        let mut reflected: Map<String, Value> = fields.collect();
        if self.generations {
            let metadata = &object["metadata"];
            reflected.insert("generation".into(), metadata["generation"].clone());
            let held = integer(&metadata["annotations"][keys::TEMPLATE_GENERATION]);
            reflected.insert("resourceTemplateGeneration".into(), json!(held));
        }
        let mut reflected = Value::Object(reflected);
        drop_empty_fields(&mut reflected);
        Ok(Some(reflected))
    }

    fn health(&self, object: &Value) -> Result<bool, Invalid> {
        self.healthy.as_ref().map_or_else(no_rule, |test| Ok(test.holds(object)))
    }

    /// Nothing of the template's stored status is kept but `observedGeneration`, so that no value of a former member remains.
    fn aggregate_status(&self, template: &Value, items: &[AggregatedStatusItem]) -> Result<Value, Invalid> {
        let Some(fields) = &self.status else { return no_rule() };
        let reports: Vec<_> = items.iter().map(MemberValue::of).collect();
        let nothing_to_say = reports.iter().all(|report| report.given().is_none()) && template["status"].is_null();
        if nothing_to_say && !self.generations {
            return Ok(Value::Null);
        }

        let generations = Generations {
            generation: integer(&template["metadata"]["generation"]).unwrap_or(0),
            observed_before: integer(&template["status"][OBSERVED_GENERATION]).unwrap_or(0),
            reflected: self.generations,
        };
        let mut status = fields.fold(&reports, generations);
        if let ([sole], true) = (reports.as_slice(), self.copy_sole_member)
            && let Some(whole) = sole.status.as_object()
        {
            let observed = status.remove_entry(OBSERVED_GENERATION);
            status = whole.clone();
            status.extend(observed);
        }
        if self.replicas.is_some() {
            let is_healthy = |item: &AggregatedStatusItem| item.health == Some(Health::Healthy);
            if let Cow::Owned(worst) = replica_counters::counted(template, items, is_healthy)? {
                let counters = fields.fold(&Vec::from_iter(worst.iter().map(MemberValue::of)), generations);
                status.retain(|field, _| !fields.is_summed(field));
                status.extend(counters.into_iter().filter(|(field, _)| fields.is_summed(field)));
            }
        }
        // Older releases of the kinds that reflect no generations lack this field, and never observe any.
        if !self.generations && status.get(OBSERVED_GENERATION).and_then(integer) == Some(0) {
            status.remove(OBSERVED_GENERATION);
        }
        for (key, blank) in &self.required {
            status.entry(key).or_insert_with(|| blank.clone());
        }
        Ok(Value::Object(status))
    }
}

/// Karmada's reports hold no nulls or empty maps and lists. Giving the same spares each Work a write at a take-over.
fn drop_empty_fields(value: &mut Value) {
    match value {
        Value::Object(fields) => {
            fields.retain(|_, field| !field.is_null() && *field != json!({}) && *field != json!([]));
            fields.values_mut().for_each(drop_empty_fields);
        }
        Value::Array(entries) => entries.iter_mut().for_each(drop_empty_fields),
        _ => {}
    }
}
