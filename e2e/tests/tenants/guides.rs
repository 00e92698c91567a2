//! Runs the commands of the guides for tenants and troubleshooting.

use std::{env, path::Path, process::Command};

use anyhow::{Context, ensure};
use flotilla_e2e::{
    Result, World, flotilla,
    kinds::{CLUSTER, DEPLOYMENT, NAMESPACE, ROLLOUT},
    objects::{self, With},
    output, until, until_eq,
};
use serde_json::json;

use crate::{WORLD, run, until_it_says};

const TENANTS: &str = include_str!("../../../docs/tenants.md");
const TROUBLESHOOTING: &str = include_str!("../../../docs/troubleshooting.md");

fn blocks(page: &str) -> impl Iterator<Item = &str> {
    page.split("```sh\n").skip(1).filter_map(|rest| rest.split("```").next())
}

fn shell(world: &World, kubeconfig: &Path, script: &str) -> Result<String> {
    let (program, dir) = (flotilla()?, world.site().dir());
    let binaries = Path::new(program.get_program()).parent().context("the binary is in no folder")?;
    let mut shell = Command::new("sh");
    shell.args(["-ec", script]).current_dir(dir).env("KUBECONFIG", kubeconfig).env("KUBECACHEDIR", dir.join("guides"));
    output(shell.env("PATH", format!("{}:{}", binaries.display(), env::var("PATH")?)), "")
}

#[test]
fn the_guides_commands_work() -> Result<()> {
    WORLD.test(|world, _| {
        let (hub, admin) = (&world.hub, world.hub.kubeconfig("admin")?);
        for block in blocks(TENANTS) {
            if !block.starts_with("# As the tenant") {
                shell(world, &admin, block)?;
                continue;
            }
            let tenant = hub.kubeconfig(hub.kubectl(&["create", "token", "deployer", "-n", "shop"])?.trim())?;
            until_it_says(&tenant, "status -n shop", &["No workloads here"])?;
            let said = shell(world, &tenant, block)?;
            let shown = TENANTS.split("```text\n").nth(1).and_then(|rest| rest.split("```").next()).unwrap_or("none");
            ensure!(shown.lines().all(|line| said.contains(line)), "{said}");
            until_eq("delivery", || world.holders(DEPLOYMENT, "shop", "web"), ["member1"])?;
            ensure!(world.holders(NAMESPACE, "", "shop")? == ["member1"]);
        }
        until_it_says(&admin, "status -n shop --problems", &["LeftBehind"])?;
        world.members[1].report_ready(DEPLOYMENT, "shop", "web")?;

        let spec = json!({"resourceSelectors": [DEPLOYMENT.named("web")]});
        hub.kubectl_apply(&objects::object(NAMESPACE, "", "flotilla-revisions").to_string())?;
        hub.create(&objects::object(ROLLOUT, "shop", "web").with_spec(spec))?;
        until_it_says(&admin, "rollout status deploy/web -n shop --watch=false", &[])?;
        let mistyped = "status -n shop --cluster-selector evn=prod";
        ensure!(run(&admin, mistyped).is_err_and(|error| error.to_string().contains("no Cluster has the labels")));
        world.site().write("web.yaml", objects::deployment("shop", "web", 3).to_string())?;
        for line in blocks(TROUBLESHOOTING).flat_map(str::lines).filter_map(|line| line.strip_prefix("flotilla ")) {
            let is_endless = line.contains("--watch ");
            if !is_endless && ["status", "explain", "rollout"].iter().any(|command| line.starts_with(command)) {
                until(line, || Ok(!shell(world, &admin, &format!("flotilla -n shop {line}"))?.is_empty()))?;
            }
        }
        Ok(())
    })
}

#[test]
fn join_describes_a_member_and_keeps_what_it_is_not_given() -> Result<()> {
    WORLD.exclusive(|world, _| {
        let admin = world.hub.kubeconfig("admin")?;
        let join = format!("join member1 --cluster-kubeconfig={}", world.members[0].kubeconfig("standby")?.display());
        run(&admin, &format!("{join} --label tier=1,gpu=no --region eu --zone eu-a,eu-b --provider metal"))?;
        run(&admin, &format!("{join} --label tier=2"))?;
        let cluster = world.hub.get(CLUSTER, "", "member1")?;
        let (labels, spec) = (&cluster["metadata"]["labels"], &cluster["spec"]);
        let found =
            json!([labels["tier"], labels["gpu"], labels["site"], spec["region"], spec["zones"], spec["provider"]]);
        assert_eq!(found, json!(["2", "no", "member1", "eu", ["eu-a", "eu-b"], "metal"]));
        ensure!(run(&admin, &format!("{join} --label tier")).is_err_and(|it| it.to_string().contains("KEY=VALUE")));
        until_it_says(&admin, "explain cluster/member1", &["region eu", "gpu=no", "Ready: Push"]).map(drop)
    })
}
