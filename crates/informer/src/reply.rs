//! Reads and writes whose answer is needed in full: with the `managedFields` that no [`Object`] holds, and warnings.

use std::sync::Arc;

use bytes::Bytes;
use flotilla_api::{Gvk, ObjectKey};
use http::{Response, header};
use serde::Deserialize;
use serde_json::Value;

use crate::{Client, Error, Object, client::read_object, connection::Call};

/// A server's answer about one object.
pub struct Reply {
    /// The object.
    pub object: Arc<Object>,
    /// The `Warning` headers, such as those that name unknown fields.
    pub warnings: Vec<String>,
    body: Bytes,
}

impl Reply {
    pub(crate) fn new(object: Arc<Object>, response: Response<Bytes>) -> Self {
        let warnings = response.headers().get_all(header::WARNING).iter();
        let warnings = warnings.map(|text| String::from_utf8_lossy(text.as_bytes()).into_owned()).collect();
        Self { object, warnings, body: response.into_body() }
    }

    /// The object's `metadata.managedFields`. A write in a dry run has none.
    pub fn managed_fields(&self) -> Vec<Value> {
        #[derive(Deserialize)]
        struct Stored {
            metadata: Metadata,
        }
        #[derive(Deserialize)]
        #[serde(rename_all = "camelCase")]
        struct Metadata {
            managed_fields: Vec<Value>,
        }
        serde_json::from_slice(&self.body).map(|stored: Stored| stored.metadata.managed_fields).unwrap_or_default()
    }
}

impl Client {
    /// Like [`Client::get`]. In a dry run the `managedFields` are those of the real object.
    pub async fn get_in_full(&self, gvk: &Gvk, key: &ObjectKey) -> Result<Option<Reply>, Error> {
        let resource = self.resource(gvk).await?;
        let body = match self.send(&Call::get(resource.object_path(key)?, self.lane(&resource)), key).await {
            Ok(response) => Some(response.into_body()),
            Err(error) if error.says_absent(key.name()) => None,
            Err(error) => return Err(error),
        };
        let object = match self.connection().dry_run().and_then(|dry_run| dry_run.get(&self.place(gvk), key)) {
            Some(pretended) => pretended,
            None => body.as_ref().map(|body| read_object(&resource, body)).transpose()?,
        };
        Ok(object.map(|object| Reply { object, warnings: Vec::new(), body: body.unwrap_or_default() }))
    }
}
