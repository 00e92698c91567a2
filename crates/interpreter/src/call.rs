//! One question to a script or webhook.

use flotilla_api::{Gvk, binding::AggregatedStatusItem};
use serde_json::Value;

use crate::{Operation, json::text};

pub(crate) struct Call<'a> {
    pub(crate) kind: Gvk,
    pub(crate) operation: Operation,
    pub(crate) object: &'a Value,
    /// For `Retain`.
    pub(crate) observed: Option<&'a Value>,
    /// For `ReviseReplica`.
    pub(crate) replicas: i32,
    /// For `AggregateStatus`.
    pub(crate) items: &'a [AggregatedStatusItem],
}

impl<'a> Call<'a> {
    pub(crate) fn new(operation: Operation, object: &'a Value) -> Self {
        let kind = Gvk::new(text(&object["apiVersion"]), text(&object["kind"]));
        Self { kind, operation, object, observed: None, replicas: 0, items: &[] }
    }
}
