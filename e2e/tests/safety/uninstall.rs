//! Deleting flotilla's CRDs.

use anyhow::ensure;

use crate::*;

#[test]
fn deleting_the_crds_ends_and_takes_nothing_off_a_member() -> Result<()> {
    let world = World::builder().members(1).start()?;
    let test = || {
        let (ns, member) = ("default", &world.members[0]);
        application(&world, ns, &["member1"])?;
        let manifests = [objects::config_map(ns, "by-hand", json!({}))];
        let work = objects::object(flotilla_e2e::kinds::WORK, "karmada-es-member1", "by-hand");
        world.hub.create(&work.with_spec(json!({"workload": {"manifests": manifests}})))?;
        until("the hand-written Work", || member.has(CONFIG_MAP, ns, "by-hand"))?;
        let (before, mark) = (uids(&world, ns)?, member.mark());

        let crds = output(flotilla()?.arg("crds"), "")?;
        output(world.hub.kubectl_command()?.args(["delete", "--timeout=120s", "-f", "-"]), &crds)?;
        world.manager.process()?.ensure_running()?;
        ensure!(mark.writes()?.iter().all(|write| write.verb != "delete"), "{:?}", mark.writes()?);
        assert_eq!(uids(&world, ns)?, before);
        Ok(())
    };
    test().map_err(|error| error.context(world.site().keep_logs()))
}
