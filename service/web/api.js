// Calls to the service. Addresses are relative, so the page works under a proxy's prefix.

const KEY = "switchpoint-key";
const key = () => sessionStorage.getItem(KEY) ?? localStorage.getItem(KEY) ?? "";

export const events = new EventTarget(); // "reachable", with a boolean; and "needs-key"
const tell = (type, detail) => events.dispatchEvent(new CustomEvent(type, { detail }));

export function setKey(text, remember) {
  for (const storage of [sessionStorage, localStorage]) storage.removeItem(KEY);
  if (text) (remember ? localStorage : sessionStorage).setItem(KEY, text);
}

export const streamPath = (name) => `streams/${encodeURIComponent(name)}`;

function address(path, query = {}) {
  const url = new URL(`v1/${path}`, document.baseURI);
  for (const [name, values] of Object.entries(query)) {
    for (const value of [values].flat()) if (value !== undefined && value !== null && value !== "") url.searchParams.append(name, value);
  }
  return url;
}

export async function request(path, { method = "GET", query, body, json, headers = {} } = {}) {
  if (key()) headers = { ...headers, Authorization: `Bearer ${key()}` };
  let reply;
  try {
    reply = await fetch(address(path, query), { method, headers, body: json ? JSON.stringify(json) : body });
  } catch {
    tell("reachable", false);
    throw new Error("The service cannot be reached.");
  }
  tell("reachable", true);
  if (reply.ok) return reply;
  if (reply.status === 401) tell("needs-key", Boolean(key()));
  const { detail = `the service answered with status ${reply.status}` } = await reply.json().catch(() => ({}));
  const text = reply.status === 401 ? "This service needs its API key." : detail.replace(/^[a-z]+ /, (word) => word[0].toUpperCase() + word.slice(1));
  throw Object.assign(new Error(text), { status: reply.status });
}

export const call = async (...given) => (await request(...given)).json();
export const get = (path, query) => call(path, { query });

const pause = (milliseconds) => new Promise((resolve) => setTimeout(resolve, milliseconds));

/** Do some work now, and again after each pause while the page is visible, until it returns false. */
export async function repeat(signal, milliseconds, work, onFailure) {
  while (!signal.aborted) {
    try {
      if ((await work()) === false) return;
    } catch (error) {
      if (!signal.aborted) onFailure(error);
      if (error.status === 401) return;
    }
    do await pause(milliseconds);
    while (document.hidden && !signal.aborted);
  }
}

/** Call a function with the newest changes, and then with each new one. A break starts it afresh. */
export function followChanges(signal, count, onStart, onChange, onFailure) {
  const follow = async () => {
    const { changes, cursor } = await get("changes", { recent: count });
    if (signal.aborted) return;
    onStart(changes);
    const url = address("ws/changes", { after: cursor });
    url.protocol = url.protocol.replace("http", "ws");
    const escaped = key().replace(/\W/g, (mark) => `%${mark.charCodeAt(0).toString(16)}`);
    const socket = new WebSocket(url, ["switchpoint", ...(escaped ? [`key.${escaped}`] : [])]);
    socket.onmessage = ({ data }) => onChange(JSON.parse(data));
    signal.addEventListener("abort", () => socket.close());
    await new Promise((resolve) => (socket.onclose = resolve));
  };
  return repeat(signal, 1500, follow, onFailure);
}
