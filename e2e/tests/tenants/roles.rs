//! What tenants' roles allow, and what the commands make of no more than that.

use std::{path::Path, process::Command};

use anyhow::ensure;
use flotilla_e2e::{
    Result,
    kinds::{CLUSTER, CONFIG_MAP, DEPLOYMENT, NAMESPACE, SECRET},
    objects::{self, With},
    output, until,
};
use serde_json::{Value, json};

use crate::{BOTH, SELECTOR, WORLD, limited_namespace, run, tenant, until_it_says};

fn kubectl(kubeconfig: &Path, args: &[&str]) -> Result<String> {
    let cache = kubeconfig.with_file_name("tenants-cache");
    output(Command::new("kubectl").arg("--kubeconfig").arg(kubeconfig).arg("--cache-dir").arg(cache).args(args), "")
}

/// Waits until the command exits with 1, and has printed all `parts`.
fn until_it_fails(kubeconfig: &Path, args: &str, parts: &[&str]) -> Result<()> {
    until(&format!("{args} to fail with {parts:?}"), || {
        let mut command = flotilla_e2e::flotilla()?;
        let ended = flotilla_e2e::outcome(command.args(args.split(' ')).arg("--kubeconfig").arg(kubeconfig), "")?;
        let text = String::from_utf8([ended.stdout, ended.stderr].concat())?;
        ensure!(ended.status.code() == Some(1) && parts.iter().all(|part| text.contains(part)), "{text}");
        println!("$ flotilla {args}\n{text}");
        Ok(true)
    })
}

#[test]
fn a_tenant_is_shown_a_rebalance_and_told_whom_to_ask() -> Result<()> {
    WORLD.exclusive(|world, ns| {
        let (hub, editor) = (&world.hub, tenant(world, ns, "edit")?);
        let label = |value: Value| hub.patch(CLUSTER, "", "member2", json!({"metadata": {"labels": {"closed": value}}}));
        let open = json!({"labelSelector": {"matchExpressions": [{"key": "closed", "operator": "DoesNotExist"}]}});
        let weights = json!({"staticWeightList": [{"targetCluster": {"clusterNames": BOTH}, "weight": 1}]});
        let divided = json!({"replicaSchedulingType": "Divided", "replicaDivisionPreference": "Weighted", "weightPreference": weights});
        let placement = json!({"placement": {"clusterAffinity": open, "replicaScheduling": divided}});
        label(json!("true"))?;
        world.settle()?;
        hub.create(&objects::policy(ns, "web", &[DEPLOYMENT.all()], &BOTH).with_spec(placement))?;
        hub.create(&objects::deployment(ns, "web", 2))?;
        until("delivery", || world.members[0].has(DEPLOYMENT, ns, "web"))?;
        label(Value::Null)?;

        let ask = format!("ask an administrator of the hub to run `flotilla rebalance -n {ns} --all`");
        until_it_fails(&editor, &format!("rebalance -A -n {ns}"), &["member1=2", "right to list clusters", &ask])?;
        let account = format!("--serviceaccount={ns}:edit");
        hub.kubectl(&["create", "clusterrolebinding", ns, "--clusterrole=flotilla:cluster-viewer", &account])?;
        let told = ["member1=1, member2=1", "which reaches every namespace", &ask];
        until_it_fails(&editor, &format!("rebalance --all -n {ns}"), &told)
    })
}

#[test]
fn no_aggregated_role_reaches_quotas_gates_or_the_limit() -> Result<()> {
    WORLD.test(|world, prefix| {
        let ns = &limited_namespace(world, prefix, "site=member1")?;
        let may = |account: &str, right: &str| {
            let parts: Vec<_> = right.split([' ', '/']).collect();
            let attributes = json!({"namespace": ns, "verb": parts[0], "group": parts[1], "resource": parts[2], "subresource": parts.get(3)});
            let spec = json!({"user": format!("system:serviceaccount:{ns}:{account}"), "resourceAttributes": attributes});
            let review = json!({"apiVersion": "authorization.k8s.io/v1", "kind": "SubjectAccessReview", "spec": spec});
            let answer = world.hub.call("POST", "/apis/authorization.k8s.io/v1/subjectaccessreviews", Some(&review))?;
            anyhow::Ok(answer["status"]["allowed"] == true)
        };
        let roles = ["view", "edit", "admin", "flotilla:rollout-editor", "flotilla:rollout-approver"];
        roles.iter().try_for_each(|role| tenant(world, ns, role).map(drop))?;
        for (right, wanted) in [
            ("list work.karmada.io/resourcebindings", "view edit admin"),
            ("create policy.karmada.io/propagationpolicies", "edit admin"),
            ("get policy.karmada.io/overridepolicies", "edit admin"),
            ("create policy.karmada.io/overridepolicies", "admin"),
            ("patch flotilla.io/stagedrollouts", "flotilla:rollout-editor"),
            ("delete flotilla.io/stagedrollouts", "flotilla:rollout-editor"),
            ("update flotilla.io/stagedrollouts/status", "flotilla:rollout-approver"),
            ("patch policy.karmada.io/federatedresourcequotas", ""),
            ("delete policy.karmada.io/federatedresourcequotas", ""),
            ("patch work.karmada.io/resourcebindings", ""),
            ("get work.karmada.io/works", ""),
            ("patch /namespaces", ""),
        ] {
            until(right, || {
                let mut allowed = Vec::new();
                for role in roles {
                    allowed.extend(may(&role.replace(':', "-"), right)?.then_some(role));
                }
                ensure!(allowed.join(" ") == wanted, "it is allowed for {allowed:?}");
                Ok(true)
            })?;
        }

        let owner = tenant(world, ns, "cluster-admin")?;
        until("other edits", || kubectl(&owner, &["annotate", "--overwrite", "ns", ns, "note=mine"]).map(|_| true))?;
        for change in [format!("{SELECTOR}-"), format!("{SELECTOR}=site")] {
            let refusal = kubectl(&owner, &["annotate", "--overwrite", "ns", ns, &change]).err();
            ensure!(refusal.is_some_and(|it| it.to_string().contains("only those who may update")), "{change}");
        }
        assert_eq!(world.hub.get(NAMESPACE, "", ns)?["metadata"]["annotations"][SELECTOR], "site=member1");
        Ok(())
    })
}

#[test]
fn a_viewer_gets_answers_and_is_told_what_is_not_seen() -> Result<()> {
    WORLD.exclusive(|world, ns| {
        let (hub, viewer, admin) = (&world.hub, tenant(world, ns, "view")?, world.hub.kubeconfig("admin")?);
        let from_above = CONFIG_MAP.named("b").with(json!({"namespace": ns}));
        hub.create(&objects::policy(ns, "own", &[CONFIG_MAP.named("a"), SECRET.all()], &BOTH))?;
        hub.create(&objects::policy("", ns, &[from_above], &BOTH))?;
        hub.create(&objects::config_map(ns, "a", json!({})).with(json!({"metadata": {"labels": {"app": "a"}}})))?;
        hub.create(&objects::config_map(ns, "b", json!({})))?;

        let fine = "Nothing is wrong in what you may see.";
        let says = |args: &str, parts: &[&str]| until_it_says(&viewer, &format!("{args} -n {ns}"), parts);
        says("explain cm/a", &["PropagationPolicy own", "member2: Healthy", fine, "  Clusters: ", "  Works: "])?;
        says("explain cm/b", &[&format!("Policy: ClusterPropagationPolicy {ns}"), "member2: Healthy", fine])?;
        says("explain pp/own", &["propagated by this policy", "  Secrets: which of them", fine])?;
        says("explain cluster/nope", &["none of your workloads is on nope"])?;
        says("explain cluster/member1", &[&format!("Workloads of {ns}: 2 Healthy")])?;
        let rows = |filters: &str| {
            let report: Value = serde_json::from_str(&run(&viewer, &format!("status -n {ns} -o json {filters}"))?)?;
            ensure!(report["problems"] == json!([]) && report["notSeen"][0]["objects"] == "Clusters", "{report}");
            let not_seen = report["notSeen"].to_string();
            ensure!(not_seen.contains("Helm's records") && not_seen.contains("Webhook configurations"), "{report}");
            anyhow::Ok(
                report["workloads"]
                    .as_array()
                    .into_iter()
                    .flatten()
                    .map(|it| json!([it["cluster"], it["name"]]))
                    .collect::<Value>(),
            )
        };
        assert_eq!(rows("-l app=a --cluster member2")?, json!([["member2", "a"]]));
        assert_eq!(rows("--problems")?, json!([]));
        let refusal = |kubeconfig, args| run(kubeconfig, args).err().map(|it| it.to_string()).unwrap_or_default();
        ensure!(refusal(&viewer, "status -A").contains("name yours with -n"));
        says("status -A", &["configmap/a", &format!("all workloads outside the namespace {ns}")])?;
        until_it_fails(
            &viewer,
            &format!("rollout status -A -n {ns}"),
            &[&format!("Only the namespace {ns} was read")],
        )?;
        ensure!(refusal(&admin, "status --cluster membr1").contains("did you mean \"member1\""));

        let mut watch = flotilla_e2e::flotilla()?;
        watch.args(["status", "--watch", "-n", ns, "--kubeconfig"]).arg(&viewer);
        let watch = world.site().spawn("tenants-watch", watch)?;
        world.members[1].stop()?;
        until("the tenant's watch", || Ok(watch.log()?.contains("2 workloads: member2 is not ready")))?;
        let by_cause = format!("status -n {ns} --by-cause --cluster-selector site=member2");
        until_it_says(&admin, &by_cause, &["2 workloads: member2 is unreachable", "To do: bring the member back"])?;
        until_it_says(
            &admin,
            &format!("status -n {ns}"),
            &["site=member2", "cluster.karmada.io/not-ready:NoSchedule"],
        )?;
        world.members[1].resume()?;
        until("the taint to go", || {
            Ok(!hub.field(CLUSTER, "", "member2", "/spec/taints")?.to_string().contains("not-ready"))
        })
    })
}
