// The tree of `flotilla explain`.

/** @import { Child } from "./dom.js" */
/** @import { Dependency, MemberCopy, TemplateReport } from "./reports.js" */
import { h } from "./dom.js";
import { badge, count, sentence, tags, toneOf } from "./parts.js";
import { clusterUrl, rolloutUrl } from "./url.js";

/** More clusters or policies than this that stand alike are folded into one line. */
const FEW = 3;

/** @param {TemplateReport} report */
export function explanation(report) {
  const { policy, selectedBy, rollout, moves, dependencies, autoscalers = [], endpoints } = report;
  const lost = reasons(report.otherPolicies, "lost", "policies lost");
  return h(
    "div.explanation",
    {},
    branch("Policy", policy ? [h("b", {}, policy), selectedBy && `, which selects it by ${selectedBy}`] : "none", lost),
    rollout &&
      branch(
        "Rollout",
        [
          h("a", { href: rolloutUrl(rollout) }, `${rollout.kind} ${rollout.name}`),
          `, stable revision ${rollout.stable}, target ${rollout.target}`,
        ],
        [note(rollout.message)],
      ),
    report.limit && branch("Limit", ["its namespace may use only clusters with ", h("code", {}, report.limit)], []),
    placement(report),
    moves.length > 0 &&
      branch(
        "Moves",
        moves.map((move) => h("p", {}, sentence(move))),
        [],
      ),
    dependencies.length > 0 &&
      branch("Dependencies", count(dependencies.length, "object"), dependencies.map(dependency)),
    autoscalers.map(({ object, findings }) => branch("Replicas", h("b", {}, object), findings.map(note))),
    endpoints && branch("Endpoints", h("b", {}, endpoints.object), endpoints.findings.map(note)),
  );
}

/**
 * @param {string} title
 * @param {Child} line
 * @param {Child[]} children
 */
function branch(title, line, children) {
  return h("section", {}, h("h3", {}, title), h("div", {}, h("div", {}, line), tree(children)));
}

/** @param {Child[]} children */
function tree(children) {
  return children.some(Boolean) && h("ul.tree", {}, children);
}

/** @param {string} text */
function note(text) {
  return h("li.muted", {}, sentence(text));
}

/**
 * @param {Child} summary
 * @param {string} key
 * @param {Child[]} children
 */
function folded(summary, key, children) {
  return h("li", { "data-key": key }, h("details", {}, h("summary", {}, summary), tree(children)));
}

/**
 * @param {Record<string, string>} byName
 * @param {string} ofOne What follows a name.
 * @param {string} ofMany What follows the number of names that share a reason.
 */
function reasons(byName, ofOne, ofMany) {
  return [...Map.groupBy(Object.keys(byName), (name) => byName[name])].map(([why, names]) =>
    names.length > FEW
      ? folded(h("span.muted", {}, `${names.length} ${ofMany}: ${why}`), why, [note(names.join(", "))])
      : names.map((name) => note(`${name} ${ofOne}: ${why}`)),
  );
}

/** @param {TemplateReport} report */
function placement({ binding, policyChangePending, requiredBy, members, otherClusters, limit }) {
  if (!binding && members.length === 0) return null;
  const lag = policyChangePending && ", which lacks the policy's latest change";
  const byState = [...Map.groupBy(members, ({ state }) => state)];
  const rank = (/** @type {string} */ state) => ["held", "good"].indexOf(toneOf(state));
  const copies = byState
    .sort(([one], [other]) => rank(one) - rank(other))
    .map(([state, alike]) =>
      alike.length > FEW
        ? folded([count(alike.length, "cluster"), " ", badge(state)], state, alike.map(copy))
        : alike.map(copy),
    );
  const unused = policyChangePending ? "not used by the earlier policy" : "not used";
  const refusals = reasons(otherClusters, `is ${unused}`, `clusters are ${unused}`);
  const parents = requiredBy.map((parent) => note(`follows ${parent} as a dependency`));
  const line = binding
    ? [h("b", {}, binding), lag]
    : `every member ${limit ? "within its limit gets the" : "gets every"} Namespace`;
  return branch("Placement", line, [...parents, ...copies, ...refusals]);
}

/** @param {MemberCopy} copy */
function copy({ cluster, state, message, replicas, revision, images, overrides, pinnedImages, keptFields, status }) {
  const share = [replicas !== null && count(replicas, "replica"), revision && `revision ${revision}`].filter(Boolean);
  const counts = Object.entries(status).map(([field, value]) => `${field}=${value}`);
  const pinned = Object.entries(pinnedImages ?? {});
  const name = h("a", { href: clusterUrl(cluster) }, h("b", {}, cluster));
  return h(
    "li",
    { "data-key": `${cluster} ${state}` },
    h("div.copy", {}, name, badge(state), h("span.muted", {}, share.join(", ")), tags(images)),
    tree([
      message && h("li", {}, sentence(message)),
      ...overrides.map((rule) => note(`overridden by ${rule}`)),
      ...pinned.map(([path, policy]) => note(`a new tag in ${path} does not reach it: ${policy} wins`)),
      keptFields && note(`keeps for other writers: ${keptFields}`),
      counts.length > 0 && note(`reports ${counts.join(" ")}`),
    ]),
  );
}

/** @param {Dependency} dependency */
function dependency({ object, onHub, outOfReach }) {
  if (outOfReach) return h("li", {}, object, " ", badge("outside the namespace", "bad"));
  if (onHub === null) return h("li", {}, object, " ", badge("cannot be read", "unknown"));
  return h("li", {}, object, " ", !onHub && badge("missing on the hub", "bad"));
}
