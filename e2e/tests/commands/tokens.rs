//! The token that `join` gives the hub: its renewal, and the ways back from an outage and a restore.

use std::process::Command;

use anyhow::{Context, ensure};
use base64::{
    Engine,
    prelude::{BASE64_STANDARD, BASE64_URL_SAFE_NO_PAD},
};
use flotilla_e2e::{
    ApiServer, Client, Result, World,
    kinds::{CLUSTER, CONFIG_MAP, SECRET, SERVICE_ACCOUNT},
    objects::{self, With, base64, condition},
    until, until_eq,
};
use serde_json::{Value, json};

use crate::{WORLD, refusal, run};

const DAY: i64 = 24 * 3600;
const SECRETS: &str = "karmada-cluster";
const MEMBER: &str = "member2";

fn stored_token(world: &World) -> Result<String> {
    let encoded = world.hub.field(SECRET, SECRETS, MEMBER, "/data/token")?;
    Ok(String::from_utf8(BASE64_STANDARD.decode(encoded.as_str().context("no token")?)?)?)
}

fn claims(token: &str) -> Result<Value> {
    Ok(serde_json::from_slice(&BASE64_URL_SAFE_NO_PAD.decode(token.split('.').nth(1).context("no claims")?)?)?)
}

fn lifetime(token: &str) -> Result<i64> {
    let claims = claims(token)?;
    claims["exp"].as_i64().zip(claims["iat"].as_i64()).map(|(end, start)| end - start).context("no times")
}

/// Leaves the hub with the token that it would have after `days` without a manager.
fn age_token(world: &World, days: i64) -> Result<String> {
    let mut claims = claims(&stored_token(world)?)?;
    for time in ["iat", "nbf", "exp"] {
        claims[time] = (claims[time].as_i64().context(time)? - days * DAY).into();
    }
    let aged = world.site().pki().account_token(&claims)?;
    world.hub.patch(SECRET, SECRETS, MEMBER, json!({"data": {"token": base64(&aged)}}))?;
    Ok(aged)
}

fn until_renewed(world: &World, old: &str) -> Result<()> {
    until("a new token", || Ok(stored_token(world)? != old))?;
    assert_eq!(lifetime(&stored_token(world)?)?, 90 * DAY);
    Ok(())
}

/// Joins the member anew for `test`, which gets the flag that names its kubeconfig.
fn with_joined_member(test: impl FnOnce(&World, &str, &str) -> Result<()>) -> Result<()> {
    WORLD.exclusive(|world, ns| {
        let member = &world.members[1];
        let reach = format!("--cluster-kubeconfig={}", member.kubeconfig("standby")?.display());
        run(world, &["unjoin", MEMBER])?;
        world.hub.delete(SECRET, SECRETS, MEMBER)?;
        ensure!(run(world, &["join", MEMBER, &reach])?.contains("the manager renews it"));
        world.wait_ready(MEMBER)?;
        test(world, ns, &reach)?;
        run(world, &["unjoin", MEMBER, &reach])?;
        until("the Secret to go", || Ok(!world.hub.has(SECRET, SECRETS, MEMBER)?))?;
        world.join(MEMBER, member.url(), "manager")
    })
}

#[test]
fn the_hub_gets_back_after_a_long_outage_and_after_a_restore() -> Result<()> {
    with_joined_member(|world, ns, reach| {
        let (hub, member) = (&world.hub, &world.members[1]);
        assert_eq!(lifetime(&stored_token(world)?)?, 90 * DAY);
        ensure!(!member.has(SECRET, SECRETS, "flotilla-member2")?, "a token that does not expire was made too");
        hub.create(&objects::policy(ns, "all", &[CONFIG_MAP.all()], &[MEMBER]))?;
        hub.create(&objects::config_map(ns, "a", json!({"step": "joined"})))?;
        let edit = |step: &str| hub.patch(CONFIG_MAP, ns, "a", json!({"data": {"step": step}}));
        let arrives = |step: &str| until_eq(step, || member.field(CONFIG_MAP, ns, "a", "/data/step"), step);
        arrives("joined")?;
        let uid = member.field(CONFIG_MAP, ns, "a", "/metadata/uid")?;

        world.manager.kill()?;
        let old = age_token(world, 80)?;
        let backup = hub.snapshot()?;
        world.manager.restart(&[])?;
        until_renewed(world, &old)?;
        edit("after 80 days")?;
        arrives("after 80 days")?;

        world.manager.kill()?;
        world.restore_hub(&backup)?;
        assert_eq!(stored_token(world)?, old);
        world.manager.restart(&[])?;
        until_renewed(world, &old)?;
        edit("restored")?;
        arrives("restored")?;

        world.manager.kill()?;
        age_token(world, 100)?;
        edit("after 100 days")?;
        world.manager.restart(&[])?;
        let ready = || Ok(condition(&hub.get(CLUSTER, "", MEMBER)?, "Ready")["message"].to_string());
        until("Ready to name the way back", || ready().map(|message: String| message.contains("`flotilla join`")))?;
        until("an Event that gives the expiry", || {
            Ok(hub.events("default", MEMBER, "TokenRenewalFailed")?.iter().any(|it| it.contains("expired at")))
        })?;
        let life_left = || world.manager.metric("flotilla_member_token_life_left_ratio", &[("member_cluster", MEMBER)]);
        until_eq("the metric", life_left, Some(0.0))?;
        run(world, &["join", MEMBER, reach])?;
        arrives("after 100 days")?;
        until("the metric to recover", || Ok(life_left()? > Some(0.9)))?;
        assert_eq!(member.field(CONFIG_MAP, ns, "a", "/metadata/uid")?, uid);
        Ok(())
    })
}

#[test]
fn a_chosen_lifetime_stands_until_there_is_another() -> Result<()> {
    with_joined_member(|world, _, reach| {
        let member = &world.members[1];
        let join = |flags: &[&str]| run(world, &[&["join", MEMBER, reach], flags].concat());
        let has_lasting_token = || member.has(SECRET, SECRETS, "flotilla-member2");
        ensure!(refusal(world, &["join", MEMBER, reach, "--token-lifetime=1m"])?.contains("at least 10m"));

        join(&["--token-lifetime=0"])?;
        ensure!(has_lasting_token()?);
        // This member fills no token Secret, so that token is a granted one of ten years.
        ensure!(join(&["--token-lifetime=48h"])?.contains("The former token works until"));
        ensure!(!has_lasting_token()?, "the token that does not expire was not revoked");
        let chosen = stored_token(world)?;
        assert_eq!(lifetime(&chosen)?, 2 * DAY);
        join(&["--token-lifetime=48h"])?;
        assert_eq!(stored_token(world)?, chosen);

        let expired = age_token(world, 3)?;
        ensure!(Client::new(member.url(), world.site().pki(), &expired)?.call("GET", "/api", None).is_err());
        join(&[])?;
        ensure!(stored_token(world)? != expired);
        assert_eq!(lifetime(&stored_token(world)?)?, 2 * DAY);
        Ok(())
    })
}

#[test]
fn a_short_token_is_taken_only_if_the_user_asks_for_one_as_short() -> Result<()> {
    WORLD.exclusive(|world, _| {
        let member = ApiServer::lone_with(Some("--service-account-max-token-expiration=24h"))?;
        let mut controller = Command::new("kube-controller-manager");
        controller.current_dir(member.site().dir()).arg("--kubeconfig").arg(member.kubeconfig("collector")?);
        controller.args(["--controllers=serviceaccount-token", "--service-account-private-key-file=tls.key"]);
        controller.args(["--leader-elect=false", "--secure-port=0"]);
        let _controller = member.site().spawn("tokens", controller)?;
        let annotations = json!({"metadata": {"annotations": {"kubernetes.io/service-account.name": "probe"}}});
        member.create(&objects::object(SERVICE_ACCOUNT, "default", "probe"))?;
        let probe = objects::object(SECRET, "default", "probe").with(annotations);
        member.create(&probe.with(json!({"type": "kubernetes.io/service-account-token"})))?;
        until("the token controller", || Ok(member.field(SECRET, "default", "probe", "/data/token")?.is_string()))?;

        let reach = format!("--cluster-kubeconfig={}", member.kubeconfig("admin")?.display());
        let stored = || world.hub.field(SECRET, SECRETS, "capped", "/data/token");
        let has_lasting_token = || member.has(SECRET, SECRETS, "flotilla-capped");
        ensure!(run(world, &["join", "capped", &reach])?.contains("so it gets one that does not expire"));
        let lasting = stored()?;
        let said = refusal(world, &["join", "capped", &reach, "--token-lifetime=2160h"])?;
        ensure!(said.contains("lock the hub out") && stored()? == lasting && has_lasting_token()?, "{said}");
        run(world, &["join", "capped", &reach, "--token-lifetime=24h"])?;
        ensure!(stored()? != lasting && !has_lasting_token()?);
        world.wait_ready("capped")?;
        run(world, &["unjoin", "capped", &reach]).map(drop)
    })
}
