//! An aggregated API, like metrics-server, that can be broken.

use std::sync::{
    Arc,
    atomic::{AtomicBool, Ordering},
};

use anyhow::Result;
use serde_json::json;

use crate::{
    ApiServer, HttpsServer,
    kinds::{API_SERVICE, SERVICE},
    objects::{With, condition, object},
    until_eq,
};

/// Serves the discovery document of `<group>/v1`, with the one kind `Meter`. Dropping it removes the API.
pub struct AggregatedApi<'a> {
    server: &'a ApiServer,
    name: String,
    service: String,
    broken: Arc<AtomicBool>,
    _backend: HttpsServer,
}

impl<'a> AggregatedApi<'a> {
    /// Registers `group` with `server` and waits until it is available.
    pub fn register(server: &'a ApiServer, group: &str) -> Result<Self> {
        let broken = Arc::new(AtomicBool::new(false));
        let backend = serve_discovery(server, group, Arc::clone(&broken))?;
        let (name, service) = server.aggregate(group, "v1", &backend)?;
        let api = Self { server, name, service, broken, _backend: backend };
        api.set_broken(false)?;
        Ok(api)
    }

    /// Makes the backend answer 503, or work again, and waits until the API server has noticed.
    pub fn set_broken(&self, broken: bool) -> Result<()> {
        self.broken.store(broken, Ordering::SeqCst);
        // Left alone, the API server would look again only after half a minute or more.
        let nudge = json!({"spec": {"versionPriority": 100 + u8::from(broken)}});
        self.server.patch(API_SERVICE, "", &self.name, nudge)?;
        let available = || Ok(condition(&self.server.get(API_SERVICE, "", &self.name)?, "Available")["status"].clone());
        until_eq(&format!("the availability of {}", self.name), available, if broken { "False" } else { "True" })
    }
}

impl ApiServer {
    /// Has `backend` serve one version of `group`. Returns the names of the APIService and of its Service in `default`.
    pub fn aggregate(&self, group: &str, version: &str, backend: &HttpsServer) -> Result<(String, String)> {
        let (name, service) = (format!("{version}.{group}"), group.replace('.', "-"));
        let alias = json!({"type": "ExternalName", "externalName": "localhost"});
        self.create(&object(SERVICE, "default", &service).with_spec(alias))?;
        self.create(&object(API_SERVICE, "", &name).with_spec(json!({
            "group": group,
            "version": version,
            "service": {"namespace": "default", "name": service, "port": backend.port()},
            "insecureSkipTLSVerify": true,
            "groupPriorityMinimum": 100,
            "versionPriority": 100,
        })))?;
        Ok((name, service))
    }
}

impl Drop for AggregatedApi<'_> {
    fn drop(&mut self) {
        let removed = self.server.delete(API_SERVICE, "", &self.name);
        if let Err(error) = removed.and_then(|()| self.server.delete(SERVICE, "default", &self.service)) {
            eprintln!("cannot remove {}: {error:#}", self.name);
        }
    }
}

fn serve_discovery(server: &ApiServer, group: &str, broken: Arc<AtomicBool>) -> Result<HttpsServer> {
    let root = format!("/apis/{group}/v1");
    let document = json!({
        "apiVersion": "v1",
        "kind": "APIResourceList",
        "groupVersion": format!("{group}/v1"),
        "resources": [{"kind": "Meter", "name": "meters", "singularName": "meter", "namespaced": true, "verbs": ["get"]}],
    });
    HttpsServer::start(server.site().pki(), move |path, _| {
        if broken.load(Ordering::SeqCst) {
            (503, json!({}))
        } else if path.split('?').next() == Some(&root) {
            (200, document.clone())
        } else {
            (404, json!({}))
        }
    })
}
