//! The agent in place of Karmada's: its arguments, Leases, Secrets and certificate.

use std::{fs, process::Command, time::Duration};

use anyhow::ensure;
use flotilla_e2e::{AGENT_USER, Client, Manager, kinds::*, objects::*, pages};

use crate::*;

const REQUEST: Kind = Kind::new("certificates.k8s.io/v1", "CertificateSigningRequest");

#[test]
fn it_takes_karmadas_arguments_holds_its_leases_and_replaces_a_stale_token_without_being_refused() -> Result<()> {
    WORLD.exclusive(|world, ns| {
        let (hub, agent) = (&world.hub, world.agent()?);
        let stale = json!({"data": {"token": base64("stale")}});
        hub.create(&object(SECRET, "karmada-cluster", "member1").with(stale))?;
        let mark = hub.mark();
        agent.restart(&[
            "--leader-elect=true",
            "--leader-elect-renew-deadline=50s",
            "--leader-elect-lease-duration=60s",
            "--cluster-lease-duration=4s",
            "--report-secrets=KubeCredentials",
            "--cluster-api-endpoint=https://moved.example",
            "--cluster-provider=",
            "--cluster-zones=",
            "--proxy-server-address=",
            "--controllers=*",
            "--feature-gates=AllAlpha=true",
            "--resync-period=1m",
            "--v=2",
        ])?;
        ensure!(agent.log()?.contains("its spec.apiEndpoint stays"));

        let token = hub.kubectl(&[
            "get",
            "secret",
            "member1",
            "-n=karmada-cluster",
            "--template={{base64decode .data.token}}",
        ])?;
        let reported = Client::new(world.members[0].url(), world.site().pki(), &token)?;
        until("the reported token to work", || reported.has(NAMESPACE, "", "default"))?;
        ensure!(hub.field(SECRET, "karmada-cluster", "member1", "/metadata/ownerReferences/0/kind")? == "Cluster");

        deliver(world, ns, &[empty_config_map(ns, "conf")])?;
        delete_work(world, ns)?;
        let leader = hub.field(LEASE, "karmada-system", "karmada-agent-member1", "/spec/holderIdentity")?;
        ensure!(leader.to_string().contains("flotilla"), "{leader}");
        let heartbeat = || hub.field(LEASE, "karmada-cluster", "member1", "/spec");
        until_eq("the heartbeat", || Ok(heartbeat()?["leaseDurationSeconds"].clone()), 4)?;
        let first = heartbeat()?;
        ensure!(first["holderIdentity"] == "member1");
        until("a renewal", || Ok(heartbeat()?["renewTime"] != first["renewTime"]))?;

        // It tries once to update its Cluster, which the role does not allow.
        let refused = requests_of(AGENT_USER, &mark)?.into_iter().filter(|request| request.code == 403);
        let refused = Vec::from_iter(refused.map(|request| format!("{} {}", request.verb, request.resource)));
        ensure!(refused == ["update clusters"], "{refused:?}");
        Ok(())
    })
}

#[test]
fn it_refuses_another_members_name_a_second_name_and_the_hub() -> Result<()> {
    WORLD.test(|world, _| {
        let [pull, push, hub] = [&world.members[0], &world.members[1], &world.hub];
        for (server, name, cause) in [
            (pull, "second", "already joined as member1"),
            (push, "member1", "already joined as member2"),
            (hub, "hub", "the hub itself"),
        ] {
            let mut agent = flotilla()?;
            agent.args(["agent", "--metrics-bind-address=0", "--health-probe-bind-address=0", "--cluster-name", name]);
            agent.arg("--karmada-kubeconfig").arg(hub.kubeconfig("admin")?);
            let error = output(agent.arg("--kubeconfig").arg(server.kubeconfig("admin")?), "").err();
            ensure!(format!("{error:?}").contains(cause), "{name}: {error:?}");
        }
        Ok(())
    })
}

#[test]
fn a_flag_of_the_other_mode_is_refused() -> Result<()> {
    for flags in [
        ["--mqtt-config=file", "--max-member-deletions=1/1m"],
        ["--mqtt-config=file", "--karmada-kubeconfig=file"],
        ["--karmada-kubeconfig=file", "--record-namespace=records"],
        ["--karmada-kubeconfig=file", "--deletion-guard=false"],
    ] {
        let error = output(flotilla()?.args(["agent", "--cluster-name=a"]).args(flags), "").err();
        ensure!(format!("{error:?}").contains("cannot be used with"), "{flags:?}: {error:?}");
    }
    Ok(())
}

#[test]
fn its_certificate_is_renewed_and_used_without_a_restart() -> Result<()> {
    WORLD.exclusive(|world, ns| {
        let (hub, member, site) = (&world.hub, &world.members[0], world.site());
        let mut signer = Command::new("kube-controller-manager");
        signer.args(["--leader-elect=false", "--secure-port=0", "--controllers=csrsigning"]);
        signer.arg("--kubeconfig").arg(hub.kubeconfig("collector")?);
        signer.arg("--cluster-signing-cert-file").arg(site.dir().join("ca.crt"));
        signer.arg("--cluster-signing-key-file").arg(site.write("ca.key", site.pki().ca_key())?);
        let _signer = site.spawn("signer", signer)?;

        // Its life began decades ago.
        let (certificate, key) = site.pki().agent(AGENT_USER, Duration::from_secs(3600))?;
        let mut kubeconfig: Value = serde_json::from_slice(&fs::read(hub.kubeconfig("agent")?)?)?;
        kubeconfig["users"][0]["user"] =
            json!({"client-certificate-data": base64(&certificate), "client-key-data": base64(key)});
        wait_for_namespace(world, ns)?;
        member.create(
            &object(SECRET, ns, KUBECONFIG).with(json!({"data": {KUBECONFIG: base64(kubeconfig.to_string())}})),
        )?;
        world.agent()?.kill()?;
        let agent = Manager::agent(member, &site.write("certified.kubeconfig", kubeconfig.to_string())?)?;
        let mark = hub.mark();
        agent.restart(&["--controllers=*,certRotation", &format!("--karmada-kubeconfig-namespace={ns}")])?;

        let request = until_some("a request", || Ok(hub.list(REQUEST, "")?.pop()))?;
        hub.kubectl(&["certificate", "approve", request["metadata"]["name"].as_str().unwrap_or_default()])?;
        let renewals = || agent.metric("flotilla_agent_credential_renewals_total", &[("result", "success")]);
        until_eq("the renewal", renewals, Some(1.0))?;
        let issued = hub.list(REQUEST, "")?.remove(0)["status"]["certificate"].take();
        let stored = pages::documents(&stored_kubeconfig(member, ns)?)?.remove(0);
        ensure!(
            stored["users"][0]["user"]["client-certificate-data"] == issued
                && stored["clusters"] == kubeconfig["clusters"]
        );

        let after = hub.mark();
        deliver(world, ns, &[empty_config_map(ns, "conf")])?;
        let credentials = |mark| {
            let requests = requests_of(AGENT_USER, mark)?.into_iter().filter(|it| !it.credential.is_empty());
            anyhow::Ok(Vec::from_iter(requests.map(|request| request.credential)))
        };
        let old = credentials(&mark)?.remove(0);
        until("the new certificate in use", || Ok(credentials(&after)?.last().is_some_and(|last| *last != old)))
    })
}
