//! FederatedResourceQuotas: static assignments, their status, and enforcement by a standalone manager.

use anyhow::ensure;
use flotilla_e2e::{
    Kind, Result, World, flotilla,
    kinds::{BINDING, DEPLOYMENT, QUOTA},
    objects::{self, With},
    pages, until, until_eq,
};
use serde_json::{Value, json};

use crate::{BOTH, NOWHERE, WORLD, on_members, spread};

const RESOURCE_QUOTA: Kind = Kind::new("v1", "ResourceQuota");

/// Creates the quota `team`, and waits until the manager knows it.
fn limit(world: &World, ns: &str, overall: Value) -> Result<()> {
    world.hub.create(&objects::object(QUOTA, ns, "team").with_spec(json!({"overall": overall})))?;
    until_eq("the limits in the status", || status(world, ns, "overall"), overall)
}

fn set_cpu(world: &World, ns: &str, key: &str, amount: &str) -> Result<()> {
    world.hub.patch(QUOTA, ns, "team", json!({"spec": {"overall": {key: amount}}}))?;
    until_eq("the new limit", || Ok(status(world, ns, "overall")?[key].clone()), amount)
}

fn status(world: &World, ns: &str, field: &str) -> Result<Value> {
    world.hub.field(QUOTA, ns, "team", &format!("/status/{field}"))
}

fn condition(world: &World, ns: &str, name: &str, type_: &str) -> Result<Value> {
    Ok(objects::condition(&world.hub.get(BINDING, ns, &format!("{name}-deployment"))?, type_))
}

fn edit(world: &World, ns: &str, spec: Value) -> Result<()> {
    world.hub.patch(DEPLOYMENT, ns, "web", json!({"spec": spec})).map(drop)
}

/// What a command prints about `ns`, whether or not it finds problems.
fn printed(world: &World, ns: &str, arguments: &[&str]) -> Result<String> {
    let mut command = flotilla()?;
    command.args(arguments).args(["-n", ns, "-o", "json", "--kubeconfig"]).arg(world.hub.kubeconfig("admin")?);
    Ok(String::from_utf8(flotilla_e2e::outcome(&mut command, "")?.stdout)?)
}

fn ensure_commands_name(world: &World, ns: &str, refusal: &str) -> Result<()> {
    let (status, explained) = (printed(world, ns, &["status"])?, printed(world, ns, &["explain", "deploy/web"])?);
    ensure!(status.contains(refusal), "{status}");
    ensure!(explained.contains(refusal) && explained.contains("raise the quota"), "{explained}");
    Ok(())
}

#[test]
fn static_assignments_reach_members_report_back_and_go_with_the_quota() -> Result<()> {
    WORLD.exclusive(|world, ns| {
        world.manager.restart(&["--feature-gates=FederatedQuotaEnforcement=false"])?;
        for quota in pages::examples("docs/quotas.md")? {
            world.hub.create(&quota.with(json!({"metadata": {"namespace": ns}})))?;
        }
        let holders = || world.holders(RESOURCE_QUOTA, ns, "team");
        until_eq("the ResourceQuotas", holders, BOTH)?;
        assert_eq!(on_members(world, RESOURCE_QUOTA, ns, "team", "/spec/hard/cpu")?, json!(["6", "4"]));
        for (member, used) in world.members.iter().zip(["1", "500m"]) {
            member.patch_status(RESOURCE_QUOTA, ns, "team", json!({"hard": {"cpu": "4"}, "used": {"cpu": used}}))?;
        }
        until_eq("the sum", || status(world, ns, "overallUsed"), json!({"cpu": "1500m"}))?;
        let second = json!({"clusterName": "member2", "hard": {"cpu": "4"}, "used": {"cpu": "500m"}});
        assert_eq!(status(world, ns, "aggregatedStatus/1")?, second);
        let used = || {
            world.manager.metric("flotilla_quota", &[("quota_namespace", ns), ("resource", "cpu"), ("type", "used")])
        };
        until_eq("the metric", used, Some(1.5))?;

        let assignments =
            json!([{"clusterName": "member1", "hard": {"cpu": "7"}}, {"clusterName": "typo", "hard": {}}]);
        world.hub.patch(QUOTA, ns, "team", json!({"spec": {"staticAssignments": assignments}}))?;
        until_eq("one ResourceQuota", holders, ["member1"])?;
        let hard = || world.members[0].field(RESOURCE_QUOTA, ns, "team", "/spec/hard");
        until_eq("the new limits", hard, json!({"cpu": "7"}))?;
        until_eq("the smaller sum", || status(world, ns, "overallUsed"), json!({"cpu": "1"}))?;
        assert!(printed(world, ns, &["status"])?.contains("lists typo, which is no Cluster"));

        world.manager.kill()?;
        world.hub.delete(QUOTA, ns, "team")?;
        world.manager.restart(&[])?;
        until_eq("no ResourceQuota", holders, NOWHERE)
    })
}

#[test]
fn more_replicas_wait_for_room_and_fewer_never_do() -> Result<()> {
    WORLD.test(|world, ns| {
        limit(world, ns, json!({"cpu": "500m", "services": "1"}))?;
        spread(world, &objects::deployment(ns, "web", 2), &BOTH, json!({}))?;
        until_eq("the usage", || status(world, ns, "overallUsed"), json!({"cpu": "400m"}))?;
        until("the warning", || Ok(world.hub.events(ns, "team", "NotEnforced")?.concat().contains("services")))?;

        edit(world, ns, json!({"replicas": 3}))?;
        until("the refusal", || Ok(condition(world, ns, "web", "Scheduled")?["reason"] == "QuotaExceeded"))?;
        let replicas = || on_members(world, DEPLOYMENT, ns, "web", "/spec/replicas");
        world.stays("the replicas", replicas, json!([2, 2]))?;
        let refusal = format!("Quota({ns}/team) exceeded for resource cpu: requested sum 600m, limit 500m.");
        ensure_commands_name(world, ns, &refusal)?;
        assert!(world.manager.metric("flotilla_quota_refusals_total", &[])? >= Some(1.0));

        set_cpu(world, ns, "cpu", "600m")?;
        until_eq("the replicas that now fit", replicas, json!([3, 3]))?;
        set_cpu(world, ns, "cpu", "100m")?;
        edit(world, ns, json!({"replicas": 1}))?;
        until_eq("fewer replicas, still over the limit", replicas, json!([1, 1]))
    })
}

#[test]
fn larger_requests_stay_on_the_hub_until_they_fit() -> Result<()> {
    WORLD.test(|world, ns| {
        limit(world, ns, json!({"requests.cpu": "300m"}))?;
        spread(world, &objects::deployment(ns, "web", 1), &BOTH, json!({}))?;
        let mut template = objects::pod_template("web");
        template["spec"]["containers"][0]["resources"]["requests"]["cpu"] = json!("200m");
        edit(world, ns, json!({"template": template}))?;

        let refused = || Ok(condition(world, ns, "web", "QuotaExceeded")?["status"] == "True");
        until("the refusal", refused)?;
        let pointer = "/spec/template/spec/containers/0/resources/requests/cpu";
        let requests = || on_members(world, DEPLOYMENT, ns, "web", pointer);
        world.stays("the requests", requests, json!(["100m", "100m"]))?;
        ensure_commands_name(world, ns, "exceeded for resource requests.cpu: requested sum 400m")?;

        world.hub.delete(QUOTA, ns, "team")?;
        until_eq("the larger requests", requests, json!(["200m", "200m"]))?;
        until_eq("the end of the refusal", refused, false)
    })
}

#[test]
fn limits_and_pods_are_enforced_also_for_what_ran_before_the_gate() -> Result<()> {
    WORLD.exclusive(|world, ns| {
        let limited = |cpu: &str| {
            let mut template = objects::pod_template("web");
            template["spec"]["containers"][0]["resources"]["limits"] = json!({"cpu": cpu});
            json!({"template": template})
        };
        world.manager.restart(&["--feature-gates=FederatedQuotaEnforcement=false"])?;
        limit(world, ns, json!({"limits.cpu": "1", "limits.memory": "1Gi", "pods": "3"}))?;
        spread(world, &objects::deployment(ns, "web", 1).with_spec(limited("1")), &BOTH, json!({}))?;
        let record = "/metadata/annotations/flotilla.io~1quota-charge";
        assert_eq!(world.hub.field(BINDING, ns, "web-deployment", record)?, Value::Null);
        world.manager.restart(&[])?;
        let used = json!({"limits.cpu": "2", "limits.memory": "128Mi", "pods": "2"});
        until_eq("the usage", || status(world, ns, "overallUsed"), used)?;

        let says = |type_: &str, words: &str| {
            until(words, || Ok(condition(world, ns, "web", type_)?["message"].to_string().contains(words)))
        };
        edit(world, ns, limited("2"))?;
        says("QuotaExceeded", "resource limits.cpu: requested sum 4, limit 1.")?;
        let limits =
            || on_members(world, DEPLOYMENT, ns, "web", "/spec/template/spec/containers/0/resources/limits/cpu");
        world.stays("the limits", limits, json!(["1", "1"]))?;
        set_cpu(world, ns, "limits.cpu", "8")?;
        until_eq("the limits that now fit", limits, json!(["2", "2"]))?;

        edit(world, ns, json!({"replicas": 2}))?;
        says("Scheduled", "resource pods: requested sum 4, limit 3.")?;
        world.hub.delete(DEPLOYMENT, ns, "web")
    })
}

#[test]
fn workloads_that_come_at_once_share_no_room() -> Result<()> {
    WORLD.test(|world, ns| {
        limit(world, ns, json!({"cpu": "300m"}))?;
        for number in 0..8 {
            world.hub.create(&objects::deployment(ns, &format!("web-{number}"), 1))?;
        }
        world.hub.create(&objects::policy(ns, "all", &[DEPLOYMENT.all()], &["member1"]))?;
        let with_reason = |reason: &str| {
            let mut bindings = world.hub.list(BINDING, ns)?;
            bindings.retain(|binding| objects::condition(binding, "Scheduled")["reason"] == reason);
            anyhow::Ok(bindings)
        };
        let counts = || Ok([with_reason("Success")?.len(), with_reason("QuotaExceeded")?.len()]);
        until_eq("the placed and the refused", counts, [3, 5])?;

        let placed = with_reason("Success")?;
        world.hub.delete(DEPLOYMENT, ns, placed[0]["spec"]["resource"]["name"].as_str().unwrap_or_default())?;
        until_eq("a successor", counts, [3, 4])?;
        until_eq("the usage", || status(world, ns, "overallUsed"), json!({"cpu": "300m"}))
    })
}
