//! A rollout's stages, checked and with their defaults filled in.

use flotilla_api::{
    LabelSelector,
    cluster::Cluster,
    policy::ClusterAffinity,
    rollout::{self, BatchSize, Check, StagedRollout},
};
use flotilla_runtime::flag;

use super::window::Window;

#[derive(Clone, Debug, Default)]
pub(crate) struct Stage {
    pub(crate) name: String,
    clusters: Option<ClusterAffinity>,
    /// Whether the user wrote the stage, as opposed to its taking the clusters that no other stage has.
    pub(crate) is_written: bool,
    pub(crate) approval: bool,
    pub(crate) window: Option<Window>,
    at_once: Option<BatchSize>,
    /// In seconds.
    pub(crate) soak: i64,
    pub(crate) timeout: i64,
    pub(crate) checks: Vec<Check>,
}

impl Stage {
    pub(crate) fn matches(&self, cluster: &Cluster) -> bool {
        self.clusters.as_ref().is_none_or(|affinity| affinity.matches(cluster))
    }

    /// The size of a batch when `clusters` take part in the stage.
    pub(crate) fn batch_size(&self, clusters: usize) -> usize {
        self.at_once.as_ref().and_then(|size| size.of(clusters)).unwrap_or(clusters)
    }

    /// `self` with what `settings` overrides.
    fn with(self, settings: &rollout::StageSettings, sources: &[&str]) -> Result<Self, String> {
        let seconds = |field, text: &str, default| match flag::duration(text) {
            _ if text.is_empty() => Ok(default),
            Ok(duration) => Ok(i64::try_from(duration.as_millis().div_ceil(1000)).unwrap_or(i64::MAX)),
            Err(error) => Err(format!("{field}: {error}")),
        };
        let (soak, timeout) =
            (seconds("soak", &settings.soak, self.soak)?, seconds("timeout", &settings.timeout, self.timeout)?);
        if timeout == 0 {
            return Err("timeout: must be longer than 0".into());
        }
        for (index, check) in settings.checks.iter().flatten().enumerate() {
            validate_check(check, sources).map_err(|error| format!("checks[{index}].{error}"))?;
        }
        Ok(Self { soak, timeout, checks: settings.checks.clone().unwrap_or(self.checks), ..self })
    }
}

/// The stages in order; the last matches every cluster. `sources` are the names of the manager's Prometheus servers.
/// The error names the field that is wrong.
pub(crate) fn parse(rollout: &StagedRollout, sources: &[&str]) -> Result<Vec<Stage>, String> {
    let spec = &rollout.spec;
    for (index, selector) in spec.resource_selectors.iter().enumerate() {
        let wrong = |error| format!("spec.resourceSelectors[{index}].{error}");
        if !selector.namespace.is_empty() && !rollout.reaches(&selector.namespace) {
            return Err(wrong("namespace: only a ClusterStagedRollout reaches another namespace".into()));
        }
        validate_labels(selector.label_selector.as_ref()).map_err(wrong)?;
    }
    let last = parse_stage(&spec.last_stage(), &Stage::default(), sources).map_err(|error| format!("spec.{error}"))?;
    let last = Stage { is_written: false, ..last };
    let written = spec.stages.iter().enumerate().map(|(index, stage)| {
        parse_stage(stage, &last, sources).map_err(|error| format!("spec.stages[{index}].{error}"))
    });
    written.chain([Ok(last.clone())]).collect()
}

fn parse_stage(stage: &rollout::Stage, defaults: &Stage, sources: &[&str]) -> Result<Stage, String> {
    if let Some(size) = stage.at_once.as_ref().filter(|size| size.of(1).is_none()) {
        return Err(format!("atOnce: {size} is neither a number above 0 nor a percentage from 1% to 100%"));
    }
    if let Some(affinity) = &stage.clusters {
        validate_labels(affinity.label_selector.as_ref()).map_err(|error| format!("clusters.{error}"))?;
        let mut tests = affinity.field_selector.iter().flat_map(|fields| &fields.match_expressions);
        if tests.any(|it| !matches!((&*it.key, &*it.operator), ("provider" | "region" | "zone", "In" | "NotIn"))) {
            return Err("clusters.fieldSelector: a test takes provider, region or zone, and In or NotIn".into());
        }
    }
    let written = Stage {
        name: stage.name.clone(),
        clusters: stage.clusters.clone(),
        is_written: true,
        approval: stage.approval,
        window: stage.window.as_ref().map(Window::parse).transpose().map_err(|error| format!("window.{error}"))?,
        at_once: stage.at_once.clone(),
        ..defaults.clone()
    };
    written.with(&stage.settings, sources)
}

fn validate_labels(selector: Option<&LabelSelector>) -> Result<(), String> {
    selector.map_or(Ok(()), LabelSelector::validate).map_err(|error| format!("labelSelector: {error}"))
}

fn validate_check(check: &Check, sources: &[&str]) -> Result<(), String> {
    match (check.min, check.max) {
        _ if !sources.contains(&check.source.as_str()) => {
            let known = if sources.is_empty() { "none".into() } else { sources.join(", ") };
            Err(format!("source: the manager has no --rollout-prometheus named {:?}; it has {known}", check.source))
        }
        (None, None) => Err("max: a check needs min, max or both".into()),
        (Some(min), Some(max)) if min > max => Err("min: it is above max".into()),
        _ if check.query.replace("${cluster}", "").contains("${") => {
            Err("query: the only variable is ${cluster}".into())
        }
        _ => Ok(()),
    }
}

#[cfg(test)]
mod tests {
    use serde_json::{Value, json};

    use super::*;

    fn stages(spec: Value) -> Result<Vec<Stage>, String> {
        parse(&serde_json::from_value(json!({"metadata": {"namespace": "shop"}, "spec": spec})).unwrap(), &["main"])
    }

    #[test]
    fn a_stage_inherits_what_it_does_not_set() {
        let checks = json!([{"name": "up", "source": "main", "query": "up", "min": 1}]);
        let written = json!([{"name": "a", "soak": "1500ms", "checks": []}, {"name": "b", "atOnce": "34%"}]);
        let stages = stages(json!({"soak": "1h30m", "checks": checks, "stages": written})).unwrap();
        let gist = Vec::from_iter(stages.iter().map(|it| (&*it.name, it.soak, it.checks.len(), it.batch_size(6))));
        assert_eq!(gist, [("a", 2, 0, 6), ("b", 5400, 1, 3), ("remaining", 5400, 1, 2)]);
    }

    #[test]
    fn bad_input_is_named_by_its_field() {
        let check = |source, query, max: Option<i32>| json!([{"source": source, "query": query, "max": max}]);
        let regions = json!({"fieldSelector": {"matchExpressions": [{"key": "regoin", "operator": "In"}]}});
        let cases = [
            (json!({"checks": check("mian", "up", Some(1))}), "spec.checks[0].source: "),
            (json!({"checks": check("main", "up", None)}), "spec.checks[0].max: "),
            (json!({"checks": check("main", "up{c='${clsuter}'}", Some(1))}), "spec.checks[0].query: "),
            (json!({"timeout": "0s"}), "spec.timeout: "),
            (json!({"stages": [{}, {"atOnce": "120%"}]}), "spec.stages[1].atOnce: "),
            (json!({"stages": [{"atOnce": 0}]}), "spec.stages[0].atOnce: "),
            (json!({"stages": [{"window": {"timeZone": "Mars/Olympus"}}]}), "spec.stages[0].window.timeZone: "),
            (json!({"stages": [{"clusters": regions}]}), "spec.stages[0].clusters.fieldSelector: "),
            (json!({"resourceSelectors": [{"namespace": "other"}]}), "spec.resourceSelectors[0].namespace: "),
        ];
        for (spec, field) in cases {
            let error = stages(spec).unwrap_err();
            assert!(error.starts_with(field), "{error}");
        }
    }
}
