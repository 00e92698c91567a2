//! What the handlers and the two reconciles share.

use flotilla_api::cluster::Cluster;
use flotilla_hub::{Bindings, Store};
use flotilla_runtime::{Context, Queue};
use parking_lot::Mutex;

use super::{
    backlog::{Backlog, EvictionKey},
    plan::EvictionOptions,
};

pub(super) struct State {
    pub(super) cx: Context,
    pub(super) options: EvictionOptions,
    pub(super) evictions_per_second: f64,
    pub(super) checks: Queue<EvictionKey>,
    pub(super) evictions: Queue<EvictionKey>,
    pub(super) clusters: Store<Cluster>,
    pub(super) bindings: Bindings,
    pub(super) backlog: Mutex<Backlog>,
}
