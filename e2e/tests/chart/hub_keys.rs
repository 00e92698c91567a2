//! The keys of the chart's hub, which are made in the cluster.

use std::thread;

use anyhow::ensure;
use flotilla_e2e::{
    Result,
    kinds::{CONFIG_MAP, SECRET, STATEFUL_SET},
    output, until_some,
};
use serde_json::{Value, json};

use crate::{
    CLUSTERS,
    helm::{Release, render},
    hub_pods,
    network::HUB,
};

const COPY: &str = "flotilla-hub-encryption";

pub(crate) fn keys(release: &Release) -> Result<Value> {
    release.server.field(SECRET, release.namespace, HUB, "/data")
}

/// The files of `before` that the Secret no longer holds as they were.
pub(crate) fn changed(release: &Release, before: &Value) -> Result<Vec<String>> {
    let now = keys(release)?;
    let changed = before.as_object().into_iter().flatten().filter(|(file, content)| now[file] != **content);
    let mut changed: Vec<_> = changed.map(|(file, _)| file.clone()).collect();
    changed.sort_unstable();
    Ok(changed)
}

#[test]
fn keys_outlast_upgrades_and_a_new_install() -> Result<()> {
    CLUSTERS.test(|clusters, ns| {
        let mut release = Release::new(&clusters.host, ns, "flotilla", json!({"hub": {"create": true}}));
        release.install()?;
        let first = keys(&release)?;
        release.uninstall()?;
        release.install()?;
        assert_eq!(keys(&release)?, first);

        release.upgrade(json!({"hub": {"externalURL": "https://hub.example"}}))?;
        assert_eq!(changed(&release, &first)?, ["hosts", "tls.crt", "tls.key"]);

        let second = keys(&release)?;
        clusters.host.patch(SECRET, ns, HUB, json!({"data": {"admin.token": null, "encryption.key": null}}))?;
        release.upgrade(json!({}))?;
        assert_eq!(changed(&release, &second)?, ["admin.token", "tokens.csv"]);
        Ok(())
    })
}

#[test]
fn a_revision_that_restores_a_snapshot_cannot_be_rolled_back_to() -> Result<()> {
    CLUSTERS.test(|clusters, ns| {
        let hub =
            json!({"create": true, "restore": "2026-01-01T00-00-00Z.db", "snapshots": {"claimName": "snapshots"}});
        let mut release = Release::new(&clusters.host, ns, "flotilla", json!({"hub": hub}));
        release.install()?;
        release.upgrade(json!({"hub": {"restore": ""}}))?;
        let (refusal, rollback) = thread::scope(|scope| {
            let helm = scope.spawn(|| release.roll_back());
            (until_some("the refusal", || Ok(hub_pods::run_jobs(&release, "hub-rollback").err())), helm.join())
        });
        ensure!(format!("{:#}", refusal?).contains("would restore its snapshot again"));
        ensure!(matches!(rollback, Ok(Err(_))), "Helm has rolled back");
        assert_eq!(clusters.host.field(STATEFUL_SET, ns, HUB, "/spec/replicas")?, 1);
        Ok(())
    })
}

#[test]
fn an_encrypted_snapshot_is_not_restored_with_a_new_key() -> Result<()> {
    CLUSTERS.test(|clusters, ns| {
        let hub =
            json!({"create": true, "encryption": true, "restore": "a.db", "snapshots": {"claimName": "snapshots"}});
        let release = Release::new(&clusters.host, ns, "flotilla", json!({"hub": hub}));
        apply(&release)?;
        let refusal = hub_pods::run_jobs(&release, "hub-prepare").err();
        ensure!(format!("{refusal:?}").contains("has no encryption.key"), "{refusal:?}");
        ensure!(!clusters.host.has(SECRET, ns, HUB)?, "keys were made");
        Ok(())
    })
}

#[test]
fn a_hub_that_has_encrypted_gets_no_other_key() -> Result<()> {
    CLUSTERS.test(|clusters, ns| {
        let (host, values) = (&clusters.host, json!({"hub": {"create": true, "encryption": true}}));
        let mut release = Release::new(host, ns, "flotilla", values);
        let prepare = |release: &mut Release, tag: &str| {
            release.values["image"]["tag"] = json!(tag);
            apply(release).and_then(|_| hub_pods::run_jobs(release, "hub-prepare"))
        };
        let lose_secrets = || [HUB, COPY].iter().try_for_each(|it| host.delete(SECRET, ns, it));
        prepare(&mut release, "first")?;
        let is_refused = |release: &mut Release, tag: &str| {
            format!("{:?}", prepare(release, tag)).contains("cannot read what the hub has encrypted")
        };
        let (own, backup) = (keys(&release)?, host.kubectl(&["get", "secret", HUB, "-n", ns, "-o", "yaml"])?);
        let restore = || output(host.kubectl_command()?.args(["replace", "--force", "--filename=-"]), &backup);

        // What was encrypted stays so.
        release.values["hub"]["encryption"] = json!(false);
        for (tag, key) in [("blank", ""), ("foreign", "b3RoZXI=")] {
            host.patch(SECRET, ns, HUB, json!({"data": {"encryption.key": key}}))?;
            ensure!(is_refused(&mut release, tag), "a {tag} key was taken");
            assert_eq!(host.get(SECRET, ns, COPY)?["data"]["encryption.key"], own["encryption.key"]);
        }
        restore()?;
        lose_secrets()?;
        ensure!(is_refused(&mut release, "lost") && !host.has(SECRET, ns, HUB)?, "keys were made");

        restore()?;
        prepare(&mut release, "restored")?;
        assert_eq!(keys(&release)?, own);

        lose_secrets()?;
        host.delete(CONFIG_MAP, ns, "flotilla-hub-encrypted")?;
        prepare(&mut release, "empty")?;
        assert_ne!(keys(&release)?["encryption.key"], own["encryption.key"]);
        Ok(())
    })
}

fn apply(release: &Release) -> Result<String> {
    output(release.server.kubectl_command()?.args(["apply", "--filename=-"]), &release.template()?)
}

/// As Argo CD does it. kubectl also refuses an object that is too large for its annotation.
#[test]
fn a_render_holds_no_keys_and_kubectl_can_apply_it_again_and_again() -> Result<()> {
    let settings = "hub.create=true,hub.replicas=3,hub.snapshots.claimName=snapshots,networkPolicy.enabled=true";
    ensure!(render(settings)? == render(settings)?, "two renders differ");
    CLUSTERS.test(|clusters, ns| {
        let peers = json!([{"namespaceSelector": {}}]);
        let values = json!({
            "hub": {"create": true, "replicas": 3, "snapshots": {"claimName": "snapshots"}},
            "networkPolicy": {"enabled": true, "metricsFrom": peers, "hubFrom": peers},
        });
        let mut release = Release::new(&clusters.host, ns, "flotilla", values);
        let keys_after_apply = |release: &Release| {
            apply(release)?;
            hub_pods::run_jobs(release, "hub-prepare").and_then(|()| keys(release))
        };
        let first = keys_after_apply(&release)?;
        ensure!(first["ca.key"].is_string());
        release.values["image"]["tag"] = json!("newer");
        assert_eq!(keys_after_apply(&release)?, first);
        Ok(())
    })
}
