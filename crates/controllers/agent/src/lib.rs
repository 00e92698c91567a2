//! The agent of a member that the hub cannot reach.
//!
//! ```text
//! broker --inbound--> WorkClient --reconcile--> record, then the member's objects
//! broker <--status--- WorkClient <--patch------ reconcile <--watches-- the member's objects
//! ```
//!
//! Only a deletion from the source, or a bundle that no longer lists it, takes an object off the member. Labels show
//! that an object is the agent's, and the records show which works claim it.

mod claims;
mod client;
mod feedback;
mod finished;
mod heartbeat;
mod inbound;
mod oversized;
mod place;
mod reconcile;
mod record;
mod remove;
mod report;
mod terms;
mod work;

use std::{collections::HashMap, sync::Arc, time::Duration};

use flotilla_api::keys;
use flotilla_apply::Run;
use flotilla_edge::{Config, ConfigError, Link, Role};
use flotilla_informer::{Client, Kinds, ListOptions};
use flotilla_interpreter::Interpreter;
use flotilla_runtime::{Priority, Queue, metrics};
use parking_lot::Mutex;
use tokio::sync::watch;

use self::{claims::Claims, finished::Ends, reconcile::Progress, record::Records};
pub use self::{
    client::{ClientError, JSON_PATCH, MERGE_PATCH, Publisher, WorkClient},
    work::Work,
};

const WORKERS: usize = 4;
const BACKOFF: (Duration, Duration) = (Duration::from_millis(100), Duration::from_secs(30));
/// Changes on the member that come within this time share a pass.
const SETTLE: Duration = Duration::from_millis(50);

/// The agent's flags.
#[derive(Clone, Debug)]
pub struct Options {
    /// The member's name at the source.
    pub cluster: String,
    /// The namespace of the records.
    pub record_namespace: String,
    /// How often objects that cannot be watched are read.
    pub status_sync_interval: Duration,
    /// How often the source is asked for what the agent may have missed.
    pub resync_interval: Duration,
    /// The longest raw JSON value in the feedback of a bundle that is not flotilla's.
    pub max_json_raw_length: usize,
    /// Whether fields that the member's controllers add to an object are drift.
    pub is_strict: bool,
    /// The time between heartbeats.
    pub heartbeat_period: Duration,
    /// How long probes must succeed, and fail, before `Ready` changes.
    pub ready_thresholds: (Duration, Duration),
}

/// Why the agent cannot start.
#[derive(Debug, thiserror::Error)]
#[non_exhaustive]
pub enum Error {
    /// The config file does not fit this agent.
    #[error(transparent)]
    Config(#[from] ConfigError),
    /// Without a record, the agent could report a work as deleted and leave its objects.
    #[error("cannot use the record in Secret {0}: {1}")]
    Record(String, String),
}

struct Agent {
    options: Options,
    /// Stands for this source and cluster in labels.
    identity: String,
    member: Client,
    interpreter: Interpreter,
    link: Link,
    works: WorkClient<Link>,
    records: Records,
    claims: Arc<Mutex<Claims>>,
    ends: Arc<Ends>,
    progress: Mutex<HashMap<String, Progress>>,
    kinds: Kinds,
    queue: Queue<String>,
}

/// Serves `member` until it is dropped. Calls `on_ready` once the records are read, with or without a broker.
pub async fn run(member: Client, config: Config, options: Options, on_ready: impl FnOnce()) -> Result<(), Error> {
    let cluster = options.cluster.clone();
    let identity = format!("agent-{}", digest(&format!("{}/{cluster}", config.source_id())));
    let client_id = format!("{cluster}-work-agent-{}", config.source_id());
    let (link, inbox) = Link::open(config, Role::Agent(cluster.clone()), &client_id)?;
    let (queue, claims) = (
        Queue::builder("agent", WORKERS, flotilla_runtime::Backoff::new(BACKOFF.0, BACKOFF.1)).build(),
        Arc::<Mutex<Claims>>::default(),
    );
    let ends = Arc::<Ends>::default();
    let agent = Arc::new(Agent {
        kinds: watch_claimed(&member, &claims, &ends, &queue),
        records: Records::new(&member, &options.record_namespace, &identity),
        works: WorkClient::new(&cluster, link.clone()),
        interpreter: Interpreter::default(),
        progress: Mutex::default(),
        options,
        identity,
        member,
        link,
        claims,
        ends,
        queue,
    });
    agent.restore().await?;
    on_ready();
    let (report_requests, requested) = watch::channel(Default::default());
    tokio::select! {
        () = agent.queue.run(|id| agent.clone().reconcile(id)) => {}
        () = inbound::serve(&agent, inbox, report_requests) => {}
        () = heartbeat::keep_sending(&agent, requested) => {}
        () = record::keep_stored(&agent) => {}
        () = agent.export_count() => {}
    }
    Ok(())
}

impl Agent {
    async fn restore(&self) -> Result<(), Error> {
        for record in self.records.load().await? {
            let (id, progress) = (record.work.id().to_owned(), Progress::restored(record.digest()));
            self.progress.lock().insert(id.clone(), progress);
            self.claims.lock().set(&id, record.claims);
            self.works.receive(record.work);
        }
        // A pass must see every other work's claims.
        for id in self.works.ids() {
            self.queue.add(id, Priority::Background);
        }
        Ok(())
    }

    async fn export_count(&self) {
        let works = metrics::int_gauge("flotilla_agent_works", "Works that the agent holds.", &["applied"]);
        loop {
            let all = self.works.list();
            let applied = all.iter().filter(|work| work.is_applied()).count();
            for (label, count) in [("true", applied), ("false", all.len() - applied)] {
                works.with_label_values(&[label]).set(count.try_into().unwrap_or(i64::MAX));
            }
            drop(all);
            tokio::time::sleep(Duration::from_secs(2)).await;
        }
    }
}

fn watch_claimed(member: &Client, claims: &Arc<Mutex<Claims>>, ends: &Arc<Ends>, queue: &Queue<String>) -> Kinds {
    let (claims, ends, queue) = (claims.clone(), ends.clone(), queue.clone());
    let kinds = Kinds::new(member, ListOptions::all().labelled(keys::MANAGED, "true"));
    kinds.set_handler(move |change| {
        // Whoever starts a watch reads the first list for itself.
        if !change.is_initial() {
            let end = Run::ended_by(change);
            for (id, _) in claims.lock().on(&change.last().as_ref().into()) {
                if let Some(run) = &end {
                    ends.note(id, (run.clone(), change.last().clone()));
                }
                queue.add_after(id.to_owned(), Priority::Normal, SETTLE);
            }
        }
    });
    kinds
}

/// A hash that is stored on the member, so it must never change.
fn digest(text: &str) -> String {
    format!("{:032x}", xxhash_rust::xxh3::xxh3_128(text.as_bytes()))
}
