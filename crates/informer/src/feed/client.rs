//! Runs kube's watcher over our connection, with items that stay text and so cannot fail a whole page.

use std::{
    borrow::Cow,
    fmt,
    sync::Arc,
    time::{Duration, Instant},
};

use futures::{Stream, TryStreamExt};
use http::{Request, Response};
use http_body_util::{BodyExt, Full};
use kube::{
    Api, Client,
    client::Body,
    core::{ApiResource, DynamicResourceScope, ObjectMeta},
    runtime::watcher,
};
use serde::{Deserialize, Deserializer};
use serde_json::value::RawValue;

use crate::{
    Error, Resource, Scope, Server,
    connection::{Call, Lane},
    error::describe,
    server::PAGE_SIZE,
};

/// The least time between two watch requests of one feed, for servers that end a watch at once.
const WATCH_SPACING: Duration = Duration::from_millis(500);

/// The events of one list and the watches after it. `on_watching` is called each time the server accepts a watch.
pub(super) fn events<F: Fn() + Send + Sync + 'static>(
    server: &Server,
    resource: &Resource,
    scope: &Scope,
    on_watching: F,
) -> Result<impl Stream<Item = Result<watcher::Event<Item>, Error>> + use<F>, Error> {
    let config = watcher::Config {
        label_selector: scope.label_selector()?,
        field_selector: scope.field_selector().map(str::to_owned),
        // Watches that started together should not end together.
        timeout: Some(fastrand::u32(200..290)),
        page_size: Some(PAGE_SIZE),
        ..watcher::Config::default()
    };
    let gvk = &resource.gvk;
    let kind = ApiResource {
        group: gvk.group().into(),
        version: gvk.version().into(),
        api_version: gvk.api_version().into(),
        kind: gvk.kind().into(),
        plural: resource.plural.clone(),
    };
    let client = client(server.clone(), resource.plural.as_str().into(), Arc::new(on_watching));
    let api = match scope.namespace().filter(|_| resource.namespaced) {
        Some(namespace) => {
            resource.collection_path(namespace)?;
            Api::namespaced_with(client, namespace, &kind)
        }
        None => Api::all_with(client, &kind),
    };
    Ok(watcher(api, config).map_err(own_error))
}

fn client(server: Server, plural: Arc<str>, on_watching: Arc<dyn Fn() + Send + Sync>) -> Client {
    let mut next_watch = Instant::now();
    let service = tower::service_fn(move |request: Request<Body>| {
        let (server, plural, on_watching) = (server.clone(), plural.clone(), on_watching.clone());
        let path = request.uri().to_string();
        let is_watch = request.uri().query().is_some_and(|query| query.split('&').any(|pair| pair == "watch=true"));
        let start = next_watch.max(Instant::now());
        if is_watch {
            next_watch = start + WATCH_SPACING;
        }
        async move {
            let body = if is_watch {
                tokio::time::sleep_until(start.into()).await;
                let events = server.connection().watch(path).await?;
                on_watching();
                events
            } else {
                let page = server.connection().send(&Call::get(path, Lane::Limited(&plural))).await?;
                Full::new(page.into_body()).map_err(|never| match never {}).boxed_unsync()
            };
            Ok::<_, Error>(Response::new(body))
        }
    });
    Client::new(service, "")
}

fn own_error(error: watcher::Error) -> Error {
    use watcher::Error::{InitialListFailed, NoResourceVersion, WatchError, WatchFailed, WatchStartFailed};
    let from_status =
        |status: &kube::core::Status| Error::from_reply(status.code, &serde_json::to_vec(status).unwrap_or_default());
    match error {
        InitialListFailed(error) | WatchStartFailed(error) | WatchFailed(error) => match error {
            kube::Error::Service(cause) => {
                cause.downcast().map_or_else(|other| Error::unreachable(&*other), |own| *own)
            }
            kube::Error::Api(status) if status.code != 0 => from_status(&status),
            kube::Error::Api(_) => Error::BadReply("a line of the watch is no event".into()),
            kube::Error::SerdeError(cause) => Error::bad_reply(&cause),
            other => Error::Unreachable(describe(&other)),
        },
        WatchError(status) => from_status(&status),
        NoResourceVersion => Error::BadReply("the kind has no resourceVersion".into()),
    }
}

/// An object as text, and the one field that the watcher reads.
#[derive(Clone)]
pub(super) struct Item {
    json: Box<RawValue>,
    resource_version: Box<ObjectMeta>,
}

impl Item {
    pub(super) fn json(&self) -> &str {
        self.json.get()
    }
}

impl<'de> Deserialize<'de> for Item {
    fn deserialize<D: Deserializer<'de>>(deserializer: D) -> Result<Self, D::Error> {
        #[derive(Deserialize)]
        struct Head {
            metadata: Version,
        }
        #[derive(Deserialize)]
        #[serde(rename_all = "camelCase")]
        struct Version {
            resource_version: String,
        }
        let json = Box::<RawValue>::deserialize(deserializer)?;
        let resource_version = serde_json::from_str(json.get()).ok().map(|head: Head| head.metadata.resource_version);
        Ok(Self { json, resource_version: Box::new(ObjectMeta { resource_version, ..ObjectMeta::default() }) })
    }
}

impl fmt::Debug for Item {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.write_str("Item")
    }
}

impl kube::Resource for Item {
    type DynamicType = ApiResource;
    type Scope = DynamicResourceScope;

    fn kind(resource: &ApiResource) -> Cow<'_, str> {
        resource.kind.as_str().into()
    }

    fn group(resource: &ApiResource) -> Cow<'_, str> {
        resource.group.as_str().into()
    }

    fn version(resource: &ApiResource) -> Cow<'_, str> {
        resource.version.as_str().into()
    }

    fn plural(resource: &ApiResource) -> Cow<'_, str> {
        resource.plural.as_str().into()
    }

    fn meta(&self) -> &ObjectMeta {
        &self.resource_version
    }

    fn meta_mut(&mut self) -> &mut ObjectMeta {
        &mut self.resource_version
    }
}
