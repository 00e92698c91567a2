//! `join` and `unjoin`.

use anyhow::ensure;
use flotilla_e2e::{
    ConnectProxy, Result,
    kinds::{CLUSTER, CLUSTER_ROLE, CONFIG_MAP, NAMESPACE, SECRET},
    objects::{self, With, base64},
    output, until,
};
use serde_json::{Value, json};

use crate::{WORLD, command, refusal, run};

#[test]
fn join_and_unjoin_are_safe_to_repeat() -> Result<()> {
    WORLD.exclusive(|world, ns| {
        let member = &world.members[1];
        let reach = format!("--cluster-kubeconfig={}", member.kubeconfig("standby")?.display());
        ensure!(refusal(world, &["join", "twin", &reach])?.contains("already joined as member2"));
        ensure!(refusal(world, &["join", "member1", &reach])?.contains("belongs to another member"));
        ensure!(refusal(world, &["unjoin", "member1", &reach])?.contains("which is joined as member2"));
        ensure!(run(world, &["unjoin", "member2"])?.ends_with("member2 is unjoined\n"));

        run(world, &["join", "member2", &reach])?;
        world.wait_ready("member2")?;
        let mark = world.mark();
        run(world, &["join", "member2", &reach])?;
        ensure!(mark.writes()?.iter().all(|write| write.user != "standby"), "joining again wrote something");
        world.hub.create(&objects::policy(ns, "all", &[CONFIG_MAP.all()], &["member2"]))?;
        world.hub.create(&objects::config_map(ns, "a", json!({})))?;
        until("delivery with the new account", || member.has(CONFIG_MAP, ns, "a"))?;

        run(world, &["unjoin", "member2", &reach])?;
        ensure!(!world.hub.has(CLUSTER, "", "member2")? && !member.has(CONFIG_MAP, ns, "a")?);
        ensure!(!member.has(CLUSTER_ROLE, "", "flotilla-member2")? && member.has(NAMESPACE, "", ns)?);
        until("the Secret to go", || Ok(!world.hub.has(SECRET, "karmada-cluster", "member2")?))?;
        ensure!(run(world, &["unjoin", "member2", &reach])? == "member2 is not joined\n");
        world.join("member2", member.url(), "manager")
    })
}

#[test]
fn join_passes_on_how_the_kubeconfig_reaches_the_member() -> Result<()> {
    WORLD.exclusive(|world, ns| {
        let (member, site) = (&world.members[1], world.site());
        let (proxy, roots) = (ConnectProxy::start(member)?, site.write("roots.crt", &site.pki().ca)?);
        // The hub's address, at which the member's token is refused unless the proxy is used.
        let through_proxy = json!({"server": world.hub.url(), "proxy-url": proxy.url()});
        let join = |fields: Value, flags: &[&str], environment: &[(&str, &str)]| {
            let mut file: Value = serde_json::from_slice(&std::fs::read(member.kubeconfig("standby")?)?)?;
            let cluster = &mut file["clusters"][0]["cluster"];
            *cluster = cluster.take().with(json!({"tls-server-name": "localhost"})).with(fields);
            let reach = format!("--cluster-kubeconfig={}", site.write(ns, file.to_string())?.display());
            output(command(world, &["join", "member2", &reach])?.args(flags).envs(environment.iter().copied()), "")
        };
        let stored = || {
            let proxy = world.hub.field(CLUSTER, "", "member2", "/spec/proxyURL")?;
            anyhow::Ok([proxy, world.hub.field(SECRET, "karmada-cluster", "member2", "/data/caBundle")?])
        };
        run(world, &["unjoin", "member2"])?;

        let by_name = json!({"server": "https://member2.invalid", "certificate-authority-data": null});
        let (url, roots) = (proxy.url(), roots.display().to_string());
        let endpoint = format!("--cluster-endpoint={}", member.url());
        join(
            by_name,
            &[&endpoint],
            &[("HTTPS_PROXY", &url), ("NO_PROXY", "other.invalid,"), ("SSL_CERT_FILE", &roots)],
        )?;
        assert_eq!(stored()?, [Value::Null, json!("")]);

        ensure!(join(through_proxy.clone(), &[], &[("NO_PROXY", "*")])?.contains("the address of member2 stays"));
        assert_eq!(world.hub.field(CLUSTER, "", "member2", "/spec/apiEndpoint")?, member.url());
        assert_eq!(stored()?, [Value::Null, json!("")]);
        join(json!({"insecure-skip-tls-verify": true, "certificate-authority-data": null}), &[], &[])?;
        assert_eq!(stored()?, [Value::Null, json!("")]);
        assert_eq!(world.hub.field(CLUSTER, "", "member2", "/spec/insecureSkipTLSVerification")?, Value::Null);

        run(world, &["unjoin", "member2"])?;
        until("the Secret to go", || Ok(!world.hub.has(SECRET, "karmada-cluster", "member2")?))?;
        join(through_proxy, &[], &[("NO_PROXY", "*")])?;
        assert_eq!(stored()?[0], url);
        assert_eq!(world.hub.field(SECRET, "karmada-cluster", "member2", "/data/tlsServerName")?, base64("localhost"));
        world.hub.create(&objects::policy(ns, "all", &[CONFIG_MAP.all()], &["member2"]))?;
        world.hub.create(&objects::config_map(ns, "a", json!({})))?;
        until("delivery through the proxy", || member.has(CONFIG_MAP, ns, "a"))?;
        run(world, &["unjoin", "member2"])?;
        until("the Secret to go", || Ok(!world.hub.has(SECRET, "karmada-cluster", "member2")?))?;
        world.join("member2", member.url(), "manager")
    })
}
