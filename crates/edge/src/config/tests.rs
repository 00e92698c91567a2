use base64::{Engine, prelude::BASE64_STANDARD};

use super::*;

const TOPICS: &str = "topics:\n  sourceEvents: sources/hub/consumers/+/sourceevents\n  \
    agentEvents: $share/all/sources/hub/consumers/+/agentevents\n";

const VERSION_1_CERTIFICATE: &str = "-----BEGIN CERTIFICATE-----
MIHYMIGLAhR5rMXb1/OagisJQEDqSHnNa7t6QzAFBgMrZXAwDzENMAsGA1UEAwwE
c2hvcDAeFw0yNjEyMjUxMDA4MDBaFw0zNjEyMjIxMDA4MDBaMA8xDTALBgNVBAMM
BHNob3AwKjAFBgMrZXADIQB4HV2aZQW1tA4wHzvF1DAl4qBX0L37UC15Sp1IFJWe
CzAFBgMrZXADQQDurBAc5f6eqOcXL86V5r4wU/4flNAgEz4hylhmuWA1H0+TxgNc
bXOt6a6Kvi8TqIshurPyWq9OCKgWZ6JryCcF
-----END CERTIFICATE-----
";

fn parse(more: &str) -> Result<Config, String> {
    Config::parse(Path::new("mqtt.yaml"), &format!("brokerHost: localhost:1883\n{TOPICS}{more}"))
}

#[test]
fn defaults_apply_and_unknown_keys_are_ignored() {
    let config = parse("colour: green\n").unwrap();
    assert_eq!((&*config.host, config.port, config.source_id()), ("localhost", 1883, "hub"));
    assert_eq!((config.keep_alive_seconds, config.dial_timeout.as_secs(), config.publish_qos), (60, 60, 1));
    assert!(config.tls.is_none());
    assert_eq!(parse("dialTimeout: 1m30s").unwrap().dial_timeout.as_secs(), 90);
    assert_eq!(address("[::1]:8883"), Ok(("::1".into(), 8883)));
}

#[test]
fn a_password_is_text_whatever_it_looks_like() {
    for password in ["0123", "yes", "1e3", "true"] {
        assert_eq!(parse(&format!("password: {password}")).unwrap().password.as_deref(), Some(password));
    }
}

#[test]
fn only_a_subscription_is_shared() {
    let topic = parse("").unwrap().topics.agent_events;
    assert_eq!(topic.filter("hub", "+").unwrap(), "$share/all/sources/hub/consumers/+/agentevents");
    assert_eq!(topic.name("+", "shop").unwrap(), "sources/hub/consumers/shop/agentevents");
    assert_eq!(topic.name("other", "shop"), None);
}

#[test]
fn plain_text_is_for_loopback_or_an_explicit_setting() {
    // Without the system's roots TLS is an error, which is no plain text either.
    let is_plain = |address: &str, more: &str| {
        let text = format!("brokerHost: \"{address}\"\n{TOPICS}{more}");
        Config::parse(Path::new("mqtt.yaml"), &text).is_ok_and(|config| config.tls.is_none())
    };
    for address in ["localhost:1883", "127.0.0.1:1884", "[::1]:1883"] {
        assert!(is_plain(address, "") && !is_plain(address, "plainText: false"), "{address}");
    }
    for address in ["broker.test:1883", "broker.test:8883", "10.0.0.1:1883", "localhost.test:1883", "127.0.0.1:8883"] {
        assert!(!is_plain(address, "") && is_plain(address, "plainText: true"), "{address}");
    }
}

#[test]
fn a_ca_alone_turns_tls_on_and_data_beats_files() {
    let pem = rcgen::generate_simple_self_signed(["broker.test".into()]).unwrap().cert.pem();
    let config = parse(&format!("caFile: /missing\ncaData: {}", BASE64_STANDARD.encode(pem)));
    assert!(config.unwrap().tls.is_some());
}

#[test]
fn a_client_certificate_may_be_of_version_1_but_not_of_another_key() {
    let [ours, other] = ["ours", "other"].map(|name| rcgen::generate_simple_self_signed([name.into()]).unwrap());
    let presenting = |certificate: &str| {
        let texts = [ours.cert.pem(), certificate.to_owned(), ours.signing_key.serialize_pem()];
        let [ca, certificate, key] = texts.map(|text| BASE64_STANDARD.encode(text));
        parse(&format!("caData: {ca}\nclientCertData: {certificate}\nclientKeyData: {key}"))
    };
    for certificate in [&ours.cert.pem(), VERSION_1_CERTIFICATE] {
        let tls = presenting(certificate).unwrap().tls.unwrap();
        assert!(tls.client_config().unwrap().client_auth_cert_resolver.has_certs());
    }
    assert!(presenting(&other.cert.pem()).unwrap_err().contains("no usable pair"));
}

#[test]
fn faults_name_the_place_and_quote_no_credential() {
    for (text, expected) in [
        ("password: \"hunter2", "line 5"),
        ("password: [hunter2]", "line 5"),
        ("keepAlive: hunter2", "line 5"),
        ("plainText: true\ncaFile: hunter2", "plainText cannot be true"),
        ("pubQoS: 3", "pubQoS"),
        ("dialTimeout: -1s", "dialTimeout"),
        ("clientKeyData: hunter2!", "clientKeyData is not base64"),
        ("clientKeyFile: hunter2", "together"),
        ("caFile: /missing/hunter2", "cannot read caFile"),
        ("caData: aHVudGVyMg==", "caData holds no certificate"),
        ("  agentBroadcast: clusters/#", "<word>/<cluster>/agentbroadcast"),
        ("  sourceBroadcast: sources/+/agentbroadcast", "topics.sourceBroadcast"),
    ] {
        let fault = parse(text).unwrap_err();
        assert!(fault.contains(expected) && !fault.contains("hunter2"), "{text}: {fault}");
    }
    for host in ["tcp://broker:1883", "user:hunter2@broker:1883", "broker", "broker:0", ":1883"] {
        assert!(address(host).is_err(), "{host}");
    }
}
