// Which view the address names, and the API key.
import { events, setKey } from "./api.js";
import { empty, fill, h } from "./dom.js";
import { showFile } from "./file.js";
import { showJob, showJobs } from "./jobs.js";
import { showOverview } from "./overview.js";
import { showStream } from "./stream.js";

const VIEWS = [
  [/^\/?$/, "streams", showOverview],
  [/^\/streams\/(.+)$/, "streams", showStream],
  [/^\/file$/, "file", showFile],
  [/^\/jobs$/, "jobs", showJobs],
  [/^\/jobs\/(\w+)$/, "jobs", showJob],
];
const main = document.querySelector("main");
const dialog = document.getElementById("key-dialog");
let current = {};

function decoded(text = "") {
  try {
    return decodeURIComponent(text);
  } catch {
    return text;
  }
}

/** A view may return a function, to be given a new query without being drawn again. */
function route() {
  const [path, search] = location.hash.slice(1).split(/\?(.*)/);
  const query = new URLSearchParams(search);
  if (path === current.path && current.update) return current.update(query);
  current.leaving?.abort();
  const [pattern, section, show] = VIEWS.find(([pattern]) => pattern.test(path)) ?? [];
  for (const link of document.querySelectorAll("nav a")) link.ariaCurrent = link.dataset.section === section ? "page" : null;
  const [leaving, view] = [new AbortController(), h("")];
  document.title = "Switchpoint";
  fill(main, show ? view : empty("There is no such page", h("a", { href: "#/" }, "Go to the streams")));
  if (current.leaving) (main.focus({ preventScroll: true }), scrollTo(0, 0));
  const update = show?.(view, { signal: leaving.signal, query, id: decoded(path.match(pattern)[1]) });
  current = { path, leaving, update: typeof update === "function" ? update : undefined };
}

function askForKey(reason) {
  document.getElementById("key-reason").textContent = reason;
  dialog.returnValue = "";
  if (!dialog.open) dialog.showModal();
}

dialog.addEventListener("close", () => {
  if (dialog.returnValue !== "save") return;
  const { key, remember } = dialog.querySelector("form").elements;
  setKey(key.value.trim(), remember.checked);
  key.value = "";
  current.path = undefined;
  route();
});
document.getElementById("change-key").onclick = () => askForKey("It is needed if the service was started with one. Leave it blank to forget it.");
events.addEventListener("needs-key", ({ detail: hadOne }) => askForKey(hadOne ? "The service refused that key." : "This service needs its API key."));
events.addEventListener("reachable", ({ detail }) => (document.getElementById("link-state").textContent = detail ? "" : "Reconnecting…"));
addEventListener("keydown", (event) => {
  const search = document.querySelector(".search");
  if (event.key === "/" && search && !event.target.matches("input, select, textarea")) (event.preventDefault(), search.focus());
});
addEventListener("hashchange", route);
route();
