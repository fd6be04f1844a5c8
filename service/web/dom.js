// Building the page. Text only ever becomes text nodes, so a user's cannot become markup.

export function h(tag, properties = {}, ...children) {
  const [name, ...classes] = tag.split(".");
  const element = document.createElement(name || "div");
  element.classList.add(...classes);
  for (const [key, value] of Object.entries(properties)) {
    if (value === undefined) continue;
    if (key.startsWith("aria-") || key === "role") element.setAttribute(key, value);
    else element[key] = value;
  }
  return fill(element, ...children);
}

export function fill(element, ...children) {
  element.replaceChildren(...children.flat(2).filter((child) => child || child === 0));
  return element;
}

/** Like `fill`, for what is redrawn while someone may be tabbing through it. */
export function refill(element, ...children) {
  const focusable = () => [...element.querySelectorAll("a, button")];
  const place = focusable().indexOf(document.activeElement);
  const link = document.activeElement?.href;
  fill(element, ...children);
  if (place >= 0) (focusable().find((own) => link && own.href === link) ?? focusable()[place])?.focus({ preventScroll: true });
}

export const card = (title, ...children) => h("section.card", {}, title && h("h2", {}, title), ...children);
export const notice = (text, kind = "") => h(kind ? `.notice.${kind}` : ".notice", { role: kind ? "alert" : "status" }, text);
export const failure = (error) => notice(error.message, "bad");
export const empty = (title, ...children) => h(".empty", {}, h("h2", {}, title), ...children);
export const status = (kind, text) => h(`span.status.${kind}`, {}, text);

export function table([header, ...rows]) {
  const line = (tag, row) => h("tr", {}, row.map((cell) => h(tag, {}, cell)));
  const body = h("tbody", {}, rows.map((row) => line("td", row)));
  return h(".scroll", { tabIndex: 0 }, h("table", {}, h("thead", {}, line("th", header)), body));
}

export function field(label, name, value = "", properties = {}) {
  if (properties.type === "checkbox") return h("label.check", {}, h("input", { name, checked: value, ...properties }), label);
  const options = properties.options?.map((option) => h("option", { selected: option === value }, option));
  return h("label", {}, label, options ? h("select", { name }, options) : h("input", { name, value: value ?? "", ...properties }));
}

/** A handler whose button waits for its work, and whose failure is shown in a place. */
export const action = (place, work) => async (event) => {
  event.preventDefault();
  const button = event.submitter ?? event.currentTarget;
  button.disabled = true;
  try {
    await work(button);
  } catch (error) {
    fill(place, failure(error));
  } finally {
    button.disabled = false;
    if (document.activeElement === document.body) button.focus();
  }
};

export function number(value) {
  if (value === null || value === undefined) return "–";
  const size = Math.abs(value);
  const notation = size >= 1e15 || (size && size < 1e-4) ? "scientific" : size >= 1e6 ? "compact" : "standard";
  return value.toLocaleString("en", { maximumSignificantDigits: size >= 1e4 && size < 1e6 ? 6 : 4, notation });
}

export const counted = (count, noun) => `${count.toLocaleString("en")} ${noun}${count === 1 ? "" : "s"}`;

export function ago(timestamp) {
  const seconds = (Date.now() - Date.parse(timestamp)) / 1000;
  if (seconds > 30 * 86400) return `on ${timestamp.slice(0, 10)}`;
  const [size, unit] = [[86400, "d"], [3600, "h"], [60, "min"]].find(([size]) => seconds >= size) ?? [];
  return size ? `${Math.floor(seconds / size)} ${unit} ago` : "just now";
}

export function save(name, blob) {
  const href = URL.createObjectURL(blob);
  h("a", { href, download: name }).click();
  setTimeout(() => URL.revokeObjectURL(href), 60_000);
}

let chartsLoaded;

/** Draw a figure. The chart library is large, so it is fetched only when the first is needed. */
export async function draw(element, figure) {
  const script = (name) =>
    new Promise((onload, fail) => {
      const onerror = () => ((chartsLoaded = undefined), fail(new Error("The charts could not be loaded.")));
      document.head.append(h("script", { src: `static/${name}`, onload, onerror }));
    });
  await (chartsLoaded ??= script("plotly.js").then(() => script("charts.js")));
  if (element.isConnected) await Charts.draw(element, figure);
}
