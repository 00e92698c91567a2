//! What holds a revision up, or fails it.

use std::process::Command;

use flotilla_e2e::{
    Result,
    kinds::{CLUSTER, CONFIG_MAP, DEPLOYMENT, OVERRIDE_POLICY, ROLLOUT, WORK},
    objects::{With, config_map, object, policy},
    until, until_eq, until_some,
};
use jiff::{SignedDuration, Timestamp, tz::TimeZone};
use serde_json::json;

use crate::{App, NEW, OLD, PROMETHEUS, WORLD, second_stage, text};

#[test]
fn a_check_waits_for_data_fails_out_of_bounds_and_passes_within() -> Result<()> {
    WORLD.test(|world, ns| {
        let checks =
            |query: &str| json!({"checks": [{"name": "errors", "source": "main", "query": query, "max": 0.5}]});
        let ask = |query: &str| world.hub.patch(ROLLOUT, ns, "web", json!({"spec": checks(query)}));
        let app = App::staged(world, ns, checks("missing_series"))?;
        let says = |words: &str| until(words, || Ok(text(&app.status()?["message"]).contains(words)));
        app.release()?;
        app.run_until(2, "Waiting")?;
        says("the check errors for member1: Prometheus cannot be reached")?;

        let (site, mut prometheus) = (world.site(), Command::new("prometheus"));
        site.write("prometheus.yaml", "{}")?;
        prometheus.current_dir(site.dir()).arg(format!("--web.listen-address={}", PROMETHEUS.wait()));
        prometheus.args(["--config.file=prometheus.yaml", "--storage.tsdb.path=prometheus"]);
        let _prometheus = site.spawn("prometheus", prometheus)?;
        says("the query gives no data")?;
        ask("rate(")?;
        says("Prometheus says: ")?;
        assert_eq!(app.images()?, json!([NEW, OLD]));

        // `absent` answers 1 with the labels of its selector, so this is 1 for member2 and 0 for any other cluster.
        ask(r#"(absent(x{c="${cluster}"}) and on(c) absent(x{c="member2"})) or on() vector(0)"#)?;
        app.run_until(2, "Halted")?;
        says("failed on member2: the check errors gave 1, which is above 0.5")?;
        ask("0.25 + 0.25")?;
        app.request("Retry")?;
        app.run_until(2, "Complete")?;
        assert!(world.manager.metric("flotilla_rollout_checks_total", &[("result", "failed")])? >= Some(1.0));
        Ok(())
    })
}

#[test]
fn a_closed_window_and_a_pause_hold_the_next_batch() -> Result<()> {
    WORLD.test(|world, ns| {
        let zone = TimeZone::get("Asia/Kolkata")?;
        let window = |from, to| {
            let time = |hours| {
                (Timestamp::now() + SignedDuration::from_hours(hours))
                    .to_zoned(zone.clone())
                    .strftime("%H:%M")
                    .to_string()
            };
            second_stage(json!({"window": {"from": time(from), "to": time(to), "timeZone": "Asia/Kolkata"}}))
        };
        let app = App::staged(world, ns, window(2, 3))?;
        app.set_pod(NEW, "conf")?;
        app.run_until(2, "Waiting")?;
        let opens: Timestamp = text(&app.status()?["waitingFor"]["until"]).parse()?;
        assert_eq!(opens.duration_since(Timestamp::now()).as_hours(), 1);
        let phase =
            || world.manager.metric("flotilla_rollout_phase", &[("rollout_namespace", ns), ("phase", "Waiting")]);
        until_eq("the metric", phase, Some(1.0))?;

        world.hub.patch(ROLLOUT, ns, "web", json!({"spec": window(-1, 1).with(json!({"paused": true}))}))?;
        app.wait_phase("Paused")?;
        world.stays("the second stage", || app.images(), json!([NEW, OLD]))?;
        world.hub.patch(ROLLOUT, ns, "web", json!({"spec": {"paused": false}}))?;
        app.run_until(2, "Complete")?;
        until_eq("the metric to end", phase, None)
    })
}

#[test]
fn a_cluster_fails_on_the_timeout_and_on_a_refusal() -> Result<()> {
    WORLD.test(|world, ns| {
        let app = App::staged(world, ns, json!({"timeout": "5s"}))?;
        let failure = || Ok(["target", "failure/reason"].map(|field| app.status().ok().and_then(|it| it.pointer(&format!("/{field}")).cloned())));
        app.release()?;
        until_eq("the timeout", failure, [Some(json!(2)), Some(json!("TimedOut"))])?;

        world.hub.patch(ROLLOUT, ns, "web", json!({"spec": {"timeout": null}}))?;
        let plaintext = json!([{"path": "/spec/template/spec/restartPolicy", "operator": "replace", "value": "Sometimes"}]);
        let spec = json!({"resourceSelectors": [DEPLOYMENT.all()], "overrideRules": [{"overriders": {"plaintext": plaintext}}]});
        world.hub.create(&object(OVERRIDE_POLICY, ns, "invalid").with_spec(spec))?;
        until_eq("the refusal", failure, [Some(json!(3)), Some(json!("Refused"))])?;
        assert!(text(&app.status()?["message"]).contains("Sometimes"));
        assert_eq!(app.images()?, json!([NEW, OLD]));
        Ok(())
    })
}

/// The test writes the Work's status as `karmada-agent` does, without a generation.
#[test]
fn a_pull_member_passes_only_once_its_agent_has_reported_again() -> Result<()> {
    WORLD.exclusive(|world, ns| {
        let (hub, app) = (&world.hub, App { world, ns });
        hub.create(&object(CLUSTER, "", ns).with_spec(json!({"syncMode": "Pull"})))?;
        let condition = |type_| json!([{"type": type_, "status": "True", "reason": "Test", "message": "", "lastTransitionTime": Timestamp::now()}]);
        let apis = json!([{"groupVersion": "v1", "resources": [{"name": "configmaps", "kind": "ConfigMap"}]}]);
        hub.patch_status(CLUSTER, "", ns, json!({"conditions": condition("Ready"), "apiEnablements": apis}))?;
        let tolerant = json!({"placement": {"clusterTolerations": [{"operator": "Exists"}]}});
        hub.create(&policy(ns, "conf", &[CONFIG_MAP.all()], &[ns]).with_spec(tolerant))?;
        hub.create(&config_map(ns, "conf", json!({"v": "1"})))?;
        let work = || until_some("the Work", || Ok(world.works_of(CONFIG_MAP, ns, "conf")?.pop()));
        let report = || {
            let identifier = json!({"ordinal": 0, "version": "v1", "kind": "ConfigMap", "resource": "", "name": "conf"});
            let status = json!({"conditions": condition("Applied"), "manifestStatuses": [{"identifier": identifier, "health": "Healthy"}]});
            hub.patch_status(WORK, &format!("karmada-es-{ns}"), text(&work()?["metadata"]["name"]), status)
        };
        report()?;
        app.protect(json!({"resourceSelectors": [CONFIG_MAP.all()], "stages": null}))?;

        app.set_config("2")?;
        until("the edit", || Ok(work()?["spec"]["workload"]["manifests"][0]["data"]["v"] == "2"))?;
        assert_eq!(work()?["status"]["conditions"], json!(null));
        report()?;
        until_eq("completion", || Ok(app.status()?["stable"].clone()), 2)?;
        hub.patch(CLUSTER, "", ns, json!({"metadata": {"annotations": {"flotilla.io/force-unjoin": "true"}}}))?;
        hub.delete(CLUSTER, "", ns)?;
        until("the Cluster to go", || Ok(!hub.has(CLUSTER, "", ns)?))
    })
}
