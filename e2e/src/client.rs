//! A blocking client that speaks plain JSON.

use std::{collections::HashMap, fmt, sync::LazyLock, time::Duration};

use anyhow::{Context, Result};
use parking_lot::Mutex;
use serde_json::{Value, json};
use tokio::runtime::Runtime;

use crate::{
    Kind, Pki,
    kinds::{CRD, EVENT},
    objects::condition,
    until,
};

const DEADLINE: Duration = Duration::from_secs(40);

static RUNTIME: LazyLock<std::io::Result<Runtime>> =
    LazyLock::new(|| tokio::runtime::Builder::new_multi_thread().worker_threads(1).enable_all().build());

fn runtime() -> Result<&'static Runtime> {
    RUNTIME.as_ref().context("cannot start the client's runtime")
}

/// An answer of 300 or above. Find it in an error with `downcast_ref`.
#[derive(Debug)]
pub struct Refusal {
    /// The HTTP status.
    pub code: u16,
    /// The server's explanation.
    pub message: String,
}

impl fmt::Display for Refusal {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(f, "HTTP {}: {}", self.code, self.message)
    }
}

impl std::error::Error for Refusal {}

/// One user's connection to one API server. The empty namespace means cluster scope, or all namespaces.
///
/// It blocks, so async code must call it through `spawn_blocking` or `block_in_place`.
pub struct Client {
    inner: kube::Client,
    /// Plurals by `apiVersion` and kind.
    plurals: Mutex<HashMap<(String, String), String>>,
}

impl Client {
    /// A client for the server at `url`, whose certificate comes from `pki`.
    pub fn new(url: &str, pki: &Pki, token: &str) -> Result<Self> {
        let mut config = kube::Config::new(url.parse()?);
        config.root_cert = Some(vec![pki.ca_der()?]);
        config.auth_info.token = Some(token.to_owned().into());
        config.default_retry = false;
        let _entered = runtime()?.enter();
        Ok(Self { inner: config.try_into()?, plurals: Mutex::default() })
    }

    /// Any request. A `PATCH` is a merge patch; an answer that is not JSON comes back as a string.
    pub fn call(&self, method: &str, path: &str, body: Option<&Value>) -> Result<Value> {
        let content_type = if method == "PATCH" { "application/merge-patch+json" } else { "application/json" };
        let body = body.map(Value::to_string).unwrap_or_default().into_bytes();
        let request = http::Request::builder().method(method).uri(path).header("content-type", content_type);
        let request = request.body(body.into())?;
        let exchange = async {
            let response = self.inner.send(request).await?;
            anyhow::Ok((response.status().as_u16(), response.into_body().collect_bytes().await?))
        };
        let answer = runtime()?.block_on(async { tokio::time::timeout(DEADLINE, exchange).await? });
        let (code, bytes) = answer.with_context(|| format!("{method} {path}"))?;
        let answer = serde_json::from_slice(&bytes).unwrap_or_else(|_| json!(String::from_utf8_lossy(&bytes)));
        if code < 300 {
            return Ok(answer);
        }
        let message = answer["message"].as_str().map_or_else(|| answer.to_string(), str::to_owned);
        Err(Refusal { code, message }).with_context(|| format!("{method} {path}"))
    }

    /// The URL path of an object, or with the empty name of its collection.
    pub fn path(&self, kind: Kind, namespace: &str, name: &str) -> Result<String> {
        let mut path = root(kind);
        if !namespace.is_empty() {
            path += &format!("/namespaces/{namespace}");
        }
        path += &format!("/{}", self.plural(kind)?);
        if !name.is_empty() {
            path += &format!("/{name}");
        }
        Ok(path)
    }

    fn plural(&self, kind: Kind) -> Result<String> {
        let key = (kind.api_version.to_owned(), kind.name.to_owned());
        if let Some(plural) = self.plurals.lock().get(&key) {
            return Ok(plural.clone());
        }
        let listing = self.call("GET", &root(kind), None)?;
        let resources = listing["resources"].as_array().into_iter().flatten();
        let plural = resources
            .filter(|resource| resource["kind"] == kind.name)
            .find_map(|resource| resource["name"].as_str().filter(|name| !name.contains('/')))
            .with_context(|| format!("{} serves no {}", kind.api_version, kind.name))?;
        self.plurals.lock().insert(key, plural.to_owned());
        Ok(plural.to_owned())
    }

    /// The object, or null if there is none.
    pub fn get(&self, kind: Kind, namespace: &str, name: &str) -> Result<Value> {
        null_if_absent(self.path(kind, namespace, name).and_then(|path| self.call("GET", &path, None)))
    }

    /// Whether the object exists.
    pub fn has(&self, kind: Kind, namespace: &str, name: &str) -> Result<bool> {
        Ok(!self.get(kind, namespace, name)?.is_null())
    }

    /// The value at a JSON pointer such as `/status/replicas`, or null if it or the object is missing.
    pub fn field(&self, kind: Kind, namespace: &str, name: &str, pointer: &str) -> Result<Value> {
        Ok(self.get(kind, namespace, name)?.pointer(pointer).cloned().unwrap_or_default())
    }

    /// The objects of `kind`, in order of namespace and name.
    pub fn list(&self, kind: Kind, namespace: &str) -> Result<Vec<Value>> {
        let list = self.call("GET", &self.path(kind, namespace, "")?, None)?;
        list["items"].as_array().cloned().context("a list without items")
    }

    /// Creates `object` and returns it as stored.
    pub fn create(&self, object: &Value) -> Result<Value> {
        self.call("POST", &self.path(Kind::of(object)?, metadata(object, "namespace"), "")?, Some(object))
    }

    /// Replaces `object` and returns it as stored.
    pub fn replace(&self, object: &Value) -> Result<Value> {
        let path = self.path(Kind::of(object)?, metadata(object, "namespace"), metadata(object, "name"))?;
        self.call("PUT", &path, Some(object))
    }

    /// Applies a merge patch and returns the result.
    pub fn patch(&self, kind: Kind, namespace: &str, name: &str, patch: Value) -> Result<Value> {
        self.call("PATCH", &self.path(kind, namespace, name)?, Some(&patch))
    }

    /// Merges `status` into the object's status, through the subresource.
    pub fn patch_status(&self, kind: Kind, namespace: &str, name: &str, status: Value) -> Result<Value> {
        let path = format!("{}/status", self.path(kind, namespace, name)?);
        self.call("PATCH", &path, Some(&json!({"status": status})))
    }

    /// Deletes the object if it exists, and its dependents in the background, as kubectl does.
    pub fn delete(&self, kind: Kind, namespace: &str, name: &str) -> Result<()> {
        let path = format!("{}?propagationPolicy=Background", self.path(kind, namespace, name)?);
        null_if_absent(self.call("DELETE", &path, None)).map(drop)
    }

    /// Deletes the object, and takes off its finalizers, such as the one that protects a claim.
    pub fn remove(&self, kind: Kind, namespace: &str, name: &str) -> Result<()> {
        self.patch(kind, namespace, name, json!({"metadata": {"finalizers": null}}))?;
        self.delete(kind, namespace, name)
    }

    /// Creates a CustomResourceDefinition and waits until its objects can be listed.
    pub fn install(&self, crd: &Value) -> Result<()> {
        self.create(crd)?;
        self.wait_served(metadata(crd, "name"))
    }

    pub(crate) fn wait_served(&self, crd_name: &str) -> Result<()> {
        until(&format!("{crd_name} to be served"), || {
            let crd = self.get(CRD, "", crd_name)?;
            let text = |pointer| crd.pointer(pointer).and_then(Value::as_str).unwrap_or_default();
            let api_version = format!("{}/{}", text("/spec/group"), text("/status/storedVersions/0"));
            self.list(Kind::new(&api_version, text("/spec/names/kind")), "")?;
            Ok(condition(&crd, "Established")["status"] == "True")
        })
    }

    /// The messages of the Events with `reason` about objects called `name`.
    pub fn events(&self, namespace: &str, name: &str, reason: &str) -> Result<Vec<String>> {
        let events = self.list(EVENT, namespace)?;
        let about = events.iter().filter(|event| event["involvedObject"]["name"] == name && event["reason"] == reason);
        Ok(about.filter_map(|event| event["message"].as_str()).map(str::to_owned).collect())
    }
}

fn root(kind: Kind) -> String {
    let prefix = if kind.api_version.contains('/') { "apis" } else { "api" };
    format!("/{prefix}/{}", kind.api_version)
}

pub(crate) fn metadata<'a>(object: &'a Value, field: &str) -> &'a str {
    object["metadata"][field].as_str().unwrap_or_default()
}

fn null_if_absent(answer: Result<Value>) -> Result<Value> {
    match answer {
        Err(error) if error.downcast_ref::<Refusal>().is_some_and(|refusal| refusal.code == 404) => Ok(Value::Null),
        other => other,
    }
}
