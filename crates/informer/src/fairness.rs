//! What a server's API Priority and Fairness makes of this client.

use std::time::Duration;

use serde_json::Value;

use crate::{
    Client,
    connection::{Call, Lane},
};

const EXEMPT_LEVEL: &str = "/apis/flowcontrol.apiserver.k8s.io/v1/prioritylevelconfigurations/exempt";
/// In each answer, the priority level that the request has had.
const LEVEL_HEADER: &str = "x-kubernetes-pf-prioritylevel-uid";
const DEADLINE: Duration = Duration::from_secs(10);

impl Client {
    /// Whether the server is known to put no limit on this client's requests, as for the group `system:masters`.
    pub async fn is_exempt(&self) -> bool {
        let call = Call::get(EXEMPT_LEVEL.to_owned(), Lane::Vital(DEADLINE));
        let Ok(reply) = self.connection().send(&call).await else { return false };
        let level: Value = serde_json::from_slice(reply.body()).unwrap_or_default();
        let own = reply.headers().get(LEVEL_HEADER).and_then(|uid| uid.to_str().ok());
        own.is_some_and(|uid| level["metadata"]["uid"] == uid)
    }
}
