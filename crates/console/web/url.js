// The URL holds all that a page shows: its object, its tab and its filters.

/** @typedef {Record<string, string | undefined>} Query */

/** @returns {Query} */
export function query() {
  return Object.fromEntries(new URLSearchParams(location.search));
}

/**
 * @param {string} path
 * @param {Query} values Empty ones are left out.
 */
export function url(path, values) {
  const given = new URLSearchParams();
  for (const [name, value] of Object.entries(values)) if (value) given.set(name, value);
  return given.size > 0 ? `${path}?${given}` : path;
}

/**
 * The present page, with some values changed.
 * @param {Query} changes
 */
export function here(changes) {
  return url(location.pathname, { ...query(), ...changes });
}

/** @param {{ apiVersion: string, kind: string, namespace: string, name: string }} workload */
export function workloadUrl({ apiVersion, kind, namespace, name }) {
  return url("/workload", { apiVersion, kind, namespace, name });
}

/** @param {{ namespace: string, name: string }} rollout */
export function rolloutUrl({ namespace, name }) {
  return url("/rollout", { namespace, name });
}

/** @param {string} name */
export function clusterUrl(name) {
  return url("/cluster", { name });
}

/**
 * @param {string} target
 * @param {{ replace?: boolean }} [options] `replace` adds no step to the history.
 */
export function go(target, { replace = false } = {}) {
  history[replace ? "replaceState" : "pushState"](null, "", target);
  dispatchEvent(new PopStateEvent("popstate"));
}

/** @param {string} [text] */
export function pageNumber(text = "") {
  return /^\d{1,9}$/.test(text) ? Number(text) : 1;
}
