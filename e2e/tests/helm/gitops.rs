//! The commands of `docs/gitops.md`.

use anyhow::ensure;
use flotilla_e2e::{
    Result,
    kinds::{CLUSTER_ROLE, CONFIG_MAP, DEPLOYMENT},
    until_eq,
};

use crate::{BOTH, NOWHERE, WORLD, guide::Guide};

#[test]
fn a_folder_is_sent_whole_and_shows_no_drift() -> Result<()> {
    WORLD.test(|world, _| {
        let guide = Guide::open(world, "gitops.md", "outlet")?;
        guide.follow("Sending a namespace")?;
        until_eq("the ConfigMap", || world.holders(CONFIG_MAP, "outlet", "prices"), BOTH)?;
        guide.follow("Cluster-scoped objects")?;
        until_eq("the role", || world.holders(CLUSTER_ROLE, "", "outlet-reader"), BOTH)?;
        ensure!(guide.follow("Drift on the hub")?.is_empty());

        let said = guide.follow("Previewing a change")?;
        ensure!(said.contains("Service outlet/web") && said.contains("member2"), "{said}");

        guide.follow("Removing")?;
        until_eq("the Deployment", || world.holders(DEPLOYMENT, "outlet", "web"), NOWHERE)
    })
}
