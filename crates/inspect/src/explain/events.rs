//! Warning Events, as problems.

use flotilla_api::Gvk;
use flotilla_informer::{ListOptions, Object};
use serde::Deserialize;

use crate::{HubReader, Problem};

/// The latest Warning about `object` of each reason that is not `ignored`, as problems. Without the right to read
/// Events, there are none.
pub(super) async fn warnings(hub: &HubReader, object: &Object, ignored: &[&str]) -> Vec<Problem> {
    #[derive(Default, Deserialize)]
    #[serde(default, rename_all = "camelCase")]
    struct Event {
        involved_object: InvolvedObject,
        reason: String,
        message: String,
        last_timestamp: Option<String>,
    }
    #[derive(Default, Deserialize)]
    #[serde(default)]
    struct InvolvedObject {
        uid: String,
    }
    let namespace = Some(object.namespace()).filter(|namespace| !namespace.is_empty()).unwrap_or("default");
    let scope = ListOptions::all().in_namespace(namespace).with_fields("type=Warning");
    let mut events: Vec<Event> = hub.list(&Gvk::fixed("v1", "Event"), &scope).await.unwrap_or_default();
    events.retain(|event| event.involved_object.uid == object.uid() && !ignored.contains(&event.reason.as_str()));
    events.sort_by(|a, b| a.reason.cmp(&b.reason).then(b.last_timestamp.cmp(&a.last_timestamp)));
    events.dedup_by(|later, first| later.reason == first.reason);
    let problem = |event: Event| {
        let when = event.last_timestamp.map(|time| format!(" at {time}")).unwrap_or_default();
        let what = format!("{}{when}: {}", event.reason, event.message);
        Problem::new(what, "fix what this Event names, if it still holds")
    };
    events.into_iter().map(problem).collect()
}
