//! `flotilla rebalance`: creates a WorkloadRebalancer for the workloads that would move, and waits for them.

use anyhow::{Context, Result, bail, ensure};
use flotilla_api::{
    Gvk, ObjectKey, ObjectMeta, Time,
    binding::{Binding, ObjectReference},
    names,
    rebalancer::{WorkloadRebalancer, WorkloadReference},
};
use flotilla_inspect::{
    HubReader, explain, is_forbidden,
    moves::{Move, MoveOutcome, MovePlanner, rebalance_progress},
};
use serde_json::json;
use tokio::time::Instant;

use super::{
    hub::{HubFlags, NamespaceFlags},
    moves::{self, MoveFlags},
    output::{exit_for_usage, say, warn},
};

const REBALANCERS: &str = "workloadrebalancers.apps.karmada.io";
/// How long a finished rebalancer stays on the hub.
const TIME_TO_LIVE_SECONDS: i32 = 600;
/// Keeps a rebalancer, whose status repeats its spec, well below the largest object that a hub stores.
const WORKLOADS_PER_REBALANCER: usize = 500;

#[derive(clap::Args)]
pub(crate) struct Flags {
    /// The workloads, such as deployment/web
    #[arg(value_name = "TYPE/NAME", required_unless_present_any = ["all", "all_namespaces"])]
    workloads: Vec<String>,
    /// Every workload of the namespace
    #[arg(long, conflicts_with = "workloads")]
    all: bool,
    /// Every workload of the hub
    #[arg(short = 'A', long, conflicts_with = "workloads")]
    all_namespaces: bool,
    #[command(flatten)]
    namespace: NamespaceFlags,
    #[command(flatten)]
    moves: MoveFlags,
    #[command(flatten)]
    hub: HubFlags,
}

pub(crate) async fn run(flags: Flags) -> Result<()> {
    let (settings, (hub, namespace)) = (flags.moves.manager.settings()?, flags.hub.connect_in(&flags.namespace).await?);
    let named = flags.workloads.iter().map(|typed| resolve(&hub, typed, &namespace)).collect::<Result<Vec<_>>>()?;
    let is_confined = flags.all_namespaces && hub.is_confined().await;
    if is_confined {
        warn(&format!("you may not list the workloads of all namespaces, so only those of {namespace} are planned"));
    }
    let is_global = (flags.all_namespaces && !is_confined) || named.iter().any(|(_, key)| key.namespace().is_empty());
    let planner = MovePlanner::watch(&hub, &settings, if is_global { "" } else { &namespace }).await?;

    let is_meant = |binding: &Binding| match named.is_empty() {
        true => binding.is_claimed() && binding.spec.is_workload(),
        false => named.iter().any(|name| is_named(&binding.spec.resource, name)),
    };
    let clusters = match hub.clusters().await {
        Err(error) if is_forbidden(&error) => None,
        listed => Some(listed?),
    };
    let has_clusters = clusters.is_some();
    let mut plan = planner.rebalance(clusters, is_meant)?;
    for name @ (gvk, key) in &named {
        let is_bound = plan.iter().any(|planned| is_named(&planned.template, name));
        ensure!(is_bound, "{} {key} has no binding: it does not exist, or no policy selects it", gvk.kind());
    }
    ensure!(is_global || !plan.is_empty(), "the namespace {namespace} has no workload that a policy selects");
    plan.retain(|planned| !has_clusters || !named.is_empty() || !matches!(planned.outcome, MoveOutcome::Stays(_)));
    moves::print(&plan)?;
    let ask = format!("ask an administrator of the hub to run `{}`", command(&flags, &namespace, is_global));
    ensure!(
        has_clusters,
        "nothing was moved: a plan needs the right to list clusters.cluster.karmada.io, which the role cluster-viewer \
         gives, and a move the right to create {REBALANCERS}; {ask}"
    );
    if flags.moves.dry_run {
        return say("This was a dry run. Nothing was changed.");
    }

    let moving = moves::moving(&plan);
    let mut created = Vec::new();
    for some in moving.chunks(WORKLOADS_PER_REBALANCER) {
        created.push(match create_rebalancer(&hub, some).await {
            Err(error) if is_forbidden(&error) && created.is_empty() => {
                warn(&format!("{error:#}"));
                bail!("nothing was moved: that needs the right to create {REBALANCERS}, which reaches every namespace; {ask}")
            }
            time => time?,
        });
    }
    let blocked = match created.into_iter().min() {
        Some(asked) => {
            let limit = (Instant::now(), flags.moves.timeout);
            moves::follow(&planner, &moving, limit, |binding| rebalance_progress(binding, asked)).await?
        }
        None => say("Nothing would move.").map(|()| Vec::new())?,
    };
    moves::ensure_none_blocked(&plan, blocked)
}

/// The same request for somebody with another kubeconfig.
fn command(flags: &Flags, namespace: &str, is_global: bool) -> String {
    match &flags.workloads[..] {
        [] if is_global => "flotilla rebalance -A".into(),
        [] => format!("flotilla rebalance -n {namespace} --all"),
        named => format!("flotilla rebalance -n {namespace} {}", named.join(" ")),
    }
}

fn resolve(hub: &HubReader, typed: &str, namespace: &str) -> Result<(Gvk, ObjectKey)> {
    let Some((kind, name)) = typed.split_once('/') else {
        exit_for_usage("name each workload as TYPE/NAME, such as deployment/web")
    };
    let resource = explain::resolve(&hub.client.discovery(), kind)?;
    Ok((Gvk::clone(&resource.gvk), ObjectKey::new(if resource.namespaced { namespace } else { "" }, name)))
}

/// A policy may select the template in any version of its API.
fn is_named(template: &ObjectReference, (gvk, key): &(Gvk, ObjectKey)) -> bool {
    template.kind == gvk.kind() && template.gvk().group() == gvk.group() && template.key() == *key
}

/// Returns the time of its creation, by the hub's clock.
async fn create_rebalancer(hub: &HubReader, moves: &[&Move]) -> Result<Time> {
    let reference = |planned: &&Move| {
        let ObjectReference { api_version, kind, namespace, name, .. } = planned.template.clone();
        WorkloadReference { api_version, kind, namespace, name }
    };
    let gvk = WorkloadRebalancer::GVK;
    let rebalancer = json!({
        "apiVersion": gvk.api_version(), "kind": gvk.kind(),
        "metadata": {"name": format!("rebalance-{}", names::new_permanent_id())},
        "spec": {"workloads": Vec::from_iter(moves.iter().map(reference)), "ttlSecondsAfterFinished": TIME_TO_LIVE_SECONDS},
    });
    let created = hub.client.create(&rebalancer).await.context("cannot create a WorkloadRebalancer")?;
    created.metadata::<ObjectMeta>()?.creation_timestamp.context("the hub gave the WorkloadRebalancer no time")
}
