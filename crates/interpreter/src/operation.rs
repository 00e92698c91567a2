//! The questions that an interpreter answers.

use std::fmt;

use flotilla_api::{Gvk, binding::AggregatedStatusItem};
use serde_json::Value;

use crate::json::text;

/// One question about an object. The names are those that interpreter webhooks receive.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash, PartialOrd, Ord)]
pub enum Operation {
    /// How many replicas does it ask for, and what does each need?
    InterpretReplica,
    /// Which groups of unlike replicas is it made of?
    InterpretComponent,
    /// How does it look with another replica count?
    ReviseReplica,
    /// Which of a member's own values must an update keep?
    Retain,
    /// Which objects must travel with it?
    InterpretDependency,
    /// Which part of a member's status goes to the hub?
    InterpretStatus,
    /// What do the members' statuses add up to?
    AggregateStatus,
    /// Is it healthy on a member?
    InterpretHealth,
}

/// The name on the wire, which is that of the variant.
impl fmt::Display for Operation {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(f, "{self:?}")
    }
}

/// One question to a script or webhook.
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
