//! YAML held in a string, read and printed as Kubernetes' Go tools do: YAML 1.1 scalars, sorted keys, no comments.
//!
//! The printed text ends up in members' ConfigMaps, so it must equal Karmada's byte for byte: otherwise a change of
//! manager would be a change of configuration.

mod key_order;
mod plain;
mod print;
mod read;
#[cfg(test)]
mod tests;

pub(crate) use print::print;
pub(crate) use read::{YamlError, read};
