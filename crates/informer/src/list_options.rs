//! Which objects of a kind a list or watch covers.

use crate::{Error, Object};

/// A part of a kind. The default is all of it.
#[derive(Clone, Debug, Default, PartialEq, Eq, Hash)]
pub struct ListOptions {
    namespace: Option<String>,
    label: Option<(&'static str, Option<String>)>,
    fields: Option<&'static str>,
}

impl ListOptions {
    /// Every object of the kind.
    pub fn all() -> Self {
        Self::default()
    }

    /// Only objects in `namespace`.
    pub fn in_namespace(self, namespace: &str) -> Self {
        Self { namespace: Some(namespace.to_owned()), ..self }
    }

    /// Only objects whose label `key` is `value`. One that loses the label looks deleted.
    pub fn labelled(self, key: &'static str, value: &str) -> Self {
        Self { label: Some((key, Some(value.to_owned()))), ..self }
    }

    /// Only objects that have the label `key`.
    pub fn having_label(self, key: &'static str) -> Self {
        Self { label: Some((key, None)), ..self }
    }

    /// Only objects that a field selector accepts. Writes reach such a cache through its watch alone.
    pub fn with_fields(self, selector: &'static str) -> Self {
        Self { fields: Some(selector), ..self }
    }

    pub(crate) fn namespace(&self) -> Option<&str> {
        self.namespace.as_deref()
    }

    /// The label selector and the field selector.
    ///
    /// Selectors have no escapes, so a value that is no label value is refused instead of being read as syntax.
    pub(crate) fn selectors(&self) -> Result<(Option<String>, Option<String>), Error> {
        let is_label_value = |value: &str| value.chars().all(|c| c.is_ascii_alphanumeric() || "-_.".contains(c));
        let label = self.label.as_ref().map(|(key, value)| match value {
            None => Ok((*key).to_owned()),
            Some(value) if is_label_value(value) => Ok(format!("{key}={value}")),
            Some(value) => Err(Error::BadRequest(format!("{value:?} is no valid value for label {key}"))),
        });
        Ok((label.transpose()?, self.fields.map(str::to_owned)))
    }

    /// Whether `object` is certain to match these options.
    pub(crate) fn surely_holds(&self, object: &Object) -> bool {
        let labelled = |(key, wanted): &(&str, Option<String>)| {
            object.label(key).is_some_and(|found| wanted.as_ref().is_none_or(|wanted| *wanted == found))
        };
        self.fields.is_none()
            && self.namespace().is_none_or(|namespace| namespace == object.namespace())
            && self.label.as_ref().is_none_or(labelled)
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_label_value_never_becomes_selector_syntax() {
        assert_eq!(ListOptions::all().labelled("id", "a-1.b").selectors().unwrap().0.as_deref(), Some("id=a-1.b"));
        assert!(ListOptions::all().labelled("id", "a,other!=b").selectors().is_err());
    }
}
