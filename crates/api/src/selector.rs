//! Label selectors.

mod text;

use std::cmp::Ordering;

use crate::{StringMap, syntax, wire::wire_structs};

wire_structs! {
    /// Selects objects by their labels. Every part must hold; with no parts it selects everything.
    #[schemars(extend("x-kubernetes-map-type" = "atomic"))]
    pub struct LabelSelector {
        /// Labels that must have exactly these values.
        optional match_labels: StringMap,
        /// Further tests on labels.
        optional match_expressions: Vec<Requirement>,
    }

    /// A test on one label or field.
    pub struct Requirement {
        /// The label or field to test.
        required key: String,
        /// In, NotIn, Exists or DoesNotExist. Node selectors also know Gt and Lt.
        required operator: String,
        /// What to compare with. Empty for Exists and DoesNotExist.
        optional values: Vec<String>,
    }
}

/// Why a selector selects nothing.
#[derive(Clone, Debug, PartialEq, Eq, thiserror::Error)]
#[allow(missing_docs, reason = "each variant's message says what it means")]
pub enum InvalidSelector {
    #[error("{0:?} is not a valid label key")]
    Key(String),
    #[error("{0:?} is not a valid label value")]
    Value(String),
    #[error("operator {0:?} is not one of In, NotIn, Exists and DoesNotExist")]
    Operator(String),
    #[error("operator {0} needs at least one value")]
    MissingValues(String),
    #[error("operator {0} takes no values")]
    UnusedValues(String),
    #[error("{0:?} is not of the form key, !key, key=value, key!=value, key in (a,b) or key notin (a,b)")]
    Syntax(String),
}

impl LabelSelector {
    /// Whether an object is selected, given a way to look up its labels. An invalid selector selects nothing.
    pub fn matches<S: AsRef<str>>(&self, label: impl Fn(&str) -> Option<S>) -> bool {
        self.match_labels.iter().all(|(key, wanted)| label(key).is_some_and(|value| value.as_ref() == wanted))
            && self.match_expressions.iter().all(|test| test.holds(label(&test.key).as_slice()))
            && self.validate().is_ok()
    }

    /// Whether an object with these labels is selected.
    pub fn matches_map(&self, labels: &StringMap) -> bool {
        self.matches(|key| labels.get(key))
    }

    /// Checks what Kubernetes checks before it uses a selector.
    pub fn validate(&self) -> Result<(), InvalidSelector> {
        for (key, value) in &self.match_labels {
            validate_label(key, std::slice::from_ref(value))?;
        }
        self.match_expressions.iter().try_for_each(Requirement::validate)
    }
}

impl Requirement {
    /// Whether the test holds for a key that has the values `present`: none, one or, for zones, several.
    pub(crate) fn holds<S: AsRef<str>>(&self, present: &[S]) -> bool {
        let is_listed = |value: &S| self.values.iter().any(|listed| listed == value.as_ref());
        match self.operator.as_str() {
            "In" => present.iter().any(is_listed),
            "NotIn" => !present.iter().any(is_listed),
            "Exists" => !present.is_empty(),
            "DoesNotExist" => present.is_empty(),
            _ => false,
        }
    }

    /// Like [`Self::holds`], with the two operators that only node selectors have.
    pub(crate) fn holds_on_node(&self, value: Option<&str>) -> bool {
        let compared = || match self.values.as_slice() {
            [bound] => Some(value?.parse::<i64>().ok()?.cmp(&bound.parse().ok()?)),
            _ => None,
        };
        match self.operator.as_str() {
            "Gt" => compared().is_some_and(Ordering::is_gt),
            "Lt" => compared().is_some_and(Ordering::is_lt),
            _ => self.holds(value.as_slice()),
        }
    }

    pub(crate) fn validate(&self) -> Result<(), InvalidSelector> {
        match (self.operator.as_str(), self.values.is_empty()) {
            ("In" | "NotIn", false) | ("Exists" | "DoesNotExist", true) => validate_label(&self.key, &self.values),
            ("In" | "NotIn", true) => Err(InvalidSelector::MissingValues(self.operator.clone())),
            ("Exists" | "DoesNotExist", false) => Err(InvalidSelector::UnusedValues(self.operator.clone())),
            _ => Err(InvalidSelector::Operator(self.operator.clone())),
        }
    }
}

fn validate_label(key: &str, values: &[String]) -> Result<(), InvalidSelector> {
    if !syntax::is_label_key(key) {
        return Err(InvalidSelector::Key(key.into()));
    }
    match values.iter().find(|value| !syntax::is_label_value(value)) {
        Some(value) => Err(InvalidSelector::Value(value.clone())),
        None => Ok(()),
    }
}
