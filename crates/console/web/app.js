// Signs in, shows the page that the URL names, and keeps it current.

/** @import { Page, Session } from "./reports.js" */
import { Followed, Refusal, call, describe, redeemKey } from "./api.js";
import { clusterPage } from "./cluster.js";
import { h, printable, show } from "./dom.js";
import { fleetPage } from "./fleet.js";
import { badge, empty, failure, loading, mark, sentence } from "./parts.js";
import { rolloutPage } from "./rollout.js";
import { go, query } from "./url.js";
import { workloadPage } from "./workload.js";

/** @type {Record<string, Page<any>>} */
const PAGES = { "/": fleetPage, "/workload": workloadPage, "/rollout": rolloutPage, "/cluster": clusterPage };
const THEME = "theme";

/** @type {Session | null} */
let session = null;
const [main, tab] = [new Followed(), new Followed()];

function page() {
  return PAGES[location.pathname] ?? fleetPage;
}

function route() {
  if (!session) return;
  const source = page().source(query());
  tab.set(page().tabSource?.(query()) ?? null, draw);
  if (main.set(source, draw)) {
    show("page", null);
    document.getElementById("page")?.focus({ preventScroll: true });
    scrollTo(0, 0);
  }
  document.title = printable(`${source.subject} · flotilla`);
  draw();
}

function draw() {
  if (!session) return;
  const { data, error, doubt } = main.latest;
  const ofTab = tab.latest.data ? tab.latest.error || tab.latest.doubt : "";
  const warning = (data ? error : "") || doubt || ofTab;
  document.body.classList.toggle("stale", Boolean(warning));
  show("banner", warning && h("p", {}, mark("warn"), h("b", {}, "This may be out of date: "), sentence(warning)));
  drawBar(error || warning ? badge("Not live", "warn") : data ? badge("Live", "busy") : badge("Connecting", "unknown"));
  if (data) return show("page", page().draw(data, { query: query(), session, tab: tab.latest }));
  const back = page() !== fleetPage && h("a.button", { href: "/" }, "Back to the fleet");
  const advice = [h("p", {}, "The console keeps trying."), back];
  const title = `Cannot show ${page().source(query()).subject}`;
  show("page", h("section.card", {}, error ? failure(title, error, advice) : loading()));
}

/** @param {HTMLElement | null} state */
function drawBar(state) {
  show("session", [
    session && h("span.hub", { title: "The hub" }, session.hub, session.namespace && ` · ${session.namespace}`),
    h("span.gap"),
    session && h("span.muted", {}, session.allowActions ? "Actions allowed" : "Read-only"),
    state,
    h("button.theme", { onclick: switchTheme, title: "Light or dark", "aria-label": "Light or dark" }),
  ]);
}

function switchTheme() {
  const system = matchMedia("(prefers-color-scheme: dark)").matches ? "dark" : "light";
  const wanted = (localStorage.getItem(THEME) || system) === "dark" ? "light" : "dark";
  localStorage.setItem(THEME, wanted === system ? "" : wanted);
  applyTheme();
}

function applyTheme() {
  document.documentElement.style.colorScheme = localStorage.getItem(THEME) ?? "";
}

function stop() {
  main.stop();
  tab.stop();
}

/** @param {HTMLElement} explanation */
function end(explanation) {
  stop();
  session = null;
  drawBar(null);
  show("banner", null);
  show("page", h("section.card", {}, explanation));
}

async function start() {
  await redeemKey();
  try {
    session = await call("/api/session");
    route();
  } catch (error) {
    if (!(error instanceof Refusal && error.status === 401)) end(failure("Cannot start", describe(error)));
  }
}

/** @param {MouseEvent} event */
function followLink(event) {
  const link = event.target instanceof Element ? event.target.closest("a") : null;
  if (!link?.href || event.button !== 0 || event.ctrlKey || event.metaKey || event.shiftKey || event.altKey) return;
  event.preventDefault();
  go(link.href);
}

/**
 * `/` goes to the search field, and the arrows, `j` and `k` from row to row.
 * @param {KeyboardEvent} event
 */
function moveFocus(event) {
  const focused = document.activeElement;
  if (event.ctrlKey || event.metaKey || event.altKey || focused?.closest("dialog, select")) return;
  const rows = [...document.querySelectorAll("a.row")];
  const at = rows.findIndex((row) => row === focused);
  /** @type {Record<string, Element | null | undefined>} */
  const targets = focused?.matches("input")
    ? { ArrowDown: rows[0] }
    : { "/": document.querySelector("input"), j: rows[at + 1], k: rows[at - 1] };
  if (at >= 0) Object.assign(targets, { ArrowDown: targets.j, ArrowUp: targets.k });
  const target = targets[event.key];
  if (!(target instanceof HTMLElement)) return;
  event.preventDefault();
  target.focus();
}

addEventListener("click", followLink);
addEventListener("keydown", moveFocus);
addEventListener("popstate", route);
addEventListener("hashchange", start);
addEventListener("signedout", () =>
  end(empty("Open the link from your terminal", "Each link works once. `flotilla ui` has printed a new one.")),
);
// A browser keeps only six connections to a server, and a tab that nobody sees should not load the hub.
document.addEventListener("visibilitychange", () => {
  if (!document.hidden) return route();
  stop();
  for (const followed of [main, tab]) followed.latest.doubt = "this tab is catching up";
  draw();
});
applyTheme();
start();
