//! Something that is wrong, with its remedy.

use serde::Serialize;

/// Something that a user should attend to.
#[derive(Clone, Debug, PartialEq, Serialize)]
pub struct Problem {
    /// What is wrong.
    pub what: String,
    /// What to do about it.
    pub remedy: String,
}

impl Problem {
    pub(crate) fn new(what: impl Into<String>, remedy: impl Into<String>) -> Self {
        Self { what: what.into(), remedy: remedy.into() }
    }
}

/// Merges the equal problems of several members into one that begins with their names.
pub(crate) fn by_cause(problems: Vec<(&str, Problem)>) -> impl Iterator<Item = Problem> {
    let mut causes: Vec<(Problem, Vec<&str>)> = Vec::new();
    for (member, problem) in problems {
        match causes.iter_mut().find(|(known, _)| *known == problem) {
            Some((_, members)) => members.push(member),
            None => causes.push((problem, vec![member])),
        }
    }
    causes
        .into_iter()
        .map(|(cause, members)| Problem { what: format!("{}: {}", members.join(", "), cause.what), ..cause })
}
