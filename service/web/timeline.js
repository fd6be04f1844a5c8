// A stream's rows as one figure: values and regimes, scores, and the run-length heat map.

const MOST_POINTS = 3000;

/** The first place in a sorted list whose item is at least a value. */
export function seek(list, value) {
  let [low, high] = [0, list.length];
  while (low < high) {
    const middle = (low + high) >> 1;
    list[middle] < value ? (low = middle + 1) : (high = middle);
  }
  return low;
}

/** All the rows of a range, or each stretch's least and greatest, so that no spike is lost. */
function thinned(values, start, stop) {
  const width = Math.ceil((2 * (stop - start)) / MOST_POINTS);
  const rows = [];
  for (let first = start; first < stop; first += width) {
    let [low, high] = [first, first];
    for (let row = first; row < Math.min(first + width, stop); row++) {
      if (values[row] === null) continue;
      if (values[low] === null || values[row] < values[low]) low = row;
      if (values[high] === null || values[row] > values[high]) high = row;
    }
    rows.push(...(low === high ? [low] : [Math.min(low, high), Math.max(low, high)]));
  }
  return rows;
}

function median(values) {
  const present = Float64Array.from(values.filter((value) => value !== null)).sort();
  return present[present.length >> 1];
}

/** A regime's level at its two ends: its median, or a line if its thirds plainly climb or fall. */
function ends(values) {
  const third = Math.floor(values.length / 3);
  const [early, middle, late] = [0, 1, 2].map((part) => median(values.slice(part * third, (part + 1) * third)));
  const step = median(values.slice(1).map((value, row) => (value === null || values[row] === null ? null : Math.abs(value - values[row]))));
  const sloped = third >= 4 && (late - middle) * (middle - early) > step ** 2;
  return sloped ? [early - (late - early) / 4, late + (late - early) / 4] : [median(values), median(values)];
}

/** `x` is the rows' indexes or their times in milliseconds, and `span` the range of rows in view. */
export function timeline({ stream, rows, x, span: [start, stop], changes, preview, chosen, heat, range, revision }) {
  const { levels } = stream.config;
  const values = levels ? rows.value.map((value) => (value === null ? null : levels.indexOf(value))) : rows.value;
  const shown = (places) => places.map((place) => (stream.by_index ? place : new Date(place).toISOString().slice(0, -1)));
  const rowOf = (index) => Math.min(Math.max(index - rows.index[0], 0), x.length - 1);
  const layer = (kind, name, column, some, more) => ({ kind, name, x: shown(some.map((row) => x[row])), y: some.map((row) => column[row]), ...more });
  const held = (some) => some.filter((change) => change.index >= rows.index[0] && change.index <= rows.index.at(-1));
  const marks = (some, more) => {
    const near = held(some).filter((change) => rowOf(change.interval[1]) >= start && rowOf(change.interval[0]) < stop).slice(-300);
    const at = (pick) => shown(near.map((change) => x[rowOf(pick(change))]));
    return { kind: "changes", x: at((c) => c.index), lower: at((c) => c.interval[0]), upper: at((c) => c.interval[1]), ...more };
  };

  const known = held(changes).sort((a, b) => a.index - b.index);
  const bounds = [0, ...known.map((change) => rowOf(change.index)), x.length];
  const regimes = { kind: "line", name: "regime", x: [], y: [], colour: "text", width: 1.5 };
  bounds.slice(1).forEach((end, number) => {
    const [first, from, to] = [bounds[number], Math.max(bounds[number], start), Math.min(end, stop) - 1];
    if (from >= to || levels) return;
    const [before, after] = ends(values.slice(first, end));
    regimes.x.push(...shown([x[from], x[to], x[to]]));
    regimes.y.push(...[from, to].map((row) => before + ((after - before) * (row - first)) / (end - 1 - first)), null);
  });
  const outliers = [];
  for (let row = start; row < stop && outliers.length < 1000; row++) if (rows.outlier[row] > 0.5) outliers.push(row);

  const top = [
    marks(changes),
    marks(changes.filter((change) => change.id === chosen), { width: 3 }),
    marks(preview ?? [], { colour: 2, dash: "dash", width: 2 }),
    layer(levels || stop - start < 2 ? "points" : "line", "value", values, thinned(values, start, stop), { width: 1 }),
    regimes,
    layer("rings", "outlier", values, outliers, { colour: 3, legend: true }),
  ];
  const scores = layer("spikes", "score", rows.score, thinned(rows.score, start, stop), { colour: 1 });
  const columns = heat?.index.flatMap((index, column) => (index >= rows.index[0] && index <= rows.index.at(-1) ? [column] : [])) ?? [];
  const map = columns.length > 1 && {
    kind: "heat",
    name: "run length",
    x: shown(columns.map((column) => x[rowOf(heat.index[column])])),
    y: heat.run_length,
    z: heat.probability.map((row) => columns.map((column) => row[column])),
  };
  return {
    x_title: stream.by_index ? "index" : "time, UTC",
    x_type: stream.by_index ? "linear" : "date",
    range: shown(range ?? [x[0], x.at(-1)]),
    revision,
    panels: [
      { y_title: "value", layers: top, height: 2.1, ticks: levels },
      { y_title: "score", layers: [scores], height: 0.6, range: [0, 1.05] },
      { y_title: "run length", layers: [map || { ...scores, x: [], y: [] }], height: 1.1 },
    ],
  };
}
