//! `flotilla ui` in headless Chromium.

mod access;
mod actions;
mod browser;
mod pages;

use std::sync::OnceLock;

use anyhow::{anyhow, ensure};
use flotilla_e2e::{
    Console, Result, Shared, World,
    kinds::DEPLOYMENT,
    objects::{self, With},
    until_eq,
};
use serde_json::{Value, json};

use self::browser::Browser;

static WORLD: Shared<World> = Shared::new(|| World::builder().members(2).start());
static BROWSER: OnceLock<Result<Browser>> = OnceLock::new();

const BOTH: [&str; 2] = ["member1", "member2"];

/// Runs `test` alone with the one browser, and fails if a page throws or breaks its content security policy.
fn browse(test: impl FnOnce(&World, &str, &Browser) -> Result<()>) -> Result<()> {
    WORLD.exclusive(|world, ns| {
        let browser = BROWSER.get_or_init(|| Browser::start(world.site())).as_ref();
        let browser = browser.map_err(|error| anyhow!("the browser did not start: {error:#}"))?;
        let outcome = test(world, ns, browser);
        let faults = browser.faults()?;
        ensure!(faults.is_empty(), "the browser logged {faults:?}; the test's outcome is {outcome:?}");
        outcome
    })
}

/// Starts a console for the administrator, and opens its link.
fn sign_in(world: &World, browser: &Browser, flags: &[&str]) -> Result<Console> {
    let console = Console::as_admin(world, flags)?;
    browser.open(&console.link()?)?;
    until_eq("the page to be live", || browser.texts("#session .badge"), ["Live"]).map(|()| console)
}

/// Waits until the fleet shows so many `copies`, all healthy. Its rows move when the last problem goes, so an earlier
/// click can miss them.
fn wait_healthy(browser: &Browser, copies: usize) -> Result<()> {
    until_eq("the states", || browser.texts("tbody .badge"), vec!["Healthy"; copies])
}

/// Sends the Deployment `name` to `clusters`, which report it as ready.
fn deploy(world: &World, ns: &str, name: &str, clusters: &[&str]) -> Result<()> {
    world.hub.create(&objects::policy(ns, name, &[DEPLOYMENT.named(name)], clusters))?;
    world.hub.create(&objects::deployment(ns, name, 2).with_labels(json!({"app": name})))?;
    let mut members = world.members.iter().filter(|member| clusters.contains(&member.name()));
    members.try_for_each(|member| member.report_ready(DEPLOYMENT, ns, name))
}

fn image(image: &str) -> Value {
    let mut template = objects::pod_template("web");
    template["spec"]["containers"][0]["image"] = json!(image);
    json!({"spec": {"template": template}})
}

/// The flags of each `flotilla ui` in the guide.
fn guide() -> Vec<Vec<&'static str>> {
    let commands = include_str!("../../../docs/console.md").lines().filter_map(|it| it.strip_prefix("flotilla ui"));
    commands.map(|flags| flags.split_whitespace().collect()).collect()
}

#[test]
fn the_guides_commands_show_their_pages() -> Result<()> {
    browse(|world, _, browser| {
        let expected = [
            &["member1", "Read-only"][..],
            &["shop", "Read-only", "No workloads yet"],
            &["member2", "Actions allowed"],
        ];
        assert_eq!(guide().len(), expected.len());
        for (flags, parts) in guide().into_iter().zip(expected) {
            let _console = sign_in(world, browser, &flags)?;
            browser.wait_text("body", parts)?;
        }
        let banner = || Ok(browser.texts("#banner")?.concat().contains("flotilla ui does not answer"));
        until_eq("the page to notice that its server has gone", banner, true)
    })
}
