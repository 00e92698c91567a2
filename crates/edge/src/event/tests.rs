use serde_json::{Value, json};

use super::*;
use crate::{Dropped, PublishError};

fn work() -> WorkRef {
    let annotations = [("note".into(), "tab\t, delete\u{7f}, \u{1ffff}".into())].into();
    let metadata = ObjectMeta { name: "shop".into(), annotations, ..ObjectMeta::default() };
    WorkRef { id: "w-1".into(), version: 3, metadata: Some(metadata.into()) }
}

fn data(text: &str) -> Value {
    json!({"manifests": [{"apiVersion": "v1", "kind": "Secret", "metadata": {"name": "a"}, "stringData": {"k": text}}]})
}

fn spec(data: Value) -> Body {
    Body::Spec { action: Action::Create, work: work(), bundle: serde_json::from_value(data).unwrap() }
}

#[test]
fn every_body_survives_the_wire() {
    let sequence = SequenceId::next();
    let (original_source, status) = ("hub".into(), Status::default());
    for body in [
        spec(data("v")),
        Body::Delete { action: Action::Resync, work: WorkRef { metadata: None, ..work() }, since: Timestamp::now() },
        Body::Status { action: Action::Delete, work: work(), original_source, sequence, status },
        Body::SpecResync(vec![HeldVersion { id: "w-1".into(), version: 3 }]),
        Body::StatusResync(vec![HeldHash { id: "w-1".into(), hash: "ab".into() }]),
        Body::ReportRequest(ReportRequest::default()),
        Body::Heartbeat { sequence, heartbeat: Heartbeat { period_seconds: 9, ..Heartbeat::default() }.into() },
    ] {
        let event = body.encode("hub", "shop-1").unwrap().decode().unwrap();
        assert_eq!((&*event.source, &*event.cluster, event.body), ("hub", "shop-1", body));
    }
}

#[test]
fn structured_mode_is_read() {
    let event = json!({
        "specversion": "1.0", "id": "1", "source": "hub", "type": format!("{WORKS}.spec.create_request"),
        "resourceid": "w-1", "resourceversion": 3, "metadata": json!(work().metadata).to_string(), "data": data("v"),
    });
    let content_type = Some("application/cloudevents+json; charset=utf-8".into());
    let message = Message { content_type, payload: event.to_string().into(), ..Message::default() };
    assert_eq!(message.decode().unwrap().body, spec(data("v")));
}

#[test]
fn faults_are_classified_and_quote_no_data() {
    let good = spec(data("v")).encode("hub", "shop-1").unwrap();
    let carrying = |payload: String| Message { payload: payload.into(), ..good.clone() };
    let with = |name: &str, value: &str| {
        let mut message = good.clone();
        message.properties.push((format!("ce-{name}"), value.into()));
        message
    };
    for (message, expected) in [
        (carrying("{hunter2".into()), Dropped::Malformed),
        (carrying(json!([data("v")["manifests"]]).to_string()), Dropped::Malformed),
        (carrying(json!({"manifests": "hunter2"}).to_string()), Dropped::Malformed),
        (carrying(json!({"manifests": []}).to_string()), Dropped::Malformed),
        (carrying(json!({"manifests": [{"kind": "hunter2"}]}).to_string()), Dropped::Malformed),
        (carrying(data(&"x".repeat(600_000)).to_string()), Dropped::TooLarge),
        (carrying(" ".repeat(MAX_PAYLOAD_BYTES + 1)), Dropped::TooLarge),
        (with("resourceversion", "2147483648"), Dropped::Malformed),
        (with("resourceid", ""), Dropped::Malformed),
        (with("resourceid", "line\nbreak"), Dropped::Malformed),
        (with("source", &"x".repeat(70_000)), Dropped::Malformed),
        (with("deletiontimestamp", "soon"), Dropped::Malformed),
        (with("type", "com.example.v1.things.spec.create_request"), Dropped::Unsupported),
    ] {
        let (reason, detail) = message.decode().unwrap_err();
        assert_eq!(reason, expected, "{detail}");
        assert!(!detail.contains("hunter2"), "{detail}");
    }
}

#[test]
fn what_a_peer_or_broker_would_refuse_is_not_sent() {
    let metadata = Some(ObjectMeta { name: "x".repeat(70_000), ..ObjectMeta::default() }.into());
    let long = Body::Delete { action: Action::Delete, work: WorkRef { metadata, ..work() }, since: Timestamp::now() };
    for body in [long, spec(data(&"x".repeat(600_000)))] {
        assert!(matches!(body.encode("hub", "shop-1"), Err(PublishError::Invalid(_))));
    }
}
