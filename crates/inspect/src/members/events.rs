//! The Events about one object: on the hub with those of its binding, and on members with those of its pods.

use std::cmp::Reverse;

use anyhow::{Context, Result};
use flotilla_api::{Gvk, ObjectKey, binding::Binding, names};
use flotilla_informer::{Client, last_seen};
use k8s_openapi::{api::core::v1::Event, jiff::Timestamp};
use serde::Serialize;

use super::{Chosen, MemberReader, Unseen, logs, type_of};
use crate::reader::{decode_all, within};

/// Older Events are left out.
const MOST_EVENTS: usize = 200;

/// The latest Events, and where none could be read.
#[derive(Serialize)]
pub struct Events {
    /// Newest first.
    pub events: Vec<EventRow>,
    /// The members that gave no answer, and the hub under the empty name.
    pub unseen: Vec<Unseen>,
}

/// One Event.
#[derive(Serialize)]
pub struct EventRow {
    /// Empty for the hub.
    pub cluster: String,
    /// When it was last seen.
    pub time: Option<Timestamp>,
    /// Whether its type is `Warning`.
    pub warning: bool,
    /// The kind and name of what it is about.
    pub object: String,
    /// Its reason.
    pub reason: String,
    /// Its message.
    pub message: String,
    /// How often it was seen.
    pub count: i32,
}

/// Reads the hub and the `chosen` members.
pub async fn read(members: &MemberReader, chosen: &Chosen, gvk: &Gvk, key: &ObjectKey) -> Events {
    let itself = &(gvk.kind().to_owned(), key.name().to_owned());
    let bindings = [names::binding(gvk, key), names::alternative_binding(gvk, key)];
    let mut on_hub = Vec::from(bindings.map(|name| (Binding::gvk(key.namespace()).kind().to_owned(), name)));
    on_hub.push(itself.clone());
    let on_member = |member: Client| async move {
        let subject = Some((type_of(gvk), key.name().to_owned()));
        let query = logs::Query { namespace: key.namespace().to_owned(), subject, ..logs::Query::default() };
        // Most kinds have no pods, and whoever may not list pods still gets the object's own Events.
        let pods = logs::pod_names(&member, &query).await.unwrap_or_default();
        let objects = Vec::from_iter(pods.into_iter().map(|name| ("Pod".to_owned(), name)).chain([itself.clone()]));
        about(&member, key.namespace(), &objects).await
    };
    let (of_hub, (mut answers, mut unseen)) =
        tokio::join!(about(&members.hub.client, key.namespace(), &on_hub), members.each(chosen, on_member));
    match of_hub {
        Ok(events) => answers.push((String::new(), events)),
        Err(error) => unseen.insert(0, Unseen { cluster: String::new(), reason: format!("{error:#}") }),
    }
    let rows = |(cluster, events): (String, Vec<Event>)| events.into_iter().map(move |it| EventRow::new(&cluster, it));
    let mut events = Vec::from_iter(answers.into_iter().flat_map(rows));
    events.sort_by_key(|event| Reverse(event.time));
    events.truncate(MOST_EVENTS);
    Events { events, unseen }
}

/// `objects` are kinds with names. The Events of cluster-scoped objects are in `default`.
async fn about(server: &Client, namespace: &str, objects: &[(String, String)]) -> Result<Vec<Event>> {
    let scope = within(if namespace.is_empty() { "default" } else { namespace });
    let listed = server.list(&Gvk::fixed("v1", "Event"), &scope).await.context("cannot list Events")?;
    let mut events = decode_all::<Event>(&listed)?;
    events.retain(|Event { involved_object: it, .. }| {
        objects.iter().any(|(kind, name)| it.kind.as_ref() == Some(kind) && it.name.as_ref() == Some(name))
    });
    Ok(events)
}

impl EventRow {
    fn new(cluster: &str, event: Event) -> Self {
        let time = last_seen(&event);
        let (object, series) = (event.involved_object, event.series.unwrap_or_default());
        Self {
            cluster: cluster.to_owned(),
            time,
            warning: event.type_.as_deref() == Some("Warning"),
            object: format!("{} {}", object.kind.unwrap_or_default(), object.name.unwrap_or_default()),
            reason: event.reason.unwrap_or_default(),
            message: event.message.unwrap_or_default(),
            count: series.count.or(event.count).unwrap_or(1),
        }
    }
}
