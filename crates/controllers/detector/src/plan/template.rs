//! What matching needs to know of a template.

use std::fmt;

use flotilla_api::{Gvk, ObjectKey, ObjectMeta};
use flotilla_informer::{DecodeError, Object};

use super::claim::Claim;

/// One object, through whichever version of its API it is read.
#[derive(Clone, Debug, PartialEq, Eq, Hash)]
pub(crate) struct TemplateId {
    pub(crate) group: Box<str>,
    pub(crate) kind: Box<str>,
    pub(crate) key: ObjectKey,
}

impl TemplateId {
    pub(crate) fn new(gvk: &Gvk, key: ObjectKey) -> Self {
        Self { group: gvk.group().into(), kind: gvk.kind().into(), key }
    }

    pub(crate) fn of(object: &Object) -> Self {
        Self::new(object.gvk(), object.key().clone())
    }

    /// Whether `gvk` is a version of this template's kind.
    pub(crate) fn is_a(&self, gvk: &Gvk) -> bool {
        *self.kind == *gvk.kind() && *self.group == *gvk.group()
    }
}

impl fmt::Display for TemplateId {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        let dot = if self.group.is_empty() { "" } else { "." };
        write!(f, "{}{dot}{} {}", self.kind, self.group, self.key)
    }
}

/// A template's identity and metadata, which are the same in all versions of its API.
#[derive(Clone, Debug)]
pub struct Template {
    pub(crate) id: TemplateId,
    /// The version in which it was read.
    pub(crate) gvk: Gvk,
    pub(crate) metadata: ObjectMeta,
    pub(crate) claim: Option<Claim>,
}

impl Template {
    /// Reads the metadata of `object`.
    pub fn read(object: &Object) -> Result<Self, DecodeError> {
        Ok(Self::new(object.gvk(), object.metadata()?))
    }

    pub(crate) fn new(gvk: &Gvk, metadata: ObjectMeta) -> Self {
        let (id, claim) = (TemplateId::new(gvk, metadata.key()), Claim::in_metadata(&metadata));
        Self { id, gvk: gvk.clone(), metadata, claim }
    }
}
