//! A binding on two members in which everything has arrived, for tests to disturb.

mod binding;
mod template;

use flotilla_api::{
    binding::BindingSpec,
    keys,
    revision::{self, RenderedFrom, TemplateRevision},
};
use flotilla_informer::Object;
use serde_json::{Value, json};

use crate::plan::binding::BindingState;

/// A description, and a change to a [`Fixture`].
type Disturbance = (&'static str, fn(&mut Fixture));

#[derive(Clone)]
struct Fixture {
    template: Value,
    binding: Value,
    /// Those of clusters `a` and `b`.
    works: Vec<Value>,
    unreachable: Vec<&'static str>,
}

impl Fixture {
    fn settled() -> Self {
        Self::of(json!({
            "apiVersion": "apps/v1", "kind": "Deployment", "spec": {"replicas": 2},
            "metadata": {"namespace": "shop", "name": "web", "uid": "t1", "generation": 5, "resourceVersion": "50"},
        }))
    }

    fn of(template: Value) -> Self {
        let binding = json!({
            "apiVersion": "work.karmada.io/v1alpha2", "kind": "ResourceBinding",
            "metadata": {
                "namespace": "shop", "name": "web", "generation": 3, "labels": {keys::POLICY_ID: "p1"},
                "annotations": {revision::TEMPLATE_REVISION: TemplateRevision::of(&template, true).to_string()},
            },
            "spec": {
                "resource": {
                    "apiVersion": template["apiVersion"], "kind": template["kind"],
                    "namespace": "shop", "name": "web", "uid": "t1", "resourceVersion": "50",
                },
                "placement": {"replicaScheduling": {}},
                "clusters": [{"name": "a", "replicas": 2}, {"name": "b", "replicas": 2}],
            },
            "status": {"schedulerObservedGeneration": 3, "conditions": [condition("Scheduled", "True", 0)]},
        });
        let spec = serde_json::from_value(binding["spec"].clone()).unwrap();
        Self { works: vec![work(&spec, "a"), work(&spec, "b")], template, binding, unreachable: Vec::new() }
    }

    /// The same as Karmada leaves it: no annotations of ours, and no generation in `Applied`.
    fn by_karmada(mut self) -> Self {
        self.binding["metadata"]["annotations"] = json!({});
        for work in &mut self.works {
            work["metadata"]["annotations"] = json!({});
            work["status"]["conditions"] = json!([condition("Applied", "True", 0)]);
        }
        self
    }

    fn disturbed(mut self, disturb: fn(&mut Self)) -> Self {
        disturb(&mut self);
        self
    }

    /// The status that `b` reports.
    fn report(&mut self) -> &mut Value {
        &mut self.works[1]["status"]["manifestStatuses"][0]["status"]
    }

    fn state(&self) -> BindingState {
        let binding = Object::from_value(&self.binding).unwrap();
        let works: Vec<_> = self.works.iter().map(|work| Object::from_value(work).unwrap().into()).collect();
        let metadata = &self.template["metadata"];
        let as_bound = metadata["resourceVersion"] == self.binding["spec"]["resource"]["resourceVersion"];
        let generation = metadata["generation"].as_i64().filter(|_| as_bound);
        BindingState::of(&binding, &binding.spec().unwrap(), &works, &self.unreachable, generation).unwrap()
    }
}

fn condition(kind: &str, status: &str, generation: i64) -> Value {
    json!({
        "type": kind, "status": status, "observedGeneration": generation,
        "reason": "Test", "message": "the member says no", "lastTransitionTime": "2031-01-01T00:00:00Z",
    })
}

fn work(spec: &BindingSpec, cluster: &str) -> Value {
    let kind = &spec.resource.kind;
    let rendered = RenderedFrom { work_generation: 2, digest: revision::binding_digest(spec, cluster) };
    json!({
        "apiVersion": "work.karmada.io/v1alpha1", "kind": "Work",
        "metadata": {
            "namespace": format!("karmada-es-{cluster}"), "name": "web", "generation": 2,
            "annotations": {revision::RENDERED_FROM: rendered.to_string()},
        },
        "spec": {"workload": {"manifests": [{
            "kind": kind,
            "metadata": {"namespace": "shop", "name": "web", "annotations": {keys::TEMPLATE_GENERATION: "5"}},
        }]}},
        "status": {
            "conditions": [condition("Applied", "True", 2)],
            "manifestStatuses": [{
                "identifier": {
                    "ordinal": 0, "version": "v1", "kind": kind, "resource": "", "namespace": "shop", "name": "web",
                },
                "health": "Healthy",
                "status": {"generation": 9, "observedGeneration": 9, "resourceTemplateGeneration": 5, "replicas": 2},
            }],
        },
    })
}

/// States in which the revision is not applied everywhere, and nothing is known to be in its way.
const UNDER_WAY: [Disturbance; 6] = [
    ("a target has no Work", |fixture| drop(fixture.works.pop())),
    ("a Work is terminating", |fixture| {
        fixture.works[1]["metadata"]["deletionTimestamp"] = json!("2031-01-01T00:00:00Z")
    }),
    ("a Work has not reported", |fixture| fixture.works[1]["status"] = json!({})),
    ("Applied is about an older Work", |fixture| {
        fixture.works[1]["status"]["conditions"] = json!([condition("Applied", "True", 1)]);
    }),
    ("a Work was rendered from an older binding", |fixture| {
        fixture.binding["spec"]["clusters"][1]["replicas"] = json!(3)
    }),
    ("the scheduler lags", |fixture| fixture.binding["status"]["schedulerObservedGeneration"] = json!(2)),
];

/// States in which something is known to be in the revision's way.
const BLOCKED: [Disturbance; 5] = [
    ("a member refuses", |fixture| {
        fixture.works[1]["status"]["conditions"] = json!([condition("Applied", "False", 2)])
    }),
    ("dispatching is suspended", |fixture| {
        fixture.works[1]["spec"]["suspendDispatching"] = json!(true);
        fixture.works[1]["status"]["conditions"] = json!([condition("Applied", "True", 1)]);
    }),
    ("rendering fails", |fixture| fixture.binding["status"]["conditions"] = json!([condition("Rendered", "False", 3)])),
    ("scheduling fails", |fixture| {
        fixture.binding["status"] =
            json!({"schedulerObservedGeneration": 2, "conditions": [condition("Scheduled", "False", 0)]});
    }),
    ("a target without a Work is unreachable", |fixture| {
        fixture.works.pop();
        fixture.unreachable.push("b");
    }),
];
