//! Renews the credential in the Secret once it is due, and goes on with the new one.

use std::{
    sync::{Arc, LazyLock},
    time::Duration,
};

use base64::{Engine, engine::general_purpose::STANDARD};
use flotilla_api::{ObjectKey, Time, documents, names::AGENT_KUBECONFIG};
use flotilla_informer::{Client, Object};
use flotilla_join::SECRET;
use flotilla_runtime::{
    Context, Error, Outcome, Result, ResultExt,
    metrics::{counter, int_gauge},
};
use kube::config::AuthInfo;
use prometheus::{IntCounterVec, IntGaugeVec};
use serde_json::{Value, json};
use tokio::time::{Instant, sleep};

use crate::{
    Flags,
    plan::{self, Credential, CredentialKind},
};

const POLL: Duration = Duration::from_secs(1);
const LONGEST_WAIT: Duration = Duration::from_secs(300);

static EXPIRY: LazyLock<IntGaugeVec> = LazyLock::new(|| {
    int_gauge("flotilla_agent_credential_expiry_timestamp_seconds", "When the credential for the hub expires.", &[])
});
static RENEWALS: LazyLock<IntCounterVec> = LazyLock::new(|| {
    counter("flotilla_agent_credential_renewals_total", "Attempts to renew the credential for the hub.", &["result"])
});

pub(crate) struct State {
    pub cx: Context,
    pub flags: Flags,
}

pub(crate) async fn reconcile(state: Arc<State>, key: ObjectKey) -> Result<Outcome> {
    let State { cx, flags } = &*state;
    let member = cx.members.get(cx.pull_member().unwrap_or_default()).await?;
    let unusable = |cause: &str| Error::new(format!("cannot renew the kubeconfig in Secret {key}: {cause}"));
    let secret = member.get(&SECRET, &key).await?.ok_or_else(|| unusable("the member has no such Secret"))?;
    let mut kubeconfig = kubeconfig_in(&secret).ok_or_else(|| unusable("its key of the same name holds no YAML"))?;
    let (name, user) = plan::current_user(&mut kubeconfig).ok_or_else(|| unusable("its context has no user"))?;
    let credential = Credential::of(user).map_err(unusable)?;
    EXPIRY.with_label_values::<&str>(&[]).set(credential.validity.expires);
    let threshold = flags.cert_rotation_remaining_time_threshold;
    let next_check = Outcome::After(credential.pause(threshold, flags.cert_rotation_checking_interval));
    if !credential.is_due(threshold, Time::now()) {
        return Ok(next_check);
    }
    let renewed = match obtain(&cx.hub, &name, &credential, user).await {
        Ok(()) => adopt(&cx.hub, &member, &secret, user.clone(), &kubeconfig).await,
        failed => failed,
    };
    RENEWALS.with_label_values(&[if renewed.is_ok() { "success" } else { "error" }]).inc();
    renewed.context("cannot renew the credential for the hub")?;
    Ok(next_check)
}

fn kubeconfig_in(secret: &Object) -> Option<Value> {
    let bytes = STANDARD.decode(secret.to_value().ok()?["data"][AGENT_KUBECONFIG].as_str()?).ok()?;
    documents::read(&bytes).ok()?.into_iter().next()
}

/// Puts the successor of `credential` into `user`, who is called `name`.
async fn obtain(hub: &Client, name: &str, credential: &Credential, user: &mut Value) -> Result<()> {
    let subject = match &credential.kind {
        CredentialKind::Certificate(subject) => subject,
        CredentialKind::Token(account) => {
            user["token"] = hub.request_token(account, credential.life()).await?.token.into();
            return Ok(());
        }
    };
    let suffix: String = (0..5).map(|_| fastrand::lowercase()).collect();
    let (request, key) = plan::signing_request(&format!("{name}-{suffix}"), subject, credential.life())?;
    let (request, deadline) = (hub.create(&request).await?, Instant::now() + LONGEST_WAIT);
    while Instant::now() < deadline {
        sleep(POLL).await;
        // A failed read must not cost a request that may be approved already.
        let Ok(read) = hub.get(request.gvk(), request.key()).await else { continue };
        let status: Value = read.ok_or_else(|| Error::new(format!("{request} was deleted")))?.status()?;
        if let Some(certificate) = plan::issued(&status).map_err(|end| Error::new(format!("{request} is {end}")))? {
            plan::set_certificate(user, certificate, &key);
            return Ok(());
        }
    }
    Err(Error::new(format!("{request} is not issued; the hub must approve and sign it")))
}

/// Stores and uses the new credential of `user`, unless the hub refuses it.
async fn adopt(hub: &Client, member: &Client, secret: &Object, user: Value, kubeconfig: &Value) -> Result<()> {
    let expires = Credential::of(&user).map_err(Error::new)?.validity.expires;
    let user: AuthInfo = serde_json::from_value(user).map_err(|_| Error::new("the kubeconfig's user is malformed"))?;
    hub.try_user(user.clone()).await.context("the hub does not take the new credential")?;

    let text = serde_saphyr::to_string(kubeconfig).map_err(|_| Error::new("cannot encode the kubeconfig"))?;
    let stored = member.merge_patch(secret, json!({"data": {AGENT_KUBECONFIG: STANDARD.encode(text)}})).await;
    stored.context(format!("cannot write {secret}"))?;
    hub.reconnect(&hub.endpoint().with_user(user))?;
    EXPIRY.with_label_values::<&str>(&[]).set(expires);
    tracing::info!(expires = %Time::from_unix(expires), "renewed the credential for the hub");
    Ok(())
}
