//! The broker, the agent and the manager are each killed, and things change meanwhile.

use anyhow::ensure;
use flotilla_e2e::{
    Broker, Result, flotilla,
    kinds::{BINDING, CLUSTER, CONFIG_MAP, DEPLOYMENT, Kind, WORK},
    objects::{self, With, condition},
    output, until, until_eq,
};
use serde_json::json;

use crate::{EDGE, Edge, SHOP, WORKS, agent, policy};

fn wait_rendered(edge: &Edge, ns: &str, replicas: u32) -> Result<()> {
    let works = || edge.world.works_of(DEPLOYMENT, ns, "web");
    let has_edit = |work: &serde_json::Value| work["spec"]["workload"]["manifests"][0]["spec"]["replicas"] == replicas;
    until("the edit in the Work", || Ok(works()?.iter().any(has_edit)))
}

#[test]
fn an_edit_and_a_status_outlast_the_broker() -> Result<()> {
    EDGE.exclusive(|edge, ns| {
        edge.hub().create(&policy(ns))?;
        edge.deploy(ns, "web")?;
        edge.broker.process.kill()?;
        edge.scale(ns, "web", 3)?;
        wait_rendered(edge, ns, 3)?;
        edge.broker.restart()?;
        edge.wait_replicas(ns, "web", 3)?;

        edge.broker.process.kill()?;
        edge.member().report_ready(DEPLOYMENT, ns, "web")?;
        edge.broker.restart()?;
        edge.wait_status(ns, "web", 3)
    })
}

#[test]
fn an_edit_and_a_deletion_wait_for_the_agent() -> Result<()> {
    EDGE.exclusive(|edge, ns| {
        edge.hub().create(&policy(ns))?;
        ["web", "old", "same"].into_iter().try_for_each(|name| edge.deploy(ns, name))?;
        let version = || edge.member().field(DEPLOYMENT, ns, "same", "/metadata/resourceVersion");
        let before = version()?;
        edge.agent.kill()?;
        edge.scale(ns, "web", 3)?;
        edge.hub().delete(DEPLOYMENT, ns, "old")?;
        wait_rendered(edge, ns, 3)?;
        let works = || edge.world.works_of(DEPLOYMENT, ns, "old");
        until("the Work to wait", || {
            Ok(works()?.iter().any(|work| work["metadata"]["deletionTimestamp"].is_string()))
        })?;

        edge.agent.restart()?;
        edge.roll_out(ns, "web", 3)?;
        edge.wait_no_work(ns, "old")?;
        ensure!(!edge.member().has(DEPLOYMENT, ns, "old")?, "the Work went before its object");
        assert_eq!(version()?, before);
        Ok(())
    })
}

#[test]
fn a_new_manager_catches_up_and_a_dry_run_sends_nothing() -> Result<()> {
    EDGE.exclusive(|edge, ns| {
        edge.hub().create(&policy(ns))?;
        edge.deploy(ns, "web")?;
        edge.hub().create(&flotilla_e2e::objects::deployment(ns, "late", 1))?;
        edge.wait_replicas(ns, "late", 1)?;
        edge.world.manager.kill()?;
        edge.member().report_ready(DEPLOYMENT, ns, "late")?;
        edge.scale(ns, "web", 3)?;

        let mut dry_run = flotilla()?;
        dry_run.args(["manager", "--dry-run", "--controllers=*,scheduler", "--kubeconfig"]);
        dry_run.arg(edge.hub().kubeconfig("admin")?).arg("--mqtt-config").arg(edge.broker.config("dry", json!({}))?);
        ensure!(output(&mut dry_run, "")?.contains("Work"), "the dry run did not get as far as the Work");
        flotilla_e2e::stays_after(
            || edge.member().mark().wait_for_probes(),
            "the replicas",
            || edge.member().field(DEPLOYMENT, ns, "web", "/spec/replicas"),
            2,
        )?;

        edge.world.manager.restart(&[])?;
        edge.wait_status(ns, "late", 1)?;
        edge.roll_out(ns, "web", 3)
    })
}

#[test]
fn silence_makes_the_cluster_unknown_and_loses_no_api() -> Result<()> {
    EDGE.exclusive(|edge, _| {
        // Other tests' CRDs may still be coming or going.
        let apis = || {
            let all = edge.hub().field(CLUSTER, "", SHOP, "/status/apiEnablements")?;
            let is_built_in = |api: &&serde_json::Value| !api["groupVersion"].to_string().contains("example");
            anyhow::Ok(Vec::from_iter(all.as_array().into_iter().flatten().filter(is_built_in).cloned()))
        };
        let before = apis()?;
        ensure!(!before.is_empty());
        edge.agent.kill()?;
        edge.world.manager.restart(&["--cluster-monitor-grace-period=2s"])?;
        until_eq("the outcome", || edge.world.cluster_condition(SHOP, "Ready"), "Unknown")?;
        assert_eq!(apis()?, before);
        edge.agent.restart()?;
        edge.world.wait_ready(SHOP)?;
        assert_eq!(apis()?, before);
        Ok(())
    })
}

#[test]
fn messages_above_the_brokers_limit_leave_no_old_news_standing() -> Result<()> {
    const GAUGE: Kind = Kind::new("oversized.example.io/v1", "Gauge");
    EDGE.exclusive(|edge, ns| {
        let (hub, member, site) = (edge.hub(), edge.member(), edge.world.site());
        member.install(&objects::custom_kind(GAUGE, true))?;
        let broker = Broker::with_settings(site, "allow_anonymous true\nmax_packet_size 4000")?;
        let config = broker.config("narrow", json!({}))?;
        edge.agent.kill()?;
        edge.world.manager.restart(&[&format!("--mqtt-config={}", config.display())])?;
        let agent = site.spawn("narrow-agent", agent(member, SHOP, config)?)?;
        let apis = || Ok(condition(&hub.get(CLUSTER, "", SHOP)?, "InvalidAPIEnablements")["reason"].clone());
        until_eq("a report without the APIs", apis, "MessageTooLarge")?;
        ensure!(agent.log()?.contains("cannot send the cluster's report"));

        let spec = json!({"workload": {"manifests": [objects::object(GAUGE, "default", ns)]}});
        hub.create(&objects::object(WORK, WORKS, ns).with_spec(spec))?;
        let health = || hub.field(WORK, WORKS, ns, "/status/manifestStatuses/0/health");
        until_eq("health", health, "Healthy")?;
        for (bytes, expected) in [(5000, "Unknown"), (5, "Healthy")] {
            member.patch_status(GAUGE, "default", ns, json!({"note": "x".repeat(bytes)}))?;
            until_eq("health", health, expected)?;
        }
        hub.delete(WORK, WORKS, ns)?;
        until_eq("the Work to go", || hub.has(WORK, WORKS, ns), false)?;
        agent.kill()
    })
}

#[test]
fn a_fight_over_an_object_shows_in_its_binding() -> Result<()> {
    EDGE.test(|edge, ns| {
        edge.hub().create(&objects::policy(ns, "all", &[CONFIG_MAP.all()], &[SHOP]))?;
        edge.hub().create(&objects::config_map(ns, "a", json!({"v": "hub"})))?;
        let value = || edge.member().field(CONFIG_MAP, ns, "a", "/data/v");
        until_eq("delivery", value, "hub")?;
        for _ in 0..3 {
            edge.member().patch(CONFIG_MAP, ns, "a", json!({"data": {"v": "member"}}))?;
            until_eq("the repair", value, "hub")?;
        }
        let message = || edge.hub().field(BINDING, ns, "a-configmap", "/status/aggregatedStatus/0/appliedMessage");
        until("the message", || Ok(message()?.to_string().contains("keeps changing the object")))
    })
}
