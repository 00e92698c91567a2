//! Annotations in a work's `metadata` attribute by which flotilla's source speaks to flotilla's agent.
//!
//! OCM's agent echoes them and does not act on them.

/// The `<namespace>/<name>` of the hub's Work. It asks for a Push member's rules: the manifests bear the control
/// plane's labels already, and someone else's object is taken over only where a manifest says `overwrite`.
pub const WORK: &str = "flotilla.io/work";
/// On a deletion: `true` leaves the objects on the member and `false` does not, whatever the last bundle said.
pub const PRESERVE: &str = "flotilla.io/preserve";
/// On a deletion that preserves: `true` also leaves the objects their labels and annotations, by which the next Work knows them.
pub const HAND_OVER: &str = "flotilla.io/hand-over";
