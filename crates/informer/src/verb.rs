//! The ways to write an object.

#[derive(Clone, Copy, PartialEq, Eq)]
pub(crate) enum Verb<'a> {
    Apply { manager: &'a str, force: bool },
    Approve,
    Create,
    Replace,
    DryRunReplace,
    ReplaceStatus,
    Patch,
    Delete,
}
