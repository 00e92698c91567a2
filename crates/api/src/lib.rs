//! Wire types, well-known keys, derived names, quantities and CRDs. No client.

mod gvk;
mod object_key;

pub use gvk::Gvk;
pub use object_key::ObjectKey;
