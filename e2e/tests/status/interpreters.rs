//! Rules that change, fail or hang while the manager runs.

use std::{sync::mpsc, time::Duration};

use anyhow::ensure;
use flotilla_e2e::{HttpsServer, kinds::DEPLOYMENT, until};

use super::*;

const WEBHOOKS: Kind = Kind::new("config.karmada.io/v1alpha1", "ResourceInterpreterWebhookConfiguration");

/// Spreads `name` and has each member report 2 done.
fn spread_and_report(world: &World, kind: Kind, ns: &str, name: &str) -> Result<()> {
    spread(world, &objects::object(kind, ns, name).with_spec(json!({})))?;
    world.members.iter().try_for_each(|member| member.patch_status(kind, ns, name, json!({"done": 2})).map(drop))?;
    let reported = |at: usize| {
        anyhow::Ok(binding(world, kind, ns, name)?["status"]["aggregatedStatus"][at]["status"]["done"] == 2)
    };
    until("the binding shows each member", || Ok(reported(0)? && reported(1)?))
}

fn until_warned(world: &World, ns: &str, name: &str, about: &str) -> Result<()> {
    let events = || world.hub.events(ns, name, "AggregateStatusFailed");
    until("a warning", || Ok(events()?.iter().any(|message| message.contains(about))))
}

#[test]
fn a_customization_takes_effect_on_what_is_already_propagated() -> Result<()> {
    const KIND: Kind = Kind::new("taught.example.com/v1", "Lesson");
    WORLD.test(|world, ns| {
        let status = || world.hub.field(KIND, ns, "one", "/status");
        let teach = |finish| world.hub.patch(CUSTOMIZATION, "", ns, json!({"spec": summing(KIND, ns, finish)["spec"]}));
        world.install_everywhere(&objects::custom_kind(KIND, true))?;
        spread_and_report(world, KIND, ns, "one")?;
        world.settle_in(ns)?;
        ensure!(status()?.is_null(), "a kind without a rule got a status");

        world.hub.create(&summing(KIND, ns, ""))?;
        until_eq("the first rule", status, json!({"done": 4}))?;
        teach("error('out of chalk')")?;
        until_warned(world, ns, "one", "out of chalk")?;
        ensure!(status()? == json!({"done": 4}));
        teach("template.status.done = done * 10")?;
        until_eq("the fixed rule", status, json!({"done": 40}))
    })
}

#[test]
fn a_webhook_that_hangs_harms_only_its_kind() -> Result<()> {
    const KIND: Kind = Kind::new("hooked.example.com/v1", "Parcel");
    WORLD.test(|world, ns| {
        // Every call hangs until `release` is dropped.
        let (release, released) = mpsc::channel::<()>();
        let (called, calls) = mpsc::channel();
        let released = parking_lot::Mutex::new(released);
        let server = HttpsServer::start(world.site().pki(), move |_, review| {
            let _ = called.send(());
            let _ = released.lock().recv();
            let patch = json!([{"op": "add", "path": "/status", "value": {"by": "webhook"}}]);
            let response = json!({
                "uid": review["request"]["uid"], "successful": true,
                "patchType": "JSONPatch", "patch": objects::base64(patch.to_string()),
            });
            (200, json!({"apiVersion": review["apiVersion"], "kind": review["kind"], "response": response}))
        })?;
        let hook = json!({
            "name": "parcels.example.com", "interpreterContextVersions": ["v1alpha1"], "timeoutSeconds": 5,
            "clientConfig": {
                "url": format!("https://127.0.0.1:{}/", server.port()), "caBundle": objects::base64(&world.site().pki().ca),
            },
            "rules": [{
                "operations": ["AggregateStatus"], "apiGroups": ["hooked.example.com"], "apiVersions": ["v1"], "kinds": ["Parcel"],
            }],
        });
        world.install_everywhere(&objects::custom_kind(KIND, true))?;
        // More objects than a kind has workers.
        let names: Vec<_> = (0..7).map(|number| format!("parcel{number}")).collect();
        world.hub.create(&objects::policy(ns, "parcels", &[KIND.all()], &["member1"]))?;
        world.hub.create(&objects::object(WEBHOOKS, "", ns).with(json!({"webhooks": [hook]})))?;
        names.iter().try_for_each(|name| world.hub.create(&objects::object(KIND, ns, name)).map(drop))?;
        calls.recv_timeout(Duration::from_secs(60))?;

        spread(world, &objects::deployment(ns, "web", 2))?;
        world.members[0].report_ready(DEPLOYMENT, ns, "web")?;
        until_eq("another kind", || world.hub.field(DEPLOYMENT, ns, "web", "/status/readyReplicas"), json!(2))?;
        until_warned(world, ns, "parcel0", "parcels.example.com")?;

        drop(release);
        let answered = |name: &String| until_eq("recovery", || world.hub.field(KIND, ns, name, "/status/by"), json!("webhook"));
        names.iter().try_for_each(answered)?;
        world.hub.delete(WEBHOOKS, "", ns)
    })
}
