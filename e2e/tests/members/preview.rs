//! `explain -f` against what members really have.

use anyhow::ensure;
use flotilla_e2e::{
    Result,
    kinds::{CLUSTER_ROLE, DEPLOYMENT, NAMESPACE},
    objects::{self, With},
    until,
};
use serde_json::{Value, json};

use crate::{
    BOTH, WORLD, install, running,
    user::{User, wait_for_namespace},
};

#[test]
fn a_preview_shows_what_a_take_over_does_to_the_members_own_object() -> Result<()> {
    WORLD.exclusive(|world, ns| {
        wait_for_namespace(world, ns)?;
        let (member, web) = (&world.members[0], objects::deployment(ns, "web", 2));
        let mut own = objects::deployment(ns, "web", 5);
        own["spec"]["template"]["spec"]["containers"][0]["env"] = json!([{"name": "MODE", "value": "live"}]);
        install(member, &own)?;
        let before = running(member, ns)?;
        let policy = objects::policy(ns, "web", &[DEPLOYMENT.all()], &BOTH);
        let overwriting = policy.clone().with_spec(json!({"conflictResolution": "Overwrite"}));
        let preview = |user: &User<'_>, documents: &[&Value], parts: &[&str]| {
            let list = json!({"apiVersion": "v1", "kind": "List", "items": documents});
            user.says(&format!("explain -f {}", world.site().write(ns, list.to_string())?.display()), 0, parts)
        };
        let admin = User::admin(world, ns)?;
        let fields = "  spec.replicas: 5 -> 2\n  \
            spec.template.spec.containers[0].env: [{\"name\":\"MODE\",\"value\":\"live\"}] -> (none)\n  this restarts its pods\n";
        let [adopt, create] = [("adopt", 1), ("create", 2)].map(|(verb, n)| format!("{verb} Deployment {ns}/web on member{n}\n"));
        ensure!(preview(&admin, &[&web, &overwriting], &[])? == format!("{adopt}{fields}{create}"));
        preview(&admin, &[&web, &policy], &["conflict over Deployment", fields])?;
        let relabelled = web.clone().with_spec(json!({"selector": {"matchLabels": {"tier": "a"}},
            "template": {"metadata": {"labels": {"tier": "a"}}}}));
        preview(&admin, &[&relabelled, &overwriting], &["the member refuses this", "immutable"])?;

        let tenant = User::tenant(world, ns, &["member1"])?;
        // The right to get Works, but not to list them, must not keep the dry run from coming to rest.
        let rule = |group, resource, verb| json!({"apiGroups": [group], "resources": [resource], "verbs": [verb]});
        world.hub.patch(CLUSTER_ROLE, "", ns, json!({"rules": [rule("work.karmada.io", "works", "get")]}))?;
        let unseen = ["not compared with what member2 has", "you may not list Clusters", "ClusterOverridePolicy"];
        let text = preview(&tenant, &[&web, &overwriting], &unseen)?;
        ensure!(text.starts_with(&format!("{adopt}{fields}{create}")), "the defaults are no change");
        ensure!(running(member, ns)? == before && !world.hub.has(DEPLOYMENT, ns, "web")?);

        // Once the conflict is real, the only edit on the hub is one annotation.
        world.hub.create(&policy)?;
        world.hub.create(&web)?;
        until("delivery to the other member", || world.members[1].has(DEPLOYMENT, ns, "web"))?;
        ensure!(preview(&admin, &[&overwriting], &[])? == format!("{adopt}{fields}"));
        let mistyped = objects::policy(ns, "web", &[DEPLOYMENT.named("wbe")], &BOTH);
        preview(&admin, &[&mistyped], &["no policy would select it any more"])?;
        let scaled = format!("update Deployment {ns}/web on member2\n  spec.replicas: 2 -> 3\n");
        preview(&tenant, &[&objects::deployment(ns, "web", 3)], &[&scaled])?;
        world.hub.patch(flotilla_e2e::kinds::POLICY, ns, "web", json!({"spec": {"conflictResolution": "Overwrite"}}))?;
        until("the pods to be replaced, as foretold", || Ok(running(member, ns)?.iter().any(|uid| !before.contains(uid))))?;

        let limit = json!({"metadata": {"annotations": {"flotilla.io/cluster-selector": "env=none"}}});
        world.hub.patch(NAMESPACE, "", ns, limit)?;
        let new = objects::deployment(ns, "new", 1);
        preview(&tenant, &[&new, &overwriting], &["create Deployment", "any flotilla.io/cluster-selector"])?;
        world.hub.patch(CLUSTER_ROLE, "", ns, json!({"rules": [rule("cluster.karmada.io", "clusters", "list")]}))?;
        until("the limit to count", || Ok(!preview(&tenant, &[&new, &overwriting], &[])?.contains("create Deployment")))
    })
}
