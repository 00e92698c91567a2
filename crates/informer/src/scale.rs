//! The `scale` subresource, and reads whose answer is no stored object, such as those of the metrics APIs.

use bytes::Bytes;
use flotilla_api::{Gvk, ObjectKey};
use http::Method;
use k8s_openapi::api::autoscaling::v1::Scale;
use percent_encoding::{NON_ALPHANUMERIC, utf8_percent_encode};
use serde::de::DeserializeOwned;

use crate::{
    Client, Error,
    connection::{Call, Lane},
    discovery::segment,
    writes::{FIELD_MANAGER, JSON, content_type},
};

impl Client {
    /// Reads an object's `scale`. `None` means that the server said that the object does not exist.
    pub async fn get_scale(&self, gvk: &Gvk, key: &ObjectKey) -> Result<Option<Scale>, Error> {
        let resource = self.resource(gvk).await?;
        match self.send(&Call::get(resource.object_path(key)? + "/scale", self.lane(&resource)), key).await {
            Ok(reply) => decode(reply.body()).map(Some),
            Err(error) if error.says_absent(key.name()) => Ok(None),
            Err(error) if error.is_not_found() => {
                Err(Error::BadRequest(format!("{} has no scale subresource", gvk.kind())))
            }
            Err(error) => Err(error),
        }
    }

    /// Writes a `scale` from [`Client::get_scale`]. It conflicts if the object has changed since, and has no dry run.
    pub async fn put_scale(&self, gvk: &Gvk, key: &ObjectKey, scale: &Scale) -> Result<(), Error> {
        if self.is_dry_run() {
            return Err(Error::BadRequest("scaling has no dry run".into()));
        }
        let resource = self.resource(gvk).await?;
        let path = format!("{}/scale?fieldManager={FIELD_MANAGER}", resource.object_path(key)?);
        let body = serde_json::to_vec(scale).map_err(|error| Error::BadRequest(error.to_string()))?.into();
        let call = Call { method: Method::PUT, path, headers: content_type(JSON), body, lane: self.lane(&resource) };
        self.send(&call, key).await.map(drop)
    }

    /// Reads `path` below `root`, such as `/api/v1`, without discovery. Each part of `path` stays one segment, and
    /// parameters with an empty value are left out. Requests under one root share a rate limit.
    pub async fn read<T: DeserializeOwned>(
        &self,
        root: &'static str,
        path: &[&str],
        query: &[(&'static str, &str)],
    ) -> Result<T, Error> {
        let path = path.iter().map(|part| segment(part)).collect::<Result<Vec<_>, _>>()?.join("/");
        let query = query.iter().filter(|(_, value)| !value.is_empty());
        let query = query.map(|(name, value)| format!("{name}={}", utf8_percent_encode(value, NON_ALPHANUMERIC)));
        let call = Call::get(format!("{root}/{path}?{}", Vec::from_iter(query).join("&")), Lane::Limited(root));
        decode(self.connection().send(&call).await?.body())
    }
}

fn decode<T: DeserializeOwned>(body: &Bytes) -> Result<T, Error> {
    serde_json::from_slice(body).map_err(|error| Error::bad_reply(&error))
}
