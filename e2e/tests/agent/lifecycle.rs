//! Deletions and restarts.

use flotilla_e2e::{
    Result,
    kinds::{CONFIG_MAP, NAMESPACE, SECRET},
    objects::{With, config_map, deployment, object},
    until, until_eq,
};
use serde_json::json;

use crate::{
    MEMBER,
    rig::{Rig, map_id, maps},
};

#[test]
fn delete_options_decide_what_stays() -> Result<()> {
    MEMBER.test(|member, ns| {
        let rig = Rig::start(member, ns)?;
        let orphans = json!({"orphaningRules": [map_id(ns, "kept")]});
        let some = json!({"deleteOption": {"propagationPolicy": "SelectivelyOrphan", "selectivelyOrphans": orphans}});
        rig.apply("w", 1, &maps(ns, &["kept", "gone", "dropped"], "1"), "True")?;
        rig.apply("w", 2, &maps(ns, &["kept", "gone"], "1").with(some), "True")?;
        assert!(!member.has(CONFIG_MAP, ns, "dropped")?);
        rig.apply("o", 1, &maps(ns, &["orphan"], "1"), "True")?;
        rig.send("o", 2, &maps(ns, &["orphan"], "1").with(json!({"deleteOption": {"propagationPolicy": "Orphan"}})))?;
        for id in ["o", "w", "never-seen"] {
            rig.delete(id)?;
        }
        let left = member.list(CONFIG_MAP, ns)?;
        assert_eq!(left.iter().map(|map| &map["metadata"]["name"]).collect::<Vec<_>>(), ["kept", "orphan"]);
        assert!(left.iter().all(|map| map["metadata"]["labels"].is_null()), "the marks are gone");
        assert!(member.list(SECRET, ns)?.is_empty(), "the records are gone");
        Ok(())
    })
}

#[test]
fn deleted_waits_for_the_objects_finalizers() -> Result<()> {
    MEMBER.test(|member, ns| {
        let rig = Rig::start(member, ns)?;
        rig.apply("w", 1, &maps(ns, &["a"], "1"), "True")?;
        member.patch(CONFIG_MAP, ns, "a", json!({"metadata": {"finalizers": ["agent.test/hold"]}}))?;
        rig.begin_deletion("w")?;
        until("Deleting", || Ok(rig.condition("w", "Deleting")["message"].to_string().contains("finalizers")))?;
        assert!(rig.condition("w", "Deleted").is_null());
        member.patch(CONFIG_MAP, ns, "a", json!({"metadata": {"finalizers": null}}))?;
        rig.wait_deleted("w")
    })
}

#[test]
fn a_shared_object_goes_with_its_last_work() -> Result<()> {
    MEMBER.test(|member, ns| {
        let rig = Rig::start(member, ns)?;
        rig.apply("first", 1, &maps(ns, &["a"], "1"), "True")?;
        rig.apply("second", 1, &maps(ns, &["a"], "1"), "True")?;
        let uid = member.field(CONFIG_MAP, ns, "a", "/metadata/uid")?;
        rig.apply("second", 2, &maps(ns, &["a"], "2"), "True")?;
        until_eq("the older manifest to yield", || Ok(rig.condition("first", "Applied")["status"].clone()), "False")?;
        rig.delete("second")?;
        until_eq("its return", || member.field(CONFIG_MAP, ns, "a", "/data/v"), "1")?;
        assert_eq!(member.field(CONFIG_MAP, ns, "a", "/metadata/uid")?, uid);
        rig.delete("first")?;
        assert!(!member.has(CONFIG_MAP, ns, "a")?);
        Ok(())
    })
}

#[test]
fn a_namespace_is_not_deleted_over_other_peoples_objects() -> Result<()> {
    MEMBER.test(|member, ns| {
        let (rig, inner) = (Rig::start(member, ns)?, format!("{ns}-inner"));
        let manifests = [object(NAMESPACE, "", &inner), config_map(&inner, "ours", json!({}))];
        rig.apply("w", 1, &json!({"manifests": manifests}), "True")?;
        member.create(&config_map(&inner, "theirs", json!({})))?;
        rig.delete("w")?;
        assert!(member.field(NAMESPACE, "", &inner, "/metadata/deletionTimestamp")?.is_null());
        assert!(!member.has(CONFIG_MAP, &inner, "ours")?);
        Ok(())
    })
}

#[test]
fn a_restart_keeps_versions_and_writes_nothing() -> Result<()> {
    MEMBER.test(|member, ns| {
        let rig = Rig::start(member, ns)?;
        let config = json!({"resourceIdentifier": map_id(ns, "a"), "updateStrategy": {"type": "ServerSideApply"}});
        let manifests = [config_map(ns, "a", json!({"v": "2"})), deployment(ns, "web", 1)];
        let bundle = json!({"manifests": manifests, "manifestConfigs": [config]});
        rig.apply("w", 2, &bundle, "True")?;
        rig.agent.kill()?;
        rig.forget();
        let mark = member.mark();
        rig.agent.restart()?;
        assert_eq!(rig.resync_request()?, json!([{"resourceID": "w", "resourceVersion": 2}]));
        rig.apply("w", 2, &bundle, "True")?;
        rig.send("w", 1, &maps(ns, &["a"], "1"))?;
        until_eq("the old version to be dropped", || rig.dropped("stale"), 1)?;
        // The sentinel gets a record of its own.
        let records = member.list(flotilla_e2e::kinds::SECRET, ns)?;
        let is_ours = |write: &&flotilla_e2e::Request| {
            write.resource != "secrets" || records.iter().any(|record| record["metadata"]["name"] == *write.name)
        };
        let writes = || Ok(mark.writes_in(ns)?.iter().filter(is_ours).count());
        flotilla_e2e::stays_after(|| rig.send_sentinel(ns), "no write", writes, 0)?;
        rig.delete("w")?;
        assert!(!member.has(CONFIG_MAP, ns, "a")?);
        Ok(())
    })
}

#[test]
fn drift_is_repaired_after_a_restart_with_no_broker() -> Result<()> {
    MEMBER.test(|member, ns| {
        let rig = Rig::start(member, ns)?;
        rig.apply("w", 1, &maps(ns, &["a"], "1"), "True")?;
        rig.agent.kill()?;
        rig.broker.process.kill()?;
        member.delete(CONFIG_MAP, ns, "a")?;
        rig.agent.restart()?;
        until("the repair", || member.has(CONFIG_MAP, ns, "a"))?;
        rig.forget();
        rig.broker.restart()?;
        assert_eq!(rig.resync_request()?[0]["resourceID"], "w");
        Ok(())
    })
}
