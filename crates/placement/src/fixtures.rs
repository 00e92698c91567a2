//! A hub in miniature for tests: some clusters and one binding.

use std::collections::BTreeMap;

use flotilla_api::Time;
use flotilla_api::binding::Binding;
use flotilla_api::cluster::Cluster;
use flotilla_informer::Object;
use proptest::test_runner::{Config, RngSeed};
use serde::de::DeserializeOwned;
use serde_json::{Value, json};

use crate::{Decision, Estimate, Estimator, Fleet, Options, PodSet, decide, edit};

pub(crate) fn seeded() -> Config {
    Config { rng_seed: RngSeed::Fixed(1), failure_persistence: None, ..Config::default() }
}

pub(crate) fn typed<T: DeserializeOwned>(value: Value) -> T {
    serde_json::from_value(value).unwrap()
}

pub(crate) fn merged(mut value: Value, patch: Value) -> Value {
    json_patch::merge(&mut value, &patch);
    value
}

/// A cluster that serves Deployments and has room for `pods`.
pub(crate) fn cluster(name: &str, pods: u32) -> Value {
    json!({
        "apiVersion": "cluster.karmada.io/v1alpha1",
        "kind": "Cluster",
        "metadata": {"name": name},
        "spec": {"syncMode": "Push"},
        "status": {
            "apiEnablements": [{"groupVersion": "apps/v1", "resources": [{"kind": "Deployment"}]}],
            "resourceSummary": {"allocatable": {"pods": pods.to_string()}},
        },
    })
}

/// A placement that divides by `static` (equal) or `dynamic` weights, or is `aggregated`.
pub(crate) fn divided(how: &str) -> Value {
    json!({"replicaScheduling": match how {
        "dynamic" => json!({"weightPreference": {"dynamicWeight": "AvailableReplicas"}}),
        "aggregated" => json!({"replicaDivisionPreference": "Aggregated"}),
        _ => json!({"replicaDivisionPreference": "Weighted"}),
    }})
}

#[derive(Clone, Debug)]
pub(crate) struct Hub {
    pub(crate) clusters: Vec<Value>,
    pub(crate) binding: Binding,
    pub(crate) peers: Vec<Binding>,
    pub(crate) options: Options,
    pub(crate) estimates: BTreeMap<String, Estimate>,
    clock: i64,
}

impl Estimator for Hub {
    fn estimate(&self, cluster: &Cluster, _: &str, _: &[PodSet]) -> Estimate {
        self.estimates.get(&cluster.metadata.name).cloned().unwrap_or_default()
    }
}

impl Hub {
    pub(crate) fn new(clusters: impl IntoIterator<Item = Value>, replicas: i32, placement: Value) -> Self {
        let binding = typed(json!({
            "metadata": {"name": "web", "generation": 1, "labels": {flotilla_api::keys::POLICY_ID: "id"}},
            "spec": {
                "resource": {"apiVersion": "apps/v1", "kind": "Deployment"},
                "replicas": replicas,
                "replicaRequirements": {},
                "placement": placement,
            },
        }));
        let (peers, options, estimates) = Default::default();
        Self { clusters: clusters.into_iter().collect(), binding, peers, options, estimates, clock: 1 }
    }

    pub(crate) fn fleet(&self) -> Fleet {
        Fleet::read(&self.clusters.iter().map(|cluster| Object::from_value(cluster).unwrap()).collect::<Vec<_>>())
            .estimated(&self.binding, &self.options, self)
    }

    pub(crate) fn decide(&self) -> Decision {
        decide(&self.binding, &self.fleet(), &self.peers, &self.options).unwrap()
    }

    /// Runs the scheduler once and returns the number of writes.
    pub(crate) fn reconcile(&mut self) -> usize {
        let decision = self.decide();
        self.clock += 10;
        let before = self.binding.spec.clone();
        let spec_written = edit::revise_spec(&mut self.binding, &decision);
        self.binding.metadata.generation += i64::from(self.binding.spec != before);
        let status_written =
            edit::revise_status(&mut self.binding, &decision, spec_written, Time::from_unix(self.clock));
        usize::from(spec_written) + usize::from(status_written)
    }

    /// Schedules, and returns the targets and the reason, as in `a:1 b:2 Success`.
    pub(crate) fn run(&mut self) -> String {
        self.reconcile();
        assert_eq!(self.reconcile(), 0, "a second pass wrote");
        let targets = self.binding.spec.clusters.iter().map(|target| format!("{}:{} ", target.name, target.replicas));
        targets.collect::<String>() + &self.binding.status.conditions[0].reason
    }

    pub(crate) fn message(&self) -> &str {
        &self.binding.status.conditions[0].message
    }

    pub(crate) fn edit(&mut self, spec: Value) -> &mut Self {
        self.binding.spec = typed(merged(json!(self.binding.spec), spec));
        self.binding.metadata.generation += 1;
        self
    }

    pub(crate) fn edit_cluster(&mut self, name: &str, patch: Value) -> &mut Self {
        let cluster = self.clusters.iter_mut().find(|cluster| cluster["metadata"]["name"] == name).unwrap();
        json_patch::merge(cluster, &patch);
        self
    }

    pub(crate) fn ask_for_fresh(&mut self) -> &mut Self {
        self.edit(json!({"rescheduleTriggeredAt": Time::from_unix(self.clock + 1)}))
    }

    pub(crate) fn evict(&mut self, name: &str) -> &mut Self {
        self.binding.spec.clusters.retain(|target| target.name != name);
        self.edit(json!({"gracefulEvictionTasks": [{"fromCluster": name}]}))
    }
}
