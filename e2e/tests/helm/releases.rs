//! The commands of `docs/helm.md`, on a chart with CRDs, cluster-scoped kinds, a webhook and hooks.

use anyhow::ensure;
use flotilla_e2e::{
    ApiServer, Kind, Result, Shared, World,
    kinds::{CLUSTER_POLICY, CLUSTER_ROLE, CRD, DEPLOYMENT, SECRET, SERVICE},
    objects::{With, object},
    until, until_eq,
};
use serde_json::json;

use crate::{BOTH, NOWHERE, WORLD, guide::Guide};

const WEBHOOKS: Kind = Kind::new("admissionregistration.k8s.io/v1", "ValidatingWebhookConfiguration");
/// The release's objects. Coupons come from the chart's `crds` folder.
const OBJECTS: [(Kind, &str, &str); 7] = [
    (DEPLOYMENT, "shop", "shop"),
    (SERVICE, "shop", "shop"),
    (SECRET, "shop", "shop"),
    (Kind::new("shop.example/v1", "Coupon"), "shop", "shop"),
    (CLUSTER_ROLE, "", "shop"),
    (WEBHOOKS, "", "shop"),
    (CRD, "", "baskets.shop.example"),
];
const HOOKS: [&str; 4] = ["member1/shop-check", "member1/shop-migrate", "member2/shop-check", "member2/shop-migrate"];

static CALLS_WEBHOOKS: Shared<World> = Shared::new(|| World::builder().members(1).hub_calls_webhooks().start());

/// Whether the chart's webhook, which nothing serves, keeps `server` from taking an Ingress.
fn is_blocked(server: &ApiServer) -> Result<bool> {
    let kind = Kind::new("networking.k8s.io/v1", "Ingress");
    let backend = json!({"service": {"name": "web", "port": {"number": 80}}});
    let ingress = object(kind, "default", "web").with_spec(json!({"defaultBackend": backend}));
    match server.call("POST", &format!("{}?dryRun=All", server.path(kind, "default", "")?), Some(&ingress)) {
        Err(error) if format!("{error:#}").contains("failed calling webhook") => Ok(true),
        other => other.map(|_| false),
    }
}

fn wait_for_image(world: &World, image: &str) -> Result<()> {
    let pointer = "/spec/template/spec/containers/0/image";
    let mut members = world.members.iter();
    members.try_for_each(|member| until_eq("the image", || member.field(DEPLOYMENT, "shop", "shop", pointer), image))
}

#[test]
fn one_policy_takes_a_chart_from_install_to_uninstall() -> Result<()> {
    WORLD.test(|world, _| {
        let guide = Guide::open(world, "helm.md", "shop")?;
        let wait_for_all = |wanted: &[&str]| {
            let mut objects = OBJECTS.into_iter();
            objects.try_for_each(|(kind, ns, name)| until_eq(kind.name, || world.holders(kind, ns, name), wanted))
        };
        guide.follow("Installing")?;
        assert_eq!(guide.take_jobs(), HOOKS);
        wait_for_all(&BOTH)?;
        until_eq("a member to call the webhook", || is_blocked(&world.members[0]), true)?;
        let at_home = || Ok((is_blocked(&world.hub)?, world.holders(SECRET, "shop", "sh.helm.release.v1.shop.v1")?));
        world.stays("the hub's writes and Helm's record", at_home, (false, vec![]))?;

        let said = guide.follow("Checking")?;
        ensure!(said.contains("ClusterRole shop") && said.contains("release"), "{said}");
        ensure!(!said.contains("partly sent") && !said.contains("obeys") && !said.contains("no effect"), "{said}");
        let said = guide.run("flotilla check-hand-back")?;
        ensure!(said.contains("Karmada knows no HelmRelease selector"), "{said}");

        guide.follow("Upgrading")?;
        assert_eq!(guide.take_jobs(), HOOKS);
        wait_for_image(world, "nginx:1.28")?;
        guide.follow("Rolling back")?;
        wait_for_image(world, "nginx:1.27")?;
        guide.follow("Uninstalling")?;
        wait_for_all(&NOWHERE)?;
        until_eq("the hook's role", || world.holders(CLUSTER_ROLE, "", "migrations"), NOWHERE)
    })
}

#[test]
fn status_tells_of_a_partly_sent_release_and_of_a_webhook_that_blocks_the_hub() -> Result<()> {
    CALLS_WEBHOOKS.test(|world, _| {
        let (hub, guide) = (&world.hub, Guide::open(world, "helm.md", "shop")?);
        let status = || guide.run("flotilla status --namespace shop || true");
        let select = |selectors| json!({"resourceSelectors": selectors, "placement": {}});
        guide.run("helm install shop ./shop --namespace shop --create-namespace --no-hooks")?;
        ensure!(!status()?.contains("partly sent"), "a release that is not sent at all may be the hub's own");

        hub.create(
            &object(CLUSTER_POLICY, "", "shop").with_spec(select(json!([DEPLOYMENT.all(), SECRET.named("shop")]))),
        )?;
        let unsent = "the Helm release shop/shop is only partly sent: no policy has claimed ClusterRole shop, \
                      Coupon shop/shop, CustomResourceDefinition baskets.shop.example, Service shop/shop and 1 more";
        until("the warning", || Ok(status()?.contains(unsent)))?;

        let release =
            json!({"apiVersion": "flotilla.io/v1alpha1", "kind": "HelmRelease", "namespace": "shop", "name": "shop"});
        hub.patch(CLUSTER_POLICY, "", "shop", json!({"spec": select(json!([release]))}))?;
        until("the warning to end", || Ok(!status()?.contains("partly sent")))?;

        until_eq("the hub to call the webhook", || is_blocked(hub), true)?;
        let obeyed = "the hub obeys ValidatingWebhookConfiguration shop";
        for said in [status()?, guide.run("flotilla explain validatingwebhookconfiguration/shop || true")?] {
            ensure!(said.contains(obeyed) && said.contains("ingresses.networking.k8s.io"), "{said}");
        }

        guide.follow("On a hub that needs webhooks")?;
        until_eq("the hub to take Ingresses", || is_blocked(hub), false)?;
        guide.run("helm upgrade shop ./shop --namespace shop --no-hooks --set tag=1.28")?;
        until_eq("the member to call the webhook", || is_blocked(&world.members[0]), true)?;
        world.stays("who is blocked", || Ok([is_blocked(hub)?, is_blocked(&world.members[0])?]), [false, true])?;
        ensure!(!status()?.contains(obeyed));
        Ok(())
    })
}
