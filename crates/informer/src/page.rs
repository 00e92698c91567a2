//! Reads a list page by page. Items stay text, so a bad one cannot fail its page.

use percent_encoding::utf8_percent_encode;
use serde::Deserialize;
use serde_json::value::RawValue;

use crate::{Error, ListOptions, Resource, discovery::ESCAPED};

/// Objects per page of a list. A page is held whole, `managedFields` included, so this bounds a relist's memory.
pub(crate) const PAGE_SIZE: usize = 200;

#[derive(Deserialize)]
pub(crate) struct Page<'a> {
    #[serde(borrow)]
    items: Option<Vec<&'a RawValue>>,
    metadata: Metadata,
}

#[derive(Default, Deserialize)]
#[serde(default, rename_all = "camelCase")]
struct Metadata {
    #[serde(rename = "continue")]
    next: Option<String>,
    resource_version: Option<String>,
}

impl<'a> Page<'a> {
    pub(crate) fn read(body: &'a [u8]) -> Result<Self, Error> {
        let text = str::from_utf8(body).map_err(|error| Error::BadReply(error.to_string()))?;
        serde_json::from_str(text).map_err(|error| Error::bad_reply(&error))
    }

    pub(crate) fn items(&self) -> impl Iterator<Item = &'a str> {
        self.items.iter().flatten().map(|item| item.get())
    }

    /// What to add to the query for the next page, unless this is the last.
    pub(crate) fn continuation(&self) -> Option<String> {
        self.metadata.next.as_deref().filter(|token| !token.is_empty()).map(|token| parameter("continue", token))
    }

    pub(crate) fn resource_version(&self) -> Option<&str> {
        self.metadata.resource_version.as_deref().filter(|version| !version.is_empty())
    }
}

/// The path and query that list or watch `scope`. `first` is a parameter that needs no escaping.
pub(crate) fn query(resource: &Resource, scope: &ListOptions, first: &str) -> Result<String, Error> {
    let collection = resource.collection_path(scope.namespace().unwrap_or_default())?;
    let labels = scope.label_selector()?.map(|labels| parameter("labelSelector", &labels)).unwrap_or_default();
    let fields = scope.field_selector().map(|fields| parameter("fieldSelector", fields)).unwrap_or_default();
    Ok(format!("{collection}?{first}{labels}{fields}"))
}

pub(crate) fn parameter(name: &str, value: &str) -> String {
    format!("&{name}={}", utf8_percent_encode(value, ESCAPED))
}
