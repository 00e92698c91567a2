//! Real API servers on loopback, for tests and the demo.
//!
//! A [`World`] is etcd, a hub, some members and the manager. `etcd`, `kube-apiserver`, `kube-controller-manager`
//! and `kubectl` come from `PATH`; `flotilla` from `FLOTILLA_BIN` or else the workspace's target directory.
//! Nothing here uses flotilla's own crates, so a fault in them cannot hide itself.
//!
//! The tests of one binary share one world through [`Shared`]:
//!
//! ```no_run
//! use flotilla_e2e::{Result, Shared, World, kinds::CONFIG_MAP, objects, until_eq};
//! use serde_json::json;
//!
//! static WORLD: Shared<World> = Shared::new(|| World::builder().members(2).start());
//!
//! fn a_config_map_arrives() -> Result<()> {
//!     WORLD.test(|world, ns| {
//!         world.hub.create(&objects::policy(ns, "all", &[CONFIG_MAP.all()], &["member2"]))?;
//!         world.hub.create(&objects::config_map(ns, "settings", json!({"a": "b"})))?;
//!         until_eq("delivery", || world.holders(CONFIG_MAP, ns, "settings"), ["member2"])
//!     })
//! }
//! ```

mod aggregated;
mod api_server;
mod audit;
mod backup;
mod broker;
mod client;
mod connect_proxy;
mod console;
mod etcd;
mod https;
pub mod jobs;
pub mod kinds;
mod kubelet;
mod manager;
mod metrics_server;
pub mod objects;
pub mod pages;
mod pki;
mod process;
mod pull;
pub mod rollouts;
mod sentinel;
mod shared;
mod shared_members;
mod site;
mod wait;
mod workloads;
mod world;

pub use aggregated::AggregatedApi;
pub use anyhow::Result;
pub use api_server::ApiServer;
pub use audit::{AuditMark, FULLY_AUDITED, Request};
pub use broker::Broker;
pub use client::{Client, Refusal};
pub use connect_proxy::ConnectProxy;
pub use console::Console;
pub use etcd::{EtcdSnapshot, Stored};
pub use https::HttpsServer;
pub use kinds::Kind;
pub use kubelet::Kubelet;
pub use manager::{Manager, flotilla};
pub use metrics_server::MetricsServer;
pub use pki::Pki;
pub use process::{Process, outcome, output};
pub use pull::{AGENT_USER, PULL_MEMBER};
pub use rustix::process::Signal;
pub use sentinel::SENTINEL;
pub use shared::{Fixture, Shared};
pub use shared_members::SharedMembers;
pub use site::{Site, free_port};
pub use wait::{stays_after, until, until_eq, until_some, within};
pub use world::{World, WorldBuilder};
