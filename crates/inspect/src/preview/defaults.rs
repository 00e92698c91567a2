//! The defaults that Kubernetes gives its commonest kinds, for when a member cannot be asked for them.

use serde_json::{Map, Value};

/// Puts each field of `live` back that `planned` lacks and that the server would fill in with the same value.
pub(super) fn restore(planned: &mut Value, live: &Value) {
    let group = planned["apiVersion"].as_str().and_then(|text| text.split_once('/')).map_or("", |(group, _)| group);
    if matches!(group, "" | "apps" | "batch") && planned["kind"] != "ConfigMap" {
        restore_within(planned, live);
    }
}

fn restore_within(planned: &mut Value, live: &Value) {
    match (planned, live) {
        (Value::Object(planned), Value::Object(live)) => {
            for (name, value) in live {
                if let Some(own) = planned.get_mut(name) {
                    restore_within(own, value);
                } else if is_default(name, value, planned) {
                    planned.insert(name.clone(), value.clone());
                }
            }
        }
        (Value::Array(planned), Value::Array(live)) => {
            for (position, own) in planned.iter_mut().enumerate() {
                let namesake = own.get("name").and_then(|name| live.iter().find(|it| it.get("name") == Some(name)));
                namesake.or(live.get(position)).inspect(|live| restore_within(own, live));
            }
        }
        _ => {}
    }
}

/// `beside` holds the fields next to it.
fn is_default(name: &str, value: &Value, beside: &Map<String, Value>) -> bool {
    let text = |name: &str| beside.get(name).and_then(Value::as_str);
    match (name, value) {
        (_, Value::Null) => true,
        ("rollingUpdate", _) if text("type").is_some_and(|it| it != "RollingUpdate") => false,
        (_, Value::Object(fields)) => fields.iter().all(|(name, value)| is_default(name, value, fields)),
        ("targetPort", _) => beside.get("port") == Some(value),
        ("serviceAccount", _) => beside.get("serviceAccountName") == Some(value),
        ("imagePullPolicy", _) => {
            let image = text("image").unwrap_or_default().rsplit('/').next().unwrap_or_default();
            let floats = !image.contains(':') || image.ends_with(":latest");
            value == if floats { "Always" } else { "IfNotPresent" }
        }
        _ => {
            let value = value.as_str().map_or_else(|| value.to_string(), str::to_owned);
            DEFAULTS.split_whitespace().any(|pair| pair.split_once('=') == Some((name, &value)))
        }
    }
}

const DEFAULTS: &str = "
    progressDeadlineSeconds=600 revisionHistoryLimit=10 type=RollingUpdate maxSurge=25% maxUnavailable=25%
    podManagementPolicy=OrderedReady partition=0 whenDeleted=Retain whenScaled=Retain
    dnsPolicy=ClusterFirst restartPolicy=Always schedulerName=default-scheduler terminationGracePeriodSeconds=30
    terminationMessagePath=/dev/termination-log terminationMessagePolicy=File protocol=TCP defaultMode=420 apiVersion=v1
    scheme=HTTP timeoutSeconds=1 periodSeconds=10 successThreshold=1 failureThreshold=3
    type=ClusterIP sessionAffinity=None internalTrafficPolicy=Cluster externalTrafficPolicy=Cluster
    allocateLoadBalancerNodePorts=true type=Opaque volumeMode=Filesystem
    backoffLimit=6 completionMode=NonIndexed suspend=false concurrencyPolicy=Allow
    successfulJobsHistoryLimit=3 failedJobsHistoryLimit=1";

#[cfg(test)]
mod tests {
    use serde_json::json;

    use super::*;

    #[test]
    fn only_a_value_that_the_server_would_choose_comes_back() {
        let object = |spec: Value| json!({"apiVersion": "apps/v1", "kind": "Deployment", "spec": spec});
        let container = |name: &str, policy: &str| json!({"name": name, "image": "app:1", "imagePullPolicy": policy});
        let strategy = json!({"type": "RollingUpdate", "rollingUpdate": {"maxSurge": "25%"}});
        let live = object(json!({"strategy": strategy, "revisionHistoryLimit": 3,
            "containers": [container("a", "IfNotPresent"), container("b", "Always")]}));
        let bare = |name: &str| json!({"name": name, "image": "app:1"});
        let mut planned = object(json!({"containers": [bare("b"), bare("a")]}));
        restore(&mut planned, &live);
        assert_eq!(
            planned["spec"],
            json!({"strategy": strategy, "containers": [bare("b"), container("a", "IfNotPresent")]})
        );
    }
}
