//! A quota's status, from the status of its Works by cluster.

use flotilla_api::{
    conditions,
    quota::{self, ClusterQuotaStatus, FederatedResourceQuota, QuotaStatus},
    work::{APPLIED, WorkStatus},
};

/// When the quota `is_enforced`, the overall figures come from bindings, and stay as they are.
pub(super) fn status(quota: &FederatedResourceQuota, works: &[(String, WorkStatus)], is_enforced: bool) -> QuotaStatus {
    let mut aggregated_status: Vec<_> = works.iter().filter_map(|(cluster, work)| report(cluster, work)).collect();
    aggregated_status.sort_by(|left, right| left.cluster_name.cmp(&right.cluster_name));
    if is_enforced {
        return QuotaStatus { aggregated_status, ..quota.status.clone() };
    }
    let overall_used = quota::total(aggregated_status.iter().map(|it| &it.used));
    QuotaStatus { overall: quota.spec.overall.clone(), overall_used, aggregated_status }
}

/// Why members lack their ResourceQuota. Its Work has no template on which that would show.
pub(super) fn failures(works: &[(String, WorkStatus)]) -> impl Iterator<Item = String> {
    works.iter().filter_map(|(cluster, work)| {
        let failed = conditions::find(&work.conditions, APPLIED).filter(|applied| !applied.is_true())?;
        Some(format!("Cluster {cluster}: {}", failed.message))
    })
}

fn report(cluster: &str, work: &WorkStatus) -> Option<ClusterQuotaStatus> {
    let manifest = work.manifest_statuses.first().filter(|_| conditions::is_true(&work.conditions, APPLIED))?;
    let reported = serde_json::from_value(manifest.status.clone()?).ok()?;
    Some(ClusterQuotaStatus { cluster_name: cluster.to_owned(), ..reported })
}

#[cfg(test)]
mod tests {
    use serde_json::{Value, from_value, json};

    use super::*;

    #[test]
    fn applied_works_are_summed_unless_bindings_are() {
        let work = |cluster: &str, applied: &str, used: Value| {
            let status = json!({"conditions": [{"type": APPLIED, "status": applied, "message": "why"}],
                "manifestStatuses": [{"status": {"used": {"cpu": used}}}]});
            (cluster.to_owned(), from_value(status).unwrap())
        };
        let works = [
            work("b", "True", json!("500m")),
            work("a", "True", json!(1)),
            work("refusing", "False", json!(9)),
            work("garbled", "True", json!("much")),
            ("silent".to_owned(), WorkStatus::default()),
        ];
        let quota =
            from_value(json!({"spec": {"overall": {"cpu": 4}}, "status": {"overallUsed": {"cpu": 3}}})).unwrap();
        let members =
            json!([{"clusterName": "a", "used": {"cpu": "1"}}, {"clusterName": "b", "used": {"cpu": "500m"}}]);
        let summed = json!({"overall": {"cpu": "4"}, "overallUsed": {"cpu": "1500m"}, "aggregatedStatus": members});
        assert_eq!(json!(status(&quota, &works, false)), summed);
        assert_eq!(
            json!(status(&quota, &works, true)),
            json!({"overallUsed": {"cpu": "3"}, "aggregatedStatus": members})
        );
        assert_eq!(Vec::from_iter(failures(&works)), ["Cluster refusing: why"]);
    }
}
