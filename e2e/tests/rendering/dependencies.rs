use anyhow::ensure;
use flotilla_e2e::{
    Kind, Result, World,
    kinds::{BINDING, CLUSTER_POLICY, CLUSTER_ROLE, CONFIG_MAP, CUSTOMIZATION, DEPLOYMENT, NAMESPACE, POLICY, WORK},
    objects::{self, With},
    pages, until, until_eq,
};
use serde_json::{Value, json};

use crate::{BOTH, NOWHERE, WORLD, on_members, spread};

fn mounting(config_map: &str) -> Value {
    json!({"spec": {"template": {"spec": {"volumes": [{"name": "v", "configMap": {"name": config_map}}]}}}})
}

fn spread_workload(world: &World, namespace: &str, name: &str, config_map: &str, clusters: &[&str]) -> Result<()> {
    let workload = objects::deployment(namespace, name, 1).with(mounting(config_map));
    spread(world, &workload, clusters, json!({"propagateDeps": true}))
}

/// Installs `kind`, whose dependencies are the list in its `spec.needs`. Without that list the script fails.
fn install_needy_kind(world: &World, kind: Kind) -> Result<()> {
    world.install_everywhere(&objects::custom_kind(kind, true))?;
    let script = "function GetDependencies(object) return assert(object.spec.needs) end";
    let spec = json!({"target": kind.all(), "customizations": {"dependencyInterpretation": {"luaScript": script}}});
    world.hub.create(&objects::object(CUSTOMIZATION, "", &kind.name.to_lowercase()).with_spec(spec)).map(drop)
}

#[test]
fn a_dependency_follows_through_its_whole_life() -> Result<()> {
    WORLD.test(|world, ns| {
        for policy in pages::examples("docs/dependencies.md")? {
            world.hub.create(&policy.with(json!({"metadata": {"namespace": ns}})))?;
        }
        world.hub.create(&objects::deployment(ns, "web", 1).with(mounting("c")))?;
        until_eq("the workload", || world.holders(DEPLOYMENT, ns, "web"), ["member1"])?;
        let values = || on_members(world, CONFIG_MAP, ns, "c", "/data/v");

        world.hub.create(&objects::config_map(ns, "c", json!({"v": "late"})))?;
        until_eq("made after the workload", values, json!(["late", null]))?;
        world.hub.patch(CONFIG_MAP, ns, "c", json!({"data": {"v": "edited"}}))?;
        until_eq("edited", values, json!(["edited", null]))?;
        world.hub.delete(CONFIG_MAP, ns, "c")?;
        world.hub.create(&objects::config_map(ns, "c", json!({"v": "again"})))?;
        until_eq("made again", values, json!(["again", null]))?;

        world.hub.create(&objects::policy(ns, "own", &[CONFIG_MAP.named("c")], &["member2"]))?;
        until_eq("with a policy of its own", values, json!(["again", "again"]))?;
        world.hub.patch(POLICY, ns, "web", json!({"spec": {"propagateDeps": false}}))?;
        until_eq("by that policy alone", values, json!([null, "again"]))?;
        let finalizers = || world.hub.field(BINDING, ns, "web-deployment", "/metadata/finalizers");
        until_eq("the parent's finalizers", finalizers, json!(["karmada.io/binding-controller"]))
    })
}

#[test]
fn workloads_that_disagree_about_a_dependency_are_reported_in_karmadas_phrases() -> Result<()> {
    WORLD.test(|world, ns| {
        world.hub.create(&objects::config_map(ns, "c", json!({})))?;
        spread_workload(world, ns, "one", "c", &["member1"])?;
        let other =
            json!({"propagateDeps": true, "conflictResolution": "Overwrite", "preserveResourcesOnDeletion": true});
        spread(world, &objects::deployment(ns, "two", 1).with(mounting("c")), &["member1"], other)?;
        let phrases = [
            "ConflictResolution conflicted (Overwrite vs Abort)",
            "PreserveResourcesOnDeletion conflicted (true vs false)",
        ];
        until("the Event", || {
            let messages = world.hub.events(ns, "c-configmap", "DependencyPolicyConflict")?;
            Ok(messages.iter().any(|message| phrases.iter().all(|phrase| message.contains(phrase))))
        })
    })
}

#[test]
fn a_shared_dependency_goes_with_the_last_workload() -> Result<()> {
    WORLD.test(|world, ns| {
        world.hub.create(&objects::config_map(ns, "c", json!({})))?;
        spread_workload(world, ns, "one", "c", &["member1"])?;
        spread_workload(world, ns, "two", "c", &BOTH)?;
        let holders = || world.holders(CONFIG_MAP, ns, "c");
        until_eq("both", holders, BOTH)?;
        let uid = || world.members[0].field(CONFIG_MAP, ns, "c", "/metadata/uid");
        let first_uid = uid()?;

        world.hub.delete(DEPLOYMENT, ns, "two")?;
        until_eq("one workload left", holders, ["member1"])?;
        until("its binding is let go", || Ok(!world.hub.has(BINDING, ns, "two-deployment")?))?;
        assert_eq!(uid()?, first_uid);
        world.hub.delete(DEPLOYMENT, ns, "one")?;
        until_eq("none left", holders, NOWHERE)
    })
}

#[test]
fn a_former_dependency_stays_while_a_suspended_copy_needs_it() -> Result<()> {
    WORLD.test(|world, ns| {
        for name in ["old", "new"] {
            world.hub.create(&objects::config_map(ns, name, json!({})))?;
        }
        spread_workload(world, ns, "web", "old", &BOTH)?;
        let holders = || world.holders(CONFIG_MAP, ns, "old");
        until_eq("delivery", holders, BOTH)?;
        let suspension = json!({"dispatchingOnClusters": {"clusterNames": ["member2"]}});
        world.hub.patch(POLICY, ns, "web", json!({"spec": {"suspension": suspension}}))?;
        until("suspension", || {
            Ok(world.works_of(DEPLOYMENT, ns, "web")?.iter().any(|work| work["spec"]["suspendDispatching"] == true))
        })?;

        world.hub.patch(DEPLOYMENT, ns, "web", mounting("new"))?;
        until_eq("the new dependency", || world.holders(CONFIG_MAP, ns, "new"), ["member1"])?;
        until_eq("the old one", holders, ["member2"])?;
        world.stays("the old one", holders, ["member2"])?;
        world.hub.patch(POLICY, ns, "web", json!({"spec": {"suspension": null}}))?;
        until_eq("the new one after resuming", || world.holders(CONFIG_MAP, ns, "new"), BOTH)?;
        until_eq("the old one after resuming", holders, NOWHERE)
    })
}

#[test]
fn a_selector_follows_labels_and_a_failing_script_detaches_nothing() -> Result<()> {
    WORLD.test(|world, ns| {
        let kind = Kind::new("needs.example.io/v1", "Picker");
        install_needy_kind(world, kind)?;
        let needs = CONFIG_MAP.labelled(json!({"picked": "yes"}));
        spread(
            world,
            &objects::object(kind, ns, "p").with_spec(json!({"needs": [needs]})),
            &["member1"],
            json!({"propagateDeps": true}),
        )?;
        for name in ["a", "b"] {
            world.hub.create(&objects::config_map(ns, name, json!({})).with_labels(json!({"picked": "yes"})))?;
        }
        let held = || Ok([world.members[0].has(CONFIG_MAP, ns, "a")?, world.members[0].has(CONFIG_MAP, ns, "b")?]);
        until_eq("selected", held, [true, true])?;
        world.hub.patch(CONFIG_MAP, ns, "b", json!({"metadata": {"labels": {"picked": "no"}}}))?;
        until_eq("relabelled", held, [true, false])?;

        world.hub.patch(kind, ns, "p", json!({"spec": {"needs": null, "other": 1}}))?;
        until("the failure is told", || Ok(!world.hub.events(ns, "p", "GetDependenciesFailed")?.is_empty()))?;
        world.stays("while the script fails", held, [true, false])
    })
}

#[test]
fn namespaces_share_a_cluster_scoped_dependency() -> Result<()> {
    WORLD.test(|world, ns| {
        let (kind, other) = (Kind::new("needs.example.io/v1", "Tenant"), format!("{ns}-other"));
        install_needy_kind(world, kind)?;
        world.hub.create(&objects::object(NAMESPACE, "", &other))?;
        world.hub.create(&objects::object(CLUSTER_ROLE, "", ns))?;
        let uid = || world.members[0].field(CLUSTER_ROLE, "", ns, "/metadata/uid");
        world
            .hub
            .create(&objects::policy("", ns, &[kind.all()], &["member1"]).with_spec(json!({"propagateDeps": true})))?;
        for namespace in [ns, &other] {
            let tenant = objects::object(kind, namespace, "t").with_spec(json!({"needs": [CLUSTER_ROLE.named(ns)]}));
            world.hub.create(&tenant)?;
            until("the role", || {
                Ok(world.hub.has(BINDING, namespace, &format!("{ns}-clusterrole"))? && uid()?.is_string())
            })?;
        }
        let first_uid = uid()?;
        world.hub.delete(kind, ns, "t")?;
        let owner = "/metadata/annotations/resourcebinding.karmada.io~1namespace";
        until_eq("the hand-over", || world.members[0].field(CLUSTER_ROLE, "", ns, owner), json!(other))?;
        assert_eq!(uid()?, first_uid);
        world.hub.delete(kind, &other, "t")?;
        until_eq("after the last tenant", uid, Value::Null)
    })
}

#[test]
fn only_a_cluster_propagation_policy_takes_dependencies_from_outside_the_namespace() -> Result<()> {
    WORLD.test(|world, ns| {
        let (kind, other) = (Kind::new("needs.example.io/v1", "Borrower"), format!("{ns}-other"));
        install_needy_kind(world, kind)?;
        world.hub.create(&objects::object(NAMESPACE, "", &other))?;
        let needed = [(CONFIG_MAP, ns), (CONFIG_MAP, other.as_str()), (CLUSTER_ROLE, "")];
        for (kind, namespace) in needed {
            world.hub.create(&objects::object(kind, namespace, ns))?;
        }
        let needs = needed.map(|(kind, namespace)| kind.named(ns).with(json!({"namespace": namespace})));
        let borrower = objects::object(kind, ns, "b").with_spec(json!({"needs": needs}));
        spread(world, &borrower, &["member1"], json!({"propagateDeps": true}))?;
        let held = || needed.iter().map(|(kind, at)| world.members[0].has(*kind, at, ns)).collect::<Result<Vec<_>>>();
        until("the report", || Ok(!world.hub.events(ns, "b", "DependencyOutsideNamespace")?.is_empty()))?;
        until_eq("its own namespace's", held, [true, false, false])?;
        world.stays("its own namespace's", held, [true, false, false])?;

        let global = objects::policy("", ns, &[kind.all()], &["member1"]).with_spec(json!({"propagateDeps": true}));
        world.hub.create(&global)?;
        world.hub.delete(POLICY, ns, "b")?;
        until_eq("all of them", held, [true; 3])?;
        world.hub.delete(CLUSTER_POLICY, "", ns)?;
        until("the release", || Ok(!world.hub.has(CLUSTER_POLICY, "", ns)?))?;
        world.stays("what has followed", held, [true; 3])
    })
}

#[test]
fn changes_made_while_no_manager_ran_reach_dependencies() -> Result<()> {
    WORLD.exclusive(|world, ns| {
        for name in ["edited", "kept", "dropped"] {
            world.hub.create(&objects::config_map(ns, name, json!({"v": "1"})))?;
            spread_workload(world, ns, name, name, &["member1"])?;
            until_eq("delivery", || world.holders(CONFIG_MAP, ns, name), ["member1"])?;
        }
        world.manager.kill()?;
        world.hub.patch(CONFIG_MAP, ns, "edited", json!({"data": {"v": "2"}}))?;
        world.hub.patch(POLICY, ns, "kept", json!({"spec": {"preserveResourcesOnDeletion": true}}))?;
        for name in ["kept", "dropped"] {
            world.hub.delete(DEPLOYMENT, ns, name)?;
        }
        world.manager.restart(&[])?;

        until_eq("the edit", || world.members[0].field(CONFIG_MAP, ns, "edited", "/data/v"), json!("2"))?;
        until_eq("the deletion", || world.holders(CONFIG_MAP, ns, "dropped"), NOWHERE)?;
        until("no Work of the preserved one", || Ok(world.works_of(CONFIG_MAP, ns, "kept")?.is_empty()))?;
        assert_eq!(world.holders(CONFIG_MAP, ns, "kept")?, ["member1"]);

        world.settle()?;
        let mark = world.mark();
        world.manager.restart(&[])?;
        world.stays("the dependency", || world.holders(CONFIG_MAP, ns, "edited"), ["member1"])?;
        let writes = mark.writes()?;
        ensure!(writes.is_empty(), "a restart wrote {writes:?}");
        Ok(())
    })
}

/// Without `binding`, the Work is not made again before the typo takes the cluster away.
#[test]
fn a_dependency_stays_with_a_copy_whose_work_is_being_made_again() -> Result<()> {
    WORLD.exclusive(|world, ns| {
        world.hub.create(&objects::config_map(ns, "c", json!({})))?;
        spread_workload(world, ns, "web", "c", &["member1"])?;
        until_eq("the dependency", || world.holders(CONFIG_MAP, ns, "c"), ["member1"])?;
        world.settle_in(ns)?;
        world.manager.restart(&["--controllers=*,scheduler,-binding"])?;
        for work in world.works_of(DEPLOYMENT, ns, "web")? {
            world.hub.delete(WORK, "karmada-es-member1", work["metadata"]["name"].as_str().unwrap_or_default())?;
        }
        until("the Work to go", || Ok(world.works_of(DEPLOYMENT, ns, "web")?.is_empty()))?;
        let policy = world.hub.field(
            BINDING,
            ns,
            "web-deployment",
            "/metadata/annotations/propagationpolicy.karmada.io~1name",
        )?;
        let typo = json!({"spec": {"placement": {"clusterAffinity": {"clusterNames": ["member-1"]}}}});
        world.hub.patch(POLICY, ns, policy.as_str().unwrap_or_default(), typo)?;
        until("no cluster", || Ok(world.hub.field(BINDING, ns, "web-deployment", "/spec/clusters/0")?.is_null()))?;
        world.settle_in(ns)?;
        let needed_in = world.hub.field(BINDING, ns, "c-configmap", "/spec/requiredBy/0/clusters/0/name")?;
        assert_eq!((needed_in, world.holders(DEPLOYMENT, ns, "web")?), (json!("member1"), vec!["member1"]));

        world.hub.delete(DEPLOYMENT, ns, "web")?;
        world.manager.restart(&[])?;
        until_eq("the dependency to go with its workload", || world.holders(CONFIG_MAP, ns, "c"), NOWHERE)
    })
}
