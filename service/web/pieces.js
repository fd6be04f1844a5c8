// What the overview and a stream's view both show.
import { streamPath } from "./api.js";
import { ago, counted, h, status } from "./dom.js";

const FRESH = 3600_000; // a change is news for this long, in milliseconds

export const streamLink = (name, change) => `#/${streamPath(name)}${change ? `?change=${encodeURIComponent(change)}` : ""}`;

export function streamStatus(stream) {
  if (stream.status === "warming_up") return status("warming", `Needs ${counted(stream.warmup_left, "more point")}`);
  if (!stream.last_change_at) return status("steady", "No changes");
  const fresh = Date.parse(stream.last_timestamp) - Date.parse(stream.last_change_at) < FRESH;
  return status(fresh ? "changed" : "steady", `Changed ${ago(stream.last_change_at)}`);
}

export function labelChips(stream) {
  const chip = ([name, value]) => {
    const pair = `${name}=${value}`;
    return h("a.chip", { href: `#/?search=${encodeURIComponent(/\s/.test(pair) ? JSON.stringify(pair) : pair)}`, tabIndex: -1 }, pair);
  };
  // A Prometheus series has its labels in its name already.
  const shown = Object.entries(stream.config.labels).filter(([name]) => name !== "__name__" && !stream.name.includes(`${name}="`));
  return h(".chips", {}, shown.map(chip));
}

export function changeRow(change, { named = true, current = false } = {}) {
  const what = change.summary.slice(change.stream.length).replace(/^,? /, "");
  const arrow = h("span.arrow", { "aria-hidden": true }, { up: "▲", down: "▼" }[change.direction] ?? "◆");
  const text = named ? [h("strong", {}, change.stream), " ", what] : what[0].toUpperCase() + what.slice(1);
  const fate = change.alert ? "alert" : change.backfill ? "history" : "no alert";
  const link = { href: streamLink(change.stream, change.id), "aria-current": current || undefined };
  return h(
    change.alert ? "li.change-row" : "li.change-row.quiet",
    {},
    h("a", link, arrow, h("span", {}, text)),
    h("p.caption", {}, `${ago(change.timestamp)} · probability ${change.probability.toFixed(2)} · ${fate}`),
  );
}
