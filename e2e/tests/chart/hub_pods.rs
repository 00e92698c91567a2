//! Stands in for the controllers of the hub's StatefulSet and Jobs.

use flotilla_e2e::{
    Client, Pki, Process, Result, free_port,
    kinds::{CLAIM, DEPLOYMENT, JOB, SECRET, STATEFUL_SET},
    objects, output, until, within,
};
use serde_json::{Value, json};

use crate::{
    helm::Release,
    network::{self, HUB},
    pod::{Pod, decoded, items, text},
};

/// The values of a release with a hub that its users reach through a Service that runs from now on.
pub(crate) fn values(ns: &str) -> Result<Value> {
    let port = free_port()?;
    network::serve(ns, port)?;
    Ok(json!({
        "hub": {"create": true, "externalURL": format!("https://127.0.0.1:{port}"), "apiServer": {"port": port}},
        "ports": {"metrics": free_port()?, "probes": free_port()?},
    }))
}

/// A client made from the kubeconfig that the notes tell the user to fetch.
pub(crate) fn users_client(release: &Release) -> Result<Client> {
    client(release, None)
}

fn client(release: &Release, server: Option<&str>) -> Result<Client> {
    let stored = release.server.field(SECRET, release.namespace, "flotilla-hub-admin", "/data/kubeconfig")?;
    let config: Value = serde_json::from_str(&decoded(&stored)?)?;
    let (cluster, mut pki) = (&config["clusters"][0]["cluster"], Pki::generate()?);
    pki.ca = decoded(&cluster["certificate-authority-data"])?;
    Client::new(server.unwrap_or(text(&cluster["server"])?), &pki, text(&config["users"][0]["user"]["token"])?)
}

/// One running pod of the hub. Dropping it kills it.
pub(crate) struct HubPod<'a> {
    pub(crate) pod: Pod<'a>,
    /// Of its own API server.
    pub(crate) client: Client,
    pub(crate) containers: Vec<(String, Process)>,
}

impl<'a> HubPod<'a> {
    /// Starts all the pods, and waits until they are ready.
    pub(crate) fn start_all(release: &Release<'a>) -> Result<Vec<Self>> {
        let replicas = release.server.field(STATEFUL_SET, release.namespace, HUB, "/spec/replicas")?;
        let pods = (0..replicas.as_u64().unwrap_or_default() as usize).map(|number| Self::start(release, number));
        let pods = pods.collect::<Result<Vec<_>>>()?;
        pods.iter().try_for_each(Self::wait_ready).map(|()| pods)
    }

    pub(crate) fn start(release: &Release<'a>, number: usize) -> Result<Self> {
        let (host, ns, pod) =
            (release.server, release.namespace, Pod::of(release, STATEFUL_SET, "-hub")?.number(number));
        let claim = format!("data-{HUB}-{number}");
        if !host.field(STATEFUL_SET, ns, HUB, "/spec/volumeClaimTemplates")?.is_null()
            && !host.has(CLAIM, ns, &claim)?
        {
            host.create(&objects::claim(ns, &claim))?;
        }
        let mut containers = Vec::new();
        for name in pod.container_names()? {
            containers.push((name.clone(), host.site().spawn(&format!("{ns}-{number}-{name}"), pod.command(&name)?)?));
        }
        let client = client(release, Some(&format!("https://{}", pod.address(&json!("https"))?)))?;
        Ok(Self { pod, client, containers })
    }

    /// Starts again what has ended, as a kubelet would. The collector ends if its API server is long in coming.
    pub(crate) fn revive(&self) -> Result<()> {
        self.containers.iter().filter(|(_, it)| it.exit_status().is_some()).try_for_each(|(_, it)| it.restart())
    }

    pub(crate) fn wait_ready(&self) -> Result<()> {
        let is_ready = || {
            self.revive()?;
            self.pod.probe("etcd", "readinessProbe")?;
            Ok(self.client.call("GET", "/readyz", None)? == "ok")
        };
        within(240, || until("the hub's pod to be ready", is_ready))
    }
}

pub(crate) fn start_manager<'a>(release: &Release<'a>) -> Result<(Pod<'a>, Process)> {
    let pod = Pod::of(release, DEPLOYMENT, "")?;
    output(&mut pod.command("hub-objects")?, "")?;
    let process = release.server.site().spawn(&format!("{}-manager", release.namespace), pod.command("manager")?)?;
    pod.wait_probes("manager")?;
    Ok((pod, process))
}

/// Runs the Jobs of `component` that have not ended, and records how they end.
pub(crate) fn run_jobs(release: &Release, component: &str) -> Result<()> {
    let (host, ns) = (release.server, release.namespace);
    for job in host.list(JOB, ns)? {
        let (name, template) = (text(&job["metadata"]["name"])?, &job["spec"]["template"]);
        let is_wanted = template["metadata"]["labels"]["app.kubernetes.io/component"] == component;
        if !is_wanted || items(&job["status"]["conditions"]).next().is_some() {
            continue;
        }
        if let Err(error) = Pod::from_template(release, name, template.clone())?.run() {
            let conditions = ["FailureTarget", "Failed"].map(|type_| json!({"type": type_, "status": "True"}));
            host.patch_status(JOB, ns, name, json!({"startTime": "2026-01-05T10:00:00Z", "conditions": conditions}))?;
            return Err(error);
        }
        host.complete_job(ns, name)?;
    }
    Ok(())
}
