//! Asks for a ServiceAccount's token.

use flotilla_api::{Gvk, ObjectKey};
use http::{HeaderMap, HeaderValue, Method, header};
use k8s_openapi::api::authentication::v1::{TokenRequest, TokenRequestStatus};
use serde_json::json;

use crate::{Client, Error, connection::Call};

const ACCOUNT: Gvk = Gvk::fixed("v1", "ServiceAccount");

impl Client {
    /// A token for the ServiceAccount `account` that lasts `seconds`, or as long as the server allows.
    pub async fn request_token(&self, account: &ObjectKey, seconds: i64) -> Result<TokenRequestStatus, Error> {
        let resource = self.resource(&ACCOUNT).await?;
        let call = Call {
            method: Method::POST,
            path: resource.object_path(account)? + "/token",
            headers: HeaderMap::from_iter([(header::CONTENT_TYPE, HeaderValue::from_static("application/json"))]),
            body: json!({"spec": {"expirationSeconds": seconds}}).to_string().into(),
            lane: self.lane(&resource),
        };
        let reply = self.send(&call, account).await?;
        let granted: TokenRequest = serde_json::from_slice(reply.body()).map_err(|error| Error::bad_reply(&error))?;
        granted.status.ok_or_else(|| Error::BadReply("it holds no token".into()))
    }
}
