//! How many pods on some members one replica of the template stands for.

use flotilla_api::{
    binding::Binding,
    moves::{KeptReplicas, Record},
    policy::ReplicaSchedulingType,
};

/// So many `pods` stand for so many `replicas` of the template.
#[derive(Clone, Copy)]
pub(super) struct ScaleFactor {
    pods: i64,
    replicas: i64,
}

impl ScaleFactor {
    /// The template's replicas that give at least `pods`.
    pub(super) fn replicas_for(self, pods: f64) -> i32 {
        // Multiplying and dividing by the same number could round the result across a whole number.
        let exact = if self.pods == self.replicas { pods } else { pods * self.replicas as f64 / self.pods as f64 };
        exact.ceil().max(0.0) as i32
    }
}

/// How a binding spreads the template's replicas.
pub(crate) struct Shares {
    /// Each cluster that should run pods, with its part of [`Self::whole`].
    parts: Vec<(String, i64)>,
    whole: i64,
    /// The template's count, if every member is known to have been sent its share of that.
    delivered: Option<i32>,
    /// Whether pods that are about to go still serve beside the shares.
    pub(super) is_moving: bool,
}

impl Shares {
    pub(crate) fn of(binding: &Binding) -> Self {
        let spec = &binding.spec;
        let total: i64 = spec.clusters.iter().map(|it| i64::from(it.replicas.max(0))).sum();
        let is_divided = total > 0
            && spec.placement.as_ref().is_some_and(|it| it.scheduling_type() == ReplicaSchedulingType::Divided);
        let parts = spec.clusters.iter().map(|it| (it.name.clone(), if is_divided { it.replicas.into() } else { 1 }));
        Self {
            parts: parts.filter(|(_, part)| *part > 0).collect(),
            whole: if is_divided { total } else { 1 },
            delivered: binding.has_applied_shares().then_some(spec.replicas),
            is_moving: spec.graceful_eviction_tasks.iter().any(|task| task.suppress_deletion != Some(true))
                || KeptReplicas::read(&binding.metadata).is_some_and(|kept| !kept.beyond(spec).is_empty()),
        }
    }

    pub(crate) fn clusters(&self) -> impl Iterator<Item = &str> {
        self.parts.iter().map(|(name, _)| name.as_str())
    }

    /// The factor for the `measured` members, each with the replicas in its copy's spec.
    ///
    /// Only the copies show what an override does to the count. But copies that lag behind the template would have
    /// the same load answered twice, so the binding's shares decide until the copies are known to be current.
    pub(super) fn factor<'a>(&self, measured: impl Iterator<Item = (&'a str, i32)>, current: i32) -> ScaleFactor {
        let (mut in_copies, mut in_binding) = (0, 0);
        for (name, replicas) in measured {
            in_copies += i64::from(replicas);
            in_binding += self.parts.iter().find(|(cluster, _)| cluster == name).map_or(0, |(_, part)| *part);
        }
        if self.delivered == Some(current) && in_copies > 0 {
            ScaleFactor { pods: in_copies, replicas: current.into() }
        } else {
            ScaleFactor { pods: in_binding.max(1), replicas: self.whole }
        }
    }
}

#[cfg(test)]
mod tests {
    use serde_json::{from_value, json};

    use super::*;

    #[test]
    fn copies_decide_once_they_are_known_to_have_their_shares() {
        // The copy has twice its share, by an override or because it lags. So 8 pods are 4 replicas, or else 8.
        for (status, reason, generation, replicas) in [
            ("True", "FullyAppliedSuccess", 3, 4),
            ("False", "HeldByRollout", 3, 4),
            ("False", "HeldByRollout", 2, 8),
            ("False", "FullyAppliedFailed", 3, 8),
            ("True", "FullyAppliedSuccess", 0, 8),
        ] {
            let applied =
                json!({"type": "FullyApplied", "status": status, "reason": reason, "observedGeneration": generation});
            let binding = json!({"metadata": {"generation": 3},
                "spec": {"replicas": 2, "clusters": [{"name": "a", "replicas": 2}]},
                "status": {"schedulerObservedGeneration": 3, "conditions": [applied]}});
            let factor = Shares::of(&from_value(binding).unwrap()).factor([("a", 4)].into_iter(), 2);
            assert_eq!(factor.replicas_for(8.0), replicas, "{applied}");
        }
    }
}
