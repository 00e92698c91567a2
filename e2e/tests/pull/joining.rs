//! `flotilla join --pull`, and the life of a member that it has joined.

use anyhow::ensure;
use flotilla_e2e::{Client, Manager, Refusal, kinds::*, objects::*, pages};

use crate::*;

#[test]
fn a_push_member_becomes_a_pull_member_that_reaches_only_its_own_and_is_unjoined() -> Result<()> {
    WORLD.test(|world, ns| {
        let (hub, member, site) = (&world.hub, world.spare_server("shop")?, world.site());
        let user = "system:serviceaccount:karmada-system:flotilla-agent-shop";
        world.join("shop", member.url(), "manager")?;
        hub.create(&policy(ns, "all", &[DEPLOYMENT.all(), CLAIM.all()], &["shop"]))?;
        for template in [deployment(ns, "web", 1), claim(ns, "data")] {
            hub.create(&template)?;
        }
        let applied = |name| Ok(condition(&hub.get(BINDING, ns, name)?, "FullyApplied")["status"].clone());
        ["web-deployment", "data-persistentvolumeclaim"]
            .iter()
            .try_for_each(|name| until_eq(name, || applied(name), "True"))?;

        let refusal = run(world, &["join", "shop", "--pull"]).err();
        ensure!(format!("{refusal:?}").contains("is a Push member"), "{refusal:?}");
        let (on_hub, on_member) = (hub.mark(), member.mark());
        let admin = format!("--cluster-kubeconfig={}", member.kubeconfig("admin")?.display());
        let said = run(world, &["join", "shop", "--pull", &admin])?;
        ensure!(said.contains("agent.pull=true") && !said.contains("token"), "{said}");

        let kubeconfig = stored_kubeconfig(&member, "karmada-system")?;
        let token = pages::documents(&kubeconfig)?[0]["users"][0]["user"]["token"].clone();
        let client = Client::new(hub.url(), site.pki(), token.as_str().unwrap_or_default())?;
        until("the last role in force", || client.get(LEASE, "karmada-cluster", "shop").map(|_| true))?;
        for (kind, namespace, name) in [
            (WORK, WORKS, ""),
            (CLUSTER, "", ""),
            (CLUSTER, "", "member1"),
            (LEASE, "karmada-cluster", "member1"),
            (LEASE, "karmada-system", "karmada-agent-member1"),
            (SECRET, "karmada-cluster", "member2"),
            (BINDING, ns, ""),
        ] {
            let error = client.call("GET", &hub.path(kind, namespace, name)?, None).err();
            let code = error.as_ref().and_then(|error| error.downcast_ref::<Refusal>()).map(|refusal| refusal.code);
            ensure!(code == Some(403), "{} {namespace}/{name}: {error:?}", kind.name);
        }
        let lease = object(LEASE, "karmada-cluster", "member3");
        ensure!(client.create(&lease).is_err() && client.replace(&lease).is_err());

        let file = site.write("shop.kubeconfig", &kubeconfig)?;
        let agent = Manager::agent(&member, &file)?;
        agent.restart(&[
            "--controllers=*,certRotation",
            "--cert-rotation-remaining-time-threshold=1",
            "--leader-elect=true",
            "--leader-elect-renew-deadline=50s",
            "--leader-elect-lease-duration=60s",
        ])?;
        wait_for_new_credential(user, &on_hub)?;
        ensure!(stored_kubeconfig(&member, "karmada-system")? != kubeconfig);
        until("the heartbeat", || hub.has(LEASE, "karmada-cluster", "shop"))?;
        member.report_ready(DEPLOYMENT, ns, "web")?;
        until_eq("status through the agent", || hub.field(DEPLOYMENT, ns, "web", "/status/readyReplicas"), 1)?;
        ensure!(on_member.writes_in(ns)?.is_empty(), "{:?}", on_member.writes_in(ns)?);

        let renewed = hub.mark();
        until("a request with the renewed token", || {
            Ok(requests_of(user, &renewed)?.iter().any(|it| !it.resource.is_empty()))
        })?;
        site.write("shop.kubeconfig", run(world, &["join", "shop", "--pull"])?)?;
        wait_for_new_credential(user, &renewed)?;

        until("reviews", || {
            Ok(hub.field(CLUSTER, "", "shop", "/metadata/annotations")?["flotilla.io/review-deletions"] == "true")
        })?;
        run(world, &["unjoin", "shop", "--timeout=50s"])?;
        ensure!(!member.has(DEPLOYMENT, ns, "web")?, "the workload stayed");
        ensure!(
            member
                .field(CLAIM, ns, "data", "/metadata")
                .is_ok_and(|it| it.is_object() && it["deletionTimestamp"].is_null())
        );
        ensure!(member.field(NAMESPACE, "", ns, "/status/phase")? == "Active");
        until_eq("the account gone", || hub.has(SERVICE_ACCOUNT, "karmada-system", "flotilla-agent-shop"), false)
    })
}
