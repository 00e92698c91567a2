//! One end's connection to the broker.

mod mqtt;
mod routes;

use std::{
    sync::{
        Arc,
        atomic::{AtomicBool, Ordering},
    },
    time::Duration,
};

use flotilla_runtime::Backoff;
use parking_lot::Mutex;
use tokio::{
    sync::mpsc,
    task::JoinHandle,
    time::{Instant, sleep, timeout},
};

pub use self::routes::Role;
use self::routes::Routes;
use crate::{Body, Config, ConfigError, Dropped, Event, PublishError, event::Message, metrics};

const PUBLISH_DEADLINE: Duration = Duration::from_secs(15);
const RECONNECT: Backoff = Backoff::new(Duration::from_millis(250), Duration::from_secs(10));
/// How many messages may wait to be handled.
const BACKLOG: usize = 1 << 15;

/// The sending half. Clones share the connection.
#[derive(Clone)]
pub struct Link(Arc<Shared>);

/// The receiving half. Dropping it closes the connection.
pub struct Inbox {
    shared: Arc<Shared>,
    arrivals: mpsc::Receiver<Arrival>,
    task: JoinHandle<()>,
}

/// What an [`Inbox`] yields.
#[derive(Debug)]
#[expect(clippy::large_enum_variant, reason = "nearly every value is an event")]
pub enum Incoming {
    /// The link has subscribed, for the first time or after a gap. Ask for a resync.
    Subscribed,
    /// A well-formed event from the other end, whose cluster its topic confirms.
    Event(Event),
}

struct Shared {
    routes: Routes,
    publisher: Mutex<Option<mqtt::Publisher>>,
    overflowed: AtomicBool,
}

enum Arrival {
    Subscribed,
    Message { topic: String, message: Message },
}

impl Link {
    /// Starts to connect, and reconnects until the inbox is dropped. A broker allows one connection per `client_id`.
    pub fn open(config: Config, role: Role, client_id: &str) -> Result<(Self, Inbox), ConfigError> {
        metrics::export();
        let routes = Routes::new(config.topics.clone(), role).map_err(|fault| config.error(fault))?;
        let shared = Arc::new(Shared { routes, publisher: Mutex::default(), overflowed: AtomicBool::default() });
        let (sender, arrivals) = mpsc::channel(BACKLOG);
        let task = tokio::spawn(stay_connected(config, client_id.to_owned(), shared.clone(), sender));
        Ok((Self(shared.clone()), Inbox { shared, arrivals, task }))
    }

    /// Sends one event and waits for the broker's acknowledgement, which does not mean that a peer has it.
    ///
    /// `cluster` is an agent's own, a source's addressee, or empty for a source's broadcast. Nothing is kept for a
    /// later connection.
    pub async fn publish(&self, cluster: &str, body: &Body) -> Result<(), PublishError> {
        let result = self.send(cluster, body).await;
        metrics::PUBLISHED.with_label_values(&[if result.is_ok() { "success" } else { "error" }]).inc();
        result
    }

    /// Whether the link is subscribed now.
    pub fn is_connected(&self) -> bool {
        self.0.publisher.lock().is_some()
    }

    /// Whether the config file has a topic on which a source reaches all agents.
    pub fn can_broadcast(&self) -> bool {
        self.0.routes.topic("", &Body::StatusResync(Vec::new())).is_some()
    }

    async fn send(&self, cluster: &str, body: &Body) -> Result<(), PublishError> {
        let no_topic = || PublishError::Invalid(format!("the config file has no topic for cluster {cluster:?}"));
        let topic = self.0.routes.topic(cluster, body).ok_or_else(no_topic)?;
        let message = body.encode(&self.0.routes.sender(), cluster)?;
        let publisher = self.0.publisher.lock().clone().ok_or(PublishError::Disconnected)?;
        timeout(PUBLISH_DEADLINE, publisher.publish(topic, message)).await.map_err(|_| PublishError::Unconfirmed)?
    }
}

impl Inbox {
    /// The next thing to act on. Other messages are counted and dropped. Safe to cancel.
    pub async fn next(&mut self) -> Incoming {
        loop {
            if self.arrivals.is_empty() && self.shared.overflowed.swap(false, Ordering::Relaxed) {
                return Incoming::Subscribed;
            }
            let (topic, message) = match self.arrivals.recv().await {
                Some(Arrival::Message { topic, message }) => (topic, message),
                Some(Arrival::Subscribed) => return Incoming::Subscribed,
                None => std::future::pending().await,
            };
            metrics::RECEIVED.inc();
            match message.decode().and_then(|event| self.shared.routes.admit(&topic, event)) {
                Ok(event) => return Incoming::Event(event),
                Err((reason, detail)) => reason.count(format_args!("on {topic:.200?}: {detail}")),
            }
        }
    }
}

impl Drop for Inbox {
    fn drop(&mut self) {
        self.task.abort();
        self.shared.set_publisher(None);
    }
}

impl Shared {
    fn set_publisher(&self, publisher: Option<mqtt::Publisher>) {
        metrics::CONNECTED.set(publisher.is_some().into());
        *self.publisher.lock() = publisher;
    }
}

async fn stay_connected(config: Config, client_id: String, shared: Arc<Shared>, arrivals: mpsc::Sender<Arrival>) {
    let broker = format!("{}:{}", config.host, config.port);
    // Waiting for room would hold up the acknowledgements that the inbox's reader may be waiting for.
    let deliver = |arrival| {
        if arrivals.try_send(arrival).is_err() {
            shared.overflowed.store(true, Ordering::Relaxed);
            Dropped::Overflow.count("too many are waiting");
        }
    };
    let (mut failures, mut last_fault) = (0u32, String::new());
    loop {
        let mut subscribed_at = None;
        let on_subscribed = |publisher| {
            tracing::info!(broker, "connected to the broker");
            subscribed_at = Some(Instant::now());
            shared.set_publisher(Some(publisher));
            deliver(Arrival::Subscribed);
        };
        let on_message = |topic, message| deliver(Arrival::Message { topic, message });
        let Err(fault) = mqtt::session(&config, &client_id, &shared.routes.filters, on_subscribed, on_message).await;
        shared.set_publisher(None);
        if subscribed_at.is_some() || fault != last_fault {
            tracing::warn!(broker, "no connection to the broker, trying again: {fault}");
        }
        last_fault = fault;
        // Two clients with one id throw each other out, so only a connection that has lasted resets the backoff.
        if subscribed_at.is_some_and(|since| since.elapsed() > RECONNECT.longest) {
            failures = 0;
        }
        sleep(RECONNECT.delay(failures)).await;
        failures = failures.saturating_add(1);
    }
}
