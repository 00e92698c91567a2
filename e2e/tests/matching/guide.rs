//! The examples of `docs/policies.md` do what the page says.

use flotilla_e2e::{
    Result,
    kinds::{CLUSTER_BINDING, CLUSTER_ROLE, CONFIG_MAP, DEPLOYMENT},
    objects::{With, config_map, deployment, object},
    pages, until_eq,
};
use serde_json::json;

use crate::{WORLD, holder, wait_held};

#[test]
fn the_examples_claim_what_the_page_says() -> Result<()> {
    WORLD.test(|world, _| {
        let hub = &world.hub;
        for example in pages::examples("docs/policies.md")? {
            hub.create(&example)?;
        }
        hub.create(&config_map("shop", "prices", json!({})).with_labels(json!({"tier": "storefront"})))?;
        hub.create(&config_map("shop", "other", json!({})))?;
        hub.create(&deployment("shop", "checkout", 2).with_labels(json!({"tier": "storefront"})))?;
        hub.create(&deployment("shop", "reports", 1).with_labels(json!({"tier": "batch"})))?;
        hub.create(&object(CLUSTER_ROLE, "", "shop-reader"))?;

        wait_held(world, DEPLOYMENT, "shop", "web", "web")?;
        wait_held(world, CONFIG_MAP, "shop", "prices", "storefront")?;
        wait_held(world, CONFIG_MAP, "shop", "other", "shop-defaults")?;
        wait_held(world, DEPLOYMENT, "shop", "checkout", "checkout-in-east")?;
        wait_held(world, DEPLOYMENT, "shop", "reports", "batch")?;
        let role_binding = || Ok(holder(&hub.get(CLUSTER_BINDING, "", "shop-reader-clusterrole")?));
        until_eq("the role's binding", role_binding, "shop-defaults")
    })
}
