//! Which controllers `--controllers` switches on.

use std::{fmt, path::Path, str::FromStr};

use anyhow::ensure;
use flotilla_edge::Config;
use flotilla_runtime::did_you_mean;

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(super) enum Controller {
    Detector,
    Dependencies,
    Scheduler,
    Binding,
    Execution,
    WorkStatus,
    BindingStatus,
    ClusterStatus,
    Cluster,
    Namespace,
    GracefulEviction,
    EdgeSource,
}

const EDGE_SOURCE: &str = "edgeSource";
const OURS: [(&str, Controller); 12] = [
    ("detector", Controller::Detector),
    ("dependencies", Controller::Dependencies),
    ("scheduler", Controller::Scheduler),
    ("binding", Controller::Binding),
    ("execution", Controller::Execution),
    ("workStatus", Controller::WorkStatus),
    ("bindingStatus", Controller::BindingStatus),
    ("clusterStatus", Controller::ClusterStatus),
    ("cluster", Controller::Cluster),
    ("namespace", Controller::Namespace),
    ("gracefulEviction", Controller::GracefulEviction),
    (EDGE_SOURCE, Controller::EdgeSource),
];

/// Controllers of Karmada's that flotilla does not have.
const LACKING: [&str; 19] = [
    "agentcsrapproving",
    "applicationFailover",
    "clustertaintpolicy",
    "cronFederatedHorizontalPodAutoscaler",
    "deploymentReplicasSyncer",
    "endpointSlice",
    "endpointsliceCollect",
    "endpointsliceDispatch",
    "federatedHorizontalPodAutoscaler",
    "federatedResourceQuotaEnforcement",
    "federatedResourceQuotaStatus",
    "federatedResourceQuotaSync",
    "hpaScaleTargetMarker",
    "multiclusterservice",
    "remedy",
    "serviceExport",
    "serviceImport",
    "unifiedAuth",
    "workloadRebalancer",
];

/// One item of `--controllers`.
#[derive(Clone, Debug)]
pub(super) struct Entry {
    name: &'static str,
    on: bool,
}

impl FromStr for Entry {
    type Err = String;

    fn from_str(text: &str) -> Result<Self, String> {
        let (name, on) = match text.trim() {
            "*" => return Ok(Self { name: "*", on: true }),
            "" => return Ok(Self { name: "", on: false }),
            text => text.strip_prefix('-').map_or((text, true), |name| (name, false)),
        };
        let known = || OURS.iter().map(|(name, _)| *name).chain(LACKING);
        let unknown = || format!("there is no controller {name:?}{}", did_you_mean(name, known()));
        Ok(Self { name: known().find(|known| *known == name).ok_or_else(unknown)?, on })
    }
}

pub(crate) struct Selection {
    on: Vec<(&'static str, Controller)>,
    /// Asked for by name, but not ours.
    pub(super) lacking: Vec<&'static str>,
    /// The broker of `edgeSource`, if that is on.
    pub(super) broker: Option<Config>,
}

impl Selection {
    /// The first mention of a name decides; else `*` switches on all but the scheduler.
    pub(super) fn new(entries: &[Entry]) -> Self {
        let named = |name: &str| entries.iter().find(|entry| entry.name == name).map(|entry| entry.on);
        let by_default = |controller| controller != Controller::Scheduler && named("*").is_some();
        Self {
            on: OURS.into_iter().filter(|(name, controller)| named(name).unwrap_or(by_default(*controller))).collect(),
            lacking: LACKING.into_iter().filter(|name| named(name) == Some(true)).collect(),
            broker: None,
        }
    }

    /// Like [`Selection::new`], but `edgeSource` needs a broker: without one, `*` leaves it out.
    pub(super) fn with_broker(entries: &[Entry], mqtt_config: Option<&Path>) -> anyhow::Result<Self> {
        let mut chosen = Self::new(entries);
        if chosen.has(Controller::EdgeSource) {
            let is_named = entries.iter().any(|entry| entry.name == EDGE_SOURCE);
            ensure!(mqtt_config.is_some() || !is_named, "the controller {EDGE_SOURCE} needs --mqtt-config");
            chosen.broker = mqtt_config.map(Config::load).transpose()?;
        }
        chosen.on.retain(|(name, _)| *name != EDGE_SOURCE || mqtt_config.is_some());
        Ok(chosen)
    }

    /// The controllers that decide which Works there are. None of them talks to a member.
    pub(crate) fn up_to_works() -> Self {
        use Controller::{Binding, Dependencies, Detector, Namespace, Scheduler};
        let decides = |controller| [Detector, Dependencies, Scheduler, Binding, Namespace].contains(controller);
        Self {
            on: OURS.iter().filter(|(_, controller)| decides(controller)).copied().collect(),
            lacking: Vec::new(),
            broker: None,
        }
    }

    pub(super) fn has(&self, controller: Controller) -> bool {
        self.any(&[controller])
    }

    pub(super) fn any(&self, controllers: &[Controller]) -> bool {
        self.on.iter().any(|(_, on)| controllers.contains(on))
    }
}

impl fmt::Display for Selection {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.write_str(&self.on.iter().map(|(name, _)| *name).collect::<Vec<_>>().join(","))
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    fn select(list: &str) -> Result<Selection, String> {
        list.split(',').map(str::parse).collect::<Result<Vec<_>, _>>().map(|entries| Selection::new(&entries))
    }

    #[test]
    fn the_first_mention_decides_and_the_star_leaves_out_the_scheduler() {
        assert!(!select("*").unwrap().has(Controller::Scheduler));
        assert!(select("*,scheduler").unwrap().has(Controller::Scheduler));
        assert!(!select("*,-binding,binding").unwrap().has(Controller::Binding));
        assert_eq!(select("clusterStatus,bindingStatus,-cluster").unwrap().to_string(), "bindingStatus,clusterStatus");
    }

    #[test]
    fn the_edge_source_needs_a_broker() {
        let select = |entry: &str| Selection::with_broker(&[entry.parse().unwrap()], None);
        assert!(!select("*").unwrap().has(Controller::EdgeSource));
        assert!(select("edgeSource").err().unwrap().to_string().contains("needs --mqtt-config"));
    }

    #[test]
    fn karmadas_other_controllers_are_noted_and_typos_refused() {
        assert_eq!(select("*,remedy,-unifiedAuth").unwrap().lacking, ["remedy"]);
        assert!(select("-clusterstatus").err().unwrap().ends_with("did you mean \"clusterStatus\"?"));
    }
}
