// A workload's Events, on the hub and on its members.

/** @import { Events } from "./reports.js" */
import { h } from "./dom.js";
import { badge, empty, table, time, unseenList } from "./parts.js";

/** @param {Events} report */
export function events({ events, unseen }) {
  const rows = events.map((event) => [
    time(event.time),
    event.cluster || h("span.muted", {}, "hub"),
    event.object,
    event.warning ? badge(event.reason, "warn") : event.reason,
    [event.message, event.count > 1 && h("span.muted", {}, ` ×${event.count}`)],
  ]);
  return [
    unseenList(unseen),
    rows.length > 0
      ? table(["Last seen", "Cluster", "Object", "Reason", "Message"], rows)
      : empty("No Events", "The servers that answered have none about it. Events expire after about an hour."),
  ];
}
