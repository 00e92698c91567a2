//! Why an overrider cannot be applied.

use crate::{patch::PathError, yaml::YamlError};

/// Where in a rule something went wrong, and what.
#[derive(Clone, Debug, PartialEq, Eq, thiserror::Error)]
#[error("{overrider}, path {path:?}: {cause}")]
pub(super) struct Fault {
    pub(super) overrider: String,
    pub(super) path: String,
    pub(super) cause: Cause,
}

#[derive(Clone, Debug, PartialEq, Eq, thiserror::Error)]
pub(super) enum Cause {
    #[error(transparent)]
    Path(#[from] PathError),
    #[error("subPath {0:?}: {1}")]
    SubPath(String, PathError),
    #[error(transparent)]
    Yaml(#[from] YamlError),
    #[error("the text is not valid JSON (line {0})")]
    Json(usize),
    #[error("the value there is not a valid image reference")]
    NotAnImage,
    #[error("the value there must be {0}")]
    Expected(&'static str),
    #[error("only a ClusterOverridePolicy may change an object's API group, kind or namespace")]
    OutOfBounds,
}

impl Cause {
    pub(super) fn at(self, path: impl Into<String>) -> Fault {
        Fault { overrider: String::new(), path: path.into(), cause: self }
    }
}
