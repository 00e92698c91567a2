//! The questions that an interpreter answers.

use std::fmt;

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

impl Operation {
    /// Every operation, in the order in which an object meets them.
    pub(crate) const ALL: [Self; 8] = [
        Self::InterpretReplica,
        Self::InterpretComponent,
        Self::InterpretDependency,
        Self::ReviseReplica,
        Self::Retain,
        Self::InterpretStatus,
        Self::InterpretHealth,
        Self::AggregateStatus,
    ];
}

/// The name on the wire, which is that of the variant.
impl fmt::Display for Operation {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(f, "{self:?}")
    }
}
