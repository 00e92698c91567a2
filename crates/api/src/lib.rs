//! Wire types, well-known keys, derived names, quantities and CRDs. No client.

pub mod admission;
pub mod binding;
pub mod cluster;
pub mod conditions;
pub mod config;
pub mod crds;
pub mod documents;
mod gvk;
pub mod identity;
pub mod job;
pub mod json_path;
pub mod keys;
mod meta;
pub mod names;
pub mod nesting;
mod object_key;
pub mod pod;
pub mod policy;
mod quantity;
pub mod rebalancer;
pub mod revision;
mod selector;
mod syntax;
mod taint;
mod time;
pub mod webster;
mod wire;
pub mod work;

pub use conditions::{Condition, ConditionStatus};
pub use gvk::{Gvk, Kind, WithStatus};
pub use meta::{ObjectMeta, OwnerReference, StringMap};
pub use object_key::ObjectKey;
pub use quantity::{InvalidQuantity, Quantity, QuantityFormat, ResourceList};
pub use selector::{InvalidSelector, LabelSelector, Requirement};
pub use taint::{Taint, Toleration};
pub use time::Time;
