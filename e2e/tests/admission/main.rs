//! What a standalone hub stores and refuses with nothing but `flotilla crds` applied.

use std::collections::BTreeSet;

use anyhow::{Context, bail, ensure};
use flotilla_e2e::{
    ApiServer, Client, Kind, Refusal, Result, Shared, flotilla,
    kinds::{BINDING, CLUSTER, CLUSTER_POLICY, CONFIG_MAP, CRD, OVERRIDE_POLICY, POLICY, WORK},
    objects::{self, With},
    output, pages, until,
};
use serde_json::{Value, json};

static HUB: Shared<ApiServer> = Shared::new(|| {
    let hub = ApiServer::lone()?;
    hub.install_flotilla_crds()?;
    // Admission policies take hold a moment after they are created, and this one is created last.
    hub.create(&protected("default", "probe"))?;
    let path = hub.path(CONFIG_MAP, "default", "probe")? + "?dryRun=All";
    until("the admission policies", || Ok(refusal(hub.call("DELETE", &path, None)).is_ok()))?;
    Ok(hub)
});

const PROTECTION: &str = "resourcetemplate.karmada.io/deletion-protected";

/// Each holds an `object` that is valid, and patches that keep it so (`accepted`) or not (`refused`, by message).
const CASES: [&str; 8] = [
    include_str!("autoscalers.yaml"),
    include_str!("clusters.yaml"),
    include_str!("overrides.yaml"),
    include_str!("propagation.yaml"),
    include_str!("quotas.yaml"),
    include_str!("services.yaml"),
    include_str!("taint-policies.yaml"),
    include_str!("webhooks.yaml"),
];

fn protected(ns: &str, name: &str) -> Value {
    objects::config_map(ns, name, json!({})).with_labels(json!({PROTECTION: "Always"}))
}

/// What the server said when it refused. An expression that fails to evaluate is no proper refusal.
fn refusal<T>(outcome: Result<T>) -> Result<String> {
    let Err(error) = outcome else { bail!("it was accepted") };
    let Refusal { message, .. } = error.downcast()?;
    ensure!(!message.contains("resulted in error") && !message.contains("compilation"), "{message}");
    Ok(message)
}

fn expect_refusal<T>(outcome: Result<T>, words: &str) -> Result<String> {
    let message = refusal(outcome).with_context(|| format!("expected a refusal with {words:?}"))?;
    ensure!(message.contains(words), "expected {words:?} in {message:?}");
    Ok(message)
}

fn try_create(hub: &Client, object: &Value) -> Result<Value> {
    let ns = object["metadata"]["namespace"].as_str().unwrap_or_default();
    let path = hub.path(Kind::of(object)?, ns, "")? + "?dryRun=All&fieldValidation=Strict";
    hub.call("POST", &path, Some(object))
}

fn items(list: &Value) -> impl Iterator<Item = &Value> {
    list.as_array().into_iter().flatten()
}

/// Runs the cases of one file and returns the messages of the refusals.
fn run_cases(hub: &Client, cases: &Value, failures: &mut Vec<String>) -> Vec<String> {
    let create = |patch: &Value| try_create(hub, &cases["object"].clone().with(patch.clone()));
    for patch in items(&cases["accepted"]).chain([&json!({})]) {
        failures.extend(create(patch).err().map(|error| format!("{patch}: {error:#}")));
    }
    let mut messages = Vec::new();
    for (words, patches) in cases["refused"].as_object().into_iter().flatten() {
        for patch in items(patches) {
            match expect_refusal(create(patch), words) {
                Ok(message) => messages.push(message),
                Err(error) => failures.push(format!("{patch}: {error:#}")),
            }
        }
    }
    messages
}

#[test]
fn each_rule_refuses_a_fault_and_lets_valid_objects_through() -> Result<()> {
    HUB.test(|hub, _| {
        let (mut failures, mut heard) = (Vec::new(), Vec::new());
        for cases in pages::documents(&CASES.join("---\n"))? {
            heard.extend(run_cases(hub, &cases, &mut failures));
        }
        ensure!(failures.is_empty(), "{}", failures.join("\n"));

        let printed = pages::documents(&output(flotilla()?.arg("crds"), "")?)?;
        let rules = printed.iter().flat_map(|policy| items(&policy["spec"]["validations"]));
        let mut untried: BTreeSet<_> = rules.filter_map(|rule| rule["message"].as_str()).collect();
        untried.retain(|message| !heard.iter().any(|refusal| refusal.contains(message)));
        let tested_elsewhere = ["cannot be changed", PROTECTION, "256 KiB", "can change flotilla.io/cluster-selector"];
        untried.retain(|message| !tested_elsewhere.iter().any(|words| message.contains(words)));
        ensure!(untried.is_empty(), "no case for {untried:#?}");
        Ok(())
    })
}

#[test]
fn a_policy_with_many_entries_stays_within_the_cost_limit() -> Result<()> {
    HUB.test(|hub, ns| {
        let selectors: Vec<_> = (0..2000).map(|n| CONFIG_MAP.named(&format!("settings-{n}"))).collect();
        let terms: Vec<_> = (0..200).map(|n| json!({"affinityName": format!("group-{n}")})).collect();
        let spec = json!({"preemption": "Always", "placement": {"clusterAffinity": null, "clusterAffinities": terms}});
        try_create(hub, &objects::policy(ns, "wide", &selectors, &[]).with_spec(spec)).map(drop)
    })
}

#[test]
fn annotations_that_no_object_could_hold_are_refused() -> Result<()> {
    HUB.test(|hub, ns| {
        let policy = |bytes: usize| {
            let overrider = json!({"operator": "add", "value": {"note": "x".repeat(bytes - "note".len())}});
            let rule = json!({"overriders": {"annotationsOverrider": [overrider]}});
            objects::object(OVERRIDE_POLICY, ns, "long").with_spec(json!({"overrideRules": [rule]}))
        };
        try_create(hub, &policy(256 * 1024))?;
        expect_refusal(try_create(hub, &policy(256 * 1024 + 1)), "256 KiB").map(drop)
    })
}

#[test]
fn applying_the_output_again_changes_no_definition() -> Result<()> {
    HUB.exclusive(|hub, _| {
        let specs = || anyhow::Ok(hub.list(CRD, "")?.iter().map(|crd| crd["spec"].clone()).collect::<Vec<_>>());
        let before = specs()?;
        hub.kubectl_apply(&output(flotilla()?.arg("crds"), "")?)?;
        ensure!(specs()? == before, "kubectl reads the YAML differently");
        Ok(())
    })
}

#[test]
fn schemas_fill_in_defaults() -> Result<()> {
    HUB.test(|hub, ns| {
        let asked = json!({
            "propagateDeps": true,
            "placement": {"replicaScheduling": {}},
            "failover": {"application": {"decisionConditions": {}}, "cluster": {}},
        });
        let policy = objects::policy(ns, "plain", &[CONFIG_MAP.all()], &["a"]).with_spec(asked);
        let expected = policy.clone().with_spec(json!({
            "priority": 0,
            "preemption": "Never",
            "schedulerName": "default-scheduler",
            "conflictResolution": "Abort",
            "placement": {"replicaScheduling": {"replicaSchedulingType": "Divided"}},
            "failover": {
                "application": {"purgeMode": "Gracefully", "decisionConditions": {"tolerationSeconds": 300}},
                "cluster": {"purgeMode": "Gracefully"},
            },
        }));
        assert_eq!(hub.create(&policy)?["spec"], expected["spec"]);
        Ok(())
    })
}

#[test]
fn a_policy_keeps_its_id_and_its_scheduler() -> Result<()> {
    HUB.test(|hub, name| {
        let rules = json!([{"apiGroups": ["policy.karmada.io"], "resources": ["propagationpolicies"], "verbs": ["*"]}]);
        let tenant = Client::new(hub.url(), hub.site().pki(), &hub.account_token(name, rules)?)?;
        for (kind, ns) in [(POLICY, name), (CLUSTER_POLICY, "")] {
            let label = format!("{}.karmada.io/permanent-id", kind.name.to_lowercase());
            let id = |value: Value| json!({"metadata": {"labels": {&label: value}}});
            let patch = |patch| hub.patch(kind, ns, name, patch);
            hub.create(&objects::policy(ns, name, &[CONFIG_MAP.all()], &["a"]))?;
            patch(id(json!("first")))?;

            expect_refusal(patch(id(json!("other"))), "permanent-id label cannot be changed")?;
            expect_refusal(patch(id(Value::Null)), "permanent-id label cannot be changed")?;
            expect_refusal(patch(json!({"spec": {"schedulerName": "mine"}})), "schedulerName cannot be changed")?;
            expect_refusal(patch(json!({"spec": {"preemption": "Always"}})), "every selector needs a name")?;
            patch(json!({"metadata": {"labels": {"team": "web"}}, "spec": {"priority": 3}}))?;
            let path = hub.path(kind, ns, name)? + "?fieldManager=flotilla";
            let renew = |client: &Client| client.call("PATCH", &path, Some(&id(json!("renewed"))));
            if kind == POLICY {
                until("the tenant's rights", || tenant.has(kind, ns, name))?;
                expect_refusal(renew(&tenant), "permanent-id label cannot be changed")?;
            }
            renew(hub)?;
        }
        Ok(())
    })
}

#[test]
fn a_protected_object_goes_only_after_its_label() -> Result<()> {
    HUB.test(|hub, ns| {
        hub.create(&protected(ns, "precious"))?;
        expect_refusal(hub.delete(CONFIG_MAP, ns, "precious"), PROTECTION)?;
        expect_refusal(hub.call("DELETE", &hub.path(CONFIG_MAP, ns, "")?, None), PROTECTION)?;
        ensure!(hub.has(CONFIG_MAP, ns, "precious")?);

        hub.patch(CONFIG_MAP, ns, "precious", json!({"metadata": {"labels": {PROTECTION: "Never"}}}))?;
        hub.delete(CONFIG_MAP, ns, "precious")?;
        ensure!(!hub.has(CONFIG_MAP, ns, "precious")?);
        Ok(())
    })
}

#[test]
fn free_form_fields_are_stored_whole() -> Result<()> {
    HUB.test(|hub, ns| {
        let odd = json!({"kind": "Kite", "metadata": {"mood": "high"}, "tail": [1, null, {"knots": 2.5}]});
        let work = objects::object(WORK, ns, "kite").with_spec(json!({"workload": {"manifests": [odd]}}));
        assert_eq!(hub.create(&work)?["spec"], work["spec"]);
        let identifier = json!({"ordinal": 0, "version": "v1", "kind": "Kite", "resource": "", "name": "red"});
        let status = json!({"manifestStatuses": [{"identifier": identifier, "status": odd, "health": "Healthy"}]});
        assert_eq!(hub.patch_status(WORK, ns, "kite", status.clone())?["status"], status);
        Ok(())
    })
}

#[test]
fn a_binding_loses_nothing_through_the_old_version() -> Result<()> {
    HUB.test(|hub, ns| {
        let old = Kind::new("work.karmada.io/v1alpha1", BINDING.name);
        let resource = CONFIG_MAP.named("a").with(json!({"replicas": 2, "resourcePerReplicas": {"cpu": "1"}}));
        hub.create(&objects::object(old, ns, "a").with_spec(json!({"resource": resource})))?;
        let spec = hub.patch(BINDING, ns, "a", json!({"spec": {"propagateDeps": true}}))?["spec"].clone();
        assert_eq!(spec["resource"], resource);
        hub.replace(&hub.get(old, ns, "a")?.with_labels(json!({"seen": "yes"})))?;
        assert_eq!(hub.field(BINDING, ns, "a", "/spec")?, spec);
        Ok(())
    })
}

#[test]
fn kubectl_lists_clusters_with_their_state() -> Result<()> {
    HUB.test(|hub, name| {
        hub.create(&objects::object(CLUSTER, "", name).with_spec(json!({"syncMode": "Push"})))?;
        let status = json!({"kubernetesVersion": "v1.34.3", "conditions": [{"type": "Ready", "status": "True"}]});
        hub.patch_status(CLUSTER, "", name, status)?;
        let table = hub.kubectl(&["get", "cluster", name])?;
        let cells: Vec<_> = table.split_whitespace().take(9).collect();
        assert_eq!(cells, ["NAME", "VERSION", "MODE", "READY", "AGE", name, "v1.34.3", "Push", "True"]);
        hub.kubectl(&["get", "pp,cpp,op,cop,rb,crb,wk,ric,karmada-io", "--all-namespaces", "-o", "wide"]).map(drop)
    })
}
