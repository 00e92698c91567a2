//! Webhooks against a real HTTPS server on the loopback interface.

use std::{convert::Infallible, sync::Arc};

use base64::{Engine, prelude::BASE64_STANDARD};
use bytes::Bytes;
use http::{Request, Response};
use http_body_util::{BodyExt, Full};
use hyper::{body::Incoming, server::conn::http1, service::service_fn};
use hyper_util::rt::TokioIo;
use parking_lot::Mutex;
use serde_json::{Value, json};
use tokio::net::TcpListener;

use crate::{
    Interpreter, Operation, Options, ServiceLookup, Source,
    fixtures::{customization, item, object, widget},
};

/// Does what the `spec` of the object asks: `hang`, send `raw` text with an HTTP `code`, or `respond` with fields.
struct TestWebhook {
    port: u16,
    ca_bundle: String,
    /// The URL, the Host header and the body of each request.
    requests: Arc<Mutex<Vec<(String, String, Value)>>>,
}

impl TestWebhook {
    async fn start(certified_name: &str) -> Self {
        Self::self_signed(&rcgen::CertificateParams::new([certified_name.to_owned()]).unwrap()).await
    }

    async fn self_signed(claims: &rcgen::CertificateParams) -> Self {
        let key = rcgen::KeyPair::generate().unwrap();
        let certificate = claims.self_signed(&key).unwrap();
        let key = rustls::pki_types::PrivateKeyDer::Pkcs8(key.serialize_der().into());
        let tls = rustls::ServerConfig::builder_with_provider(rustls::crypto::aws_lc_rs::default_provider().into())
            .with_safe_default_protocol_versions()
            .unwrap()
            .with_no_client_auth()
            .with_single_cert(vec![certificate.der().clone()], key);
        let acceptor = tokio_rustls::TlsAcceptor::from(Arc::new(tls.unwrap()));
        let listener = TcpListener::bind("127.0.0.1:0").await.unwrap();
        let (port, ca_bundle) = (listener.local_addr().unwrap().port(), BASE64_STANDARD.encode(certificate.pem()));
        let server = Self { port, ca_bundle, requests: Arc::default() };
        let requests = server.requests.clone();
        tokio::spawn(async move {
            while let Ok((connection, _)) = listener.accept().await {
                let (handshake, requests) = (acceptor.accept(connection), requests.clone());
                tokio::spawn(async move {
                    let service = service_fn(|request| respond(request, &requests));
                    http1::Builder::new().serve_connection(TokioIo::new(handshake.await.ok()?), service).await.ok()
                });
            }
        });
        server
    }

    /// A hook for every operation on the kinds of `example.io`, with `changes` merged in.
    fn hook(&self, changes: Value) -> Value {
        let mut hook = json!({
            "name": "hook",
            "clientConfig": {"url": format!("https://127.0.0.1:{}/interpret", self.port), "caBundle": self.ca_bundle},
            "rules": [{"operations": ["*"], "apiGroups": ["example.io"], "apiVersions": ["*"], "kinds": ["*"]}],
            "interpreterContextVersions": ["v1alpha1"],
        });
        json_patch::merge(&mut hook, &changes);
        hook
    }

    fn last_request(&self) -> (String, String, Value) {
        self.requests.lock().last().cloned().unwrap()
    }
}

async fn respond(
    request: Request<Incoming>,
    log: &Mutex<Vec<(String, String, Value)>>,
) -> Result<Response<Full<Bytes>>, Infallible> {
    let (head, body) = request.into_parts();
    let body: Value = serde_json::from_slice(&body.collect().await.unwrap().to_bytes()).unwrap();
    log.lock().push((head.uri.to_string(), head.headers["host"].to_str().unwrap().to_owned(), body.clone()));
    let spec = &body["request"]["object"]["spec"];
    if spec["hang"] == true {
        return std::future::pending().await;
    }
    let mut response = json!({"uid": body["request"]["uid"], "successful": true});
    json_patch::merge(&mut response, &spec["respond"]);
    let text = spec["raw"].as_str().map_or_else(|| json!({"response": response}).to_string(), str::to_owned);
    let padding = " ".repeat(spec["padding"].as_u64().unwrap_or(0) as usize);
    Ok(Response::builder().status(spec["code"].as_u64().unwrap_or(200) as u16).body((text + &padding).into()).unwrap())
}

fn interpreter(hooks: &[Value], services: Option<ServiceLookup>) -> Interpreter {
    let interpreter = Interpreter::new(Options { services, ..Options::default() });
    interpreter
        .set_webhooks([serde_json::from_value(json!({"metadata": {"name": "mine"}, "webhooks": hooks})).unwrap()]);
    interpreter
}

fn answered(fields: Value) -> Value {
    widget(json!({"spec": {"respond": fields}}))
}

fn patched(patch: Value) -> Value {
    answered(json!({"patchType": "JSONPatch", "patch": BASE64_STANDARD.encode(patch.to_string())}))
}

#[tokio::test]
async fn every_operation_is_answered() {
    let server = TestWebhook::start("127.0.0.1").await;
    let interpreter = interpreter(&[server.hook(json!({}))], None);
    let (needs, parts) = (json!({"resourceRequest": {"cpu": "1"}}), json!([{"name": "a", "replicas": 1}]));
    let secrets = json!([{"apiVersion": "v1", "kind": "Secret", "name": "s"}]);
    let widget = answered(json!({
        "replicas": 3, "replicaRequirements": needs, "components": parts, "dependencies": secrets,
        "rawStatus": {"n": 1}, "healthy": true,
    }));
    let replicas = interpreter.replicas(&widget).await.unwrap().unwrap();
    assert_eq!((replicas.count, json!(replicas.requirements)), (3, needs));
    assert_eq!(json!(interpreter.components(&widget).await.unwrap()), parts);
    assert_eq!(json!(interpreter.dependencies(&widget).await.unwrap()), secrets);
    assert_eq!(interpreter.reflect_status(&widget).await, Ok(Some(json!({"n": 1}))));
    assert_eq!(interpreter.health(&widget).await, Ok(Some(true)));

    let (mut unchanged, live) = (widget.clone(), answered(json!({})));
    assert_eq!(interpreter.retain(&mut unchanged, &live).await, Ok(true));
    assert_eq!(unchanged, widget);
    let (url, _, body) = server.last_request();
    assert_eq!(url, "/interpret?timeout=10s");
    let request = json!({
        "uid": body["request"]["uid"], "kind": {"group": "example.io", "version": "v1", "kind": "Widget"},
        "name": "one", "namespace": "ns", "operation": "Retain", "object": widget, "observedObject": live, "replicas": 0,
    });
    assert_eq!(
        body,
        json!({"apiVersion": "config.karmada.io/v1alpha1", "kind": "ResourceInterpreterContext", "request": request})
    );

    let mut revised = patched(json!([{"op": "add", "path": "/spec/size", "value": 5}]));
    interpreter.revise_replicas(&mut revised, 5).await.unwrap();
    assert_eq!([&revised["spec"]["size"], &server.last_request().2["request"]["replicas"]], [5, 5]);

    let template = patched(json!([{"op": "add", "path": "/status", "value": {"n": 2}}]));
    let items = [item("a", "Healthy", json!({"n": 2}))];
    assert_eq!(interpreter.aggregate_status(&template, &items).await, Ok(Some(json!({"n": 2}))));
    assert_eq!(server.last_request().2["request"]["aggregatedStatus"], json!(items));
}

#[tokio::test]
async fn nonsense_is_an_error_that_changes_nothing() {
    let server = TestWebhook::start("127.0.0.1").await;
    let interpreter = interpreter(&[server.hook(json!({}))], None);
    let doubling: Value =
        (0..40).map(|n| json!({"op": "copy", "from": "/spec", "path": format!("/spec/{n}")})).collect();
    for (mut object, expected) in [
        (widget(json!({"spec": {"raw": "<html>"}})), "not a ResourceInterpreterContext"),
        (widget(json!({"spec": {"raw": "{}"}})), "has no response"),
        (widget(json!({"spec": {"code": 503}})), "HTTP status 503"),
        (widget(json!({"spec": {"code": 302}})), "HTTP status 302"),
        (answered(json!({"uid": "other"})), "response.uid"),
        (answered(json!({"successful": false})), "without a response.status"),
        (answered(json!({"successful": false, "status": {"code": 400, "message": "no\n"}})), "code 400: no"),
        (answered(json!({"patch": "W10="})), "patchType is not JSONPatch"),
        (answered(json!({"patchType": "JSONPatch"})), "patch is missing"),
        (answered(json!({"patchType": "JSONPatch", "patch": "?"})), "not base64"),
        (patched(json!({"op": 1})), "not a JSON patch"),
        (patched(json!([{"op": "remove", "path": "/spec"}, {"op": "remove", "path": "/spec"}])), "step 2"),
        (patched(json!([{"op": "replace", "path": "", "value": 1}])), "lost or changed its apiVersion"),
        (patched(doubling), "too large"),
        (widget(json!({"spec": {"padding": 4 << 20}})), "more than 3 MiB"),
    ] {
        let before = object.clone();
        let error = interpreter.revise_replicas(&mut object, 1).await.unwrap_err().to_string();
        assert!(error.starts_with("webhook mine/hook: ReviseReplica of example.io/v1 Widget: "), "{error}");
        assert!(error.contains(expected), "{error}");
        assert_eq!(object, before);
    }
    let silent = answered(json!({}));
    assert!(interpreter.health(&silent).await.unwrap_err().to_string().ends_with("response.healthy is missing"));
    assert!(interpreter.replicas(&silent).await.is_err() && interpreter.reflect_status(&silent).await.is_err());
}

#[tokio::test]
async fn a_hanging_webhook_harms_only_its_own_kind_and_is_soon_left_alone() {
    let server = TestWebhook::start("127.0.0.1").await;
    let interpreter = interpreter(&[server.hook(json!({"timeoutSeconds": 2}))], None);
    let hang = async |name: &str| {
        let stuck = widget(json!({"metadata": {"name": name}, "spec": {"hang": true}}));
        interpreter.health(&stuck).await.unwrap_err().to_string()
    };
    let gadget = object("example.io/v1", "Gadget", json!({"spec": {"respond": {"healthy": true}}}));

    let mut hanging = std::pin::pin!(async { tokio::join!(hang("a"), hang("b"), hang("c")) });
    tokio::select! {
        biased;
        _ = &mut hanging => panic!("the other kind had to wait"),
        health = interpreter.health(&gadget) => assert_eq!(health, Ok(Some(true))),
    }
    assert!(hanging.await.0.ends_with("Widget: the webhook did not answer within 2 s"));
    assert!(hang("d").await.contains("not called for now"));
    assert_eq!(interpreter.health(&gadget).await, Ok(Some(true)));
    assert_eq!(server.requests.lock().len(), 5);
}

#[tokio::test]
async fn nothing_is_sent_to_a_server_that_is_not_trusted_or_set_up_wrongly() {
    let (server, misnamed) = (TestWebhook::start("127.0.0.1").await, TestWebhook::start("other.example").await);
    let client = |config: Value| server.hook(json!({"clientConfig": config}));
    for (hook, expected) in [
        (misnamed.hook(json!({})), "certificate"),
        (client(json!({"caBundle": misnamed.ca_bundle})), "certificate"),
        (client(json!({"caBundle": "bm8="})), "caBundle"),
        (client(json!({"url": format!("http://127.0.0.1:{}", server.port)})), "https"),
        (client(json!({"url": format!("https://me:hunter2@127.0.0.1:{}", server.port)})), "without user"),
        (client(json!({"url": null})), "exactly one"),
        (server.hook(json!({"interpreterContextVersions": ["v9"]})), "v1alpha1"),
    ] {
        let error = interpreter(&[hook], None).health(&answered(json!({}))).await.unwrap_err().to_string();
        assert!(error.contains(expected) && !error.contains("hunter2"), "{error}");
    }
    assert!(server.requests.lock().is_empty() && misnamed.requests.lock().is_empty());
}

#[tokio::test]
async fn a_service_is_reached_at_its_address_under_its_own_name() {
    let server = TestWebhook::start("hook.system.svc").await;
    let service = json!({"namespace": "system", "name": "hook", "port": server.port, "path": "/v1"});
    let hook = server.hook(json!({"clientConfig": {"url": null, "service": service}}));
    for (spec, expected) in [
        (json!({"type": "ExternalName", "externalName": "127.0.0.1"}), Ok(())),
        (json!({"type": "ClusterIP", "clusterIP": "127.0.0.1", "ports": [{"port": server.port}]}), Ok(())),
        (json!({"type": "ClusterIP", "clusterIP": "127.0.0.1", "ports": []}), Err("has no port")),
        (json!({"type": "ClusterIP", "clusterIP": "None"}), Err("has no cluster IP")),
    ] {
        let lookup: ServiceLookup = Arc::new(move |key| {
            assert_eq!(key.to_string(), "system/hook");
            Box::pin(std::future::ready(Ok(Some(json!({"spec": spec})))))
        });
        let interpreter = interpreter(std::slice::from_ref(&hook), Some(lookup));
        let health = interpreter.health(&answered(json!({"healthy": true}))).await;
        match expected {
            Ok(()) => assert_eq!(health, Ok(Some(true))),
            Err(why) => assert!(health.unwrap_err().to_string().contains(why)),
        }
    }
    let (url, host, _) = server.last_request();
    assert_eq!((url.as_str(), host), ("/v1?timeout=10s", format!("hook.system.svc:{}", server.port)));
}

#[tokio::test]
async fn the_first_matching_webhook_by_name_comes_after_scripts_and_before_built_in_rules() {
    let server = TestWebhook::start("127.0.0.1").await;
    let hook = |name, operation| {
        let rule = json!({"operations": [operation], "apiGroups": [""], "apiVersions": ["v1"], "kinds": ["Pod"]});
        server.hook(json!({"name": name, "rules": [rule]}))
    };
    let interpreter = interpreter(&[hook("b", "*"), hook("a", "Retain")], None);
    interpreter.set_customizations([customization("lua", &object("v1", "Pod", json!({})), "replicaResource", "--")]);
    let source = |kind, operation| interpreter.source(&flotilla_api::Gvk::fixed("v1", kind), operation);
    assert_eq!(source("Pod", Operation::InterpretReplica), Some(Source::Customization("lua".into())));
    assert_eq!(source("Pod", Operation::Retain), Some(Source::Webhook("mine/a".into())));
    assert_eq!(source("Pod", Operation::InterpretHealth), Some(Source::Webhook("mine/b".into())));
    assert_eq!(source("Service", Operation::Retain), Some(Source::BuiltIn));
}

#[tokio::test]
async fn an_authority_may_serve_with_its_own_certificate_if_that_is_listed_valid_and_for_its_name() {
    let authority = async |name: &str, last_year| {
        let mut claims = rcgen::CertificateParams::new([name.to_owned()]).unwrap();
        claims.is_ca = rcgen::IsCa::Ca(rcgen::BasicConstraints::Unconstrained);
        claims.not_after = rcgen::date_time_ymd(last_year, 1, 1);
        TestWebhook::self_signed(&claims).await
    };
    let ask = async |hook| interpreter(&[hook], None).health(&answered(json!({"healthy": true}))).await;
    let good = authority("127.0.0.1", 4000).await;
    assert_eq!(ask(good.hook(json!({}))).await, Ok(Some(true)));

    let (expired, misnamed) = (authority("127.0.0.1", 2000).await, authority("other.test", 4000).await);
    let unlisted = good.hook(json!({"clientConfig": {"caBundle": misnamed.ca_bundle}}));
    for hook in [unlisted, expired.hook(json!({})), misnamed.hook(json!({}))] {
        let error = ask(hook).await.unwrap_err().to_string();
        assert!(error.contains("invalid peer certificate"), "{error}");
    }
}
