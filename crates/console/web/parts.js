// What several pages are made of.

/** @import { Child } from "./dom.js" */
/** @import { Cause, Problem, Unread, Unseen } from "./reports.js" */
import { h } from "./dom.js";
import { clusterUrl, go, here, url } from "./url.js";

/** @typedef {"good" | "busy" | "held" | "warn" | "bad" | "unknown"} Tone */

/** More clusters than this are counted and not named. */
const MOST_NAMES = 8;
/** @type {[Tone, string[]][]} The states of workloads, clusters, rollouts and revisions. */
const TONES = [
  ["good", ["Healthy", "Ready", "Complete", "Current", "Passed", "Stable"]],
  ["busy", ["Pending", "Evicting", "Progressing", "Updating", "Soaking", "Target"]],
  ["held", ["Held", "Paused", "Suspended", "Skipped", "Queued", "FormerlyStable", "Superseded", "Normal"]],
  ["warn", ["Contested", "NotEvicted", "DeletionHeld", "LeftBehind", "Terminating", "Waiting", "Behind", "Warning"]],
  ["bad", ["Unscheduled", "NotRendered", "NotApplied", "Unhealthy", "NotReady", "Halted", "RolledBack", "Failed"]],
];

/**
 * A state that is not listed is never green.
 * @param {string} state
 * @returns {Tone}
 */
export function toneOf(state) {
  return TONES.find(([, states]) => states.includes(state))?.[0] ?? "unknown";
}

/**
 * Each tone has a shape as well as a colour.
 * @param {Tone} tone
 */
export function mark(tone) {
  return h(`span.mark.${tone}`, { "aria-hidden": "true" });
}

/**
 * @param {string} state
 * @param {Tone} [tone]
 */
export function badge(state, tone = toneOf(state)) {
  return h(`span.badge.${tone}`, {}, mark(tone), state);
}

/**
 * A message, with what it has in backticks set as code.
 * @param {string} text
 */
export function sentence(text) {
  const parts = text.split("`");
  return parts.length % 2 === 0 ? text : parts.map((part, index) => (index % 2 ? h("code", {}, part) : part));
}

/**
 * @param {number} number
 * @param {string} noun
 */
export function count(number, noun) {
  return `${number.toLocaleString("en")} ${noun}${number === 1 ? "" : "s"}`;
}

/** @param {string | null | undefined} timestamp */
export function time(timestamp) {
  if (!timestamp) return "–";
  const text = new Date(timestamp).toLocaleString([], { dateStyle: "medium", timeStyle: "medium" });
  return h("time", { datetime: timestamp, title: timestamp }, text);
}

/**
 * @param {string} kind
 * @param {{ namespace?: string, name?: string }} object
 * @param {Child} [state]
 * @param {Child} [actions]
 */
export function heading(kind, { namespace, name }, state, actions) {
  return h(
    "header.heading",
    {},
    h("nav", { "aria-label": "Breadcrumb" }, h("a", { href: "/" }, "Fleet"), h("span", {}, kind)),
    h("div", {}, h("h1", {}, namespace && h("span.muted", {}, `${namespace}/`), name), state, h("span.gap"), actions),
  );
}

/**
 * @param {string} title
 * @param {Child} aside
 * @param {Child[]} content
 */
export function card(title, aside, ...content) {
  const header = h("header", {}, h("h2", {}, title), h("span.gap"), aside);
  return h("section.card", { "data-key": title, "aria-label": title }, header, content);
}

/**
 * @param {string} title
 * @param {string} advice
 * @param {Child} [more]
 */
export function empty(title, advice, more) {
  return h("div.empty", {}, h("h3", {}, title), h("p", {}, sentence(advice)), more);
}

/**
 * @param {string} title
 * @param {string} cause
 * @param {Child} [more]
 */
export function failure(title, cause, more) {
  return h("div.empty.failure", {}, mark("bad"), h("h3", {}, title), h("p", {}, sentence(cause)), more);
}

export function loading() {
  const lines = Array.from({ length: 6 }, () => h("span"));
  return h("div.loading", { role: "status", "aria-label": "Loading" }, lines);
}

/**
 * @param {string[]} columns
 * @param {Child[][]} rows
 */
export function table(columns, rows) {
  const header = columns.map((column) => h("th", { scope: "col" }, column));
  const cell = (/** @type {Child} */ content) => h("td", {}, content);
  const body = rows.map((cells) => h("tr", {}, cells.map(cell)));
  return h("div.scroll", {}, h("table.list", {}, h("thead", {}, h("tr", {}, header)), h("tbody", {}, body)));
}

/** @param {[string, Child][]} entries Those without a value are left out. */
export function facts(entries) {
  const pairs = entries.map(([name, value]) => value && [h("dt", {}, name), h("dd", {}, value)]);
  return h("dl.facts", {}, pairs);
}

/** @param {string[]} texts */
export function tags(texts) {
  const items = texts.map((text) => h("code", {}, text));
  return items.length > 0 && h("span.tags", {}, items);
}

/** @param {Problem} problem */
export function problemItem({ what, remedy }) {
  const advice = remedy && h("p.muted", {}, "To do: ", sentence(remedy));
  return h("li", {}, mark("bad"), h("div", {}, h("p.what", { title: what }, sentence(what)), advice));
}

/** @param {Problem[]} problems */
export function problemsCard(problems) {
  return problems.length > 0 && card("What is wrong", null, shortList(problems.map(problemItem), 4));
}

/**
 * A list whose items after the first few are folded away.
 * @param {Child[]} items
 * @param {number} few
 */
export function shortList(items, few) {
  const rest = items.length > few + 1 ? items.slice(few) : [];
  const more = h("details.more", {}, h("summary", {}, `${rest.length} more`), h("ul.items", {}, rest));
  return [h("ul.items", {}, items.slice(0, items.length - rest.length)), rest.length > 0 && more];
}

/**
 * A choice that is kept in the URL.
 * @param {string} name
 * @param {string | undefined} chosen
 * @param {string} any The label of no choice.
 * @param {string[]} values
 */
export function choice(name, chosen, any, values) {
  const options = [...new Set(["", ...values, chosen ?? ""])].map((value) =>
    h("option", { value, selected: value === chosen }, value || any),
  );
  const onchange = (/** @type {Event} */ event) => go(here({ [name]: valueOf(event), page: "" }));
  return h("select", { name, "aria-label": name, "data-key": name, onchange }, options);
}

/**
 * A text field that is kept in the URL.
 * @param {string} name
 * @param {string | undefined} value
 * @param {string} label
 */
export function field(name, value, label) {
  const oninput = (/** @type {Event} */ event) => go(here({ [name]: valueOf(event), page: "" }), { replace: true });
  const attributes = { type: "search", autocomplete: "off", spellcheck: "false", "data-key": name };
  return h("input", { name, value, placeholder: label, "aria-label": label, oninput, ...attributes });
}

/** @param {Event} event */
function valueOf(event) {
  return /** @type {HTMLInputElement | HTMLSelectElement} */ (event.target).value;
}

/** @param {string[]} names */
export function clusterLinks(names) {
  const links = names.map((name) => h("a", { href: clusterUrl(name) }, name));
  if (names.length <= MOST_NAMES) return h("p.names", {}, links);
  return h("details", {}, h("summary", {}, count(names.length, "cluster")), h("p.names", {}, links));
}

/**
 * The servers that gave no answer, by reason.
 * @param {Unseen[]} unseen
 */
export function unseenList(unseen) {
  const items = [...Map.groupBy(unseen, ({ reason }) => reason)].map(([reason, alike]) => {
    const names = alike.map(({ cluster }) => cluster || "The hub");
    const who = names.length > MOST_NAMES ? `${names[0]} and ${names.length - 1} more` : names.join(", ");
    return h("li", {}, mark("unknown"), h("p", {}, h("b", { title: names.join(", ") }, `${who}: `), sentence(reason)));
  });
  return items.length > 0 && h("section.unseen", { "data-key": "unseen" }, shortList(items, 3));
}

/** @param {Unread[]} [notSeen] */
export function notSeenCard(notSeen = []) {
  const items = notSeen.map(({ objects, hides }) =>
    h("li", {}, mark("unknown"), h("p", {}, h("b", {}, objects), `: ${hides}`)),
  );
  return items.length > 0 && card("Not seen with your rights", null, shortList(items, 4));
}

/** @param {Cause} cause */
export function causeItem({ state, cause, workloads, clusters, remedy }) {
  const href = url("/", { q: state, cluster: clusters.length === 1 ? clusters[0] : "", problems: "true" });
  const tone = ["Healthy", "Held"].includes(state) ? "warn" : toneOf(state);
  const title = remedy ? `${cause}\nTo do: ${remedy}` : cause;
  return h(
    "li",
    {},
    mark(tone),
    h("p.cause", { title }, h("a", { href }, h("b", {}, count(workloads, "workload"))), ": ", sentence(cause)),
  );
}
