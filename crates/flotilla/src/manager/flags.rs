//! The manager's flags. Names are Karmada's, where it has the flag.

use std::{num::NonZeroU8, path::PathBuf};

use clap::Args;
use flotilla_informer::RateLimit;
use flotilla_runtime::{
    Election, Settings,
    flag::{self, GoBool},
};

use super::selection::{self, Entry};
use crate::{controllers::CONTROLLERS, leadership::ElectionFlags, serving::Serving};

#[derive(Args)]
pub(crate) struct Flags {
    /// The hub's kubeconfig; else $KUBECONFIG, ~/.kube/config or the pod's ServiceAccount
    #[arg(long, value_name = "FILE")]
    pub(super) kubeconfig: Option<PathBuf>,
    /// The kubeconfig's context to use
    #[arg(long, value_name = "NAME")]
    pub(super) context: Option<String>,
    #[arg(long, value_name = "LIST", default_value = "*", value_delimiter = ',', allow_hyphen_values = true, help = selection::help(CONTROLLERS))]
    pub(super) controllers: Vec<Entry>,
    /// Print what would be written, write nothing, and exit. Needs only the rights to read, and no Lease
    #[arg(long, default_value = "false", go_bool())]
    pub(super) dry_run: bool,

    /// The Lease's name; choose another to run beside Karmada's manager
    #[arg(long, value_name = "NAME", default_value = Election::KARMADA_LEASE)]
    pub(super) leader_elect_resource_name: String,
    #[command(flatten)]
    pub(super) election: ElectionFlags,

    /// Requests per second to each resource of the hub; 0 for no limit
    #[arg(long, value_name = "RATE", default_value = "0", value_parser = flag::rate)]
    kube_api_qps: f64,
    /// Requests to each resource of the hub that may go at once, under a limit
    #[arg(long, value_name = "N", default_value = "60")]
    kube_api_burst: u32,
    /// Requests per second to each resource of each member; 0 for no limit
    #[arg(long, value_name = "RATE", default_value = "0", value_parser = flag::rate)]
    cluster_api_qps: f64,
    /// Requests to each resource of each member that may go at once, under a limit
    #[arg(long, value_name = "N", default_value = "60")]
    cluster_api_burst: u32,
    /// Threads that run the controllers; one costs least, so add more only if it is kept busy
    #[arg(long, value_name = "N", default_value = "1", value_parser = threads)]
    pub(crate) worker_threads: NonZeroU8,

    #[command(flatten)]
    pub(super) serving: Serving,

    #[command(flatten)]
    pub(super) settings: Settings,
}

fn threads(text: &str) -> Result<NonZeroU8, &'static str> {
    text.parse().map_err(|_| "expected a whole number from 1 to 255")
}

impl Flags {
    pub(super) fn hub_limit(&self) -> RateLimit {
        RateLimit { qps: self.kube_api_qps, burst: self.kube_api_burst }
    }

    pub(super) fn member_limit(&self) -> RateLimit {
        RateLimit { qps: self.cluster_api_qps, burst: self.cluster_api_burst }
    }

    /// Whether Karmada's manager is certain not to act while we do.
    pub(super) fn holds_karmadas_lease(&self) -> bool {
        self.election.leader_elect && self.leader_elect_resource_name == Election::KARMADA_LEASE
    }
}
