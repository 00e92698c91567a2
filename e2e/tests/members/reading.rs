//! `get`, `logs` and `diff`.

use anyhow::ensure;
use flotilla_e2e::{
    Kubelet, Result,
    kinds::{DEPLOYMENT, OVERRIDE_POLICY, POD, POLICY, SECRET},
    objects::{self, With, base64},
    until, until_eq, until_some,
};
use serde_json::json;

use crate::{
    BOTH, WORLD,
    user::{User, wait_for_namespace},
};

#[test]
fn get_and_diff_show_what_members_have_and_name_those_that_refuse() -> Result<()> {
    WORLD.test(|world, ns| {
        let tag = json!({"imageOverrider": [{"component": "Tag", "operator": "replace", "value": "1.28"}]});
        let rules = json!([{"targetCluster": {"clusterNames": ["member2"]}, "overriders": tag}]);
        world.hub.create(&objects::object(OVERRIDE_POLICY, ns, "tag").with_spec(json!({"overrideRules": rules})))?;
        world.hub.create(&objects::policy(ns, "all", &[DEPLOYMENT.all()], &BOTH))?;
        world.hub.create(&objects::deployment(ns, "web", 1))?;
        until_eq("delivery", || world.holders(DEPLOYMENT, ns, "web"), BOTH)?;
        let (admin, image) = (User::admin(world, ns)?, r#"containers[0].image: "nginx:1.27" -> "nginx:1.28""#);
        admin.until_it_says("diff deploy/web", 0, &["the hub's template", "member1: the same", image])?;
        admin.until_it_says(
            "get deploy,pods -o wide",
            0,
            &["CLUSTER", "READY", "member2   pods/web-", "nginx:1.28"],
        )?;
        admin.says("diff deploy/web --exit-code --cluster=member1", 0, &[])?;
        admin.says("diff deploy/web --exit-code --against=member2", 1, &[r#""nginx:1.28" -> "nginx:1.27""#])?;
        admin.says("get all", 0, &["deployment.apps/web", "replicaset.apps/web-", "pod/web-"])?;
        admin.says("get all -l app=other", 0, &["Found nothing on member1, member2."])?;
        let wins = "spec.template.spec.containers[0].image does not reach";
        admin.says("explain deploy/web", 0, &[&format!("{wins} it: OverridePolicy tag wins")])?;
        let mut newer = objects::deployment(ns, "web", 1);
        newer["spec"]["template"]["spec"]["containers"][0]["image"] = json!("nginx:1.29");
        let preview = format!("explain -f {}", world.site().write(ns, newer.to_string())?.display());
        let lost = format!("{wins} member2, where OverridePolicy tag wins");
        admin.says(&preview, 0, &[&lost])?;
        admin.says("get pods -l app=other", 0, &["Found no pods on member1, member2."])?;
        admin.says("get deploy/none", 1, &["no member that answered has deploy/none"])?;
        admin.says("get deplyoments", 1, &["no resource type", "deployments"])?;
        admin.says("get pods --cluster=membr1", 1, &["no Cluster", "member1"])?;
        admin.says(
            "get deploy --member-context=member2=member1",
            0,
            &["leads to another cluster than the hub's member2"],
        )?;

        world.hub.patch(POLICY, ns, "all", json!({"spec": {"suspension": {"dispatching": true}}}))?;
        until("the suspension", || {
            Ok(world.works_of(DEPLOYMENT, ns, "web")?.iter().all(|work| work["spec"]["suspendDispatching"] == true))
        })?;
        until("the drift to show", || {
            world.members[0].patch(DEPLOYMENT, ns, "web", json!({"spec": {"replicas": 0}}))?;
            let text = admin.says("diff deploy/web", 0, &["spec.replicas: 1 -> 0"])?;
            Ok(text.matches("differs from what the hub sends").count() == 1)
        })?;

        let tenant = User::tenant(world, ns, &["member1"])?;
        let refusal = "not seen: deployments.apps";
        tenant.says("get deploy", 0, &["member1   web", refusal, "forbidden", "you may not list Clusters"])?;
        tenant.says("get all -A", 0, &["deployment.apps/web", &format!("so only {ns} is shown"), "forbidden"])?;
        tenant.says("explain deploy/web", 0, &["OverridePolicy tag wins"])?;
        tenant.says(&preview, 0, &[&lost])?;
        tenant.says("diff deploy/web", 0, &["1 -> 0", refusal, "you may not read what the hub sends"])?;
        tenant.says("logs deploy/web --cluster=member2", 1, &["forbidden", "no member has listed its pods"])?;
        tenant.says("get deploy --cluster=member2", 1, &[refusal, "no member has listed deploy"])?;
        tenant.says("get deploy --cluster=member1,other", 0, &["--member-context other=CONTEXT"]).map(drop)
    })
}

#[test]
fn a_secrets_values_are_hidden_and_the_hubs_token_is_not_read() -> Result<()> {
    WORLD.test(|world, ns| {
        wait_for_namespace(world, ns)?;
        let values = ["planted-on-one", "planted-on-two"];
        for (member, value) in world.members.iter().zip(values) {
            member.kubectl_apply(
                &objects::object(SECRET, ns, "key").with(json!({"stringData": {"k": value}})).to_string(),
            )?;
        }
        let (admin, mark) = (User::admin(world, ns)?, world.hub.mark());
        for (arguments, part) in [
            ("diff secret/key", r#"data.k: "(hidden)" -> "(hidden)""#),
            ("diff secret/key -o json", "(hidden)"),
            ("get secrets -o yaml", "(hidden)"),
        ] {
            let text = admin.says(arguments, 0, &[part, "member2"])?;
            ensure!(values.iter().all(|value| !text.contains(value) && !text.contains(&base64(value))), "{text}");
        }
        ensure!(mark.requests()?.iter().all(|it| it.user != "standby" || it.namespace != "karmada-cluster"));
        Ok(())
    })
}

#[test]
fn logs_follow_new_pods_and_outlast_broken_streams_and_a_silent_member() -> Result<()> {
    WORLD.exclusive(|world, ns| {
        let kubelets = world.members.iter().map(|member| Kubelet::start(member, ns)).collect::<Result<Vec<_>>>()?;
        world.hub.create(&objects::policy(ns, "all", &[DEPLOYMENT.all()], &BOTH))?;
        world
            .hub
            .create(&objects::deployment(ns, "web", 1).with_spec(json!({"template": {"spec": {"nodeName": ns}}})))?;
        until("pods", || Ok(world.members.iter().all(|it| it.list(POD, ns).is_ok_and(|pods| pods.len() == 1))))?;
        let admin = User::admin(world, ns)?;
        admin.says("logs deploy/web", 1, &["/app] not seen: it has not started: Pending", "no line of a log"])?;
        admin.says("logs deploy/none", 1, &["found no such pod"])?;

        let pods = [kubelets[0].run_pods()?.concat(), kubelets[1].run_pods()?.concat()];
        let line = |member: usize, text: &str| format!("[{}/{}/app] {text}\n", BOTH[member], pods[member]);
        for kubelet in &kubelets {
            kubelet.write("started");
            kubelet.write("\x1b[2Jready");
        }
        let ready = [0, 1].map(|member| line(member, "\\u{1b}[2Jready"));
        until("the logs", || {
            Ok(!admin.says("logs -l app=web --tail=1", 0, &[&ready[0], &ready[1]])?.contains("started"))
        })?;

        let following = world.site().spawn(&format!("logs-{ns}"), admin.command("logs -f deploy/web")?)?;
        let prints = |text: &str| until(text, || Ok(following.log()?.contains(text)));
        prints(&ready[0])?;
        kubelets[0].write("live");
        prints(&line(0, "live"))?;
        kubelets[0].hang_up();
        kubelets[0].write("resumed");
        prints(&line(0, "resumed"))?;
        ensure!(following.log()?.matches(&line(0, "live")).count() == 1, "a line came twice");
        world.hub.patch(DEPLOYMENT, ns, "web", json!({"spec": {"replicas": 2}}))?;
        let new = until_some("a new pod", || Ok(kubelets[1].run_pods()?.into_iter().find(|pod| *pod != pods[1])))?;
        prints(&format!("[member2/{new}/app] started\n"))?;
        following.kill()?;

        world.members[1].freeze()?;
        let silent = ["member1   web", "member2   not seen: ", "no answer within 2s"];
        let listed = admin.until_it_says("get deploy --member-timeout=2s", 0, &silent);
        world.members[1].resume()?;
        world.wait_ready("member2")?;
        listed
    })
}
