//! `adopt`, and its guide.

use anyhow::ensure;
use flotilla_e2e::{
    Kind, Result, World,
    kinds::{
        BINDING, CLAIM, CLUSTER_ROLE, CONFIG_MAP, DEPLOYMENT, NAMESPACE, OVERRIDE_POLICY, POLICY, SECRET, SERVICE,
    },
    objects::{self, With, base64},
    until, until_eq,
};
use serde_json::{Value, json};

use crate::{
    BOTH, WORLD, install, running,
    user::{User, wait_for_namespace},
};

const GUIDE: &str = include_str!("../../../docs/adoption.md");

fn deployment(ns: &str, name: &str, replicas: u32, image: &str) -> Value {
    let mut deployment = objects::deployment(ns, name, replicas);
    deployment["spec"]["template"]["spec"]["containers"][0]["image"] = json!(image);
    deployment
}

/// On each member, the pods and ReplicaSets of `ns`, and the identity and content of its objects.
fn state(world: &World, ns: &str) -> Result<Vec<Value>> {
    let mut state = Vec::new();
    for member in &world.members {
        state.extend(running(member, ns)?);
        for kind in [DEPLOYMENT, SERVICE, CONFIG_MAP, SECRET, CLAIM] {
            state
                .extend(member.list(kind, ns)?.iter().map(|it| json!([it["metadata"]["uid"], it["spec"], it["data"]])));
        }
    }
    Ok(state)
}

fn managed(world: &World, kind: Kind, ns: &str, name: &str) -> Result<usize> {
    let label = |member: &flotilla_e2e::ApiServer| member.field(kind, ns, name, "/metadata/labels/karmada.io~1managed");
    Ok(world.members.iter().map(label).collect::<Result<Vec<_>>>()?.iter().filter(|it| **it == "true").count())
}

#[test]
fn the_guide_adopts_and_releases_a_workload_and_no_pod_restarts() -> Result<()> {
    WORLD.exclusive(|world, _| {
        let ns = "shop";
        for (member, (replicas, image)) in world.members.iter().zip([(5, "nginx:1.27"), (2, "nginx:1.28")]) {
            member.create(&objects::object(NAMESPACE, "", ns))?;
            install(member, &deployment(ns, "web", replicas, image))?;
            install(
                member,
                &objects::object(SERVICE, ns, "web").with_spec(json!({"type": "NodePort", "ports": [{"port": 80}]})),
            )?;
            install(member, &objects::config_map(ns, "settings", json!({"region": member.name()})))?;
        }
        let (before, admin) = (state(world, ns)?, User::admin(world, ns)?);
        admin.says("adopt deploy/web --yes", 1, &["the hub has no namespace shop"])?;
        let blocks = |language: &'static str| GUIDE.split(language).skip(1).filter_map(|rest| rest.split("```").next());
        for line in blocks("```sh\n").flat_map(str::lines) {
            if line.starts_with("kubectl delete deployment") {
                until_eq("the files to be adopted", || managed(world, CONFIG_MAP, ns, "settings"), 2)?;
                ensure!(managed(world, DEPLOYMENT, ns, "web")? == 2 && managed(world, SERVICE, ns, "web")? == 2);
                admin.says("adopt deploy/web --yes", 0, &["the hub manages it already", "nothing to adopt"])?;
                world.stays("the members' objects", || state(world, ns), before.clone())?;
            }
            let text = admin.shell(line, world.site().dir())?;
            println!("$ {line}\n{text}");
            if line.contains("--dry-run") {
                ensure!(blocks("```text\n").next().is_some_and(|shown| text.starts_with(shown)), "{text}");
                ensure!(world.hub.list(POLICY, ns)?.is_empty());
            }
        }
        until_eq("the release", || managed(world, DEPLOYMENT, ns, "web"), 0)?;
        ensure!(state(world, ns)? == before);
        Ok(())
    })
}

#[test]
fn a_whole_namespace_is_adopted_as_it_is_and_then_follows_the_hub() -> Result<()> {
    WORLD.exclusive(|world, ns| {
        wait_for_namespace(world, ns)?;
        let secret = |name, value: &str| objects::object(SECRET, ns, name).with(json!({"stringData": {"k": value}}));
        for (member, (count, registry)) in world.members.iter().zip([(0, ""), (1, "mirror.test/")]) {
            let web = deployment(ns, "web", 1 + count, &format!("{registry}nginx:1.27"));
            let restarted = json!({"template": {"metadata": {"annotations": {"kubectl.kubernetes.io/restartedAt": member.name()}}}});
            let claim = objects::claim(ns, "data").with_spec(json!({"volumeName": member.name()}));
            let role = objects::object(CLUSTER_ROLE, "", ns).with_labels(json!({member.name(): "1"}));
            let objects = [
                web.with_spec(restarted).with_labels(json!({member.name(): "1"})),
                objects::deployment(ns, "standby", count),
                objects::deployment(ns, "off", 0),
                objects::deployment(ns, "scaled", 1 + count),
                secret("same", "planted-both"),
                secret("own", &format!("planted-{count}")),
                claim,
                role,
            ];
            install(member, &json!({"apiVersion": "v1", "kind": "List", "items": objects}))?;
        }
        let autoscaler = objects::object(Kind::new("autoscaling/v2", "HorizontalPodAutoscaler"), ns, "scaled");
        world.members[1].create(&autoscaler.with_spec(json!({"maxReplicas": 9, "scaleTargetRef": DEPLOYMENT.named("scaled")})))?;
        let (before, admin) = (state(world, ns)?, User::admin(world, ns)?);

        let tag = json!({"imageOverrider": [{"component": "Tag", "operator": "replace", "value": "2"}]});
        world.hub.create(&objects::object(OVERRIDE_POLICY, ns, "other").with_spec(json!({"overrideRules": [{"overriders": tag}]})))?;
        admin.says("adopt deploy/scaled --yes", 1, &["\"nginx:2\"", "restarts its pods", "nothing was adopted"])?;
        let refused = admin.says("adopt deploy/scaled -o yaml", 1, &["nothing was adopted"])?;
        ensure!(!refused.contains("apiVersion"), "what is refused was printed");
        world.hub.delete(OVERRIDE_POLICY, ns, "other")?;
        let rival = objects::policy(ns, "rival", &[SECRET.named("same")], &BOTH);
        world.hub.create(&rival.with_spec(json!({"priority": 9, "conflictResolution": "Overwrite"})))?;
        admin.says("adopt secret/same --yes", 1, &["PropagationPolicy rival would claim Secret"])?;
        world.hub.delete(POLICY, ns, "rival")?;
        until("the policy to go", || Ok(!world.hub.has(POLICY, ns, "rival")?))?;
        let mut texts = admin.says("adopt secret/own --yes", 1, &["differs between member1 and member2 in data.k"])?;
        texts += &admin.says("adopt secret/same -o yaml", 0, &["kind: PropagationPolicy", "is left out"])?;
        ensure!(world.hub.list(POLICY, ns)?.is_empty());

        let said = ["Left out: ReplicaSet", "Left out: Secret", "0 replicas everywhere", "autoscalers", "Adopted PersistentVolumeClaim"];
        texts += &admin.says("adopt deploy,rs,secrets,pvc --all --yes", 0, &said)?;
        ensure!(!texts.contains("planted") && !texts.contains(&base64("planted-both")));
        admin.says(&format!("adopt clusterrole/{ns} --yes"), 0, &["ClusterOverridePolicy", "Adopted ClusterRole"])?;
        world.stays("the members' objects", || state(world, ns), before)?;

        world.members[1].patch(DEPLOYMENT, ns, "scaled", json!({"spec": {"replicas": 3}}))?;
        world.hub.kubectl(&["-n", ns, "set", "image", "deployments", "--all", "app=nginx:1.29"])?;
        let image = |name| world.members[1].field(DEPLOYMENT, ns, name, "/spec/template/spec/containers/0/image");
        until("the new tag", || Ok(image("web")? == "mirror.test/nginx:1.29" && image("scaled")? == "nginx:1.29"))?;
        ensure!(world.members[1].field(DEPLOYMENT, ns, "scaled", "/spec/replicas")? == 3);
        Ok(())
    })
}

#[test]
fn a_tenant_adopts_only_from_members_that_it_can_read() -> Result<()> {
    WORLD.exclusive(|world, ns| {
        wait_for_namespace(world, ns)?;
        world.members.iter().try_for_each(|member| install(member, &objects::deployment(ns, "web", 2)))?;
        let tenant = User::tenant(world, ns, &BOTH[..1])?;
        tenant.says("adopt deploy/web --yes", 1, &["name them with --cluster"])?;
        tenant.says("adopt deploy/web --yes --cluster=member1", 1, &["cannot tell whether context member1 leads"])?;
        let adopt = "adopt deploy/web --yes --cluster=member1 --member-context=member1=member1";
        let both = format!("{adopt} --cluster=member2 --member-context=member2=member2");
        tenant.says(&both, 1, &["member2 was not seen", "forbidden"])?;
        let role = Kind::new("rbac.authorization.k8s.io/v1", "Role");
        let rules = json!([{"apiGroups": ["apps"], "resources": ["*"], "verbs": ["get", "list"]}]);
        world.members[0].patch(role, ns, "tenant", json!({"rules": rules}))?;
        let unseen = ["autoscalers on member1 were not seen", "each ClusterOverridePolicy", "add --accept-unseen"];
        tenant.until_it_says(adopt, 1, &unseen)?;

        // Without a manager the command waits, and the member is scaled meanwhile.
        let adopt = format!("{adopt} --accept-unseen");
        world.manager.kill()?;
        let waiting = world.site().spawn(&format!("adopt-{ns}"), tenant.command(&adopt)?)?;
        until("the policy", || world.hub.has(POLICY, ns, "web-deployment"))?;
        world.members[0].patch(DEPLOYMENT, ns, "web", json!({"spec": {"replicas": 3}}))?;
        world.manager.restart(&[])?;
        ensure!(
            !waiting.wait()?.success() && waiting.log()?.contains("spec.replicas has changed on member1 meanwhile")
        );
        let before = state(world, ns)?;
        world.hub.delete(DEPLOYMENT, ns, "web")?;
        world.hub.delete(POLICY, ns, "web-deployment")?;
        until("the hub to be rid of it", || {
            Ok(world.hub.list(POLICY, ns)?.is_empty() && world.hub.list(BINDING, ns)?.is_empty())
        })?;
        ensure!(world.members[0].field(DEPLOYMENT, ns, "web", "/spec/replicas")? == 3);

        tenant.says(&adopt, 0, &[unseen[0], unseen[1], "unchanged on member1."])?;
        ensure!(managed(world, DEPLOYMENT, ns, "web")? == 1 && state(world, ns)? == before);
        Ok(())
    })
}
