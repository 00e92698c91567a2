//! Real Helm against a hub whose members each get a full copy.

use std::{fs, process::Command, thread};

use anyhow::{anyhow, ensure};
use flotilla_e2e::{
    kinds::{DEPLOYMENT, STATEFUL_SET},
    output,
};

use crate::*;

#[test]
fn helm_waits_for_every_member_and_no_longer() -> Result<()> {
    WORLD.test(|world, ns| {
        let kinds = [DEPLOYMENT, STATEFUL_SET];
        let chart = world.site().dir().join(ns);
        fs::create_dir_all(chart.join("templates"))?;
        fs::write(chart.join("Chart.yaml"), "{apiVersion: v2, name: shop, version: 1.0.0}")?;
        for kind in kinds {
            let workload = objects::deployment(ns, "web", 2).with(kind.all());
            fs::write(chart.join(format!("templates/{}.yaml", kind.name)), format!("{workload:#}"))?;
        }
        world.hub.create(&objects::policy(ns, "shop", &kinds.map(Kind::all), &BOTH))?;

        let mut helm = Command::new("helm");
        helm.args(["install", "shop", "--wait", "--timeout=120s", "--namespace", ns]).arg(&chart);
        helm.arg("--kubeconfig").arg(world.hub.kubeconfig("admin")?).env("KUBECACHEDIR", chart.with_extension("cache"));
        let install = thread::spawn(move || output(&mut helm, ""));

        kinds.into_iter().try_for_each(|kind| world.members[0].report_ready(kind, ns, "web"))?;
        world.members[1].report_ready(DEPLOYMENT, ns, "web")?;
        until_eq("2 of 2", || world.hub.field(DEPLOYMENT, ns, "web", "/status/readyReplicas"), 2)?;
        world.stays("Helm waiting for the last StatefulSet", || Ok(install.is_finished()), false)?;

        world.members[1].report_ready(STATEFUL_SET, ns, "web")?;
        let said = install.join().map_err(|_| anyhow!("the thread that ran Helm panicked"))??;
        ensure!(said.contains("STATUS: deployed"), "{said}");
        Ok(())
    })
}
