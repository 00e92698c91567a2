//! Kinds that come and go, share a name, or have several versions.

use flotilla_e2e::{
    Kind, Result, Signal,
    kinds::{BINDING, CONFIG_MAP, CRD, POLICY, SERVICE_ACCOUNT},
    objects::{With, custom_kind, object, policy},
    until, until_eq,
};
use serde_json::json;

use crate::{POLICY_ID, WORLD, binding_of, holder, wait_held};

#[test]
fn a_kind_may_appear_vanish_and_come_back() -> Result<()> {
    const COMET: Kind = Kind::new("comets.example.io/v1", "Comet");
    WORLD.exclusive(|world, ns| {
        world.hub.create(&policy(ns, "p", &[COMET.all()], &["east"]))?;
        until("an Event", || Ok(world.hub.events(ns, "p", "SelectorMatchesNothing")?.concat().contains("Comet")))?;
        // The collector never learns of a kind that is so short-lived.
        world.collector.signal(Signal::STOP)?;
        for _ in 0..2 {
            world.hub.install(&custom_kind(COMET, false))?;
            world.hub.create(&object(COMET, ns, "halley"))?;
            wait_held(world, COMET, ns, "halley", "p")?;
            world.hub.delete(CRD, "", "comets.comets.example.io")?;
            until("the binding to go", || Ok(world.hub.list(BINDING, ns)?.is_empty()))?;
        }
        world.hub.delete(POLICY, ns, "p")?;
        until("the policy to go", || Ok(!world.hub.has(POLICY, ns, "p")?))
    })
}

#[test]
fn a_kind_that_is_unserved_for_a_while_loses_nothing_and_catches_up() -> Result<()> {
    const MOON: Kind = Kind::new("moons.example.io/v1", "Moon");
    WORLD.exclusive(|world, ns| {
        // The collector takes an owner for gone if it looks it up while its version is not served.
        world.collector.signal(flotilla_e2e::Signal::STOP)?;
        let crd = custom_kind(MOON, true);
        let serve = |served: bool| {
            let version = crd["spec"]["versions"][0].clone().with(json!({"served": served}));
            world.hub.patch(CRD, "", "moons.moons.example.io", json!({"spec": {"versions": [version]}}))
        };
        world.hub.install(&crd)?;
        world.hub.create(&policy(ns, "p", &[MOON.all()], &["east"]))?;
        world.hub.create(&object(MOON, ns, "io"))?;
        wait_held(world, MOON, ns, "io", "p")?;
        let uid = world.hub.field(BINDING, ns, "io-moon", "/metadata/uid")?;

        serve(false)?;
        until("the manager to notice", || {
            world.hub.patch(POLICY, ns, "p", json!({"spec": {"priority": fastrand::u16(..)}}))?;
            Ok(!world.hub.events(ns, "p", "SelectorMatchesNothing")?.is_empty())
        })?;
        world.hub.patch(POLICY, ns, "p", json!({"spec": {"propagateDeps": true}}))?;
        world.stays("the binding", || world.hub.field(BINDING, ns, "io-moon", "/metadata/uid"), uid)?;
        serve(true)?;
        until_eq("the policy's change", || world.hub.field(BINDING, ns, "io-moon", "/spec/propagateDeps"), true)
    })
}

#[test]
fn namesakes_of_two_groups_each_get_a_binding() -> Result<()> {
    let twins = [Kind::new("left.example.io/v1", "Twin"), Kind::new("right.example.io/v1", "Twin")];
    WORLD.test(|world, ns| {
        for twin in twins {
            world.hub.install(&custom_kind(twin, true))?;
            world.hub.create(&object(twin, ns, "x"))?;
        }
        world.hub.create(&policy(ns, "p", &twins.map(Kind::all), &["east"]))?;
        until_eq("two bindings", || Ok(world.hub.list(BINDING, ns)?.len()), 2)?;
        let bindings = world.hub.list(BINDING, ns)?;
        assert_eq!(bindings[0]["metadata"]["name"], "x-twin");
        assert_ne!(bindings[0]["spec"]["resource"]["apiVersion"], bindings[1]["spec"]["resource"]["apiVersion"]);
        Ok(())
    })
}

#[test]
fn an_object_is_claimed_once_whichever_versions_are_selected() -> Result<()> {
    let (stable, beta) = (Kind::new("coins.example.io/v1", "Coin"), Kind::new("coins.example.io/v1beta1", "Coin"));
    WORLD.test(|world, ns| {
        let crd = custom_kind(stable, true);
        let first = crd["spec"]["versions"][0].clone();
        let second = first.clone().with(json!({"name": "v1beta1", "storage": false}));
        world.hub.install(&crd.with_spec(json!({"versions": [first, second]})))?;
        world.hub.create(&policy(ns, "beta", &[beta.named("penny")], &["east"]))?;
        world.hub.create(&policy(ns, "stable", &[stable.all()], &["west"]))?;
        world.hub.create(&object(stable, ns, "penny"))?;

        for (policy, kind) in [("beta", beta), ("stable", stable)] {
            wait_held(world, stable, ns, "penny", policy)?;
            world.settle_in(ns)?;
            assert_eq!(binding_of(world, stable, ns, "penny")?["spec"]["resource"]["apiVersion"], kind.api_version);
            assert_eq!(world.hub.list(BINDING, ns)?.len(), 1);
            world.hub.delete(POLICY, ns, policy)?;
        }
        wait_held(world, stable, ns, "penny", "")
    })
}

#[test]
fn claims_left_on_an_unnamed_kind_are_found_and_only_such_kinds_watched() -> Result<()> {
    const QUOTA: Kind = Kind::new("v1", "ResourceQuota");
    WORLD.exclusive(|world, ns| {
        world.hub.create(&policy(ns, "p", &[SERVICE_ACCOUNT.all()], &["east"]))?;
        world.hub.create(&object(SERVICE_ACCOUNT, ns, "bound"))?;
        wait_held(world, SERVICE_ACCOUNT, ns, "bound", "p")?;

        world.manager.kill()?;
        world.hub.patch(POLICY, ns, "p", json!({"spec": {"resourceSelectors": [CONFIG_MAP.all()]}}))?;
        let marks = json!({"metadata": {
            "labels": {POLICY_ID: "gone"},
            "annotations": {"propagationpolicy.karmada.io/namespace": ns, "propagationpolicy.karmada.io/name": "gone"},
        }});
        world.hub.create(&object(QUOTA, ns, "unbound").with(marks))?;
        let mark = world.hub.mark();
        world.manager.restart(&[])?;

        wait_held(world, SERVICE_ACCOUNT, ns, "bound", "")?;
        until_eq("the claim without a binding", || Ok(holder(&world.hub.get(QUOTA, ns, "unbound")?)), "")?;
        let is_cached = || world.manager.metric("flotilla_cache_objects", &[("kind", QUOTA.name)]);
        until("its watch to end", || Ok(is_cached()?.unwrap_or_default() == 0.0))?;

        let requests = mark.requests()?;
        let is_watched =
            |resource| requests.iter().any(|request| request.verb == "watch" && request.resource == resource);
        assert_eq!(["configmaps", "pods", "jobs", "roles"].map(is_watched), [true, false, false, false]);
        Ok(())
    })
}
