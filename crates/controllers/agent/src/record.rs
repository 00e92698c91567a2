//! What the agent keeps on the member: one Secret for each work, since a bundle may hold Secrets.

use std::{sync::Arc, time::Duration};

use base64::{Engine, prelude::BASE64_STANDARD};
use flotilla_api::{Gvk, ObjectKey, StringMap};
use flotilla_apply::{FieldManager, Target};
use flotilla_informer::{ListOptions, Object};
use serde::{Deserialize, Serialize};
use serde_json::json;

use crate::{claims::Claim, digest::digest, state::Agent, work::ManifestWork};

pub(crate) const SECRET: Gvk = Gvk::fixed("v1", "Secret");
/// Its value is the agent's identity.
const LABEL: &str = "flotilla.io/agent-record";
const KEY: &str = "record.json";
const FORMAT: u64 = 1;
const LIST_RETRY: Duration = Duration::from_secs(3);

/// All that a restart needs to know of one work.
#[derive(Serialize, Deserialize)]
pub(crate) struct Record {
    format: u64,
    pub work: ManifestWork,
    pub claims: Vec<Claim>,
}

impl Record {
    pub(crate) fn new(work: &ManifestWork, claims: Vec<Claim>) -> Self {
        Self { format: FORMAT, work: work.clone(), claims }
    }

    /// Differs from the stored record's whenever a write is due.
    pub(crate) fn digest(&self) -> String {
        digest(&format!("{}{}", self.work.spec_digest(), json!(self.claims)))
    }

    /// Reads the JSON of a Secret.
    pub(crate) fn read(secret: &str) -> Result<Self, String> {
        #[derive(Deserialize)]
        struct Content {
            data: StringMap,
        }
        /// Skips the bundle, which within a record may lie deeper than a `Value` can be read.
        #[derive(Deserialize)]
        struct Header {
            format: u64,
        }
        let damaged = || "it is damaged; delete it, and the source's next resync brings the work back".to_owned();
        let content: Content = serde_json::from_str(secret).map_err(|_| damaged())?;
        let text = content.data.get(KEY).and_then(|text| BASE64_STANDARD.decode(text).ok()).ok_or_else(damaged)?;
        let header: Header = serde_json::from_slice(&text).map_err(|_| damaged())?;
        match header.format {
            FORMAT => serde_json::from_slice(&text).map_err(|_| damaged()),
            other => Err(format!("it has format {other}, and this agent reads format {FORMAT}; run a newer one")),
        }
    }
}

/// Reads the Secrets of all records. Waits for as long as the member does not answer.
pub(crate) async fn list(agent: &Agent) -> Vec<Arc<Object>> {
    let namespace = &agent.options.record_namespace;
    loop {
        match agent.member.list(&SECRET, &scope(agent)).await {
            Ok(secrets) => return secrets,
            Err(error) => tracing::warn!(%error, namespace, "cannot list the records, trying again"),
        }
        tokio::time::sleep(LIST_RETRY).await;
    }
}

pub(crate) async fn save(agent: &Agent, record: &Record) -> Result<(), flotilla_apply::Error> {
    let target = target(agent, record.work.id());
    let secret = json!({
        "apiVersion": "v1", "kind": "Secret", "type": "flotilla.io/work-record",
        "metadata": {"namespace": target.key.namespace(), "name": target.key.name(), "labels": {LABEL: agent.identity}},
        "data": {KEY: BASE64_STANDARD.encode(json!(record).to_string())},
    });
    let manager = FieldManager { name: "flotilla", force: true };
    flotilla_apply::put_server_side(&agent.member, (&target, &secret), manager, None).await.map(drop)
}

pub(crate) async fn delete(agent: &Agent, id: &str) -> Result<(), flotilla_apply::Error> {
    let Some(secret) = flotilla_apply::read(&agent.member, &target(agent, id)).await? else { return Ok(()) };
    flotilla_apply::delete(&agent.member, &secret).await
}

pub(crate) fn scope(agent: &Agent) -> ListOptions {
    ListOptions::all().in_namespace(&agent.options.record_namespace).labelled(LABEL, &agent.identity)
}

fn target(agent: &Agent, id: &str) -> Target {
    let name = format!("flotilla-work-{}", digest(&format!("{}/{id}", agent.identity)));
    Target { gvk: SECRET, key: ObjectKey::new(&agent.options.record_namespace, &name) }
}

#[cfg(test)]
mod tests {
    use flotilla_edge::{WorkRef, bundle::Bundle};
    use serde_json::Value;

    use super::*;

    fn read(record: &Value) -> Result<Record, String> {
        let data = json!({KEY: BASE64_STANDARD.encode(record.to_string())});
        let secret = json!({"apiVersion": "v1", "kind": "Secret", "metadata": {"name": "r"}, "data": data});
        Record::read(&secret.to_string())
    }

    #[test]
    fn format_one_stays_readable_and_others_are_refused() {
        let claim = json!({
            "object": {"group": "", "resource": "secrets", "namespace": "a", "name": "b"}, "apiVersion": "v1",
            "kind": "Secret", "marks": {"id": "x", "workNamespace": "", "workName": "", "templateUid": null},
            "orphan": true, "writer": "", "digest": "d", "since": 5, "receipt": null, "applied": false,
        });
        let work = json!({"metadata": {"uid": "w", "generation": 4}, "source": "hub", "bundle": {"manifests": []}});
        let stored = json!({"format": 1, "work": work, "claims": [claim]});
        assert_eq!(json!(read(&stored).unwrap()), stored);
        assert!(read(&json!({"format": 2})).err().unwrap().contains("format 2"));
        assert!(!read(&json!({"format": 1, "work": "hunter2"})).err().unwrap().contains("hunter2"));
    }

    #[test]
    fn the_deepest_bundle_that_can_arrive_is_read_back() {
        let nested = |depth| format!(r#"{{"manifests":[{}{}]}}"#, "[".repeat(depth), "]".repeat(depth));
        let deepest: Bundle = (1..200).rev().find_map(|depth| serde_json::from_str(&nested(depth)).ok()).unwrap();
        let record = Record::new(&ManifestWork::new("hub", "shop", WorkRef::default(), &deepest), Vec::new());
        assert_eq!(read(&json!(record)).unwrap().work.bundle().unwrap(), deepest);
    }
}
