//! Reads a list page by page. Items stay text, so a bad one cannot fail its page.

use kube::core::ListMeta;
use serde::{Deserialize, Serialize};
use serde_json::value::RawValue;

use crate::Error;

/// Objects per page of a list. A page is held whole, `managedFields` included, so this bounds a relist's memory.
pub(crate) const PAGE_SIZE: u32 = 200;

#[derive(Deserialize, Serialize)]
pub(crate) struct Page<'a> {
    #[serde(borrow)]
    items: Option<Vec<&'a RawValue>>,
    metadata: ListMeta,
}

impl<'a> Page<'a> {
    pub(crate) fn read(body: &'a [u8]) -> Result<Self, Error> {
        let text = str::from_utf8(body).map_err(|error| Error::BadReply(error.to_string()))?;
        serde_json::from_str(text).map_err(|error| Error::bad_reply(&error))
    }

    pub(crate) fn items(&self) -> impl Iterator<Item = &'a str> {
        self.items.iter().flatten().map(|item| item.get())
    }

    /// The token that asks for the next page, unless this is the last.
    pub(crate) fn continue_token(&self) -> Option<&str> {
        self.metadata.continue_.as_deref().filter(|token| !token.is_empty())
    }

    /// Makes this page pass for the last, and returns the token that it had.
    pub(crate) fn take_continue_token(&mut self) -> Option<String> {
        self.metadata.continue_.take().filter(|token| !token.is_empty())
    }

    pub(crate) fn resource_version(&self) -> Option<&str> {
        self.metadata.resource_version.as_deref().filter(|version| !version.is_empty())
    }
}
