//! The ServiceMonitor, the alerts and the dashboard, against a real Prometheus.

use std::{fs, process::Command};

use anyhow::{Context, ensure};
use flotilla_e2e::{
    ApiServer, Kind, Result,
    kinds::{CONFIG_MAP, SERVICE},
    objects::custom_kind,
    output, pages, until,
};
use serde_json::{Value, json};

use crate::{
    helm::Release,
    in_repository,
    pod::{Pod, items, selects, text},
    reference, rollout,
};

const SERVICE_MONITOR: Kind = Kind::new("monitoring.coreos.com/v1", "ServiceMonitor");
const PROMETHEUS_RULE: Kind = Kind::new("monitoring.coreos.com/v1", "PrometheusRule");

/// Series that break Prometheus' naming rules, because Karmada's do and dashboards know them so.
const KARMADAS_NAMES: [&str; 4] =
    ["create_resource_to_cluster", "delete_resource_from_cluster", "eviction_kind_total", "update_resource_to_cluster"];

#[test]
fn each_alert_fires_when_it_should_and_says_what_to_do() -> Result<()> {
    let tests = in_repository("charts/flotilla/tests/alerts.yaml");
    output(Command::new("promtool").args(["test", "rules"]).arg(&tests), "")?;

    let tests = fs::read_to_string(tests)?;
    let operating = fs::read_to_string(in_repository("docs/operating.md"))?;
    let file = pages::documents(&fs::read_to_string(in_repository("charts/flotilla/files/alerts.yaml"))?)?;
    for rule in items(&file[0]["groups"][0]["rules"]) {
        let name = text(&rule["alert"])?;
        ensure!(tests.contains(&format!("{name} fires")) && tests.contains(&format!("{name} stays quiet")), "{name}");
        ensure!(text(&rule["annotations"]["description"])?.lines().count() > 1, "{name} does not say what to do");
        ensure!(operating.contains(name), "docs/operating.md lacks {name}");
    }
    Ok(())
}

pub(crate) fn install_crds(server: &ApiServer) -> Result<()> {
    [SERVICE_MONITOR, PROMETHEUS_RULE].into_iter().try_for_each(|kind| server.install(&custom_kind(kind, false)))
}

/// `manager` must have done the main job, so that each series has had its first use.
pub(crate) fn check(release: &Release, manager: &Pod, member: &ApiServer) -> Result<()> {
    let (host, ns, site) = (release.server, release.namespace, release.server.site());
    let port = monitored_port(release, manager)?;
    let rules = host.field(PROMETHEUS_RULE, ns, &release.name, "/spec")?;
    let target = json!({"targets": [manager.address(&port)?], "labels": {"namespace": ns}});
    let config = json!({
        "global": {"scrape_interval": "1s"},
        "rule_files": [site.write("rules.yaml", rules.to_string())?],
        "scrape_configs": [{"job_name": release.name, "static_configs": [target]}],
    });
    site.write("prometheus.yaml", config.to_string())?;
    let address = text(&release.values["rolloutPrometheus"]["main"])?.replace("http://", "");
    let mut prometheus = Command::new("prometheus");
    prometheus.current_dir(site.dir()).arg(format!("--web.listen-address={address}"));
    prometheus.args(["--config.file=prometheus.yaml", "--storage.tsdb.path=prometheus"]);
    let _prometheus = site.spawn("prometheus", prometheus)?;
    rollout::halt(host, member)?;

    let dashboard = host.field(CONFIG_MAP, ns, &format!("{}-dashboard", release.name), "/data/flotilla.json")?;
    let queries = [dashboard_queries(text(&dashboard)?, &release.name)?, selectors_in(&rules)?];
    for queries in &queries {
        ensure!(queries.len() > 10, "too few queries: {queries:?}");
        queries.iter().try_for_each(|query| until(query, || has_data(&address, query)))?;
    }

    let metrics = manager.get(&port, "/metrics")?;
    reference::ensure_documented(&metrics)?;
    let lint = flotilla_e2e::outcome(Command::new("promtool").args(["check", "metrics"]), &metrics)?;
    let findings = String::from_utf8(lint.stderr)?;
    let mut ours = findings.lines().filter(|line| !KARMADAS_NAMES.iter().any(|name| line.starts_with(name)));
    ensure!(ours.next().is_none(), "promtool finds fault with the metrics:\n{findings}");
    Ok(())
}

/// Follows the ServiceMonitor to the Service and on to the pod, as Prometheus' operator would.
fn monitored_port(release: &Release, manager: &Pod) -> Result<Value> {
    let monitor = release.server.field(SERVICE_MONITOR, release.namespace, &release.name, "/spec")?;
    let service = release.server.get(SERVICE, release.namespace, &release.name)?;
    ensure!(selects(&monitor["selector"]["matchLabels"], &service), "the ServiceMonitor misses the Service");
    ensure!(manager.is_selected_by(&service["spec"]["selector"]), "the Service misses the manager");
    let port = items(&service["spec"]["ports"]).find(|port| port["name"] == monitor["endpoints"][0]["port"]);
    Ok(port.context("the Service lacks the monitored port")?["targetPort"].clone())
}

fn dashboard_queries(dashboard: &str, job: &str) -> Result<Vec<String>> {
    let dashboard: Value = serde_json::from_str(&dashboard.replace("$job", job).replace("$__rate_interval", "5m"))?;
    let jobs = text(&dashboard["templating"]["list"][1]["query"])?;
    let mut queries = vec![jobs.replace("label_values(", "").replace(", job)", "")];
    for target in items(&dashboard["panels"]).flat_map(|panel| items(&panel["targets"])) {
        queries.push(text(&target["expr"])?.to_owned());
    }
    Ok(queries)
}

/// Each `name{labels}` in the alerts. One that selects nothing would keep its alert quiet for ever.
fn selectors_in(rules: &Value) -> Result<Vec<String>> {
    let mut selectors = Vec::new();
    for rule in items(&rules["groups"][0]["rules"]) {
        for part in text(&rule["expr"])?.split_inclusive('}').filter(|part| part.ends_with('}')) {
            selectors.extend(part.rsplit('(').next().map(String::from));
        }
    }
    // No broker runs here.
    selectors.retain(|selector| !selector.starts_with("flotilla_edge_connected{"));
    Ok(selectors)
}

fn has_data(address: &str, query: &str) -> Result<bool> {
    let url = format!("http://{address}");
    let answer = output(Command::new("promtool").args(["query", "--format=json", "instant", &url, query]), "")?;
    Ok(items(&serde_json::from_str(&answer)?).next().is_some())
}
