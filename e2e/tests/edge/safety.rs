//! The deletion guard, the brake and left-behind claims on an edge member.

use anyhow::ensure;
use flotilla_e2e::{
    Result,
    kinds::{CLAIM, CLUSTER, DEPLOYMENT, POLICY},
    objects, until, until_eq,
};
use serde_json::json;

use crate::{EDGE, Edge, SHOP, policy};

fn wait_held(edge: &Edge, status: &str) -> Result<()> {
    until_eq("the condition", || edge.world.cluster_condition(SHOP, "DeletionsHeld"), status)
}

fn release(edge: &Edge) -> Result<()> {
    let annotations = json!({"flotilla.io/release-deletions": "true"});
    edge.hub().patch(CLUSTER, "", SHOP, json!({"metadata": {"annotations": annotations}})).map(drop)
}

#[test]
fn a_typo_is_held_until_it_is_undone_or_released_and_the_claim_stays() -> Result<()> {
    EDGE.exclusive(|edge, ns| {
        edge.hub().create(&objects::claim(ns, "data"))?;
        edge.hub().create(&objects::policy(ns, "all", &[DEPLOYMENT.all(), CLAIM.all()], &[SHOP]))?;
        edge.deploy(ns, "web")?;
        until("the claim", || edge.member().has(CLAIM, ns, "data"))?;
        let uid = || edge.member().field(DEPLOYMENT, ns, "web", "/metadata/uid");
        let is_claim_going = || Ok(edge.member().field(CLAIM, ns, "data", "/metadata/deletionTimestamp")?.is_string());
        let place = |name: &str| {
            let placement = json!({"clusterAffinity": {"clusterNames": [name]}});
            edge.hub().patch(POLICY, ns, "all", json!({"spec": {"placement": placement}}))
        };
        let before = uid()?;

        place("shpo")?;
        wait_held(edge, "True")?;
        place(SHOP)?;
        edge.scale(ns, "web", 3)?;
        edge.roll_out(ns, "web", 3)?;
        wait_held(edge, "False")?;
        assert_eq!(uid()?, before);

        place("shpo")?;
        wait_held(edge, "True")?;
        release(edge)?;
        edge.wait_no_work(ns, "web")?;
        ensure!(uid()?.is_null() && !is_claim_going()?, "the release did not take exactly the Deployment");
        edge.hub().remove(CLAIM, ns, "data")?;
        until("the claim to go with its template", is_claim_going)
    })
}

#[test]
fn the_brake_holds_a_deleted_templates_copy() -> Result<()> {
    EDGE.exclusive(|edge, ns| {
        edge.world.manager.restart(&["--max-member-deletions=0/1m"])?;
        edge.hub().create(&policy(ns))?;
        edge.deploy(ns, "web")?;
        edge.hub().delete(DEPLOYMENT, ns, "web")?;
        wait_held(edge, "True")?;
        ensure!(edge.member().has(DEPLOYMENT, ns, "web")?, "the copy went although it is held");
        release(edge)?;
        until_eq("the deletion", || edge.member().has(DEPLOYMENT, ns, "web"), false)
    })
}
