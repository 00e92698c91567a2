//! Reads a server's discovery documents into its [`Discovery`].

use std::{
    sync::Arc,
    time::{Duration, Instant},
};

use flotilla_api::Gvk;
use futures::{StreamExt, stream};
use http::{HeaderValue, StatusCode, header};
use k8s_openapi::apimachinery::pkg::apis::meta::v1::{APIGroup, APIResourceList};
use kube::core::discovery::v2::{ACCEPT_AGGREGATED_DISCOVERY_V2, APIGroupDiscovery, APIResourceDiscovery};
use serde::Deserialize;
use tokio::sync::{Mutex, watch};

use crate::{
    Discovery, Error, Resource,
    connection::{Call, Connection, DISCOVERY, Lane},
    discovery::{Root, Version, Versions},
};

const LANE: Lane<'static> = Lane::Limited(DISCOVERY);
/// For requests that must not hold up a reading for long, such as that for one group that hangs.
const QUICK_LANE: Lane<'static> = Lane::Vital(Duration::from_secs(10));

#[derive(Default)]
pub(crate) struct DiscoveryCache {
    pub(crate) current: watch::Sender<Arc<Discovery>>,
    /// Held while reading, so that callers share one reading.
    last: Mutex<LastReading>,
}

#[derive(Default)]
struct LastReading {
    ended: Option<Instant>,
    core_etag: Option<HeaderValue>,
    groups_etag: Option<HeaderValue>,
}

impl DiscoveryCache {
    /// Reads again unless the last reading ended within `max_age`. An unchanged server answers "not modified".
    pub(crate) async fn refresh(&self, connection: &Connection, max_age: Duration) -> Arc<Discovery> {
        let mut last = self.last.lock().await;
        let known = self.current.borrow().clone();
        if last.ended.is_some_and(|ended| ended.elapsed() < max_age) {
            return known;
        }
        let ((core, core_etag), (groups, groups_etag)) = tokio::join!(
            read_root(connection, "/api", &known.core, last.core_etag.clone()),
            read_groups(connection, &known.groups, last.groups_etag.clone()),
        );
        *last = LastReading { ended: Some(Instant::now()), core_etag, groups_etag };
        if core.is_some() || groups.is_some() {
            let core = core.unwrap_or_else(|| known.core.clone());
            let discovery = Discovery { core, groups: groups.unwrap_or_else(|| known.groups.clone()) };
            self.current.send_replace(Arc::new(discovery));
        }
        self.current.borrow().clone()
    }
}

/// The root if it changed, and the tag to ask with next time.
type RootUpdate = (Option<Root>, Option<HeaderValue>);

/// A server that is starting lists none of its CRDs yet, so a change is believed only when read after it is ready.
async fn read_groups(connection: &Connection, known: &Root, etag: Option<HeaderValue>) -> RootUpdate {
    let first = match read_root(connection, "/apis", known, etag).await {
        (Some(changed), _) if changed.is_current() => changed,
        other => return other,
    };
    match connection.send(&Call::get("/readyz".to_owned(), QUICK_LANE)).await {
        // A server that will never tell has to be believed.
        Ok(_) | Err(Error::Api { code: 401 | 403 | 404, .. }) => read_root(connection, "/apis", known, None).await,
        Err(error) => {
            let root = known.widened(first, format!("the server is not ready, so it may list too little: {error}"));
            ((root != *known).then_some(root), None)
        }
    }
}

async fn read_root(connection: &Connection, path: &str, known: &Root, etag: Option<HeaderValue>) -> RootUpdate {
    let mut call = Call::get(path.to_owned(), LANE);
    call.headers.insert(header::ACCEPT, HeaderValue::from_static(ACCEPT_AGGREGATED_DISCOVERY_V2));
    call.headers.extend(etag.clone().map(|etag| (header::IF_NONE_MATCH, etag)));
    let (reading, etag) = match connection.send(&call).await {
        Ok(reply) if reply.status() == StatusCode::NOT_MODIFIED => return (None, etag),
        Ok(reply) => match Document::read(reply.body()) {
            Ok(Document { items: Some(groups), .. }) => {
                (Ok(aggregated(groups)), reply.headers().get(header::ETAG).cloned())
            }
            Ok(document) => (Ok(group_by_group(connection, path, document).await), None),
            Err(error) => (Err(Error::bad_reply(&error)), None),
        },
        Err(error) => (Err(error), None),
    };
    let root = known.updated(reading.map_err(|error| format!("reading {path} failed: {error}")));
    let etag = etag.filter(|_| root.is_current());
    ((root != *known).then_some(root), etag)
}

/// `/api` or `/apis`, in the aggregated form or in either of the older ones.
#[derive(Deserialize)]
struct Document {
    items: Option<Vec<APIGroupDiscovery>>,
    groups: Option<Vec<APIGroup>>,
    versions: Option<Vec<String>>,
}

impl Document {
    /// A custom metrics API lists `pods/<metric>` without `pods`. The server then makes up an entry for `pods` whose
    /// verbs are null, which kube's types refuse.
    fn read(body: &[u8]) -> serde_json::Result<Self> {
        serde_json::from_str(&String::from_utf8_lossy(body).replace(r#""verbs":null"#, r#""verbs":[]"#))
    }
}

fn aggregated(groups: Vec<APIGroupDiscovery>) -> Versions {
    let mut versions = Versions::new();
    for group in groups {
        let prefix = group.metadata.and_then(|meta| meta.name).filter(|name| !name.is_empty());
        for (rank, version) in group.versions.into_iter().enumerate() {
            let name: Vec<_> = prefix.iter().chain(&version.version).map(String::as_str).collect();
            let name = name.join("/");
            let resources =
                version.resources.into_iter().filter_map(|entry| aggregated_resource(&name, entry)).collect();
            let stale = version.freshness.as_deref() == Some("Stale");
            versions.insert(name, Version { resources, preferred: rank == 0, stale });
        }
    }
    versions
}

fn aggregated_resource(group_version: &str, entry: APIResourceDiscovery) -> Option<Arc<Resource>> {
    let kind = entry.response_kind?.kind.filter(|kind| !kind.is_empty())?;
    let serves = |name| entry.subresources.iter().any(|sub| sub.subresource.as_deref() == Some(name));
    Some(Arc::new(Resource {
        gvk: Arc::new(Gvk::new(group_version, kind)),
        plural: entry.resource?,
        short_names: entry.short_names,
        categories: entry.categories,
        namespaced: entry.scope.as_deref() == Some("Namespaced"),
        serves_status: serves("status"),
        serves_proxy: serves("proxy"),
        propagatable: is_propagatable(&entry.verbs),
    }))
}

async fn group_by_group(connection: &Connection, root: &str, document: Document) -> Versions {
    let mut listed: Vec<_> = document.versions.into_iter().flatten().map(|name| (name, true)).collect();
    for group in document.groups.into_iter().flatten() {
        let preferred = group.preferred_version.map(|preferred| preferred.group_version);
        let names = group.versions.into_iter().map(|version| version.group_version);
        listed.extend(names.map(|name| (name.clone(), preferred.as_ref() == Some(&name))));
    }
    let read = |(name, preferred): (String, bool)| async move {
        let reply = connection.send(&Call::get(format!("{root}/{name}"), QUICK_LANE)).await;
        let list = reply.ok().and_then(|reply| serde_json::from_slice(reply.body()).ok());
        let resources = list.map(|list| listed_resources(&name, &list));
        (name, Version { stale: resources.is_none(), resources: resources.unwrap_or_default(), preferred })
    };
    stream::iter(listed).map(read).buffer_unordered(8).collect().await
}

fn listed_resources(group_version: &str, list: &APIResourceList) -> Vec<Arc<Resource>> {
    let serves = |plural: &str, name| list.resources.iter().any(|sub| sub.name.split_once('/') == Some((plural, name)));
    let whole = list.resources.iter().filter(|entry| !entry.name.contains('/'));
    let resources = whole.map(|entry| Resource {
        gvk: Arc::new(Gvk::new(group_version, &entry.kind)),
        plural: entry.name.clone(),
        short_names: entry.short_names.clone().unwrap_or_default(),
        categories: entry.categories.clone().unwrap_or_default(),
        namespaced: entry.namespaced,
        serves_status: serves(&entry.name, "status"),
        serves_proxy: serves(&entry.name, "proxy"),
        propagatable: is_propagatable(&entry.verbs),
    });
    resources.map(Arc::new).collect()
}

fn is_propagatable(verbs: &[String]) -> bool {
    ["list", "watch", "delete"].iter().all(|needed| verbs.iter().any(|verb| verb == needed))
}

#[cfg(test)]
mod tests {
    use serde_json::json;

    use super::*;

    #[test]
    fn a_resource_without_verbs_does_not_make_discovery_unreadable() {
        let pods = json!({"resource": "pods", "responseKind": {"kind": ""}, "verbs": null});
        let body =
            json!({"items": [{"metadata": {"name": "g"}, "versions": [{"version": "v1", "resources": [pods]}]}]});
        let versions = aggregated(Document::read(body.to_string().as_bytes()).unwrap().items.unwrap());
        assert_eq!(versions["g/v1"], Version { resources: Vec::new(), preferred: true, stale: false });
    }

    #[test]
    fn both_forms_of_discovery_give_the_same_resources() {
        let verbs = json!(["delete", "list", "watch"]);
        let groups = json!([{"metadata": {"name": "g"}, "versions": [
            {"version": "v2", "freshness": "Current", "resources": [
                {"resource": "as", "responseKind": {"kind": "A"}, "scope": "Namespaced", "verbs": verbs,
                 "subresources": [{"subresource": "status"}]},
                {"resource": "bs", "responseKind": {"kind": "B"}, "scope": "Cluster", "verbs": ["get"]}]},
            {"version": "v1", "freshness": "Stale"}]}]);
        let list = json!({"groupVersion": "g/v2", "resources": [
            {"name": "as", "singularName": "", "kind": "A", "namespaced": true, "verbs": verbs},
            {"name": "as/status", "singularName": "", "kind": "A", "namespaced": true, "verbs": ["get"]},
            {"name": "bs", "singularName": "", "kind": "B", "namespaced": false, "verbs": ["get"]}]});
        let versions = aggregated(serde_json::from_value(groups).unwrap());
        let resources = listed_resources("g/v2", &serde_json::from_value(list).unwrap());
        let traits: Vec<_> = resources.iter().map(|r| (r.namespaced, r.serves_status, r.propagatable)).collect();
        assert_eq!(traits, [(true, true, true), (false, false, false)]);
        assert_eq!(versions["g/v2"], Version { resources, preferred: true, stale: false });
        assert!(versions["g/v1"].stale && !versions["g/v1"].preferred);
    }
}
