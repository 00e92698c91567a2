//! Taints and tolerations, for clusters as for nodes.

use std::fmt;

use crate::{Time, wire::wire_structs};

wire_structs! {
    /// Repels whatever does not tolerate it.
    pub struct Taint {
        /// What tolerations match on.
        required key: String,
        /// Narrows the key.
        optional value: String,
        /// NoSchedule keeps new workloads away. NoExecute also evicts those already there.
        required effect: String,
        /// When the taint was added.
        optional time_added: Option<Time>,
    }

    /// Accepts the taints that it matches.
    pub struct Toleration {
        /// The taint's key. Empty, with operator Exists, matches every key.
        optional key: String,
        /// Equal, the default, compares values. Exists accepts any value.
        optional operator: String,
        /// The taint's value.
        optional value: String,
        /// The taint's effect. Empty matches every effect.
        optional effect: String,
        /// How long a NoExecute taint is accepted. Unset means for ever.
        optional toleration_seconds: Option<i64>,
    }
}

/// As kubectl writes it: `key=value:effect` or `key:effect`.
impl fmt::Display for Taint {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        let equals = if self.value.is_empty() { "" } else { "=" };
        write!(f, "{}{equals}{}:{}", self.key, self.value, self.effect)
    }
}

impl Taint {
    /// The effect that keeps new workloads away.
    pub const NO_SCHEDULE: &str = "NoSchedule";
    /// The effect that also evicts.
    pub const NO_EXECUTE: &str = "NoExecute";

    /// Whether this taint keeps a new workload with these tolerations away.
    pub fn repels(&self, tolerations: &[Toleration]) -> bool {
        matches!(self.effect.as_str(), Self::NO_SCHEDULE | Self::NO_EXECUTE)
            && !tolerations.iter().any(|toleration| toleration.tolerates(self))
    }
}

impl Toleration {
    /// Whether this toleration matches `taint`, for however long.
    pub fn tolerates(&self, taint: &Taint) -> bool {
        let value_matches = match self.operator.as_str() {
            "" | "Equal" => self.value == taint.value,
            "Exists" => true,
            _ => false,
        };
        value_matches
            && (self.key.is_empty() || self.key == taint.key)
            && (self.effect.is_empty() || self.effect == taint.effect)
    }
}
