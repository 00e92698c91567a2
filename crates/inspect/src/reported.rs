//! What a binding's status passes on from Works and Clusters, which tenants may not read.

use std::borrow::Cow;

use flotilla_api::{
    Condition,
    binding::{Binding, DIAGNOSED, FULLY_APPLIED, IMAGES_APPLIED, NOT_READY},
    by_cluster,
    cluster::{Cluster, READY},
    conditions,
};
use flotilla_work::failed_condition;
use serde_json::Value;

const UNHEALTHY: &str = "it is applied, but not healthy";
const TIMED_OUT: &str = "ProgressDeadlineExceeded";

/// Karmada's manager keeps these conditions without renewing them, and its `FullyApplied` names no generation.
fn text_for<'a>(binding: &'a Binding, type_: &str, cluster: &str) -> Option<&'a str> {
    let [condition, applied] = [type_, FULLY_APPLIED].map(|type_| conditions::find(&binding.status.conditions, type_));
    let (condition, _) = condition.zip(applied).filter(|(a, b)| a.observed_generation == b.observed_generation)?;
    by_cluster::text_for(condition, cluster)
}

/// The images that were last applied in `cluster`.
pub(crate) fn images(binding: &Binding, cluster: &str) -> Vec<String> {
    text_for(binding, IMAGES_APPLIED, cluster).into_iter().flat_map(str::split_whitespace).map(str::to_owned).collect()
}

/// Why the copy in `cluster`, which reports `status`, is unhealthy.
pub(crate) fn why_unhealthy(binding: &Binding, cluster: &str, status: Option<&Value>) -> String {
    let status = status.unwrap_or(&Value::Null);
    let diagnosis = text_for(binding, DIAGNOSED, cluster);
    let condition = match status["conditions"].as_array().into_iter().flatten().any(|it| it["reason"] == TIMED_OUT) {
        true => Some("its rollout has exceeded its progress deadline".to_owned()),
        false if lacks_address(status) => Some("no load balancer has given it an address".to_owned()),
        // That too few replicas are available adds nothing to the reason why.
        false => failed_condition::describe(status, |it| diagnosis.is_none() || it["type"] != "Available"),
    };
    let causes: Vec<_> = condition.as_deref().into_iter().chain(diagnosis).collect();
    if causes.is_empty() { UNHEALTHY.into() } else { format!("{UNHEALTHY}: {}", causes.join("; ")) }
}

fn lacks_address(status: &Value) -> bool {
    status["loadBalancer"].is_object() && status["loadBalancer"]["ingress"].as_array().is_none_or(Vec::is_empty)
}

/// The `known` Clusters, or else stand-ins for those of `binding`, with nothing but their names and whether the binding
/// calls them ready.
pub(crate) fn clusters<'a>(binding: &Binding, known: Option<&'a [Cluster]>) -> Cow<'a, [Cluster]> {
    let stand_in = |name: &str| {
        let mut cluster = Cluster::default();
        let is_ready = text_for(binding, DIAGNOSED, name) != Some(NOT_READY);
        cluster.metadata.name = name.into();
        cluster.status.conditions.push(Condition::new(READY, is_ready, "Reported", "the binding says so"));
        cluster
    };
    known.map_or_else(|| binding.spec.expected_clusters().into_iter().map(stand_in).collect(), Cow::Borrowed)
}

#[cfg(test)]
mod tests {
    use serde_json::{from_value, json};

    use super::*;

    fn binding(applied_generation: i64) -> Binding {
        let mut binding: Binding = from_value(json!({"spec": {"clusters": [{"name": "a"}, {"name": "b"}],
            "resource": {"apiVersion": "v1", "kind": "Pod", "name": "p"}}}))
        .unwrap();
        binding.status.conditions = vec![
            Condition::new(FULLY_APPLIED, true, "R", "").observing(applied_generation),
            by_cluster::condition(DIAGNOSED, "R", [("a", "OOMKilled"), ("b", NOT_READY)]).unwrap().observing(2),
            by_cluster::condition(IMAGES_APPLIED, "R", [("a", "app:1 proxy:2")]).unwrap().observing(2),
        ];
        binding
    }

    #[test]
    fn a_binding_alone_tells_images_causes_and_readiness() {
        let (binding, status) = (binding(2), json!({"conditions": [{"type": "Available", "status": "False"}]}));
        assert_eq!(images(&binding, "a"), ["app:1", "proxy:2"]);
        assert_eq!(why_unhealthy(&binding, "a", Some(&status)), format!("{UNHEALTHY}: OOMKilled"));
        assert_eq!(why_unhealthy(&binding, "c", Some(&status)), format!("{UNHEALTHY}: Available is False"));
        assert!(why_unhealthy(&binding, "c", Some(&json!({"loadBalancer": {}}))).ends_with("has given it an address"));
        assert_eq!(Vec::from_iter(clusters(&binding, None).iter().map(Cluster::is_ready)), [true, false]);
    }

    #[test]
    fn what_was_left_at_a_hand_back_is_not_shown() {
        assert_eq!((images(&binding(0), "a").len(), why_unhealthy(&binding(0), "a", None).as_str()), (0, UNHEALTHY));
    }
}
