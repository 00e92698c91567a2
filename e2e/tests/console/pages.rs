//! The fleet and a workload.

use flotilla_e2e::{
    Kubelet,
    kinds::{EVENT, OVERRIDE_POLICY, POD, POLICY},
    until,
};

use crate::{
    browser::{DOWN, ENTER},
    *,
};

const MARKUP: &str = "<img src=x onerror=alert(1)>";

/// Whether any state on the page is painted green.
fn is_green(browser: &Browser) -> Result<bool> {
    let colours =
        browser.eval("[...document.querySelectorAll('.mark')].map(it => getComputedStyle(it).backgroundColor)")?;
    let colours: Vec<String> = serde_json::from_value(colours)?;
    Ok(colours.iter().any(|colour| {
        let parts = Vec::from_iter(colour.split(['(', ',', ')']).filter_map(|part| part.trim().parse::<u32>().ok()));
        matches!(parts[..], [red, green, blue] if green > red + 30 && green > blue + 30)
    }))
}

#[test]
fn the_fleet_is_live_puts_problems_first_and_keeps_filters_in_the_url() -> Result<()> {
    browse(|world, ns, browser| {
        let _console = sign_in(world, browser, &["-n", ns])?;
        browser.wait_text("main", &["No workloads yet"])?;
        deploy(world, ns, "api", &["member1"])?;
        deploy(world, ns, "web", &BOTH)?;
        let (rows, search) = (|| browser.texts("a.row"), || browser.eval("location.search"));
        wait_healthy(browser, 3)?;
        until_eq("the order", rows, ["api", "web"])?;

        world.members[1].patch_status(DEPLOYMENT, ns, "web", json!({"availableReplicas": 0, "readyReplicas": 0}))?;
        until_eq("the states", || browser.texts("tbody .badge"), ["Healthy", "Unhealthy", "Healthy"])?;
        until_eq("the order", rows, ["web", "api"])?;
        browser.wait_text("[aria-label='Needs attention']", &["1 workload"])?;

        browser.click("a.button", "Problems only")?;
        until_eq("the problems", rows, ["web"])?;
        assert_eq!(search()?, "?problems=true");
        let origin = browser.eval("location.origin")?;
        let open = |query: &str| browser.open(&format!("{}/?{query}", origin.as_str().unwrap_or_default()));
        for (query, expected) in [("cluster=member2", "web"), ("labels=app%3Dapi", "api"), ("q=API&page=9", "api")] {
            open(query)?;
            until_eq(query, rows, [expected])?;
        }
        open("labels=a+b")?;
        browser.wait_text("main", &["Cannot filter like that"])?;

        open("")?;
        until_eq("all rows", rows, ["web", "api"])?;
        browser.press("/api")?;
        until_eq("the search", rows, ["api"])?;
        assert_eq!(search()?, "?q=api");
        browser.press(&format!("{DOWN}{ENTER}"))?;
        browser.wait_text("h1", &[&format!("{ns}/api")])?;
        browser.eval("history.back()")?;
        until_eq("the search again", rows, ["api"])
    })
}

#[test]
fn a_workload_shows_its_explanation_diff_events_and_logs_as_text() -> Result<()> {
    browse(|world, ns, browser| {
        let member = &world.members[0];
        let rule = json!({"targetCluster": {"clusterNames": ["member1"]},
            "overriders": {"plaintext": [{"path": "/spec/minReadySeconds", "operator": "add", "value": 7}]}});
        let spec = json!({"resourceSelectors": [DEPLOYMENT.all()], "overrideRules": [rule]});
        world.hub.create(&objects::object(OVERRIDE_POLICY, ns, "slow").with_spec(spec))?;
        deploy(world, ns, "web", &BOTH)?;
        let kubelet = Kubelet::start(member, ns)?;
        let pod = objects::object(POD, ns, "web-1").with(objects::pod_template("web"));
        member.create(&pod.with_spec(json!({"nodeName": ns})))?;
        kubelet.run_pods()?;
        member.create(&objects::object(EVENT, ns, "pull").with(json!({"type": "Warning", "reason": "Failed",
            "message": format!("{MARKUP}\u{202e}"), "involvedObject": {"kind": "Pod", "namespace": ns, "name": "web-1"}})))?;

        let console = sign_in(world, browser, &["-n", ns])?;
        wait_healthy(browser, 2)?;
        browser.click("a.row", "web")?;
        browser
            .wait_text(".explanation", &["PropagationPolicy web", "member2", "overridden by OverridePolicy slow"])?;
        browser.click(".tabs a", "Diff")?;
        browser.wait_text(".diff", &["spec.minReadySeconds", "7", "No difference"])?;
        // The browser's tab is hidden and shown again, and only the diff gets no new answer.
        browser.eval(
            r#"(() => {
                const real = fetch;
                window.fetch = (path, it) => it.body.includes('"diff"') ? new Promise(() => {}) : real(path, it);
                for (const value of [true, false]) {
                    Object.defineProperty(document, "hidden", { value, configurable: true });
                    document.dispatchEvent(new Event("visibilitychange"));
                }
            })()"#,
        )?;
        world.stays("the badge", || browser.texts("#session .badge"), vec!["Not live".to_owned()])?;
        browser.click(".tabs a", "Events")?;
        browser.wait_text("tbody", &["member1", "Pod web-1", &format!("{MARKUP}\\u{{202e}}")])?;
        browser.click(".tabs a", "Logs")?;
        browser.wait_text(".unseen", &["member2: it has no pods"])?;
        kubelet.write(MARKUP);
        browser.wait_text(".log", &["member1 web-1/app", MARKUP])?;
        assert_eq!(browser.texts("main img")?.len(), 0);
        for clusters in [&BOTH[..1], &BOTH] {
            let placement = json!({"clusterAffinity": {"clusterNames": clusters}});
            world.hub.patch(POLICY, ns, "web", json!({"spec": {"placement": placement}}))?;
            let asks_member2 = || Ok(browser.texts(".unseen")?.concat().contains("member2"));
            until_eq("the logs to follow the workload", asks_member2, clusters.len() == 2)?;
        }

        // A user without a context for one member, and with a failing login to the other, still gets the hub's answers.
        let mut config: Value = serde_json::from_slice(&std::fs::read(member.kubeconfig("admin")?)?)?;
        config["users"][0]["user"] = json!({"exec": {"apiVersion": "client.authentication.k8s.io/v1", "command": "sh",
            "args": ["-c", "echo the-credential >&2; exit 1"], "interactiveMode": "Never"}});
        let file = world.site().write(&format!("{ns}.kubeconfig"), config.to_string())?;
        let flag = format!("--member-kubeconfig={}", file.display());
        let hub_only = Console::start(world.site(), world.hub.kubeconfig("admin")?, &[flag.as_str()])?;
        let page = format!("/workload?kind=Deployment&namespace={ns}&name=web&tab=diff#");
        browser.open(&hub_only.link()?.replace("/#", &page))?;
        browser.wait_text(".unseen", &["member1", "the credential plugin", "member2", "no context"])?;
        assert!(!browser.texts("body")?.concat().contains("the-credential"));
        browser.open(&format!("{}/workload?kind=Deployment&namespace={ns}&name=gone", console.origin()?))?;
        browser.wait_text("main", &["Cannot show", &format!("the hub has no Deployment {ns}/gone")])
    })
}

#[test]
fn nothing_is_green_while_a_member_or_the_hub_is_silent() -> Result<()> {
    browse(|world, ns, browser| {
        deploy(world, ns, "web", &["member2"])?;
        let _console = sign_in(world, browser, &["-n", ns])?;
        let states = || browser.texts("tbody .badge");
        until_eq("the state", states, ["Healthy"])?;
        until("something green", || is_green(browser))?;

        world.members[1].freeze()?;
        until_eq("the state", states, ["Unknown"])?;
        assert_eq!(browser.texts("tbody .good")?.len(), 0);
        world.members[1].resume()?;
        until_eq("the state", states, ["Healthy"])?;

        world.hub.freeze()?;
        let seen = || Ok((browser.texts("#banner")?.concat().contains("may be out of date"), is_green(browser)?));
        until_eq("a banner, and no green", seen, (true, false))?;
        world.hub.resume()?;
        until("the page to recover", || is_green(browser))
    })
}

#[test]
fn a_tenant_sees_the_namespace_of_the_context() -> Result<()> {
    browse(|world, ns, browser| {
        deploy(world, ns, "web", &["member1"])?;
        let token = world.hub.account_token(ns, json!([]))?;
        let resources =
            "--resource=deployments.apps,resourcebindings.work.karmada.io,propagationpolicies.policy.karmada.io";
        world.hub.kubectl(&["create", "role", "own", "-n", ns, "--verb=get,list,watch", resources])?;
        let account = format!("--serviceaccount=default:{ns}");
        world.hub.kubectl(&["create", "rolebinding", "own", "-n", ns, "--role=own", &account])?;
        let mut config: Value = serde_json::from_slice(&std::fs::read(world.hub.kubeconfig(&token)?)?)?;
        config["contexts"][0]["context"]["namespace"] = json!(ns);
        let file = world.site().write(&format!("{ns}.kubeconfig"), config.to_string())?;

        let console = Console::start(world.site(), file, &[])?;
        browser.open(&console.link()?)?;
        browser.wait_text("#session", &[ns])?;
        browser.wait_text("main", &["member1", "Not seen with your rights", "Clusters"])?;
        wait_healthy(browser, 1)?;
        browser.click("a.row", "web")?;
        browser.wait_text(".explanation", &["PropagationPolicy web", "member1"])
    })
}
