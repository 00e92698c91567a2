//! The manager when it cannot go as fast as work arrives.

use std::collections::HashMap;

use anyhow::ensure;
use flotilla_e2e::{
    Kind, Result, World,
    kinds::CONFIG_MAP,
    objects::{self, With, condition, object},
    until, until_eq,
};
use serde_json::json;

use crate::{WORLD, deliver};

const PRIORITY_LEVEL: Kind = Kind::new("flowcontrol.apiserver.k8s.io/v1", "PriorityLevelConfiguration");
const FLOW_SCHEMA: Kind = Kind::new("flowcontrol.apiserver.k8s.io/v1", "FlowSchema");

/// Makes `count` ConfigMaps and then one policy for them, so that all are due at once.
fn send_batch(world: &World, ns: &str, batch: &str, count: usize) -> Result<()> {
    let names: Vec<_> = (0..count).map(|number| format!("{batch}-{number}")).collect();
    for name in &names {
        world.hub.create(&objects::config_map(ns, name, json!({})))?;
    }
    let selectors: Vec<_> = names.iter().map(|name| CONFIG_MAP.named(name)).collect();
    world.hub.create(&objects::policy(ns, batch, &selectors, &["member1"])).map(drop)
}

fn arrived(world: &World, ns: &str) -> Result<usize> {
    Ok(world.members[0].list(CONFIG_MAP, ns)?.len())
}

#[test]
fn an_edit_overtakes_a_backlog() -> Result<()> {
    const BACKLOG: usize = 30;
    WORLD.exclusive(|world, ns| {
        deliver(world, ns, "edited")?;
        world.manager.restart(&["--cluster-api-qps=1", "--cluster-api-burst=3", "--concurrent-work-syncs=20"])?;
        send_batch(world, ns, "bulk", BACKLOG)?;
        until("a Work for each", || Ok(!world.works_of(CONFIG_MAP, ns, &format!("bulk-{}", BACKLOG - 1))?.is_empty()))?;

        let before = arrived(world, ns)?;
        world.hub.patch(CONFIG_MAP, ns, "edited", json!({"data": {"v": "2"}}))?;
        until_eq("the edit", || world.members[0].field(CONFIG_MAP, ns, "edited", "/data/v"), "2")?;
        let after = arrived(world, ns)?;
        ensure!(after < (before + 15).min(BACKLOG), "the edit waited from {before} to {after} deliveries");
        Ok(())
    })
}

/// Lets the ServiceAccount `default/<name>` patch one ConfigMap at a time, and refuses the rest with 429.
fn ration(world: &World, name: &str) -> Result<()> {
    let limited =
        json!({"nominalConcurrencyShares": 0, "borrowingLimitPercent": 0, "limitResponse": {"type": "Reject"}});
    world.hub.create(&object(PRIORITY_LEVEL, "", name).with_spec(json!({"type": "Limited", "limited": limited})))?;
    let rule = json!({
        "subjects": [{"kind": "ServiceAccount", "serviceAccount": {"namespace": "default", "name": name}}],
        "resourceRules": [{"verbs": ["patch"], "apiGroups": [""], "resources": ["configmaps"], "namespaces": ["*"]}],
    });
    let spec = json!({"priorityLevelConfiguration": {"name": name}, "matchingPrecedence": 100, "rules": [rule]});
    world.hub.create(&object(FLOW_SCHEMA, "", name).with_spec(spec))?;
    let dangling = || Ok(condition(&world.hub.get(FLOW_SCHEMA, "", name)?, "Dangling")["status"].clone());
    until_eq("the FlowSchema to take effect", dangling, "False")
}

#[test]
fn a_hub_that_answers_429_is_left_alone_as_it_asks_and_everything_arrives() -> Result<()> {
    const BATCH: usize = 4;
    WORLD.exclusive(|world, ns| {
        let token = world.hub.account_token(ns, json!([{"apiGroups": ["*"], "resources": ["*"], "verbs": ["*"]}]))?;
        ration(world, ns)?;
        world.manager.restart(&[&format!("--kubeconfig={}", world.hub.kubeconfig(&token)?.display())])?;

        let (mark, mut batches) = (world.hub.mark(), 0);
        until("a refusal", || {
            batches += 1;
            send_batch(world, ns, &format!("batch{batches}"), BATCH)?;
            until_eq("the batch", || arrived(world, ns), batches * BATCH)?;
            Ok(mark.writes_in(ns)?.iter().any(|write| write.code == 429))
        })?;

        let mut refused_at = HashMap::new();
        for claim in mark.writes_in(ns)?.into_iter().filter(|write| write.resource == "configmaps") {
            if let Some(refused) = refused_at.remove(&claim.name) {
                let pause = claim.received.duration_since(refused);
                ensure!(pause.as_secs() >= 1, "{} was tried again after {pause:?}", claim.name);
            }
            refused_at.extend((claim.code == 429).then_some((claim.name, claim.received)));
        }
        ensure!(refused_at.is_empty(), "never tried again: {refused_at:?}");
        Ok(())
    })
}
