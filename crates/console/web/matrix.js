// Workloads by clusters. A few clusters get words in their cells, and many get a square each.

/** @import { Tone } from "./parts.js" */
/** @import { ClusterRow, Matrix, WorkloadRow } from "./reports.js" */
import { h } from "./dom.js";
import { badge, count, mark, sentence, toneOf } from "./parts.js";
import { clusterUrl, here, workloadUrl } from "./url.js";

const FEW_CLUSTERS = 6;
/** @type {[Tone, string][]} */
const LEGEND = [
  ["good", "Healthy"],
  ["busy", "Under way"],
  ["held", "Held back"],
  ["warn", "Needs a look"],
  ["bad", "Failing"],
  ["unknown", "Unknown"],
];

/**
 * @param {Matrix} shown
 * @param {ClusterRow[]} clusters Those that the user may read.
 */
export function matrix(shown, clusters) {
  const { columns, workloads } = shown;
  const isDense = columns.length > FEW_CLUSTERS;
  const byName = new Map(clusters.map((cluster) => [cluster.name, cluster]));
  const header = h(
    "tr",
    {},
    h("th.name", { scope: "col" }, "Workload"),
    columns.map((name) => clusterHeader(name, byName.get(name))),
    h("th.why", { scope: "col" }, "Why"),
  );
  const rows = workloads.map((workload) => row(workload, columns, isDense));
  const table = h(`table.matrix.${isDense ? "dense" : "roomy"}`, {}, h("thead", {}, header), h("tbody", {}, rows));
  table.dataset.size = columns.length > 40 ? "many" : "some";
  return [h("div.sheet", { "data-key": `page ${shown.page}` }, table), workloads.length > 0 && footer(shown)];
}

/** @param {Matrix} shown */
function footer({ page, pages, matching }) {
  /** @type {(label: string, to: number) => HTMLElement | false} */
  const link = (label, to) =>
    to >= 1 && to <= pages && h("a", { href: here({ page: `${to}` }), "data-key": label }, label);
  return h(
    "footer",
    {},
    LEGEND.map(([tone, meaning]) => h("span.legend", {}, mark(tone), meaning)),
    h("span.gap"),
    h("span", {}, count(matching, "workload"), pages > 1 && `, page ${page} of ${pages}`),
    link("Previous", page - 1),
    link("Next", page + 1),
  );
}

/**
 * @param {ClusterRow | undefined} cluster
 * @returns {Tone}
 */
export function clusterTone(cluster) {
  if (!cluster) return "unknown";
  if (!cluster.ready) return "bad";
  return cluster.problems.length > 0 ? "warn" : "good";
}

/**
 * @param {string} name
 * @param {ClusterRow | undefined} cluster
 */
function clusterHeader(name, cluster) {
  const tone = clusterTone(cluster);
  const state = cluster ? cluster.problems.map(({ what }) => what).join("; ") || "ready" : "not known";
  const title = `${name}: ${state}`;
  const link = h("a", { href: clusterUrl(name), title, "aria-label": title }, mark(tone), h("span", {}, name));
  const nodes = cluster?.ready ? `${cluster.readyNodes}/${count(cluster.nodes, "node")}` : cluster && "not ready";
  return h(`th.cluster.${tone}`, { scope: "col", "data-key": name }, link, h("small", {}, nodes));
}

/**
 * @param {WorkloadRow[]} rows The most serious first.
 * @param {string[]} columns
 * @param {boolean} isDense
 */
function row(rows, columns, isDense) {
  const [{ kind, namespace, name }] = rows;
  const byCluster = new Map(rows.toReversed().map((row) => [row.cluster, row]));
  const href = workloadUrl(rows[0]);
  const link = h("a.row", { href, title: name }, name);
  return h(
    "tr",
    { "data-key": href },
    h("th.name", { scope: "row" }, link, h("small", {}, namespace && `${namespace} · `, kind)),
    columns.map((cluster) => (isDense ? square : cell)(byCluster.get(cluster))),
    h("td.why", {}, why(rows[0], rows, isDense)),
  );
}

/**
 * @param {WorkloadRow} worst
 * @param {WorkloadRow[]} rows
 * @param {boolean} isDense
 */
function why({ state, message, cluster }, rows, isDense) {
  const alike = rows.filter((row) => row.state === state).length;
  const where = cluster && h("small", {}, ` on ${alike === 1 ? cluster : count(alike, "cluster")}`);
  const summary = (isDense || !cluster) && [h(`b.${toneOf(state)}`, {}, state), where];
  return [summary && h("p", {}, summary), message && h("p.message", { title: message }, sentence(message))];
}

/** @param {WorkloadRow | undefined} row */
function cell(row) {
  if (!row) return h("td.absent", { title: "Not placed here" }, "–");
  const replicas = row.replicas !== null && h("span.note", { title: "Replicas" }, ` ×${row.replicas}`);
  const images = row.images.map((image) => image.split("/").at(-1)).join(", ");
  return h("td", { title: details(row) }, badge(row.state), replicas, images && h("small.image", {}, images));
}

/** @param {WorkloadRow | undefined} row */
function square(row) {
  return row ? h("td", { title: details(row) }, mark(toneOf(row.state))) : h("td");
}

/** @param {WorkloadRow} row */
function details({ cluster, state, replicas, images, message }) {
  const lines = [`${cluster}: ${state}`, replicas !== null && count(replicas, "replica"), ...images, message];
  return lines.filter(Boolean).join("\n");
}
