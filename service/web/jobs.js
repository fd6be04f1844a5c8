// Offline fits: the list, and one with its progress and then its report.
import { get, repeat, request } from "./api.js";
import { action, ago, card, empty, failure, fill, h, notice, refill, save, status, table } from "./dom.js";

const isOpen = (job) => ["queued", "running"].includes(job.status);

function jobStatus(job) {
  if (job.ok === false) return status("failed", "failed its checks");
  const bar = job.status === "running" && h("progress", { "aria-label": "Progress", value: job.progress || undefined });
  return h("span.actions", {}, status(job.status, job.status), bar);
}

export function showJobs(view, { signal }) {
  async function load() {
    const { jobs } = await get("jobs", { limit: 200 });
    const rows = jobs.map((job) => [h("a", { href: `#/jobs/${job.id}` }, job.kind), jobStatus(job), ago(job.created_at)]);
    const none = empty("No fits yet", h("p", {}, h("a", { href: "#/file" }, "Drop in a file"), " to start one."));
    refill(view, jobs.length ? card("Fits", table([["Kind", "Status", "Submitted"], ...rows])) : card("", none));
  }
  repeat(signal, 2000, load, (error) => fill(view, failure(error)));
}

export function showJob(view, { signal, id }) {
  const [head, body, trouble, path] = [h(".spread"), h(""), h(""), `jobs/${id}`];
  const button = (text, work) => h("button", { onclick: action(trouble, work) }, text);
  const download = (text, part, ending) => button(text, async () => save(`${id}-${part}.${ending}`, await (await request(`${path}/${part}`)).blob()));

  async function load() {
    const job = await get(path);
    const end = async () => (await request(path, { method: "DELETE" }), isOpen(job) || (location.hash = "#/jobs"));
    const files = job.status === "succeeded" && [download("Save the report", "report", "html"), download("Result", "result", "json"), download("Draws", "draws", "json")];
    refill(head, h(".actions", {}, h("h1", {}, job.kind), jobStatus(job)), h(".actions", {}, files, button(isOpen(job) ? "Cancel" : "Delete", end)));
    fill(trouble);
    if (job.status === "succeeded") {
      fill(body, h("iframe", { title: "Report", sandbox: "allow-scripts allow-downloads", srcdoc: await (await request(`${path}/report`)).text() }));
    } else {
      const texts = { queued: "Waiting for a worker.", running: "The report will appear here.", cancelled: "This fit was cancelled." };
      fill(body, job.error ? notice(job.error, "bad") : card("", h("p.empty", {}, texts[job.status])));
    }
    return isOpen(job);
  }
  fill(view, head, trouble, body);
  repeat(signal, 400, load, (error) => fill(trouble, failure(error)));
}
