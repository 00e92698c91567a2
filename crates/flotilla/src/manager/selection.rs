//! Which controllers `--controllers` switches on, and running them.

use std::{collections::BTreeMap, str::FromStr};

use anyhow::{Result, anyhow, bail};
use flotilla_api::{Gvk, crds::CustomResource};
use flotilla_runtime::{Context, Descriptor, Settings, did_you_mean};
use serde_json::Value;
use tokio::task::JoinSet;

use crate::controllers::{CONTROLLERS, names};

/// One item of `--controllers`.
#[derive(Clone, Debug)]
pub(crate) struct Entry {
    name: &'static str,
    on: bool,
}

impl FromStr for Entry {
    type Err = String;

    fn from_str(text: &str) -> Result<Self, String> {
        Self::among(&names(CONTROLLERS), text)
    }
}

impl Entry {
    pub(crate) fn among(names: &[&'static str], text: &str) -> Result<Self, String> {
        let (name, on) = match text.trim() {
            "*" => return Ok(Self { name: "*", on: true }),
            "" => return Ok(Self { name: "", on: false }),
            text => text.strip_prefix('-').map_or((text, true), |name| (name, false)),
        };
        let known = || names.iter().copied();
        let unknown = || format!("there is no controller {name:?}{}", did_you_mean(name, known()));
        Ok(Self { name: known().find(|known| *known == name).ok_or_else(unknown)?, on })
    }
}

/// The help of `--controllers`.
pub(crate) fn help(controllers: &[Descriptor]) -> String {
    let off = Vec::from_iter(controllers.iter().filter(|controller| !controller.on_by_default).copied());
    let (off, all) = (names(&off).join(", "), names(controllers).join(", "));
    format!("Controllers to run: '*' for all but {off}, 'name' to add one, '-name' to leave one out. They are {all}")
}

#[derive(Clone)]
pub(crate) struct Selection {
    on: Vec<Descriptor>,
}

impl Selection {
    /// The manager's.
    pub(super) fn new(entries: &[Entry], settings: &Settings) -> Result<Self> {
        Self::among(CONTROLLERS, entries, settings)
    }

    /// The first mention of a name decides. Otherwise `*` switches on those that are on by default and have their flag.
    pub(crate) fn among(controllers: &[Descriptor], entries: &[Entry], settings: &Settings) -> Result<Self> {
        let named = |name: &str| entries.iter().find(|entry| entry.name == name).map(|entry| entry.on);
        let mut on = Vec::new();
        for controller in controllers {
            let missing = controller.required_flag.filter(|flag| !settings.has_flag(flag));
            let by_default = controller.on_by_default && missing.is_none() && named("*").is_some();
            if named(controller.name).unwrap_or(by_default) {
                if let Some(flag) = missing {
                    bail!("the controller {} needs --{flag}", controller.name);
                }
                (controller.check)(settings)?;
                on.push(*controller);
            }
        }
        Ok(Self { on })
    }

    /// The controllers that decide which Works there are. None of them talks to a member.
    ///
    /// One with a kind of its own is added only for `documents` of that kind, because it needs further rights.
    pub(crate) fn up_to_works(documents: &[Value]) -> Self {
        let mut on = vec![
            flotilla_detector::DETECTOR,
            flotilla_dependencies::DEPENDENCIES,
            flotilla_scheduler::SCHEDULER,
            flotilla_render::BINDING,
            flotilla_membership::NAMESPACE_SYNC,
        ];
        let is_given = |kind: &CustomResource| documents.iter().any(|it| Gvk::of(it).as_ref() == Some(&kind.gvk));
        // A preview shows the changes that members have in the end, so nothing is staged.
        let others = CONTROLLERS.iter().filter(|controller| controller.name != flotilla_rollout::ROLLOUT.name);
        on.extend(others.filter(|controller| controller.kinds.iter().any(is_given)));
        Self { on }
    }

    pub(crate) fn has(&self, controller: &Descriptor) -> bool {
        self.names().contains(&controller.name)
    }

    pub(crate) fn names(&self) -> Vec<&'static str> {
        names(&self.on)
    }

    /// Keeps their caches filled, until the result is dropped.
    pub(super) fn hold_warm_caches(&self, cx: &Context) -> JoinSet<()> {
        let caches = BTreeMap::from_iter(self.on.iter().flat_map(|it| it.warm_caches).map(|it| (it.name, it.hold)));
        caches.into_values().map(|hold| hold(cx.clone())).collect()
    }

    /// Runs those whose gate is open, until the future is dropped or one of them gives up.
    pub(crate) async fn run(&self, cx: &Context) -> Result<()> {
        let mut running = JoinSet::new();
        for controller in self.on.iter().filter(|it| it.gate.is_none_or(|gate| cx.settings.enabled(gate))) {
            for kind in controller.kinds.iter().filter(|kind| cx.hub.discovery().resource(&kind.gvk).is_err()) {
                let (name, group, kind) = (controller.name, kind.gvk.group(), kind.gvk.kind());
                tracing::warn!("{name} waits for the CRD of {kind}; `flotilla crds --group={group}` prints it");
            }
            running.spawn((controller.start)(cx.clone()));
        }
        // One that has nothing to do under these flags may end. The others go on.
        while let Some(ended) = running.join_next().await {
            ended.map_err(|error| anyhow!("a controller stopped: {error}"))??;
        }
        std::future::pending().await
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    fn select(list: &str) -> Result<Selection, String> {
        let entries = list.split(',').map(str::parse).collect::<Result<Vec<_>, _>>()?;
        Selection::new(&entries, &Settings::from_flags(CONTROLLERS, []).unwrap()).map_err(|error| error.to_string())
    }

    #[test]
    fn the_first_mention_decides_and_the_star_leaves_out_the_scheduler() {
        assert!(!select("*").unwrap().has(&flotilla_scheduler::SCHEDULER));
        assert!(select("*,scheduler").unwrap().has(&flotilla_scheduler::SCHEDULER));
        assert!(!select("*,-binding,binding").unwrap().has(&flotilla_render::BINDING));
        assert_eq!(select("clusterStatus,bindingStatus,-cluster").unwrap().names(), ["bindingStatus", "clusterStatus"]);
    }

    #[test]
    fn the_edge_source_needs_a_broker() {
        assert!(!select("*").unwrap().has(&flotilla_edge_source::EDGE_SOURCE));
        assert!(select("edgeSource").err().unwrap().contains("needs --mqtt-config"));
    }

    #[test]
    fn typos_are_refused() {
        assert!(select("-clusterstatus").err().unwrap().ends_with("did you mean \"clusterStatus\"?"));
    }
}
