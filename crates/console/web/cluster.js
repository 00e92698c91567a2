// A cluster: its health, its capacity, its held deletions and its workloads.

/** @import { Cluster, ClusterDetails, Page, Session } from "./reports.js" */
import { actionButton, readOnlyNote } from "./actions.js";
import { h } from "./dom.js";
import { matrix } from "./matrix.js";
import {
  badge,
  card,
  causeItem,
  count,
  empty,
  facts,
  heading,
  mark,
  notSeenCard,
  problemsCard,
  sentence,
  shortList,
  table,
  tags,
  time,
} from "./parts.js";
import { pageNumber } from "./url.js";

const GIB = 2 ** 30;
/** @type {Map<string, [string, string, number]>} Each resource's label, unit and the size of that unit. */
const RESOURCES = new Map([
  ["cpu", ["CPU", " cores", 1]],
  ["memory", ["Memory", " GiB", GIB]],
  ["pods", ["Pods", "", 1]],
  ["ephemeral-storage", ["Ephemeral storage", " GiB", GIB]],
]);
const NEARLY_FULL = 0.9;

/** @type {Page<Cluster>} */
export const clusterPage = {
  source: ({ name = "", page }) => ({
    path: "/api/cluster",
    request: { name, page: pageNumber(page) },
    subject: `cluster ${name}`,
  }),
  draw(cluster, { session }) {
    const { cluster: name, details, problems, notSeen } = cluster.report;
    return [
      heading("Cluster", { name }, badge(details ? (details.ready ? "Ready" : "NotReady") : "Unknown")),
      problemsCard(problems),
      held(cluster, session),
      details && h("div.columns", {}, about(details), capacity(cluster, details)),
      details && conditions(details),
      workloads(cluster),
      notSeenCard(notSeen),
    ];
  },
};

/** @param {ClusterDetails} details */
function about(details) {
  const { ready, version, mode, readyNodes, nodes, provider, region, zones, labels, taints } = details;
  const entries = facts([
    ["Kubernetes", version],
    ["Mode", mode],
    ["Nodes", `${readyNodes} of ${nodes} ready`],
    ["Location", [provider, region, ...zones].filter(Boolean).join(" · ")],
    ["Labels", tags(Object.entries(labels).map(([key, value]) => `${key}=${value}`))],
    ["Taints", tags(taints)],
    ["Barred to namespaces", tags(details.excludedNamespaces)],
  ]);
  return card("About", !ready && h("span.muted", {}, "As last reported"), entries);
}

/**
 * @param {Cluster} cluster
 * @param {ClusterDetails} details
 */
function capacity({ allocatable, allocated }, { ready }) {
  const offered = Object.entries(allocatable ?? {}).filter(([, total]) => total > 0);
  const meters = offered.map(([resource, total]) => {
    const [label, unit, size] = RESOURCES.get(resource) ?? [resource, "", 1];
    const used = allocated?.[resource] ?? 0;
    const [share, tone] = [used / total, used / total < NEARLY_FULL ? "busy" : "warn"];
    const [part, whole] = [used, total].map((it) => (it / size).toLocaleString("en", { maximumFractionDigits: 1 }));
    const figures = [h("span.muted", {}, `${part} of ${whole}${unit}`), h("span.gap"), `${Math.round(share * 100)}%`];
    const bar = h(`span.${ready ? tone : "unknown"}`, { style: `--share: ${share}` });
    return h("div", {}, h("p", {}, h("b", {}, label), figures), h("div.meter", {}, bar));
  });
  if (meters.length === 0) return card("Capacity", null, empty("None reported", "The cluster has reported no nodes."));
  const note = h("span.muted", {}, ready ? "Requested by pods" : "As last reported");
  return card("Capacity", note, h("div.capacity", {}, meters));
}

/** @param {ClusterDetails} details */
function conditions({ conditions }) {
  const rows = conditions.map((it) => [
    h("b", {}, it.type),
    it.status,
    time(it.lastTransitionTime),
    sentence(it.message || it.reason),
  ]);
  return rows.length > 0 && card("Conditions", null, table(["Type", "Status", "Since", "Message"], rows));
}

/**
 * @param {Cluster} cluster
 * @param {Session} session
 */
function held({ held, heldError, report: { cluster } }, session) {
  if (heldError) return card("Held deletions", null, empty("They cannot be listed", heldError));
  const objects = held.flatMap(({ objects, why }) => objects.map((object) => ({ object, why })));
  const names = objects.map(({ object }) => h("li", {}, h("code", {}, object)));
  const release = actionButton(session, {
    label: "Release",
    question: `Delete ${count(objects.length, "object")} from ${cluster}?`,
    consequence: ["This cannot be undone.", h("ul", {}, names)],
    request: { action: "release", cluster, ids: held.map(({ id }) => id) },
    style: "danger",
  });
  const items = objects.map(({ object, why }) =>
    h("li", {}, mark("warn"), h("div", {}, h("b", {}, object), h("p.muted", {}, sentence(why)))),
  );
  return items.length > 0 && card("Held deletions", [readOnlyNote(session), release], shortList(items, 5));
}

/** @param {Cluster} cluster */
function workloads({ matrix: shown, report: { details, causes, namespace } }) {
  const scope = namespace && h("span.muted", {}, `In the namespace ${namespace}`);
  if (shown.matching === 0)
    return card("Workloads", scope, empty("None here", "No policy places a workload on this cluster."));
  const shared = causes.filter(({ workloads }) => workloads > 1).map(causeItem);
  const summary = shared.length > 0 && h("section.unseen", {}, shortList(shared, 3));
  return card("Workloads", scope, summary, matrix(shown, details ? [details] : []));
}
