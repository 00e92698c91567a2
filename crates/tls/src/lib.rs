//! Accepts the certificates that kubectl and other Go programs accept, where rustls alone is stricter.

mod identity;
mod roots;

pub use identity::{IdentityError, identity};
pub use roots::Roots;
