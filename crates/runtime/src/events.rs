//! Kubernetes Events, written in the background so that no controller waits for one.

use std::{
    collections::HashMap,
    sync::{Arc, LazyLock},
    time::{Duration, Instant},
};

use flotilla_api::{Gvk, ObjectKey, names::fnv1a};
use flotilla_informer::{Client, Error, Object, metrics::counter};
use futures::{StreamExt, stream};
use jiff::Timestamp;
use parking_lot::Mutex;
use prometheus::IntCounterVec;
use serde_json::{Value, json};
use tokio::sync::mpsc;

const EVENT: Gvk = Gvk::fixed("v1", "Event");
const BACKLOG: usize = 1000;
/// Controllers write in parallel, so on a slow hub one writer of Events would fall minutes behind them.
const WRITERS: usize = 16;
const LONGEST_MESSAGE: usize = 1024;
/// Within this time an object's Event is not repeated, and the object gets at most [`MOST_PER_OBJECT`].
const WINDOW: Duration = Duration::from_secs(300);
const MOST_PER_OBJECT: usize = 25;

static EVENTS: LazyLock<IntCounterVec> = LazyLock::new(|| {
    counter("flotilla_events_total", "Events that were written, failed or were dropped.", &["result"])
});

/// Records Events on the hub's objects. It is safe to call on every retry: repeats are thinned out.
#[derive(Clone)]
pub struct Events {
    backlog: mpsc::Sender<Value>,
    recent: Arc<Mutex<Recent>>,
    /// Present with `--routine-events`. They are counted apart, so that they use up no object's share of Warnings.
    recent_routine: Option<Arc<Mutex<Recent>>>,
    /// How much of the backlog is left to more important Events.
    spared: usize,
}

impl Events {
    pub(crate) fn start(hub: Client, records_routine: bool) -> Self {
        let (backlog, mut events) = mpsc::channel(BACKLOG);
        EVENTS.with_label_values(&["written"]);
        tokio::spawn(stream::poll_fn(move |cx| events.poll_recv(cx)).for_each_concurrent(WRITERS, move |event| {
            let hub = hub.clone();
            async move {
                let result = write(&hub, &event).await.inspect_err(|error| tracing::debug!(%error, "an Event is lost"));
                EVENTS.with_label_values(&[if result.is_ok() { "written" } else { "failed" }]).inc();
            }
        }));
        Self { backlog, recent: Arc::default(), recent_routine: records_routine.then(Arc::default), spared: 0 }
    }

    pub(crate) fn is_idle(&self) -> bool {
        self.backlog.capacity() == BACKLOG
    }

    /// The recorder for steps that succeed, if `--routine-events` asks for those. Use it only after a write, so that a
    /// manager at rest records nothing.
    pub fn routine(&self) -> Option<Self> {
        let recent = self.recent_routine.clone()?;
        Some(Self { recent, spared: BACKLOG / 2, ..self.clone() })
    }

    /// Records a transition.
    pub fn normal(&self, about: &Object, reason: &'static str, message: impl AsRef<str>) {
        self.record(about, "Normal", reason, message.as_ref());
    }

    /// Records a failure. The message must hold no Secret value.
    pub fn warning(&self, about: &Object, reason: &'static str, message: impl AsRef<str>) {
        self.record(about, "Warning", reason, message.as_ref());
    }

    fn record(&self, about: &Object, severity: &str, reason: &str, message: &str) {
        let message = &message[..message.floor_char_boundary(LONGEST_MESSAGE)];
        let id = fnv1a(&format!("{} {reason} {message}", about.uid()));
        // Room is taken first, so that an Event which is dropped is not taken for a repeat when it comes again.
        let room = self.backlog.try_reserve().ok().filter(|_| self.backlog.capacity() >= self.spared);
        let Some(room) = room else { return EVENTS.with_label_values(&["dropped"]).inc() };
        if self.recent.lock().admit(about.uid(), id, Instant::now()) {
            room.send(event(about, id, severity, reason, message));
        }
    }
}

/// The name follows from the content, so a repeat after a restart finds its first Event.
fn event(about: &Object, id: u32, severity: &str, reason: &str, message: &str) -> Value {
    let now = Timestamp::now().strftime("%Y-%m-%dT%H:%M:%SZ").to_string();
    let plain = |c: char| if c.is_ascii_alphanumeric() { c.to_ascii_lowercase() } else { '-' };
    let stem: String = about.name().chars().take(200).map(plain).collect();
    let stem = Some(stem.trim_matches('-')).filter(|stem| !stem.is_empty()).unwrap_or("object");
    let namespace = Some(about.namespace()).filter(|namespace| !namespace.is_empty()).unwrap_or("default");
    json!({
        "apiVersion": EVENT.api_version(), "kind": EVENT.kind(),
        "metadata": {"namespace": namespace, "name": format!("{stem}.{id:08x}")},
        "involvedObject": {
            "apiVersion": about.gvk().api_version(), "kind": about.gvk().kind(),
            "namespace": about.namespace(), "name": about.name(), "uid": about.uid(),
        },
        "type": severity, "reason": reason, "message": message, "count": 1,
        "firstTimestamp": now, "lastTimestamp": now,
        "source": {"component": "flotilla"}, "reportingComponent": "flotilla",
    })
}

async fn write(hub: &Client, event: &Value) -> Result<(), Error> {
    match hub.create(event).await {
        Err(error) if error.is_already_exists() => {}
        other => return other.map(drop),
    }
    let text = |pointer| event.pointer(pointer).and_then(Value::as_str).unwrap_or_default();
    let key = ObjectKey::new(text("/metadata/namespace"), text("/metadata/name"));
    let mut patch = json!({"lastTimestamp": text("/lastTimestamp")});
    let first = match hub.pull_member() {
        // An agent may not read Events, but the answer to a patch tells the count too.
        Some(_) => Some(hub.merge_patch_unguarded(&EVENT, &key, &patch).await?),
        None => hub.get(&EVENT, &key).await?,
    };
    let Some(first) = first else { return hub.create(event).await.map(drop) };
    let count = first.to_value().ok().and_then(|first| first.get("count")?.as_i64()).unwrap_or(1);
    patch["count"] = count.saturating_add(1).into();
    hub.merge_patch(&first, patch).await.map(drop)
}

/// The Events of the current window, by the UID that they are about.
#[derive(Default)]
struct Recent {
    since: Option<Instant>,
    sent: HashMap<String, Vec<u32>>,
}

impl Recent {
    fn admit(&mut self, uid: &str, id: u32, now: Instant) -> bool {
        if self.since.is_none_or(|since| now.saturating_duration_since(since) >= WINDOW) {
            *self = Self { since: Some(now), sent: HashMap::new() };
        }
        let sent = self.sent.entry(uid.to_owned()).or_default();
        let admitted = sent.len() < MOST_PER_OBJECT && !sent.contains(&id);
        sent.extend(admitted.then_some(id));
        admitted
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn repeats_and_floods_are_thinned_out_per_object_and_window() {
        let (mut recent, now) = (Recent::default(), Instant::now());
        assert!(recent.admit("a", 0, now) && !recent.admit("a", 0, now));
        assert_eq!((1..100).filter(|id| recent.admit("a", *id, now)).count(), MOST_PER_OBJECT - 1);
        assert!(recent.admit("b", 0, now));
        assert!(recent.admit("a", 0, now + WINDOW));
    }

    #[test]
    fn any_object_gives_a_valid_event_name() {
        let role = json!({"apiVersion": "v1", "kind": "ClusterRole", "metadata": {"name": "System:Node."}});
        let event = event(&Object::from_value(&role).unwrap(), 255, "Normal", "Why", "text");
        assert_eq!(event["metadata"], json!({"namespace": "default", "name": "system-node.000000ff"}));
    }
}
