//! The agent of a member that the hub cannot reach.
//!
//! ```text
//! broker --inbound--> WorkClient --reconcile--> record, then the member's objects
//! broker <--status--- WorkClient <--patch------ reconcile <--watches-- the member's objects
//! ```
//!
//! Only a deletion from the source, or a bundle that no longer lists it, removes an object from the member. Labels show
//! that an object is the agent's, and the records show which works claim it.

mod audit;
mod claims;
mod client;
mod config;
mod digest;
mod feedback;
mod heartbeat;
mod inbound;
mod oversized;
mod pass;
mod plan;
mod reconcile;
mod record;
mod remove;
mod report;
mod state;
mod strategy;
mod watches;
mod work;

use std::{sync::Arc, time::Duration};

use flotilla_api::{conditions, keys};
use flotilla_edge::{Config, ConfigError, Link, Role, status::APPLIED};
use flotilla_informer::{Client, Kinds, ListOptions};
use flotilla_interpreter::Interpreter;
use flotilla_runtime::{Backoff, Controller, Priority, Queue, metrics};
use parking_lot::Mutex;

pub use self::{
    client::{ClientError, JSON_PATCH, MERGE_PATCH, Publisher, WorkClient},
    state::Options,
    work::ManifestWork,
};
use self::{digest::digest, record::Record, state::Agent};

const WORKERS: usize = 4;
const BACKOFF: Backoff = Backoff::new(Duration::from_millis(100), Duration::from_secs(30));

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

/// Serves `member` until it is dropped. Calls `on_ready` once the records are read, with or without a broker.
pub async fn run(member: Client, config: Config, options: Options, on_ready: impl FnOnce()) -> Result<(), Error> {
    let cluster = options.cluster.clone();
    let identity = format!("agent-{}", digest(&format!("{}/{cluster}", config.source_id())));
    let client_id = format!("{cluster}-work-agent-{}", config.source_id());
    let (link, inbox) = Link::open(config, Role::Agent(cluster.clone()), &client_id)?;
    let queue = Queue::builder("agent", WORKERS, BACKOFF).build();
    let agent = Arc::new(Agent {
        kinds: Kinds::new(&member, ListOptions::all().labelled(keys::MANAGED, "true")),
        outdated_records: Mutex::default(),
        report_requests: Default::default(),
        works: WorkClient::new(&cluster, link.clone()),
        interpreter: Interpreter::default(),
        claims: Mutex::default(),
        ends: queue.state(),
        states: queue.state(),
        options,
        identity,
        member,
        link,
        queue,
    });
    let controller = Controller::new(&agent, &agent.queue).watches(&agent.kinds, watches::object_changed);
    restore(&agent).await?;
    on_ready();
    tokio::select! {
        () = controller.run(reconcile::reconcile) => {}
        () = inbound::serve(&agent, inbox) => {}
        () = heartbeat::keep_sending(&agent) => {}
        () = audit::keep_records_stored(&agent) => {}
        () = export_count(&agent) => {}
    }
    Ok(())
}

async fn restore(agent: &Agent) -> Result<(), Error> {
    for secret in record::list(agent).await {
        let record = Record::read(secret.json()).map_err(|fault| Error::Record(secret.key().to_string(), fault))?;
        let id = record.work.id().to_owned();
        agent.states.update(&id, |state| state.recorded = Some(record.digest()));
        agent.claims.lock().set(&id, record.claims);
        agent.works.receive(record.work);
    }
    // A pass must see every other work's claims.
    for work in agent.works.list() {
        agent.queue.add(work.id().to_owned(), Priority::Background);
    }
    Ok(())
}

async fn export_count(agent: &Agent) {
    let works = metrics::int_gauge("flotilla_agent_works", "Works that the agent holds.", &["applied"]);
    loop {
        let all = agent.works.list();
        let applied = all.iter().filter(|work| conditions::is_true(&work.status.conditions, APPLIED)).count();
        for (label, count) in [("true", applied), ("false", all.len() - applied)] {
            works.with_label_values(&[label]).set(count.try_into().unwrap_or(i64::MAX));
        }
        drop(all);
        tokio::time::sleep(Duration::from_secs(2)).await;
    }
}
