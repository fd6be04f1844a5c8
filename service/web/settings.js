// Changing a stream: its settings, with a preview, and its snapshots.
import { call, get, request, streamPath } from "./api.js";
import { action, ago, card, counted, failure, field, fill, h, notice, save, table } from "./dom.js";

const NUMBER = { type: "number", step: "any", required: true };

/** Only what differs, so that the rest stays as it is. */
function patchOf(form, config) {
  const { model, threshold, expected_runlength, lag, period, timezone, direction, least, muted } = form.elements;
  const cycle = period.value.trim();
  const settings = {
    model: model.value,
    threshold: +threshold.value,
    expected_runlength: +expected_runlength.value,
    lag: +lag.value,
    period: cycle && model.value === "auto" ? (isNaN(cycle) ? cycle : +cycle) : null,
    timezone: timezone.value.trim(),
  };
  const alert = { direction: direction.value, min_relative_change: least.value / 100, muted: muted.checked };
  const differing = (given, old) => Object.fromEntries(Object.entries(given).filter(([name, value]) => value !== old[name]));
  return { ...differing(settings, config), alert: differing(alert, config.alert) };
}

export function settingsCard({ stream: { config }, path, etag }, onPreview, onDone) {
  const outcome = h("");
  const models = config.levels ? ["categorical"] : ["auto", "gaussian", "linear", "poisson", "bernoulli"];
  const fields = h(
    ".fields",
    {},
    field("Model", "model", config.model, { options: models }),
    field("Probability needed", "threshold", config.threshold, { ...NUMBER, min: 0, max: 1 }),
    field("Points between changes", "expected_runlength", config.expected_runlength, { ...NUMBER, min: 1 }),
    field("Lag of scores", "lag", config.lag, { ...NUMBER, step: 1, min: 0, max: 100 }),
    field("Cycle", "period", config.period, { placeholder: "learnt", title: "day, week, none, or seconds" }),
    field("Time zone", "timezone", config.timezone, { required: true }),
    field("Alert on a move", "direction", config.alert.direction, { options: ["any", "up", "down"] }),
    field("Of at least, in %", "least", +(config.alert.min_relative_change * 100).toPrecision(10), { ...NUMBER, min: 0 }),
    field("Muted", "muted", config.alert.muted, { type: "checkbox" }),
  );
  async function submit(button) {
    const query = { dry_run: button.value === "preview" };
    const reply = await call(path, { method: "PATCH", query, json: patchOf(form, config), headers: { "If-Match": etag } });
    if (!query.dry_run) return onDone("The settings are applied. Earlier changes stay as they were found.");
    const alerts = counted(reply.changes.filter((change) => change.alert).length, "alert");
    const marked = reply.changes.length ? ", dashed in green on the chart" : "";
    fill(outcome, notice(`These settings would have found ${counted(reply.changes.length, "change")} (${alerts})${marked}. Nothing is applied yet.`));
    await onPreview(reply.changes);
  }
  const buttons = h(".actions", {}, h("button", { value: "preview" }, "Preview"), h("button.primary", { value: "apply" }, "Apply"));
  const form = h("form", { onsubmit: action(outcome, submit) }, fields, buttons);
  return card("Settings", h("p.caption", {}, "A higher probability, or more points between changes, is quieter and slower."), form, outcome);
}

export function snapshotsCard(name, onDone) {
  const [list, outcome, path] = [h(""), h(""), streamPath(name)];
  const button = (text, work) => h("button", { onclick: action(outcome, work) }, text);

  function row({ id, created_at, count }) {
    const restore = async () => {
      await call(`${path}/restore`, { method: "POST", json: { snapshot: id } });
      await onDone("The snapshot is restored. What it replaced is now a snapshot too.");
    };
    const download = async () => save(`${id}.snapshot`, await (await request(`snapshots/${id}/file`)).blob());
    const when = h("span", { title: created_at }, ago(created_at));
    return [when, count.toLocaleString("en"), h(".actions", {}, button("Restore", restore), button("Download", download))];
  }

  async function load() {
    const { snapshots } = await get("snapshots", { stream: name, limit: 10_000 });
    const none = h("p.caption", {}, "A snapshot keeps the stream as it is now, to go back to.");
    fill(list, snapshots.length ? table([["Taken", "Points", ""], ...snapshots.slice(-50).reverse().map(row)]) : none);
  }

  load().catch((error) => fill(outcome, failure(error)));
  const take = button("Take a snapshot", async () => (await call(`${path}/snapshots`, { method: "POST" }), fill(outcome), load()));
  return card("", h(".spread", {}, h("h2", {}, "Snapshots"), take), list, outcome);
}
