//! Stands in for a kubelet: turns the containers of a stored pod template into commands.

use std::{
    fs,
    path::{Path, PathBuf},
    process::Command,
};

use anyhow::{Context, ensure};
use base64::{Engine, prelude::BASE64_STANDARD};
use flotilla_e2e::{
    ApiServer, Client, Kind, Result, flotilla,
    kinds::{CONFIG_MAP, NAMESPACE, POD, SECRET, SERVICE, SERVICE_ACCOUNT, STATEFUL_SET},
    objects::{With, object},
    output, until,
};
use serde_json::{Value, json};

use crate::{helm::Release, network};

pub(crate) fn items(list: &Value) -> impl Iterator<Item = &Value> {
    list.as_array().into_iter().flatten()
}

pub(crate) fn text(value: &Value) -> Result<&str> {
    value.as_str().with_context(|| format!("{value} is no string"))
}

pub(crate) fn decoded(value: &Value) -> Result<String> {
    Ok(String::from_utf8(BASE64_STANDARD.decode(text(value)?)?)?)
}

/// Below `etcd`, which the site removes even when it keeps the logs.
pub(crate) fn claim_dir(server: &ApiServer, namespace: &str, claim: &str) -> PathBuf {
    server.site().dir().join("etcd").join(format!("{namespace}-{claim}"))
}

pub(crate) struct Pod<'a> {
    server: &'a ApiServer,
    namespace: &'a str,
    template: Value,
    workload: String,
    /// Which of the workload's pods it is.
    number: usize,
}

impl<'a> Pod<'a> {
    /// The pod of the release's workload whose name ends in `suffix`. It must meet the restricted security standard.
    pub(crate) fn of(release: &Release<'a>, kind: Kind, suffix: &str) -> Result<Self> {
        let workload = format!("{}{suffix}", release.name);
        let template = release.server.field(kind, release.namespace, &workload, "/spec/template")?;
        Self::from_template(release, &workload, template)
    }

    pub(crate) fn from_template(release: &Release<'a>, workload: &str, template: Value) -> Result<Self> {
        let pod = Self {
            server: release.server,
            namespace: release.namespace,
            template,
            workload: workload.into(),
            number: 0,
        };
        pod.ensure_restricted()?;
        Ok(pod)
    }

    pub(crate) fn number(self, number: usize) -> Self {
        Self { number, ..self }
    }

    fn name(&self) -> String {
        format!("{}-{}", self.workload, self.number)
    }

    fn is_in_hubs_network(&self) -> bool {
        let component = self.template["metadata"]["labels"]["app.kubernetes.io/component"].as_str();
        matches!(component, Some("hub" | "hub-snapshot" | "hub-restore"))
    }

    fn ensure_restricted(&self) -> Result<()> {
        let mut spec = self.template["spec"].clone();
        let mut volumes: Vec<Value> = items(&spec["volumes"]).cloned().collect();
        // What a StatefulSet's controller would add.
        if !volumes.iter().any(|volume| volume["name"] == "data") {
            volumes.push(json!({"name": "data", "persistentVolumeClaim": {"claimName": "data"}}));
        }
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

    fn containers(&self) -> impl Iterator<Item = &Value> {
        items(&self.template["spec"]["initContainers"]).chain(items(&self.template["spec"]["containers"]))
    }

    pub(crate) fn container_names(&self) -> Result<Vec<String>> {
        self.containers().map(|container| Ok(text(&container["name"])?.to_owned())).collect()
    }

    fn container(&self, name: &str) -> Result<&Value> {
        self.containers().find(|container| container["name"] == name).with_context(|| format!("no container {name}"))
    }

    /// Runs each container to its end, and returns what the last one printed.
    pub(crate) fn run(&self) -> Result<String> {
        self.container_names()?.iter().try_fold(String::new(), |_, name| output(&mut self.command(name)?, ""))
    }

    /// `texts` with the container's variables, volumes and addresses replaced by what stands for them.
    fn localized<'t>(&self, name: &str, texts: impl Iterator<Item = &'t Value>) -> Result<Vec<String>> {
        let container = self.container(name)?;
        let mut texts = texts.map(|it| Ok(text(it)?.to_owned())).collect::<Result<Vec<_>>>()?;
        for variable in
            items(&container["env"]).filter(|it| it["valueFrom"]["fieldRef"]["fieldPath"] == "metadata.name")
        {
            let reference = format!("$({})", text(&variable["name"])?);
            texts.iter_mut().for_each(|it| *it = it.replace(&reference, &self.name()));
        }
        if self.is_in_hubs_network() {
            texts = network::routed(self.server, self.namespace, self.number, &texts)?;
        }
        for mount in items(&container["volumeMounts"]) {
            let (inside, dir) = (text(&mount["mountPath"])?, self.mount(name, text(&mount["name"])?)?);
            for it in &mut texts {
                let start = it.find('=').map_or(0, |at| at + 1);
                if it[start..].starts_with(inside) {
                    it.replace_range(start..start + inside.len(), &dir.to_string_lossy());
                }
            }
        }
        Ok(texts)
    }

    /// What `kubectl exec` would run in the container.
    pub(crate) fn exec(&self, name: &str, program: &str) -> Result<Command> {
        let variables = Vec::from_iter(items(&self.container(name)?["env"]).filter(|it| it["value"].is_string()));
        let values = self.localized(name, variables.iter().map(|it| &it["value"]))?;
        let mut command = Command::new(program);
        command.envs(variables.iter().filter_map(|it| it["name"].as_str()).zip(values));
        Ok(command)
    }

    /// The container's command, with its volumes as directories and its listeners on loopback.
    pub(crate) fn command(&self, name: &str) -> Result<Command> {
        let container = self.container(name)?;
        let mut args = self.localized(name, items(&container["args"]))?;
        let mut program = text(&container["command"][0])?;
        // In etcd 3.4, etcdctl restores snapshots, and it cannot raise their revision.
        if program == "etcdutl" && output(Command::new(program).arg("version"), "").is_err() {
            args.retain(|arg| !arg.starts_with("--bump-revision=") && arg != "--mark-compacted");
            program = "etcdctl";
        }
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

    /// The directory that stands for a volume.
    pub(crate) fn mount(&self, container: &str, name: &str) -> Result<PathBuf> {
        let volume = items(&self.template["spec"]["volumes"]).find(|volume| volume["name"] == name);
        let dir = match volume.map(|volume| volume["persistentVolumeClaim"]["claimName"].as_str()) {
            // A StatefulSet's controller adds this one.
            None => claim_dir(self.server, self.namespace, &format!("{name}-{}", self.name())),
            Some(Some(claim)) => claim_dir(self.server, self.namespace, claim),
            Some(None) => {
                self.server.site().dir().join(format!("{}-{}-{container}-{name}", self.namespace, self.name()))
            }
        };
        fs::create_dir_all(&dir)?;
        volume.map_or(Ok(()), |volume| self.fill(&dir, volume)).map(|()| dir)
    }

    fn fill(&self, dir: &Path, volume: &Value) -> Result<()> {
        for source in items(&volume["projected"]["sources"]).chain([volume]) {
            let Some(name) = source["configMap"]["name"].as_str() else { continue };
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
            ensure!(self.container(name)?[probe].is_object(), "{name} has no {probe}");
            until(probe, || self.probe(name, probe).map(|()| true))?;
        }
        Ok(())
    }

    /// Runs a probe over plain HTTP, if the pod has it.
    pub(crate) fn probe(&self, name: &str, probe: &str) -> Result<()> {
        let Some(request) = self.container(name).ok().and_then(|it| it[probe].get("httpGet")) else { return Ok(()) };
        let client =
            Client::new(&format!("http://{}", self.address(&request["port"])?), self.server.site().pki(), "nobody")?;
        client.call("GET", text(&request["path"])?, None).map(drop)
    }

    pub(crate) fn address(&self, port: &Value) -> Result<String> {
        let port = port_named(&self.template, port)?.as_u64().context("no port")?;
        let is_routed = self.is_in_hubs_network();
        Ok(format!(
            "127.0.0.1:{}",
            if is_routed { network::port_of(self.namespace, self.number, port)?.into() } else { port }
        ))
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

pub(crate) fn port_named(template: &Value, name: &Value) -> Result<Value> {
    let mut ports = items(&template["spec"]["containers"]).flat_map(|container| items(&container["ports"]));
    Ok(ports.find(|port| port["name"] == *name).with_context(|| format!("no port {name}"))?["containerPort"].clone())
}
