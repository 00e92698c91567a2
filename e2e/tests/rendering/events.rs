//! The Events that `--routine-events` adds.

use flotilla_e2e::{
    Result,
    kinds::{DEPLOYMENT, OVERRIDE_POLICY, QUOTA},
    objects::{self, With},
    until,
};
use serde_json::json;

use crate::{WORLD, spread};

const ON_TEMPLATE: [&str; 8] = [
    "ApplyPolicySucceed",
    "GetReplicasSucceed",
    "ScheduleBindingSucceed",
    "GetDependenciesSucceed",
    "SyncWorkSucceed",
    "ApplyOverridePolicySucceed",
    "SyncSucceed",
    "AggregateStatusSucceed",
];
const ON_BINDING: [&str; 4] =
    ["ScheduleBindingSucceed", "SyncScheduleResultToDependenciesSucceed", "SyncWorkSucceed", "AggregateStatusSucceed"];
const ON_WORK: [&str; 4] = ["SyncSucceed", "WorkDispatching", "ReflectStatusSucceed", "InterpretHealthSucceed"];
const ON_QUOTA: [&str; 3] = ["SyncWorkSucceed", "AggregateStatusSucceed", "CollectOverallStatusSucceed"];

#[test]
fn each_step_that_succeeds_is_recorded_only_on_request() -> Result<()> {
    WORLD.exclusive(|world, ns| {
        spread(world, &objects::deployment(ns, "quiet", 1), &["member1"], json!({}))?;
        world.settle()?;
        world.manager.restart(&["--routine-events"])?;

        let rule = json!({"overriders": {"labelsOverrider": [{"operator": "add", "value": {"a": "b"}}]}});
        let overrides = json!({"resourceSelectors": [DEPLOYMENT.named("web")], "overrideRules": [rule]});
        world.hub.create(&objects::object(OVERRIDE_POLICY, ns, "web").with_spec(overrides))?;
        let assignment = json!({"clusterName": "member1", "hard": {"cpu": "9"}});
        let quota = json!({"overall": {"cpu": "9"}, "staticAssignments": [assignment]});
        world.hub.create(&objects::object(QUOTA, ns, "team").with_spec(quota))?;
        world.hub.create(&objects::config_map(ns, "conf", json!({})))?;
        spread(world, &objects::mounting_deployment(ns, "web", 1), &["member1"], json!({"propagateDeps": true}))?;
        world.members[0].patch_status(DEPLOYMENT, ns, "web", json!({"replicas": 1}))?;
        until("the ResourceQuota", || {
            let kind = flotilla_e2e::Kind::new("v1", "ResourceQuota");
            Ok(world.members[0].patch_status(kind, ns, "team", json!({"used": {"cpu": "1"}})).is_ok())
        })?;

        let works = world.works_of(DEPLOYMENT, ns, "web")?;
        let work = works[0]["metadata"]["name"].as_str().unwrap_or_default();
        for (namespace, name, reasons) in [
            (ns, "web", &ON_TEMPLATE[..]),
            (ns, "web-deployment", &ON_BINDING),
            ("karmada-es-member1", work, &ON_WORK),
            (ns, "team", &ON_QUOTA),
        ] {
            for reason in reasons {
                until(&format!("{reason} on {name}"), || Ok(!world.hub.events(namespace, name, reason)?.is_empty()))?;
            }
        }
        for reason in ["ApplyPolicySucceed", "ScheduleBindingSucceed", "SyncWorkSucceed"] {
            assert_eq!(world.hub.events(ns, "quiet", reason)?, [""; 0], "{reason}");
        }
        world.manager.restart(&[])
    })
}
