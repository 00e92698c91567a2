//! `helm upgrade --reuse-values` renders the new templates with the older chart's defaults in place of their own.

use std::{fs, path::Path, process::Command};

use anyhow::ensure;
use flotilla_e2e::{Result, output};

use crate::in_repository;

#[test]
fn values_that_the_first_chart_lacked_have_their_defaults() -> Result<()> {
    let (dir, chart) = (tempfile::tempdir()?, in_repository("charts/flotilla"));
    let (reusing, first) = (dir.path().join("flotilla"), in_repository("e2e/tests/chart/first-values.yaml"));
    output(Command::new("cp").arg("-R").arg(&chart).arg(&reusing), "")?;
    fs::copy(&first, reusing.join("values.yaml"))?;
    for settings in [
        "mode=standalone,networkPolicy.enabled=true,clusterAPI.kubeconfigSecret.name=management",
        "hub.create=true",
        "hub.create=true,hub.replicas=3,hub.snapshots.claimName=snapshots,hub.restore=a.db",
        "mode=replace,hub.kubeconfigSecret.name=karmada",
        "mode=beside",
        "mode=agent,agent.clusterName=member,agent.pull=true",
        "mode=agent,agent.clusterName=member,mqtt.secretName=broker",
    ] {
        let render = |chart: &Path| {
            let mut helm = Command::new("helm");
            helm.args(["template", "flotilla"]).arg(chart).arg("--values").arg(&first);
            output(helm.arg(format!("--set=image.repository=flotilla,{settings}")), "")
        };
        let (reused, fresh) = (render(&reusing)?, render(&chart)?);
        let difference = reused.lines().zip(fresh.lines()).find(|(reused, fresh)| reused != fresh);
        ensure!(reused == fresh, "with {settings}: {difference:?}");
    }
    Ok(())
}
