//! Warning Events, as problems.

use flotilla_api::Gvk;
use flotilla_informer::{ListOptions, Object, last_seen};
use k8s_openapi::api::core::v1::Event;

use crate::{HubReader, Problem};

/// The latest Warning about `object` of each reason that is not `ignored`, as problems. Without the right to read
/// Events, there are none.
pub(super) async fn warnings(hub: &HubReader, object: &Object, ignored: &[&str]) -> Vec<Problem> {
    let namespace = Some(object.namespace()).filter(|namespace| !namespace.is_empty()).unwrap_or("default");
    let scope = ListOptions::all().in_namespace(namespace).with_fields("type=Warning");
    let mut events: Vec<Event> = hub.list(&Gvk::fixed("v1", "Event"), &scope).await.unwrap_or_default();
    events.retain(|event| event.involved_object.uid.as_deref() == Some(object.uid()));
    events.retain(|event| !ignored.contains(&event.reason.as_deref().unwrap_or_default()));
    events.sort_by(|a, b| a.reason.cmp(&b.reason).then(last_seen(b).cmp(&last_seen(a))));
    events.dedup_by(|later, first| later.reason == first.reason);
    let problem = |event: Event| {
        let when = last_seen(&event).map(|time| format!(" at {time}")).unwrap_or_default();
        let what = format!("{}{when}: {}", event.reason.unwrap_or_default(), event.message.unwrap_or_default());
        Problem::new(what, "fix what this Event names, if it still holds")
    };
    events.into_iter().map(problem).collect()
}
