//! Agents that speak the protocol on connections of their own, but have no cluster: they call everything applied.

use std::{
    collections::HashMap,
    sync::{
        Arc,
        atomic::{AtomicUsize, Ordering::Relaxed},
    },
    time::Duration,
};

use flotilla_api::{
    Condition,
    cluster::{ApiEnablement, ApiResource, COMPLETE_API_ENABLEMENTS, ClusterStatus, READY},
};
use flotilla_e2e::Result;
use flotilla_edge::{
    Action, Body, Config, Incoming, Link, Role, SequenceId, WorkRef,
    heartbeat::{Heartbeat, Report},
    status::{APPLIED, Status},
};

const HEARTBEAT_SECONDS: u32 = 10;
/// About what a plain API server has.
const API_GROUPS: usize = 20;
const RESOURCES_PER_GROUP: usize = 3;

/// What the broker has accepted from all agents together.
#[derive(Default)]
pub(crate) struct Tally {
    /// Statuses in answer to a spec.
    pub(crate) applied: AtomicUsize,
    /// Statuses in answer to a request for all of them.
    pub(crate) reviewed: AtomicUsize,
}

struct Agent {
    name: String,
    link: Link,
    works: HashMap<String, WorkRef>,
    tally: Arc<Tally>,
}

/// Runs one agent. It forgets its works with each connection, as if it had restarted.
pub(crate) async fn run(name: String, config: Config, tally: Arc<Tally>) -> Result<()> {
    let (link, mut inbox) = Link::open(config, Role::Agent(name.clone()), &name)?;
    let mut agent = Agent { name, link, works: HashMap::new(), tally };
    let mut pulse = tokio::time::interval(Duration::from_secs(HEARTBEAT_SECONDS.into()));
    loop {
        tokio::select! {
            incoming = inbox.next() => agent.answer(incoming).await,
            _ = pulse.tick() => agent.beat(None).await,
        }
    }
}

impl Agent {
    async fn answer(&mut self, incoming: Incoming) {
        let Incoming::Event(event) = incoming else {
            self.works.clear();
            self.send(Body::SpecResync(Vec::new())).await;
            return;
        };
        match event.body {
            Body::Spec { work, .. } => {
                let is_new = self.works.insert(work.id.clone(), work.clone()).is_none();
                let is_sent = self.report(&work).await;
                self.tally.applied.fetch_add((is_new && is_sent).into(), Relaxed);
            }
            Body::StatusResync(held) => {
                for work in self.works.values() {
                    if !held.iter().any(|held| held.id == work.id && held.hash == status(work).hash()) {
                        let is_sent = self.report(work).await;
                        self.tally.reviewed.fetch_add((held.is_empty() && is_sent).into(), Relaxed);
                    }
                }
            }
            Body::ReportRequest(request) => {
                self.beat(Some(Report { status: cluster(), resource_models: request.resource_models })).await;
            }
            _ => {}
        }
    }

    async fn report(&self, work: &WorkRef) -> bool {
        let (action, sequence, original_source) = (Action::Update, SequenceId::next(), "hub".into());
        self.send(Body::Status { action, work: work.clone(), original_source, sequence, status: status(work) }).await
    }

    async fn beat(&self, report: Option<Report>) {
        let heartbeat = Box::new(Heartbeat { period_seconds: HEARTBEAT_SECONDS, digest: "same".into(), report });
        self.send(Body::Heartbeat { sequence: SequenceId::next(), heartbeat }).await;
    }

    async fn send(&self, body: Body) -> bool {
        self.link.publish(&self.name, &body).await.is_ok()
    }
}

fn status(work: &WorkRef) -> Status {
    let applied = Condition::new(APPLIED, true, "Simulated", "").observing(work.version.into());
    Status { conditions: vec![applied], ..Status::default() }
}

fn cluster() -> ClusterStatus {
    let resource = |number| ApiResource { name: format!("simulations{number}"), kind: format!("Simulation{number}") };
    let group = |number| ApiEnablement {
        group_version: format!("group{number}.example.com/v1"),
        resources: (0..RESOURCES_PER_GROUP).map(resource).collect(),
    };
    ClusterStatus {
        api_enablements: (0..API_GROUPS).map(group).collect(),
        conditions: [READY, COMPLETE_API_ENABLEMENTS].map(|type_| Condition::new(type_, true, "Simulated", "")).into(),
        ..ClusterStatus::default()
    }
}
