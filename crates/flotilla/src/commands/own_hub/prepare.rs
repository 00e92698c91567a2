//! `flotilla own-hub prepare`: runs before each install and upgrade, in the cluster that the chart is in.

use anyhow::{Context, Result, ensure};
use k8s_openapi::{
    ByteString,
    api::{
        batch::v1::Job,
        core::v1::{PersistentVolumeClaim, Secret},
    },
};
use kube::{
    Api, Client, ResourceExt,
    api::{ListParams, PostParams},
};
use serde_json::{Value, json};

use super::{
    encrypted,
    keys::{self, Access, Files},
    members,
};
use crate::{commands::output::say, kubeconfig};

/// No manifest holds the Secrets, but an older one did. These keep Helm and Argo CD from deleting them.
const KEPT: [(&str, &str); 3] = [
    ("helm.sh/resource-policy", "keep"),
    ("argocd.argoproj.io/sync-options", "Prune=false,Delete=false"),
    ("argocd.argoproj.io/compare-options", "IgnoreExtraneous"),
];

#[derive(clap::Args)]
pub(crate) struct Flags {
    /// The release's namespace
    #[arg(long)]
    namespace: String,
    /// The name of the hub's StatefulSet and Secret
    #[arg(long)]
    name: String,
    /// The number of etcd members; none with an outside etcd
    #[arg(long)]
    members: Option<usize>,
    /// The labels of the Jobs that restore the members
    #[arg(long, value_name = "SELECTOR")]
    restore_jobs: String,
    /// A restore follows: make the claims that members lack, with this spec
    #[arg(long, value_name = "JSON", value_parser = |spec: &str| serde_json::from_str::<Value>(spec))]
    restore_into: Option<Value>,
    /// The hub encrypts what it stores
    #[arg(long)]
    encrypted: bool,
    #[command(flatten)]
    access: Access,
}

pub(super) async fn run(flags: Flags) -> Result<()> {
    let client = Client::try_from(kubeconfig::load(None, None).await?)?;
    let (secrets, name) = (Api::<Secret>::namespaced(client.clone(), &flags.namespace), &flags.name);
    let records = Api::namespaced(client.clone(), &flags.namespace);
    // The record is written after the key, so it is read before it: another Job may be running.
    let record = encrypted::read(&records, name).await?;
    let stored = read(&secrets, name).await?;
    // A rollback to a chart whose manifest held the first Secret can strip that of the key.
    let copy = read(&secrets, &format!("{name}-encryption")).await?;
    let mut files = files_in(&copy)?;
    files.extend(files_in(&stored)?);
    if let Some(record) = &record {
        encrypted::check(record, name, &files)?;
    }
    ensure!(
        !(flags.encrypted && flags.restore_into.is_some()) || files.contains_key(keys::ENCRYPTION_KEY),
        "the Secret {name} has no {}, and a new key cannot read the snapshot; create that Secret from a backup that has \
         the key, or set hub.encryption=false to restore a snapshot that is not encrypted",
        keys::ENCRYPTION_KEY
    );
    if let Some(wanted) = flags.members {
        let members = settle_members(&client, &flags, &files, wanted).await?;
        members::record(&mut files, members);
    }
    let complete =
        keys::complete(files.clone(), &flags.access).with_context(|| format!("cannot complete the Secret {name}"))?;
    let key = Files::from_iter(complete.hub.clone().remove_entry(keys::ENCRYPTION_KEY));
    let made = keys::made(&files, &complete.hub).join(", ");
    // This one goes first, because the others are derived from it.
    write(&secrets, stored, complete.hub).await?;
    if !made.is_empty() {
        say(format!("These keys and tokens are new: {made}."))?;
    }
    write(&secrets, copy, key.clone()).await?;
    if flags.encrypted && record.is_none() {
        encrypted::record(&records, name, &key).await?;
    }
    for (user, files) in [("admin", complete.admin), ("manager", complete.manager)] {
        write(&secrets, read(&secrets, &format!("{name}-{user}")).await?, files).await?;
    }
    Ok(())
}

fn files_in(secret: &Secret) -> Result<Files> {
    let text = |(file, ByteString(content)): (String, ByteString)| {
        let content = String::from_utf8(content).ok();
        let content = content.with_context(|| format!("{file} in the Secret {} is no text", secret.name_any()))?;
        Ok((file, content))
    };
    secret.data.clone().unwrap_or_default().into_iter().map(text).collect()
}

/// The number of members that may start.
async fn settle_members(client: &Client, flags: &Flags, files: &Files, wanted: usize) -> Result<usize> {
    let claims = Api::<PersistentVolumeClaim>::namespaced(client.clone(), &flags.namespace);
    let existing = claims.list(&ListParams::default()).await.context("cannot list the volume claims")?;
    let claim_of = |member: usize| format!("data-{}-{member}", flags.name);
    let has_claim = |member: &usize| existing.iter().any(|claim| claim.name_any() == claim_of(*member));
    let present = members::present(files, (0..3).filter(has_claim).count());

    if let Some(spec) = &flags.restore_into {
        for name in (0..wanted).filter(|member| !has_claim(member)).map(claim_of) {
            let claim = serde_json::from_value(json!({"metadata": {"name": name}, "spec": spec}))?;
            claims.create(&PostParams::default(), &claim).await.with_context(|| format!("cannot create {name}"))?;
        }
        return Ok(present.unwrap_or(wanted));
    }
    let jobs = Api::<Job>::namespaced(client.clone(), &flags.namespace);
    let jobs = jobs.list(&ListParams::default().labels(&flags.restore_jobs)).await.context("cannot list the Jobs")?;
    let restored = jobs.iter().filter(|job| job.status.as_ref().and_then(|status| status.succeeded) > Some(0));
    members::check(present, wanted, restored.count()).map(|()| wanted)
}

/// The Secret, or an empty one of that name.
async fn read(secrets: &Api<Secret>, name: &str) -> Result<Secret> {
    let mut secret =
        secrets.get_opt(name).await.with_context(|| format!("cannot read the Secret {name}"))?.unwrap_or_default();
    secret.metadata.name = Some(name.into());
    Ok(secret)
}

/// Fails if the Secret was written after `stored` was read, so that two runs cannot replace each other's keys.
async fn write(secrets: &Api<Secret>, stored: Secret, files: Files) -> Result<()> {
    let (name, mut secret) = (stored.name_any(), stored.clone());
    secret.data = Some(files.into_iter().map(|(file, content)| (file, ByteString(content.into()))).collect());
    secret.annotations_mut().extend(KEPT.map(|(key, value)| (key.into(), value.into())));
    let written = match stored.resource_version() {
        _ if secret == stored => return say(format!("The Secret {name} is complete.")),
        Some(_) => secrets.replace(&name, &PostParams::default(), &secret).await,
        None => secrets.create(&PostParams::default(), &secret).await,
    };
    written.with_context(|| format!("cannot write the Secret {name}"))?;
    say(format!("Wrote the Secret {name}."))
}
