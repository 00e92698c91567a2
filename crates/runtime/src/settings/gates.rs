//! Feature gates.

use super::flag::switch;
use crate::did_you_mean;

/// A feature gate that a controller reads.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
#[non_exhaustive]
pub enum Gate {
    /// Count a member's nodes by resource model.
    CustomizedClusterResourceModeling,
    /// Evict workloads from tainted members.
    Failover,
    /// Refuse replicas and requests beyond a FederatedResourceQuota.
    FederatedQuotaEnforcement,
    /// Share a Service's endpoints between clusters as a MultiClusterService asks.
    MultiClusterService,
    /// Record the components of workloads that have several pod templates.
    MultiplePodTemplatesScheduling,
    /// Schedule bindings in the order of their policies' priorities.
    PriorityBasedScheduling,
    /// Let dependencies follow a workload.
    PropagateDeps,
    /// Let a policy take templates from another.
    PropagationPolicyPreemption,
    /// Count the members' ResourceQuotas when estimating their room.
    ResourceQuotaEstimate,
    /// Count replicas that were just scheduled as taking room, until they have pods.
    SchedulingOvercommitProtection,
    /// Label a workload that failed over with its preserved state.
    StatefulFailoverInjection,
    /// Place workloads with, or apart from, others of their group.
    WorkloadAffinity,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
enum Stage {
    /// Off by default.
    Alpha,
    /// On by default.
    Beta,
    /// Off by default, though `AllBeta` covers it.
    BetaOff,
}

/// All of Karmada's gates; `None` for those that nothing here reads.
const KNOWN: &[(&str, Option<Gate>, Stage)] = &[
    ("ContextualLogging", None, Stage::Beta),
    ("ControllerPriorityQueue", None, Stage::Beta),
    ("CustomizedClusterResourceModeling", Some(Gate::CustomizedClusterResourceModeling), Stage::Beta),
    ("Failover", Some(Gate::Failover), Stage::BetaOff),
    ("FederatedQuotaEnforcement", Some(Gate::FederatedQuotaEnforcement), Stage::Alpha),
    ("GracefulEviction", None, Stage::Beta),
    ("LoggingAlphaOptions", None, Stage::Alpha),
    ("LoggingBetaOptions", None, Stage::Beta),
    ("MultiClusterService", Some(Gate::MultiClusterService), Stage::Alpha),
    ("MultiplePodTemplatesScheduling", Some(Gate::MultiplePodTemplatesScheduling), Stage::Alpha),
    ("PriorityBasedScheduling", Some(Gate::PriorityBasedScheduling), Stage::Alpha),
    ("PropagateDeps", Some(Gate::PropagateDeps), Stage::Beta),
    ("PropagationPolicyPreemption", Some(Gate::PropagationPolicyPreemption), Stage::Alpha),
    ("ResourceQuotaEstimate", Some(Gate::ResourceQuotaEstimate), Stage::Alpha),
    ("SchedulingOvercommitProtection", Some(Gate::SchedulingOvercommitProtection), Stage::Alpha),
    ("StatefulFailoverInjection", Some(Gate::StatefulFailoverInjection), Stage::Alpha),
    ("WorkloadAffinity", Some(Gate::WorkloadAffinity), Stage::Alpha),
];

/// The value of one `--feature-gates` flag.
#[derive(Clone, Debug)]
pub(super) struct Gates(Vec<(&'static str, bool)>);

impl Gates {
    pub(super) fn parse(text: &str) -> Result<Self, String> {
        let names = || KNOWN.iter().map(|(name, ..)| *name).chain(["AllAlpha", "AllBeta"]);
        let setting = |pair: &str| {
            let (name, value) = pair.split_once('=').ok_or_else(|| format!("expected {pair}=true or {pair}=false"))?;
            let unknown = || format!("there is no feature gate {name:?}{}", did_you_mean(name, names()));
            Ok((names().find(|known| *known == name.trim()).ok_or_else(unknown)?, switch(value.trim())?))
        };
        text.split(',').filter(|pair| !pair.trim().is_empty()).map(setting).collect::<Result<_, String>>().map(Self)
    }

    pub(super) fn enabled(flags: &[Self], gate: Gate) -> bool {
        let entry = KNOWN.iter().find(|(_, known, _)| *known == Some(gate));
        entry.is_some_and(|(name, _, stage)| Self::chosen(flags, name, *stage).unwrap_or(*stage == Stage::Beta))
    }

    pub(super) fn idle(flags: &[Self]) -> Vec<&'static str> {
        let idle =
            KNOWN.iter().filter(|(name, gate, stage)| gate.is_none() && Self::chosen(flags, name, *stage).is_some());
        idle.map(|(name, ..)| *name).collect()
    }

    /// The last setting by name decides, and else the last for the gate's stage.
    fn chosen(flags: &[Self], name: &str, stage: Stage) -> Option<bool> {
        let last = |name| flags.iter().flat_map(|flag| &flag.0).rfind(|(set, _)| *set == name).map(|(_, on)| *on);
        last(name).or_else(|| last(if stage == Stage::Alpha { "AllAlpha" } else { "AllBeta" }))
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_name_beats_its_stage_which_beats_the_default() {
        let on = |text, gate| Gates::enabled(&[Gates::parse(text).unwrap()], gate);
        assert!(on("", Gate::PropagateDeps) && !on("", Gate::Failover) && !on("", Gate::WorkloadAffinity));
        assert!(on("AllBeta=true", Gate::Failover) && on("AllAlpha=true", Gate::WorkloadAffinity));
        assert!(!on("WorkloadAffinity=false, AllAlpha=true", Gate::WorkloadAffinity));
    }

    #[test]
    fn a_misspelt_gate_gets_a_suggestion() {
        assert!(Gates::parse("Failovr=true").unwrap_err().contains("did you mean \"Failover\""));
    }
}
