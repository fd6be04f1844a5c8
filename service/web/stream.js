// One stream: its chart, kept up to date, and its changes.
import { get, repeat, request, streamPath } from "./api.js";
import { action, ago, card, counted, draw, empty, failure, fill, h, notice, number, refill, save } from "./dom.js";
import { changeRow, labelChips, streamStatus } from "./pieces.js";
import { settingsCard, snapshotsCard } from "./settings.js";
import { seek, timeline } from "./timeline.js";

const ROWS = 20_000; // that are loaded
const AROUND = 150; // points on each side of a chosen change

function facts(stream) {
  const { regime, forecast } = stream;
  const pairs = [
    ["Status", streamStatus(stream)],
    ["Level", regime?.level != null && `${number(regime.level)} ± ${number(regime.spread)}`],
    ["Next point", forecast?.interval?.map(number).join(" to ")],
    ["Points", stream.count.toLocaleString("en")],
    ["Newest", stream.last_timestamp && ago(stream.last_timestamp)],
  ];
  return pairs.map(([name, value]) => value && h("", {}, h("dt", {}, name), h("dd", {}, value)));
}

/** The stream as it has been loaded. Each refresh fetches only what is new. */
class Loaded {
  changes = [];

  constructor(name) {
    this.path = streamPath(name);
  }

  /** Returns whether anything has changed. The rows end at the newest, unless a change is older. */
  async refresh(chosen) {
    const reply = await request(this.path);
    const [stream, etag, old] = [await reply.json(), reply.headers.get("etag"), this.stream];
    if (etag !== this.etag) Object.assign(this, { changes: [], cursor: undefined, rows: undefined });
    for (let more = !this.cursor || stream.change_count !== old.change_count; more; ) {
      const page = await get(`${this.path}/changes`, { after: this.cursor, limit: 10_000 });
      [this.changes, this.cursor, more] = [[...this.changes, ...page.changes], page.cursor, page.changes.length === 10_000];
    }
    const wanted = this.changes.find((change) => change.id === chosen)?.index ?? Infinity;
    const first = Math.max(Math.min(stream.count - ROWS, wanted - ROWS / 2), stream.count - stream.config.retention, 0);
    const kept = this.rows?.index[0] <= first && first <= this.rows.index.at(-1);
    const moved = !kept || stream.count !== old.count || stream.pending !== old.pending;
    if (moved) {
      const from = kept ? Math.max(Math.min(old.count - old.pending, this.rows.index.at(-1)), first) : first;
      const news = await get(`${this.path}/scores`, { from_index: from, limit: Math.max(first + ROWS - from, 1) });
      const earlier = (name) => (kept ? this.rows[name].slice(first - this.rows.index[0], from - this.rows.index[0]) : []);
      this.rows = Object.fromEntries(Object.entries(news).map(([name, column]) => [name, earlier(name).concat(column)]));
      this.x = stream.by_index ? this.rows.index : this.rows.timestamp.map(Date.parse);
    }
    Object.assign(this, { stream, etag });
    return moved;
  }
}

export function showStream(view, { signal, query, id: name }) {
  document.title = `${name} · Switchpoint`;
  const loaded = new Loaded(name);
  const [head, chart, trouble, list, tools] = [h(""), h(".chart"), h(""), h(""), h("")];
  const state = { chosen: query.get("change"), seeking: true, revision: 0 };
  const whole = h("button", { onclick: () => zoom(undefined) }, "Show all");
  const lastPoints = h("button", { onclick: () => ((state.tail = 300), zoom(undefined, true)) }, "Last 300");
  const download = async () => save(`${name}.csv`, await (await request(`${loaded.path}/scores`, { query: { format: "csv", limit: 1e6 } })).blob());
  const hint = "Drag to zoom. Orange lines are changes, in their 95% intervals. The heat map shows how long the regime is thought to have lasted.";
  const buttons = h(".actions", {}, whole, lastPoints, h("button", { onclick: action(trouble, download) }, "Download CSV"));
  const plot = card("", h(".spread", {}, h("p.caption", {}, hint), buttons), chart);
  const body = h("", { hidden: true }, plot, h(".columns.even", {}, card("Changes", list), tools));
  fill(view, h("h1", {}, name), head, trouble, body);

  function span() {
    const { x } = loaded;
    if (state.tail) state.range = [x.at(-Math.min(state.tail, x.length)), x.at(-1)];
    return state.range ? [Math.max(seek(x, state.range[0]) - 1, 0), Math.min(seek(x, state.range[1]) + 1, x.length)] : [0, x.length];
  }

  async function plotRows() {
    [whole.ariaPressed, lastPoints.ariaPressed] = [!state.range && !state.tail, Boolean(state.tail)];
    plot.hidden = !loaded.x.length;
    if (plot.hidden || state.dragging) return;
    await draw(chart, timeline({ ...loaded, span: span(), ...state }));
    if (!state.listening && chart.on) (chart.on("plotly_relayout", onZoom), (state.listening = true));
  }

  async function plotHeat() {
    if (!loaded.x.length) return;
    const [[start, stop], turn] = [span(), (state.heatAt = Date.now())];
    const heat = await get(`${loaded.path}/run-length/history`, { from_index: loaded.rows.index[start], to_index: loaded.rows.index[stop - 1] });
    if (turn !== state.heatAt) return;
    Object.assign(state, { heat, heatDue: false });
    await plotRows();
  }

  function zoom(range, keepTail = false) {
    Object.assign(state, { range, tail: keepTail ? state.tail : 0, revision: state.revision + 1 });
    plotRows().then(plotHeat).catch(complain);
  }

  function onZoom(event) {
    const place = (end) => (loaded.stream.by_index ? end : Date.parse(end.length > 10 ? `${end.replace(" ", "T")}Z` : end));
    if (event["xaxis.autorange"]) zoom(undefined);
    else if ("xaxis.range[0]" in event || "xaxis.range[1]" in event) zoom(chart.layout.xaxis.range.map(place));
  }

  function seekChosen() {
    const [change, { rows, x }] = [loaded.changes.find(({ id }) => id === state.chosen), loaded];
    state.seeking = false;
    if (!state.chosen) return;
    const gone = !change || change.index < rows.index[0];
    state.remark = gone && (change ? `Its points are no longer kept: ${change.summary}.` : "That change is no longer kept.");
    if (gone) return;
    const reach = Math.max(AROUND, 2 * (change.detected_index - change.interval[0]));
    const at = (index) => x[Math.min(Math.max(index - rows.index[0], 0), x.length - 1)];
    zoom([at(change.index - reach), at(change.index + reach)]);
  }

  async function update() {
    const etag = loaded.etag;
    const moved = await loaded.refresh(state.chosen);
    if (signal.aborted) return;
    const { stream, changes } = loaded;
    const listed = changes.filter((change, row) => row >= changes.length - 100 || change.id === state.chosen).reverse();
    const none = stream.count ? "None so far." : "This stream has no points yet.";
    body.hidden = false;
    fill(head, labelChips(stream), h("dl.facts", {}, facts(stream)));
    const rows = h("ul.rows", {}, listed.map((change) => changeRow(change, { named: false, current: change.id === state.chosen })));
    refill(list, changes.length ? rows : h("p.empty", {}, none), changes.length > 100 && h("p.caption", {}, `The latest of ${counted(changes.length, "change")}.`));
    if (etag !== loaded.etag) {
      const preview = (found) => ((state.preview = found), plotRows());
      state.preview = undefined;
      fill(tools, settingsCard(loaded, preview, done), snapshotsCard(name, done));
    }
    if (state.seeking) seekChosen();
    fill(trouble, state.remark && notice(state.remark));
    state.heatDue ||= moved;
    if (moved) await plotRows();
    if (state.heatDue && (etag !== loaded.etag || !(Date.now() - state.heatAt < 4000))) await plotHeat();
  }

  let queue = Promise.resolve();
  const next = () => (queue = queue.catch(() => {}).then(update)); // never two at once
  const done = (remark) => ((state.remark = remark), next());

  function complain(error) {
    body.hidden ||= error.status === 404;
    const absent = empty("There is no such stream", h("p", {}, "It may have been deleted, or have had no points yet."), h("a", { href: "#/" }, "Go to the streams"));
    if (error.status === 404) fill(head);
    fill(trouble, error.status === 404 ? absent : failure(error));
  }

  chart.addEventListener("pointerdown", () => (state.dragging = true));
  for (const type of ["pointerup", "pointercancel"]) addEventListener(type, () => (state.dragging = false), { signal, capture: true });
  repeat(signal, 1000, next, complain);
  return (later) => {
    Object.assign(state, { chosen: later.get("change"), seeking: true });
    plot.scrollIntoView({ block: "nearest" });
    next().catch(complain);
  };
}
