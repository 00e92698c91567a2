//! Which FederatedResourceQuota refuses a workload, and what is wrong with a quota itself.

use flotilla_api::{binding::Binding, quota::FederatedResourceQuota};

use crate::Problem;

const REMEDY: &str = "raise the quota's spec.overall, or lower the replicas or requests in its namespace";

/// Why the members run an earlier revision of the template, if a quota is the cause.
pub(crate) fn refused_edit(binding: &Binding) -> Option<Problem> {
    binding.refused_edit().map(|why| Problem::new(format!("its latest edit is refused: {why}"), REMEDY))
}

/// Gives the quota's remedy to the problem that reports its refusal of `binding`'s replicas, and adds a refused edit.
pub(crate) fn explain(binding: &Binding, problems: &mut Vec<Problem>) {
    if let Some(why) = binding.refused_replicas() {
        problems.iter_mut().filter(|it| it.what.ends_with(why)).for_each(|it| it.remedy = REMEDY.into());
    }
    problems.extend(refused_edit(binding));
}

/// What is wrong with `quota`. `joined` is `None` if the user may not list Clusters.
pub(crate) fn problems_of(quota: &FederatedResourceQuota, joined: Option<&[&str]>) -> Vec<Problem> {
    let (name, status) = (format!("FederatedResourceQuota {}", quota.metadata.key()), &quota.status);
    let exceeded = quota.spec.overall.iter().filter_map(|(key, limit)| {
        let used = status.overall_used.get(key).filter(|used| *used > limit)?;
        Some(Problem::new(format!("{name} is exceeded: {used} of {key} is used, and the limit is {limit}"), REMEDY))
    });
    let assigned = quota.spec.static_assignments.iter().map(|it| it.cluster_name.as_str());
    let silent = assigned.filter(|cluster| status.aggregated_status.iter().all(|it| it.cluster_name != *cluster));
    let silent = silent.map(|cluster| match joined.is_none_or(|joined| joined.contains(&cluster)) {
        true => Problem::new(
            format!("{name}: {cluster} has not reported its ResourceQuota"),
            "if that lasts, read the quota's Events with `kubectl describe`",
        ),
        false => Problem::new(
            format!("{name}: staticAssignments lists {cluster}, which is no Cluster"),
            "fix the name, or join that cluster",
        ),
    });
    exceeded.chain(silent).collect()
}

#[cfg(test)]
mod tests {
    use serde_json::json;

    use super::*;

    #[test]
    fn excess_silent_members_and_unknown_clusters_are_problems() {
        let quota = json!({"metadata": {"namespace": "n", "name": "q"},
            "spec": {"overall": {"cpu": 1, "pods": 2},
                "staticAssignments": [{"clusterName": "a"}, {"clusterName": "b"}, {"clusterName": "c"}]},
            "status": {"overallUsed": {"cpu": 2, "pods": 2}, "aggregatedStatus": [{"clusterName": "a"}]}});
        let problems = problems_of(&serde_json::from_value(quota).unwrap(), Some(&["a", "b"]));
        let wanted = [
            "FederatedResourceQuota n/q is exceeded: 2 of cpu is used, and the limit is 1",
            "FederatedResourceQuota n/q: b has not reported its ResourceQuota",
            "FederatedResourceQuota n/q: staticAssignments lists c, which is no Cluster",
        ];
        assert_eq!(Vec::from_iter(problems.iter().map(|problem| &problem.what)), wanted);
    }
}
