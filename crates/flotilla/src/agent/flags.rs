//! The flags of the agent of a Pull member. Names and defaults are those of Karmada's agent.

use std::path::PathBuf;

use clap::Args;
use flotilla_api::names::CLUSTER_NAMESPACE;
use flotilla_informer::RateLimit;
use flotilla_join::Registration;
use flotilla_runtime::flag;
use serde_json::{Map, json};

use crate::{
    controllers::{AGENT_CONTROLLERS, names},
    leadership::ElectionFlags,
    manager::selection::{self, Entry},
};

const CREDENTIALS: &str = "KubeCredentials";
const IMPERSONATOR: &str = "KubeImpersonator";

#[derive(Args)]
pub(super) struct PullFlags {
    /// For a Pull member: the hub's kubeconfig. A change of the file takes effect without a restart
    #[arg(long, value_name = "FILE")]
    pub karmada_kubeconfig: Option<PathBuf>,
    /// That kubeconfig's context to use
    #[arg(long, value_name = "NAME")]
    pub karmada_context: Option<String>,
    #[arg(long, value_name = "LIST", default_value = "*", value_delimiter = ',', allow_hyphen_values = true,
        value_parser = entry, help = selection::help(AGENT_CONTROLLERS))]
    pub controllers: Vec<Entry>,
    /// The member's address, for the Cluster
    #[arg(long, value_name = "URL")]
    cluster_api_endpoint: Option<String>,
    /// The proxy through which the hub reaches that address
    #[arg(long, value_name = "URL")]
    proxy_server_address: Option<String>,
    /// The member's provider
    #[arg(long, value_name = "NAME")]
    cluster_provider: Option<String>,
    /// The member's region
    #[arg(long, value_name = "NAME")]
    cluster_region: Option<String>,
    /// The member's zones
    #[arg(long, value_name = "NAMES", value_delimiter = ',')]
    cluster_zones: Vec<String>,
    /// The tokens for the member that the hub is given: KubeCredentials, KubeImpersonator, or None
    #[arg(long, value_name = "LIST", default_value = "KubeCredentials,KubeImpersonator", value_delimiter = ',',
        value_parser = [CREDENTIALS, IMPERSONATOR, "None", ""], hide_possible_values = true)]
    report_secrets: Vec<String>,
    /// The namespace of those tokens, on the hub and on the member
    #[arg(long, value_name = "NAMESPACE", default_value = CLUSTER_NAMESPACE)]
    cluster_namespace: String,
    /// Requests per second to each resource of a Pull member; 0 for no limit
    #[arg(long, value_name = "RATE", default_value = "40", value_parser = flag::rate)]
    cluster_api_qps: f64,
    /// Requests to each resource of a Pull member that may go at once
    #[arg(long, value_name = "N", default_value = "60")]
    cluster_api_burst: u32,
    #[command(flatten)]
    pub election: ElectionFlags,
}

fn entry(text: &str) -> Result<Entry, String> {
    Entry::among(&names(AGENT_CONTROLLERS), text)
}

impl PullFlags {
    pub(super) fn member_limit(&self) -> RateLimit {
        RateLimit { qps: self.cluster_api_qps, burst: self.cluster_api_burst }
    }

    /// `karmadactl register` passes each of these flags, with an empty value for none.
    pub(super) fn registration(&self) -> Registration {
        let texts = [
            ("apiEndpoint", &self.cluster_api_endpoint),
            ("proxyURL", &self.proxy_server_address),
            ("provider", &self.cluster_provider),
            ("region", &self.cluster_region),
        ];
        let given = |(field, text): (&str, &Option<String>)| {
            text.as_ref().filter(|text| !text.is_empty()).map(|text| (field.to_owned(), json!(text)))
        };
        let mut spec: Map<_, _> = texts.into_iter().filter_map(given).collect();
        let zones = Vec::from_iter(self.cluster_zones.iter().filter(|zone| !zone.is_empty()));
        if !zones.is_empty() {
            // A Cluster may not have both fields.
            spec.extend([("zones".into(), json!(zones)), ("zone".into(), json!(null))]);
        }
        let is_named = |name| self.report_secrets.iter().any(|named| named == name);
        let reports = |name| is_named(name) && !is_named("None");
        Registration {
            spec,
            secret_namespace: self.cluster_namespace.clone(),
            reports_credentials: reports(CREDENTIALS),
            reports_impersonator: reports(IMPERSONATOR),
        }
    }
}
