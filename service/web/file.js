// A file that is dropped on the page: its changes, and starting a fit of it.
import { call } from "./api.js";
import { action, card, draw, failure, field, fill, h, notice, table } from "./dom.js";

const FOUND = { placeholder: "found" };
const LISTS = ["levels", "predictors"];
const KINDS = {
  changepoints: [
    "Where it changed, how often, and how sure that is.",
    () => [
      field("Family", "family", "auto", { options: ["auto", "gaussian", "linear", "poisson", "bernoulli", "categorical"] }),
      field("Number of changes", "count", "", { type: "number", min: 0, max: 100, placeholder: "unknown" }),
    ],
  ],
  decomposition: [
    "A daily series' trend, seasons, weekdays and special days, with a forecast.",
    () => [field("Holidays of", "country", "", { placeholder: "US, DE-BY…" })],
  ],
  ordinal: [
    "What moves an outcome whose levels have an order.",
    () => [field("Levels, low to high", "levels", "", { placeholder: "low, middle, high" }), field("Predictors", "predictors", "", { placeholder: "all other columns" })],
  ],
  tune: ["The stream settings that suit this history.", () => []],
};

const filled = (form) => Object.fromEntries([...new FormData(form)].map(([name, text]) => [name, text.trim()]).filter(([, text]) => text));

function fitCard(file, reading) {
  const [about, more, outcome] = [h("p.caption"), h("", { style: "display: contents" }), h("")];
  async function start() {
    const { kind, ...options } = filled(form);
    const { decimal, dates, sheet, time, value, timezone } = filled(reading);
    for (const name of LISTS) options[name] &&= options[name].split(",").map((item) => item.trim());
    options.y ??= value;
    if (kind !== "ordinal") Object.assign(options, { x: time === "none" ? null : time, timezone });
    const job = await call("jobs", { method: "POST", query: { kind, decimal, dates, sheet, options: JSON.stringify(options) }, body: file });
    location.hash = `#/jobs/${job.id}`;
  }
  const kind = field("Fit", "kind", "changepoints", { options: Object.keys(KINDS) });
  const fields = h(".fields", {}, kind, field("Column to fit", "y", "", FOUND), more);
  const form = h("form", { onsubmit: action(outcome, start) }, fields, h("button.primary", {}, "Start the fit"));
  kind.onchange = () => {
    const [text, own] = KINDS[form.elements.kind.value];
    fill(about, text);
    fill(more, own());
  };
  kind.onchange();
  return card("Go further, with an offline fit", about, form, outcome);
}

export function showFile(view, { signal }) {
  const [results, fit] = [h(""), h("")];
  let [file, asked] = [undefined, 0];

  async function detect() {
    const turn = ++asked;
    fill(results, notice(`Looking for changes in ${file.name}…`));
    try {
      const { report } = await call("detect", { method: "POST", query: filled(reading), body: file });
      if (turn !== asked) return;
      const charts = report.figures.map(() => h(".chart"));
      const plots = report.figures.map((figure, number) => card(figure.title, h("p.caption", {}, figure.caption), charts[number]));
      const summary = card(report.title, h("p.caption", {}, file.name), report.notes.map((text) => notice(text)), report.tables.map(({ rows }) => table(rows.slice(0, 1001))));
      fill(results, summary, plots);
      for (const [number, figure] of report.figures.entries()) await draw(charts[number], figure);
    } catch (error) {
      if (turn !== asked) return;
      fill(results, failure(error));
      details.open ||= error.status === 422;
    }
  }

  function take(files) {
    if (!files.length) return;
    [file, details.hidden] = [files[0], false];
    reading.reset();
    fill(fit, fitCard(file, reading));
    detect();
  }

  const reading = h(
    "form",
    { onsubmit: (event) => (event.preventDefault(), detect()) },
    h(
      ".fields",
      {},
      field("Time column", "time", "", { placeholder: "found, or none" }),
      field("Value columns", "value", "", FOUND),
      field("Group by", "group_by"),
      field("Dates", "dates", "", { options: ["", "dmy", "mdy", "serial", "unix"] }),
      field("Decimal mark", "decimal", "", { options: ["", ".", ","] }),
      field("Sheet", "sheet"),
      field("Time zone", "timezone", "", { placeholder: "UTC" }),
    ),
    h("button", {}, "Read it again"),
  );
  const details = h("details", { hidden: true, style: "margin-bottom: 16px" }, h("summary", {}, "How the file is read"), reading);
  const input = h("input", { type: "file", "aria-label": "Choose a file", onchange: () => take(input.files) });
  const kinds = h("p.caption", {}, "CSV, TSV, JSON Lines, Parquet or xlsx. It is read by your own service, and is not stored.");
  const drop = h(".card.drop", {}, h("h2", {}, "Drop a file here to see its changes"), kinds, input);
  for (const type of ["dragover", "dragleave", "drop"]) {
    const handle = (event) => {
      event.preventDefault();
      drop.classList.toggle("over", type === "dragover");
      if (type === "drop") (input.files = event.dataTransfer.files), take(input.files);
    };
    addEventListener(type, handle, { signal });
  }
  fill(view, drop, details, results, fit);
}
