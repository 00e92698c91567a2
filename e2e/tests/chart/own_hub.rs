//! The hub that the chart brings.

use anyhow::ensure;
use flotilla_e2e::{
    Client, Kind, Pki, Result, free_port,
    kinds::{DEPLOYMENT, SECRET, SERVICE, STATEFUL_SET},
    objects::object,
    output, until, within,
};
use serde_json::{Value, json};

use crate::{
    CLUSTERS, Clusters,
    helm::Release,
    job,
    pod::{Pod, decoded, text},
};

#[test]
fn the_charts_hub_starts_from_its_rendered_arguments_and_keeps_its_credentials() -> Result<()> {
    CLUSTERS.test(|Clusters { host, member }, ns| {
        let (site, port) = (host.site(), free_port()?);
        let etcd = json!({"clientPort": free_port()?, "peerPort": free_port()?, "extraArgs": ["--unsafe-no-fsync"]});
        let values = json!({
            "hub": {"create": true, "externalURL": format!("https://127.0.0.1:{port}"), "apiServer": {"port": port}, "etcd": etcd},
            "ports": {"metrics": free_port()?, "probes": free_port()?},
        });
        let mut release = Release::new(host, ns, "flotilla", values);
        release.install()?;
        let user = users_client(&release)?;
        credentials_survive(&mut release)?;

        let (hub, manager) = (Pod::of(&release, STATEFUL_SET, "-hub")?, Pod::of(&release, DEPLOYMENT, "")?);
        ensure!(hub.is_selected_by(&host.field(SERVICE, ns, "flotilla-hub", "/spec/selector")?));
        let _etcd = site.spawn("own-etcd", hub.command("etcd")?)?;
        let server = site.spawn("own-api-server", hub.command("api-server")?)?;
        let ready_or_dead = || Ok(server.exit_status().is_some() || user.call("GET", "/readyz", None)? == "ok");
        within(240, || until("the hub to accept the first install's kubeconfig", ready_or_dead))?;
        server.ensure_running()?;

        // Each replica does this at each start.
        for _ in 0..2 {
            output(&mut manager.command("hub-objects")?, "")?;
        }
        let _collector = site.spawn("own-collector", hub.command("collector")?)?;
        let _manager = site.spawn("own-manager", manager.command("manager")?)?;
        manager.wait_probes("manager")?;
        job::join(&user, member)?;
        job::run(&user, member, "own-hub")?;
        manager.ensure_never_forbidden()?;

        let claim = Kind::new("v1", "PersistentVolumeClaim");
        let mut template = object(claim, "own-hub", "data");
        template["spec"] = json!({"accessModes": ["ReadWriteOnce"], "resources": {"requests": {"storage": "1Gi"}}});
        ensure!(user.create(&template)?["metadata"]["finalizers"].is_null(), "nothing on a hub removes that finalizer");
        Ok(())
    })
}

/// A client made from the kubeconfig that the notes tell the user to fetch.
fn users_client(release: &Release) -> Result<Client> {
    let stored = release.server.field(SECRET, release.namespace, "flotilla-hub-admin", "/data/kubeconfig")?;
    let config: Value = serde_json::from_str(&decoded(&stored)?)?;
    let (cluster, mut pki) = (&config["clusters"][0]["cluster"], Pki::generate()?);
    pki.ca = decoded(&cluster["certificate-authority-data"])?;
    Client::new(text(&cluster["server"])?, &pki, text(&config["users"][0]["user"]["token"])?)
}

fn credentials_survive(release: &mut Release) -> Result<()> {
    let (host, ns) = (release.server, release.namespace);
    let credentials = || host.field(SECRET, ns, "flotilla-hub", "/data");
    let first = credentials()?;

    release.upgrade(json!({"loggingFormat": "json"}))?;
    ensure!(credentials()? == first, "an upgrade changed the credentials");
    release.uninstall()?;
    release.install()?;
    ensure!(credentials()? == first, "a new install changed the credentials");

    release.upgrade(json!({"hub": {"externalURL": "https://hub.example"}}))?;
    let now = credentials()?;
    let changed = first.as_object().into_iter().flatten().filter(|(key, value)| now[key] != **value);
    let mut changed: Vec<_> = changed.map(|(key, _)| key.as_str()).collect();
    changed.sort_unstable();
    assert_eq!(changed, ["hosts", "tls.crt", "tls.key"]);
    Ok(())
}
