//! The Helm chart, its monitoring and the reference. No kubelet runs here, so containers run as processes.

mod generated;
mod helm;
mod hub_faults;
mod hub_keys;
mod hub_pods;
mod image;
mod job;
mod karmada_hub;
mod modes;
mod monitoring;
mod network;
mod own_hub;
mod pod;
mod reference;
mod reused_values;
mod rollout;
mod standalone;

use std::path::{Path, PathBuf};

use flotilla_e2e::{ApiServer, Fixture, Result, Shared, Site};

/// The cluster that the chart is installed in, and a member.
struct Clusters {
    host: ApiServer,
    member: ApiServer,
}

static CLUSTERS: Shared<Clusters> = Shared::new(|| {
    let site = Site::start()?;
    let (host, member) = (ApiServer::launch(&site, "host")?, ApiServer::launch(&site, "member1")?);
    host.wait_ready()?;
    member.wait_ready()?;
    member.add_node("node", "8", "32Gi")?;
    Ok(Clusters { host, member })
});

impl Fixture for Clusters {
    fn main_server(&self) -> &ApiServer {
        &self.host
    }

    fn restore(&self) -> Result<()> {
        self.host.resume().and_then(|()| self.member.resume())
    }
}

fn in_repository(path: &str) -> PathBuf {
    Path::new(env!("CARGO_MANIFEST_DIR")).join("..").join(path)
}
