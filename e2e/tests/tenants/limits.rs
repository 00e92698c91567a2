//! Nothing of a limited namespace reaches another cluster, and a limit deletes nothing.

use anyhow::ensure;
use flotilla_e2e::{
    Kind, Result, World,
    kinds::{BINDING, CLAIM, CLUSTER, CONFIG_MAP, DEPLOYMENT, NAMESPACE, QUOTA, SECRET, WORK},
    objects::{self, With},
    until, until_eq,
};
use serde_json::{Value, json};

use crate::{BOTH, SELECTOR, WORLD, limited_namespace, run, until_it_says};

const RESOURCE_QUOTA: Kind = Kind::new("v1", "ResourceQuota");

fn set_limit(world: &World, namespace: &str, selector: Value) -> Result<()> {
    world.hub.patch(NAMESPACE, "", namespace, json!({"metadata": {"annotations": {SELECTOR: selector}}})).map(drop)
}

/// Creates the Deployment `web` with a ConfigMap and a claim, for the clusters that `spec` leaves it.
fn deploy(world: &World, ns: &str, spec: Value) -> Result<()> {
    let policy = objects::policy(ns, "web", &[DEPLOYMENT.all()], &BOTH).with_spec(json!({"propagateDeps": true}));
    let (config, web) = (objects::config_map(ns, "conf", json!({})), objects::mounting_deployment(ns, "web", 4));
    [policy.with_spec(spec), config, objects::claim(ns, "data"), web]
        .iter()
        .try_for_each(|it| world.hub.create(it).map(drop))
}

/// The UIDs of what [`deploy`] has brought to a member.
fn uids(world: &World, member: usize, ns: &str) -> Result<Vec<Value>> {
    let objects = [(NAMESPACE, "", ns), (DEPLOYMENT, ns, "web"), (CONFIG_MAP, ns, "conf"), (CLAIM, ns, "data")];
    objects.iter().map(|(kind, ns, name)| world.members[member].field(*kind, ns, name, "/metadata/uid")).collect()
}

fn has_all(world: &World, member: usize, ns: &str) -> Result<bool> {
    Ok(uids(world, member, ns)?.iter().all(Value::is_string))
}

/// Brings what [`deploy`] creates to both members, with the test as its scheduler.
fn deliver_by_hand(world: &World, ns: &str) -> Result<()> {
    deploy(world, ns, json!({"schedulerName": "another"}))?;
    place(world, ns, &BOTH, json!({}))?;
    until("delivery", || Ok(has_all(world, 0, ns)? && has_all(world, 1, ns)?))
}

/// Writes the binding of `web` as a scheduler would.
fn place(world: &World, ns: &str, clusters: &[&str], annotations: Value) -> Result<()> {
    let clusters = Value::from_iter(clusters.iter().map(|name| json!({"name": name, "replicas": 4})));
    let patch = json!({"metadata": {"annotations": annotations}, "spec": {"clusters": clusters}});
    until("the binding", || world.hub.patch(BINDING, ns, "web-deployment", patch.clone()).map(|_| true))
}

/// Sets or removes the label `key` of member2.
fn relabel(world: &World, key: &str, value: Option<&str>) -> Result<()> {
    world.hub.patch(CLUSTER, "", "member2", json!({"metadata": {"labels": {key: value}}})).map(drop)
}

fn left_behind(world: &World, ns: &str) -> Result<usize> {
    Ok(run(&world.hub.kubeconfig("admin")?, &format!("status -n {ns}"))?.matches(" LeftBehind ").count())
}

fn replicas(world: &World, ns: &str) -> Result<Value> {
    world.members.iter().map(|member| member.field(DEPLOYMENT, ns, "web", "/spec/replicas")).collect()
}

fn divided() -> Value {
    let scheduling = json!({"replicaSchedulingType": "Divided", "replicaDivisionPreference": "Weighted"});
    json!({"placement": {"replicaScheduling": scheduling}})
}

fn works_on_member2(world: &World, ns: &str) -> Result<usize> {
    let works = world.hub.list(WORK, "karmada-es-member2")?;
    Ok(works.iter().filter(|work| work["spec"].to_string().contains(&format!("\"{ns}\""))).count())
}

#[test]
fn nothing_reaches_a_cluster_outside_the_limit_until_it_is_labelled() -> Result<()> {
    WORLD.test(|world, prefix| {
        let (hub, admin) = (&world.hub, world.hub.kubeconfig("admin")?);
        let label = |name| hub.patch(CLUSTER, "", name, json!({"metadata": {"labels": {prefix: "yes"}}}));
        label("member1")?;
        let ns = &limited_namespace(world, prefix, &format!("{prefix}=yes"))?;
        deploy(world, ns, divided())?;
        let assignments = BOTH.map(|name| json!({"clusterName": name, "hard": {"pods": "5"}}));
        let quota = json!({"overall": {"pods": "10"}, "staticAssignments": assignments});
        hub.create(&objects::object(QUOTA, ns, "team").with_spec(quota))?;
        let secret = hub.create(&objects::object(SECRET, ns, "key"))?;
        let resource = json!({"apiVersion": "v1", "kind": "Secret", "namespace": ns, "name": "key", "uid": secret["metadata"]["uid"]});
        let by_hand = json!({"resource": resource, "clusters": BOTH.map(|name| json!({"name": name}))});
        hub.create(&objects::object(BINDING, ns, "key-secret").with_spec(by_hand))?;

        until_eq("all replicas on member1", || replicas(world, ns), json!([4, null]))?;
        until("the rest on member1", || {
            let member = &world.members[0];
            Ok(has_all(world, 0, ns)? && member.has(RESOURCE_QUOTA, ns, "team")? && member.has(SECRET, ns, "key")?)
        })?;
        until_it_says(&admin, &format!("explain secret/key -n {ns}"), &["member2: NotRendered", "excludes the cluster"])?;
        let told = ["member2 is not used: the limit of the namespace excludes it", "Limit of the namespace"];
        let text = until_it_says(&admin, &format!("explain deploy/web -n {ns}"), &told)?;
        ensure!(!text.contains("differs from the policy's"), "{text}");
        until_it_says(&admin, &format!("explain ns/{ns}"), &told)?;
        until_it_says(&admin, "explain cluster/member2", &["Outside the limit of", ns, "site=member2", "Ready: Push"])?;
        until("the quota's Event", || Ok(hub.events(ns, "team", "SyncWorkFailed")?.concat().contains("is limited")))?;
        world.stays("the Works for member2", || works_on_member2(world, ns), 0)?;

        label("member2")?;
        until("member2 to be let in", || {
            Ok(world.members[1].has(SECRET, ns, "key")? && world.members[1].has(RESOURCE_QUOTA, ns, "team")?)
        })
    })
}

#[test]
fn a_limit_leaves_copies_behind_and_lifting_it_takes_them_up() -> Result<()> {
    WORLD.test(|world, ns| {
        let (admin, status) = (world.hub.kubeconfig("admin")?, format!("status -n {ns}"));
        let scale = |count: u32| world.hub.patch(DEPLOYMENT, ns, "web", json!({"spec": {"replicas": count}}));
        deploy(world, ns, divided())?;
        until("delivery", || Ok(has_all(world, 0, ns)? && has_all(world, 1, ns)?))?;
        let both = || anyhow::Ok([uids(world, 0, ns)?, uids(world, 1, ns)?]);
        let before = both()?;

        set_limit(world, ns, json!("site in member1"))?;
        until_it_says(&admin, &status, &["is invalid", "NotRendered"])?;
        scale(6)?;
        world.stays("the replicas under an invalid limit", || replicas(world, ns), json!([2, 2]))?;

        set_limit(world, ns, json!("site=nowhere"))?;
        until_it_says(&admin, &status, &["Unscheduled", "limited to clusters with site=nowhere"])?;
        until_eq("the rows that are left behind", || left_behind(world, ns), 6)?;

        set_limit(world, ns, json!("site=member1"))?;
        until_eq("all replicas on member1", || replicas(world, ns), json!([6, 2]))?;
        until_eq("the rows that are left behind", || left_behind(world, ns), 3)?;
        until_it_says(&admin, &format!("explain ns/{ns}"), &["member2: LeftBehind"])?;

        set_limit(world, ns, Value::Null)?;
        until_eq("an even division", || replicas(world, ns), json!([3, 3]))?;
        until_eq("the rows that are left behind", || left_behind(world, ns), 0)?;
        ensure!(both()? == before, "something was made anew");

        set_limit(world, ns, json!("site=member1"))?;
        until_eq("the rows that are left behind", || left_behind(world, ns), 3)?;
        let rows = run(&admin, &status)?;
        let row = rows.lines().find(|row| row.contains("deployment/web") && row.contains("LeftBehind"));
        let removal = row.and_then(|row| row.split("`kubectl ").nth(1)?.split('`').next()).unwrap_or_default();
        world.hub.kubectl(&Vec::from_iter(removal.split(' ')))?;
        until_eq("the release", || world.holders(DEPLOYMENT, ns, "web"), ["member1"])?;
        world.hub.delete(CONFIG_MAP, ns, "conf")?;
        until("a deleted template's copies to go", || Ok(world.holders(CONFIG_MAP, ns, "conf")?.is_empty()))?;
        ensure!(world.holders(CLAIM, ns, "data")? == BOTH);
        Ok(())
    })
}

#[test]
fn a_scheduler_that_ignores_the_limit_moves_nothing() -> Result<()> {
    WORLD.test(|world, prefix| {
        let ns = &limited_namespace(world, prefix, "site=member1")?;
        deploy(world, ns, json!({"schedulerName": "another"}))?;
        place(world, ns, &["member1"], json!({}))?;
        until("delivery", || has_all(world, 0, ns))?;
        let asked = "/spec/placement/clusterAffinity/labelSelector/matchExpressions";
        let wanted = json!([{"key": "site", "operator": "In", "values": ["member1"]}]);
        assert_eq!(world.hub.field(BINDING, ns, "web-deployment", asked)?, wanted);

        place(world, ns, &["member2"], json!({}))?;
        until_it_says(&world.hub.kubeconfig("admin")?, &format!("status -n {ns}"), &["excludes the cluster"])?;
        until_it_says(
            &world.hub.kubeconfig("admin")?,
            &format!("explain deploy/web -n {ns}"),
            &["`flotilla rebalance`"],
        )?;
        let state = || {
            let is_kept = |work: &Value| work["metadata"]["deletionTimestamp"].is_null();
            let kept = world.works_of(DEPLOYMENT, ns, "web")?.iter().any(is_kept);
            Ok((kept, has_all(world, 0, ns)?, works_on_member2(world, ns)?))
        };
        world.stays("the copies", state, (true, true, 0))
    })
}

/// `record` is what the binding has once the scheduler has followed a limit that no longer excludes member2.
fn a_former_exclusion_deletes_nothing(key: &str, record: &str) -> Result<()> {
    WORLD.test(|world, ns| {
        deliver_by_hand(world, ns)?;
        let before = uids(world, 1, ns)?;

        place(world, ns, &["member1"], json!({key: record}))?;
        until_eq("the rows that are left behind", || left_behind(world, ns), 3)?;
        until("the record to be forgotten", || {
            Ok(world.hub.get(BINDING, ns, "web-deployment")?["metadata"]["annotations"][key].is_null())
        })?;
        ensure!(uids(world, 1, ns)? == before, "something was deleted");
        Ok(())
    })
}

#[test]
fn a_limit_that_is_already_lifted_deletes_neither_a_copy_nor_what_it_needs() -> Result<()> {
    a_former_exclusion_deletes_nothing("flotilla.io/applied-limits", "site=member1;")
}

#[test]
fn a_label_that_is_already_changed_back_deletes_neither_a_copy_nor_what_it_needs() -> Result<()> {
    a_former_exclusion_deletes_nothing("flotilla.io/dropped-for-limit", "member2")
}

#[test]
fn relabelling_a_cluster_out_of_the_limit_moves_replicas_and_deletes_nothing() -> Result<()> {
    WORLD.test(|world, prefix| {
        let ns = &limited_namespace(world, prefix, &format!("!{prefix}"))?;
        deploy(world, ns, divided())?;
        until("delivery", || Ok(has_all(world, 0, ns)? && has_all(world, 1, ns)?))?;
        let before = uids(world, 1, ns)?;

        relabel(world, prefix, Some("out"))?;
        until_eq("all replicas on member1", || replicas(world, ns), json!([4, 2]))?;
        until_eq("the rows that are left behind", || left_behind(world, ns), 3)?;
        relabel(world, prefix, None)?;
        world.stays("the copies", || uids(world, 1, ns), before)
    })
}

#[test]
fn a_scheduler_that_follows_a_label_after_it_is_changed_back_deletes_nothing() -> Result<()> {
    WORLD.test(|world, prefix| {
        let ns = &limited_namespace(world, prefix, &format!("!{prefix}"))?;
        deliver_by_hand(world, ns)?;
        let before = uids(world, 1, ns)?;

        relabel(world, prefix, Some("out"))?;
        until_eq("the rows that are left behind", || left_behind(world, ns), 3)?;
        relabel(world, prefix, None)?;
        until_eq("the copies to be taken up", || left_behind(world, ns), 0)?;
        place(world, ns, &["member1"], json!({}))?;
        until_eq("the rows that are left behind", || left_behind(world, ns), 3)?;
        ensure!(uids(world, 1, ns)? == before, "something was deleted");
        Ok(())
    })
}

#[test]
fn a_label_that_flaps_deletes_nothing_and_leaves_no_failure() -> Result<()> {
    WORLD.test(|world, prefix| {
        let ns = &limited_namespace(world, prefix, &format!("!{prefix}"))?;
        deliver_by_hand(world, ns)?;
        let before = uids(world, 1, ns)?;

        [Some("out"), None].repeat(30).into_iter().try_for_each(|value| relabel(world, prefix, value))?;
        world.hub.patch(CONFIG_MAP, ns, "conf", json!({"data": {"edit": "last"}}))?;
        until_eq("the edit", || world.members[1].field(CONFIG_MAP, ns, "conf", "/data/edit"), json!("last"))?;
        until("every copy to be taken up", || {
            let rows = run(&world.hub.kubeconfig("admin")?, &format!("status -n {ns}"))?;
            Ok(!rows.contains("LeftBehind") && !rows.contains("NotRendered"))
        })?;
        world.stays("the copies", || uids(world, 1, ns), before)
    })
}
