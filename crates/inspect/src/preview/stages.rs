//! The stages, batches and gates that a revision would go through.

use flotilla_api::{
    cluster::Cluster,
    rollout::{RolloutSpec, Stage, StageSettings, Window},
};
use serde::Serialize;

/// One stage of a plan.
#[derive(Debug, Serialize)]
pub struct StagePlan {
    /// Its name.
    pub name: String,
    /// Its clusters, batch by batch. A stage with none is skipped.
    pub batches: Vec<Vec<String>>,
    /// What each batch has to pass, in order.
    pub gates: Vec<String>,
}

/// The plan for `clusters`, which are sorted by name, if all are reachable and run pods.
pub(super) fn plan(spec: &RolloutSpec, mut clusters: Vec<&Cluster>) -> Vec<StagePlan> {
    let last = spec.last_stage();
    let (mut plans, mut is_proved) = (Vec::new(), false);
    for (index, stage) in spec.stages.iter().chain([&last]).enumerate() {
        let matches = |cluster: &mut &Cluster| stage.clusters.as_ref().is_none_or(|affinity| affinity.matches(cluster));
        let members: Vec<_> = clusters.extract_if(.., matches).map(|cluster| cluster.metadata.name.clone()).collect();
        let is_written = index < spec.stages.len();
        let size = stage.at_once.as_ref().and_then(|size| size.of(members.len())).unwrap_or(members.len());
        let alone = usize::from(!is_proved && spec.begins_alone(index));
        let (first, rest) = members.split_at(alone.min(members.len()));
        let batches = first.chunks(1).chain(rest.chunks(size.max(1))).map(<[_]>::to_vec).collect();
        is_proved |= !members.is_empty();
        if is_written || !members.is_empty() {
            plans.push(StagePlan { name: stage.name.clone(), batches, gates: gates(&last.settings, stage) });
        }
    }
    plans
}

pub(crate) fn gates(defaults: &StageSettings, stage: &Stage) -> Vec<String> {
    let own = &stage.settings;
    let mut gates = Vec::from_iter(stage.approval.then(|| "approval".to_owned()));
    gates.extend(stage.window.as_ref().map(window));
    gates.push(format!("healthy within {}", or(&own.timeout, &defaults.timeout)));
    gates.push(format!("soak {}", or(&own.soak, &defaults.soak)));
    let checks = own.checks.as_ref().or(defaults.checks.as_ref()).into_iter().flatten();
    gates.extend(checks.map(|check| format!("check {}", check.name)));
    gates
}

fn window(Window { days, from, to, time_zone }: &Window) -> String {
    let days: String = days.iter().map(|day| format!("{day:?} ")).collect();
    format!("window {days}{}-{} {}", or(from, "00:00"), or(to, "24:00"), or(time_zone, "UTC"))
}

fn or<'a>(text: &'a str, default: &'a str) -> &'a str {
    if text.is_empty() { default } else { text }
}

#[cfg(test)]
mod tests {
    use serde_json::{Value, json};

    use super::*;

    fn planned(spec: Value) -> Vec<StagePlan> {
        let cluster = |name| serde_json::from_value::<Cluster>(json!({"metadata": {"name": name}})).unwrap();
        plan(&serde_json::from_value(spec).unwrap(), ["a", "b", "c", "d", "e"].map(cluster).iter().collect())
    }

    #[test]
    fn one_cluster_goes_first_unless_the_first_stage_has_more() {
        let named = |names: &[&str]| json!({"name": "first", "clusters": {"clusterNames": names}});
        for (stages, expected) in [
            (json!([]), "all: a bc de"),
            (json!([named(&["b", "d"])]), "first: bd; remaining: a c e"),
            (json!([named(&["x"]), {"name": "rest"}]), "first: ; rest: a bcde"),
            (json!([named(&["e"]), {"name": "rest", "atOnce": 3}]), "first: e; rest: abc d"),
        ] {
            let batches = |stage: &StagePlan| Vec::from_iter(stage.batches.iter().map(|it| it.concat())).join(" ");
            let plans = planned(json!({"stages": stages}));
            let gist = Vec::from_iter(plans.iter().map(|stage| format!("{}: {}", stage.name, batches(stage))));
            assert_eq!(gist.join("; "), expected);
        }
    }

    #[test]
    fn a_stage_inherits_the_gates_that_it_does_not_set() {
        let stage = json!({"approval": true, "soak": "1h", "window": {"days": ["Mon"], "from": "09:00"}});
        let plans = planned(json!({"soak": "1m", "checks": [{"name": "errors"}], "stages": [stage]}));
        let gates = ["approval", "window Mon 09:00-24:00 UTC", "healthy within 10m", "soak 1h", "check errors"];
        assert_eq!(plans[0].gates, gates);
    }
}
