// A rollout: what it waits for, its stages, and its revisions.

/** @import { Tone } from "./parts.js" */
/** @import { ClusterProgress, Page, Rollout, Session, Stage } from "./reports.js" */
import { actionButton, readOnlyNote } from "./actions.js";
import { h } from "./dom.js";
import {
  badge,
  card,
  clusterLinks,
  count,
  empty,
  heading,
  mark,
  sentence,
  shortList,
  table,
  time,
  toneOf,
} from "./parts.js";
import { url } from "./url.js";

/** @type {Record<string, string>} */
const AWAITED = {
  Approval: "an approval",
  Window: "its time window",
  Clusters: "clusters to return",
  Check: "a check's data",
  NotReady: "a fix",
  Deletion: "its edits to be promoted or reverted",
};
/** A stage with more clusters lists them by state. */
const FEW_CLUSTERS = 6;

/** @type {Page<Rollout>} */
export const rolloutPage = {
  source: ({ namespace = "", name = "" }) => ({
    path: "/api/rollout",
    request: { namespace, name },
    subject: `rollout ${namespace && `${namespace}/`}${name}`,
  }),
  draw: (rollout, { session }) => [
    heading(rollout.kind, rollout, badge(phase(rollout)), buttons(rollout, session)),
    situation(rollout),
    card("Stages", revisionsInUse(rollout), stages(rollout)),
    h("div.columns", {}, changes(rollout), covered(rollout)),
    history(rollout),
  ],
};

/**
 * `Complete` describes an earlier state until the manager has seen the latest edits.
 * @param {Rollout} rollout
 */
function phase({ phase, outcome }) {
  if (phase === "Complete" && outcome !== "Complete") return outcome === "Failed" ? "NotReady" : "Pending";
  return phase ?? "Unknown";
}

/**
 * @param {Rollout} rollout
 * @param {Session} session
 */
function buttons({ namespace, name, paused, target, waitingFor, changes }, session) {
  const pause = actionButton(session, {
    label: paused ? "Resume" : "Pause",
    question: `${paused ? "Resume" : "Pause"} ${name}?`,
    consequence: paused ? "The next batch may start at once." : "No further batch starts. A failure is still acted on.",
    request: { action: "pause", namespace, name, paused: !paused },
  });
  const stage = waitingFor?.reason === "Approval" && waitingFor.stage;
  const lines = changes.map((change) => h("li", {}, h("code", {}, change)));
  const approve =
    stage &&
    actionButton(session, {
      label: "Approve",
      question: `Let revision ${target} enter ${stage}?`,
      consequence: ["The clusters of that stage get these changes:", h("ul", {}, lines)],
      request: { action: "approve", namespace, name, stage, revision: target },
      style: "primary",
    });
  return [readOnlyNote(session), pause, approve];
}

/** @param {Rollout} rollout */
function situation(rollout) {
  const { waitingFor: wait, failure, message, warnings, unchecked } = rollout;
  const notes = [...warnings, unchecked.length > 0 && `Unchecked, as you may not list them: ${unchecked.join(", ")}.`];
  return h(
    `section.callout.situation.${toneOf(phase(rollout))}`,
    {},
    failure && h("h2", {}, `Revision ${rollout.target} has failed`, failure.cluster && ` on ${failure.cluster}`),
    !failure && wait && h("h2", {}, `Waiting for ${AWAITED[wait.reason] ?? wait.reason}`),
    h("p", {}, sentence(message)),
    failure && h("p.note", {}, "At ", time(failure.at)),
    !failure && wait && h("p.note", {}, "Since ", time(wait.since), wait.until && [", until ", time(wait.until)]),
    notes.map((note) => note && h("p.note", {}, sentence(note))),
  );
}

/** @param {Rollout} rollout */
function revisionsInUse({ stable, target }) {
  return (
    stable > 0 && h("span.muted", {}, `Revision ${stable} is stable`, target !== stable && `, ${target} is the target`)
  );
}

/** @param {Rollout} rollout */
function stages(rollout) {
  const names = new Set([...rollout.stages.map(({ name }) => name), ...rollout.clusters.map(({ stage }) => stage)]);
  if (names.size === 0) return empty("No stage has a cluster yet", "Stages fill once a policy places the templates.");
  const items = [...names].map((name, index) => {
    const clusters = rollout.clusters.filter(({ stage }) => stage === name);
    const stage = rollout.stages.find((stage) => stage.name === name);
    const state = stageState(rollout, name, clusters);
    const doubt = clusters.map(clusterTone).find((tone) => tone === "bad" || tone === "unknown");
    const tone = toneOf(state) === "good" && doubt ? doubt : toneOf(state);
    const title = h("h3", {}, name ? [h("span.muted", {}, `${index + 1} `), name] : "In no stage");
    const bar = clusters.map((cluster) => h(`span.${clusterTone(cluster)}`));
    return h(
      `li.${tone}`,
      { "data-key": name },
      h(
        "header",
        {},
        title,
        h("span.note", {}, count(clusters.length, "cluster")),
        h("span.gap"),
        name && badge(state, tone),
      ),
      h("div.progress", {}, bar),
      stage && gates(stage),
      clusterList(clusters),
    );
  });
  return h("ol.stages", {}, items);
}

/**
 * @param {Rollout} rollout
 * @param {string} name
 * @param {ClusterProgress[]} clusters
 */
function stageState({ waitingFor }, name, clusters) {
  const has = (/** @type {string} */ state) => clusters.some((cluster) => cluster.state === state);
  if (has("Failed")) return "Failed";
  if (waitingFor?.stage === name) return "Waiting";
  if (has("Held") && has("Passed")) return "Progressing";
  return ["Updating", "Soaking", "Held", "Behind", "Passed", "Current"].find(has) ?? "Skipped";
}

/** @param {Stage} stage */
function gates({ gates, approved }) {
  return h("p.note", {}, gates.map((gate) => (gate === "approval" && approved ? "approved" : gate)).join(" · "));
}

/**
 * A cluster that has the revision is green only while it reports health.
 * @param {ClusterProgress} cluster
 * @returns {Tone}
 */
function clusterTone({ state, health }) {
  if (toneOf(state) !== "good" || health === "healthy") return toneOf(state);
  return health ? "bad" : "unknown";
}

/** @param {ClusterProgress[]} clusters */
function clusterList(clusters) {
  const isFew = clusters.length <= FEW_CLUSTERS;
  const groups = Map.groupBy(clusters, (it) => (isFew ? it.cluster : [it.state, it.revision, it.health].join()));
  const items = [...groups.values()].map((group) => {
    const [{ state, revision, health }] = group;
    const links = clusterLinks(group.map(({ cluster }) => cluster));
    const report = h("p.note", {}, `${state} on revision ${revision} · ${health ?? "health not known"}`);
    return h("li", {}, mark(clusterTone(group[0])), h("div", {}, links, report));
  });
  return h("ul.items", {}, items);
}

/** @param {Rollout} rollout */
function changes({ changes, target }) {
  const items = changes.map((change) => h("li.change", {}, change));
  return items.length > 0 && card(`What revision ${target} changes`, null, shortList(items, 8));
}

/** @param {Rollout} rollout */
function covered({ objects }) {
  const items = objects.map((object) => {
    const [kind, key] = object.split(" ");
    const [name, namespace] = key.split("/").reverse();
    const link = kind.endsWith("OverridePolicy")
      ? key
      : h("a", { href: url("/workload", { kind, namespace, name }) }, key);
    return h("li", {}, link, h("span.muted", {}, kind));
  });
  return items.length > 0 && card("Covered objects", null, shortList(items, 8));
}

/** @param {Rollout} rollout */
function history({ revisions }) {
  const rows = revisions.toReversed().map(({ revision, state, created, changes = [], failure }) => {
    const notes = [
      changes.map((change) => h("p.change", {}, change)),
      failure && h("p.muted", {}, `Failed: ${failure}`),
    ];
    return [revision, badge(state), time(created), changes.length > 0 || failure ? notes : "–"];
  });
  return rows.length > 0 && card("Revisions", null, table(["Revision", "State", "Created", "Changes"], rows));
}
