// All streams, a page at a time, beside the live feed of changes.
import { followChanges, get, repeat } from "./api.js";
import { card, counted, empty, failure, fill, h, number, refill } from "./dom.js";
import { changeRow, labelChips, streamLink, streamStatus } from "./pieces.js";

const PAGE = 40;
const FEED = 30;

function sparkline(values) {
  const svg = (tag) => document.createElementNS("http://www.w3.org/2000/svg", tag);
  const present = values.filter((value) => value !== null);
  const [low, high] = [Math.min(...present), Math.max(...present)];
  const height = (value) => (high > low ? 31 - (30 * (value - low)) / (high - low) : 16);
  const moves = values.flatMap((value, row) => (value === null ? [] : [`${(160 * row) / Math.max(values.length - 1, 1)},${height(value)}`]));
  const [picture, path] = [svg("svg"), svg("path")];
  const attributes = { class: "sparkline", viewBox: "0 0 160 32", preserveAspectRatio: "none", "aria-hidden": true };
  for (const pair of Object.entries(attributes)) picture.setAttribute(...pair);
  if (moves.length) path.setAttribute("d", `M${moves[0]}L${moves.join("L")}`);
  picture.append(path);
  return picture;
}

function streamRow(stream) {
  const last = stream.recent.findLast((value) => value !== null);
  return h(
    "li.stream-row",
    {},
    h("", {}, h("a.name", { href: streamLink(stream.name) }, stream.name), labelChips(stream)),
    sparkline(stream.recent),
    h("span.value", {}, String(stream.config.levels?.[last] ?? number(last))),
    streamStatus(stream),
  );
}

/** Words like team=shop are labels, quoted if they have spaces. The rest must be in the name. */
function filters(text) {
  const words = text.match(/"(?:\\.|[^"\\])*"|\S+/g) ?? [];
  const unquoted = words.map((word) => (/^".*"$/.test(word) ? word.slice(1, -1).replace(/\\(.)/g, "$1") : word));
  const isLabel = (word) => /^[^={]+=[^"]/.test(word);
  return { label: unquoted.filter(isLabel), search: unquoted.filter((word) => !isLabel(word)).join(" ") };
}

const firstSteps = () =>
  empty(
    "No streams yet",
    h("p", {}, "A stream begins with its first point. Post some, and they will appear here:"),
    h("pre", {}, `curl ${new URL("v1/streams/latency/observations", document.baseURI)} \\\n  -d '{"values": [120, 122, 119, 121]}'`),
    h("p", {}, "Or ", h("a", { href: "#/file" }, "try a file of your own"), ", which stores nothing."),
  );

function feedCard(signal) {
  const place = h("");
  const onlyAlerts = h("input", { type: "checkbox", onchange: () => show() });
  let [changes, due] = [[], false];
  function show() {
    const shown = changes.filter((change) => change.alert || !onlyAlerts.checked).slice(-FEED).reverse();
    const none = h("p.empty", {}, `${onlyAlerts.checked ? "Alerts" : "Changes"} appear here as they are found.`);
    refill(place, shown.length ? h("ul.rows", {}, shown.map((change) => changeRow(change))) : none);
    due = false;
  }
  const add = (change) => {
    changes = [...changes.slice(-500), change];
    if (!due) setTimeout(show, 200);
    due = true;
  };
  followChanges(signal, 500, (recent) => ((changes = recent), show()), add, (error) => changes.length || fill(place, failure(error)));
  const timer = setInterval(() => changes.length && show(), 30_000);
  signal.addEventListener("abort", () => clearInterval(timer));
  return card("", h(".spread", {}, h("h2", {}, "Latest changes"), h("label.check", {}, onlyAlerts, "Alerts only")), place);
}

export function showOverview(view, { signal, query }) {
  const [title, place] = [h("h2", {}, "Streams"), h("", {}, h("p.empty", {}, "Loading…"))];
  const hint = "Search names, or label=value";
  const search = h("input.search", { type: "search", placeholder: hint, "aria-label": hint, value: query.get("search") ?? "" });
  let [cursors, asked, typing] = [[undefined], 0, 0];

  async function load() {
    const turn = ++asked;
    const page = await get("streams", { ...filters(search.value), after: cursors.at(-1), limit: PAGE, recent: 120 });
    if (turn !== asked) return;
    fill(title, page.total ? counted(page.total, "stream") : "Streams");
    const turnTo = (text, pages) => h("button", { disabled: !pages, onclick: () => ((cursors = pages), reload()) }, text);
    const paging = [turnTo("Previous", cursors.length > 1 && cursors.slice(0, -1)), turnTo("Next", page.cursor && [...cursors, page.cursor])];
    const none = page.total ? empty("No stream matches", h("p", {}, "Try part of a name, or a whole label such as team=shop.")) : firstSteps();
    const list = page.streams.length ? h("ul.rows", {}, page.streams.map(streamRow)) : none;
    if (!getSelection().containsNode(place, true) || getSelection().isCollapsed) {
      refill(place, list, (page.cursor || cursors.length > 1) && h(".actions", {}, paging));
    }
  }
  const complain = (error) => (error.status || !place.querySelector(".rows")) && fill(place, failure(error));
  const reload = () => load().catch(complain);

  search.oninput = () => {
    history.replaceState(null, "", search.value ? `#/?search=${encodeURIComponent(search.value)}` : "#/");
    cursors = [undefined];
    clearTimeout(typing);
    typing = setTimeout(reload, 150);
  };
  fill(view, h(".columns", {}, card("", h(".spread", {}, title, search), place), feedCard(signal)));
  repeat(signal, 3000, load, complain);
  return (next) => ((search.value = next.get("search") ?? ""), search.oninput());
}
