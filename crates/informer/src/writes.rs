//! Writes to a server. Each reply enters the caches at once, so a lagging watch causes no repeat and no conflict.

use std::{sync::Arc, time::Duration};

use bytes::Bytes;
use flotilla_api::{Gvk, ObjectKey};
use http::{HeaderMap, HeaderValue, Method, Response, header};
use k8s_openapi::api::authentication::v1::{TokenRequest, TokenRequestStatus};
use percent_encoding::{NON_ALPHANUMERIC, utf8_percent_encode};
use serde_json::{Value, json};

use crate::{
    Client, Error, Object, Reply,
    client::read_object,
    connection::{Call, Lane},
    error::without_values,
    merge_patch, pull,
    reconcile::{self, Urgency},
    verb::Verb,
};

/// The hub's admission policies tell our writes from a user's by this name.
pub(crate) const FIELD_MANAGER: &str = "flotilla";
/// Room for most objects, so that encoding one seldom has to grow its buffer.
const USUAL_SIZE: usize = 4096;
const REVIEW_DEADLINE: Duration = Duration::from_secs(10);
pub(crate) const JSON: &str = "application/json";
const MERGE_PATCH: &str = "application/merge-patch+json";

impl Client {
    /// Creates `object`, which names its own kind, namespace and name.
    pub async fn create(&self, object: &Value) -> Result<Arc<Object>, Error> {
        Ok(self.create_in_full(object).await?.object)
    }

    /// Replaces an object. Start from [`Object::to_value`]: its `resourceVersion` guards the write, and is required.
    ///
    /// A cached copy may lack fields that a CRD has just gained, so use [`Client::patch_to`] for a user's object.
    pub async fn replace(&self, object: &Value) -> Result<Arc<Object>, Error> {
        Ok(self.replace_in_full(object, false).await?.object)
    }

    /// Like [`Client::create`], with the whole answer.
    pub async fn create_in_full(&self, object: &Value) -> Result<Reply, Error> {
        let (gvk, key) = identify(object)?;
        self.exchange(Verb::Create, &gvk, &key, encode(object)?).await?
    }

    /// What the server would store for a create of `object`, after its defaults and admission. It stores nothing.
    pub async fn try_create(&self, object: &Value) -> Result<Arc<Object>, Error> {
        let (gvk, key) = identify(object)?;
        let resource = self.resource(&gvk).await?;
        let path = format!("{}?fieldManager={FIELD_MANAGER}&dryRun=All", resource.home_of(&key)?);
        let (headers, body, lane) = (content_type(JSON), encode(object)?, self.lane(&resource));
        let reply = self.send(&Call { method: Method::POST, path, headers, body, lane }, &key).await?;
        read_object(&resource, reply.body())
    }

    /// Like [`Client::replace`], with the whole answer. In a dry run the server stores nothing.
    pub async fn replace_in_full(&self, object: &Value, is_dry_run: bool) -> Result<Reply, Error> {
        let (gvk, key) = identify(object)?;
        require_version(&gvk, &key, metadata(object, "resourceVersion"))?;
        let verb = if is_dry_run { Verb::DryRunReplace } else { Verb::Replace };
        self.exchange(verb, &gvk, &key, encode(object)?).await?
    }

    /// Replaces an object's status: through `/status` where discovery lists that, and else by a patch of the object.
    ///
    /// If the kind gained or lost the subresource unnoticed, the write is repeated the other way.
    pub async fn replace_status(&self, object: &Value) -> Result<Arc<Object>, Error> {
        let (gvk, key) = identify(object)?;
        self.send_status(&gvk, &key, metadata(object, "resourceVersion"), encode(object)?).await
    }

    /// Like [`Client::replace_status`], with the rest of `current` sent as the text that it is.
    pub async fn put_status(&self, current: &Object, status: &Value) -> Result<Arc<Object>, Error> {
        let body = current.json_with_status(&status.to_string());
        self.send_status(current.gvk(), current.key(), current.resource_version(), body.into()).await
    }

    async fn send_status(&self, gvk: &Gvk, key: &ObjectKey, version: &str, body: Bytes) -> Result<Arc<Object>, Error> {
        require_version(gvk, key, version)?;
        let send = async |serves_status| match serves_status {
            true => Ok(self.exchange(Verb::ReplaceStatus, gvk, key, body.clone()).await??.object),
            false => self.patch_status(gvk, key, version, &body).await,
        };
        let assumed = self.resource(gvk).await?.serves_status;
        let result = send(assumed).await;
        let doubtful = match &result {
            Ok(stored) => !assumed && stored.resource_version() == version,
            Err(error) => assumed && error.is_not_found(),
        };
        if doubtful && self.discover(Duration::ZERO).await.resource(gvk)?.serves_status != assumed {
            return send(!assumed).await;
        }
        result
    }

    async fn patch_status(&self, gvk: &Gvk, key: &ObjectKey, version: &str, body: &[u8]) -> Result<Arc<Object>, Error> {
        let status_of = |json: &[u8]| {
            let object: Value = serde_json::from_slice(json).map_err(|error| Error::bad_reply(&error))?;
            Ok::<_, Error>(object.get("status").cloned().unwrap_or_default())
        };
        let stored = self.get(gvk, key).await?.map(|stored| status_of(stored.json().as_bytes())).transpose()?;
        let status = merge_patch::between(&stored.unwrap_or_default(), &status_of(body)?);
        self.write(Verb::Patch, gvk, key, &json!({"metadata": {"resourceVersion": version}, "status": status})).await
    }

    /// Sends only what differs between `current` and `wanted`, as a [`Client::merge_patch`].
    pub async fn patch_to(&self, current: &Object, wanted: &Value) -> Result<Arc<Object>, Error> {
        let before = current.decode().map_err(|error| Error::BadRequest(error.to_string()))?;
        self.merge_patch(current, merge_patch::between(&before, wanted)).await
    }

    /// Applies a JSON merge patch, which conflicts unless the object is still in the state of `current`.
    pub async fn merge_patch(&self, current: &Object, patch: Value) -> Result<Arc<Object>, Error> {
        let (gvk, key, patch) = (current.gvk(), current.key(), guarded(current, patch)?);
        match self.may_patch(gvk) {
            true => self.write(Verb::Patch, gvk, key, &patch).await,
            false => Ok(self.exchange(Verb::Replace, gvk, key, pull::patched(current, &patch)?).await??.object),
        }
    }

    /// Applies a JSON merge patch whatever the object's state: only for fields that nobody else writes.
    pub async fn merge_patch_unguarded(&self, gvk: &Gvk, key: &ObjectKey, patch: &Value) -> Result<Arc<Object>, Error> {
        self.write(Verb::Patch, gvk, key, patch).await
    }

    /// Removes those of `finalizers` that `object` has. An object that is gone is no error.
    pub async fn remove_finalizers(&self, object: &Object, finalizers: &[&str]) -> Result<(), Error> {
        let (removed, kept): (Vec<_>, Vec<_>) =
            object.finalizers().into_iter().partition(|held| finalizers.contains(&held.as_str()));
        if removed.is_empty() {
            return Ok(());
        }
        match self.merge_patch(object, json!({"metadata": {"finalizers": kept}})).await {
            Err(error) if !error.is_not_found() => Err(error),
            _ => Ok(()),
        }
    }

    /// Applies `object` on the server's side as `manager`, creating it if need be. It has no dry run.
    pub async fn apply(&self, object: &Value, manager: &str, force: bool) -> Result<Arc<Object>, Error> {
        if self.connection().dry_run().is_some() {
            return Err(Error::BadRequest("a server-side apply has no dry run".into()));
        }
        let (gvk, key) = identify(object)?;
        self.write(Verb::Apply { manager, force }, &gvk, &key, object).await
    }

    /// Deletes this very object and, in the background, its dependents. One that is already gone is no error.
    ///
    /// It conflicts if the object was replaced or has changed since `current`, on which the decision rests.
    pub async fn delete(&self, current: &Object) -> Result<(), Error> {
        let options = json!({
            "apiVersion": "v1", "kind": "DeleteOptions", "propagationPolicy": "Background",
            "preconditions": {"uid": current.uid(), "resourceVersion": current.resource_version()},
        });
        match self.exchange(Verb::Delete, current.gvk(), current.key(), encode(&options)?).await {
            Err(error) if !error.says_absent(current.name()) => Err(error),
            _ => Ok(()),
        }
    }

    /// A token for the ServiceAccount `account` that lasts `seconds`, or as long as the server allows.
    pub async fn request_token(&self, account: &ObjectKey, seconds: i64) -> Result<TokenRequestStatus, Error> {
        let resource = self.resource(&Gvk::fixed("v1", "ServiceAccount")).await?;
        let path = resource.object_path(account)? + "/token";
        let body = encode(&json!({"spec": {"expirationSeconds": seconds}}))?;
        let call = Call { method: Method::POST, path, headers: content_type(JSON), body, lane: self.lane(&resource) };
        let reply = self.send(&call, account).await?;
        let granted: TokenRequest = serde_json::from_slice(reply.body()).map_err(|error| Error::bad_reply(&error))?;
        granted.status.ok_or_else(|| Error::BadReply("it holds no token".into()))
    }

    /// Replaces the conditions of a CertificateSigningRequest, through `/approval`. Its `resourceVersion` guards that.
    pub async fn approve(&self, request: &Value) -> Result<Arc<Object>, Error> {
        let (gvk, key) = identify(request)?;
        require_version(&gvk, &key, metadata(request, "resourceVersion"))?;
        self.write(Verb::Approve, &gvk, &key, request).await
    }

    /// Whether the server allows what the spec of a SubjectAccessReview asks. Nothing is stored, so no fence applies.
    pub async fn allows(&self, review: &Value) -> Result<bool, Error> {
        let path = "/apis/authorization.k8s.io/v1/subjectaccessreviews".to_owned();
        let (body, lane) = (encode(&json!({"spec": review}))?, Lane::Vital(REVIEW_DEADLINE));
        let call = Call { method: Method::POST, path, headers: content_type(JSON), body, lane };
        let reply = self.connection().send(&call).await?;
        let answer: Value = serde_json::from_slice(reply.body()).map_err(|error| Error::bad_reply(&error))?;
        Ok(answer["status"]["allowed"] == true)
    }

    async fn write(&self, verb: Verb<'_>, gvk: &Gvk, key: &ObjectKey, body: &Value) -> Result<Arc<Object>, Error> {
        Ok(self.exchange(verb, gvk, key, encode(body)?).await??.object)
    }

    /// The outer result is the request's. The inner one is the reply's, which after a deletion may be no object.
    async fn exchange(
        &self,
        verb: Verb<'_>,
        gvk: &Gvk,
        key: &ObjectKey,
        body: Bytes,
    ) -> Result<Result<Reply, Error>, Error> {
        let resource = self.resource(gvk).await?;
        if let Some(dry_run) = self.connection().dry_run() {
            let object = if verb == Verb::DryRunReplace {
                read_object(&resource, &body)?
            } else {
                let body = serde_json::from_slice(&body).map_err(|error| Error::BadRequest(without_values(&error)))?;
                let stores = self.stores_of(gvk);
                let real = match stores.iter().find_map(|(_, store)| store.get(key).found()) {
                    Some(cached) => Some(cached),
                    None if gvk.kind() == "Event" => None,
                    None => self.get(gvk, key).await?,
                };
                dry_run.write(self.place(gvk), (verb, &resource, key), &body, real, stores)?
            };
            return Ok(Ok(Reply::new(object, Response::default())));
        }
        if self.member_name().is_none() && self.outage().affects_this_reconcile() {
            return Err(Error::Unreachable("the hub is being listed again after an outage".into()));
        }
        let verb = if verb == Verb::Create && self.creates_by_name(gvk) { Verb::Replace } else { verb };
        let path = if verb == Verb::Create { resource.home_of(key)? } else { resource.object_path(key)? };
        let (method, format, path) = match verb {
            Verb::Create => (Method::POST, JSON, format!("{path}?fieldManager={FIELD_MANAGER}")),
            Verb::Replace => (Method::PUT, JSON, format!("{path}?fieldManager={FIELD_MANAGER}")),
            Verb::DryRunReplace => (Method::PUT, JSON, format!("{path}?fieldManager={FIELD_MANAGER}&dryRun=All")),
            Verb::ReplaceStatus => (Method::PUT, JSON, format!("{path}/status?fieldManager={FIELD_MANAGER}")),
            Verb::Approve => (Method::PUT, JSON, format!("{path}/approval?fieldManager={FIELD_MANAGER}")),
            Verb::Patch => (Method::PATCH, MERGE_PATCH, format!("{path}?fieldManager={FIELD_MANAGER}")),
            Verb::Apply { manager, force } => {
                let manager = utf8_percent_encode(manager, NON_ALPHANUMERIC);
                (Method::PATCH, "application/apply-patch+yaml", format!("{path}?fieldManager={manager}&force={force}"))
            }
            Verb::Delete => (Method::DELETE, JSON, path),
        };
        let call = Call { method, path, headers: content_type(format), body, lane: self.lane(&resource) };
        let stores: Vec<_> =
            self.stores_of(gvk).into_iter().map(|(options, store)| (store.epoch(), options, store)).collect();
        let in_bulk = stores.iter().filter(|_| reconcile::has_urgency(Urgency::Bulk));
        let _bulk_writes = Vec::from_iter(in_bulk.map(|(.., store)| store.bulk_write(key)));
        let response = self.send(&call, key).await?;
        let reply = read_object(&resource, response.body()).map(|object| Reply::new(object, response));
        if let Ok(Reply { object, .. }) = &reply
            && verb != Verb::DryRunReplace
        {
            // Without a finalizer to hold it, a deleted object is gone, and only the watch may say so.
            let remains = !(verb == Verb::Delete || object.is_deleting()) || !object.finalizers().is_empty();
            for (epoch, _, store) in stores.iter().filter(|(_, options, _)| remains && options.surely_holds(object)) {
                store.written(object.clone(), *epoch);
            }
        }
        Ok(reply)
    }
}

pub(crate) fn content_type(format: &'static str) -> HeaderMap {
    HeaderMap::from_iter([(header::CONTENT_TYPE, HeaderValue::from_static(format))])
}

fn encode(body: &Value) -> Result<Bytes, Error> {
    let mut bytes = Vec::with_capacity(USUAL_SIZE);
    serde_json::to_writer(&mut bytes, body).map_err(|error| Error::BadRequest(error.to_string()))?;
    Ok(bytes.into())
}

fn identify(object: &Value) -> Result<(Gvk, ObjectKey), Error> {
    let gvk = Gvk::of(object).ok_or_else(|| Error::BadRequest("the object has no apiVersion or kind".into()))?;
    Ok((gvk, ObjectKey::new(metadata(object, "namespace"), metadata(object, "name"))))
}

fn metadata<'a>(object: &'a Value, field: &str) -> &'a str {
    object.get("metadata").and_then(|metadata| metadata.get(field)?.as_str()).unwrap_or_default()
}

fn require_version(gvk: &Gvk, key: &ObjectKey, resource_version: &str) -> Result<(), Error> {
    match resource_version {
        "" => Err(Error::BadRequest(format!("replacing {} {key} needs its resourceVersion", gvk.kind()))),
        _ => Ok(()),
    }
}

fn guarded(current: &Object, mut patch: Value) -> Result<Value, Error> {
    let metadata = patch.as_object_mut().and_then(|patch| patch.entry("metadata").or_insert(json!({})).as_object_mut());
    let metadata = metadata.ok_or_else(|| Error::BadRequest(format!("the patch of {current} is no JSON object")))?;
    metadata.insert("resourceVersion".into(), current.resource_version().into());
    Ok(patch)
}
