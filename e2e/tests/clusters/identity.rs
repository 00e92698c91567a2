//! Clusters that are the hub, or a second name for a member.

use flotilla_e2e::{
    AuditMark, Result, World,
    kinds::{CLUSTER, CONFIG_MAP, WORK},
    objects::{With, config_map, object, policy},
    until, until_eq,
};
use serde_json::json;

use crate::{WORLD, condition_text};

fn wait_refused(world: &World, cluster: &str, reason: &str) -> Result<()> {
    until_eq("the refusal", || condition_text(world, cluster, "Ready", "reason"), reason)
}

fn unjoin(world: &World, cluster: &str) -> Result<()> {
    world.hub.delete(CLUSTER, "", cluster)?;
    until_eq("the Cluster to go", || world.hub.has(CLUSTER, "", cluster), false)
}

fn point(world: &World, cluster: &str, url: &str) -> Result<()> {
    world.hub.patch(CLUSTER, "", cluster, json!({"spec": {"apiEndpoint": url}})).map(drop)
}

fn writes_of_config_maps(mark: &AuditMark, ns: &str) -> Result<Vec<String>> {
    Ok(mark.writes_in(ns)?.into_iter().map(|write| write.uri).filter(|uri| uri.contains("/configmaps")).collect())
}

#[test]
fn the_hub_and_a_second_name_are_never_ready() -> Result<()> {
    WORLD.exclusive(|world, ns| {
        let (hub, member) = (world.hub.url(), world.members[0].url());
        let [blind_on_hub, blind_on_member] =
            [&world.hub, &world.members[0]].map(|server| server.account_token(ns, json!([])));
        let cases = [
            ("hub", hub.replace("127.0.0.1", "localhost"), "manager".to_owned(), "ClusterIsHub"),
            ("twin", member.replace("127.0.0.1", "localhost"), "manager".to_owned(), "DuplicateCluster"),
            ("blind-hub", hub.to_owned(), blind_on_hub?, "ClusterIsHub"),
            ("blind-twin", format!("{member}/"), blind_on_member?, "DuplicateCluster"),
        ];
        for (name, url, token, _) in &cases {
            world.join(name, url, token)?;
        }
        for (name, _, _, reason) in &cases {
            wait_refused(world, name, reason)?;
            // The APIs are listed with the first `Ready`, and stay.
            assert!(world.cluster_condition(name, "CompleteAPIEnablements")?.is_null(), "{name} has been Ready");
        }
        assert!(condition_text(world, "twin", "Ready", "message")?.contains("already joined as member1"));
        cases.iter().try_for_each(|(name, ..)| world.hub.delete(CLUSTER, "", name))?;
        cases
            .iter()
            .try_for_each(|(name, ..)| until_eq("the Cluster to go", || world.hub.has(CLUSTER, "", name), false))
    })
}

#[test]
fn an_edited_endpoint_takes_neither_the_hub_nor_a_younger_clusters_member() -> Result<()> {
    WORLD.exclusive(|world, ns| {
        let [older, younger] = [&world.members[0], &world.members[1]];
        let overwriting = json!({"conflictResolution": "Overwrite"});
        world.hub.create(&policy(ns, "all", &[CONFIG_MAP.all()], &["member1"]).with_spec(overwriting))?;
        world.hub.create(&config_map(ns, "a", json!({})))?;
        until("delivery", || older.has(CONFIG_MAP, ns, "a"))?;
        world.settle_in(ns)?;

        let mark = world.mark();
        point(world, "member1", world.hub.url())?;
        wait_refused(world, "member1", "ClusterIsHub")?;
        world.manager.kill()?;
        point(world, "member1", younger.url())?;
        world.manager.restart(&[])?;
        wait_refused(world, "member1", "DuplicateCluster")?;
        world.stays("the younger Cluster", || world.cluster_condition("member2", "Ready"), "True")?;
        assert_eq!(writes_of_config_maps(&mark, ns)?, [""; 0]);

        point(world, "member1", older.url())?;
        world.hub.patch(CONFIG_MAP, ns, "a", json!({"data": {"v": "2"}}))?;
        until_eq("the edit", || older.field(CONFIG_MAP, ns, "a", "/data/v"), "2")
    })
}

#[test]
fn a_hub_that_was_stored_as_a_ready_member_is_unjoined_without_a_deletion() -> Result<()> {
    WORLD.exclusive(|world, ns| {
        world.join(ns, world.hub.url(), "manager")?;
        let works = format!("karmada-es-{ns}");
        let marks = json!({"metadata": {"labels": {"karmada.io/managed": "true", "work.karmada.io/permanent-id": "w"}}});
        let adopted = config_map(ns, "adopted", json!({})).with(marks.clone());
        world.hub.create(&adopted)?;
        let finalizer = json!({"metadata": {"finalizers": ["karmada.io/execution-controller"]}});
        let work = object(WORK, &works, "w").with(marks).with(finalizer);
        until("the Work", || Ok(world.hub.create(&work.clone().with_spec(json!({"workload": {"manifests": [adopted]}}))).is_ok()))?;
        wait_refused(world, ns, "ClusterIsHub")?;

        world.manager.kill()?;
        let ready = json!({"type": "Ready", "status": "True", "reason": "ClusterReady", "message": "", "lastTransitionTime": "2001-01-01T00:00:00Z"});
        world.hub.patch_status(CLUSTER, "", ns, json!({"conditions": [ready]}))?;
        world.hub.delete(WORK, &works, "w")?;
        world.hub.delete(CLUSTER, "", ns)?;
        let mark = world.mark();
        world.manager.restart(&[])?;
        until_eq("the Cluster to go", || world.hub.has(CLUSTER, "", ns), false)?;
        assert_eq!(writes_of_config_maps(&mark, ns)?, [""; 0]);
        Ok(())
    })
}

#[test]
fn of_two_names_that_appear_together_the_second_waits_until_the_first_is_unjoined() -> Result<()> {
    WORLD.exclusive(|world, ns| {
        let (member, [first, second]) = (world.spare_server(ns)?, ["name1", "name2"]);
        world.manager.kill()?;
        [first, second].iter().try_for_each(|name| world.join(name, member.url(), "manager"))?;
        world.manager.restart(&[])?;
        world.wait_ready(first)?;
        wait_refused(world, second, "DuplicateCluster")?;
        unjoin(world, first)?;
        world.wait_ready(second)?;
        unjoin(world, second)
    })
}
