// Requests to `flotilla ui`.

/** @import { Source, Update } from "./reports.js" */

const TOKEN = "token";
const RETRY_MS = 2000;
/** The server sends a line at least every 20 seconds. */
const SILENCE_MS = 30000;

/** The server has answered, and said no. */
export class Refusal extends Error {
  /**
   * @param {number} status
   * @param {string} message
   */
  constructor(status, message) {
    super(message);
    this.status = status;
  }
}

/** @param {unknown} error */
export function describe(error) {
  return error instanceof Refusal ? error.message : "`flotilla ui` does not answer; check that it still runs";
}

/**
 * @param {string} path
 * @param {object} body
 * @param {AbortSignal} [signal]
 */
async function post(path, body, signal) {
  const headers = { authorization: `Bearer ${localStorage.getItem(TOKEN)}`, "content-type": "application/json" };
  const response = await fetch(path, { method: "POST", headers, body: JSON.stringify(body), signal });
  if (response.status === 401) dispatchEvent(new Event("signedout"));
  if (!response.ok) throw new Refusal(response.status, await response.text());
  return response;
}

/**
 * @template T
 * @param {string} path
 * @param {object} body
 * @returns {Promise<T>}
 */
export async function call(path, body = {}) {
  return (await post(path, body)).json();
}

/** Exchanges the link's key, if there is one, for the token. A used key leaves an earlier token in place. */
export async function redeemKey() {
  const key = new URLSearchParams(location.hash.slice(1)).get("key");
  if (key === null) return;
  history.replaceState(null, "", location.pathname + location.search);
  const token = await call("/sign-in", { key }).catch(() => null);
  if (typeof token === "string") localStorage.setItem(TOKEN, token);
}

/**
 * Gives `onLines` the lines of an answer as they arrive, until the answer ends.
 * @param {string} path
 * @param {object} body
 * @param {AbortSignal} signal
 * @param {(lines: string[]) => void} onLines
 */
async function readLines(path, body, signal, onLines) {
  const reader = (await post(path, body, signal)).body?.pipeThrough(new TextDecoderStream()).getReader();
  let rest = "";
  for (let chunk; (chunk = await reader?.read()) && !chunk.done && !signal.aborted;) {
    const lines = (rest + chunk.value).split("\n");
    rest = lines.pop() ?? "";
    onLines(lines.filter((line) => line !== ""));
  }
}

/**
 * Gives `onUpdate` each new state of a page until `signal` aborts, and connects again whenever it must.
 * @template T
 * @param {string} path
 * @param {object} body
 * @param {AbortSignal} signal
 * @param {(update: Update<T>) => void} onUpdate
 */
async function follow(path, body, signal, onUpdate) {
  while (!signal.aborted) {
    const silence = new AbortController();
    const expectLine = () => setTimeout(() => silence.abort(), SILENCE_MS);
    let timer = expectLine();
    const failure = await readLines(path, body, AbortSignal.any([signal, silence.signal]), (lines) => {
      clearTimeout(timer);
      timer = expectLine();
      const latest = lines.at(-1);
      if (latest) onUpdate(JSON.parse(latest));
    }).catch((error) => error);
    clearTimeout(timer);
    if (signal.aborted) return;
    onUpdate({ error: describe(failure) });
    await new Promise((resolve) => setTimeout(resolve, RETRY_MS));
  }
}

/** The latest state of something that the server keeps current. */
export class Followed {
  /** @type {Update<unknown>} Old data stays while there is an error. */
  latest = {};
  #subject = "";
  #request = "";
  #following = new AbortController();

  /**
   * Follows `source`, unless it does already. The data stays until new data has come, if the subject is the same.
   * @param {Source | null} source
   * @param {() => void} onChange
   * @returns {boolean} Whether the subject is a new one.
   */
  set(source, onChange) {
    const [subject, request] = [`${source?.path} ${source?.subject}`, JSON.stringify(source)];
    const isNew = subject !== this.#subject;
    if (isNew) this.latest = {};
    if (request !== this.#request) this.stop();
    if (request !== this.#request && source) {
      this.#following = new AbortController();
      follow(source.path, source.request, this.#following.signal, (update) => {
        this.latest = { data: this.latest.data, ...update };
        onChange();
      });
    }
    [this.#subject, this.#request] = [subject, request];
    return isNew;
  }

  stop() {
    this.#following.abort();
    this.#request = "";
  }
}
