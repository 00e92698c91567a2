//! How long a workload may stay on a cluster with NoExecute taints.

use flotilla_api::{Taint, Time, Toleration};

/// The time from which `taints` evict a workload with `tolerations`, or `None` if they never do.
///
/// The first toleration that matches a taint decides for it.
pub fn eviction_time(taints: &[Taint], tolerations: &[Toleration]) -> Option<Time> {
    let evicting = taints.iter().filter(|taint| taint.effect == Taint::NO_EXECUTE);
    let time_for = |taint: &Taint| match tolerations.iter().find(|toleration| toleration.tolerates(taint)) {
        Some(toleration) => Some(taint.time_added?.plus_seconds(toleration.toleration_seconds?)),
        None => Some(Time::default()),
    };
    evicting.filter_map(time_for).min()
}

#[cfg(test)]
mod tests {
    use serde_json::{from_value, json};

    use super::*;

    #[test]
    fn the_least_tolerated_taint_decides() {
        let taints: Vec<Taint> = from_value(json!([
            {"key": "a", "effect": "NoExecute", "timeAdded": Time::from_unix(100)},
            {"key": "b", "effect": "NoExecute", "timeAdded": Time::from_unix(200)},
            {"key": "c", "effect": "NoSchedule"},
        ]))
        .unwrap();
        let cases = [
            (json!([]), Some(0)),
            (json!([{"key": "a"}]), Some(0)),
            (json!([{"key": "a"}, {"key": "b"}]), None),
            (json!([{"key": "a"}, {"key": "b", "tolerationSeconds": 30}]), Some(230)),
            (json!([{"operator": "Exists", "tolerationSeconds": 30}]), Some(130)),
        ];
        for (tolerations, wanted) in cases {
            let time = eviction_time(&taints, &from_value::<Vec<_>>(tolerations.clone()).unwrap());
            assert_eq!(time.map(Time::unix), wanted, "{tolerations}");
        }
    }
}
