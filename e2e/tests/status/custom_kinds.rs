//! Custom kinds, with and without a status subresource.

use anyhow::ensure;
use flotilla_e2e::{kinds::CRD, until};

use super::*;

const CLAIM_GENERATION: &str = "template.status.observedGeneration = template.metadata.generation";

#[test]
fn an_argo_workflow_reports_inline_without_a_loop() -> Result<()> {
    const WORKFLOW: Kind = Kind::new("argoproj.io/v1alpha1", "Workflow");
    WORLD.exclusive(|world, ns| {
        world.install_everywhere(&objects::custom_kind(WORKFLOW, false))?;
        spread(world, &objects::object(WORKFLOW, ns, "run").with_spec(json!({"entrypoint": "main"})))?;
        world.settle()?;
        let (mark, hub_mark) = (world.mark(), world.hub.mark());
        let bound = binding(world, WORKFLOW, ns, "run")?["spec"].clone();
        let report = |member: usize, phase: &str, progress: &str| {
            world.members[member].patch(WORKFLOW, ns, "run", json!({"status": {"phase": phase, "progress": progress}}))
        };
        let status = || world.hub.field(WORKFLOW, ns, "run", "/status");

        report(0, "Succeeded", "2/2")?;
        report(1, "Running", "1/2")?;
        until_eq("running", status, json!({"phase": "Running", "progress": "3/4"}))?;
        report(1, "Succeeded", "2/2")?;
        world.hub.kubectl(&["wait", "--for=jsonpath={.status.phase}=Succeeded", "-n", ns, "workflows/run"])?;
        world.settle()?;

        ensure!(binding(world, WORKFLOW, ns, "run")?["spec"] == bound, "a status write made a new revision");
        let on_hub = hub_mark.writes()?;
        let (to_template, others): (Vec<_>, Vec<_>) = on_hub.iter().partition(|write| write.resource == "workflows");
        ensure!(to_template.len() <= 3, "more template writes than reports: {to_template:#?}");
        ensure!(others.iter().all(|write| write.resource.ends_with("/status")), "{others:#?}");
        ensure!(mark.writes()?.len() == on_hub.len(), "a member was written to");

        world.hub.patch(WORKFLOW, ns, "run", json!({"spec": {"entrypoint": "other"}}))?;
        arrives(world, WORKFLOW, ns, "run", "/spec/entrypoint", json!("other"))?;
        arrives(world, WORKFLOW, ns, "run", "/status", json!({"phase": "Succeeded", "progress": "2/2"}))
    })
}

#[test]
fn status_follows_a_crd_that_gains_and_loses_its_subresource() -> Result<()> {
    const KIND: Kind = Kind::new("switch.example.com/v1", "Batch");
    WORLD.test(|world, ns| {
        world.install_everywhere(&objects::custom_kind(KIND, false))?;
        world.hub.create(&summing(KIND, ns, CLAIM_GENERATION))?;
        spread(world, &objects::object(KIND, ns, "one").with_spec(json!({"size": 1})))?;
        let report =
            |member: usize, done: u32| world.members[member].patch(KIND, ns, "one", json!({"status": {"done": done}}));
        let summed = |done: u32| until_eq("the sum", || world.hub.field(KIND, ns, "one", "/status/done"), json!(done));

        report(0, 1)?;
        summed(1)?;
        ensure!(lag(world, KIND, ns, "one")? > 0, "observed before the second member reported");

        for (done, subresource) in [(10, false), (20, true), (30, false)] {
            let crd = objects::custom_kind(KIND, subresource);
            world.hub.patch(CRD, "", "batchs.switch.example.com", json!({"spec": crd["spec"]}))?;
            let status_path = world.hub.path(KIND, ns, "one")? + "/status";
            until("the new CRD", || Ok(world.hub.call("GET", &status_path, None).is_ok() == subresource))?;
            report(1, done)?;
            summed(done + 1)?;
            until_eq("observedGeneration", || lag(world, KIND, ns, "one"), 0)?;
            world.settle_in(ns)?;
            ensure!(lag(world, KIND, ns, "one")? == 0);
        }
        Ok(())
    })
}

#[test]
fn an_inline_rule_that_never_answers_the_same_twice_is_written_once() -> Result<()> {
    const KIND: Kind = Kind::new("restless.example.com/v1", "Counter");
    WORLD.test(|world, ns| {
        world.install_everywhere(&objects::custom_kind(KIND, false))?;
        world.hub.create(&summing(KIND, ns, "template.status.seen = template.metadata.resourceVersion"))?;
        spread(world, &objects::object(KIND, ns, "one").with_spec(json!({})))?;
        world.members[0].patch(KIND, ns, "one", json!({"status": {"done": 2}}))?;
        until_eq("the sum", || world.hub.field(KIND, ns, "one", "/status/done"), json!(2))?;
        world.settle_in(ns)?;
        let generation = || world.hub.field(KIND, ns, "one", "/metadata/generation");
        world.stays("the generation", generation, generation()?)
    })
}

#[test]
fn a_controller_that_goes_on_writing_inline_status_has_still_observed_its_spec() -> Result<()> {
    const KIND: Kind = Kind::new("chatty.example.com/v1", "Crawl");
    WORLD.test(|world, ns| {
        world.install_everywhere(&objects::custom_kind(KIND, false))?;
        world.hub.create(&summing(KIND, ns, CLAIM_GENERATION))?;
        spread(world, &objects::object(KIND, ns, "one").with_spec(json!({})))?;
        for member in &world.members {
            let seen = member.field(KIND, ns, "one", "/metadata/generation")?;
            for done in 1..=3 {
                member.patch(KIND, ns, "one", json!({"status": {"observedGeneration": seen, "done": done}}))?;
            }
        }
        until("the template to be observed", || {
            let template = world.hub.get(KIND, ns, "one")?;
            let status = &template["status"];
            Ok(status["done"] == 6 && status["observedGeneration"] == template["metadata"]["generation"])
        })
    })
}
