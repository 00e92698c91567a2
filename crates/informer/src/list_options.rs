//! Which objects of a kind a list or watch covers.

use flotilla_api::LabelSelector;
use http::HeaderValue;

use crate::{Error, Object};

/// A part of a kind. The default is all of it.
#[derive(Clone, Debug, Default, PartialEq, Eq, Hash)]
pub struct ListOptions {
    namespace: Option<String>,
    name: Option<String>,
    label: Option<(&'static str, Option<String>)>,
    fields: Option<&'static str>,
    /// A valid label selector as text, or why it is not valid.
    selector: Option<Result<String, String>>,
    involved_uid: Option<String>,
    metadata_only: bool,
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

    /// Only objects called `name`.
    pub fn named(self, name: &str) -> Self {
        Self { name: Some(name.to_owned()), ..self }
    }

    /// Only objects whose label `key` is `value`. One that loses the label looks deleted.
    pub fn labelled(self, key: &'static str, value: &str) -> Self {
        Self { label: Some((key, Some(value.to_owned()))), ..self }
    }

    /// Only objects that have the label `key`.
    pub fn having_label(self, key: &'static str) -> Self {
        Self { label: Some((key, None)), ..self }
    }

    /// Has [`crate::Client::watch_with`] ask for nothing but the objects' metadata. A server may send more.
    pub fn metadata_only(self) -> Self {
        Self { metadata_only: true, ..self }
    }

    /// Only objects that a field selector accepts. Writes reach such a cache through its watch alone.
    pub fn with_fields(self, selector: &'static str) -> Self {
        Self { fields: Some(selector), ..self }
    }

    /// Only objects that `selector` selects. Writes reach such a cache through its watch alone.
    pub fn selected_by(self, selector: &LabelSelector) -> Self {
        let text = selector.validate().map(|()| selector.to_string()).map_err(|invalid| invalid.to_string());
        Self { selector: Some(text), ..self }
    }

    /// Only Events about the object with this UID.
    pub fn involving(self, uid: &str) -> Self {
        Self { involved_uid: Some(uid.to_owned()), ..self }
    }

    pub(crate) fn namespace(&self) -> Option<&str> {
        self.namespace.as_deref()
    }

    pub(crate) fn name(&self) -> Option<&str> {
        self.name.as_deref()
    }

    pub(crate) fn is_metadata_only(&self) -> bool {
        self.metadata_only
    }

    /// The `Accept` header of a watch or, if not `is_watch`, of the list before it.
    pub(crate) fn accept(&self, is_watch: bool) -> Option<HeaderValue> {
        let media_types = match is_watch {
            true => "application/json;as=PartialObjectMetadata;g=meta.k8s.io;v=v1,application/json",
            false => "application/json;as=PartialObjectMetadataList;g=meta.k8s.io;v=v1,application/json",
        };
        self.metadata_only.then(|| HeaderValue::from_static(media_types))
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
        let selector = self.selector.clone().transpose().map_err(Error::BadRequest)?;
        let involved = self.involved_uid.as_ref().map(|uid| match is_label_value(uid) {
            true => Ok(format!("involvedObject.uid={uid}")),
            false => Err(Error::BadRequest(format!("{uid:?} is no UID"))),
        });
        let named = self.name().map(|name| match is_label_value(name) {
            true => Ok(format!("metadata.name={name}")),
            false => Err(Error::BadRequest(format!("{name:?} is no name to select by"))),
        });
        let both = |parts: [Option<String>; 2]| parts.into_iter().flatten().reduce(|a, b| format!("{a},{b}"));
        let fields = both([self.fields.map(str::to_owned), involved.transpose()?]);
        Ok((both([label.transpose()?, selector]), both([fields, named.transpose()?])))
    }

    /// Whether `object` is certain to match these options.
    pub(crate) fn surely_holds(&self, object: &Object) -> bool {
        let labelled = |(key, wanted): &(&str, Option<String>)| {
            object.label(key).is_some_and(|found| wanted.as_ref().is_none_or(|wanted| *wanted == found))
        };
        self.fields.is_none()
            && self.selector.is_none()
            && self.involved_uid.is_none()
            && self.namespace().is_none_or(|namespace| namespace == object.namespace())
            && self.name().is_none_or(|name| name == object.name())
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
        assert!(ListOptions::all().involving("a,type=Normal").selectors().is_err());
        let selector = LabelSelector { match_labels: [("id".into(), "a,b".into())].into(), ..Default::default() };
        assert!(ListOptions::all().selected_by(&selector).selectors().is_err());
    }
}
