// A workload: what is wrong, and tabs for its explanation, its differences, its Events and its logs.

/** @import { Child } from "./dom.js" */
/** @import { Page, TemplateReport, View } from "./reports.js" */
/** @import { Query } from "./url.js" */
import { diffs } from "./diffs.js";
import { h } from "./dom.js";
import { events } from "./events.js";
import { explanation } from "./explain.js";
import { logs } from "./logs.js";
import { badge, choice, failure, field, heading, loading, notSeenCard, problemsCard } from "./parts.js";
import { here } from "./url.js";

/** @type {Map<string, { label: string, draw: (data: any, query: Query) => Child }>} The tabs that ask members. */
const TABS = new Map([
  ["diff", { label: "Diff", draw: diffs }],
  ["events", { label: "Events", draw: events }],
  ["logs", { label: "Logs", draw: logs }],
]);

/** @type {Page<TemplateReport>} */
export const workloadPage = {
  source,
  tabSource(query) {
    const { tab = "", cluster = "" } = query;
    const { request, subject } = source(query);
    const path = tab === "logs" ? "/api/logs" : "/api/workload";
    return TABS.has(tab)
      ? { path, request: { ...request, tab, cluster }, subject: `${subject} ${tab} ${cluster}` }
      : null;
  },
  draw: (report, view) => [
    heading(view.query.kind ?? "", view.query, states(report)),
    problemsCard(report.problems),
    h("section.card", { "data-key": "tabs" }, tabs(view.query), content(report, view)),
    notSeenCard(report.notSeen),
  ],
};

/** @param {Query} query */
function source({ apiVersion = "", kind = "", namespace = "", name = "" }) {
  const subject = `${kind} ${namespace && `${namespace}/`}${name}`;
  return { path: "/api/workload", request: { apiVersion, kind, namespace, name }, subject };
}

/** @param {TemplateReport} report */
function states({ members }) {
  if (members.length === 0) return badge("Not placed", "unknown");
  return [...Map.groupBy(members, ({ state }) => state)].map(([state, alike]) => {
    const element = badge(state);
    element.append(` ${alike.length}/${members.length}`);
    return element;
  });
}

/** @param {Query} query */
function tabs({ tab = "" }) {
  /** @type {(name: string, label: string) => Child} */
  const link = (name, label) =>
    h("a", { href: here({ tab: name }), "aria-current": name === (TABS.has(tab) ? tab : "") && "page" }, label);
  const others = [...TABS].map(([name, { label }]) => link(name, label));
  return h("nav.tabs", { "aria-label": "Views" }, link("", "Explain"), others);
}

/**
 * @param {TemplateReport} report
 * @param {View} view
 */
function content(report, { query, tab: { data, error } }) {
  const tab = TABS.get(query.tab ?? "");
  if (!tab) return explanation(report);
  const clusters = report.members.map(({ cluster }) => cluster);
  const filter = query.tab === "logs" && field("q", query.q, "Filter lines");
  return [
    h("div.toolbar", { "data-key": "toolbar" }, choice("cluster", query.cluster, "All its clusters", clusters), filter),
    h("div", {}, data ? tab.draw(data, query) : error ? failure(`Cannot show the ${query.tab}`, error) : loading()),
  ];
}
