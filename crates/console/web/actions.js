// Buttons that change something. Each asks first, and acts on what the page showed when it was pressed.

/** @import { Child } from "./dom.js" */
/** @import { Session } from "./reports.js" */
import { call, describe } from "./api.js";
import { h, show } from "./dom.js";
import { sentence } from "./parts.js";

const TOAST_MS = 8000;
let toastTimer = 0;

/**
 * @typedef {object} Action
 * @property {string} label
 * @property {string} question
 * @property {Child} consequence
 * @property {{ action: string } & Record<string, unknown>} request
 * @property {"primary" | "danger"} [style]
 */

/**
 * @param {Session} session
 * @param {Action} action
 */
export function actionButton(session, action) {
  const attributes = session.allowActions
    ? { onclick: () => ask(action) }
    : { disabled: true, title: "Start flotilla ui with --allow-actions" };
  return h(`button.${action.style ?? ""}`, { "data-key": action.request.action, ...attributes }, action.label);
}

/** @param {Session} session */
export function readOnlyNote(session) {
  return !session.allowActions && h("span.note", {}, sentence("Needs `--allow-actions`"));
}

/** @param {Action} action */
function ask({ label, question, consequence, request, style }) {
  const dialog = /** @type {HTMLDialogElement} */ (document.getElementById("dialog"));
  /** @param {{ isBusy?: boolean, error?: string }} state */
  const draw = ({ isBusy, error }) =>
    show("dialog", [
      h("h2", { id: "question" }, question),
      h("div.consequence", {}, consequence),
      error && h("p.callout.bad", { role: "alert" }, sentence(error)),
      h(
        "footer",
        {},
        h("button", { onclick: () => dialog.close(), autofocus: true }, isBusy || error ? "Close" : "Cancel"),
        h(`button.${style ?? "primary"}`, { onclick: confirm, disabled: isBusy }, isBusy ? "Working…" : label),
      ),
    ]);
  const confirm = async () => {
    draw({ isBusy: true });
    try {
      toast(await call("/api/action", request));
      dialog.close();
    } catch (error) {
      draw({ error: describe(error) });
      if (!dialog.open) dialog.showModal();
    }
  };
  draw({});
  dialog.showModal();
}

/** @param {string} message */
function toast(message) {
  clearTimeout(toastTimer);
  show("toast", h("p", {}, sentence(message)));
  toastTimer = setTimeout(() => show("toast", null), TOAST_MS);
}
