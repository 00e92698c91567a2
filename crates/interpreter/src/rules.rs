//! What the two compiled-in sources, bundled and built-in, have in common.

use flotilla_api::{
    binding::{AggregatedStatusItem, Component},
    config::DependentObjectReference,
};
use serde_json::Value;

use crate::{Operation, Replicas};

/// Why a rule cannot read an object.
#[derive(Clone, Debug, PartialEq, Eq)]
pub(crate) struct Invalid(pub(crate) String);

/// The meaning of one kind. A method is only called if [`Rules::answers`] says so; each is described on its namesake
/// in [`crate::Interpreter`].
pub(crate) trait Rules: Sync {
    fn answers(&self, operation: Operation) -> bool;

    /// `priority_class` says whether requirements name the pod's priority class.
    fn replicas(&self, _object: &Value, _priority_class: bool) -> Result<Replicas, Invalid> {
        no_rule()
    }

    fn components(&self, _object: &Value, _priority_class: bool) -> Result<Vec<Component>, Invalid> {
        no_rule()
    }

    fn dependencies(&self, _object: &Value) -> Result<Vec<DependentObjectReference>, Invalid> {
        no_rule()
    }

    fn revise_replicas(&self, _object: &mut Value, _replicas: i32) -> Result<(), Invalid> {
        no_rule()
    }

    fn retain(&self, _desired: &mut Value, _observed: &Value) -> Result<(), Invalid> {
        no_rule()
    }

    /// Copies the member's replica counts into `desired`. It may be called for any kind.
    fn retain_replicas(&self, desired: &mut Value, observed: &Value);

    fn reflect_status(&self, _object: &Value) -> Result<Option<Value>, Invalid> {
        no_rule()
    }

    fn health(&self, _object: &Value) -> Result<bool, Invalid> {
        no_rule()
    }

    fn aggregate_status(&self, _template: &Value, _items: &[AggregatedStatusItem]) -> Result<Value, Invalid> {
        no_rule()
    }
}

pub(crate) fn no_rule<T>() -> Result<T, Invalid> {
    Err(Invalid("the kind has no such rule".to_owned()))
}
