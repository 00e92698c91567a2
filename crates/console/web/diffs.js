// How a workload's copies differ from its template, as `flotilla diff` tells.

/** @import { ClusterDiff, DiffReport, FieldChange } from "./reports.js" */
import { h } from "./dom.js";
import { badge, clusterLinks, count, empty, sentence, unseenList } from "./parts.js";

/** @param {DiffReport} report */
export function diffs({ against, clusters, unseen, notes }) {
  const alike = Map.groupBy(clusters, ({ state, fields, drift }) => JSON.stringify([state, fields, drift]));
  const groups = [...alike.values()].sort(([one], [other]) => weight(other) - weight(one));
  return [
    unseenList(unseen),
    groups.map((group) => diff(group, against ?? "hub")),
    groups.length === 0 && empty("Nothing to compare", "No member that answered has a copy."),
    notes.map((note) => h("p.diff.remark", {}, sentence(note))),
  ];
}

/** @param {ClusterDiff} diff */
function weight({ state, fields, drift }) {
  return state === "Missing" || drift?.length ? 2 : Math.min(fields.length, 1);
}

/**
 * @param {ClusterDiff[]} group Clusters with the same differences.
 * @param {string} base What they are compared with.
 */
function diff(group, base) {
  const [{ cluster, state, fields, drift }] = group;
  const drifted = drift ?? [];
  const others = fields.filter(({ path }) => !drifted.some((change) => change.path === path));
  const verdicts = [
    state === "Missing" && badge("The copy is missing", "bad"),
    state === "Unmanaged" && badge("Made on the member", "warn"),
    drifted.length > 0 && badge(`${count(drifted.length, "field")} drifted`, "warn"),
    others.length > 0 &&
      h("span.muted", {}, `differs from the ${base === "hub" ? "template" : base} in ${count(others.length, "field")}`),
    weight(group[0]) === 0 && badge("No difference", "good"),
  ];
  const changes = [drifted.map((it) => change(it, "sent")), others.map((it) => change(it, base))];
  const header = h("header", {}, clusterLinks(group.map(({ cluster }) => cluster)), verdicts);
  return h("section.diff", { "data-key": cluster }, header, changes.flat().length > 0 && h("dl", {}, changes));
}

/**
 * @param {FieldChange} change
 * @param {string} base
 */
function change({ path, before, after }, base) {
  /** @type {(side: string, label: string, value: unknown) => HTMLElement} */
  const line = (side, label, value) =>
    h(
      `dd.${side}`,
      {},
      h("span", {}, label),
      h("span", {}, value === null ? "(none)" : JSON.stringify(value, null, 2)),
    );
  return [h("dt", {}, path), line("bad", `− ${base}`, before), line("busy", "+ member", after)];
}
