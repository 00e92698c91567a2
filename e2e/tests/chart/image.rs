//! The image that `make image` builds. Bubblewrap stands in for a container runtime.

use std::{
    fs,
    net::TcpStream,
    path::{Path, PathBuf},
    process::Command,
};

use anyhow::{Context, ensure};
use flotilla_e2e::{
    ApiServer, Broker, Pki, Process, Result, Signal, Site, flotilla, free_port,
    kinds::{CLUSTER, DEPLOYMENT, NAMESPACE, SECRET},
    objects::{With, base64, condition, object},
    output, until, until_eq,
};
use rustix::process::{Pid, kill_process};
use serde_json::{Value, json};

use crate::{
    helm::Release,
    in_repository, job,
    pod::{Pod, items, text},
};

const NS: &str = "karmada-system";
const ROOTS: &str = "etc/ssl/certs/ca-certificates.crt";
const ISOLATION: [&str; 10] = [
    "--unshare-user",
    "--unshare-pid",
    "--unshare-ipc",
    "--as-pid-1",
    "--die-with-parent",
    "--cap-drop",
    "ALL",
    "--clearenv",
    "--chdir",
    "/",
];

#[test]
fn the_manager_and_both_agents_work_from_the_image_as_the_chart_runs_them() -> Result<()> {
    let mut trial = Command::new("bwrap");
    output(trial.args(ISOLATION).args(["--ro-bind", "/", "/", "--proc", "/proc", "true"]), "").context(
        "this test needs bubblewrap and user namespaces; see \"The image\" in CONTRIBUTING.md for how to allow them",
    )?;
    let site = Site::start()?;
    let [hub, edge, pull] = ["hub", "edge", "pull"].map(|name| ApiServer::launch(&site, name));
    let servers = [hub?, edge?, pull?];
    Image::build(&site).and_then(|image| deliver(&image, &servers)).with_context(|| site.keep_logs())
}

#[test]
fn files_that_cannot_go_into_the_image_are_refused_with_the_reason() -> Result<()> {
    let dir = tempfile::tempdir()?;
    let (archive, key) = (dir.path().join("image.tar"), dir.path().join("key.pem"));
    let pki = Pki::generate()?;
    fs::write(&key, pki.certificate + &pki.key)?;
    for (setting, reason) in [
        ("FLOTILLA_BIN=/bin/true".to_owned(), "is not a flotilla that runs on this machine"),
        ("CA_BUNDLE=/dev/null".to_owned(), "no certificate in /dev/null"),
        (format!("CA_BUNDLE={}", key.display()), "holds a private key"),
    ] {
        let error = output(make_image(&archive, "022")?.arg(&setting), "").err();
        ensure!(format!("{error:?}").contains(reason) && !archive.exists(), "{setting}: {error:?}");
    }
    Ok(())
}

fn deliver(image: &Image, servers: &[ApiServer; 3]) -> Result<()> {
    let [hub, edge, pull] = servers;
    let site = hub.site();
    for server in servers {
        server.wait_ready()?;
        server.create(&object(NAMESPACE, "", NS))?;
    }
    // The broker is known only by name, and trusted only through the image's roots.
    let roots = fs::read_to_string(image.root.join(ROOTS))?;
    fs::write(image.root.join(ROOTS), roots + &site.pki().ca)?;
    let tls = format!("certfile {0}/tls.crt\nkeyfile {0}/tls.key\nallow_anonymous true", site.dir().display());
    let broker = Broker::with_settings(site, &tls)?;
    let address = broker.address().replace("127.0.0.1", "localhost");
    let config = fs::read(broker.config("image", json!({"brokerHost": address, "plainText": false}))?)?;
    for server in [hub, edge] {
        server.create(&object(SECRET, NS, "broker").with(json!({"data": {"config.yaml": base64(&config)}})))?;
    }
    let mqtt = json!({"secretName": "broker"});

    let manager = image.run(hub, json!({"mqtt": mqtt, "featureGates": {"PropagateDeps": true}}))?;
    let _collector = hub.start_collector()?;
    let join = |args: &[&str]| {
        output(flotilla()?.arg("join").args(args).arg("--kubeconfig").arg(hub.kubeconfig("admin")?), "")
    };
    join(&["edge", "--edge", "--broker", &address])?;
    join(&["pull", "--pull", &format!("--cluster-kubeconfig={}", pull.kubeconfig("admin")?.display())])?;
    let edge_agent = image.run(edge, json!({"mode": "agent", "agent": {"clusterName": "edge"}, "mqtt": mqtt}))?;
    let pull_agent = image.run(pull, json!({"mode": "agent", "agent": {"clusterName": "pull", "pull": true}}))?;

    for member in [edge, pull] {
        member.add_node("node", "8", "32Gi")?;
        let ready = || Ok(condition(&hub.get(CLUSTER, "", member.name())?, "Ready")["status"].clone());
        until_eq("a Ready member", ready, "True")?;
        job::run(hub, member, member.name())?;
    }
    [edge_agent, pull_agent, manager].iter().try_for_each(terminate)
}

/// The first process of a PID namespace gets only the signals that it handles.
fn terminate(bwrap: &Process) -> Result<()> {
    let child = fs::read_to_string(format!("/proc/{0}/task/{0}/children", bwrap.id()))?;
    kill_process(Pid::from_raw(child.trim().parse()?).context("no process")?, Signal::TERM)?;
    let (status, log) = (bwrap.wait()?, bwrap.log()?);
    ensure!(status.success() && !log.contains("Read-only file system"), "{status}: {log}");
    Ok(())
}

fn make_image(archive: &Path, umask: &str) -> Result<Command> {
    let mut make = Command::new("sh");
    make.args(["-c", r#"umask "$0" && exec make image "$@""#, umask, "PUSH_TO="]).current_dir(in_repository(""));
    make.arg(format!("IMAGE_ARCHIVE={}", archive.display())).env_remove("MAKEFLAGS");
    make.env("FLOTILLA_BIN", fs::canonicalize(flotilla()?.get_program())?);
    Ok(make)
}

struct Image {
    repository: String,
    tag: String,
    config: Value,
    root: PathBuf,
}

impl Image {
    /// Builds it twice, pushes it to a registry, and unpacks what the registry then serves.
    fn build(site: &Site) -> Result<Self> {
        let (dir, address) = (site.dir(), format!("127.0.0.1:{}", free_port()?));
        let crane = |args: &[&str]| {
            let mut crane = Command::new("crane");
            crane.args(args).current_dir(dir).env("DOCKER_CONFIG", dir);
            crane
        };
        let _registry = site.spawn("registry", crane(&["registry", "serve", "--address", &address]))?;
        until("the registry", || Ok(TcpStream::connect(&address).is_ok()))?;
        let repository = format!("{address}/team/flotilla");

        let [first, second] = ["first.tar", "second.tar"].map(|name| dir.join(name));
        output(&mut make_image(&first, "022")?, "")?;
        output(make_image(&second, "077")?.arg(format!("PUSH_TO={repository}")).env("DOCKER_CONFIG", dir), "")?;
        ensure!(fs::read(&first)? == fs::read(&second)?, "two builds differ");

        let tag = output(&mut crane(&["ls", &repository]), "")?.trim().to_owned();
        let name = format!("{repository}:{tag}");
        let tar = |args: &[&str]| output(Command::new("tar").args(args).current_dir(dir), "");
        let index: Value = serde_json::from_str(&tar(&["-xOf", "first.tar", "./index.json"])?)?;
        assert_eq!(index["manifests"][0]["digest"], output(&mut crane(&["digest", &name]), "")?.trim());
        output(&mut crane(&["validate", "--remote", &name]), "")?;
        output(&mut crane(&["export", &name, "root.tar"]), "")?;
        // Under bubblewrap the chart's user owns the unpacked files, so running them would not show this.
        for entry in tar(&["--numeric-owner", "-tvf", "root.tar"])?.lines() {
            let is_for_all = ["drwxr-xr-x", "drwxrwxrwt", "-rwxr-xr-x", "-rw-r--r--"].contains(&&entry[..10]);
            ensure!(is_for_all && entry.contains(" 0/0 "), "{entry}");
        }
        let root = dir.join("root");
        fs::create_dir(&root)?;
        tar(&["-xf", "root.tar", "-C", "root"])?;
        ensure!(fs::read_to_string(root.join(ROOTS))?.contains("BEGIN CERTIFICATE"), "the image has no roots");
        let config: Value = serde_json::from_str(&output(&mut crane(&["config", &name]), "")?)?;
        Ok(Self { repository, tag, config: config["config"].clone(), root })
    }

    /// Installs a release, starts its container and waits for its probes.
    fn run(&self, server: &ApiServer, values: Value) -> Result<Process> {
        let ports = json!({"ports": {"metrics": free_port()?, "probes": free_port()?}});
        let mut release = Release::new(server, NS, "flotilla", values.with(ports));
        release.values["image"]["repository"] = self.repository.as_str().into();
        release.install()?;
        let pod = Pod::of(&release, DEPLOYMENT, "")?;
        let spec = server.field(DEPLOYMENT, NS, "flotilla", "/spec/template/spec")?;
        let process = server.site().spawn(&format!("{}-pod", server.name()), self.command(server, &pod, &spec)?)?;
        let probed = pod.wait_probes(text(&spec["containers"][0]["name"])?);
        process.ensure_running().and(probed).map(|()| process)
    }

    /// The container sees the image, its volumes, and what a kubelet adds. Only its listeners are moved, to loopback.
    fn command(&self, server: &ApiServer, pod: &Pod, spec: &Value) -> Result<Command> {
        let container = &spec["containers"][0];
        let [user, group] = ["runAsUser", "runAsGroup"].map(|id| spec["securityContext"][id].to_string());
        assert_eq!(container["image"], format!("{}:{}", self.repository, self.tag));
        assert_eq!(container["command"], self.config["Entrypoint"]);
        assert_eq!(self.config["User"], format!("{user}:{group}"));

        let mut bwrap = Command::new("bwrap");
        bwrap.args(ISOLATION).args(["--uid", &user, "--gid", &group]);
        bwrap.arg("--bind").arg(&self.root).args(["/", "--proc", "/proc", "--dev", "/dev"]);
        let dir = server.site().dir().join(format!("{}-pod", server.name()));
        for mount in items(&container["volumeMounts"]) {
            let volume = pod.mount(text(&container["name"])?, text(&mount["name"])?)?;
            bwrap.arg("--ro-bind").arg(volume).arg(text(&mount["mountPath"])?);
        }
        let account = dir.join("account");
        fs::create_dir_all(&account)?;
        for (name, content) in
            [("token", pod.token()?.as_str()), ("ca.crt", &server.site().pki().ca), ("namespace", NS)]
        {
            fs::write(account.join(name), content)?;
        }
        bwrap.arg("--ro-bind").arg(account).arg("/var/run/secrets/kubernetes.io/serviceaccount");
        bwrap
            .arg("--ro-bind")
            .arg(server.site().write(&format!("{}.hosts", server.name()), "127.0.0.1 localhost\n")?)
            .arg("/etc/hosts");
        bwrap.args(["--remount-ro", "/"]);

        let (_, port) = server.url().rsplit_once(':').context("no port")?;
        bwrap.args(["--setenv", "KUBERNETES_SERVICE_HOST", "127.0.0.1", "--setenv", "KUBERNETES_SERVICE_PORT", port]);
        for variable in items(&self.config["Env"]) {
            bwrap.arg("--setenv").args(text(variable)?.splitn(2, '='));
        }
        for word in items(&container["command"]).chain(items(&container["args"])) {
            bwrap.arg(text(word)?.replace("-address=:", "-address=127.0.0.1:"));
        }
        Ok(bwrap)
    }
}
