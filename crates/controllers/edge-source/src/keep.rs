//! What a deletion leaves on the member.

use flotilla_apply::Target;

/// Which objects stay on the member when their work goes.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(crate) enum Keep {
    Everything,
    /// Everything, still labelled as ours, for the Work that is about to be made in its place.
    ForSuccessor,
    /// Namespaces and CRDs, which would take other objects with them. They go only when their own Work is deleted.
    Containers,
    Namespaces,
    Nothing,
}

impl Keep {
    pub(crate) fn is_everything(self) -> bool {
        matches!(self, Self::Everything | Self::ForSuccessor)
    }

    pub(crate) fn covers(self, target: &Target) -> bool {
        match self {
            Self::Everything | Self::ForSuccessor => true,
            Self::Containers => target.is_container(),
            Self::Namespaces => target.is_namespace(),
            Self::Nothing => false,
        }
    }
}
