//! Approves one request, or says why not.

use std::sync::Arc;

use flotilla_api::{ObjectKey, Time, cluster::Cluster};
use flotilla_hub::Store;
use flotilla_informer::{self as informer, Object};
use flotilla_runtime::{Context, Outcome, PerKey, Result, ResultExt};
use prometheus::IntCounterVec;
use serde_json::json;

use super::plan::{self, AgentRequest};

const NOT_APPROVED: &str = "NotApproved";

pub(super) struct State {
    pub(super) cx: Context,
    pub(super) is_strict: bool,
    pub(super) requests: informer::Store,
    pub(super) clusters: Store<Cluster>,
    /// The requests that have been counted as left pending.
    pub(super) counted: PerKey<ObjectKey, ()>,
    pub(super) results: IntCounterVec,
}

pub(super) async fn reconcile(state: Arc<State>, key: ObjectKey) -> Result<Outcome> {
    let Some(csr) = state.requests.get(&key).known()? else { return Ok(Outcome::Gone) };
    let Some(request) = plan::pending(&csr) else { return Ok(Outcome::Gone) };
    let AgentRequest { cluster, requester, .. } = &request;
    if let Some(objection) = state.objection(&request).await.warn_on(&csr, NOT_APPROVED)? {
        let message = format!("{requester} may not have a certificate for the agent of {cluster}: {objection}");
        state.cx.events.warning(&csr, NOT_APPROVED, message);
        if state.counted.lock().insert(key, ()).is_none() {
            state.results.with_label_values(&["refused"]).inc();
        }
        // No watch tells when the requester gains the right.
        return Ok(Outcome::Retry);
    }
    state.approve(&csr).await.context("cannot approve the request").warn_on(&csr, NOT_APPROVED)?;
    tracing::info!(request = %key, requester, cluster, "approved an agent's certificate request");
    state.results.with_label_values(&["approved"]).inc();
    Ok(Outcome::Gone)
}

impl State {
    async fn objection(&self, request: &AgentRequest) -> Result<Option<&'static str>> {
        if self.is_strict {
            let is_joined = self.clusters.get(&ObjectKey::global(&request.cluster)).known()?.is_some();
            if let Some(objection) = request.strict_objection(is_joined) {
                return Ok(Some(objection));
            }
        }
        for review in request.reviews() {
            if self.cx.hub.allows(&review).await.context("cannot review the requester's rights")? {
                return Ok(None);
            }
        }
        Ok(Some("that needs create on certificatesigningrequests/clusteragent, or selfclusteragent for a renewal"))
    }

    async fn approve(&self, csr: &Object) -> Result<()> {
        let mut approved = csr.to_value()?;
        let mut conditions = approved["status"]["conditions"].as_array().cloned().unwrap_or_default();
        conditions.push(json!({
            "type": "Approved", "status": "True", "reason": "AutoApproved", "lastUpdateTime": Time::now(),
            "message": "The hub's RBAC lets the requester have this agent's certificate.",
        }));
        approved["status"]["conditions"] = conditions.into();
        self.cx.hub.approve(&approved).await?;
        Ok(())
    }
}
