//! Interpreter webhooks: HTTPS services that answer a ResourceInterpreterContext.

mod endpoint;
mod review;

use std::{
    collections::HashMap,
    sync::{Arc, OnceLock},
    time::{Duration, Instant},
};

use flotilla_api::{Gvk, config};
use parking_lot::Mutex;
use serde_json::Value;

use self::endpoint::Endpoint;
pub use self::endpoint::ServiceLookup;
use crate::{
    Operation,
    breaker::{Breaker, Subject},
    error::Failure,
    operation::Call,
};

const DEFAULT_TIMEOUT_SECONDS: i32 = 10;
const MAX_TIMEOUT_SECONDS: i32 = 30;

/// One hook of a ResourceInterpreterWebhookConfiguration.
pub(crate) struct Webhook {
    pub(crate) name: Arc<str>,
    pub(crate) spec: config::Webhook,
    endpoint: OnceLock<Result<Endpoint, Failure>>,
    /// A service may hang on one kind and serve the others well.
    breakers: Mutex<HashMap<(Gvk, Operation), Arc<Breaker>>>,
}

impl Webhook {
    pub(crate) fn new(name: &str, spec: config::Webhook) -> Self {
        Self { name: name.into(), spec, endpoint: OnceLock::new(), breakers: Mutex::default() }
    }

    pub(crate) fn answers(&self, kind: &Gvk, operation: Operation) -> bool {
        let lists = |listed: &[String], wanted: &str| listed.iter().any(|entry| entry == "*" || entry == wanted);
        self.spec.rules.iter().any(|rule| {
            lists(&rule.kinds, kind.kind())
                && lists(&rule.operations, &operation.to_string())
                && lists(&rule.api_groups, kind.group())
                && lists(&rule.api_versions, kind.version())
        })
    }

    pub(crate) async fn call(&self, call: &Call<'_>, services: Option<&ServiceLookup>) -> Result<Value, Failure> {
        if !self.spec.interpreter_context_versions.iter().any(|version| version == review::VERSION) {
            return Err(Failure::new(format!("interpreterContextVersions does not include {}", review::VERSION)));
        }
        let endpoint = self.endpoint.get_or_init(|| Endpoint::new(&self.spec.client_config));
        let endpoint = endpoint.as_ref().map_err(Clone::clone)?;
        let breaker = self.breakers.lock().entry((call.kind.clone(), call.operation)).or_default().clone();
        let subject = Subject::of(call.object);
        breaker.admit(subject, Instant::now())?;

        let (uid, timeout) = (uuid::Uuid::new_v4().to_string(), self.timeout());
        let exchange = tokio::time::timeout(timeout, endpoint.post(review::request(&uid, call)?, timeout, services));
        let timed_out = || Failure::overrun(format!("the webhook did not answer within {} s", timeout.as_secs()));
        let reply = exchange.await.unwrap_or_else(|_| Err(timed_out()));
        breaker.record(subject, &reply, Instant::now());
        review::answer(&reply?, &uid, call)
    }

    fn timeout(&self) -> Duration {
        let seconds = self.spec.timeout_seconds.filter(|seconds| *seconds > 0).unwrap_or(DEFAULT_TIMEOUT_SECONDS);
        Duration::from_secs(seconds.min(MAX_TIMEOUT_SECONDS).unsigned_abs().into())
    }
}

#[cfg(test)]
mod tests;
