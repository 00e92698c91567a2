//! The life of the chart's hub under load: upgraded, encrypted, grown, killed part by part, and restored.

use std::{
    fs,
    os::unix::fs::MetadataExt,
    process::Command,
    sync::atomic::{AtomicBool, Ordering},
    thread,
    time::{Duration, Instant},
};

use anyhow::{Context, ensure};
use flotilla_e2e::{
    ApiServer, Client, Kind, Process, Result,
    kinds::{CONFIG_MAP, JOB, NAMESPACE, SECRET, STATEFUL_SET},
    objects::{With, base64, object, policy},
    output, until, until_eq, within,
};
use parking_lot::Mutex;
use serde_json::{Value, json};

use crate::{
    CLUSTERS, Clusters,
    helm::Release,
    hub_keys::{changed, keys},
    hub_pods::{self, HubPod, run_jobs, start_manager, users_client},
    in_repository, job,
    network::{HUB, port_of},
    pod::{Pod, claim_dir, text},
};

/// The template that made the keys in older charts. The last of those is in the commit before its removal.
const OLDER_KEYS: &str = "charts/flotilla/templates/hub/credentials.yaml";
const NS: &str = "load";
/// The load waits while more writes than this are on their way.
const UNDELIVERED: usize = 5;
const PASSWORD: &str = "correct horse battery staple";

#[test]
#[ignore = "takes minutes; run `make hub-faults`"]
fn the_hub_loses_nothing() -> Result<()> {
    CLUSTERS.test(|Clusters { host, member }, ns| {
        let mut release = Release::new(host, ns, "flotilla", hub_pods::values(ns)?);
        let user = upgrade_from_the_older_chart(&mut release, member)?;
        let pods = grow(&mut release, &user)?;
        let (_, manager) = start_manager(&release)?;
        let pods = under_load(&user, member, &manager, |progress| {
            kill_each_part(&pods, &user, member, progress)?;
            replace_a_volume(&mut release, pods, progress)
        })?;
        drop(manager);
        let pods = restore(&mut release, pods, &user, member)?;
        serve_as_outside_etcd(&release, &pods)
    })
}

fn secret(name: &str) -> Value {
    object(SECRET, NS, name).with(json!({"data": {"password": base64(PASSWORD)}}))
}

fn uid(server: &Client, name: &str) -> Result<Value> {
    server.field(SECRET, NS, name, "/metadata/uid")
}

/// Returns a client with the kubeconfig of the first install.
fn upgrade_from_the_older_chart(release: &mut Release, member: &ApiServer) -> Result<Client> {
    let (dir, current) = (release.server.site().dir(), release.chart.clone());
    let git = |args: &[&str]| output(Command::new("git").current_dir(in_repository("")).args(args), "");
    let older = format!("{}^", git(&["rev-list", "-1", "HEAD", "--", OLDER_KEYS])?.trim());
    git(&["archive", &older, "charts", &format!("--output={}/older.tar", dir.display())])?;
    output(Command::new("tar").current_dir(dir).args(["-xf", "older.tar"]), "")?;
    release.chart = dir.join("charts/flotilla");
    release.install()?;
    let (user, before) = (users_client(release)?, keys(release)?);
    let running = (HubPod::start_all(release)?, start_manager(release)?);
    job::join(&user, member)?;
    user.create(&object(NAMESPACE, "", NS))?;
    user.create(&policy(NS, "all", &[SECRET.all()], &[member.name()]))?;
    let first = user.create(&secret("first"))?;
    until("the first Secret", || member.has(SECRET, NS, "first"))?;
    drop(running);

    release.chart = current;
    release.upgrade_reusing_values()?;
    release.roll_back()?;
    release.upgrade_reusing_values()?;
    assert_eq!(changed(release, &before)?, Vec::<String>::new());
    // The older authority signs the certificate for a new address.
    let port = &release.values["hub"]["apiServer"]["port"];
    let settings = json!({"externalURL": format!("https://localhost:{port}"), "encryption": true});
    release.upgrade(json!({"hub": settings.with(json!({"snapshots": {"claimName": "snapshots", "keep": 2}}))}))?;
    let _pods = HubPod::start_all(release)?;
    assert_eq!(uid(&user, "first")?, first["metadata"]["uid"]);
    take_snapshot(release)?;
    Ok(user)
}

/// Runs the CronJob's pod, and returns the name of the snapshot.
fn take_snapshot(release: &Release) -> Result<String> {
    let (kind, pointer) = (Kind::new("batch/v1", "CronJob"), "/spec/jobTemplate/spec/template");
    let template = release.server.field(kind, release.namespace, "flotilla-snapshot", pointer)?;
    let said = Pod::from_template(release, "snapshot", template)?.run()?;
    Ok(said.lines().last().context("no snapshot")?.to_owned())
}

fn grow<'a>(release: &mut Release<'a>, user: &Client) -> Result<Vec<HubPod<'a>>> {
    let pods = HubPod::start_all(release)?;
    let (first, snapshot) = (uid(user, "first")?, take_snapshot(release)?);
    let refusal = release.upgrade(json!({"hub": {"replicas": 3}})).err().context("the hub grew without its data")?;
    ensure!(refusal.to_string().contains("cannot change from 1 to 3"), "{refusal}");
    release.upgrade(json!({"hub": {"restore": snapshot}}))?;
    drop(pods);
    run_jobs(release, "hub-restore")?;
    release.upgrade(json!({"hub": {"restore": ""}}))?;
    let pods = HubPod::start_all(release)?;
    pods.iter().try_for_each(|pod| uid(&pod.client, "first").map(|now| assert_eq!(now, first)))?;
    Ok(pods)
}

/// Waits until further writes have been accepted and have reached the member.
type Progress<'a> = &'a dyn Fn(&str) -> Result<()>;

/// Creates Secrets all through `faults`. Each that the hub accepted must be there and on the member, as first made.
fn under_load<T>(
    user: &Client,
    member: &ApiServer,
    manager: &Process,
    faults: impl FnOnce(Progress) -> Result<T>,
) -> Result<T> {
    let (accepted, copies, is_over) = (Mutex::new(Vec::new()), Mutex::new(Vec::new()), AtomicBool::new(false));
    let progress = |fault: &str| {
        let (next, started) = (accepted.lock().len() + 2, Instant::now());
        let has_arrived = || {
            // It ends when it cannot renew its Lease.
            manager.exit_status().map_or(Ok(()), |_| manager.restart())?;
            let (name, _): (String, Value) = accepted.lock().get(next).cloned().context("no write was accepted")?;
            let copy = uid(member, &name)?;
            copies.lock().extend((!copy.is_null()).then(|| (name, copy.clone())));
            Ok(!copy.is_null())
        };
        within(180, || until(&format!("delivery {fault}"), has_arrived))?;
        println!("delivery {fault}: {:.1?}", started.elapsed());
        Ok(())
    };
    let outcome = thread::scope(|scope| {
        scope.spawn(|| {
            let deadline = Instant::now() + Duration::from_secs(1800);
            let goes_on = |_: &u32| !is_over.load(Ordering::Relaxed) && Instant::now() < deadline;
            for name in (0..).take_while(goes_on).map(|number| format!("s{number}")) {
                // On a slow machine a fixed rate would outrun the delivery.
                let earlier = accepted.lock().iter().nth_back(UNDELIVERED).cloned();
                if earlier.is_none_or(|(name, _)| member.has(SECRET, NS, &name).unwrap_or_default()) {
                    let stored = user.create(&secret(&name));
                    accepted.lock().extend(stored.map(|stored| (name, stored["metadata"]["uid"].clone())));
                }
                thread::sleep(Duration::from_millis(200));
            }
        });
        let outcome = progress("at first").and_then(|()| faults(&progress));
        is_over.store(true, Ordering::Relaxed);
        outcome
    })?;
    for (name, made) in accepted.lock().iter() {
        until_eq(name, || uid(user, name), made.clone())?;
        until_eq(name, || member.field(SECRET, NS, name, "/data/password"), base64(PASSWORD))?;
    }
    copies.lock().iter().try_for_each(|(name, made)| uid(member, name).map(|now| assert_eq!(now, *made, "{name}")))?;
    println!("{} accepted writes are on the hub and the member", accepted.lock().len());
    Ok(outcome)
}

fn kill_each_part(pods: &[HubPod], user: &Client, member: &ApiServer, progress: Progress) -> Result<()> {
    for (number, pod) in pods.iter().enumerate() {
        for (name, process) in &pod.containers {
            process.kill()?;
            progress(&format!("without {name} {number}"))?;
            if name == "collector" {
                // It takes a collector to delete a template's binding, and so its copy.
                let name = format!("doomed{number}");
                until("a new template", || user.create(&secret(&name)).map(|_| true))?;
                until("its copy", || member.has(SECRET, NS, &name))?;
                user.delete(SECRET, NS, &name)?;
                within(180, || until_eq("its copy to go", || member.has(SECRET, NS, &name), false))?;
            }
            pods.iter().try_for_each(HubPod::wait_ready)?;
        }
    }
    pods.iter().flat_map(|pod| &pod.containers).try_for_each(|(_, process)| process.kill())?;
    pods.iter().try_for_each(HubPod::revive)?;
    pods.iter().try_for_each(HubPod::wait_ready)?;
    progress("after all were killed at once")
}

fn replace_a_volume<'a>(
    release: &mut Release<'a>,
    mut pods: Vec<HubPod<'a>>,
    progress: Progress,
) -> Result<Vec<HubPod<'a>>> {
    let (ns, lost) = (release.namespace, format!("{HUB}-2"));
    pods.pop();
    fs::remove_dir_all(claim_dir(release.server, ns, &format!("data-{lost}")))?;
    progress("without a pod and its volume")?;
    let etcdctl = |args: &[&str]| output(pods[0].pod.exec("etcd", "etcdctl")?.args(args), "");
    let members = etcdctl(&["member", "list"])?;
    let id = members.lines().find(|line| line.contains(&lost)).and_then(|line| line.split(',').next());
    until("the member to be removed", || etcdctl(&["member", "remove", id.context("no member")?]).map(|_| true))?;
    let url = format!("--peer-urls=https://127.0.0.1:{}", port_of(ns, 2, 2380)?);
    until("the member to be added", || etcdctl(&["member", "add", &lost, &url]).map(|_| true))?;
    release.upgrade(json!({"hub": {"etcd": {"extraArgs": ["--initial-cluster-state=existing"]}}}))?;
    pods.push(HubPod::start(release, 2)?);
    pods[2].wait_ready()?;
    pods[0].containers[0].1.kill()?;
    progress("with the new member and one other")?;
    pods[0].wait_ready().map(|()| pods)
}

fn restore<'a>(
    release: &mut Release<'a>,
    pods: Vec<HubPod<'a>>,
    user: &Client,
    member: &ApiServer,
) -> Result<Vec<HubPod<'a>>> {
    let (host, ns) = (release.server, release.namespace);
    let (first, copy, snapshot) = (uid(user, "first")?, uid(member, "first")?, take_snapshot(release)?);
    let snapshots = claim_dir(host, ns, "snapshots");
    assert_eq!(fs::read_dir(&snapshots)?.count(), 2, "the oldest of three snapshots should be gone");
    user.create(&object(CONFIG_MAP, NS, "later"))?;

    let data = || fs::metadata(claim_dir(host, ns, "data-flotilla-hub-0").join("data")).map(|dir| dir.ino());
    let before = data()?;
    fs::write(snapshots.join("damaged.db"), &fs::read(snapshots.join(&snapshot))?[..65536])?;
    release.upgrade(json!({"hub": {"restore": "damaged.db"}}))?;
    assert_eq!(host.field(STATEFUL_SET, ns, HUB, "/spec/replicas")?, 0);
    ensure!(run_jobs(release, "hub-restore").is_err(), "a damaged snapshot was restored");

    release.upgrade(json!({"hub": {"restore": snapshot}}))?;
    // A Job may start while the hub's pod is still stopping.
    let job = host.list(JOB, ns)?.into_iter().find(|job| job["metadata"]["name"].to_string().contains("restore-0"));
    let early = Pod::from_template(release, "early", job.context("no Job")?["spec"]["template"].clone())?;
    output(&mut early.command("restore")?, "")?;
    let waiting = host.site().spawn("early-restore", early.command("use")?)?;
    until("the Job to wait", || Ok(waiting.log()?.contains("Waiting for etcd to stop")))?;
    assert_eq!(data()?, before, "the data was replaced by a damaged snapshot, or under a running etcd");
    drop(pods);
    ensure!(waiting.wait()?.success() && data()? != before);
    run_jobs(release, "hub-restore")?;
    release.upgrade(json!({"hub": {"restore": ""}}))?;
    let (pods, _manager) = (HubPod::start_all(release)?, start_manager(release)?);
    assert_eq!((uid(user, "first")?, user.has(CONFIG_MAP, NS, "later")?), (first, false));
    user.create(&secret("last"))?;
    until("delivery after the restore", || member.has(SECRET, NS, "last"))?;
    assert_eq!(uid(member, "first")?, copy);
    Ok(pods)
}

/// Another release keeps its hub in this one's etcd, which it reaches over TLS.
fn serve_as_outside_etcd(release: &Release, pods: &[HubPod]) -> Result<()> {
    let (host, ns, keys) = (release.server, "outside-etcd", keys(release)?);
    host.create(&object(NAMESPACE, "", ns))?;
    let data = json!({"ca.crt": keys["etcd-ca.crt"], "tls.crt": keys["etcd-tls.crt"], "tls.key": keys["etcd-tls.key"]});
    host.create(&object(SECRET, ns, "etcd").with(json!({"data": data})))?;
    let endpoints = pods.iter().map(|pod| Ok(format!("https://{}", pod.pod.address(&json!("etcd"))?)));
    let external = json!({"endpoints": endpoints.collect::<Result<Vec<_>>>()?, "secretName": "etcd"});
    // Only the members of that etcd are still needed.
    pods.iter().flat_map(|pod| &pod.containers[1..]).try_for_each(|(_, process)| process.kill())?;

    let hub =
        json!({"replicas": 2, "etcd": {"external": external}, "apiServer": {"extraArgs": ["--etcd-prefix=/other"]}});
    let other = Release::new(host, ns, "flotilla", hub_pods::values(ns)?.with(json!({"hub": hub})));
    other.install()?;
    let (mut servers, user) = (HubPod::start_all(&other)?, users_client(&other)?);
    let made = servers[1].client.create(&object(CONFIG_MAP, "default", "kept"))?;
    servers.pop();
    until_eq(
        "the other server",
        || user.field(CONFIG_MAP, "default", "kept", "/metadata/uid"),
        text(&made["metadata"]["uid"])?,
    )
}
