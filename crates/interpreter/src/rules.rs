//! What the two compiled-in sources, bundled and built-in, have in common.

use flotilla_api::{
    binding::{AggregatedStatusItem, Component},
    config::DependentObjectReference,
};
use serde_json::Value;

use crate::{Operation, Replicas, json::Invalid};

/// The meaning of one kind. A method is only called if [`Rules::answers`] says so; each is described on its namesake
/// in [`crate::Interpreter`].
pub(crate) trait Rules: Sync {
    fn answers(&self, operation: Operation) -> bool;

    /// `priority_class` says whether requirements name the pod's priority class.
    fn replicas(&self, object: &Value, priority_class: bool) -> Result<Replicas, Invalid>;

    fn components(&self, _object: &Value, _priority_class: bool) -> Result<Vec<Component>, Invalid> {
        no_rule()
    }

    fn dependencies(&self, object: &Value) -> Result<Vec<DependentObjectReference>, Invalid>;

    fn revise_replicas(&self, object: &mut Value, replicas: i32) -> Result<(), Invalid>;

    fn retain(&self, desired: &mut Value, observed: &Value) -> Result<(), Invalid>;

    /// Copies the member's replica counts into `desired`. It may be called for any kind.
    fn retain_replicas(&self, desired: &mut Value, observed: &Value);

    fn reflect_status(&self, object: &Value) -> Result<Option<Value>, Invalid>;

    fn health(&self, object: &Value) -> Result<bool, Invalid>;

    fn aggregate_status(&self, template: &Value, items: &[AggregatedStatusItem]) -> Result<Value, Invalid>;
}

pub(crate) fn no_rule<T>() -> Result<T, Invalid> {
    Err(Invalid("the kind has no such rule".to_owned()))
}
