use flotilla_edge::bundle::Bundle;
use jiff::Timestamp;
use serde_json::json;

use super::*;

#[derive(Default)]
struct Outbox {
    sent: Mutex<Vec<(Action, Status)>>,
    is_down: Mutex<bool>,
}

impl Publisher for Outbox {
    async fn publish(&self, _: &str, body: &Body) -> Result<(), PublishError> {
        tokio::task::yield_now().await;
        let Body::Status { action, status, .. } = body else { panic!("not a status") };
        if *self.is_down.lock() {
            return Err(PublishError::Disconnected);
        }
        self.sent.lock().push((*action, status.clone()));
        Ok(())
    }
}

fn work(version: i32) -> ManifestWork {
    ManifestWork::new("hub", "shop", WorkRef { id: "w".into(), version, metadata: None }, &Bundle::default())
}

fn client(work: ManifestWork) -> WorkClient<Outbox> {
    let client = WorkClient::new("shop", Outbox::default());
    client.receive(work);
    client
}

async fn patch(client: &WorkClient<Outbox>, patch: Value, subresource: Option<&str>) -> Result<(), ClientError> {
    let patch_type = if patch.is_array() { JSON_PATCH } else { MERGE_PATCH };
    client.patch("w", patch_type, patch.to_string().as_bytes(), subresource).await.map(drop)
}

fn add_condition(name: &str) -> Value {
    json!([{"op": "add", "path": "/status/conditions/-", "value": {"type": name, "status": "True"}}])
}

#[tokio::test]
async fn a_status_patch_of_either_type_is_published_and_stored() {
    let client = client(work(1));
    let merge = json!({"metadata": {"resourceVersion": "old"}, "status": {"conditions": [{"type": "A"}]}});
    patch(&client, merge, Some("status")).await.unwrap();
    patch(&client, add_condition("B"), Some("status")).await.unwrap();
    let (sent, stored) = (client.publisher.sent.lock(), client.get("w").unwrap().status.clone());
    assert_eq!((sent.len(), stored.conditions.len()), (2, 2));
    assert_eq!(sent.last(), Some(&(Action::Update, stored)));
}

#[tokio::test]
async fn finalizers_stay_local() {
    let client = client(work(1));
    for finalizers in [json!(["a", "b"]), json!([])] {
        patch(&client, json!({"metadata": {"finalizers": finalizers}}), None).await.unwrap();
        assert_eq!(json!(client.get("w").unwrap().metadata.finalizers), finalizers);
    }
    assert!(client.publisher.sent.lock().is_empty());
}

#[tokio::test]
async fn the_last_finalizer_of_a_deleting_work_reports_deleted() {
    let client = client(work(1).deleting(Timestamp::now(), None));
    patch(&client, json!({"metadata": {"finalizers": ["other"]}}), None).await.unwrap();
    assert!(client.publisher.sent.lock().is_empty());
    patch(&client, json!([{"op": "remove", "path": "/metadata/finalizers/0"}]), None).await.unwrap();
    let (action, status) = client.publisher.sent.lock().pop().unwrap();
    assert!(action == Action::Delete && conditions::is_true(&status.conditions, DELETED));
    assert_eq!(patch(&client, json!({}), None).await, Err(ClientError::NotFound("w".into())));
}

#[tokio::test]
async fn what_is_refused_changes_and_publishes_nothing() {
    use ClientError::*;
    let client = client(work(1));
    for other in ["application/strategic-merge-patch+json", "application/apply-patch+yaml", ""] {
        assert_eq!(client.patch("w", other, b"{}", None).await.err(), Some(UnsupportedPatchType(other.into())));
    }
    for (patch_type, text) in [(MERGE_PATCH, "{"), (MERGE_PATCH, "7"), (JSON_PATCH, r#"[{"op":"remove","path":"/x"}]"#)]
    {
        assert!(matches!(client.patch("w", patch_type, text.as_bytes(), None).await, Err(InvalidPatch(_))));
    }
    for (change, subresource, expected) in [
        (json!({}), Some("scale"), UnsupportedSubresource("scale".into())),
        (json!({"spec": {"manifests": [{}]}}), None, ForbiddenField("finalizers")),
        (json!({"metadata": {"labels": {"a": "b"}}}), None, ForbiddenField("finalizers")),
        (add_condition("A"), None, ForbiddenField("finalizers")),
        (json!({"metadata": {"finalizers": []}}), Some("status"), ForbiddenField("status")),
        (json!({"extra": 1}), Some("status"), ForbiddenField("status")),
        (json!({"status": {"conditions": 1}}), Some("status"), InvalidPatch("it leaves a value of the wrong type")),
    ] {
        assert_eq!(patch(&client, change, subresource).await, Err(expected));
    }
    let (create, update) = (client.create(&work(2)).err(), client.update(&work(2)).err());
    let deletions = [client.delete("w").err(), client.delete_collection().err()];
    for error in [create, update, client.update_status(&work(2)).err()].into_iter().chain(deletions) {
        assert!(matches!(error, Some(MethodNotSupported(_))));
    }
    assert_eq!(client.get("w").unwrap().document(), work(1).document());
    assert!(client.publisher.sent.lock().is_empty());
}

#[tokio::test]
async fn a_failed_publish_changes_nothing() {
    let client = client(work(1).deleting(Timestamp::now(), None));
    let before = client.get("w").unwrap().document();
    *client.publisher.is_down.lock() = true;
    for (change, subresource) in
        [(add_condition("A"), Some("status")), (json!({"metadata": {"finalizers": null}}), None)]
    {
        assert_eq!(patch(&client, change, subresource).await, Err(PublishError::Disconnected.into()));
        assert_eq!(client.get("w").unwrap().document(), before);
    }
}

#[tokio::test]
async fn patches_and_a_spec_that_overlap_all_take_effect() {
    let client = client(work(1));
    let [first, second] = ["A", "B"].map(|name| patch(&client, add_condition(name), Some("status")));
    let (first, second, ()) = tokio::join!(first, second, async { client.receive(work(2)) });
    let work = first.and(second).and(client.get("w")).unwrap();
    assert_eq!((work.version(), work.status.conditions.len()), (2, 2));
}
