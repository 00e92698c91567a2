//! Stands in for a kubelet: turns the containers of a stored pod template into commands.

use std::{fs, path::Path, process::Command};

use anyhow::{Context, ensure};
use base64::{Engine, prelude::BASE64_STANDARD};
use flotilla_e2e::{
    ApiServer, Client, Kind, Result, flotilla,
    kinds::{CONFIG_MAP, NAMESPACE, POD, SECRET, SERVICE, SERVICE_ACCOUNT, STATEFUL_SET},
    objects::{With, object},
    until,
};
use serde_json::{Value, json};

use crate::helm::Release;

pub(crate) fn items(list: &Value) -> impl Iterator<Item = &Value> {
    list.as_array().into_iter().flatten()
}

pub(crate) fn text(value: &Value) -> Result<&str> {
    value.as_str().with_context(|| format!("{value} is no string"))
}

pub(crate) fn decoded(value: &Value) -> Result<String> {
    Ok(String::from_utf8(BASE64_STANDARD.decode(text(value)?)?)?)
}

pub(crate) struct Pod<'a> {
    server: &'a ApiServer,
    namespace: &'a str,
    template: Value,
}

impl<'a> Pod<'a> {
    /// The pod of the release's workload whose name ends in `suffix`. It must meet the restricted security standard.
    pub(crate) fn of(release: &Release<'a>, kind: Kind, suffix: &str) -> Result<Self> {
        let (server, namespace) = (release.server, release.namespace);
        let template = server.field(kind, namespace, &format!("{}{suffix}", release.name), "/spec/template")?;
        let pod = Self { server, namespace, template };
        pod.ensure_restricted()?;
        Ok(pod)
    }

    fn ensure_restricted(&self) -> Result<()> {
        let mut spec = self.template["spec"].clone();
        let mut volumes: Vec<Value> = items(&spec["volumes"]).cloned().collect();
        // What a StatefulSet's controller would add.
        volumes.push(json!({"name": "data", "persistentVolumeClaim": {"claimName": "data"}}));
        spec["volumes"] = volumes.into();
        let labels = json!({"pod-security.kubernetes.io/enforce": "restricted"});
        self.server.patch(NAMESPACE, "", self.namespace, json!({"metadata": {"labels": labels}}))?;
        let path = format!("/api/v1/namespaces/{}/pods?dryRun=All", self.namespace);
        let admit = |spec: &Value| {
            self.server.call("POST", &path, Some(&object(POD, self.namespace, "pod").with_spec(spec.clone())))
        };
        let lax = json!({"containers": [{"name": "root", "image": "root"}]});
        until("the standard to be enforced", || Ok(admit(&lax).is_err()))?;
        admit(&spec).map(drop)
    }

    fn container(&self, name: &str) -> Result<&Value> {
        let spec = &self.template["spec"];
        let mut all = items(&spec["initContainers"]).chain(items(&spec["containers"]));
        all.find(|container| container["name"] == name).with_context(|| format!("no container {name}"))
    }

    /// The container's command, with its volumes as directories and its listeners on loopback.
    pub(crate) fn command(&self, name: &str) -> Result<Command> {
        let container = self.container(name)?;
        let mut args = items(&container["args"]).map(|arg| Ok(text(arg)?.to_owned())).collect::<Result<Vec<_>>>()?;
        for mount in items(&container["volumeMounts"]) {
            let dir = self.server.site().dir().join(format!("{}-{name}-{}", self.namespace, text(&mount["name"])?));
            self.fill(&dir, &mount["name"])?;
            let (inside, outside) = (format!("={}", text(&mount["mountPath"])?), format!("={}", dir.display()));
            args.iter_mut().for_each(|arg| *arg = arg.replace(&inside, &outside));
        }
        let program = text(&container["command"][0])?;
        let mut command = if program == "flotilla" { flotilla()? } else { Command::new(program) };
        command.args(args.iter().map(|arg| arg.replace("-address=:", "-address=127.0.0.1:")));
        if program == "kube-apiserver" {
            command.arg("--bind-address=127.0.0.1");
        }
        let has_account = self.template["spec"]["automountServiceAccountToken"] == true;
        let token = if has_account { self.token()? } else { "nobody".to_owned() };
        command.env("KUBECONFIG", self.server.kubeconfig(&token)?);
        Ok(command)
    }

    /// A token of the pod's ServiceAccount.
    pub(crate) fn token(&self) -> Result<String> {
        let account = text(&self.template["spec"]["serviceAccountName"])?;
        let path = format!("{}/token", self.server.path(SERVICE_ACCOUNT, self.namespace, account)?);
        Ok(text(&self.server.call("POST", &path, Some(&json!({"spec": {}})))?["status"]["token"])?.to_owned())
    }

    fn fill(&self, dir: &Path, volume: &Value) -> Result<()> {
        fs::create_dir_all(dir)?;
        let volumes = &self.template["spec"]["volumes"];
        let Some(volume) = items(volumes).find(|found| found["name"] == *volume) else { return Ok(()) };
        if let Some(name) = volume["configMap"]["name"].as_str() {
            let data = self.server.field(CONFIG_MAP, self.namespace, name, "/data")?;
            for (key, value) in data.as_object().into_iter().flatten() {
                fs::write(dir.join(key), text(value)?)?;
            }
        }
        if let Some(name) = volume["secret"]["secretName"].as_str() {
            let data = self.server.field(SECRET, self.namespace, name, "/data")?;
            let all = data.as_object().into_iter().flatten().map(|(key, _)| json!({"key": key, "path": key})).collect();
            for item in volume["secret"]["items"].as_array().unwrap_or(&all) {
                fs::write(dir.join(text(&item["path"])?), self.routed(decoded(&data[text(&item["key"])?])?)?)?;
            }
        }
        Ok(())
    }

    /// Stands in for DNS: a kubeconfig that names a Service goes to its target port, and still checks that name.
    fn routed(&self, file: String) -> Result<String> {
        let Ok(mut config) = serde_json::from_str::<Value>(&file) else { return Ok(file) };
        let Some(cluster) = config.pointer_mut("/clusters/0/cluster") else { return Ok(file) };
        let url: http::Uri = text(&cluster["server"])?.parse()?;
        let host = url.host().unwrap_or_default();
        let Some(name) = host.strip_suffix(&format!(".{}.svc", self.namespace)) else { return Ok(file) };
        let port = self.server.field(SERVICE, self.namespace, name, "/spec/ports/0")?;
        ensure!(port["port"] == json!(url.port_u16()), "the Service does not serve {url}");
        let hub = self.server.field(STATEFUL_SET, self.namespace, name, "/spec/template")?;
        let target = port_named(&hub, &port["targetPort"])?;
        cluster["server"] = json!(format!("https://127.0.0.1:{target}"));
        cluster["tls-server-name"] = json!(host);
        Ok(config.to_string())
    }

    /// Waits until the container's liveness and readiness probes pass over plain HTTP.
    pub(crate) fn wait_probes(&self, name: &str) -> Result<()> {
        for probe in ["livenessProbe", "readinessProbe"] {
            let request = &self.container(name)?[probe]["httpGet"];
            until(probe, || self.get(&request["port"], text(&request["path"])?).map(|_| true))?;
        }
        Ok(())
    }

    pub(crate) fn address(&self, port: &Value) -> Result<String> {
        Ok(format!("127.0.0.1:{}", port_named(&self.template, port)?))
    }

    pub(crate) fn get(&self, port: &Value, path: &str) -> Result<String> {
        let client = Client::new(&format!("http://{}", self.address(port)?), self.server.site().pki(), "nobody")?;
        Ok(text(&client.call("GET", path, None)?)?.to_owned())
    }

    /// Whether a Service or the like with these labels as its selector would choose the pod.
    pub(crate) fn is_selected_by(&self, selector: &Value) -> bool {
        selects(selector, &self.template)
    }

    /// Fails if the manager in this pod was refused a request. The detector's reads do not count: it asks about every
    /// kind for leftover claims, and takes a refusal as a no.
    pub(crate) fn ensure_never_forbidden(&self) -> Result<()> {
        let metrics = self.get(&json!("metrics"), "/metrics")?;
        ensure!(metrics.contains("rest_client_requests_total{"), "no request was counted");
        let has_detector = self.container("manager")?["args"].to_string().contains("detector");
        let counts = |line: &&str| line.contains(r#"code="403""#) && !(has_detector && line.contains(r#""GET""#));
        let refused: Vec<_> = metrics.lines().filter(counts).collect();
        ensure!(refused.is_empty(), "{} lacks a right: {refused:?}", self.template["spec"]["serviceAccountName"]);
        Ok(())
    }
}

pub(crate) fn selects(selector: &Value, object: &Value) -> bool {
    let has = |(key, value): (&String, &Value)| object["metadata"]["labels"][key] == *value;
    selector.as_object().is_some_and(|labels| labels.iter().all(has))
}

fn port_named(template: &Value, name: &Value) -> Result<Value> {
    let mut ports = items(&template["spec"]["containers"]).flat_map(|container| items(&container["ports"]));
    Ok(ports.find(|port| port["name"] == *name).with_context(|| format!("no port {name}"))?["containerPort"].clone())
}
