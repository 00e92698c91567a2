// The latest lines of a workload's pods, on all its members.

/** @import { Logs } from "./reports.js" */
/** @import { Query } from "./url.js" */
import { h } from "./dom.js";
import { empty, unseenList } from "./parts.js";

/**
 * @param {Logs} logs
 * @param {Query} query
 */
export function logs({ lines, notices }, { q = "" }) {
  const matching = lines.flatMap(({ id, cluster, pod, container, time, text }) => {
    const source = `${cluster} ${pod}/${container}`;
    if (!`${source} ${text}`.toLowerCase().includes(q.toLowerCase())) return [];
    return h("p", { "data-key": id }, h("span", { title: time }, source), h("span", {}, text));
  });
  const unseen = notices.map(({ cluster, pod, container, reason }) => ({
    cluster: pod ? `${cluster} ${pod}/${container}` : cluster,
    reason,
  }));
  return [
    unseenList(unseen),
    matching.length > 0 &&
      h("div.log", { tabindex: 0, "aria-label": "Log lines", role: "group" }, h("div", {}, matching)),
    lines.length > 0 && matching.length === 0 && empty("No line matches", `None of the latest ${lines.length} does.`),
    lines.length === 0 && empty("No lines yet", "They appear here as the pods write them."),
  ];
}
