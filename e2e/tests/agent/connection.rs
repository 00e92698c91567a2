//! Credentials, bad messages and the heartbeat.

use std::process::Command;

use flotilla_e2e::{
    Broker, Pki, Result, free_port, kinds::CONFIG_MAP, objects::base64, output, until, until_eq, until_some,
};
use flotilla_edge::{Body, heartbeat::ReportRequest};
use serde_json::json;

use crate::{
    MEMBER,
    rig::{Rig, agent, agent_command, maps},
};

#[test]
fn a_password_goes_over_tls_with_a_ca_alone() -> Result<()> {
    MEMBER.test(|member, ns| {
        let (site, pki) = (member.site(), member.site().pki());
        let passwords = site.write("passwords", "")?;
        output(Command::new("mosquitto_passwd").arg("-b").arg(&passwords).args(["shop", "right-word"]), "")?;
        let (certificate, key) = (site.write("a.crt", &pki.certificate)?, site.write("a.key", &pki.key)?);
        let [passwords, certificate, key] = [&passwords, &certificate, &key].map(|path| path.display());
        let broker =
            Broker::with_settings(site, &format!("certfile {certificate}\nkeyfile {key}\npassword_file {passwords}"))?;
        let login = |password, ca: &str| json!({"username": "shop", "password": password, "caData": base64(ca)});
        for (extra, fault) in [
            (login("wrong-word", &pki.ca), "NotAuthorized"),
            (login("right-word", &Pki::generate()?.ca), "certificate"),
        ] {
            let refused = agent(member, ns, &broker.config("refused", extra)?, free_port()?)?;
            until(fault, || Ok(refused.log()?.contains(fault)))?;
            assert!(!refused.log()?.contains("-word"));
            refused.kill()?;
        }
        Rig::on(broker, member, ns, login("right-word", &pki.ca))?
            .apply("w", 1, &maps(ns, &["a"], "1"), "True")
            .map(drop)
    })
}

#[test]
fn without_a_ca_the_systems_roots_are_trusted_and_nothing_goes_in_clear() -> Result<()> {
    MEMBER.test(|member, ns| {
        let (site, pki) = (member.site(), member.site().pki());
        let files = [("c.ca", &pki.ca), ("c.crt", &pki.certificate), ("c.key", &pki.key)];
        let [roots, certificate, key] = files.map(|(name, text)| site.write(name, text));
        let (roots, certificate, key) = (roots?, certificate?, key?);
        let start = |broker: &Broker, name: &str| {
            let config = broker.config(name, json!({"plainText": false}))?;
            let mut command = agent_command(member, ns, &config, free_port()?)?;
            command.env("SSL_CERT_FILE", &roots);
            site.spawn(name, command)
        };
        // The brokers of a site share one log.
        let has_client = |broker: &Broker| Ok(broker.process.log()?.contains(&format!(" as {ns}-work-agent")));

        let plain = Broker::start(site)?;
        let refusing = start(&plain, "plain-broker")?;
        until("the advice", || Ok(refusing.log()?.contains("plainText: true")))?;
        assert!(!has_client(&plain)?);

        let settings = format!("certfile {}\nkeyfile {}\nallow_anonymous true", certificate.display(), key.display());
        let secure = Broker::with_settings(site, &settings)?;
        let _agent = start(&secure, "secure-broker")?;
        until("the connection", || has_client(&secure))
    })
}

#[test]
fn a_client_certificate_is_presented() -> Result<()> {
    MEMBER.test(|member, ns| {
        let (site, pki) = (member.site(), member.site().pki());
        let files =
            [site.write("b.ca", &pki.ca)?, site.write("b.crt", &pki.certificate)?, site.write("b.key", &pki.key)?];
        let [ca, certificate, key] = files.map(|path| path.display().to_string());
        let demand = "require_certificate true\nuse_identity_as_username true";
        let broker =
            Broker::with_settings(site, &format!("cafile {ca}\ncertfile {certificate}\nkeyfile {key}\n{demand}"))?;
        let rig =
            Rig::on(broker, member, ns, json!({"caFile": ca, "clientCertFile": certificate, "clientKeyFile": key}))?;
        rig.apply("w", 1, &maps(ns, &["a"], "1"), "True").map(drop)
    })
}

#[test]
fn bad_and_late_messages_are_counted_and_cost_no_connection() -> Result<()> {
    MEMBER.test(|member, ns| {
        let rig = Rig::start(member, ns)?;
        rig.apply("w", 1, &maps(ns, &["a"], "1"), "True")?;
        rig.delete("w")?;
        let spec = |id: &str, cluster: &str| {
            let kind = "io.open-cluster-management.works.v1alpha1.manifestbundles.spec.create_request";
            let event = json!({
                "specversion": "1.0", "id": "1", "source": "hub", "type": kind, "time": "2020-01-01T00:00:00Z",
                "clustername": cluster, "resourceid": id, "resourceversion": 1, "data": maps(ns, &[id], "1"),
            });
            event.to_string()
        };
        let send = |text: &str| {
            let mut command = Command::new("mosquitto_pub");
            command.arg("-L").arg(format!("mqtt://{}/sources/hub/clusters/{ns}/sourceevents", rig.broker.address()));
            command.args(["-V", "5", "-q", "1", "-s", "-D", "publish", "content-type", "application/cloudevents+json"]);
            output(&mut command, text)
        };
        for (text, reason) in [
            ("{".into(), "malformed"),
            (" ".repeat(3 << 20), "too_large"),
            (spec("x", "elsewhere"), "wrong_cluster"),
            (spec("w", ns), "stale"),
        ] {
            send(&text)?;
            until_eq(reason, || rig.dropped(reason), 1)?;
        }
        send(&spec("good", ns))?;
        until("the good message", || member.has(CONFIG_MAP, ns, "good"))?;
        assert_eq!(member.list(CONFIG_MAP, ns)?.len(), 1);
        assert_eq!(rig.agent.log()?.matches("connected to the broker").count(), 1);
        Ok(())
    })
}

#[test]
fn the_cluster_is_reported_on_request() -> Result<()> {
    MEMBER.test(|member, ns| {
        member.add_node("one", "4", "8Gi")?;
        let rig = Rig::start(member, ns)?;
        let report = |body: &Body| match body {
            Body::Heartbeat { heartbeat, .. } => heartbeat.report.clone().filter(|it| it.status.node_summary.is_some()),
            _ => None,
        };
        until_some("the first report", || Ok(rig.last(report)))?;
        rig.forget();
        rig.publish(&Body::ReportRequest(ReportRequest::default()))?;
        let status = until_some("another report", || Ok(rig.last(report)))?.status;
        assert!(flotilla_api::conditions::is_true(&status.conditions, "Ready"));
        assert!(status.kubernetes_version.starts_with("v1.") && status.serves(&flotilla_api::Gvk::new("v1", "Pod")));
        assert_eq!(json!(status.resource_summary)["allocatable"]["cpu"], "4");
        Ok(())
    })
}
