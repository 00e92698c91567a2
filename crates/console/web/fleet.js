// The fleet: what needs attention, the rollouts, and workloads by clusters.

/** @import { Tone } from "./parts.js" */
/** @import { Fleet, Page, RolloutSummary, Session } from "./reports.js" */
/** @import { Query } from "./url.js" */
import { h } from "./dom.js";
import { clusterTone, matrix } from "./matrix.js";
import {
  badge,
  card,
  causeItem,
  choice,
  empty,
  failure,
  field,
  mark,
  notSeenCard,
  problemItem,
  sentence,
  shortList,
  toneOf,
} from "./parts.js";
import { clusterUrl, here, pageNumber, rolloutUrl } from "./url.js";

/** @type {Tone[]} */
const WORST_FIRST = ["bad", "unknown", "warn", "busy", "held", "good"];

/** @type {Page<Fleet>} */
export const fleetPage = {
  source: (query) => ({ path: "/api/fleet", request: filters(query), subject: "the fleet" }),
  draw: (fleet, { query, session }) => [
    h("h1.spoken", {}, "Fleet"),
    tiles(fleet),
    h("div.columns.overview", {}, attention(fleet), rollouts(fleet.rollouts)),
    h("section.card", { "data-key": "workloads" }, toolbar(fleet, query, session), workloads(fleet, query)),
    notSeenCard(fleet.notSeen),
  ],
};

/** @param {Query} query */
function filters({ q = "", namespace = "", cluster = "", labels = "", problems, page }) {
  return { search: q, namespace, cluster, labels, problems: Boolean(problems), page: pageNumber(page) };
}

/** @param {Fleet} fleet */
function tiles({ states, clusters, rollouts }) {
  const phases = rollouts.map(({ phase }) => phase ?? "Unknown");
  const total = Object.values(states).reduce((sum, number) => sum + number, 0);
  const one = (/** @type {Tone} */ tone) => /** @type {[Tone, number]} */ ([tone, 1]);
  return h(
    "div.tiles",
    {},
    tile(
      "Workloads",
      (states.Healthy ?? 0) + (states.Held ?? 0),
      `of ${total.toLocaleString("en")} healthy`,
      Object.entries(states).map(([state, number]) => [toneOf(state), number]),
    ),
    tile(
      "Clusters",
      clusters.filter(({ ready }) => ready).length,
      `of ${clusters.length} ready`,
      clusters.map(clusterTone).map(one),
    ),
    tile(
      "Rollouts",
      phases.filter((phase) => phase === "Complete").length,
      `of ${phases.length} complete`,
      phases.map(toneOf).map(one),
    ),
  );
}

/**
 * @param {string} title
 * @param {number} figure
 * @param {string} caption
 * @param {[Tone, number][]} shares
 */
function tile(title, figure, caption, shares) {
  const bar = WORST_FIRST.map((tone) => {
    const share = shares.reduce((sum, [its, number]) => sum + (its === tone ? number : 0), 0);
    return share > 0 && h(`span.${tone}`, { style: `flex-grow: ${share}` });
  });
  const text = shares.length > 0 ? [h("b", {}, figure.toLocaleString("en")), caption] : h("b.muted", {}, "–");
  return h("section.card.tile", {}, h("h2", {}, title), h("p", {}, text), h("div.progress", {}, bar));
}

/** @param {Fleet} fleet */
function attention({ problems, clusters, causes }) {
  const ofClusters = clusters
    .filter(({ problems }) => problems.length > 0)
    .sort((one, other) => Number(one.ready) - Number(other.ready))
    .map((cluster) => {
      const what = cluster.problems.map(({ what }) => what).join("; ");
      const link = h("a", { href: clusterUrl(cluster.name) }, h("b", {}, cluster.name));
      return h("li", {}, mark(clusterTone(cluster)), h("p.cause", { title: what }, link, ": ", sentence(what)));
    });
  const items = [...problems.map(problemItem), ...ofClusters, ...causes.map(causeItem)];
  return items.length > 0 && card("Needs attention", h("span.muted", {}, items.length), shortList(items, 4));
}

/** @param {RolloutSummary[]} all */
function rollouts(all) {
  const rank = (/** @type {RolloutSummary} */ { phase }) => WORST_FIRST.indexOf(toneOf(phase ?? ""));
  const items = all
    .toSorted((one, other) => rank(one) - rank(other))
    .map((rollout) => {
      const { namespace, name, message, phase } = rollout;
      const link = h("a", { href: rolloutUrl(rollout) }, namespace && `${namespace}/`, name);
      const text = h("div", {}, link, h("p.brief", { title: message }, message));
      return h("li", { "data-key": rolloutUrl(rollout) }, text, badge(phase ?? "Unknown"));
    });
  return items.length > 0 && card("Rollouts", null, shortList(items, 3));
}

/**
 * @param {Fleet} fleet
 * @param {Query} query
 * @param {Session} session
 */
function toolbar({ namespaces, clusterNames }, query, session) {
  const toggle = { href: here({ problems: query.problems ? "" : "true", page: "" }), "data-key": "problems" };
  return h(
    "div.toolbar",
    { role: "search", "data-key": "toolbar" },
    field("q", query.q, "Search names, states, images"),
    !session.namespace && choice("namespace", query.namespace, "All namespaces", namespaces),
    choice("cluster", query.cluster, "All clusters", clusterNames),
    field("labels", query.labels, "Labels, as in app=web"),
    h("a.button", { ...toggle, "aria-current": query.problems && "true" }, "Problems only"),
  );
}

/**
 * @param {Fleet} fleet
 * @param {Query} query
 */
function workloads({ matrix: shown, badFilter, clusters, clusterNames, states }, query) {
  const reset = h("a.button", { href: "/" }, "Clear the filters");
  if (!shown) return failure("Cannot filter like that", badFilter ?? "", reset);
  if (shown.matching > 0) return matrix(shown, clusters);
  if (Object.keys(states).length > 0) {
    return Object.keys(query).join() === "problems"
      ? empty("No workload has a problem", "Each is healthy, or held back by a rollout.", reset)
      : empty("No workload matches", "Try fewer filters.", reset);
  }
  const hint = "An object appears here once a policy selects it. `flotilla explain` says why one is missing.";
  if (clusterNames.length > 0) return [matrix(shown, clusters), empty("No workloads yet", hint)];
  return empty("Nothing here yet", "Add a cluster with `flotilla join`, then write a policy that sends objects to it.");
}
