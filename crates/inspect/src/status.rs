//! `flotilla status`: clusters, then workloads by cluster, problems first.

mod surroundings;

use std::{
    io::{self, IsTerminal, Write},
    sync::Arc,
    time::Duration,
};

use anyhow::{Result, bail};
use flotilla_api::{Gvk, binding::Binding, cluster::Cluster};
use flotilla_apply::Target;
use flotilla_informer::{ListOptions, State as Feed, Store};
use serde::{Serialize, de::DeserializeOwned};
use tokio::sync::Notify;

use self::surroundings::Surroundings;
use super::{
    cluster_names,
    diagnosis::{self, Problem, State},
    hub::{Hub, HubFlags, NamespaceFlags},
    output::{OutputFlags, Style, Tone},
    remaining,
};

const REDRAW_PAUSE: Duration = Duration::from_millis(300);
/// So that a broken watch is noticed although no object changes.
const LONGEST_WAIT: Duration = Duration::from_secs(5);
const UNCLAIMED: &str = "no policy claims it any more, so its edits do not flow";
const CLEAR_SCREEN: &str = "\x1b[H\x1b[2J";

#[derive(clap::Args)]
pub(crate) struct Flags {
    #[command(flatten)]
    hub: HubFlags,
    #[command(flatten)]
    namespace: NamespaceFlags,
    /// Workloads of all namespaces, and cluster-scoped ones
    #[arg(short = 'A', long)]
    all_namespaces: bool,
    /// Print again whenever something changes
    #[arg(short, long)]
    watch: bool,
    #[command(flatten)]
    output: OutputFlags,
}

#[derive(Serialize)]
struct Report {
    clusters: Vec<ClusterRow>,
    workloads: Vec<WorkloadRow>,
    /// What concerns no single row.
    problems: Vec<Problem>,
}

#[derive(Serialize)]
#[serde(rename_all = "camelCase")]
struct ClusterRow {
    name: String,
    ready: bool,
    version: String,
    ready_nodes: i32,
    nodes: i32,
    problems: Vec<Problem>,
}

#[derive(Serialize)]
struct WorkloadRow {
    /// Empty while it has none.
    cluster: String,
    namespace: String,
    kind: String,
    name: String,
    replicas: Option<i32>,
    state: State,
    message: String,
}

pub(crate) async fn run(flags: Flags) -> Result<()> {
    let hub = flags.hub.connect().await?;
    let sources = match flags.all_namespaces {
        true => vec![(Binding::GVK, ListOptions::all()), (Binding::CLUSTER_GVK, ListOptions::all())],
        false => vec![(Binding::GVK, ListOptions::all().in_namespace(hub.namespace(&flags.namespace)))],
    };
    let namespace = (!flags.all_namespaces).then(|| hub.namespace(&flags.namespace));
    if flags.watch {
        return watch(&hub, sources, namespace, &flags.output).await;
    }
    let mut bindings = Vec::new();
    for (gvk, scope) in &sources {
        bindings.extend(hub.list::<Binding>(gvk, scope).await?);
    }
    let clusters = hub.list(&Cluster::GVK, &ListOptions::all()).await?;
    let surroundings = Surroundings::read(&hub, namespace, &clusters).await;
    flags.output.print(&Report::read(&hub, &clusters, bindings, namespace).await.within(&surroundings), Report::text)
}

async fn watch(
    hub: &Hub,
    sources: Vec<(Gvk, ListOptions)>,
    namespace: Option<&str>,
    output: &OutputFlags,
) -> Result<()> {
    let clusters = [hub.server.watch(&Cluster::GVK, ListOptions::all())];
    let bindings: Vec<_> = sources.into_iter().map(|(gvk, scope)| hub.server.watch(&gvk, scope)).collect();
    let changed = Arc::new(Notify::new());
    let subscribe = |store: &Store| {
        let changed = changed.clone();
        store.subscribe(move |_| changed.notify_one())
    };
    let _subscriptions: Vec<_> = clusters.iter().chain(&bindings).map(subscribe).collect();
    let before = if output.is_text() && io::stdout().is_terminal() { CLEAR_SCREEN } else { "" };
    let mut shown = String::new();
    let mut surroundings = Surroundings::read(hub, namespace, &current(&clusters).await?).await;
    loop {
        let clusters = current(&clusters).await?;
        surroundings.refresh(hub, namespace, &clusters).await;
        let report = Report::read(hub, &clusters, current(&bindings).await?, namespace).await;
        let text = output.render(&report.within(&surroundings), Report::text)?;
        if text != shown {
            let gap = if before.is_empty() && output.is_text() && !shown.is_empty() { "\n" } else { "" };
            write!(io::stdout(), "{before}{gap}{text}")?;
            shown = text;
        }
        let _ = tokio::time::timeout(LONGEST_WAIT, changed.notified()).await;
        tokio::time::sleep(REDRAW_PAUSE).await;
    }
}

/// What the stores hold. A watch that stays broken ends the command, which would otherwise show old state as new.
async fn current<T: DeserializeOwned>(stores: &[Store]) -> Result<Vec<T>> {
    let mut objects = Vec::new();
    for store in stores {
        if tokio::time::timeout(LONGEST_WAIT, store.synced()).await.is_err()
            && let Feed::Failing(error) = store.settled().await
        {
            bail!("cannot watch each {}: {error}", store.gvk().kind());
        }
        objects.extend(store.list().iter().map(|object| object.decode()).collect::<Result<Vec<T>, _>>()?);
    }
    Ok(objects)
}

impl Report {
    async fn read(hub: &Hub, clusters: &[Cluster], bindings: Vec<Binding>, namespace: Option<&str>) -> Self {
        // Without the right to read Works, the Cluster's row still says that deletions are held.
        let held = remaining::held(hub, clusters).await.unwrap_or_default();
        let held = held.iter().flat_map(|held| {
            held.objects
                .iter()
                .map(|object| WorkloadRow::outside(&held.cluster, object, State::DeletionHeld, &held.why))
        });
        let left = remaining::left_without_binding(hub, &bindings).await.unwrap_or_default();
        let left =
            left.iter().map(|(cluster, object, how)| WorkloadRow::outside(cluster, object, State::LeftBehind, how));
        let outside = held.chain(left).filter(|row| namespace.is_none_or(|it| it == row.namespace));
        let bindings = bindings.into_iter().map(diagnosis::with_clusters_at_zero);
        Self {
            problems: Vec::new(),
            clusters: clusters.iter().map(ClusterRow::new).collect(),
            workloads: bindings.flat_map(|binding| WorkloadRow::all(&binding, clusters)).chain(outside).collect(),
        }
    }

    /// Adds what Clusters and bindings do not tell, and puts problems first.
    fn within(mut self, surroundings: &Surroundings) -> Self {
        self.problems.extend(surroundings.problems());
        self.workloads.extend(surroundings.namespaces.iter().map(|refused| WorkloadRow {
            cluster: refused.cluster.clone(),
            namespace: String::new(),
            kind: "Namespace".into(),
            name: refused.namespace.clone(),
            replicas: None,
            state: State::NotApplied,
            message: refused.message.clone(),
        }));
        self.workloads.iter_mut().for_each(|row| surroundings.leader.qualify(&mut row.state, &mut row.message));
        self.clusters.sort_by_key(|row| (row.problems.is_empty(), row.name.clone()));
        self.workloads.sort_by_cached_key(|row| {
            (!row.needs_attention(), [&row.cluster, &row.namespace, &row.kind, &row.name].map(String::clone))
        });
        self
    }

    fn text(&self, style: Style) -> String {
        let tone = |is_problem| if is_problem { Tone::Bad } else { Tone::Plain };
        let or_dash = |text: &str| if text.is_empty() { "-".to_owned() } else { text.to_owned() };
        let clusters = self.clusters.iter().map(|row| {
            let problems: Vec<_> = row.problems.iter().map(|problem| problem.what.as_str()).collect();
            let (ready, nodes) = (if row.ready { "yes" } else { "no" }, format!("{}/{}", row.ready_nodes, row.nodes));
            let cells = [row.name.clone(), ready.into(), or_dash(&row.version), nodes, problems.join("; ")];
            (tone(!problems.is_empty()), cells)
        });
        let workloads = self.workloads.iter().map(|row| {
            let name = format!("{}/{}", row.kind.to_lowercase(), row.name);
            let replicas = row.replicas.map_or("-".to_owned(), |count| count.to_string());
            let cells = [
                or_dash(&row.cluster),
                or_dash(&row.namespace),
                name,
                replicas,
                row.state.to_string(),
                row.message.clone(),
            ];
            (tone(row.needs_attention()), cells)
        });
        let clusters = match self.clusters.is_empty() {
            true => "No clusters; add one with `flotilla join`.\n".to_owned(),
            false => style.table(["CLUSTER", "READY", "VERSION", "NODES", "PROBLEMS"], clusters.collect()),
        };
        let workloads =
            match self.workloads.is_empty() {
                true => "No workloads here; -A shows all namespaces, and `flotilla explain` why one is missing.\n"
                    .to_owned(),
                false => style
                    .table(["CLUSTER", "NAMESPACE", "WORKLOAD", "REPLICAS", "STATE", "MESSAGE"], workloads.collect()),
            };
        let problems: String = self.problems.iter().map(|problem| problem.text(style) + "\n").collect();
        format!("{problems}{clusters}\n{workloads}")
    }
}

impl ClusterRow {
    fn new(cluster: &Cluster) -> Self {
        let nodes = cluster.status.node_summary.clone().unwrap_or_default();
        Self {
            name: cluster.metadata.name.clone(),
            ready: cluster.is_ready(),
            version: cluster.status.kubernetes_version.clone(),
            ready_nodes: nodes.ready_num,
            nodes: nodes.total_num,
            problems: diagnosis::cluster_problems(cluster),
        }
    }
}

impl WorkloadRow {
    fn needs_attention(&self) -> bool {
        self.state.is_problem() || !self.message.is_empty()
    }

    /// An object that stays in `cluster` outside its placement.
    fn outside(cluster: &str, object: &Target, state: State, message: &str) -> Self {
        Self {
            cluster: cluster.to_owned(),
            namespace: object.key.namespace().to_owned(),
            kind: object.gvk.kind().to_owned(),
            name: object.key.name().to_owned(),
            replicas: None,
            state,
            message: message.to_owned(),
        }
    }

    fn all(binding: &Binding, clusters: &[Cluster]) -> Vec<Self> {
        let (spec, template) = (&binding.spec, &binding.spec.resource);
        let joined: Vec<_> = clusters.iter().map(|cluster| cluster.metadata.name.as_str()).collect();
        let misnamed = cluster_names::in_binding(spec, &joined);
        let row = |cluster: &str, (state, message): (State, String)| {
            let parts = [&message].into_iter().chain(misnamed.iter().map(|problem| &problem.what));
            let message = parts.map(String::as_str).filter(|part| !part.is_empty()).collect::<Vec<_>>().join("; ");
            let message = match binding.is_released() {
                true if message.is_empty() => UNCLAIMED.to_owned(),
                true => format!("{message}; {UNCLAIMED}"),
                false => message,
            };
            let share = spec.clusters.iter().find(|target| target.name == cluster);
            Self {
                cluster: cluster.to_owned(),
                namespace: template.namespace.clone(),
                kind: template.kind.clone(),
                name: template.name.clone(),
                replicas: share.filter(|_| spec.is_workload()).map(|target| target.replicas),
                state,
                message,
            }
        };
        let placed = spec.expected_clusters().into_iter().map(|name| {
            row(name, diagnosis::state_in(binding, name, clusters.iter().find(|found| found.metadata.name == name)))
        });
        diagnosis::scheduling_fault(binding)
            .map(|why| row("", (State::Unscheduled, why)))
            .into_iter()
            .chain(placed)
            .chain(remaining::left_behind(binding).map(|(cluster, how)| row(cluster, (State::LeftBehind, how))))
            .collect()
    }
}
