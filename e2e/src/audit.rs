//! What the programs under test asked of an API server.

use std::{
    fs::File,
    io::{Read, Seek, SeekFrom},
    path::PathBuf,
};

use anyhow::Result;
use jiff::Timestamp;
use serde_json::{Value, json};

use crate::{SENTINEL, until};

/// The namespace in which the answers to writes are recorded too.
pub const FULLY_AUDITED: &str = "fully-audited";

/// Records everyone but the tests and Kubernetes itself.
pub(crate) fn policy() -> Value {
    json!({
        "apiVersion": "audit.k8s.io/v1",
        "kind": "Policy",
        "omitStages": ["RequestReceived"],
        "rules": [
            {"level": "None", "users": ["admin", "collector", "system:apiserver"]},
            {"level": "RequestResponse", "namespaces": [FULLY_AUDITED], "verbs": ["create", "update", "patch"]},
            {"level": "Metadata"},
        ],
    })
}

/// One request. Parts that it does not have are empty.
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct Request {
    /// Who asked.
    pub user: String,
    /// What tells the user's certificate or ServiceAccount token from others.
    pub credential: String,
    /// `get`, `list`, `watch`, `create`, `update`, `patch`, `delete` or `deletecollection`.
    pub verb: String,
    /// The plural with any subresource, such as `deployments/status`.
    pub resource: String,
    /// The object's namespace.
    pub namespace: String,
    /// The object's name.
    pub name: String,
    /// The path and query.
    pub uri: String,
    /// The answer's HTTP status.
    pub code: u64,
    /// When the server got it.
    pub received: Timestamp,
    /// The answer to a write in [`FULLY_AUDITED`], or null.
    pub answer: Value,
}

impl Request {
    /// Whether it tried to change anything other than an Event or a Lease.
    pub fn is_write(&self) -> bool {
        matches!(self.verb.as_str(), "create" | "update" | "patch" | "delete" | "deletecollection")
            && !matches!(self.resource.as_str(), "events" | "leases")
    }

    /// A watch is logged when it starts and when it ends; only the start counts.
    fn from_event(event: &Value) -> Option<Self> {
        if event["verb"] == "watch" && event["stage"] != "ResponseStarted" {
            return None;
        }
        let text = |pointer| event.pointer(pointer).and_then(Value::as_str).unwrap_or_default().to_owned();
        let resource = format!("{}/{}", text("/objectRef/resource"), text("/objectRef/subresource"));
        Some(Self {
            user: text("/user/username"),
            credential: text("/user/extra/authentication.kubernetes.io~1credential-id/0"),
            verb: text("/verb"),
            resource: resource.trim_end_matches('/').to_owned(),
            namespace: text("/objectRef/namespace"),
            name: text("/objectRef/name"),
            uri: text("/requestURI"),
            code: event["responseStatus"]["code"].as_u64().unwrap_or_default(),
            received: text("/requestReceivedTimestamp").parse().unwrap_or_default(),
            answer: event["responseObject"].clone(),
        })
    }
}

/// A moment in the audit logs of one or more servers.
pub struct AuditMark(Vec<(PathBuf, u64)>);

impl AuditMark {
    pub(crate) fn now(logs: impl IntoIterator<Item = PathBuf>) -> Self {
        let with_length = |log: PathBuf| {
            let length = log.metadata().map_or(0, |metadata| metadata.len());
            (log, length)
        };
        Self(logs.into_iter().map(with_length).collect())
    }

    /// The requests since the mark, server by server.
    pub fn requests(&self) -> Result<Vec<Request>> {
        let mut requests = Vec::new();
        for (log, offset) in self.0.iter().filter(|(log, _)| log.exists()) {
            let mut file = File::open(log)?;
            file.seek(SeekFrom::Start(*offset))?;
            let mut bytes = Vec::new();
            file.read_to_end(&mut bytes)?;
            // The first and the last line may be cut off.
            let events = bytes.split(|&byte| byte == b'\n').filter_map(|line| serde_json::from_slice(line).ok());
            requests.extend(events.filter_map(|event| Request::from_event(&event)));
        }
        Ok(requests)
    }

    /// The writes since the mark, apart from those to Events, Leases and sentinels.
    pub fn writes(&self) -> Result<Vec<Request>> {
        Ok(self.requests()?.into_iter().filter(|it| it.is_write() && !it.name.starts_with(SENTINEL)).collect())
    }

    /// Waits for two probes of a server's health after the mark, so that a whole round of status lies between them.
    pub fn wait_for_probes(&self) -> Result<()> {
        until("two probes", || Ok(self.requests()?.iter().filter(|it| it.uri.starts_with("/readyz")).count() >= 2))
    }

    /// The writes since the mark to objects in `namespace`. Works live in namespaces of their own.
    pub fn writes_in(&self, namespace: &str) -> Result<Vec<Request>> {
        Ok(self.writes()?.into_iter().filter(|write| write.namespace == namespace).collect())
    }
}
